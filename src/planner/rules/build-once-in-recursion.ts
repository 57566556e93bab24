import { mirrored } from "../mirror.js";
import type { Plan } from "../plan.js";
import { readsRound, recursesRowByRow } from "../recursion.js";
import { defineStepRule } from "../rule.js";
import { rewriteUp, withInputs } from "../traverse.js";

/** Nothing says how many rounds there will be. Few of them would not pay for a larger hash table. */
const MOST_ROWS_TO_BUILD = 1_000_000;

export const buildOnceInRecursion = defineStepRule({
  name: "build_once_in_recursion",
  summary: "A recursive query builds its hash tables once, from the rows that are the same in every round.",
  on: ["recursiveCte"],
  rewrite(recursion, { estimator, decline }) {
    const turn = (step: Plan): Plan => {
      if (step.kind !== "join" || step.algorithm === "merge" || step.algorithm === "lookup") return step;
      const [left, right] = step.inputs;
      if (readsRound(left, recursion) || !readsRound(right, recursion)) return step;
      if (estimator.rows(left) <= MOST_ROWS_TO_BUILD) return mirrored(step) ?? step;
      decline("the table is large, so each round searches it for its own rows", step.span);
      return step;
    };
    const turned = withInputs(recursion, [recursion.inputs[0], rewriteUp(recursion.inputs[1], turn)]);
    return recursesRowByRow(turned) ? turned : recursion;
  },
});
