import { performance } from "node:perf_hooks";
import { setImmediate } from "node:timers/promises";
import { Lane, type LaneOrder, type LaneReport } from "./lane.js";
import { progressNow, progressSince, signalProgress } from "./progress.js";

/** How long a thread computes before it lets its event loop turn. */
const SLICE_MS = 4;

let sliceEnd = 0;

/** Lets timers and I/O run if this thread has had its slice. A run of tiny queries would otherwise starve them. */
export function breathe(): Promise<void> | undefined {
  if (performance.now() < sliceEnd) return undefined;
  return setImmediate().then(() => {
    sliceEnd = performance.now() + SLICE_MS;
  });
}

type Running = Readonly<{ lane: Lane; resolve(report: LaneReport): void }>;

const running: Running[] = [];
let pumping = false;
let parked = false;

/** Takes this thread's lanes in turn, of whichever query, and sleeps when all of them wait. */
async function pump(): Promise<void> {
  pumping = true;
  let seen = progressNow();
  for (let idle = 0; running.length > 0; ) {
    await breathe();
    const next = running[0];
    const worked = next.lane.run(sliceEnd);
    running.shift();
    if (next.lane.report) next.resolve(next.lane.report);
    else running.push(next);
    idle = worked ? 0 : idle + 1;
    if (idle > 0 && idle >= running.length) {
      parked = true;
      await progressSince(seen);
      parked = false;
      idle = 0;
    }
    if (idle === 0) seen = progressNow();
  }
  pumping = false;
}

export function runLaneHere(order: LaneOrder): Promise<LaneReport> {
  return new Promise((resolve) => {
    running.unshift({ lane: new Lane(order), resolve });
    if (!pumping) void pump();
    else if (parked) signalProgress();
  });
}
