import { isDeterministic } from "../../expressions/binding.js";
import { costsOf } from "../estimates/step-costs.js";
import { canStream, costOnOneLane, groupingOrder, inOrder, sorted } from "../ordering.js";
import type { Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";

export const chooseAggregation = defineStepRule({
  name: "choose_aggregation",
  summary: "Groups are found in a hash table, or as runs of equal keys in rows that are in order.",
  on: ["aggregate"],
  rewrite(aggregate, context) {
    const keys = aggregate.keys.map(({ expression }) => expression);
    if (aggregate.algorithm || !canStream(aggregate) || !keys.every(isDeterministic)) return aggregate;
    const [input] = aggregate.inputs;
    const order = groupingOrder(keys, input);
    const ordered = inOrder(input, order, context);
    if (!ordered && aggregate.groupLimit !== undefined) {
      context.decline("a sort would read all the rows, and the limit needs only the first groups", aggregate.span);
      return aggregate;
    }
    const streaming: Plan = { ...aggregate, algorithm: "streaming", inputs: [ordered ?? sorted(input, order)] };
    return context.choose<Plan>(
      "how to group",
      aggregate.span,
      [
        { name: "hash table", key: "hash", plan: aggregate, cost: costsOf(aggregate, context.estimator).totalCost },
        {
          name: ordered ? "streaming" : "sort, then streaming",
          key: "streaming",
          plan: streaming,
          cost: costOnOneLane(streaming, context),
        },
      ],
      "aggregation_algorithm",
    );
  },
});
