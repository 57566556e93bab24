import type {
  Expression,
  FromItem,
  GroupingItem,
  Join,
  Limit,
  Query,
  Select,
  TableItem,
  TableName,
  WithItem,
} from "../ast.js";
import type { PrintOptions } from "./dialect.js";
import {
  after,
  phrase,
  printExpression,
  printList,
  printName,
  printNames,
  printOrderItem,
  printSettings,
  printWindow,
} from "./expressions.js";
import { printStatement } from "./statements.js";

export type Clause = string | false | undefined;

const INDENT = "    ";
export const indent = (text: string): string => INDENT + text.replaceAll("\n", `\n${INDENT}`);
export const lineBreak = (o: PrintOptions): string => (o.multiline ? "\n" : " ");
export const lines = (clauses: readonly Clause[], o: PrintOptions): string =>
  clauses.filter(Boolean).join(lineBreak(o));

function listClause(keyword: string, items: readonly string[] | undefined, o: PrintOptions): Clause {
  if (!items) return undefined;
  return o.multiline && items.length > 1
    ? `${keyword}\n${indent(items.join(",\n"))}`
    : phrase(keyword, items.join(", "));
}

export function printQuery(query: Query, o: PrintOptions = {}): string {
  const withItems = query.with?.items.map((item) => printWithItem(item, o));
  const clauses: Clause[] = [
    listClause(query.with?.recursive ? "WITH RECURSIVE" : "WITH", withItems, o),
    ...bodyClauses(query, o),
    listClause(
      "ORDER BY",
      query.orderBy?.map((item) => printOrderItem(item, o)),
      o,
    ),
    ...(query.kind === "select" ? clausesAfterOrder(query, o) : []),
    query.limit && printLimit(query.limit, o),
    query.settings && `SETTINGS ${printSettings(query.settings, o)}`,
  ];
  return lines(clauses, o);
}

const parenthesized = (text: string, o: PrintOptions): string => (o.multiline ? `(\n${indent(text)}\n)` : `(${text})`);

export const printSubquery = (query: Query, o: PrintOptions): string => parenthesized(printQuery(query, o), o);

function printWithItem(item: WithItem, o: PrintOptions): string {
  if (item.kind !== "commonTable") return printExpression(item, o);
  const { name, columnNames, materialized, query } = item;
  const head = phrase(
    printName(name, o),
    columnNames && `(${printNames(columnNames, o)})`,
    "AS",
    materialized !== undefined && phrase(!materialized && "NOT", "MATERIALIZED"),
  );
  return o.multiline ? `${head}\n${indent(printSubquery(query, o))}` : `${head} ${printSubquery(query, o)}`;
}

function bodyClauses(query: Query, o: PrintOptions): Clause[] {
  if (query.kind === "select") return selectClauses(query, o);
  if (query.kind === "values")
    return [
      listClause(
        "VALUES",
        query.rows.map((row) => `(${printList(row, o)})`),
        o,
      ),
    ];
  const operator = phrase(query.operator, query.quantifier, query.byName && "by name").toUpperCase();
  const hasClosingClauses = (node: Query): boolean => Boolean(node.orderBy ?? node.limit ?? node.settings);
  return query.inputs.flatMap((input, i) => {
    const isPlain = input.kind === "select" && !input.with && !hasClosingClauses(input) && !hasClosingClauses(query);
    return [i > 0 && operator, isPlain ? printQuery(input, o) : printSubquery(input, o)];
  });
}

function selectClauses(select: Select, o: PrintOptions): Clause[] {
  const { distinct, distinctOn, columns, from, groupBy, windows } = select;
  const condition = (keyword: string, value?: Expression): Clause => after(keyword, value, o);
  const keyword = phrase("SELECT", distinct && "DISTINCT", distinctOn && `DISTINCT ON (${printList(distinctOn, o)})`);
  const subtotals = groupBy?.all && groupBy.items[0]?.kind.toUpperCase();
  return [
    listClause(
      keyword,
      columns.map((column) => printExpression(column, o)),
      o,
    ),
    from && introduce("FROM", printFrom(from, o), o),
    condition("PREWHERE", select.prewhere),
    condition("WHERE", select.where),
    groupBy?.all
      ? phrase("GROUP BY ALL", subtotals && `WITH ${subtotals}`)
      : listClause(
          "GROUP BY",
          groupBy?.items.map((item) => printGroupingItem(item, o)),
          o,
        ),
    select.withTotals && (o.multiline ? indent("WITH TOTALS") : "WITH TOTALS"),
    condition("HAVING", select.having),
    listClause(
      "WINDOW",
      windows?.map(({ name, spec }) => `${printName(name, o)} AS ${printWindow(spec, o)}`),
      o,
    ),
    condition("QUALIFY", select.qualify),
  ];
}

