/** One plan for the small queries whose texts differ only in their literals. */
import { analyzeQuery } from "../analyzer/analyze.js";
import { withResultLimit } from "../analyzer/queries.js";
import { GlasshouseError, present } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { QueryPipeline } from "../pipeline/execution.js";
import { PipelineTemplate } from "../pipeline/template.js";
import { lowerQuery } from "../planner/lower/index.js";
import { optimize } from "../planner/optimize.js";
import { type ParameterValues, withParameters } from "../planner/parameters.js";
import type { Plan } from "../planner/plan.js";
import type * as ast from "../sql/ast.js";
import { differsOnlyIn, type PlainLiteral, replaceableLiterals, shapeHash } from "../sql/shape.js";
import type { NamedType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { StatementContext } from "./context.js";
import { Assumptions, type PlanSlot, type ReadyQuery } from "./plan-cache.js";
import { VariableLiterals } from "./variable-literals.js";

const MOST_HASHES = 256;
/** Texts with one hash may still differ in a name's digits or in a LIMIT. */
const MOST_SHAPES_OF_A_HASH = 4;
const MOST_PLANS_OF_A_SHAPE = 3;
const LONGEST_SQL = 4000;
/** Beside reading more rows than this, planning costs little, and a plan for other values could cost much. */
const MOST_ROWS = 50_000;
const LONGEST_PAUSE = 256;

type SharedPlan = Readonly<{
  /** The text that it was made from, and the literals of it that may differ. */
  sql: string;
  literals: readonly PlainLiteral[];
  slot: PlanSlot;
  assumptions: Assumptions;
  variables: VariableLiterals;
  plan: Plan;
  template: PipelineTemplate;
  settings: Settings;
  columnsFor(sql: string): readonly NamedType[];
}>;

type Shape = {
  /** The last text that was planned for itself. */
  sql: string;
  /** Where the literals start that have been seen to vary. The others stay constants, which plan better. */
  readonly varying: Set<number>;
  /** The newest first. Equally long numbers may still differ in type. */
  plans: readonly SharedPlan[];
  /** How often they have run since the last was made. */
  uses: number;
  /** The texts to let pass before the next try, and how many that was last time. */
  skips: number;
  pause: number;
};

function rowsRead({ nodes }: QueryPipeline): number {
  let rows = 0;
  for (const { read } of nodes) rows += read?.rows ?? 0;
  return rows;
}

/** A table that a join searches is read only at its keys, so its stage has no count. */
function isSmall({ stages }: QueryPipeline): boolean {
  let total = 0;
  for (const { rows } of stages) if (typeof rows === "number") total += rows;
  return total <= MOST_ROWS;
}

function valuesFor(
  literals: ReadonlyMap<number | string, Value>,
  assumptions: Assumptions,
  context: StatementContext,
): ParameterValues {
  return ({ key, type }) =>
    literals.has(key) ? (literals.get(key) as Value) : assumptions.parameterValue(key, type, context);
}

/** A text that fails is left to its own analysis, which knows what to say and where. */
function unlessItFails<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof GlasshouseError) return undefined;
    throw error;
  }
}

function instantiate(shared: SharedPlan, context: StatementContext): ReadyQuery | undefined {
  const { assumptions, variables, settings } = shared;
  const { sql } = context.request;
  const literals = assumptions.holdFor(context) && variables.valuesIn(sql);
  if (!literals) return undefined;
  const plan = withParameters(shared.plan, valuesFor(literals, assumptions, context));
  const pipeline = shared.template.pipelineFor(plan);
  return isSmall(pipeline)
    ? { columns: shared.columnsFor(sql), settings, plan, pipeline, totals: undefined }
    : undefined;
}

