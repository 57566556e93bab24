import type { RecursiveCteStep } from "../../planner/plan.js";
import { recursesRowByRow } from "../../planner/recursion.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { recurseInLoop } from "../recursion/loop.js";
import { recurseInNestedRuns } from "../recursion/nested-runs.js";
import { parcelSink } from "../recursion/rounds.js";
import { pick } from "./union.js";

export function buildRecursiveCte(step: RecursiveCteStep, builder: PipelineBuilder): Pipe {
  const first = pick(builder.build(step.inputs[0]), step.sources[0], step.columns).finish(parcelSink, undefined);
  return (recursesRowByRow(step) ? recurseInLoop : recurseInNestedRuns)(step, first, builder);
}
