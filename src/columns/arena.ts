import { totalmem } from "node:os";
import { workerData } from "node:worker_threads";

/** A byte offset into the arena, never negative. 0 stands for "none". */
export type Address = number;

export const NONE: Address = 0;

/** One page short of 4 GiB, as a view of the full size cannot be posted. It never grows, so views never go stale. */
export const ARENA_PAGES = 65_535;
export const ARENA_BYTES = ARENA_PAGES * 65_536;

/** The one memory that all threads and all databases of this process share. */
export const memory: WebAssembly.Memory =
  workerData?.glasshouseArena ?? new WebAssembly.Memory({ initial: ARENA_PAGES, maximum: ARENA_PAGES, shared: true });

const { buffer } = memory;

/** Views of the whole arena. Index them with `address >>> shift`, and never hand them to Node: use `bytesAt`. */
export const arena = {
  u8: new Uint8Array(buffer),
  i8: new Int8Array(buffer),
  u16: new Uint16Array(buffer),
  i16: new Int16Array(buffer),
  u32: new Uint32Array(buffer),
  i32: new Int32Array(buffer),
  u64: new BigUint64Array(buffer),
  i64: new BigInt64Array(buffer),
  f32: new Float32Array(buffer),
  f64: new Float64Array(buffer),
} as const;

export function bytesAt(address: Address, length: number): Buffer {
  return Buffer.from(buffer, address, length);
}

/** What queries and the cache may hold together. The margin is for the gaps between allocations. */
export const DEFAULT_BUDGET = Math.min(
  ARENA_BYTES - 128 * 2 ** 20,
  Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2),
);

/** Words at fixed addresses, zero at first, from which every thread finds shared structures. */
export const roots = {
  allocator: 128,
  lastId: 192,
  progress: 256,
  columnCache: 320,
  memoryDisk: 384,
  allocatorLock: 1024,
  columnCacheLock: 1536,
  seats: 2048,
} as const;

/** Where the allocator's own tables start. */
export const ROOTS_END = 4096;

/** A positive number that no other call in this process gives. */
export function uniqueId(): number {
  return Number(Atomics.add(arena.u64, roots.lastId >>> 3, 1n)) + 1;
}
