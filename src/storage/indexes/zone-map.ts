/**
 * Min/max pruning. Whatever a column's type, its zones hold doubles: `zoneKey` never reverses the order of two
 * values, though it may make them equal. So one tight loop serves all types, and a tie counts only if it is exact.
 */
import { encodeText } from "../../common/utf8.js";
import type { Expression } from "../../expressions/expression.js";
import type { Value } from "../../types/value.js";
import type { Zones } from "../part-format.js";
import type { Condition, Membership } from "./condition.js";
import type { Bound } from "./value-set.js";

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

/** Writes a verdict for each granule. */
export type ZoneTest = (zonesOf: (column: string) => Zones | undefined, verdicts: Uint8Array) => void;

function membershipTest(column: string, { subject, set, exact }: Membership): ZoneTest {
  const isInteger = subject.type.kind !== "Float" && subject.type.kind !== "String";
  const lows = set.intervals.map(({ low }) => edgeOf(low, 1, isInteger));
  const highs = set.intervals.map(({ high }) => edgeOf(high, -1, isInteger));
  return (zonesOf, verdicts) => {
    const zones = zonesOf(column);
    if (!zones) return void verdicts.fill(SOME_MAY_PASS);
    for (let granule = 0; granule < verdicts.length; granule++) {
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
      if (!overlaps && !(hasNulls && set.hasNull)) verdicts[granule] = NONE_PASS;
      else verdicts[granule] = exact && within && (set.hasNull || !hasNulls) ? ALL_PASS : SOME_MAY_PASS;
    }
  };
}

/** `columnOf` names the stored column behind an expression. Undefined if zones can say nothing of the condition. */
export function zoneTestOf(
  condition: Condition,
  columnOf: (subject: Expression) => string | undefined,
): ZoneTest | undefined {
  if (condition.kind === "unknown") return undefined;
  if (condition.kind === "in") {
    const column = columnOf(condition.subject);
    return column === undefined ? undefined : membershipTest(column, condition);
  }
  const isAnd = condition.kind === "and";
  const tests = condition.operands.flatMap((operand) => zoneTestOf(operand, columnOf) ?? []);
  const complete = tests.length === condition.operands.length;
  if (!complete && (tests.length === 0 || !isAnd)) return undefined;
  return (zonesOf, verdicts) => {
    verdicts.fill(!complete ? SOME_MAY_PASS : isAnd ? ALL_PASS : NONE_PASS);
    const operand = new Uint8Array(verdicts.length);
    const pick = isAnd ? Math.min : Math.max;
    for (const test of tests) {
      test(zonesOf, operand);
      for (let i = 0; i < verdicts.length; i++) verdicts[i] = pick(verdicts[i], operand[i]);
    }
  };
}
