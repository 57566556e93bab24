/**
 * Min/max pruning. Whatever a column's type, its zones hold doubles: `zoneKey` never reverses the order of two
 * values, though it may make them equal. So one tight loop serves all types, and a tie counts only if it is exact.
 */
import { encodeText } from "../../common/utf8.js";
import type { DataType } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import type { Value } from "../../types/value.js";
import type { Zones } from "../part-format.js";
import type { Bound, ValueSet } from "./value-set.js";

/** What a condition does with the rows of a granule. AND is the least of these, and OR the greatest. */
export const NONE_PASS = 0;
export const SOME_MAY_PASS = 1;
export const ALL_PASS = 2;

const prefix = Buffer.alloc(8);

/** A double holds the rest of a string's first eight bytes exactly. */
export const TEXT_BITS_DROPPED = 11;

/** A number as the nearest double; a string as its first 53 bits. */
export function zoneKey(value: Value): number {
  if (typeof value !== "string") return Number.isNaN(value) ? Number.POSITIVE_INFINITY : Number(value);
  prefix.fill(0);
  encodeText(value.slice(0, 9)).copy(prefix);
  return Number(prefix.readBigUInt64BE() >> BigInt(TEXT_BITS_DROPPED));
}

/** Keys from `outer` inwards may belong to an interval; those from `inner` inwards do. */
type Edge = Readonly<{ outer: number; inner: number }>;

/** The nearest double to `key` that is surely another one, in direction `step`. */
const beyond = (key: number, step: number): number => key + step * (Math.abs(key) * Number.EPSILON || Number.MIN_VALUE);

/** `inwards` is 1 for a lower bound and -1 for an upper one. */
function edgeOf(bound: Bound | undefined, inwards: number, isInteger: boolean): Edge {
  if (!bound) return { outer: -inwards * Number.POSITIVE_INFINITY, inner: -inwards * Number.POSITIVE_INFINITY };
  const key = zoneKey(bound.value);
  if (isInteger && Math.abs(key) < Number.MAX_SAFE_INTEGER) {
    const first = bound.open ? key + inwards : key;
    return { outer: first, inner: first };
  }
  // An infinite key gives NaN or stays infinite here, and either proves nothing about finite values.
  return { outer: key, inner: Number.isFinite(key) ? beyond(key, inwards) : Number.NaN };
}

/** The verdict on a granule for a test that only values in `set` pass. If `exact`, all those do. */
export function zoneTestOf(type: DataType, set: ValueSet, exact: boolean): (zones: Zones, granule: number) => number {
  const isInteger = layoutOf(type).kind === "integer";
  const lows = set.intervals.map(({ low }) => edgeOf(low, 1, isInteger));
  const highs = set.intervals.map(({ high }) => edgeOf(high, -1, isInteger));
  return (zones, granule) => {
    const min = zones.min[granule];
    const max = zones.max[granule];
    let first = 0;
    for (let end = highs.length; first < end; ) {
      const middle = (first + end) >>> 1;
      if (highs[middle].outer < min) first = middle + 1;
      else end = middle;
    }
    const hasValues = !(min > max);
    const hasNulls = zones.nulls[granule] > 0;
    const overlaps = hasValues && first < lows.length && !(lows[first].outer > max);
    const within = !hasValues || (overlaps && lows[first].inner <= min && max <= highs[first].inner);
    if (!overlaps && !(hasNulls && set.hasNull)) return NONE_PASS;
    return exact && within && (set.hasNull || !hasNulls) ? ALL_PASS : SOME_MAY_PASS;
  };
}
