import type { JoinType, Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";

const MIRRORED: Partial<Record<JoinType, JoinType>> = {
  inner: "inner",
  full: "full",
  left: "right",
  right: "left",
  semi: "rightSemi",
  anti: "rightAnti",
  rightSemi: "semi",
  rightAnti: "anti",
};

/** What a row takes in a hash table besides its columns. */
const ENTRY_BYTES = 48;
/** A build side this small costs nothing, and leaving it keeps the order of rows that the query suggests. */
const NEGLIGIBLE_ROWS = 100;

export const chooseBuildSide = defineStepRule({
  name: "choose_build_side",
  summary: "The smaller side of a join goes into the hash table, and the larger streams past it.",
  on: ["join"],
  rewrite(join, { estimator, decline }) {
    const [left, right] = join.inputs;
    const bytes = (side: Plan): number => estimator.rows(side) * (ENTRY_BYTES + estimator.width(side));
    if (estimator.rows(right) <= NEGLIGIBLE_ROWS || bytes(right) <= bytes(left)) return join;
    const type = MIRRORED[join.type];
    if (!type || join.any || join.asof) {
      decline("this kind of join always builds from its right side, though that is the larger", join.span);
      return join;
    }
    const keys = join.keys.map((key) => ({ ...key, left: key.right, right: key.left }));
    return { ...join, type, keys, inputs: [right, left] };
  },
});
