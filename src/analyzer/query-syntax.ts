/** The way back from a query tree to syntax. Every table gets an alias such as `__table1`, and every name uses it. */
import { present } from "../common/errors.js";
import type { Semantics } from "../common/settings.js";
import {
  type Column,
  type ColumnId,
  columnsOf,
  conjunctsOf,
  type Expression,
  isCall,
} from "../expressions/expression.js";
import { expressionSyntax, NOWHERE as span } from "../expressions/expression-syntax.js";
import type * as ast from "../sql/ast.js";
import { call, identifier, numberLiteral, operator, selectAllFrom, stringLiteral, withAlias } from "../sql/build.js";
import { COMPARISONS } from "../sql/operators.js";
import { nameOf } from "../sql/printer.js";
import type { Value } from "../types/value.js";
import type {
  AggregateNode,
  Derived,
  Grouping,
  Ordering,
  QueryNode,
  SelectNode,
  Source,
  SubqueryNode,
  TableSource,
  WindowBound,
  WindowNode,
} from "./query-tree.js";

const number = (value: number | bigint): ast.Expression => numberLiteral(String(value), span);
const one = (values: readonly ast.Expression[]): ast.Expression =>
  values.length === 1 ? values[0] : operator("tuple", values, span);

function parameterSyntax(value: Value): ast.Expression {
  if (value === null) return { kind: "null", span };
  if (typeof value === "object") return operator("array", value.map(parameterSyntax), span);
  return typeof value === "string" ? stringLiteral(value, span) : number(value);
}

/** A subquery's columns must differ in name, to be told apart. */
function distinctNames(columns: readonly Column[]): ast.Name[] {
  const taken = new Set<string>();
  return columns.map(({ name, id }) => {
    const own = taken.has(name) ? `${name}_${id}` : name;
    taken.add(own);
    return nameOf(own);
  });
}

/** If the test of a subquery is `x = first AND y = second ...` over its columns: `x`, `y` and so on. */
export function membershipOperands(condition: Expression, columns: readonly Column[]): Expression[] | undefined {
  const tests = conjunctsOf(condition);
  const operands = tests.flatMap((test, i) => {
    const [left, right] = isCall(test, "equals") ? test.args : [];
    return right?.kind === "column" && right.id === columns[i]?.id ? [left] : [];
  });
  return operands.length === tests.length && tests.length === columns.length ? operands : undefined;
}

class SyntaxWriter {
  /** How to write each column. Ids are unique in the whole tree. */
  private readonly columns = new Map<ColumnId, () => ast.Expression>();
  private tables = 0;
  private elements = 0;

  constructor(private readonly semantics: Semantics) {}

  private expression = (expression: Expression): ast.Expression =>
    expressionSyntax(expression, this.semantics, ({ id, name }) => present(this.columns.get(id), `column ${name}`)());

  private optional(expression: Expression | undefined): ast.Expression | undefined {
    return expression && this.expression(expression);
  }

  /** A key of GROUP BY or LIMIT BY, where a bare number would be read as a position. */
  private key(expression: Expression): ast.Expression {
    const key = this.expression(expression);
    return key.kind === "number" ? call("materialize", [key], span) : key;
  }

  private ordering = ({ expression, descending, nullsFirst, fill }: Ordering): ast.OrderItem => ({
    kind: "order",
    expression: this.expression(expression),
    descending,
    nulls: nullsFirst ? "first" : undefined,
    fill: fill && Object.fromEntries(Object.entries(fill).map(([key, value]) => [key, this.optional(value)])),
    span,
  });

  private aggregate(node: AggregateNode | WindowNode): ast.Call {
    const { name, args, parameters, distinct, filter, orderBy } = node;
    const bound = ({ side, offset }: WindowBound): ast.FrameBound => ({ side, offset: this.optional(offset) });
    const window = node.kind === "window" ? node.window : undefined;
    return {
      ...call(name, args.map(this.expression), span),
      parameters: parameters.length > 0 ? parameters.map(parameterSyntax) : undefined,
      distinct,
      filter: this.optional(filter),
      orderBy: orderBy?.map(this.ordering),
      nulls:
        node.kind === "window" && node.ignoreNulls !== undefined
          ? node.ignoreNulls
            ? "ignore"
            : "respect"
          : undefined,
      over: window && {
        kind: "window",
        partitionBy: window.partitionBy.map(this.expression),
        orderBy: window.orderBy.map(this.ordering),
        frame: { ...window.frame, start: bound(window.frame.start), end: bound(window.frame.end) },
        span,
      },
    };
  }

