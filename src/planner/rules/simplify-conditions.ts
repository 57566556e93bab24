import { isTrue } from "../conditions.js";
import { simplify } from "../logic.js";
import { defineStepRule } from "../rule.js";
import { update } from "../traverse.js";

export const simplifyConditions = defineStepRule({
  name: "simplify_conditions",
  summary: "Constants and repeats leave AND and OR, and NOT moves inward.",
  on: ["filter", "join", "dependentJoin"],
  rewrite(step, { conventions }) {
    if (!step.condition) return step;
    const condition = simplify(step.condition, conventions);
    if (step.kind === "filter") return isTrue(condition) ? step.inputs[0] : update(step, { condition });
    return update(step, { condition: isTrue(condition) ? undefined : condition });
  },
});
