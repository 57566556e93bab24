import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import type { ColumnId, Expression } from "../../expressions/expression.js";
import { callKey, restoreColumns } from "../aggregates.js";
import type { AggregateCall } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { mapSame, update } from "../traverse.js";

const isNeverNull = (arg: Expression): boolean =>
  arg.kind === "constant" ? arg.value !== null : arg.kind === "column" && !arg.type.nullable;

function plainest(call: AggregateCall): AggregateCall {
  const { name, args, distinct } = call;
  if (distinct) return name === "min" || name === "max" ? { ...call, distinct: false } : call;
  return name === "count" && args.length > 0 && args.every(isNeverNull) ? { ...call, args: [] } : call;
}

export const shareAggregates = defineStepRule({
  name: "share_aggregates",
  summary: "Aggregates that must be equal, such as count() and count(x) where x is never NULL, are computed once.",
  on: ["aggregate"],
  rewrite(aggregate) {
    const calls = mapSame(aggregate.calls, plainest);
    if (calls.length < 2) return update(aggregate, { calls });
    const firsts = new Map<string, AggregateCall>();
    const derived = new Map<ColumnId, Expression>();
    for (const call of calls) {
      if (!call.args.every(isDeterministic) || (call.filter && !isDeterministic(call.filter))) continue;
      const first = firsts.get(callKey(call));
      if (first) derived.set(call.column.id, reference(first.column, call.span));
      else firsts.set(callKey(call), call);
    }
    if (derived.size === 0) return update(aggregate, { calls });
    const kept = calls.filter(({ column }) => !derived.has(column.id));
    return restoreColumns(aggregate, { ...aggregate, calls: kept }, derived);
  },
});
