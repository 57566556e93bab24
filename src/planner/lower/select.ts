import type { Grouping, SelectNode } from "../../analyzer/query-tree.js";
import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { type Column, columnsOf, type Expression, expressionKey } from "../../expressions/expression.js";
import { isPassThrough, outputColumns, passThrough } from "../columns.js";
import type { AggregateCall, Computed, Plan } from "../plan.js";
import { withDerived } from "./derived.js";
import type { Lowering } from "./queries.js";
import { lowerFilter, lowerSource } from "./sources.js";

function lowerGrouping(input: Plan, { keys }: Grouping, select: SelectNode, lowering: Lowering): Plan {
  const { conventions, span } = select;
  const calls: AggregateCall[] = [];
  const read = keys.map(({ expression }) => expression);
  for (const node of select.derived.values()) {
    if (node.kind !== "aggregate") continue;
    const { name, parameters, args, distinct, filter, column } = node;
    calls.push({ name, parameters, args, distinct, filter, conventions, column, span: node.span });
    read.push(...args, ...(filter ? [filter] : []));
  }
  return { kind: "aggregate", inputs: [withDerived(input, read, select, lowering)], keys, calls, span };
}

/** Rewrites an expression to read `items` where it would compute them again. */
function reusing(items: readonly Computed[]): (expression: Expression) => Expression {
  const known = new Map<string, Column>();
  for (const { column, expression } of items)
    if (expression.kind === "call") known.set(expressionKey(expression), column);
  const rewrite = (expression: Expression): Expression => {
    if (expression.kind !== "call" || known.size === 0) return expression;
    const column = known.get(expressionKey(expression));
    if (column) return reference(column, expression.span);
    const args = expression.args.map(rewrite);
    return args.every((arg, i) => arg === expression.args[i]) ? expression : { ...expression, args };
  };
  return rewrite;
}

/** Projects `items`, and keeps the other input columns that `later` expressions read. */
function projectKeeping(input: Plan, items: readonly Computed[], later: readonly Expression[]): Plan {
  const wanted = new Set<number>();
  for (const expression of later) columnsOf(expression, wanted);
  for (const { column } of items) wanted.delete(column.id);
  const kept = wanted.size > 0 ? outputColumns(input).filter(({ id }) => wanted.has(id)) : [];
  return { kind: "project", inputs: [input], items: [...items, ...kept.map(passThrough)] };
}

/** Under a LIMIT, what the order does not depend on is computed last, for the few rows that are left. */
function itemsBeforeSort(
  items: readonly Computed[],
  keys: readonly Expression[],
  select: SelectNode,
): readonly Computed[] {
  if (select.distinct || select.limit?.count === undefined) return items;
  const sorted = new Set(keys.map(expressionKey));
  return items.filter(
    ({ expression }) =>
      expression.kind === "call" && (sorted.has(expressionKey(expression)) || !isDeterministic(expression)),
  );
}

/** The select list, DISTINCT, ORDER BY, LIMIT BY and LIMIT. */
function lowerResult(input: Plan, select: SelectNode, lowering: Lowering): Plan {
  const { columns, projection, limit, limitBy, span } = select;
  const items = columns.map((column, i) => ({ column, expression: projection[i] }));
  const orderBy = select.orderBy.filter(({ expression }) => expression.kind !== "constant");
  const keys = [...orderBy.map(({ expression }) => expression), ...(limitBy?.keys ?? [])];
  let plan = withDerived(input, [...projection, ...keys], select, lowering);

  const early = keys.length === 0 ? items : itemsBeforeSort(items, keys, select);
  const isEarly = new Set(early);
  const last = items.map((item) => (isEarly.has(item) ? passThrough(item.column) : item));
  const renames = new Map(
    early.flatMap(({ column, expression }) => (expression.kind === "column" ? [[expression.id, column]] : [])),
  );
  const reuse = reusing(keys.length === 0 ? [] : early);
  const asKey = (key: Expression): Expression => {
    const renamed = key.kind === "column" ? renames.get(key.id) : undefined;
    return renamed ? reference(renamed, key.span) : reuse(key);
  };
  const sortKeys = orderBy.map((key) => ({ ...key, expression: asKey(key.expression) }));
  const limitKeys = limitBy?.keys.map(asKey) ?? [];
  const later = [...sortKeys, ...(early === items ? [] : last)].map(({ expression }) => expression);
  if (early.length > 0) plan = projectKeeping(plan, early, [...later, ...limitKeys]);

  // Where the order depends on more than the select list, each distinct row takes the place of its first occurrence.
  const givesResult = early === items && outputColumns(plan).length === columns.length;
  if (select.distinct && givesResult) plan = { kind: "distinct", inputs: [plan], span };
  if (sortKeys.length > 0) plan = { kind: "sort", inputs: [plan], keys: sortKeys, span };
  if (select.distinct && !givesResult) {
    plan = {
      kind: "limitBy",
      inputs: [plan],
      keys: columns.map((column) => reference(column)),
      count: 1,
      offset: 0,
      span,
    };
  }
  if (limitBy) plan = { kind: "limitBy", inputs: [plan], ...limitBy, keys: limitKeys, span };
  if (limit) {
    const ties = limit.withTies ? sortKeys : undefined;
    plan = { kind: "limit", inputs: [plan], count: limit.count ?? Infinity, offset: limit.offset, ties, span };
  }
  return givesResult && last.every(isPassThrough) ? plan : { kind: "project", inputs: [plan], items: last };
}

export function lowerSelect(select: SelectNode, lowering: Lowering): Plan {
  const rows = lowerFilter(lowerSource(select.from, select, lowering), select.where, select, lowering);
  const groups = select.grouping ? lowerGrouping(rows, select.grouping, select, lowering) : rows;
  return lowerResult(lowerFilter(groups, select.having, select, lowering), select, lowering);
}
