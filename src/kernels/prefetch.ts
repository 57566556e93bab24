import { allocate, PROCESS } from "../columns/allocator.js";
import { type Address, arena } from "../columns/arena.js";
import { isPlain, type Vector } from "../columns/vector.js";
import { layoutOf } from "../types/layout.js";
import type { I32 } from "./numbers.js";
import type { VectorReader } from "./vector-reader.js";

/**
 * WebAssembly cannot prefetch, and a processor overlaps only the cache misses that lie within some hundred instructions.
 * So a kernel with much to do for each row first loads a strip's values in loops that do nothing else.
 */

/** The rows of a strip. What they touch must still be in the cache, and their pages in the TLB, when it is used. */
export const STRIP_ROWS = 256;

/** With no more rows than this, looking them up at random rarely misses the cache. */
export const ROWS_IN_CACHE = 32_768;

/** Emits a loop over some items of a strip. */
export type Strip = (body: (item: I32) => void) => void;

export function forEachStrip(start: I32, end: I32, body: (strip: Strip) => void): void {
  const { fn } = start;
  const visit = (first: I32): void => {
    const last = first.add(STRIP_ROWS).minU(end);
    body((each) => fn.forRange(first, last, each));
  };
  fn.forRange(start, end, visit, STRIP_ROWS);
}

/** Loads the byte at `addressOf` each item. `sink` is a word to write to, without which V8 would drop the loads. */
export function emitTouch(strip: Strip, addressOf: (item: I32) => I32, sink: I32): void {
  const seen = sink.fn.variable(sink);
  strip((item) => seen.set(seen.get().or(addressOf(item).load("u8"))));
  sink.store("i32", seen.get());
}

/** The addresses that reading a row goes through, each of which depends on the one before. */
function stepsOf(reader: VectorReader): ((row: I32) => I32)[] {
  if (reader.encoding === "constant") return [];
  const own = (row: I32): I32 => reader.data.add(reader.position(row).shl(Math.log2(reader.width)));
  if (reader.entries) return [own, ...stepsOf(reader.entries).map((step) => (row: I32) => step(reader.code(row)))];
  return layoutOf(reader.type).kind === "string" ? [own, (row) => own(row).load("i32")] : [own];
}

/** Loads what `readers` will read of a strip's rows. With `areInOrder`, the rows are consecutive. */
export function emitPrefetch(readers: readonly VectorReader[], rows: Strip, sink: I32, areInOrder = false): void {
  for (const reader of readers) {
    const isSequential = areInOrder && !reader.selection;
    for (const step of stepsOf(reader).slice(isSequential ? 1 : 0)) emitTouch(rows, step, sink);
  }
}

let ownSink: Address | undefined;

/** A `sink` for the kernels of this thread. */
export function prefetchSink(): Address {
  ownSink ??= allocate(PROCESS, 4);
  return ownSink;
}

const SAMPLED_STEPS = 8;

/** Whether the first of some 32-bit numbers, which are `stride` words apart, differ by more than `least` on average. */
function jumpsAbout(numbers: Address, stride: number, least: number): boolean {
  let distance = 0;
  for (let word = numbers >>> 2, left = SAMPLED_STEPS; left > 0; word += stride, left--)
    distance += Math.abs(arena.u32[word + stride] - arena.u32[word]);
  return distance > SAMPLED_STEPS * least;
}

export const hasScatteredSelection = ({ selection }: Vector, rows: number): boolean =>
  rows >= STRIP_ROWS && Boolean(selection) && jumpsAbout(selection, 1, ROWS_IN_CACHE);

/** Whether reading a vector's rows in order jumps about in more memory than a cache holds. */
export function isScattered(vector: Vector, rows: number): boolean {
  if (rows < STRIP_ROWS) return false;
  if ((vector.dictionary?.size ?? 0) > ROWS_IN_CACHE || hasScatteredSelection(vector, rows)) return true;
  return isPlain(vector) && layoutOf(vector.type).kind === "string" && jumpsAbout(vector.data, 2, 16 * ROWS_IN_CACHE);
}

/** For the start of a loop over the rows before `end`: at the first row of a strip, loads what `readers` will read. */
export function prefetchAtStrips(readers: readonly VectorReader[], row: I32, end: I32, sink: I32): void {
  if (readers.length === 0) return;
  const { fn } = row;
  fn.when(row.and(STRIP_ROWS - 1).isZero(), () => {
    const last = row.add(STRIP_ROWS).minU(end);
    emitPrefetch(readers, (body) => fn.forRange(row, last, body), sink, true);
  });
}