  private subquery({ query, test }: SubqueryNode): ast.Expression {
    const inner = (query: ast.Query): ast.Subquery => ({ kind: "subquery", query, span });
    if (test.kind === "scalar") return inner(this.query(query));
    if (test.kind === "exists") return operator("exists", [inner(this.query(query))], span);
    const operands = membershipOperands(test.condition, query.columns);
    if (operands) return operator("in", [one(operands.map(this.expression)), inner(this.query(query))], span);
    const from = this.derivedTable(query);
    const rowsOf = (value: Expression): ast.Subquery =>
      inner({ kind: "select", columns: [this.expression(value)], from, span });
    const isAll = isCall(test.condition, "not");
    const compared = isCall(test.condition, "not") ? test.condition.args[0] : test.condition;
    const [left, value] = compared.kind === "call" && COMPARISONS.has(compared.name) ? compared.args : [];
    if (compared.kind !== "call" || !left || query.columns.some(({ id }) => columnsOf(left).has(id)))
      return operator("in", [{ kind: "boolean", value: true, span }, rowsOf(test.condition)], span);
    // The left side stays outside, since an aggregate or a key of GROUP BY would mean something else within.
    const quantified: ast.Expression = {
      kind: "quantified",
      comparison: compared.name,
      quantifier: isAll ? "all" : "any",
      left: this.expression(left),
      right: rowsOf(value),
      span,
    };
    return isAll ? operator("not", [quantified], span) : quantified;
  }

  private derived(node: Derived): ast.Expression {
    if (node.kind === "pinned") return this.expression(node.expression);
    if (node.kind === "unnest") return call(node.zipped ? "unnest" : "arrayJoin", [this.expression(node.array)], span);
    return node.kind === "subquery" ? this.subquery(node) : this.aggregate(node);
  }

  private nextAlias(): ast.Name {
    return nameOf(`__table${++this.tables}`);
  }

  /** From now on `columns` go by this alias. */
  private aliasFor(columns: readonly Column[], alias = this.nextAlias()): ast.Name {
    const names = distinctNames(columns);
    for (const [i, { id }] of columns.entries()) {
      this.columns.set(id, () => ({ kind: "identifier", parts: [alias, names[i]], span }));
    }
    return alias;
  }

  private derivedTable(node: QueryNode): ast.DerivedTable {
    const names = distinctNames(node.columns);
    const alias = this.nextAlias();
    const query = this.query(node);
    this.aliasFor(node.columns, alias);
    const isRenamed = node.kind === "values" || names.some(({ text }, i) => text !== node.columns[i].name);
    return { kind: "derivedTable", query, alias, columnNames: isRenamed ? names : undefined, span };
  }

  private table({ relation, syntax, args, columns, computed }: TableSource): ast.TableItem {
    const alias = this.aliasFor([...columns, ...computed.map(({ column }) => column)]);
    const { database, name } = relation;
    const modifiers = { alias, columnNames: undefined, lateral: undefined };
    if (syntax.kind === "table") {
      const table = { ...syntax.table, database: database ? nameOf(database) : undefined, name: nameOf(name) };
      return { ...syntax, ...modifiers, table };
    }
    if (syntax.kind !== "tableFunction" || args?.length !== syntax.call.args.length) return { ...syntax, ...modifiers };
    return { ...syntax, ...modifiers, call: { ...syntax.call, args: args.map(this.expression) } };
  }

  private source(source: Source | undefined): ast.FromItem {
    const named = (name: string, columns: readonly Column[], database?: ast.Name): ast.TableReference => {
      const table = { kind: "tableName", database, name: nameOf(name), span } as const;
      return { kind: "table", table, alias: this.aliasFor(columns), span };
    };
    switch (source?.kind) {
      case undefined:
        return named("one", [], nameOf("system"));
      case "table":
        return this.table(source);
      case "query":
        return this.derivedTable(source.query);
      case "workingTable":
        return named(source.name, source.columns);
      case "arrayJoin": {
        const left = this.source(source.left);
        const arrays = source.arrays.map(({ column, expression }) => {
          const name = nameOf(`__array_join_exp_${++this.elements}`);
          this.columns.set(column.id, () => identifier(name));
          return withAlias(this.expression(expression), name);
        });
        return { kind: "arrayJoin", left, outer: source.outer, arrays, span };
      }
      case "join": {
        const { type, strictness, condition, correlated, leftKeys, merged } = source;
        const [left, plain] = [this.source(source.left), this.source(source.right)];
        const right = correlated.length > 0 && plain.kind === "derivedTable" ? { ...plain, lateral: true } : plain;
        for (const { column, expression } of [...leftKeys, ...merged])
          this.columns.set(column.id, () => this.expression(expression));
        if (type === "cross" || type === "paste") return { kind: "join", left, right, type, span };
        const on = this.optional(condition) ?? { kind: "boolean", value: true, span };
        return { kind: "join", left, right, type, strictness, on, span };
      }
    }
  }

