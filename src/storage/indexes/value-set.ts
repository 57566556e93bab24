import { firstFailing } from "../../common/search.js";
import { compareValues, type Value } from "../../types/value.js";

export type Bound = Readonly<{ value: Value; open: boolean }>;

/** In the order of `compareValues`. A missing bound is no limit, but an interval never holds NULL. */
export type Interval = Readonly<{ low?: Bound; high?: Bound }>;

/** The intervals are ascending, apart and not empty. */
export type ValueSet = Readonly<{ intervals: readonly Interval[]; hasNull: boolean }>;

export const ONLY_NULL: ValueSet = { intervals: [], hasNull: true };
export const ALL_BUT_NULL: ValueSet = { intervals: [{}], hasNull: false };

export const closed = (value: Value): Bound => ({ value, open: false });
export const open = (value: Value): Bound => ({ value, open: true });

/** `side` is -1 for lower bounds and 1 for upper ones. */
function compareBounds(a: Bound | undefined, b: Bound | undefined, side: number): number {
  if (!a || !b) return side * (Number(!a) - Number(!b));
  return compareValues(a.value, b.value) || side * (Number(b.open) - Number(a.open));
}

function isEmpty({ low, high }: Interval): boolean {
  if (!low || !high) return false;
  const order = compareValues(low.value, high.value);
  return order > 0 || (order === 0 && (low.open || high.open));
}

export function isPoint({ low, high }: Interval): boolean {
  return low !== undefined && high !== undefined && compareValues(low.value, high.value) === 0;
}

const flip = (bound: Bound | undefined): Bound | undefined => bound && { value: bound.value, open: !bound.open };

/** The union of any intervals. */
export function setOf(intervals: readonly Interval[], hasNull = false): ValueSet {
  const merged: Interval[] = [];
  const ascending = intervals.filter((each) => !isEmpty(each)).sort((a, b) => compareBounds(a.low, b.low, -1));
  for (const next of ascending) {
    const last = merged.at(-1);
    if (!last || (last.high && next.low && !isEmpty({ low: flip(last.high), high: flip(next.low) }))) merged.push(next);
    else if (compareBounds(next.high, last.high, 1) > 0) merged[merged.length - 1] = { low: last.low, high: next.high };
  }
  return { intervals: merged, hasNull };
}

/** The values, NULL apart, that `set` lacks. */
export function otherValues({ intervals }: ValueSet): ValueSet {
  const gaps: Interval[] = [];
  let low: Bound | undefined;
  for (const interval of intervals) {
    if (interval.low) gaps.push({ low, high: flip(interval.low) });
    if (!interval.high) return { intervals: gaps, hasNull: false };
    low = flip(interval.high);
  }
  return { intervals: [...gaps, { low }], hasNull: false };
}

export function unionOf(sets: readonly ValueSet[]): ValueSet {
  const hasNull = sets.some((set) => set.hasNull);
  return setOf(
    sets.flatMap((set) => set.intervals),
    hasNull,
  );
}

export function intersectionOf(sets: readonly ValueSet[]): ValueSet {
  if (sets.length === 1) return sets[0];
  return { ...otherValues(unionOf(sets.map(otherValues))), hasNull: sets.every((set) => set.hasNull) };
}

export function overlaps({ intervals }: ValueSet, { low, high }: Interval): boolean {
  const first = firstFailing(0, intervals.length, (i) => isEmpty({ low, high: intervals[i].high }));
  return first < intervals.length && !isEmpty({ low: intervals[first].low, high });
}

export const holds = (set: ValueSet, value: Value): boolean =>
  value === null ? set.hasNull : overlaps(set, { low: closed(value), high: closed(value) });
