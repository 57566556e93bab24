/** A query tree, with its names and types resolved. */
import { membershipOperands } from "../../analyzer/query-syntax.js";
import type { Derived, Ordering, QueryNode, SelectNode, Source } from "../../analyzer/query-tree.js";
import { constant } from "../../expressions/build.js";
import type { Column, ColumnId, Expression } from "../../expressions/expression.js";
import { type DataType, typeName, types } from "../../types/data-type.js";
import { clause, constantDetails, heading, type Item, ItemWriter } from "./items.js";

class TreeWriter extends ItemWriter {
  private tables = 0;
  /** The parameters of lambdas, each of which is one node however often it is read. */
  private readonly parameters = new Map<ColumnId, Column>();

  private expressions(expressions: readonly Expression[], context: Context): Item | undefined {
    return this.list(expressions.map((expression) => this.expression(expression, context)));
  }

  private optional(expression: Expression | undefined, context: Context): Item | undefined {
    return expression && this.expression(expression, context);
  }

  private count(value: number | undefined, context: Context): Item | undefined {
    return value === undefined || value === Infinity
      ? undefined
      : this.expression(constant(types.UInt64, value), context);
  }

  private call(name: string, role: string, type: DataType, children: readonly Item[]): Item {
    const details = [`function_name: ${name}`, `function_type: ${role}`, `result_type: ${typeName(type)}`];
    return this.node("FUNCTION", () => details, children);
  }

  private expression(expression: Expression, context: Context): Item {
    return { ...this.unplaced(expression, context), span: expression.span };
  }

  private unplaced(expression: Expression, context: Context): Item {
    const { type } = expression;
    switch (expression.kind) {
      case "constant":
        return this.node("CONSTANT", () => constantDetails(type, expression.value));
      case "parameter":
        return this.node("PARAMETER", () => [`key: ${expression.key}`, `result_type: ${typeName(type)}`]);
      case "call":
        return this.call(
          expression.name,
          "ordinary",
          type,
          clause("ARGUMENTS", this.expressions(expression.args, context)),
        );
      case "lambda": {
        const inside = { ...context, sources: new Map(context.sources) };
        for (const parameter of expression.parameters) {
          inside.sources.set(parameter.id, expression);
          this.parameters.set(parameter.id, parameter);
        }
        const parameters = expression.parameters.map((parameter) => this.column(parameter, inside));
        return this.lambda(parameters, this.expression(expression.body, inside), [], expression);
      }
      case "column": {
        const derived = context.derived.get(expression.id);
        if (derived) return this.derived(derived, context);
        const computed = context.computed.get(expression.id);
        return computed ? this.expression(computed, context) : this.column(expression, context);
      }
    }
  }

  private column({ id, name, type }: Column, { sources }: Context): Item {
    const source = sources.get(id);
    const details = (): unknown[] => [
      `column_name: ${name}`,
      `result_type: ${typeName(type)}`,
      source && `source_id: ${this.id(source)}`,
    ];
    return this.node("COLUMN", details, [], this.parameters.get(id));
  }

  private ordering({ expression, descending, nullsFirst, fill }: Ordering, context: Context): Item {
    return this.sortKey(this.expression(expression, context), descending, nullsFirst, fill !== undefined);
  }

  private derived(node: Derived, context: Context): Item {
    const { type } = node.column;
    if (node.kind === "pinned") return this.expression(node.expression, context);
    if (node.kind === "unnest") {
      return this.call("arrayJoin", "ordinary", type, clause("ARGUMENTS", this.expressions([node.array], context)));
    }
    if (node.kind === "subquery") {
      const { test, query, correlated } = node;
      const inner = this.query(query, context, ["is_subquery: 1", correlated.length > 0 && "is_correlated: 1"]);
      if (test.kind === "scalar") return inner;
      const outside = { ...context, sources: new Map(context.sources) };
      for (const { id } of query.columns) outside.sources.set(id, query);
      const sought = test.kind === "any" ? membershipOperands(test.condition, query.columns) : undefined;
      const operands = sought ?? (test.kind === "any" ? [test.condition] : []);
      const args = [...operands.map((operand) => this.expression(operand, outside)), inner];
      return this.call(sought ? "in" : test.kind, "ordinary", type, clause("ARGUMENTS", this.list(args)));
    }
    const parameters = node.parameters.length > 0 ? [heading(`PARAMETERS ${node.parameters.join(", ")}`)] : [];
    const children = [
      ...parameters,
      ...clause("ARGUMENTS", this.expressions(node.args, context)),
      ...clause("FILTER", this.optional(node.filter, context)),
    ];
    if (node.kind === "window") {
      const { partitionBy, orderBy, frame } = node.window;
      const keys = [
        ...clause("PARTITION BY", this.expressions(partitionBy, context)),
        ...clause("ORDER BY", this.list(orderBy.map((key) => this.ordering(key, context)))),
      ];
      children.push(
        heading(
          "WINDOW",
          this.node("WINDOW", () => [`frame_type: ${frame.unit.toUpperCase()}`], keys),
        ),
      );
    }
    return this.call(node.distinct ? `${node.name}Distinct` : node.name, node.kind, type, children);
  }

