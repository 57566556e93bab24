import type { Span } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { Description, Figures, RunDescription, StepDescription } from "../description.js";
import type { Probe, Redesign } from "../redesign.js";

export type Finding = Readonly<{
  kind: string;
  /** The id of the step at fault. */
  step?: number;
  message: string;
  span?: Span;
  /** Stands in where the statement's text has no place for it. */
  sqlText?: string;
  /** Statements to run, or the rewritten query, or the one and then the other. */
  fix?: string;
  /** About how much of the run's time is at stake, from 0 to 1. It orders the findings. */
  stake: number;
}>;

/** What a check can ask of the database. Each answer is undefined if it cannot be had. */
export interface Inquiry {
  /** An estimate of the combinations of values that the columns have. */
  distinct(table: string, columns: readonly string[]): number | undefined;
  /** Its rows can be sorted anew, and given columns, with no change to any answer. */
  isPlainMergeTree(table: string): Promise<boolean>;
  /** The granules that the probe would read after each change. */
  tryOut(table: string, probe: Probe, changes: readonly Redesign[]): Promise<(number | undefined)[]>;
  plan(sql: string): Promise<Description | undefined>;
}

export type Case = Readonly<{
  description: Description;
  run: RunDescription;
  steps: readonly StepDescription[];
  /** The syntax of `description.sql`. */
  statement: ast.Statement | undefined;
  /** The `steadyMs` of all processors. */
  workMs: number;
  inquiry: Inquiry;
}>;

export type Check = (subject: Case) => Finding[] | Promise<Finding[]>;

/** The work that every run would do: without compiling, and without filling the cache. */
export const steadyMs = (figures: Figures | undefined): number =>
  figures ? Math.max(0, figures.workMs - figures.compileMs - figures.loadMs) : 0;

export const shareOf = (ms: number, { workMs }: Case): number => (workMs > 0 ? Math.min(1, ms / workMs) : 0);

export const rowsOf = (step: StepDescription): number => step.actual?.rows ?? 0;

export const enclosing = (spans: readonly (Span | undefined)[]): Span | undefined =>
  spans.reduce(
    (a, b) => (a && b ? { start: Math.min(a.start, b.start), end: Math.max(a.end, b.end) } : (a ?? b)),
    undefined,
  );

export const contains = (outer: Span | undefined, inner: Span | undefined): boolean =>
  Boolean(outer && inner && outer.start <= inner.start && inner.end <= outer.end);

/** Where a step's expressions were written, or else the step itself. */
export const placeOf = ({ span, expressionSpans }: StepDescription): Span | undefined =>
  enclosing(expressionSpans) ?? span;

const scansUnder = (step: StepDescription): StepDescription[] =>
  step.kind === "scan" ? [step] : step.inputs.flatMap(scansUnder);

export const tablesUnder = (step: StepDescription): string =>
  scansUnder(step)
    .map(({ facts }) => facts.alias ?? facts.table)
    .join(", ") || "its input";
