/** Turns the counters of lanes into the figures of a description. */
import type { Details } from "../pipeline/processor.js";
import type { LaneReport, ProcessorCounters } from "../pipeline/runtime/lane.js";
import type { Figures } from "./description.js";

type Amount = Exclude<keyof Figures, "details">;

const NOTHING: Record<Amount, number> = {
  workMs: 0,
  compileMs: 0,
  loadMs: 0,
  startupMs: 0,
  inputWaitMs: 0,
  outputWaitMs: 0,
  inputRows: 0,
  inputBytes: 0,
  rows: 0,
  bytes: 0,
  rowsRead: 0,
  bytesRead: 0,
  granulesRead: 0,
  memoryBytes: 0,
  spilledBytes: 0,
  cacheHitBytes: 0,
  diskReadBytes: 0,
};
const AMOUNTS = Object.keys(NOTHING) as Amount[];

export const toMicroseconds = (ms: number): number => Math.round(ms * 1000) / 1000;

function addDetails(sum: Details, details: Details): void {
  for (const [name, value] of Object.entries(details)) {
    const before = sum[name];
    if (typeof value === "number") sum[name] = Number(before ?? 0) + value;
    else if (!String(before).split("; ").includes(value)) sum[name] = before ? `${before}; ${value}` : value;
  }
}

export function sumOf(all: readonly Figures[]): Figures {
  const sum = { details: {}, ...NOTHING };
  for (const figures of all) {
    for (const name of AMOUNTS) sum[name] = toMicroseconds(sum[name] + figures[name]);
    addDetails(sum.details, figures.details);
  }
  return sum;
}

const busyMs = (all: readonly ProcessorCounters[]): number =>
  all.reduce((sum, { workMs, parkedMs }) => sum + workMs + parkedMs, 0);

/**
 * A lane runs one processor at a time. So each waits for input while those before it are busy, and for its output to be
 * taken while those after it are. `delayMs` is how long the lane could not start for want of an earlier stage's result.
 */
export function figuresOfLane({ counters }: LaneReport, delayMs: number): Figures[] {
  return counters.map((own, i) => {
    const { rowsRead = 0, bytesRead = 0, granulesRead = 0, spilledBytes = 0 } = own.counted;
    return {
      workMs: toMicroseconds(own.workMs),
      compileMs: toMicroseconds(own.compileMs),
      loadMs: toMicroseconds(own.loadMs),
      startupMs: toMicroseconds(own.blocks > 0 ? own.startupMs : own.workMs),
      inputWaitMs: toMicroseconds(delayMs + busyMs(counters.slice(0, i)) + (i === 0 ? own.parkedMs : 0)),
      outputWaitMs: toMicroseconds(busyMs(counters.slice(i + 1)) + (i === 0 ? 0 : own.parkedMs)),
      inputRows: counters[i - 1]?.rows ?? 0,
      inputBytes: counters[i - 1]?.bytes ?? 0,
      rows: own.rows,
      bytes: own.bytes,
      rowsRead,
      bytesRead: Math.round(bytesRead),
      granulesRead,
      memoryBytes: own.memoryBytes,
      spilledBytes,
      cacheHitBytes: own.cacheHitBytes,
      diskReadBytes: own.diskReadBytes,
      details: own.details,
    };
  });
}
