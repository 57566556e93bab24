import { buildQueryPipeline } from "../pipeline/build.js";
import { type OptimizerOptions, optimize } from "../planner/optimize.js";
import type { Plan } from "../planner/plan.js";
import { pipelineLines, pipelineOptionDefaults } from "./clickhouse/pipeline.js";
import { planLines, planOptionDefaults } from "./clickhouse/plan.js";
import { describePlan } from "./describe.js";
import { ExpressionWriter } from "./expression-text.js";
import { type GivenOptions, readFlags } from "./options.js";

/** A query as the analyzer gave it, before it is optimized. */
export type Explained = OptimizerOptions & Readonly<{ plan: Plan }>;

/** The rows of EXPLAIN PLAN. */
export function explainPlan(query: Explained, given: GivenOptions): string[] {
  const options = readFlags("PLAN", planOptionDefaults, given);
  const plan = options.optimize ? optimize(query.plan, query).plan : query.plan;
  return planLines(describePlan(plan, query.settings), options);
}

/** The rows of EXPLAIN PIPELINE. The plan must hold no parameter: their values decide what is read, and so the lanes. */
export function explainPipeline(query: Explained, given: GivenOptions): string[] {
  const options = readFlags("PIPELINE", pipelineOptionDefaults, given);
  const { plan } = optimize(query.plan, query);
  return pipelineLines(describePlan(plan, query.settings), buildQueryPipeline(plan, query.settings), options);
}

/** The rows of EXPLAIN OPTIMIZER: each rule that changed the plan, or declined to and why. */
export function explainOptimizer(query: Explained, given: GivenOptions): string[] {
  readFlags("OPTIMIZER", {}, given);
  const write = new ExpressionWriter(query.plan);
  const lines = optimize(query.plan, query).trace.map((entry) => {
    if (entry.outcome === "fired") return `${entry.rule}: fired`;
    return `${entry.rule}: declined${entry.expression ? ` for ${write.text(entry.expression)}` : ""}: ${entry.reason}`;
  });
  return [...new Set(lines)];
}
