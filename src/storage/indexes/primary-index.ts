import { firstFailing } from "../../common/search.js";
import { compareValues, type Value } from "../../types/value.js";
import type { PrimaryIndex } from "../part-format.js";
import { closed, type Interval, isPoint, open, type ValueSet } from "./value-set.js";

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

/** Orders two values of one element of a key. NULL comes last in either direction. */
export function compareInKey(a: Value, b: Value, descending: boolean): number {
  return compareValues(a, b) * (descending && a !== null && b !== null ? -1 : 1);
}

/** A test of whether a key sorts before a range's start, or not after its end. */
export function comesBefore(
  { prefix, next }: KeyRange,
  edge: "start" | "end",
  descending: readonly boolean[],
): (elementOf: (element: number) => Value) => boolean {
  const [bound, side] = edge === "start" ? [next.low, -1] : [next.high, 1];
  const last = prefix.length;
  return (elementOf) => {
    let order = 0;
    for (let i = 0; i < last && order === 0; i++) order = compareInKey(elementOf(i), prefix[i], descending[i]);
    if (order === 0 && bound)
      order = compareInKey(elementOf(last), bound.value, descending[last]) || (bound.open ? side : 0);
    return (order || -side) < 0;
  };
}

/** Sets `selected` to 1 for each granule that may hold a row of `ranges`. */
export function searchPrimaryIndex(
  index: PrimaryIndex,
  descending: readonly boolean[],
  ranges: readonly KeyRange[],
  selected: Uint8Array,
): void {
  const marksBefore = (range: KeyRange, edge: "start" | "end"): number => {
    const isBefore = comesBefore(range, edge, descending);
    return firstFailing(0, selected.length + 1, (mark) => isBefore((element) => index[element][mark]));
  };
  // Granule g holds keys from mark g to mark g + 1, both included.
  for (const range of ranges) selected.fill(1, Math.max(0, marksBefore(range, "start") - 1), marksBefore(range, "end"));
}
