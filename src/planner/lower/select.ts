import type { Grouping, SelectNode } from "../../analyzer/query-tree.js";
import { operandsOf } from "../../analyzer/walk.js";
import type { Span } from "../../common/errors.js";
import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import {
  type Column,
  columnsOf,
  type Expression,
  expressionKey,
  sameExpression,
} from "../../expressions/expression.js";
import { isPassThrough, outputColumns, passThrough } from "../columns.js";
import type { AggregateCall, AggregateStep, Computed, Plan, SortKey } from "../plan.js";
import { withColumn, withDerived, withWindows } from "./derived.js";
import type { Level, Lowering } from "./queries.js";
import { isRelative, lowerRelativeLimit } from "./relative-limits.js";
import { lowerFilter, lowerSource } from "./sources.js";
import { lowerTotals } from "./totals.js";

function lowerGrouping(
  input: Plan,
  { keys, sets, setColumn }: Grouping,
  span: Span | undefined,
  level: Level,
): AggregateStep {
  const { conventions } = level;
  const calls: AggregateCall[] = [];
  const read = keys.map(({ expression }) => expression);
  for (const node of level.derived.values()) {
    if (node.kind !== "aggregate") continue;
    const { name, parameters, args, distinct, filter, orderBy, column } = node;
    calls.push({ name, parameters, args, distinct, filter, orderBy, conventions, column, span: node.span });
    read.push(...operandsOf(node));
  }
  const grouping = sets && setColumn && { sets, column: setColumn };
  return { kind: "aggregate", inputs: [withDerived(input, read, level)], keys, calls, grouping, span };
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

/** Sorts, then adds the rows of WITH FILL. Every key becomes a column first, since an added row has no other input. */
function lowerFilled(input: Plan, items: readonly Computed[], select: SelectNode, { lowering }: Level): Plan {
  const { orderBy, limitBy, interpolate = [], span } = select;
  const all = [...items];
  const columnFor = (expression: Expression): Column => {
    const found = all.find((item) => sameExpression(item.expression, expression));
    return (found ?? all[all.push({ column: lowering.ids.column("key", expression.type), expression }) - 1]).column;
  };
  const sortKeys = orderBy.map(({ expression, descending, nullsFirst }) => {
    return { expression: reference(columnFor(expression)), descending, nullsFirst };
  });
  const limitKeys = limitBy?.keys.map((key) => reference(columnFor(key))) ?? [];
  let plan: Plan = { kind: "project", inputs: [input], items: all };
  if (select.distinct) plan = { kind: "distinct", inputs: [plan], span };
  plan = { kind: "sort", inputs: [plan], keys: sortKeys, span };
  if (limitBy) plan = { kind: "limitBy", inputs: [plan], ...limitBy, keys: limitKeys, span };
  const keys = sortKeys.map(({ expression, ...order }, i) => ({
    column: expression.id,
    ...order,
    fill: orderBy[i].fill,
  }));
  const interpolated = interpolate.map(({ column, expression }) => ({ column: column.id, expression }));
  plan = { kind: "fill", inputs: [plan], keys, interpolate: interpolated, span };
  return {
    kind: "project",
    inputs: [lowerLimit(plan, select, sortKeys, lowering)],
    items: select.columns.map(passThrough),
  };
}

function lowerLimit(input: Plan, { limit, span }: SelectNode, sortKeys: readonly SortKey[], { ids }: Lowering): Plan {
  if (!limit) return input;
  if (isRelative(limit)) return lowerRelativeLimit(input, limit, sortKeys, ids);
  const { count = Infinity, offset } = limit;
  // With nothing to order by, every row ties with the last one.
  if (limit.withTies && sortKeys.length === 0) {
    return { kind: "limit", inputs: [input], count: count === 0 ? 0 : Infinity, offset, span };
  }
  return { kind: "limit", inputs: [input], count, offset, ties: limit.withTies ? sortKeys : undefined, span };
}

/** Window functions, QUALIFY, the select list, DISTINCT, ORDER BY, LIMIT BY and LIMIT. */
function lowerResult(input: Plan, select: SelectNode, level: Level): Plan {
  const { columns, projection, qualify, limitBy, span } = select;
  const items = columns.map((column, i) => ({ column, expression: projection[i] }));
  const orderBy = select.orderBy.filter(({ expression }) => expression.kind !== "constant");
  const keys = [...orderBy.map(({ expression }) => expression), ...(limitBy?.keys ?? [])];
  let plan = input;
  if (level.derived.size > 0) {
    const read = [...projection, ...keys];
    plan = lowerFilter(withWindows(plan, qualify ? [qualify, ...read] : read, level), qualify, level);
    // An `arrayJoin` multiplies the rows even where nothing reads its elements.
    for (const node of select.grouping ? [] : level.derived.values()) {
      if (node.kind === "unnest" && !node.zipped) plan = withColumn(plan, node, level);
    }
    plan = withDerived(plan, read, level);
  } else {
    plan = lowerFilter(plan, qualify, level);
  }
  if (select.orderBy.some(({ fill }) => fill)) return lowerFilled(plan, items, select, level);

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
  plan = lowerLimit(plan, select, sortKeys, level.lowering);
  return givesResult && last.every(isPassThrough) ? plan : { kind: "project", inputs: [plan], items: last };
}

export function lowerSelect(select: SelectNode, lowering: Lowering): Plan {
  const { from, where, grouping, having, derived, conventions, span } = select;
  const level = { lowering, derived, conventions };
  const rows = lowerFilter(lowerSource(from, level), where, level);
  const groups = grouping && lowerGrouping(rows, grouping, span, level);
  const keep = (input: Plan): Plan => lowerFilter(input, having, level);
  const kept =
    groups && grouping.onlyTotals ? lowerTotals(groups, grouping, having && keep, lowering.ids) : keep(groups ?? rows);
  return lowerResult(kept, select, level);
}
