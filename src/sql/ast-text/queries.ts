import type { Expression, FromItem, GroupBy, Query, Select, TableItem, With } from "../ast.js";
import { numberLiteral, operator, selectAllFrom } from "../build.js";
import { dotted, expressionNode, expressionNodes, optionalNode, orderNode } from "./expressions.js";
import { aliased, type Child, list, listIfAny, node, placed, settingsNode, type TextNode } from "./node.js";
import { statementNode } from "./statements.js";

export function queryNode(query: Query, sql: string): TextNode {
  return placed(node("SelectWithUnionQuery", [list(unionInputs(query, undefined, sql))]), query);
}

/** ClickHouse flattens nested unions of one kind, and a WITH before the first SELECT is shown in each. */
function unionInputs(query: Query, inherited: With | undefined, sql: string, isLater = false): TextNode[] {
  if (query.kind === "select")
    return [selectNode(query, isLater ? undefined : inherited, isLater ? inherited : undefined, sql)];
  if (query.kind === "values") {
    const { rows, span } = query;
    const values = operator(
      "values",
      rows.map((row) => operator("tuple", row, span)),
      span,
    );
    return [selectNode(selectAllFrom({ kind: "tableFunction", call: values, span }), inherited, undefined, sql)];
  }
  const shared = query.with ?? inherited;
  const inputs = query.inputs.map((input, i) => {
    const nodes = unionInputs(input, shared, sql, isLater || i > 0);
    const isWhole =
      query.operator === "union"
        ? input.kind === "setOperation" &&
          input.operator === "union" &&
          input.quantifier === "distinct" &&
          query.quantifier !== "distinct"
        : input.parenthesized || nodes.length > 1;
    return isWhole ? [node("SelectWithUnionQuery", [list(nodes)])] : nodes;
  });
  if (query.operator === "union") return inputs.flat();
  return [inputs.flat().reduce((left, right) => node("SelectIntersectExceptQuery", [left, right]))];
}

function withNode(clause: With | undefined, sql: string): Child {
  const items = clause?.items.map((item) =>
    item.kind === "commonTable"
      ? node("WithElement", [node("Subquery", [queryNode(item.query, sql)])])
      : expressionNode(item, sql),
  );
  return listIfAny(items);
}

function selectNode(select: Select, leading: With | undefined, trailing: With | undefined, sql: string): TextNode {
  const { from, groupBy, windows, orderBy, interpolate, limit, distinctOn, span } = select;
  const limitBy =
    select.limitBy ?? (distinctOn && { count: numberLiteral("1", span), offset: undefined, by: distinctOn });
  const interpolated = interpolate?.map(({ column, value }) =>
    node(`InterpolateElement (column ${column.text})`, [
      value ? expressionNode(value, sql) : node(`Identifier ${column.text}`),
    ]),
  );
  return node("SelectQuery", [
    withNode(select.with ?? leading, sql),
    list(expressionNodes(select.columns, sql)),
    from && node("TablesInSelectQuery", fromElements(from, sql)),
    optionalNode(select.prewhere, sql),
    optionalNode(select.where, sql),
    groupBy && !groupBy.all && groupByNode(groupBy, sql),
    optionalNode(select.having, sql),
    listIfAny(windows?.map(() => node("WindowListElement"))),
    optionalNode(select.qualify, sql),
    listIfAny(orderBy?.map((item) => orderNode(item, sql))),
    interpolated && list(interpolated),
    optionalNode(limitBy?.offset, sql),
    optionalNode(limitBy?.count, sql),
    limitBy && list(expressionNodes(limitBy.by, sql)),
    optionalNode(limit?.offset, sql),
    optionalNode(limit?.count, sql),
    settingsNode(select.settings),
    !select.with && withNode(trailing, sql),
  ]);
}

function groupByNode({ items }: GroupBy, sql: string): TextNode {
  return list(
    items.flatMap((item) => {
      if (item.kind === "groupingSets") return item.sets.map((set) => list(expressionNodes(set, sql)));
      return expressionNodes(item.kind === "rollup" || item.kind === "cube" ? item.keys : [item], sql);
    }),
  );
}

function fromElements(item: FromItem, sql: string): TextNode[] {
  const element = (...children: Child[]): TextNode => node("TablesInSelectQueryElement", children);
  if (item.kind === "arrayJoin") {
    return [...fromElements(item.left, sql), element(node("ArrayJoin", [list(expressionNodes(item.arrays, sql))]))];
  }
  if (item.kind !== "join") return [element(tableNode(item, sql))];
  const { left, right, on, using } = item;
  const isNested = right.kind === "join" || right.kind === "arrayJoin";
  const table: TableItem = isNested ? { kind: "derivedTable", query: selectAllFrom(right), span: right.span } : right;
  const join = node("TableJoin", [optionalNode(on, sql), using && list(expressionNodes(using, sql))]);
  return [...fromElements(left, sql), element(tableNode(table, sql), join)];
}

function ratioNode(ratio: Expression | undefined): Child {
  if (ratio?.kind === "call")
    return node(`SampleRatio ${ratio.args.map((part) => (part.kind === "number" ? part.text : "?")).join(" / ")}`);
  if (ratio?.kind !== "number") return undefined;
  const [whole, fraction = ""] = ratio.text.split(".");
  return node(`SampleRatio ${Number(whole + fraction)}${fraction && ` / 1${"0".repeat(fraction.length)}`}`);
}

export function tableNode(item: TableItem, sql: string): TextNode {
  const { alias, sample } = item;
  return node("TableExpression", [
    aliased(placed(sourceNode(item, sql), item), alias),
    ratioNode(sample?.ratio),
    ratioNode(sample?.offset),
  ]);
}

function sourceNode(item: TableItem, sql: string): TextNode {
  switch (item.kind) {
    case "table": {
      const { database, name } = item.table;
      return node(`TableIdentifier ${dotted(database ? [database, name] : [name])}`);
    }
    case "tableFunction":
      return expressionNode(item.call, sql);
    case "derivedTable":
      return node("Subquery", [queryNode(item.query, sql)]);
    case "explainTable":
      return node("Subquery", [statementNode(item.explain, sql)]);
  }
}
