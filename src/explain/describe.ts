/** Makes the description of a plan, or of a run. It reads no table's files, so it can be put off until it is wanted. */
import type { ScanPlan } from "../catalog/table.js";
import type { GlasshouseError, Span } from "../common/errors.js";
import type { ExpressionCost } from "../common/meter.js";
import { defaultSettings, type Settings, threadLimit } from "../common/settings.js";
import { isDeterministic } from "../expressions/binding.js";
import { childrenOf, columnsOf, type Expression } from "../expressions/expression.js";
import type { Pipeline } from "../pipeline/graph.js";
import type { StageReport } from "../pipeline/runtime/coordinator.js";
import { outputColumns } from "../planner/columns.js";
import { expressionCost } from "../planner/estimates/costs.js";
import type { Plan, ScanStep } from "../planner/plan.js";
import { expressionsOf, forEachStep } from "../planner/traverse.js";
import { typeName } from "../types/data-type.js";
import type { Description, ExpressionFigures, RunDescription, StepDescription, StepFigures } from "./description.js";
import { ExpressionWriter } from "./expression-text.js";
import { FactFinder, STEP_NAMES } from "./facts.js";
import { sumOf, toMicroseconds } from "./figures.js";
import { type Entry, Profile } from "./profile.js";
import { describeRead, type Place, planRead } from "./reads.js";

export type Write = Readonly<{ operation: string; table: string }>;

export type Subject = Readonly<{
  sql: string;
  /** Where `sql` stands in the text that the plan's spans point into. Without it, the description has no spans. */
  span: Span | undefined;
  backslashEscapes?: boolean;
  settings: Settings;
  /** Each gives its plan too. */
  pipelines: readonly Pipeline[];
  /** In place of pipelines, a plan that cannot be built. */
  plan?: Plan;
  write?: Write;
}>;

export type Run = Omit<RunDescription, "planningMs" | "executionMs" | "threads" | "error" | "lanes"> &
  Readonly<{
    /** Milliseconds since 1970. */
    startedAt: number;
    runningSince: number;
    elapsedMs: number;
    error: GlasshouseError | undefined;
    reports: readonly StageReport[];
  }>;

/** As the optimizer counts. Less is arithmetic, which no rewrite makes cheaper. */
const LEAST_COST = 4;

const placeIn =
  ({ span: whole }: Subject): Place =>
  (span) =>
    span && whole && span.start >= whole.start && span.end <= whole.end
      ? { start: span.start - whole.start, end: span.end - whole.start }
      : undefined;

const nodesUnder = (expression: Expression): Expression[] => [
  expression,
  ...childrenOf(expression).flatMap(nodesUnder),
];

/** What the user wrote that a step computes. The columns that a projection only passes on are not its work. */
function writtenIn(step: Plan): readonly Readonly<{ span?: Span }>[] {
  const expressions = expressionsOf(step).filter(({ kind }) => kind !== "column" || step.kind !== "project");
  return "calls" in step ? [...step.calls, ...expressions] : expressions;
}

/** The table and columns that a call is a function of, if that is all that it depends on. */
function sourceOf(call: Expression, step: Plan): ExpressionFigures["source"] {
  const ids = [...columnsOf(call)];
  let source: ExpressionFigures["source"];
  forEachStep(step, (scan) => {
    const columns = scan.kind === "scan" ? scan.columns.filter(({ id }) => ids.includes(id)) : [];
    if (scan.kind === "scan" && columns.length === ids.length)
      source = { table: scan.table.name, columns: columns.map(({ name }) => name) };
  });
  return ids.length > 0 && isDeterministic(call) ? source : undefined;
}

/** Adds up the lanes' costs, and finds each call's text among the step's expressions. */
function describeCosts(
  step: Plan,
  costs: readonly ExpressionCost[],
  write: ExpressionWriter,
  place: Place,
): ExpressionFigures[] {
  if (costs.length === 0) return [];
  const keyOf = ({ name, span }: Pick<ExpressionCost, "name" | "span">): string =>
    `${name} ${span?.start} ${span?.end}`;
  const calls = expressionsOf(step)
    .flatMap(nodesUnder)
    .filter((node) => node.kind === "call");
  const byKey = new Map(calls.map((call) => [keyOf(call), call]));
  const sums = new Map<string, ExpressionFigures>();
  for (const cost of costs) {
    const key = keyOf(cost);
    const call = byKey.get(key);
    const known = sums.get(key) ?? {
      name: cost.name,
      text: call ? write.text(call) : `${cost.name}(…)`,
      span: place(cost.span),
      source: call && sourceOf(call, step),
      isCostly: !call || expressionCost(call) >= LEAST_COST,
      ms: 0,
      rows: 0,
    };
    // The pieces of one call each see the same rows.
    const isCounted = cost.piece === costs.find((first) => keyOf(first) === key)?.piece;
    sums.set(key, { ...known, ms: toMicroseconds(known.ms + cost.ms), rows: known.rows + (isCounted ? cost.rows : 0) });
  }
  return [...sums.values()].sort((a, b) => b.ms - a.ms);
}

function figuresOf(own: readonly Entry[], last: readonly Entry[], expressions: ExpressionFigures[]): StepFigures {
  const output = sumOf(last.flatMap(({ lanes }) => lanes));
  const outputLanes = last.reduce((sum, entry) => sum + entry.lanes.length, 0);
  const lanes = Math.max(outputLanes, ...own.map((entry) => entry.lanes.length));
  return { ...sumOf(own.flatMap((entry) => entry.lanes)), rows: output.rows, bytes: output.bytes, lanes, expressions };
}

