import { analyzeQuery } from "../analyzer/analyze.js";
import type { Environment } from "../analyzer/environment.js";
import { withResultLimit } from "../analyzer/queries.js";
import type { QueryTree } from "../analyzer/query-tree.js";
import { buildQueryPipeline } from "../pipeline/build.js";
import type { QueryPipeline } from "../pipeline/execution.js";
import { PipelineTemplate } from "../pipeline/template.js";
import type { IdAllocator } from "../planner/columns.js";
import { lowerQuery } from "../planner/lower/index.js";
import { totalsQuery } from "../planner/lower/totals.js";
import { optimize } from "../planner/optimize.js";
import { type ParameterValues, withParameters } from "../planner/parameters.js";
import type { Plan } from "../planner/plan.js";
import type * as ast from "../sql/ast.js";
import { bare, types } from "../types/data-type.js";
import { defaultValue } from "../types/value.js";
import type { StatementContext } from "./context.js";
import { Assumptions, type CompiledQuery, type ReadyQuery } from "./plan-cache.js";
import type { Result } from "./result.js";

export type LoweredQuery = Readonly<{ tree: QueryTree; plan: Plan; ids: IdAllocator }>;

function valuesOf(assumptions: Assumptions, context: StatementContext): ParameterValues | undefined {
  return assumptions.hasParameters ? ({ key, type }) => assumptions.parameterValue(key, type, context) : undefined;
}

function bind(plan: Plan, assumptions: Assumptions, context: StatementContext): Plan {
  const values = valuesOf(assumptions, context);
  return values ? withParameters(plan, values) : plan;
}

/** Parameters stay in the plan, with the types that their places call for. */
async function lowerUnbound(query: ast.Query, context: StatementContext): Promise<LoweredQuery> {
  const parameter: Environment["parameter"] = (_key, declared, _span, wanted) => {
    const type = declared ?? wanted ?? types.String;
    return { type, value: defaultValue(bare(type)) };
  };
  const tree = await analyzeQuery(query, { ...context.environmentWith({}), parameter });
  context.settings = tree.settings;
  return { tree, ...lowerQuery(tree) };
}

/** A query's first plan, with this run's parameters in it. Its SETTINGS clause becomes the statement's. */
export async function lower(query: ast.Query, context: StatementContext): Promise<LoweredQuery> {
  if (context.leavesParameters) return lowerUnbound(query, context);
  const assumptions = new Assumptions(context.settings);
  const tree = await analyzeQuery(query, assumptions.recording(context));
  const { plan, ids } = lowerQuery(tree);
  const bound = bind(plan, assumptions, context);
  context.settings = tree.settings;
  return { tree, plan: bound, ids };
}

function totalsPipeline(tree: QueryTree, assumptions: Assumptions, context: StatementContext): QueryPipeline {
  const [{ plan, ids }, { settings }] = [lowerQuery(tree), tree];
  return buildQueryPipeline(optimize(bind(plan, assumptions, context), { ids, settings }).plan, settings);
}

async function compile(query: ast.Query, assumptions: Assumptions, context: StatementContext): Promise<CompiledQuery> {
  const tree = withResultLimit(await analyzeQuery(query, assumptions.recording(context)));
  const { settings } = tree;
  const { planSlot } = context;
  const totals = totalsQuery(tree.root, settings);
  const isKept = planSlot !== undefined && tree.reusable && assumptions.checkable && !totals;
  const lowered = lowerQuery(tree);
  // A plan for one run is better for knowing its parameters.
  const first = isKept ? lowered.plan : bind(lowered.plan, assumptions, context);
  const { plan } = optimize(first, { ids: lowered.ids, settings, parameters: valuesOf(assumptions, context) });
  const pipeline =
    isKept && assumptions.hasParameters ? new PipelineTemplate(settings) : buildQueryPipeline(plan, settings);
  const compiled = {
    columns: tree.root.columns,
    settings,
    plan,
    pipeline,
    totals: totals && (() => totalsPipeline({ ...tree, root: totals }, assumptions, context)),
  };
  if (planSlot) planSlot.compiled = isKept ? { query: compiled, assumptions } : undefined;
  return compiled;
}

function readied(compiled: CompiledQuery, assumptions: Assumptions, context: StatementContext): ReadyQuery {
  const { columns, settings, pipeline, totals } = compiled;
  if (!(pipeline instanceof PipelineTemplate)) return { columns, settings, plan: compiled.plan, pipeline, totals };
  const plan = bind(compiled.plan, assumptions, context);
  return { columns, settings, plan, pipeline: pipeline.pipelineFor(plan), totals };
}

const ROWS_WORTH_ENCODING_IN_LANES = 50_000;

function resultOf({ columns, settings, plan, pipeline, totals }: ReadyQuery, context: StatementContext): Result {
  context.settings = settings;
  return {
    columns,
    blocks: context.execution.blocks(pipeline),
    encode: (encoding) => context.execution.blocks(buildQueryPipeline(plan, settings, encoding)),
    isLarge: (plan.estimate?.rows ?? 0) > Math.max(ROWS_WORTH_ENCODING_IN_LANES, settings.max_rows_on_caller_thread),
    totals: totals && (() => context.execution.blocks(totals())),
  };
}

/** Starts a query, with the plan of its last run if that still holds. */
export async function runQuery(query: ast.Query, context: StatementContext): Promise<Result> {
  const { planSlot } = context;
  if (planSlot?.ready) {
    context.planOrigin = "shared";
    return resultOf(planSlot.ready, context);
  }
  const kept = planSlot?.compiled;
  const holds = kept?.assumptions.holdFor(context);
  if (holds) context.planOrigin = "kept";
  const assumptions = kept && holds ? kept.assumptions : new Assumptions(context.settings);
  const compiled = kept && holds ? kept.query : await compile(query, assumptions, context);
  const ready = readied(compiled, assumptions, context);
  if (!holds && planSlot?.compiled)
    await context.session.cacheFor(context.access).sharedPlans.learn(query, ready.pipeline, planSlot, context);
  return resultOf(ready, context);
}
