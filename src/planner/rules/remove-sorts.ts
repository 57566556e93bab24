import type { AggregateCall, Plan } from "../plan.js";
import { defineRule } from "../rule.js";
import { mapInputs } from "../traverse.js";

const ignoresOrder = ({ name }: AggregateCall): boolean => ["count", "sum", "avg", "min", "max"].includes(name);

/** Whether the order of an input can show in the step's result. `shows` says the same of the step's own order. */
function seesOrder(step: Plan, input: number, shows: boolean): boolean {
  switch (step.kind) {
    case "project":
    case "filter":
    case "unionAll":
      return shows;
    case "sort":
      return false;
    case "aggregate":
      // Users expect SELECT DISTINCT to keep the order of a sorted subquery.
      return step.calls.length === 0 ? shows : !step.calls.every(ignoresOrder);
    case "join":
      if (input === 1 && ["semi", "anti", "mark"].includes(step.type)) return false;
      return shows || Boolean(step.any);
    default:
      return true;
  }
}

function visit(plan: Plan, shows: boolean): Plan {
  if (plan.kind === "sort" && !shows) return visit(plan.inputs[0], false);
  return mapInputs(plan, (input, i) => visit(input, seesOrder(plan, i, shows)));
}

export const removeSorts = defineRule({
  name: "remove_sorts",
  summary: "An ORDER BY in a subquery is dropped if nothing depends on its order.",
  on: ["sort"],
  apply: (plan) => visit(plan, true),
});
