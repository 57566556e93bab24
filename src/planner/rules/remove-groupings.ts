import { isDeterministic } from "../../expressions/binding.js";
import { call, cast, coerce, constant } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { integerValue } from "../../types/value.js";
import { isColumn } from "../conditions.js";
import { isUniqueOn } from "../dependencies.js";
import type { AggregateCall, AggregateStep, Computed, Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { projected } from "../steps.js";
import { expressionsOf } from "../traverse.js";

/** The result of a call for a group of one row. */
function ofOneRow({ name, args, filter, column: { type }, conventions, span }: AggregateCall): Expression | undefined {
  if (filter || args.length > 1) return undefined;
  const [arg] = args;
  if (name === "count") {
    return arg
      ? cast(call("isNotNull", [arg], conventions, span), type, conventions)
      : constant(type, integerValue(type, 1));
  }
  const isValueItself = ["sum", "min", "max", "any"].includes(name) && (type.nullable || !arg.type.nullable);
  return isValueItself ? coerce(arg, type, conventions) : undefined;
}

export function withoutNeedlessGrouping(aggregate: AggregateStep): Plan {
  const { keys, calls, grouping, inputs } = aggregate;
  if (grouping || keys.length === 0) return aggregate;
  const columns = keys.flatMap(({ expression }) => (isColumn(expression) ? expression.id : []));
  if (!isUniqueOn(inputs[0], columns) || !expressionsOf(aggregate).every(isDeterministic)) return aggregate;
  const results: Computed[] = [];
  for (const one of calls) {
    const expression = ofOneRow(one);
    if (!expression) return aggregate;
    results.push({ column: one.column, expression });
  }
  return projected(inputs[0], [...keys, ...results]);
}

export const removeGroupings = defineStepRule({
  name: "remove_groupings",
  summary: "DISTINCT or GROUP BY on columns that are unique already needs no hash table.",
  on: ["aggregate"],
  rewrite: withoutNeedlessGrouping,
});
