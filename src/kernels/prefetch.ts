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
    if (isSequential && !reader.entries) continue;
    for (const step of stepsOf(reader).slice(isSequential ? 1 : 0)) emitTouch(rows, step, sink);
  }
}
