import { fail } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { Plan } from "../planner/plan.js";
import type { QueryPipeline } from "./execution.js";
import { type Pipe, PipelineBuilder } from "./pipe.js";
import { buildAggregate } from "./steps/aggregate.js";
import { buildArrayJoin } from "./steps/array-join.js";
import { buildCte, buildCteScan } from "./steps/cte.js";
import { type Encoding, encoded, PART_TYPES } from "./steps/encode.js";
import { buildFilter, buildProject } from "./steps/expression.js";
import { buildFetch } from "./steps/fetch.js";
import { buildFill } from "./steps/fill.js";
import { buildLimitBy } from "./steps/limit-by.js";
import { buildRecursiveCte } from "./steps/recursive-cte.js";
import { buildScan } from "./steps/scan.js";
import "./steps/write.js";
import { buildJoin } from "./steps/join.js";
import { buildLimit } from "./steps/limit.js";
import { buildSort, buildTopN } from "./steps/sort.js";
import { buildUnionAll } from "./steps/union.js";
import { buildValues } from "./steps/values.js";
import { buildWindow } from "./steps/window.js";

type StepBuilders = {
  [Kind in Plan["kind"]]?: (step: Extract<Plan, { kind: Kind }>, builder: PipelineBuilder) => Pipe;
};

const stepBuilders: StepBuilders = {
  aggregate: buildAggregate,
  arrayJoin: buildArrayJoin,
  cte: buildCte,
  cteScan: buildCteScan,
  recursiveCte: buildRecursiveCte,
  fetch: buildFetch,
  fill: buildFill,
  filter: buildFilter,
  join: buildJoin,
  limit: buildLimit,
  limitBy: buildLimitBy,
  sort: buildSort,
  topN: buildTopN,
  project: buildProject,
  scan: buildScan,
  unionAll: buildUnionAll,
  values: buildValues,
  window: buildWindow,
};

function buildStep(step: Plan, builder: PipelineBuilder): Pipe {
  const build =
    stepBuilders[step.kind] ?? fail("NOT_IMPLEMENTED", `A ${step.kind} step cannot run`, { span: step.span });
  return build(step as never, builder);
}

/** For a statement that ends a plan's pipe in a sink of its own. */
export const openPipeline = (settings: Settings): PipelineBuilder => new PipelineBuilder(settings, buildStep);

/** The plan must be optimized, and its parameters replaced by constants. */
export function buildQueryPipeline(plan: Plan, settings: Settings, encoding?: Encoding): QueryPipeline {
  return finishQuery(openPipeline(settings), plan, encoding);
}

export function finishQuery(builder: PipelineBuilder, plan: Plan, encoding?: Encoding): QueryPipeline {
  const pipe = builder.build(plan);
  const output = (encoding ? encoded(pipe, encoding) : pipe).intoQueues();
  const { root, stages, nodes } = builder.pipeline();
  return { output, types: encoding ? PART_TYPES : pipe.columns.map(({ type }) => type), root, stages, nodes };
}
