import { closeOwner, type Owner, openOwner, peakBytes } from "../columns/allocator.js";
import type { Block } from "../columns/vector.js";
import { asGlasshouseError, GlasshouseError } from "../common/errors.js";
import { type Settings, withBlocksThatFit } from "../common/settings.js";
import { type Reading, Snapshots } from "../remote/snapshots.js";
import type { DataType } from "../types/data-type.js";
import type { Deferred, Pipeline } from "./graph.js";
import { type Queue, QueueReader } from "./queue.js";
import { Coordinator, type StageReport } from "./runtime/coordinator.js";
import { wallClock } from "./runtime/lane.js";
import { progressNow, progressSince } from "./runtime/progress.js";
import {
  openQueryState,
  type QueryCounters,
  type QueryState,
  readCounters,
  spillFileOf,
  stopLanes,
} from "./runtime/query-state.js";
import { breathe } from "./runtime/scheduler.js";
import { closeSpillFile } from "./runtime/spill-file.js";

/** A pipeline whose blocks go to its caller. */
export type QueryPipeline = Pipeline & Readonly<{ output: Deferred<Queue[]>; types: readonly DataType[] }>;

export type ExecutionStats = QueryCounters & { peakMemoryBytes: number };

function snapshotsFor({ nodes }: Pipeline): Snapshots | undefined {
  const readings: Reading[] = [];
  for (const { read } of nodes) if (read?.feed) readings.push(...read.feed.readings);
  return readings.length > 1 ? new Snapshots(readings) : undefined;
}

/**
 * The running of one statement: its memory, its counters and the way to stop it. It may run several pipelines.
 * Always `close` it, which stops what still runs and frees all its memory.
 */
export class Execution {
  readonly owner: Owner;
  /** When its first pipeline started, in milliseconds since 1970. */
  runningSince: number | undefined;
  /** Each pipeline that it has started. */
  readonly pipelines: Pipeline[] = [];
  /** Each stage that has ended, with the counters of its lanes. */
  readonly reports: StageReport[] = [];
  private readonly state: QueryState;
  private readonly running = new Set<Promise<void>>();
  private error: GlasshouseError | undefined;
  private finalStats: ExecutionStats | undefined;

  constructor(
    readonly settings: Settings,
    private readonly signal?: AbortSignal,
  ) {
    this.owner = openOwner(settings.max_memory_usage);
    try {
      this.state = openQueryState(this.owner);
    } catch (error) {
      closeOwner(this.owner);
      throw error;
    }
    if (signal?.aborted) this.cancel();
    else signal?.addEventListener("abort", this.cancel);
  }

  readonly cancel = (): void => {
    const cause = this.signal?.reason;
    const timedOut = cause instanceof Error && cause.name === "TimeoutError";
    const message = timedOut ? "The query was cancelled because its time ran out" : "The query was cancelled";
    this.abort(new GlasshouseError("QUERY_WAS_CANCELLED", message, { cause }));
  };

  /** Fails the statement with this error, unless it has failed already. */
  readonly abort = (error: unknown): void => {
    if (this.error) return;
    this.error = asGlasshouseError(error);
    if (!this.finalStats) stopLanes(this.state);
  };

  get failure(): GlasshouseError | undefined {
    return this.error;
  }

  /** So far, or in all once it is closed. */
  get stats(): ExecutionStats {
    return this.finalStats ?? { peakMemoryBytes: peakBytes(this.owner), ...readCounters(this.state) };
  }

  /** Runs a pipeline to its end and gives one of its values, whose memory lasts until `close`. */
  async run<T>(pipeline: Pipeline, wanted: Deferred<T>): Promise<T> {
    const { coordinator, ended } = this.start(pipeline, wanted);
    await ended;
    this.throwIfFailed();
    return coordinator.resolve(wanted);
  }

  /** Runs a query only as fast as its blocks are taken. Each is valid until the next is asked for. */
  async *blocks(pipeline: QueryPipeline): AsyncGenerator<Block, void> {
    const { coordinator, ended } = this.start(pipeline, pipeline.output);
    const [queue] = await coordinator.resolve(pipeline.output);
    const reader = new QueueReader(queue, pipeline.types);
    for (;;) {
      await breathe();
      this.throwIfFailed();
      const seen = progressNow();
      const block = reader.take();
      if (block === "ended") break;
      if (block === "empty") await progressSince(seen);
      else yield block;
    }
    await ended;
    this.throwIfFailed();
  }

  async close(): Promise<void> {
    this.signal?.removeEventListener("abort", this.cancel);
    if (this.running.size > 0) {
      this.cancel();
      await Promise.all(this.running);
    }
    if (this.finalStats) return;
    this.finalStats = this.stats;
    closeSpillFile(spillFileOf(this.state));
    closeOwner(this.owner);
  }

  private throwIfFailed(): void {
    if (this.finalStats) this.cancel();
    if (this.error) throw this.error;
  }

  private start(pipeline: Pipeline, wanted: Deferred<unknown>): { coordinator: Coordinator; ended: Promise<void> } {
    this.throwIfFailed();
    this.pipelines.push(pipeline);
    this.runningSince ??= wallClock();
    const { owner, state, abort } = this;
    const settings = withBlocksThatFit(this.settings);
    const record = (report: StageReport): void => void this.reports.push(report);
    const snapshots = snapshotsFor(pipeline);
    const coordinator = new Coordinator(pipeline, { owner, state, settings, snapshots, abort, record }, wanted);
    const running = snapshots ? coordinator.runStages().then(() => snapshots.close()) : coordinator.runStages();
    const ended: Promise<void> = running.then(() => void this.running.delete(ended));
    this.running.add(ended);
    return { coordinator, ended };
  }
}
