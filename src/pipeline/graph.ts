import type { ScanPlan } from "../catalog/table.js";
import type { Owner } from "../columns/allocator.js";
import type { Region } from "../columns/region.js";
import type { Settings } from "../common/settings.js";
import type { Plan } from "../planner/plan.js";
import type { Snapshots } from "../remote/snapshots.js";

/**
 * A pipeline is a graph of stages. A stage is a chain of processors that runs as one or more lanes, each on one
 * thread, and starts once the stages whose results it needs have ended. The graph describes a run and holds none of
 * its state, so it can be printed without running it, and run more than once.
 */

/** What is at hand on the caller's thread just before a stage starts. Keep the work done with it short. */
export interface Setup {
  readonly settings: Settings;
  readonly owner: Owner;
  /** Of the other servers that the pipeline reads, if it reads more than once. */
  readonly snapshots: Snapshots | undefined;
  /** Memory for lanes to share. It lasts until every stage that needs the value being computed has ended. */
  readonly region: Region;
  /** The value must be among the `needs`, directly or through another. */
  get<T>(value: Deferred<T>): T;
  throwIfCancelled(): void;
  /**
   * For the configuration of a source: runs `work` on the caller's thread while its stage runs. If it fails, so does
   * the query. The signal fires when the lanes have ended, and the stage's memory lasts until `work` has too.
   */
  alongside(work: (signal: AbortSignal) => Promise<void>): void;
  /** Runs a further pipeline as part of this query, and gives one of its values, with the memory behind it. */
  run<T>(pipeline: Pipeline, value: Deferred<T>): Promise<T>;
}

/** A value that exists only while the query runs, and is computed once. Needing it keeps its own needs alive too. */
export type Deferred<T> = Readonly<{
  needs: readonly Deferred<unknown>[];
  /** Missing for the results of a sink or a task, which its lanes supply. */
  compute?: (setup: Setup) => T | Promise<T>;
}>;

export function defer<T>(needs: readonly Deferred<unknown>[], compute: (setup: Setup) => T | Promise<T>): Deferred<T> {
  return { needs, compute };
}

/** One processor, in all its lanes. */
export type ProcessorNode = Readonly<{
  id: number;
  kind: string;
  /** As EXPLAIN shows it. */
  name: string;
  step: Plan | undefined;
  /** The steps whose rows it gives. Besides its own, those above it that need no processor. */
  ends: Plan[];
  lanes: number;
  /** Set on a node that moves blocks between lanes, and shows as `inputs → outputs`. */
  ports?: Readonly<{ inputs: number; outputs: number }>;
  /** The half of such a node that sits in the sending lanes. EXPLAIN leaves it out. */
  hidden?: boolean;
  prefersWorker?: boolean;
  /** Why a source has this many lanes, in a user's words. */
  laneReason?: string;
  /** For the source of a scan, how its table serves it. */
  read?: ScanPlan;
  /** The nodes whose blocks or results it takes. */
  inputs: readonly ProcessorNode[];
  config: Deferred<unknown>;
}>;

/** The rows that a stage will take in. A stage with few runs on the caller's thread. */
export type StageRows = number | ((setup: Setup) => number);

export type Stage = Readonly<{
  lanes: number;
  nodes: readonly ProcessorNode[];
  /** For each node, the number of its first lane here. It is not 0 where a node spans the branches of a union. */
  firstLanes: readonly number[];
  rows: StageRows | undefined;
  /** Never on the caller's thread. */
  blocking: boolean;
  /** Must end before this one starts: the branch before it in a union. */
  after: Stage | undefined;
  /** The stages that send it blocks while it runs. */
  fedBy: readonly Stage[];
  /** The results of the last node, one for each of its lanes. */
  results: Deferred<unknown[]>;
}>;

export type Pipeline = Readonly<{
  /** The plan that it carries out. */
  root: Plan | undefined;
  stages: readonly Stage[];
  /** Inputs come before the nodes that take from them. */
  nodes: readonly ProcessorNode[];
}>;
