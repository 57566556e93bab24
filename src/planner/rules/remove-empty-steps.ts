import { outputColumns } from "../columns.js";
import { conjuncts, isNeverTrue } from "../conditions.js";
import type { Plan } from "../plan.js";
import { defineRule } from "../rule.js";
import { rewriteUp } from "../traverse.js";

const isEmpty = (plan: Plan): boolean => plan.kind === "values" && plan.rows.length === 0;

function givesNoRows(plan: Plan): boolean {
  switch (plan.kind) {
    case "scan":
      return plan.filters.some(isNeverTrue);
    case "filter":
      return isEmpty(plan.inputs[0]) || conjuncts(plan.condition).some(isNeverTrue);
    case "limit":
      return isEmpty(plan.inputs[0]) || plan.count === 0;
    case "aggregate":
      return isEmpty(plan.inputs[0]) && plan.keys.length > 0 && !plan.grouping;
    case "join": {
      const [left, right] = plan.inputs.map(isEmpty);
      if (plan.type === "inner" || plan.type === "semi") return left || right;
      if (plan.type === "full") return left && right;
      return plan.type === "right" || plan.type === "rightSemi" || plan.type === "rightAnti" ? right : left;
    }
    case "project":
    case "sort":
    case "limitBy":
    case "window":
    case "unionAll":
      return plan.inputs.every(isEmpty);
    default:
      return false;
  }
}

export const removeEmptySteps = defineRule({
  name: "remove_empty_steps",
  summary: "What can give no rows, such as WHERE false or LIMIT 0, is not run.",
  apply: (plan) =>
    rewriteUp(plan, (step) =>
      givesNoRows(step)
        ? { kind: "values", inputs: [], columns: outputColumns(step), rows: [], span: step.span }
        : step,
    ),
});
