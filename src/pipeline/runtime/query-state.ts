import { allocate, type Owner } from "../../columns/allocator.js";
import { type Address, arena } from "../../columns/arena.js";
import { fail } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { fillBytes } from "../../kernels/memory.js";
import { signalProgress } from "./progress.js";
import { SPILL_FILE_BYTES, type SpillFile } from "./spill-file.js";

const COUNTERS = ["rowsRead", "bytesRead", "granulesRead", "granulesTotal", "rowsToRead", "spilledBytes"] as const;
export type QueryCounter = (typeof COUNTERS)[number];
export type QueryCounters = Record<QueryCounter, number>;

/** What all the lanes of a query share: a flag that stops them, its counters, then its temporary file. */
export type QueryState = Address;

const SPILL_FILE = 8 * (1 + COUNTERS.length);
const BYTES = SPILL_FILE + SPILL_FILE_BYTES;
const counterWord = (state: QueryState, counter: QueryCounter): number => (state >>> 3) + 1 + COUNTERS.indexOf(counter);

export function openQueryState(owner: Owner): QueryState {
  const state = allocate(owner, BYTES);
  fillBytes(state, BYTES);
  return state;
}

export const spillFileOf = (state: QueryState): SpillFile => state + SPILL_FILE;

export function stopLanes(state: QueryState): void {
  Atomics.store(arena.i32, state >>> 2, 1);
  signalProgress();
}

export const isStopped = (state: QueryState): boolean => Atomics.load(arena.i32, state >>> 2) !== 0;

export function addToCounter(state: QueryState, counter: QueryCounter, amount: number): void {
  if (Number.isFinite(amount)) Atomics.add(arena.i64, counterWord(state, counter), BigInt(Math.round(amount)));
}

export function checkReadLimits(state: QueryState, { max_rows_to_read, max_bytes_to_read }: Settings): void {
  if (max_rows_to_read === 0 && max_bytes_to_read === 0) return;
  const { rowsRead, bytesRead } = readCounters(state);
  if (rowsRead > (max_rows_to_read || Infinity)) {
    fail("TOO_MANY_ROWS", `The query reads more than max_rows_to_read, ${max_rows_to_read}`);
  }
  if (bytesRead > (max_bytes_to_read || Infinity)) {
    fail("TOO_MANY_BYTES", `The query reads more than max_bytes_to_read, ${max_bytes_to_read}`);
  }
}

export function readCounters(state: QueryState): QueryCounters {
  const read = (counter: QueryCounter): number => Number(Atomics.load(arena.i64, counterWord(state, counter)));
  return {
    rowsRead: read("rowsRead"),
    bytesRead: read("bytesRead"),
    granulesRead: read("granulesRead"),
    granulesTotal: read("granulesTotal"),
    rowsToRead: read("rowsToRead"),
    spilledBytes: read("spilledBytes"),
  };
}
