import { isDeterministic } from "../../expressions/binding.js";
import { outputIds } from "../columns.js";
import { readsOnly } from "../conditions.js";
import type { Plan, TopNStep } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { branchDefinitions, substitute } from "../substitute.js";
import { expressionsOf, mapExpressions, mapInputs, withInputs } from "../traverse.js";

/** The top-N stays where it is, and its inputs get one of their own. */
function spread(topN: TopNStep): Plan {
  const [input] = topN.inputs;
  if (!expressionsOf(topN).every(isDeterministic)) return topN;
  const over = (rows: Plan, step: Plan = topN): Plan => spread(withInputs(step as TopNStep, [rows]));
  if (input.kind === "unionAll") {
    const inBranch = (i: number): Plan => mapExpressions(topN, (key) => substitute(key, branchDefinitions(input, i)));
    return withInputs(topN, [mapInputs(input, (branch, i) => over(branch, inBranch(i)))]);
  }
  const keepsEveryLeftRow = input.kind === "join" && ["left", "single", "mark"].includes(input.type);
  if (!keepsEveryLeftRow || !expressionsOf(topN).every((key) => readsOnly(key, outputIds(input.inputs[0]))))
    return topN;
  return withInputs(topN, [withInputs(input, [over(input.inputs[0]), input.inputs[1]])]);
}

export const pushDownTopN = defineStepRule({
  name: "push_down_top_n",
  summary: "Only the best rows of each branch of a union, and of the left side of a left join, go any further.",
  on: ["topN"],
  rewrite: spread,
});