  private groupBy({ keys, sets, setColumn }: Grouping): ast.GroupBy | undefined {
    const items = keys.map(({ expression }) => this.key(expression));
    for (const [i, { column }] of keys.entries()) this.columns.set(column.id, () => items[i]);
    if (!sets || !setColumn) return keys.length > 0 ? { items } : undefined;
    const masks = sets.map((set) => keys.reduce((mask, _, i) => 2n * mask + BigInt(!set.includes(i)), 0n));
    const position = call("indexOf", [operator("array", masks.map(number), span), call("grouping", items, span)], span);
    this.columns.set(setColumn.id, () => operator("minus", [position, number(1)], span));
    return { items: [{ kind: "groupingSets", sets: sets.map((set) => set.map((i) => items[i])), span }] };
  }

  private select(node: SelectNode): ast.Select {
    const { columns, projection, grouping, orderBy, interpolate, limitBy, limit } = node;
    for (const [id, derived] of node.derived) this.columns.set(id, () => this.derived(derived));
    const from = this.source(node.from);
    const where = this.optional(node.where);
    const groupBy = grouping && this.groupBy(grouping);
    const isShare = !Number.isInteger(limit?.count ?? 0);
    const names = distinctNames(columns);
    const sortKeys = orderBy.filter(({ expression, fill }) => fill || expression.kind !== "constant");
    const settings = Object.entries(node.settings).map(([name, text]): ast.Setting => {
      const value = /^\d+$/.test(text) ? numberLiteral(text, span) : stringLiteral(text, span);
      return { kind: "setting", name, value, span };
    });
    return {
      kind: "select",
      distinct: node.distinct,
      columns: projection.map((expression, i) => withAlias(this.expression(expression), names[i])),
      from,
      where,
      groupBy,
      withTotals: grouping?.withTotals,
      having: this.optional(node.having),
      qualify: this.optional(node.qualify),
      orderBy: sortKeys.length > 0 ? sortKeys.map(this.ordering) : undefined,
      interpolate: interpolate?.map(({ column, expression }) => ({
        column: nameOf(column.name),
        value: expressionSyntax(expression, this.semantics),
      })),
      limitBy: limitBy && {
        count: number(Math.min(limitBy.count, Number.MAX_SAFE_INTEGER)),
        offset: limitBy.offset > 0 ? number(limitBy.offset) : undefined,
        by: limitBy.keys.map((key) => this.key(key)),
      },
      limit: limit && {
        count: limit.count === undefined ? undefined : number(isShare ? limit.count * 100 : limit.count),
        percent: isShare,
        offset: limit.offset !== 0 ? number(limit.offset) : undefined,
        withTies: limit.withTies,
      },
      settings: settings.length > 0 ? settings : undefined,
      span,
    };
  }

  query(node: QueryNode): ast.Query {
    if (node.kind === "select") return this.select(node);
    if (node.kind === "values") return { kind: "values", rows: node.rows.map((row) => row.map(this.expression)), span };
    const isRecursive = node.kind === "recursive";
    const combined: ast.SetOperation = {
      kind: "setOperation",
      operator: isRecursive ? "union" : node.operator,
      quantifier: node.distinct ? "distinct" : "all",
      inputs: (isRecursive ? [node.start, node.step] : node.inputs).map((input) => this.query(input)),
      span,
    };
    if (!isRecursive) return combined;
    const name = nameOf(node.name);
    const table = {
      kind: "commonTable",
      name,
      columnNames: distinctNames(node.columns),
      query: combined,
      span,
    } as const;
    const all = selectAllFrom({ kind: "table", table: { kind: "tableName", name, span }, span });
    return { ...all, with: { recursive: true, items: [table] } };
  }
}

export const querySyntax = (root: QueryNode): ast.Query => new SyntaxWriter(root.conventions.semantics).query(root);
