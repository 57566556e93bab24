import type { ColumnId } from "../../expressions/expression.js";
import { outputIds } from "../columns.js";
import { sourceOf } from "../lineage.js";
import type { Plan, ThresholdHint } from "../plan.js";
import { commutesWithFilter } from "../push-filters.js";
import { defineStepRule } from "../rule.js";
import { mapInputs } from "../traverse.js";

function deliver(plan: Plan, column: ColumnId | undefined, hint: Omit<ThresholdHint, "column">): Plan {
  if (column === undefined || !outputIds(plan).has(column)) return plan;
  switch (plan.kind) {
    case "scan":
      return { ...plan, threshold: { ...hint, column } };
    case "filter":
      return mapInputs(plan, (input) => deliver(input, column, hint));
    case "project":
      return mapInputs(plan, (input) => deliver(input, sourceOf(plan.items, column), hint));
    case "join":
      // The build side has been read before the top-N sees its first row.
      if (!commutesWithFilter(plan)[0]) return plan;
      return mapInputs(plan, (input, side) => (side === 0 ? deliver(input, column, hint) : input));
    default:
      return plan;
  }
}

export const pushTopNThreshold = defineStepRule({
  name: "push_top_n_threshold",
  summary: "A top-N tells its scan the worst value that it still keeps, and the scan skips what is worse.",
  on: ["topN"],
  rewrite(topN, { ids, decline }) {
    if (topN.keys.length === 0) return topN;
    const { expression, descending, nullsFirst } = topN.keys[0];
    if (expression.kind !== "column") {
      decline("the first sort key is computed, not a stored column", expression);
      return topN;
    }
    const id = ids.id();
    const input = deliver(topN.inputs[0], expression.id, { id, descending, nullsFirst, count: topN.count });
    return input === topN.inputs[0] ? topN : { ...topN, thresholdId: id, inputs: [input] };
  },
});
