import { performance } from "node:perf_hooks";
import { threadId } from "node:worker_threads";
import { type Owner, workUnderLimit } from "../../columns/allocator.js";
import type { Address } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { runningLane } from "../../columns/threads.js";
import { blockBytes } from "../../columns/vector.js";
import { type ErrorRecord, errorToRecord, fail } from "../../common/errors.js";
import { meter, type Usage } from "../../common/meter.js";
import type { Settings } from "../../common/settings.js";
import { type Details, type LaneContext, type Processor, processorKind, type Terminal } from "../processor.js";
import {
  addToCounter,
  checkReadLimits,
  isStopped,
  type QueryCounter,
  type QueryState,
  spillFileOf,
} from "./query-state.js";

/** All that a thread needs to run one lane, as plain data. */
export type LaneOrder = Readonly<{
  owner: Owner;
  state: QueryState;
  settings: Settings;
  processors: readonly Readonly<{ kind: string; config: unknown; lane: number; lanes: number }>[];
}>;

/** What one processor did in one lane. Its input is the output of the one before it. */
export type ProcessorCounters = Usage & {
  workMs: number;
  /** The work that it had done when it gave its first block. */
  startupMs: number;
  /** Time spent waiting for another lane. */
  parkedMs: number;
  rows: number;
  bytes: number;
  blocks: number;
  /** The most that its regions held at the end of a slice. */
  memoryBytes: number;
  /** Its part of the query's totals. */
  counted: Partial<Record<QueryCounter, number>>;
  details: Details;
};

/** A time in which a lane stood still: for want of input, or until its output was taken. */
export type Wait = Readonly<{ on: "input" | "output"; from: number; until: number }>;

const SHORTEST_WAIT_MS = 0.2;
const MOST_WAITS = 100;

const newCounters = (): ProcessorCounters => ({
  workMs: 0,
  startupMs: 0,
  parkedMs: 0,
  compileMs: 0,
  loadMs: 0,
  rows: 0,
  bytes: 0,
  blocks: 0,
  memoryBytes: 0,
  cacheHitBytes: 0,
  diskReadBytes: 0,
  expressions: [],
  counted: {},
  details: {},
});

export type LaneReport = Readonly<{
  thread: number;
  /** Milliseconds since 1970, so that threads agree. */
  startedAt: number;
  endedAt: number;
  counters: readonly ProcessorCounters[];
  /** The first of them. The counters have the sum of all. */
  waits: readonly Wait[];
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
  private readonly waits: Wait[] = [];
  /** For each processor, the regions that it opened. */
  private readonly opened: Region[][] = [];
  private readonly regions: Region[] = [];
  private readonly lastingRegions: Region[] = [];
  private readonly startedAt = wallClock();
  private current = -1;
  private parkedSince: number | undefined;

  constructor(private readonly order: LaneOrder) {}

  /** Runs until the deadline, the end or a wait for another lane. False if it could do nothing but wait. */
  run(deadline: number): boolean {
    meter.unfused = this.order.settings.profile_expressions;
    runningLane.throwIfStopped = this.throwIfStopped;
    workUnderLimit(this.order.settings.max_memory_usage);
    try {
      if (this.current < 0) this.createProcessors();
      return this.advance(deadline);
    } catch (error) {
      this.end(errorToRecord(error));
      return true;
    } finally {
      meter.usage = undefined;
      meter.unfused = false;
      runningLane.throwIfStopped = undefined;
      workUnderLimit(0);
    }
  }

  private createProcessors(): void {
    const { owner, state, settings } = this.order;
    for (const { kind, config, lane, lanes } of this.order.processors) {
      const counters = newCounters();
      const opened: Region[] = [];
      const openInto = (list: Region[]): Region => {
        const region = Region.open(owner);
        list.push(region);
        opened.push(region);
        return region;
      };
      const context: LaneContext = {
        settings,
        owner,
        lane,
        lanes,
        source: this.processors.at(0),
        spillFile: spillFileOf(state),
        openRegion: () => openInto(this.regions),
        openLastingRegion: () => openInto(this.lastingRegions),
        count: (counter, amount) => {
          addToCounter(state, counter, amount);
          counters.counted[counter] = (counters.counted[counter] ?? 0) + amount;
          checkReadLimits(state, settings);
        },
        throwIfCancelled: this.throwIfStopped,
      };
      this.counters.push(counters);
      this.opened.push(opened);
      meter.usage = counters;
      const started = performance.now();
      const processor = processorKind(kind).create(config, context);
      counters.workMs = performance.now() - started;
      counters.details = processor.details;
      if (this.current >= 0) processor.input = this.processors[this.current].output;
      this.current = this.processors.push(processor) - 1;
    }
  }

  private readonly throwIfStopped = (): void => {
    if (isStopped(this.order.state)) fail("QUERY_WAS_CANCELLED", "The query was cancelled");
  };

  private advance(deadline: number): boolean {
    let now = performance.now();
    let worked = false;
    if (this.parkedSince !== undefined) this.noteWait(this.parkedSince, now);
    this.parkedSince = undefined;
    this.throwIfStopped();
    // Starting at the sink lets a limit that other lanes have filled end this one, even if no block reaches it.
    this.current = this.processors.length - 1;
    while (!worked || now < deadline) {
      const processor = this.processors[this.current];
      const counters = this.counters[this.current];
      const status = processor.prepare();
      if (status === "Ready") {
        const started = now;
        meter.usage = counters;
        try {
          processor.work();
        } finally {
          now = performance.now();
          counters.workMs += now - started;
        }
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
          if (counters.blocks++ === 0) counters.startupMs = counters.workMs;
        }
        this.current++;
      }
    }
    if (worked) this.noteMemory();
    return worked;
  }

  private noteWait(from: number, until: number): void {
    this.counters[this.current].parkedMs += until - from;
    if (until - from < SHORTEST_WAIT_MS || this.waits.length === MOST_WAITS) return;
    const { timeOrigin } = performance;
    this.waits.push({
      on: this.current === 0 ? "input" : "output",
      from: timeOrigin + from,
      until: timeOrigin + until,
    });
  }

  private noteMemory(): void {
    for (let i = 0; i < this.opened.length; i++) {
      let bytes = 0;
      for (const region of this.opened[i]) bytes += region.bytesHeld;
      this.counters[i].memoryBytes = Math.max(this.counters[i].memoryBytes, bytes);
    }
  }

  private end(failure: ErrorRecord | undefined): void {
    let error = failure;
    this.noteMemory();
    const attempt = (step: () => void): void => {
      try {
        step();
      } catch (thrown) {
        error ??= errorToRecord(thrown);
      }
    };
    for (const processor of this.processors) attempt(() => processor.close());
    for (const region of this.regions) attempt(() => region.release());
    this.report = {
      thread: threadId,
      startedAt: this.startedAt,
      endedAt: wallClock(),
      counters: this.counters,
      waits: this.waits,
      result: error ? undefined : (this.processors.at(-1) as Terminal<unknown>).result,
      lastingRegions: this.lastingRegions.map(({ address }) => address),
      error,
    };
  }
}
