import { performance } from "node:perf_hooks";
import { threadId } from "node:worker_threads";
import type { Owner } from "../../columns/allocator.js";
import type { Address } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { blockBytes } from "../../columns/vector.js";
import { type ErrorRecord, errorToRecord, fail } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { type LaneContext, type Processor, processorKind, type Terminal } from "../processor.js";
import { addToCounter, isStopped, type QueryState } from "./query-state.js";

/** All that a thread needs to run one lane, as plain data. */
export type LaneOrder = Readonly<{
  owner: Owner;
  state: QueryState;
  settings: Settings;
  processors: readonly Readonly<{ kind: string; config: unknown; lane: number; lanes: number }>[];
}>;

/** What one processor did in one lane. Its input is the output of the one before it. */
export type ProcessorCounters = {
  workMs: number;
  /** Time spent waiting for another lane. */
  parkedMs: number;
  rows: number;
  bytes: number;
  blocks: number;
  details: Readonly<Record<string, number | string>>;
};

export type LaneReport = Readonly<{
  thread: number;
  /** Milliseconds since 1970, so that threads agree. */
  startedAt: number;
  endedAt: number;
  counters: readonly ProcessorCounters[];
  result: unknown;
  lastingRegions: readonly Address[];
  error: ErrorRecord | undefined;
}>;

export const wallClock = (): number => performance.timeOrigin + performance.now();

/** Drives one chain of processors, always running the one nearest the sink that can do something. */
export class Lane {
  report: LaneReport | undefined;
  private readonly processors: Processor[] = [];
  private readonly counters: ProcessorCounters[] = [];
  private readonly regions: Region[] = [];
  private readonly lastingRegions: Region[] = [];
  private readonly startedAt = wallClock();
  private current = -1;
  private parkedSince: number | undefined;

  constructor(private readonly order: LaneOrder) {}

  /** Runs until the deadline, the end or a wait for another lane. False if it could do nothing but wait. */
  run(deadline: number): boolean {
    try {
      if (this.current < 0) this.createProcessors();
      return this.advance(deadline);
    } catch (error) {
      this.end(errorToRecord(error));
      return true;
    }
  }

  private createProcessors(): void {
    const { owner, state, settings } = this.order;
    const openInto = (list: Region[]): Region => list[list.push(Region.open(owner)) - 1];
    for (const { kind, config, lane, lanes } of this.order.processors) {
      const context: LaneContext = {
        settings,
        owner,
        lane,
        lanes,
        openRegion: () => openInto(this.regions),
        openLastingRegion: () => openInto(this.lastingRegions),
        count: (counter, amount) => addToCounter(state, counter, amount),
        throwIfCancelled: () => this.throwIfStopped(),
      };
      const started = performance.now();
      const processor = processorKind(kind).create(config, context);
      const workMs = performance.now() - started;
      if (this.current >= 0) processor.input = this.processors[this.current].output;
      this.current = this.processors.push(processor) - 1;
      this.counters.push({ workMs, parkedMs: 0, rows: 0, bytes: 0, blocks: 0, details: processor.details });
    }
  }

  private throwIfStopped(): void {
    if (isStopped(this.order.state)) fail("QUERY_WAS_CANCELLED", "The query was cancelled");
  }

  private advance(deadline: number): boolean {
    let now = performance.now();
    let worked = false;
    if (this.parkedSince !== undefined) this.counters[this.current].parkedMs += now - this.parkedSince;
    this.parkedSince = undefined;
    this.throwIfStopped();
    // Starting at the sink lets a limit that other lanes have filled end this one, even if no block reaches it.
    this.current = this.processors.length - 1;
    while (!worked || now < deadline) {
      const processor = this.processors[this.current];
      const counters = this.counters[this.current];
      const status = processor.prepare();
      if (status === "Ready") {
        processor.work();
        const started = now;
        now = performance.now();
        counters.workMs += now - started;
        worked = true;
        this.throwIfStopped();
      } else if (status === "NeedData") {
        this.current--;
      } else if (status === "Async") {
        this.parkedSince = now;
        break;
      } else if (this.current === this.processors.length - 1) {
        this.end(undefined);
        return true;
      } else {
        const { output } = processor;
        output.finished = status === "Finished";
        if (output.block) {
          counters.rows += output.block.rows;
          counters.bytes += blockBytes(output.block);
          counters.blocks++;
        }
        this.current++;
      }
    }
    return worked;
  }

  private end(failure: ErrorRecord | undefined): void {
    let error = failure;
    for (const processor of this.processors) {
      try {
        processor.close();
      } catch (thrown) {
        error ??= errorToRecord(thrown);
      }
    }
    for (const region of this.regions) region.release();
    this.report = {
      thread: threadId,
      startedAt: this.startedAt,
      endedAt: wallClock(),
      counters: this.counters,
      result: error ? undefined : (this.processors.at(-1) as Terminal<unknown>).result,
      lastingRegions: this.lastingRegions.map(({ address }) => address),
      error,
    };
  }
}
