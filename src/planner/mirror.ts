import type { JoinStep, JoinType } from "./plan.js";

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

export const mirroredType = ({ type, any, asof }: JoinStep): JoinType | undefined =>
  any || asof ? undefined : MIRRORED[type];

/** The same join with its inputs exchanged, if there is one. */
export function mirrored(join: JoinStep): JoinStep | undefined {
  const type = mirroredType(join);
  const keys = join.keys.map((key) => ({ ...key, left: key.right, right: key.left }));
  return type && { ...join, type, keys, inputs: [join.inputs[1], join.inputs[0]] };
}
