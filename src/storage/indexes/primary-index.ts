import { compareValues, type Value } from "../../types/value.js";
import type { PrimaryIndex } from "../part-format.js";
import { type Bound, closed, type Interval, isPoint, open, type ValueSet } from "./value-set.js";

/** The rows whose key starts with `prefix` and continues within `next`, whose `low` is the end that sorts first. */
export type KeyRange = Readonly<{ prefix: readonly Value[]; next: Interval }>;

export type KeyElement = Readonly<{ allowed: ValueSet | undefined; descending: boolean; isFloat: boolean }>;

/** `used` is how many elements of the key the ranges constrain. */
export type KeySearch = Readonly<{ ranges: readonly KeyRange[]; used: number }>;

/** More combinations of values than this cost more to search than the next column is likely to save. */
const MOST_RANGES = 4096;

function inKeyOrder({ intervals, hasNull }: ValueSet, descending: boolean): Interval[] {
  const ordered = intervals.map(({ low, high }) => ({
    low: descending ? high : low,
    high: (descending ? low : high) ?? open(null),
  }));
  return hasNull ? [...ordered, { low: closed(null), high: closed(null) }] : ordered;
}

/** Follows the key for as long as its elements are held to single values, and one element further. */
export function keySearchOf(elements: readonly KeyElement[]): KeySearch {
  let ranges: KeyRange[] = [];
  let prefixes: (readonly Value[])[] = [[]];
  let used = 0;
  for (const { allowed, descending, isFloat } of elements) {
    if (!allowed || (used > 0 && prefixes.length * allowed.intervals.length > MOST_RANGES)) break;
    const intervals = inKeyOrder(allowed, descending);
    ranges = prefixes.flatMap((prefix) => intervals.map((next) => ({ prefix, next })));
    used++;
    // Floats that compare equal, such as 0 and -0, need not lie together in the order of the next element.
    if (isFloat || !intervals.every(isPoint)) break;
    prefixes = ranges.map(({ prefix, next }) => [...prefix, next.low?.value ?? null]);
  }
  return { ranges, used };
}

/** Sets `selected` to 1 for each granule that may hold a row of `ranges`. */
export function searchPrimaryIndex(
  index: PrimaryIndex,
  descending: readonly boolean[],
  ranges: readonly KeyRange[],
  selected: Uint8Array,
): void {
  const compare = (element: number, mark: number, value: Value): number => {
    const own = index[element][mark];
    return compareValues(own, value) * (descending[element] && own !== null && value !== null ? -1 : 1);
  };
  /** How many marks sort before the range's start (`side` -1), or not after its end (`side` 1). */
  const marksBefore = (prefix: readonly Value[], bound: Bound | undefined, side: number): number => {
    let first = 0;
    for (let end = selected.length + 1; first < end; ) {
      const middle = (first + end) >>> 1;
      let order = 0;
      for (let i = 0; i < prefix.length && order === 0; i++) order = compare(i, middle, prefix[i]);
      if (order === 0 && bound) order = compare(prefix.length, middle, bound.value) || (bound.open ? side : 0);
      if ((order || -side) < 0) first = middle + 1;
      else end = middle;
    }
    return first;
  };
  // Granule g holds keys from mark g to mark g + 1, both included.
  for (const { prefix, next } of ranges) {
    selected.fill(1, Math.max(0, marksBefore(prefix, next.low, -1) - 1), marksBefore(prefix, next.high, 1));
  }
}
