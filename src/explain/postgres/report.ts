/** The fields that PostgreSQL's options ask for. As there, a node's rows and times are those of one loop: here, a lane. */
import type { Description } from "../description.js";
import { toMicroseconds } from "../figures.js";
import { type Fields, NodeMaker, type PostgresNode } from "./nodes.js";

export const postgresOptionDefaults = {
  analyze: false,
  verbose: false,
  costs: true,
  buffers: false,
  timing: true,
  /** On by default under ANALYZE. */
  summary: false,
  settings: false,
  format: ["text", "json", "yaml", "xml", "description"],
} as const;

export type PostgresOptions = Readonly<
  Record<Exclude<keyof typeof postgresOptionDefaults, "format">, boolean> & { format: string }
>;

/** `measures` stand beside the title in the text format, and `fields` under it. */
export type ReportedNode = Readonly<{
  title: string;
  identity: Fields;
  measures: Fields;
  fields: Fields;
  buffers: Buffers | undefined;
  inputs: readonly ReportedNode[];
}>;

export type Buffers = Readonly<{ hit: number; read: number; spilled: number }>;

export type Report = Readonly<{ roots: readonly ReportedNode[]; settings: Fields | undefined; summary: Fields }>;

const BLOCK_BYTES = 8192;
/** The optimizer counts in nanoseconds, and the report in microseconds. */
const COST_UNIT = 1000;

/** Each includes the node's inputs. */
type Totals = Readonly<{ startupMs: number; totalMs: number; buffers: Buffers }>;

function totalsOf({ actual, lanes, blocking }: PostgresNode, inputs: readonly Totals[]): Totals {
  const sum = (amount: (input: Totals) => number): number => inputs.reduce((total, input) => total + amount(input), 0);
  const blocks = (bytes = 0): number => Math.ceil(bytes / BLOCK_BYTES);
  return {
    startupMs: (actual?.startupMs ?? 0) / lanes + sum((input) => (blocking ? input.totalMs : input.startupMs)),
    totalMs: (actual?.workMs ?? 0) / lanes + sum((input) => input.totalMs),
    buffers: {
      hit: blocks(actual?.cacheHitBytes) + sum(({ buffers }) => buffers.hit),
      read: blocks(actual?.diskReadBytes) + sum(({ buffers }) => buffers.read),
      spilled: blocks(actual?.spilledBytes) + sum(({ buffers }) => buffers.spilled),
    },
  };
}

function measuresOf({ estimate, actual, lanes }: PostgresNode, totals: Totals, options: PostgresOptions): Fields {
  const cost = (nanoseconds: number): number => Number((nanoseconds / COST_UNIT).toFixed(2));
  return {
    ...(options.costs &&
      estimate && {
        "Startup Cost": cost(estimate.startupCost),
        "Total Cost": cost(estimate.totalCost),
        "Plan Rows": Math.ceil(estimate.rows / lanes),
        "Plan Width": estimate.width,
      }),
    ...(options.analyze &&
      options.timing && {
        "Actual Startup Time": toMicroseconds(totals.startupMs),
        "Actual Total Time": toMicroseconds(totals.totalMs),
      }),
    ...(options.analyze && {
      "Actual Rows": Math.round((actual?.rows ?? 0) / lanes),
      "Actual Loops": actual ? lanes : 0,
    }),
  };
}

function reportNode(
  node: PostgresNode,
  relationship: string | undefined,
  options: PostgresOptions,
): ReportedNode & Totals {
  const { title, identity, fields, output, parallelAware } = node;
  const roleOf = (i: number): string => (identity["Node Type"] === "Append" ? "Member" : i === 0 ? "Outer" : "Inner");
  const inputs = node.inputs.map((input, i) => reportNode(input, roleOf(i), options));
  const totals = totalsOf(node, inputs);
  const { Schema, ...unqualified } = identity;
  const qualified = options.verbose && Schema ? title.replace(" on ", () => ` on ${Schema}.`) : title;
  return {
    ...totals,
    title: parallelAware ? `Parallel ${qualified}` : qualified,
    identity: {
      ...(options.verbose ? identity : unqualified),
      "Parent Relationship": relationship,
      "Parallel Aware": parallelAware,
    },
    measures: measuresOf(node, totals, options),
    fields: { Output: options.verbose && output.length > 0 ? output : undefined, ...fields },
    inputs,
  };
}

const withoutBuffers = (node: ReportedNode): ReportedNode => ({
  ...node,
  buffers: undefined,
  inputs: node.inputs.map(withoutBuffers),
});

/** `planningMs` is for a plan that did not run. */
export function reportOf(description: Description, options: PostgresOptions, planningMs?: number): Report {
  const { plans, run, settings } = description;
  const maker = new NodeMaker(description);
  const roots = plans.map((plan) =>
    reportNode(maker.node(plan, plan.kind === "write" ? plan.lanes : 1), undefined, options),
  );
  const times = {
    "Planning Time": toMicroseconds(run?.planningMs ?? planningMs ?? 0),
    "Execution Time": run?.executionMs,
  };
  return {
    roots: options.buffers && run ? roots : roots.map(withoutBuffers),
    settings: options.settings ? settings : undefined,
    summary: { ...(options.summary && times), Error: run?.error && `${run.error.codeName}: ${run.error.message}` },
  };
}
