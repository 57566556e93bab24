/** Dates and timestamps that the usual types cannot hold. They are never clamped. */
import type { FileMetaData } from "hyparquet";
import { type DataType, isDate, isTimestamp, types, withNullable } from "../../../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../../../types/layout.js";
import type { Leaf } from "./plan.js";
import { boundsOf } from "./statistics.js";

/** Nanoseconds reach the year 2262 and microseconds 9999. The last is a count of nanoseconds. */
const INT96_TYPES: readonly DataType[] = [types.DateTime64(9), types.DateTime64(6), types.Int128];

/** Chooses the types of the time columns in a set of files, and remembers which proved too narrow. */
export class FarTimes {
  private readonly int96 = new Map<string, { step: number; misfit: Int32Array }>();

  /** A declared column must not take a count for a time. */
  constructor(private readonly allowsCounts: boolean) {}

  get mayWiden(): boolean {
    return this.int96.size > 0;
  }

  fit(leaf: Leaf, { row_groups: groups }: FileMetaData): Leaf {
    const { type, physical, path, index } = leaf;
    if (physical === "INT96") {
      const known = this.int96.get(path) ?? { step: 0, misfit: new Int32Array(new SharedArrayBuffer(4)) };
      this.int96.set(path, known);
      return { ...leaf, type: INT96_TYPES[known.step], misfit: known.misfit };
    }
    if (!this.allowsCounts || !(isDate(type) || isTimestamp(type))) return leaf;
    const { range } = layoutOf(type) as IntegerLayout;
    const isFar = groups.some(({ columns }) => {
      const chunk = columns[index]?.meta_data;
      const { min, max } = chunk ? boundsOf(chunk, leaf) : {};
      return (min as number) < range.min || (max as number) > range.max;
    });
    return isFar
      ? { ...leaf, type: withNullable(physical === "INT32" ? types.Int32 : types.Int64, type.nullable) }
      : leaf;
  }

  /** After a failed scan. Tells whether any column has a wider type now. */
  widen(): boolean {
    const last = INT96_TYPES.length - (this.allowsCounts ? 1 : 2);
    const narrow = [...this.int96.values()].filter(({ step, misfit }) => Atomics.exchange(misfit, 0, 0) && step < last);
    for (const column of narrow) column.step++;
    return narrow.length > 0;
  }
}
