import { defineRoutine, type KernelBuilder, type Routine } from "../builder.js";
import type { I32, I64 } from "../numbers.js";

/** What is sorted: an unsigned 64-bit key, then the 32-bit row that it stands for. */
export const ENTRY_BYTES = 12;
export const ENTRY_ROW = 8;

const MOST_FOR_INSERTION = 24;
const MOST_DIGIT_BITS = 13;
/** Beyond the cache, scattering to more places than this costs more than another pass does. */
const DIGIT_BITS_BEYOND_CACHE = 10;
const ENTRIES_IN_CACHE = 32_768;
/** A pass consumes at least five bits of the key. */
const MOST_PASSES = 14;

/** The room that sorting `entries` needs for its histograms. */
export const histogramBytes = (entries: number): number =>
  entries <= MOST_FOR_INSERTION ? 0 : MOST_PASSES * 4 * Math.min(2 * entries, 2 ** MOST_DIGIT_BITS);

export function forEachEntry(start: I32, end: I32, body: (entry: I32) => void): void {
  start.fn.forRange(start, end, body, ENTRY_BYTES);
}

function storeEntry(entry: I32, key: I64, row: I32): void {
  entry.store("i64", key);
  entry.store("i32", row, ENTRY_ROW);
}

/** Insertion sort from one place into another, or into the same. */
function insertAll(fn: KernelBuilder, from: I32, to: I32, bytes: I32): void {
  const largest = fn.variable(fn.i64(0));
  forEachEntry(fn.i32(0), bytes, (offset) => {
    const [key, row] = [from.add(offset).load("i64"), from.add(offset).load("i32", ENTRY_ROW)];
    const hole = fn.variable(to.add(offset));
    fn.when(
      key.geU(largest.get()),
      () => largest.set(key),
      () =>
        fn.loop((exit) => {
          const before = hole.get().sub(ENTRY_BYTES);
          const other = before.load("i64");
          exit.jumpIf(other.leU(key));
          storeEntry(hole.get(), other, before.load("i32", ENTRY_ROW));
          hole.set(before);
          exit.jumpIf(before.eq(to));
        }),
    );
    storeEntry(hole.get(), key, row);
  });
}

/** Returns from the routine if the keys are in order already. */
function boundsOfUnsorted(fn: KernelBuilder, entries: I32, end: I32): { min: I64; max: I64 } {
  const [max, next] = [fn.variable(entries.load("i64")), fn.variable(entries)];
  fn.loop((exit) => {
    const key = next.get().load("i64");
    exit.jumpIf(key.ltU(max.get()));
    max.set(key);
    next.set(next.get().add(ENTRY_BYTES));
    fn.when(next.get().eq(end), () => fn.return());
  });
  const min = fn.variable(entries.load("i64"));
  forEachEntry(next.get(), end, (entry) => {
    const key = entry.load("i64");
    min.set(min.get().minU(key));
    max.set(max.get().maxU(key));
  });
  return { min: min.get(), max: max.get() };
}

/**
 * A stable sort of entries in place, given as much spare room and `histogramBytes`. Each pass spreads the keys' actual
 * range over about as many buckets as there are entries, so that one insertion sort finishes all the small buckets.
 */
export const sortEntries: Routine<readonly ["i32", "i32", "i32", "i32"], readonly []> = defineRoutine(
  ["i32", "i32", "i32", "i32"],
  [],
  (fn, entries, spare, bytes, histogram) => {
    fn.when(bytes.leU(MOST_FOR_INSERTION * ENTRY_BYTES), () => {
      insertAll(fn, entries, entries, bytes);
      fn.return();
    });
    const end = entries.add(bytes);
    const { min, max } = boundsOfUnsorted(fn, entries, end);
    const count = bytes.divU(ENTRY_BYTES);
    const mostBits = count.gtU(ENTRIES_IN_CACHE).select(fn.i32(DIGIT_BITS_BEYOND_CACHE), fn.i32(MOST_DIGIT_BITS));
    const digitBits = fn.i32(32).sub(count.leadingZeros()).minU(mostBits);
    const shift = fn.i64(64).sub(max.sub(min).leadingZeros()).sub(digitBits.toU64()).max(0);
    const bucketOf = (key: I64): I32 => histogram.add(key.sub(min).shrU(shift).toI32().shl(2));
    const histogramEnd = bucketOf(max).add(4);
    const forEachBucket = (body: (bucket: I32) => void): void => fn.forRange(histogram, histogramEnd, body, 4);

    forEachBucket((bucket) => bucket.store("i32", 0));
    forEachEntry(entries, end, (entry) => {
      const bucket = bucketOf(entry.load("i64"));
      bucket.store("i32", bucket.load("i32").add(ENTRY_BYTES));
    });
    const [cursor, largest] = [fn.variable(spare), fn.variable(fn.i32(0))];
    forEachBucket((bucket) => {
      const size = bucket.load("i32");
      bucket.store("i32", cursor.get());
      cursor.set(cursor.get().add(size));
      largest.set(largest.get().maxU(size));
    });
    forEachEntry(entries, end, (entry) => {
      const key = entry.load("i64");
      const bucket = bucketOf(key);
      const place = bucket.load("i32");
      bucket.store("i32", place.add(ENTRY_BYTES));
      storeEntry(place, key, entry.load("i32", ENTRY_ROW));
    });

    const isLarge = (size: I32): I32 => size.gtU(MOST_FOR_INSERTION * ENTRY_BYTES);
    fn.when(isLarge(largest.get()).and(shift.ne(0)), () => {
      cursor.set(spare);
      forEachBucket((bucket) => {
        const [start, stop] = [cursor.get(), bucket.load("i32")];
        const size = stop.sub(start);
        fn.when(isLarge(size), () => fn.call(sortEntries, start, entries, size, histogramEnd));
        cursor.set(stop);
      });
    });
    insertAll(fn, spare, entries, bytes);
    return [];
  },
);
