/** A query as a tree of the same nodes, before any name is resolved. */
import { dotted } from "../../analyzer/identifiers.js";
import type { Constant } from "../../expressions/expression.js";
import type * as ast from "../../sql/ast.js";
import { call, identifier } from "../../sql/build.js";
import { isLiteral } from "../../sql/column-name.js";
import { printExpression, printTableName } from "../../sql/printer.js";
import { types } from "../../types/data-type.js";
import { clause, constantDetails, heading, type Item, ItemWriter } from "./items.js";

const aliasOf = ({ alias }: Readonly<{ alias?: ast.Name }>): unknown => alias && `alias: ${alias.text}`;

class SyntaxWriter extends ItemWriter {
  constructor(private readonly constantOf: (literal: ast.Expression) => Constant) {
    super();
  }

  private expressions(list: readonly ast.Expression[] | undefined): Item | undefined {
    return this.list(list?.map((item) => this.expression(item)) ?? []);
  }

  private optional(title: string, syntax: ast.Expression | undefined): Item[] {
    return clause(title, syntax && this.expression(syntax));
  }

  private orderBy(items: readonly ast.OrderItem[] = []): Item[] {
    const keys = items.map(({ expression, descending, nulls, fill }) =>
      this.sortKey(this.expression(expression), descending, nulls === "first", fill !== undefined),
    );
    return clause("ORDER BY", this.list(keys));
  }

  private window({ base, partitionBy, orderBy, frame }: ast.WindowSpec, name?: ast.Name): Item {
    const details = [
      aliasOf({ alias: name }),
      base && `parent_window_name: ${base.text}`,
      `frame_type: ${(frame?.unit ?? "range").toUpperCase()}`,
    ];
    return this.node("WINDOW", () => details, [
      ...clause("PARTITION BY", this.expressions(partitionBy)),
      ...this.orderBy(orderBy),
    ]);
  }

  private expression(syntax: ast.Expression): Item {
    const alias = aliasOf(syntax);
    const text = (): string => printExpression({ ...syntax, alias: undefined });
    if (isLiteral(syntax)) {
      const { type, value } = this.constantOf(syntax);
      return this.node("CONSTANT", () => [alias, ...constantDetails(type, value)]);
    }
    switch (syntax.kind) {
      case "identifier":
        return this.node("IDENTIFIER", () => [alias, `identifier: ${dotted(syntax.parts)}`]);
      case "lambda": {
        const parameters = syntax.parameters.map((name) => this.expression(identifier(name)));
        return this.lambda(parameters, this.expression(syntax.body), [alias], syntax);
      }
      case "subquery":
        return this.query(syntax.query, [alias, "is_subquery: 1"]);
      case "quantified":
      case "call": {
        const { name, args, parameters, filter, over } =
          syntax.kind === "call"
            ? syntax
            : call(`${syntax.comparison}_${syntax.quantifier}`, [syntax.left, syntax.right], syntax.span);
        return this.node("FUNCTION", () => [alias, `function_name: ${name}`, "function_type: ordinary"], [
          ...clause("PARAMETERS", this.expressions(parameters)),
          ...clause("ARGUMENTS", this.expressions(args)),
          ...this.optional("FILTER", filter),
          ...clause("WINDOW", over && this.window(over)),
        ]);
      }
      case "asterisk":
        return this.node("MATCHER", () => ["matcher_type: ASTERISK", text() !== "*" && `text: ${text()}`]);
      case "columns":
        return this.node("MATCHER", () => ["matcher_type: COLUMNS", `text: ${text()}`]);
      case "type":
        return this.node("CONSTANT", () => constantDetails(types.String, text()));
      default:
        return this.node("PARAMETER", () => [alias, `key: ${text()}`]);
    }
  }