  /** Also records in `context` where each column comes from. */
  private source(source: Source | undefined, context: Context): Item {
    const nextAlias = (): string => `alias: __table${++this.tables}`;
    const own = (columns: readonly Column[], owner: object): void => {
      for (const { id } of columns) context.sources.set(id, owner);
    };
    switch (source?.kind) {
      case undefined: {
        const details = [nextAlias(), "table_name: system.one"];
        return this.node("TABLE", () => details);
      }
      case "table": {
        const { args, name, final } = source;
        own([...source.columns, ...source.computed.map(({ column }) => column)], source);
        const details = [nextAlias(), `${args ? "table_function_name" : "table_name"}: ${name}`, final && "final: 1"];
        const children = clause("ARGUMENTS", this.expressions(args ?? [], context));
        return { ...this.node(args ? "TABLE_FUNCTION" : "TABLE", () => details, children, source), span: source.span };
      }
      case "workingTable":
        own(source.columns, source);
        return this.node("TABLE", () => [`table_name: ${source.name}`], [], source);
      case "query": {
        const { query, commonTable } = source;
        const details = [nextAlias(), "is_subquery: 1", commonTable && `is_cte: 1, cte_name: ${commonTable.name}`];
        const item = this.query(query, context, details);
        own(query.columns, query);
        return item;
      }
      case "arrayJoin": {
        const table = heading("TABLE EXPRESSION", this.source(source.left, context));
        const arrays = this.expressions(
          source.arrays.map(({ expression }) => expression),
          context,
        );
        own(
          source.arrays.map(({ column }) => column),
          source,
        );
        const children = [table, ...clause("JOIN EXPRESSIONS", arrays)];
        return this.node("ARRAY_JOIN", () => [`is_left: ${Number(source.outer)}`], children, source);
      }
      case "join": {
        const children = [
          heading("LEFT TABLE EXPRESSION", this.source(source.left, context)),
          heading("RIGHT TABLE EXPRESSION", this.source(source.right, context)),
          ...clause("JOIN EXPRESSION", this.optional(source.condition, context)),
        ];
        own(
          source.merged.map(({ column }) => column),
          source,
        );
        const details = [`strictness: ${source.strictness.toUpperCase()}`, `kind: ${source.type.toUpperCase()}`];
        return this.node("JOIN", () => details, children, source);
      }
    }
  }

  private select(select: SelectNode, outer: Context): Item[] {
    const { grouping, limitBy, limit, settings, derived } = select;
    const keys = grouping?.keys ?? [];
    const computedKeys = keys.filter(
      ({ column, expression }) => expression.kind !== "column" || expression.id !== column.id,
    );
    const computed = new Map(computedKeys.map(({ column, expression }) => [column.id, expression]));
    const context = { sources: new Map(outer.sources), derived, computed };
    const from = this.source(select.from, context);
    const changes = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
    return [
      heading("PROJECTION COLUMNS", ...select.columns.map(({ name, type }) => heading(`${name} ${typeName(type)}`))),
      ...clause("PROJECTION", this.expressions(select.projection, context)),
      heading("JOIN TREE", from),
      ...clause("WHERE", this.optional(select.where, context)),
      ...clause(
        "GROUP BY",
        this.expressions(
          keys.map(({ expression }) => expression),
          context,
        ),
      ),
      ...clause("HAVING", this.optional(select.having, context)),
      ...clause("QUALIFY", this.optional(select.qualify, context)),
      ...clause("ORDER BY", this.list(select.orderBy.map((key) => this.ordering(key, context)))),
      ...clause("LIMIT BY LIMIT", this.count(limitBy?.count, context)),
      ...clause("LIMIT BY OFFSET", this.count(limitBy?.offset || undefined, context)),
      ...clause("LIMIT BY", this.expressions(limitBy?.keys ?? [], context)),
      ...clause("LIMIT", this.count(limit?.count, context)),
      ...clause("OFFSET", this.count(limit?.offset || undefined, context)),
      ...(changes.length > 0 ? [heading(`SETTINGS ${changes.join(" ")}`)] : []),
    ];
  }

  query(query: QueryNode, context: Context, details: readonly unknown[]): Item {
    if (query.kind === "select") {
      const flags = [
        query.distinct && "is_distinct: 1",
        query.limit?.withTies && "is_limit_with_ties: 1",
        query.grouping?.withTotals && "is_group_by_with_totals: 1",
        query.grouping?.sets && `grouping_sets: ${query.grouping.sets.map((set) => `(${set.join(", ")})`).join(" ")}`,
      ];
      return {
        ...this.node("QUERY", () => [...details, ...flags], this.select(query, context), query),
        span: query.span,
      };
    }
    if (query.kind === "values") {
      const rows = query.rows.flatMap((row) => this.expressions(row, context) ?? []);
      return this.node("VALUES", () => details, rows, query);
    }
    const isRecursive = query.kind === "recursive";
    const inputs = (isRecursive ? [query.start, query.step] : query.inputs).map((input) =>
      this.query(input, context, []),
    );
    const mode = `union_mode: ${isRecursive ? "UNION" : query.operator.toUpperCase()}_${query.distinct ? "DISTINCT" : "ALL"}`;
    const all = [...details, isRecursive && "is_recursive_cte: 1", mode];
    return this.node("UNION", () => all, clause("QUERIES", this.list(inputs)), query);
  }
}

/** What the column ids in one SELECT stand for. */
type Context = Readonly<{
  sources: Map<ColumnId, object>;
  derived: ReadonlyMap<ColumnId, Derived>;
  computed: ReadonlyMap<ColumnId, Expression>;
}>;

export const resolvedItem = (root: QueryNode): Item =>
  new TreeWriter().query(root, { sources: new Map(), derived: new Map(), computed: new Map() }, []);