class StepDescriber {
  /** The id of each step, and of the write that each pipeline ends in. */
  readonly ids = new Map<Plan | Pipeline, number>();
  readonly #entries: ReturnType<Profile["byStep"]>;
  #nextId = 0;

  constructor(
    private readonly subject: Subject,
    private readonly profile: Profile,
    private readonly hasRun: boolean,
  ) {
    this.#entries = profile.byStep();
  }

  plans(): StepDescription[] {
    const { plan, pipelines, write } = this.subject;
    if (plan) return [write ? this.#write(write, plan, undefined) : this.#plan(plan)];
    if (write && pipelines.length === 0) return [this.#write(write, undefined, undefined)];
    return pipelines.flatMap((pipeline) => {
      if (write) return this.#write(write, pipeline.root, pipeline);
      return pipeline.root ? this.#plan(pipeline.root) : [];
    });
  }

  #write({ operation, table }: Write, plan: Plan | undefined, pipeline: Pipeline | undefined): StepDescription {
    const id = this.#nextId++;
    if (pipeline) this.ids.set(pipeline, id);
    const inputs = plan ? [this.#plan(plan)] : [];
    const own = this.profile.entries.filter((entry) => entry.pipeline === pipeline && !entry.node.step);
    return {
      id,
      kind: "write",
      name: "WriteToStorage",
      expressionSpans: [],
      header: [],
      facts: { operation, table },
      estimate: inputs[0]?.estimate,
      lanes: inputs[0]?.lanes ?? 1,
      actual: this.hasRun ? { ...figuresOf(own, own, []), lanes: inputs[0]?.actual?.lanes ?? 1 } : undefined,
      inputs,
    };
  }

  #plan(root: Plan): StepDescription {
    const write = new ExpressionWriter(root);
    return this.#step(root, write, new FactFinder(write));
  }

  #step(step: Plan, write: ExpressionWriter, facts: FactFinder): StepDescription {
    const id = this.#nextId++;
    this.ids.set(step, id);
    const [own = [], last = []] = [this.#entries.own.get(step), this.#entries.last.get(step)];
    const read = step.kind === "scan" ? this.#read(step, own) : undefined;
    const costs = own.flatMap(({ expressions }) => expressions);
    const { estimate } = step;
    const place = placeIn(this.subject);
    return {
      id,
      kind: step.kind,
      name: read?.step ?? STEP_NAMES[step.kind],
      span: place(step.span),
      expressionSpans: writtenIn(step).flatMap(({ span }) => place(span) ?? []),
      header: outputColumns(step).map((column) => ({ name: write.column(column), type: typeName(column.type) })),
      facts: facts.of(step),
      estimate: estimate && {
        rows: estimate.rows,
        width: estimate.width,
        startupCost: estimate.startupCost,
        totalCost: estimate.totalCost,
      },
      read: read && describeRead(step as ScanStep, read, write, place, this.subject.settings.semantics),
      lanes: last.reduce((sum, { node }) => sum + node.lanes, 0) || 1,
      actual: this.hasRun ? figuresOf(own, last, describeCosts(step, costs, write, place)) : undefined,
      inputs: step.inputs.map((input) => this.#step(input, write, facts)),
    };
  }

  #read(step: ScanStep, own: readonly Entry[]): ScanPlan | undefined {
    return (
      own.find(({ node }) => node.read)?.node.read ?? (this.hasRun ? undefined : planRead(step, this.subject.settings))
    );
  }
}

const knownChanges = new WeakMap<Settings, Readonly<Record<string, string>>>();

export function changedSettings(settings: Settings): Readonly<Record<string, string>> {
  const known = knownChanges.get(settings);
  if (known) return known;
  const changed = Object.entries(settings).filter(([name, value]) => value !== defaultSettings[name as keyof Settings]);
  const texts = Object.fromEntries(
    changed.map(([name, value]) => [name, String(typeof value === "boolean" ? +value : value)]),
  );
  knownChanges.set(settings, texts);
  return texts;
}

function describeRun(run: Run, profile: Profile, subject: Subject): RunDescription {
  const { queryId, rowsRead, bytesRead, granulesRead, granulesTotal, rowsWritten, peakMemoryBytes, spilledBytes } = run;
  const planningMs = Math.min(run.elapsedMs, Math.max(0, run.runningSince - run.startedAt));
  return {
    queryId,
    planningMs: toMicroseconds(planningMs),
    executionMs: toMicroseconds(run.elapsedMs - planningMs),
    threads: threadLimit(subject.settings),
    rowsRead,
    bytesRead,
    granulesRead,
    granulesTotal,
    rowsWritten,
    peakMemoryBytes,
    spilledBytes,
    error: run.error && {
      codeName: run.error.codeName,
      message: run.error.message,
      span: placeIn(subject)(run.error.span),
    },
    lanes: profile.lanes,
  };
}

export function describe(subject: Subject, run?: Run): Description {
  const { sql, backslashEscapes, settings, pipelines } = subject;
  const profile = new Profile(pipelines);
  if (run) for (const report of run.reports) profile.record(report, run.startedAt, run.runningSince);
  const steps = new StepDescriber(subject, profile, run !== undefined);
  const plans = steps.plans();
  const processors = profile.processors(({ node, pipeline }) => {
    const owner = node.step ?? pipeline;
    return owner && steps.ids.get(owner);
  });
  return {
    sql,
    backslashEscapes,
    settings: changedSettings(settings),
    plans,
    processors,
    run: run && describeRun(run, profile, subject),
  };
}