  private from(item: ast.FromItem | undefined): Item {
    switch (item?.kind) {
      case undefined:
        return this.node("IDENTIFIER", () => ["identifier: system.one"]);
      case "table":
        return this.node("IDENTIFIER", () => [
          aliasOf(item),
          `identifier: ${printTableName(item.table)}`,
          item.final && "final: 1",
        ]);
      case "tableFunction": {
        const details = [aliasOf(item), `table_function_name: ${item.call.name}`];
        return this.node("TABLE_FUNCTION", () => details, clause("ARGUMENTS", this.expressions(item.call.args)));
      }
      case "explainTable":
        return this.node("TABLE_FUNCTION", () => [aliasOf(item), "table_function_name: viewExplain"]);
      case "derivedTable":
        return this.query(item.query, [aliasOf(item), "is_subquery: 1"]);
      case "arrayJoin":
        return this.node("ARRAY_JOIN", () => [`is_left: ${Number(item.outer)}`], [
          heading("TABLE EXPRESSION", this.from(item.left)),
          ...clause("JOIN EXPRESSIONS", this.expressions(item.arrays)),
        ]);
      case "join": {
        const { strictness, comma, type, on, using } = item;
        const details = [
          strictness && `strictness: ${strictness.toUpperCase()}`,
          `kind: ${comma ? "COMMA" : type.toUpperCase()}`,
        ];
        return this.node("JOIN", () => details, [
          heading("LEFT TABLE EXPRESSION", this.from(item.left)),
          heading("RIGHT TABLE EXPRESSION", this.from(item.right)),
          ...clause("JOIN EXPRESSION", on ? this.expression(on) : this.expressions(using)),
        ]);
      }
    }
  }

  private groupingItem(item: ast.GroupingItem): Item {
    if (item.kind === "rollup" || item.kind === "cube") {
      return this.node(
        item.kind.toUpperCase(),
        () => [],
        item.keys.map((key) => this.expression(key)),
      );
    }
    if (item.kind !== "groupingSets") return this.expression(item);
    return this.node(
      "GROUPING_SETS",
      () => [],
      item.sets.map((set) => this.expressions(set) ?? this.node("LIST", () => ["nodes: 0"])),
    );
  }

  private body(query: ast.Query): Item[] {
    if (query.kind === "values") return query.rows.flatMap((row) => this.expressions(row) ?? []);
    if (query.kind === "setOperation")
      return clause("QUERIES", this.list(query.inputs.map((input) => this.query(input, []))));
    return [
      ...clause("PROJECTION", this.expressions(query.columns)),
      heading("JOIN TREE", this.from(query.from)),
      ...this.optional("PREWHERE", query.prewhere),
      ...this.optional("WHERE", query.where),
      ...clause("GROUP BY", this.list(query.groupBy?.items.map((item) => this.groupingItem(item)) ?? [])),
      ...this.optional("HAVING", query.having),
      ...clause("WINDOW", this.list(query.windows?.map(({ name, spec }) => this.window(spec, name)) ?? [])),
      ...this.optional("QUALIFY", query.qualify),
    ];
  }

  query(query: ast.Query, details: readonly unknown[]): Item {
    const limitBy = query.kind === "select" ? query.limitBy : undefined;
    const defined = query.with?.items.map((item) =>
      item.kind === "commonTable"
        ? this.query(item.query, ["is_subquery: 1", "is_cte: 1", `cte_name: ${item.name.text}`])
        : this.expression(item),
    );
    const kind = { select: "QUERY", setOperation: "UNION", values: "VALUES" }[query.kind];
    const mode =
      query.kind === "setOperation" &&
      `union_mode: ${[query.operator, query.quantifier ?? "default"].join("_").toUpperCase()}`;
    return this.node(kind, () => [...details, mode, query.kind === "select" && query.distinct && "is_distinct: 1"], [
      ...clause("WITH", this.list(defined ?? [])),
      ...this.body(query),
      ...this.orderBy(query.orderBy),
      ...this.optional("LIMIT BY LIMIT", limitBy?.count),
      ...this.optional("LIMIT BY OFFSET", limitBy?.offset),
      ...clause("LIMIT BY", this.expressions(limitBy?.by)),
      ...this.optional("LIMIT", query.limit?.count),
      ...this.optional("OFFSET", query.limit?.offset),
    ]);
  }
}

/** `constantOf` gives the value of a literal, or of an array or a tuple of them. */
export const unresolvedItem = (query: ast.Query, constantOf: (literal: ast.Expression) => Constant): Item =>
  new SyntaxWriter(constantOf).query(query, []);
