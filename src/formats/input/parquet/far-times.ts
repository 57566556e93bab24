/** Dates and timestamps outside the years 1 to 9999. As in a text file, they make their column text, and are never clamped. */
import type { FileMetaData } from "hyparquet";
import { type Address, bytesAt } from "../../../columns/arena.js";
import { CYCLE_DAYS, CYCLE_YEARS, SECONDS_PER_DAY } from "../../../common/calendar.js";
import {
  type DataType,
  isDate,
  isTimestamp,
  type NamedType,
  scaleOf,
  types,
  withNullable,
} from "../../../types/data-type.js";
import { formatValue } from "../../../types/format-value.js";
import { type IntegerLayout, layoutOf, powerOfTen } from "../../../types/layout.js";
import { findColumn } from "../matching.js";
import type { Leaf } from "./plan.js";
import { boundsOf } from "./statistics.js";

export const JULIAN_DAY_OF_1970 = 2_440_588;

export const holdsTimes = (type: DataType): boolean => isDate(type) || isTimestamp(type);

/** Spark counts microseconds in 64 bits, and lets them wrap around when it adds the Julian days before 1970. */
function int96Micros(bytes: Buffer): bigint {
  const days = BigInt(bytes.readInt32LE(8) - JULIAN_DAY_OF_1970);
  return BigInt.asIntN(64, days * BigInt(SECONDS_PER_DAY) * 1_000_000n + bytes.readBigInt64LE() / 1000n);
}

/** The calendar repeats, so a time is printed as its like in the cycle from 1970 on, and then given its own year. */
function spellTicks(ticks: bigint, type: DataType): string {
  const cycle = BigInt(CYCLE_DAYS) * (isDate(type) ? 1n : BigInt(SECONDS_PER_DAY) * powerOfTen(scaleOf(type)));
  const rest = ((ticks % cycle) + cycle) % cycle;
  const text = isDate(type)
    ? formatValue(Number(rest), type)
    : formatValue(rest, types.DateTime64(scaleOf(type), "UTC"), { timestamps: "trimmed" });
  const year = Number(text.slice(0, 4)) + CYCLE_YEARS * Number((ticks - rest) / cycle);
  const zone = isTimestamp(type) && !type.timeZone ? "Z" : "";
  return `${year < 0 ? "-" : ""}${String(Math.abs(year)).padStart(4, "0")}${text.slice(4)}${zone}`;
}

/** A stored date or timestamp of any year, as text. DuckDB and PostgreSQL store the infinities as the extreme numbers. */
export function spellTime(at: Address, { physical, type, spelled = type }: Leaf): string {
  const bytes = bytesAt(at, 12);
  if (physical === "INT96") {
    const nanos = int96Micros(bytes) * 1000n + (bytes.readBigInt64LE() % 1000n);
    return spellTicks(nanos, types.DateTime64(9));
  }
  const [ticks, most] =
    physical === "INT32" ? [BigInt(bytes.readInt32LE()), 2n ** 31n - 1n] : [bytes.readBigInt64LE(), 2n ** 63n - 1n];
  return ticks === most ? "infinity" : ticks <= -most ? "-infinity" : spellTicks(ticks, spelled);
}

/** Nanoseconds reach the year 2262, and their extremes are the infinities. */
export function timeRange(type: DataType): IntegerLayout["range"] {
  const { range } = layoutOf(type) as IntegerLayout;
  return range.max === 2n ** 63n - 1n ? { min: 1n - range.max, max: range.max - 1n } : range;
}

/** Chooses the types of the time columns in a set of files, and remembers which proved too narrow. */
export class FarTimes {
  /** By path: how often the column was widened. */
  private readonly steps = new Map<string, number>();
  /** For the columns whose statistics do not show that all their values fit. */
  private readonly misfits = new Map<string, Int32Array>();
  /** A file has shown that the column is text, perhaps after others were opened. */
  hasChanged = false;

  constructor(private readonly declared: readonly NamedType[] | undefined) {}

  get mayWiden(): boolean {
    return this.misfits.size > 0;
  }

  fit(leaf: Leaf, { row_groups: groups }: FileMetaData): Leaf {
    const { type, physical, path, index } = leaf;
    if (!holdsTimes(type)) return leaf;
    const fitting = physical === "INT96" ? [type, types.DateTime64(6)] : [type];
    const mayBeText = !this.declared || findColumn(this.declared, path)?.type.kind === "String";
    const bounds = groups.flatMap(({ columns }) => {
      const chunk = columns[index]?.meta_data;
      return chunk ? [boundsOf(chunk, leaf)] : [];
    });
    const range = timeRange(type);
    const isFar = bounds.some(({ min, max }) => (min as number) < range.min || (max as number) > range.max);
    if (isFar && mayBeText && !this.steps.has(path)) {
      this.steps.set(path, fitting.length);
      this.hasChanged = true;
    }
    const step = this.steps.get(path) ?? 0;
    if (step >= fitting.length && mayBeText)
      return { ...leaf, type: withNullable(types.String, type.nullable), spelled: type };
    const fitted = { ...leaf, type: fitting[Math.min(step, fitting.length - 1)] };
    const isKnown = bounds.every(
      ({ min, max, mayHoldValue }) => !mayHoldValue || (min !== undefined && max !== undefined),
    );
    if (isKnown || step + 1 >= fitting.length + Number(mayBeText)) return fitted;
    const misfit = this.misfits.get(path) ?? new Int32Array(new SharedArrayBuffer(4));
    this.misfits.set(path, misfit);
    return { ...fitted, misfit };
  }

  /** After a failed scan. Tells whether any column has a wider type now. */
  widen(): boolean {
    const narrow = [...this.misfits].filter(([, misfit]) => Atomics.exchange(misfit, 0, 0));
    for (const [path] of narrow) this.steps.set(path, (this.steps.get(path) ?? 0) + 1);
    return narrow.length > 0;
  }
}
