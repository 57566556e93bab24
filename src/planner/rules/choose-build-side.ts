import { joinWork } from "../estimates/step-costs.js";
import { mirrored } from "../mirror.js";
import { defineStepRule } from "../rule.js";

/** A build side this small costs nothing, and leaving it keeps the order of rows that the query suggests. */
const NEGLIGIBLE_ROWS = 100;

export const chooseBuildSide = defineStepRule({
  name: "choose_build_side",
  summary: "The smaller side of a join goes into the hash table, and the larger streams past it.",
  on: ["join"],
  rewrite(join, { estimator, decline }) {
    const [left, right] = join.inputs.map((input) => estimator.rows(input));
    if (Math.max(left, right) <= NEGLIGIBLE_ROWS) return join;
    const turned = mirrored(join);
    if (turned) return joinWork(turned, estimator) < joinWork(join, estimator) ? turned : join;
    if (right > left)
      decline("this kind of join always builds from its right side, though that is the larger", join.span);
    return join;
  },
});
