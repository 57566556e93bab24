/** WITH TOTALS: one more row, outside the result, for all the groups together. It is a query of its own. */
import type { Grouping, QueryNode, SelectNode } from "../../analyzer/query-tree.js";
import type { Settings } from "../../common/settings.js";
import { argumentOf } from "../../expressions/binding.js";
import { constant, reference } from "../../expressions/build.js";
import { resolveAggregate } from "../../functions/aggregate/index.js";
import { defaultValue } from "../../types/value.js";
import type { IdAllocator } from "../columns.js";
import type { AggregateCall, AggregateStep, Plan } from "../plan.js";

/** The row passes through the select lists of the queries around it, and through none of their other clauses. */
export function totalsQuery(node: QueryNode, settings: Settings): SelectNode | undefined {
  if (node.kind !== "select") return undefined;
  const { grouping, from } = node;
  const inner =
    !grouping && from?.kind === "query" && !from.commonTable ? totalsQuery(from.query, settings) : undefined;
  if (!inner && !grouping?.withTotals) return undefined;
  const rest = {
    qualify: undefined,
    distinct: false,
    orderBy: [],
    interpolate: undefined,
    limitBy: undefined,
    limit: undefined,
  };
  const having = settings.totals_mode === "before_having" ? undefined : node.having;
  if (grouping) return { ...node, ...rest, having, grouping: { ...grouping, onlyTotals: true } };
  return {
    ...node,
    ...rest,
    where: undefined,
    from: from?.kind === "query" && inner ? { ...from, query: inner } : from,
  };
}

/** The two halves of a call: one that gives its state for each group, and one that merges those. */
function halvesOf(call: AggregateCall, ids: IdAllocator): readonly [AggregateCall, AggregateCall] {
  const { parameters, args, conventions, column } = call;
  const name = call.distinct ? `${call.name}Distinct` : call.name;
  const { type } = resolveAggregate({ name: `${name}State`, parameters, args: args.map(argumentOf), conventions });
  const state = ids.column(column.name, type);
  const merged = ids.column(column.name, column.type);
  return [
    { ...call, name: `${name}State`, distinct: false, column: state },
    { name: `${name}Merge`, parameters, args: [reference(state)], distinct: false, conventions, column: merged },
  ];
}

/** One row in place of the groups, with defaults for its keys. With `having`, it covers the groups that pass that. */
export function lowerTotals(
  groups: AggregateStep,
  { setColumn }: Grouping,
  having: ((groups: Plan) => Plan) | undefined,
  ids: IdAllocator,
): Plan {
  const { keys, calls } = groups;
  let total: AggregateStep = { ...groups, keys: [], grouping: undefined };
  if (having && !setColumn) {
    const halves = calls.map((call) => halvesOf(call, ids));
    const kept = having({ ...groups, calls: [...calls, ...halves.map(([giving]) => giving)] });
    total = { ...total, inputs: [kept], calls: halves.map(([, merging]) => merging) };
  }
  const defaults = [...keys.map(({ column }) => column), ...(setColumn ? [setColumn] : [])];
  const items = [
    ...defaults.map((column) => ({ column, expression: constant(column.type, defaultValue(column.type)) })),
    ...calls.map(({ column }, i) => ({ column, expression: reference(total.calls[i].column) })),
  ];
  return { kind: "project", inputs: [total], items };
}