async function share(
  query: ast.Query,
  wanted: readonly PlainLiteral[],
  { parsed, parsedUnder }: PlanSlot,
  context: StatementContext,
): Promise<SharedPlan | undefined> {
  const { sql } = context.request;
  const assumptions = new Assumptions(context.settings);
  const variables = new VariableLiterals(wanted);
  const environment = { ...assumptions.recording(context), generalize: variables.generalize };
  const tree = withResultLimit(await analyzeQuery(query, environment));
  const { literals } = variables;
  if (!tree.reusable || !assumptions.checkable || literals.length === 0) return undefined;
  const [{ plan: first, ids }, { settings }] = [lowerQuery(tree), tree];
  const parameters = valuesFor(present(variables.valuesIn(sql), "values of literals"), assumptions, context);
  const { plan } = optimize(first, { ids, settings, parameters });
  const columnsFor = variables.namer(query, tree.root.columns);
  return {
    sql,
    literals,
    slot: { parsed, parsedUnder },
    assumptions,
    variables,
    plan,
    template: new PipelineTemplate(settings),
    settings,
    columnsFor,
  };
}

/** The shapes of the queries that ran last. A shape gets a plan once a second text of it has come. */
export class SharedPlans {
  private readonly shapes = new Map<number, Shape[]>();

  /** The statement's query, ready to run without being parsed, if a shared plan suits it. */
  find(context: StatementContext): PlanSlot | undefined {
    const { sql } = context.request;
    if (sql.length > LONGEST_SQL) return undefined;
    for (const shape of this.shapes.get(shapeHash(sql)) ?? []) {
      for (const shared of shape.plans) {
        if (!differsOnlyIn(shared.literals, shared.sql, sql)) continue;
        const ready = unlessItFails(() => instantiate(shared, context));
        if (!ready) continue;
        shape.uses++;
        return { parsed: shared.slot.parsed, parsedUnder: shared.slot.parsedUnder, ready };
      }
    }
    return undefined;
  }

  /** Hears of a query that was planned for its own text, and whose plan could be kept. */
  async learn(query: ast.Query, own: QueryPipeline, slot: PlanSlot, context: StatementContext): Promise<void> {
    const { sql } = context.request;
    if (sql.length > LONGEST_SQL || slot.parsed.statement.output?.settings || !isSmall(own)) return;
    const siblings = this.withHash(shapeHash(sql));
    const literals = siblings.length > 0 ? replaceableLiterals(query, sql) : [];
    const shape = siblings.find((sibling) => differsOnlyIn(literals, sql, sibling.sql));
    if (!shape) {
      if (siblings.push({ sql, varying: new Set(), plans: [], uses: 0, skips: 0, pause: 0 }) > MOST_SHAPES_OF_A_HASH)
        siblings.shift();
      return;
    }
    for (const { span } of literals)
      if (!shape.sql.startsWith(sql.slice(span.start, span.end), span.start)) shape.varying.add(span.start);
    shape.sql = sql;
    if (shape.varying.size === 0 || shape.skips-- > 0) return;
    // A plan that does not last, as on a table that is written all the time, is tried less and less often.
    shape.pause = shape.uses > 2 ? 0 : Math.min(2 * shape.pause + 1, LONGEST_PAUSE);
    [shape.skips, shape.uses] = [shape.pause >> 1, 0];
    const wanted = literals.filter(({ span }) => shape.varying.has(span.start));
    const shared = await share(query, wanted, slot, context).catch(() => undefined);
    const trial = shared && unlessItFails(() => instantiate(shared, context))?.pipeline;
    const earlier = shape.plans.filter(({ assumptions }) => unlessItFails(() => assumptions.holdFor(context)));
    shape.plans =
      trial && rowsRead(trial) <= rowsRead(own) ? [shared, ...earlier].slice(0, MOST_PLANS_OF_A_SHAPE) : earlier;
  }

  private withHash(hash: number): Shape[] {
    const known = this.shapes.get(hash);
    if (known) return known;
    if (this.shapes.size === MOST_HASHES) this.shapes.delete(this.shapes.keys().next().value ?? 0);
    const shapes: Shape[] = [];
    this.shapes.set(hash, shapes);
    return shapes;
  }
}
