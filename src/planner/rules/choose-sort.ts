import { costsOf } from "../estimates/step-costs.js";
import { ascending, costOnOneLane, inOrder } from "../ordering.js";
import type { Plan, SortStep, TopNStep, WindowStep } from "../plan.js";
import { type Alternative, defineStepRule, type RuleContext } from "../rule.js";
import { withLimitSunk } from "./push-down-limits.js";

/** `finish` gives the step's result from rows that are in order. */
function readingInOrder(
  ordered: Plan | undefined,
  finish: (rows: Plan) => Plan,
  context: RuleContext,
): Alternative<Plan> {
  const name = "reading in order";
  if (!ordered) return { name, impossible: "no sort key or index has this order" };
  const plan = finish(ordered);
  return { name, key: "in_order", plan, cost: costOnOneLane(plan, context) };
}

function alternativesOf(step: SortStep | TopNStep | WindowStep, context: RuleContext): Alternative<Plan>[] {
  const [input] = step.inputs;
  const costed = (name: string, key: string, plan: Plan): Alternative<Plan> => ({
    name,
    key,
    plan,
    cost: costsOf(plan, context.estimator).totalCost,
  });
  if (step.kind === "window") {
    const order = [...step.partitionBy.map(ascending), ...step.orderBy];
    const presorted = (rows: Plan): Plan => ({ ...step, presorted: true, inputs: [rows] });
    const ordered = inOrder(input, order, context);
    // Without partitions, the window and all above it are on one lane either way.
    const unsorted =
      ordered && step.partitionBy.length === 0
        ? costed("reading in order", "in_order", presorted(ordered))
        : readingInOrder(ordered, presorted, context);
    return [costed("full sort", "full", step), unsorted];
  }
  const ordered = inOrder(input, step.keys, context);
  if (step.kind === "sort")
    return [costed("full sort", "full", step), readingInOrder(ordered, (rows) => rows, context)];
  const { count, keys, span } = step;
  const limited = (rows: Plan): Plan => withLimitSunk({ kind: "limit", inputs: [rows], count, offset: 0, span });
  return [
    costed("top-N", "top_n", step),
    costed("full sort", "full", limited({ kind: "sort", inputs: [input], keys, span })),
    readingInOrder(ordered, limited, context),
  ];
}

export const chooseSort = defineStepRule({
  name: "choose_sort",
  summary: "Rows are sorted in full, kept in a top-N, or read in the order of a sort key or an index.",
  on: ["sort", "topN", "window"],
  rewrite(step, context) {
    if (step.kind === "window" && step.partitionBy.length + step.orderBy.length === 0) return step;
    return context.choose("how to order", step.span, alternativesOf(step, context), "sort_algorithm");
  },
});
