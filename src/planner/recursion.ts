import type { JoinStep, Plan, RecursiveCteStep } from "./plan.js";
import { someStep } from "./traverse.js";

/** Whether `plan` reads the rows of the round before, and so gives other rows in each round. */
export const readsRound = (plan: Plan, { id }: RecursiveCteStep): boolean =>
  someStep(plan, (step) => step.kind === "cteScan" && step.id === id);

const answersEachRow = ({ type, any, algorithm }: JoinStep): boolean =>
  ["inner", "left", "semi", "anti", "single"].includes(type) && !any && algorithm !== "merge" && algorithm !== "lookup";

/** Whether each row of a round leads to rows of the next by itself, whatever other rows its round has. */
export function recursesRowByRow(recursion: RecursiveCteStep, step: Plan = recursion.inputs[1]): boolean {
  if (step.kind === "cteScan") return step.id === recursion.id;
  const streams =
    step.kind === "join"
      ? answersEachRow(step) && !readsRound(step.inputs[1], recursion)
      : step.kind === "project" || step.kind === "filter" || step.kind === "arrayJoin";
  return streams && recursesRowByRow(recursion, step.inputs[0]);
}
