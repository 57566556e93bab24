import type { Estimator } from "../estimates/estimator.js";
import { joinWork } from "../estimates/step-costs.js";
import { mirrored, mirroredType } from "../mirror.js";
import type { JoinStep } from "../plan.js";
import { defineStepRule } from "../rule.js";

/** A build side this small costs nothing, and leaving it keeps the order of rows that the query suggests. */
const NEGLIGIBLE_ROWS = 100;

export function withBetterBuildSide(join: JoinStep, estimator: Estimator): JoinStep {
  if (join.inputs.every((input) => estimator.rows(input) <= NEGLIGIBLE_ROWS)) return join;
  const turned = mirrored(join);
  return turned && joinWork(turned, estimator) < joinWork(join, estimator) ? turned : join;
}

export const chooseBuildSide = defineStepRule({
  name: "choose_build_side",
  summary: "The smaller side of a join goes into the hash table, and the larger streams past it.",
  on: ["join"],
  rewrite(join, { estimator, decline }) {
    const [left, right] = join.inputs.map((input) => estimator.rows(input));
    if (!mirroredType(join) && right > Math.max(left, NEGLIGIBLE_ROWS)) {
      decline("this kind of join always builds from its right side, though that is the larger", join.span);
    }
    return withBetterBuildSide(join, estimator);
  },
});
