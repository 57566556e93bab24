/**
 * The one description of a plan or a run. It is plain JSON, so that the query log can keep it and the workbench can
 * draw it. Each style of EXPLAIN only lays it out. Times are in milliseconds, and instants count from the run's start.
 */
import type { RemoteRead, Selected } from "../catalog/table.js";
import type { Span } from "../common/errors.js";
import type { Details } from "../pipeline/processor.js";
import type { Wait } from "../pipeline/runtime/lane.js";
import type { Plan } from "../planner/plan.js";
import type { Facts } from "./facts.js";

export type Quoted = Readonly<{ text: string; span?: Span }>;

/** What one index did for a scan. Each starts from what the one before it left. */
export type IndexDescription = Readonly<{
  type: string;
  name?: string;
  keys: readonly string[];
  condition: string;
  search?: string;
  parts: Selected;
  granules: Selected;
  reason: string;
}>;

/** One conjunct of a scan's filter. */
export type ConditionDescription = Quoted &
  Readonly<{
    /** Unlike `text`, it can be run on the table. */
    sql: string;
    columns: readonly string[];
    /** The positions of the indexes that could use it. */
    indexes: readonly number[];
    whyUnused?: string;
    /** If it compares something with constants: that, as SQL, and how. */
    subject?: string;
    test?: "equality" | "range" | "substring" | "token";
  }>;

export type ReadDescription = Readonly<{
  /** What is left to read after the indexes. Absent if the table has no end. */
  rows?: number;
  bytes?: number;
  parts?: Selected;
  granules?: Selected;
  remote?: RemoteRead;
  sortKey: readonly string[];
  conditions: readonly ConditionDescription[];
  indexes: readonly IndexDescription[];
  /** For each part, a digit for each granule: 0 if it is read, else 1 + the position of the index that dropped it. */
  map?: readonly Readonly<{ part: string; granules: string }>[];
}>;

/** What a processor did in one lane, or the sum for a processor or a step. */
export type Figures = Readonly<{
  workMs: number;
  /** The parts of `workMs` that a second run would not repeat. */
  compileMs: number;
  loadMs: number;
  /** The work done by the time of the first block. */
  startupMs: number;
  inputWaitMs: number;
  outputWaitMs: number;
  inputRows: number;
  inputBytes: number;
  rows: number;
  bytes: number;
  rowsRead: number;
  bytesRead: number;
  granulesRead: number;
  memoryBytes: number;
  spilledBytes: number;
  cacheHitBytes: number;
  diskReadBytes: number;
  details: Details;
}>;

/** A call that was timed by itself. `ms` leaves out the timed calls under it; `rows` is how often it was computed. */
export type ExpressionFigures = Quoted &
  Readonly<{
    name: string;
    ms: number;
    rows: number;
    isCostly: boolean;
    /** Set if it is a function of one table's columns. */
    source?: Readonly<{ table: string; columns: readonly string[] }>;
  }>;

/** `rows` and `bytes` are the step's output; `lanes` are those of its widest processor, and 0 if it never ran. */
export type StepFigures = Figures & Readonly<{ lanes: number; expressions: readonly ExpressionFigures[] }>;

export type StepDescription = Readonly<{
  /** Counts the steps of a statement from 0, each before its inputs. */
  id: number;
  kind: Plan["kind"] | "write";
  /** ClickHouse's name for such a step. */
  name: string;
  span?: Span;
  expressionSpans: readonly Span[];
  header: readonly Readonly<{ name: string; type: string }>[];
  facts: Facts;
  estimate?: Readonly<{ rows: number; width: number; startupCost: number; totalCost: number }>;
  read?: ReadDescription;
  /** The lanes in which it gives its rows. */
  lanes: number;
  actual?: StepFigures;
  inputs: readonly StepDescription[];
}>;

export type ProcessorDescription = Readonly<{
  id: number;
  name: string;
  /** Absent for the one that hands the result to the caller. */
  step?: number;
  lanes: number;
  /** Set if it moves blocks between lanes. */
  ports?: Readonly<{ inputs: number; outputs: number }>;
  /** The sending half of such a processor. */
  hidden?: boolean;
  laneReason?: string;
  /** The processors whose blocks or results it takes. */
  inputs: readonly number[];
  /** Processors of one stage share their lanes. */
  stages: readonly number[];
  actual?: Figures;
}>;

export type LaneDescription = Readonly<{
  stage: number;
  /** 0 is the caller's thread. */
  thread: number;
  from: number;
  until: number;
  waits: readonly Wait[];
  /** From the source to the sink. */
  processors: readonly (Figures & Readonly<{ id: number }>)[];
}>;

export type RunDescription = Readonly<{
  queryId: string;
  planningMs: number;
  executionMs: number;
  /** The most lanes that a stage was allowed. */
  threads: number;
  rowsRead: number;
  bytesRead: number;
  granulesRead: number;
  granulesTotal: number;
  rowsWritten: number;
  peakMemoryBytes: number;
  spilledBytes: number;
  error?: Readonly<{ codeName: string; message: string; span?: Span }>;
  lanes: readonly LaneDescription[];
}>;

export type Description = Readonly<{
  /** The text that spans point into. */
  sql: string;
  /** Set if the protocol that the text came by decides how its backslashes are read. */
  backslashEscapes?: boolean;
  /** Those that differ from their defaults. */
  settings: Readonly<Record<string, string>>;
  /** A query has one. A write may have several, and a statement that failed early has none. */
  plans: readonly StepDescription[];
  processors: readonly ProcessorDescription[];
  run?: RunDescription;
}>;

export const stepsUnder = (step: StepDescription): StepDescription[] => [step, ...step.inputs.flatMap(stepsUnder)];

export const stepsOf = ({ plans }: Description): StepDescription[] => plans.flatMap(stepsUnder);

export const processorsOf = ({ processors }: Description, step: StepDescription): ProcessorDescription[] =>
  processors.filter((processor) => processor.step === step.id);

export const totalWorkMs = ({ processors }: Description): number =>
  processors.reduce((sum, { actual }) => sum + (actual?.workMs ?? 0), 0);