function clausesAfterOrder({ interpolate, limitBy }: Select, o: PrintOptions): Clause[] {
  const interpolated = interpolate?.map(({ column, value }) =>
    phrase(printName(column, o), value && `AS ${printExpression(value, o)}`),
  );
  const counts = limitBy && printList(limitBy.offset ? [limitBy.offset, limitBy.count] : [limitBy.count], o);
  return [
    interpolated && phrase("INTERPOLATE", interpolated.length > 0 && `(${interpolated.join(", ")})`),
    listClause(
      `LIMIT ${counts} BY`,
      limitBy?.by.map((key) => printExpression(key, o)),
      o,
    ),
  ];
}

function printLimit({ count, offset, withTies, percent }: Limit, o: PrintOptions): string {
  if (count && offset && !percent && o.dialect?.prefersCalls)
    return phrase(`LIMIT ${printList([offset, count], o)}`, withTies && "WITH TIES");
  return phrase(
    count && `LIMIT ${printExpression(count, o)}`,
    percent && "PERCENT",
    offset && `OFFSET ${printExpression(offset, o)}`,
    withTies && "WITH TIES",
  );
}

function printGroupingItem(item: GroupingItem, o: PrintOptions): string {
  if (item.kind === "groupingSets")
    return `GROUPING SETS (${item.sets.map((set) => `(${printList(set, o)})`).join(", ")})`;
  if (item.kind === "rollup" || item.kind === "cube") return `${item.kind.toUpperCase()} (${printList(item.keys, o)})`;
  return printExpression(item, o);
}

/** A subquery starts on a line of its own. */
function introduce(keyword: string, table: string, o: PrintOptions): string {
  return keyword + (table.startsWith("(") ? lineBreak(o) : " ") + table;
}

export function printFrom(item: FromItem, o: PrintOptions): string {
  if (item.kind === "join") return printJoin(item, o);
  if (item.kind !== "arrayJoin") return printTableItem(item, o);
  const arrays = item.arrays.map((array) => printExpression(array, o));
  return printFrom(item.left, o) + lineBreak(o) + listClause(item.outer ? "LEFT ARRAY JOIN" : "ARRAY JOIN", arrays, o);
}

function printJoin(join: Join, o: PrintOptions): string {
  const left = printFrom(join.left, o);
  const isNested = join.right.kind === "join" || join.right.kind === "arrayJoin";
  const right = isNested ? `(${printFrom(join.right, o)})` : printFrom(join.right, o);
  if (join.comma) return introduce(`${left},`, right, o);
  const keyword = phrase(join.global && "global", join.natural && "natural", join.strictness, join.type, "join");
  const text = phrase(
    introduce(keyword.toUpperCase(), right, o),
    join.on && `ON ${printExpression(join.on, o)}`,
    join.using && `USING (${printList(join.using, o)})`,
  );
  return left + lineBreak(o) + text;
}

export function printTableName({ database, name }: TableName, o: PrintOptions = {}): string {
  if (!database) return printName(name, o);
  // DEFAULT needs quotes only as a value. ClickHouse writes its default database without them.
  const isBare = o.dialect?.prefersCalls && database.text === "default";
  return printNames([isBare ? { ...database, quoted: false } : database, name], o, ".");
}

function printTableItem(item: TableItem, o: PrintOptions): string {
  const { lateral, alias, columnNames, final, sample } = item;
  return phrase(
    lateral && "LATERAL",
    printTableSource(item, o),
    alias && `AS ${printName(alias, o)}`,
    columnNames && `(${printNames(columnNames, o)})`,
    final && "FINAL",
    sample && `SAMPLE ${printExpression(sample.ratio, o)}`,
    sample?.offset && `OFFSET ${printExpression(sample.offset, o)}`,
  );
}

function printTableSource(item: TableItem, o: PrintOptions): string {
  switch (item.kind) {
    case "table":
      return printTableName(item.table, o);
    case "tableFunction":
      return phrase(printExpression(item.call, o), item.ordinality && "WITH ORDINALITY");
    case "derivedTable":
      return printSubquery(item.query, o);
    case "explainTable":
      return parenthesized(printStatement(item.explain, o), o);
  }
}
