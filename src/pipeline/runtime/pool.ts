import launcher from "glasshouse:worker-launcher";
import { performance } from "node:perf_hooks";
import { Worker } from "node:worker_threads";
import { memory } from "../../columns/arena.js";
import { hasDied, onLongWait, vacate } from "../../columns/threads.js";
import { GlasshouseError } from "../../common/errors.js";
import { noteLocation } from "../../common/library.js";
import { hasBytecode } from "../../common/program.js";
import type { Settings } from "../../common/settings.js";
import { forgetThread } from "../../storage/column-cache.js";
import type { LaneOrder, LaneReport } from "./lane.js";
import { setHasPeers } from "./progress.js";
import { type QueryState, stopLanes } from "./query-state.js";

/** The settings take as long to copy as the rest, so they are left out while they are those of the message before. */
export type LaneMessage = Readonly<{ id: number; order: Omit<LaneOrder, "settings">; settings: Settings | undefined }>;

type Pending = Readonly<{ state: QueryState; resolve(report: LaneReport): void; reject(error: Error): void }>;

/** Starting workers would slow the query that does without them, and a process may have no other. */
const LATE_START_MS = 100;

/** The process's worker threads. They start when first needed, and keep the process alive only while they have work. */
const workers: PoolWorker[] = [];
let lanesInFlight = 0;
let lastLaneEndedAt = -Infinity;
let nextId = 0;
let hasComeOnline = false;
let isCallerLent = false;
let isStartDue = false;
let source: string | undefined;

class PoolWorker {
  readonly pending = new Map<number, Pending>();
  private readonly thread: Worker;
  private settings: Settings | undefined;

  constructor(
    script: string,
    readonly seat: number,
  ) {
    // A worker may open a query's temporary file, which the caller's thread closes.
    this.thread = new Worker(script, {
      eval: true,
      execArgv: [],
      trackUnmanagedFds: false,
      // Lanes make little garbage, and a larger nursery would only add to the process.
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
      workerData: { glasshouseArena: memory, glasshouseSeat: seat },
    });
    let cause: unknown;
    this.thread.on("message", ({ id, report }: { id: number; report: LaneReport }) => this.settle(id)?.resolve(report));
    this.thread.once("online", () => {
      hasComeOnline = true;
    });
    this.thread.on("messageerror", (error) => {
      cause = error;
      void this.thread.terminate();
    });
    this.thread.on("error", (error) => {
      cause = error;
    });
    this.thread.on("exit", () => {
      workers.splice(workers.indexOf(this), 1);
      this.giveUp(cause);
      forgetThread(seat);
    });
    this.thread.unref();
  }

  run(order: LaneOrder): Promise<LaneReport> {
    return new Promise((resolve, reject) => {
      const id = nextId++;
      const { settings, ...rest } = order;
      const message: LaneMessage = { id, order: rest, settings: settings === this.settings ? undefined : settings };
      this.thread.postMessage(message);
      this.settings = settings;
      if (this.pending.set(id, { state: order.state, resolve, reject }).size === 1) this.thread.ref();
      if (lanesInFlight++ === 0) setHasPeers(true);
    });
  }

  /** The thread has died. Its locks pass to whoever waits for them, and its queries fail. */
  giveUp(cause?: unknown): void {
    vacate(this.seat);
    const reason = cause instanceof Error ? `: ${cause.message}` : "";
    const error = new GlasshouseError("ABORTED", `A worker thread stopped while it ran the query${reason}`, { cause });
    for (const [id, { state }] of this.pending) {
      this.settle(id)?.reject(error);
      stopLanes(state);
    }
  }

  private settle(id: number): Pending | undefined {
    const pending = this.pending.get(id);
    if (!pending) return undefined;
    this.pending.delete(id);
    if (this.pending.size === 0) this.thread.unref();
    lastLaneEndedAt = performance.now();
    if (--lanesInFlight === 0) setHasPeers(false);
    return pending;
  }
}

/** Starts workers until there are `count`. */
export async function startWorkers(count: number): Promise<void> {
  source ??= hasBytecode(import.meta.url) ? launcher : (await import("glasshouse:worker-source")).default;
  for (let seat = 1; workers.length < count; seat++) {
    if (!workers.some((worker) => worker.seat === seat)) workers.push(new PoolWorker(source, seat));
  }
}

export const workersAreOnline = (): boolean => hasComeOnline;

/** How long no worker has had anything to do. */
export const workersRestedMs = (): number => (lanesInFlight > 0 ? 0 : performance.now() - lastLaneEndedAt);

/** For a process whose event loop has nothing else to do: it would sooner compute than wait for its first worker. */
export function lendCallerThread(): void {
  isCallerLent = true;
}

/** Whether the caller's thread stands in for workers that have yet to start. If so, it has them start soon. */
export function standsInForWorkers(threads: number): boolean {
  if (hasComeOnline || !isCallerLent) return false;
  // Should that fail, it fails again for the first lane that needs one.
  if (!isStartDue) setTimeout(() => startWorkers(threads).catch(() => undefined), LATE_START_MS).unref();
  isStartDue = true;
  return true;
}

onLongWait(() => {
  for (const worker of workers) if (hasDied(worker.seat)) worker.giveUp();
});

/** Runs a lane on the least busy of the first `threads` workers. Ties go to the first, whose kernels are warmest. */
export async function runLaneOnWorker(order: LaneOrder, threads: number): Promise<LaneReport> {
  if (workers.length < threads) await startWorkers(threads);
  const choices = workers.slice(0, threads);
  return choices.reduce((best, worker) => (worker.pending.size < best.pending.size ? worker : best)).run(order);
}

noteLocation(import.meta.url);
