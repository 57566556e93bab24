import { allocate, PROCESS } from "../columns/allocator.js";
import { type Address, arena } from "../columns/arena.js";
import { type CivilDate, CYCLE_DAYS, CYCLE_YEARS, daysInMonth, SECONDS_PER_DAY } from "../common/calendar.js";
import { PERIOD_BITS, type TimeZone } from "../common/time-zone.js";
import { defineRoutine, type Routine } from "./builder.js";
import { Integer } from "./integer.js";
import { lookupTable } from "./lookup-table.js";
import type { I32 } from "./numbers.js";

/**
 * The kernel forms of `common/calendar.ts` and `common/time-zone.ts`. They never trap, and are right for the years
 * -32,000 to 1,000,000. Inside them a year starts in March, so that the leap day is its last, and days count from
 * whole cycles before the year 0, so that all divisions are unsigned.
 */
const BIAS_CYCLES = 82;
const BIAS_YEARS = BIAS_CYCLES * CYCLE_YEARS;
const BIAS_DAYS = BIAS_CYCLES * CYCLE_DAYS + 719_468;
const FOUR_YEARS_DAYS = 1461;
const FIVE_MONTHS_DAYS = 153;

export function emitDaysFromCivil(year: I32, month: I32, day: I32): I32 {
  const isEarly = month.leU(2);
  const years = year.add(BIAS_YEARS).sub(isEarly);
  const months = month.add(isEarly.mul(12)).sub(3);
  const centuries = years.divU(100);
  const beforeYear = years.mul(FOUR_YEARS_DAYS).shrU(2).sub(centuries).add(centuries.shrU(2));
  return beforeYear.add(months.mul(FIVE_MONTHS_DAYS).add(2).divU(5)).add(day.sub(1 + BIAS_DAYS));
}

function computeCivil(days: I32): CivilDate<I32> {
  const quarterDays = days.add(BIAS_DAYS).shl(2).or(3);
  const centuries = quarterDays.divU(CYCLE_DAYS);
  const inCentury = quarterDays.sub(centuries.mul(CYCLE_DAYS)).or(3);
  const years = inCentury.divU(FOUR_YEARS_DAYS);
  const dayOfYear = inCentury.sub(years.mul(FOUR_YEARS_DAYS)).shrU(2);
  const fifths = dayOfYear.mul(5).add(2);
  const months = fifths.divU(FIVE_MONTHS_DAYS);
  const isEarly = months.geU(10);
  return {
    year: centuries.mul(100).add(years).add(isEarly).sub(BIAS_YEARS),
    month: months.add(3).sub(isEarly.mul(12)),
    day: fifths.sub(months.mul(FIVE_MONTHS_DAYS)).divU(5).add(1),
  };
}

/** The days from 1970 to 2059. */
const LISTED_DAYS = 32_768;
const [YEAR_SHIFT, MONTH_SHIFT] = [9, 5];

const listedDates = lookupTable(() => {
  const dates = new Int32Array(LISTED_DAYS + 31);
  for (let [months, days] = [12 * 1970, 0]; days < LISTED_DAYS; months++) {
    const [year, month] = [Math.floor(months / 12), (months % 12) + 1];
    const length = daysInMonth(year, month);
    for (let day = 1; day <= length; day++) dates[days++] = (year << YEAR_SHIFT) | (month << MONTH_SHIFT) | day;
  }
  return dates;
});

/** One load takes a fifth of the time of the divisions, and the days in use stay in the cache. */
export function emitCivilFromDays(days: I32): CivilDate<I32> {
  const packed = days.fn.choose(
    days.ltU(LISTED_DAYS),
    () => days.shl(2).add(listedDates()).load("i32"),
    () => {
      const { year, month, day } = computeCivil(days);
      return year.shl(YEAR_SHIFT).or(month.shl(MONTH_SHIFT)).or(day);
    },
  );
  return { year: packed.shr(YEAR_SHIFT), month: packed.shrU(MONTH_SHIFT).and(15), day: packed.and(31) };
}

export function emitDaysInMonth(year: I32, month: I32): I32 {
  const biased = year.add(BIAS_YEARS);
  const isLeap = biased.and(biased.remU(100).isZero().select(year.fn.i32(15), year.fn.i32(3))).isZero();
  return month.eq(2).select(isLeap.add(28), month.xor(month.shrU(3)).and(1).add(30));
}

/** 0 for Monday to 6 for Sunday. */
export const emitWeekday = (days: I32): I32 => days.add(BIAS_DAYS + 2).remU(7);

/** Each thread keeps the periods that it has met in a direct-mapped table for each zone. This covers 68 years. */
const TABLE_ENTRIES = 8192;
const ENTRY_BYTES = 16;
const [INDEX, CHANGE_AT, BEFORE, AFTER] = [0, 4, 8, 12];
const NO_PERIOD = -(2 ** 31);
const OFFSETS = { min: BigInt(-SECONDS_PER_DAY), max: BigInt(SECONDS_PER_DAY) };

type OffsetRoutine = Routine<readonly ["i64"], readonly ["i32"]>;
const offsetRoutines = new Map<TimeZone, OffsetRoutine>();

function defineOffsetRoutine(zone: TimeZone): OffsetRoutine {
  const table = allocate(PROCESS, TABLE_ENTRIES * ENTRY_BYTES);
  arena.i32.fill(NO_PERIOD, table / 4, (table + TABLE_ENTRIES * ENTRY_BYTES) / 4);
  const fillEntry = (entry: Address, index: number): undefined => {
    const { changeAt, before, after } = zone.period(index | 0);
    arena.i32.set([index, changeAt, before, after], entry / 4);
  };
  return defineRoutine(["i64"], ["i32"], (fn, instant) => {
    const index = instant.shr(PERIOD_BITS).toI32();
    const slot = index.and(TABLE_ENTRIES - 1);
    const entry = slot.mul(ENTRY_BYTES).add(table);
    fn.when(entry.load("i32", INDEX).ne(index), () => fn.callHost(fillEntry, entry, index));
    const inPeriod = instant.toI32().and(2 ** PERIOD_BITS - 1);
    return [inPeriod.lt(entry.load("i32", CHANGE_AT)).select(entry.load("i32", BEFORE), entry.load("i32", AFTER))];
  });
}

/** These three take and give whole seconds. The kernel's key must name the zone. For UTC they emit nothing. */
export function emitOffsetAt(zone: TimeZone, instant: Integer): Integer {
  if (zone.isUtc) return Integer.constant(instant.fn, 0);
  const routine = offsetRoutines.get(zone) ?? defineOffsetRoutine(zone);
  offsetRoutines.set(zone, routine);
  return Integer.of(instant.fn.call(routine, instant.toI64())[0], OFFSETS);
}

export function emitToLocal(zone: TimeZone, instant: Integer): Integer {
  return zone.isUtc ? instant : instant.add(emitOffsetAt(zone, instant));
}

export function emitToInstant(zone: TimeZone, local: Integer): Integer {
  if (zone.isUtc) return local;
  const before = emitOffsetAt(zone, local.sub(SECONDS_PER_DAY));
  const after = emitOffsetAt(zone, local.add(SECONDS_PER_DAY));
  const holds = (offset: Integer): I32 => emitOffsetAt(zone, local.sub(offset)).eq(offset);
  const isAfter = local.fn.choose(
    before.eq(after),
    () => local.fn.i32(0),
    () => holds(before).not().and(holds(after)),
  );
  return local.sub(Integer.select(isAfter, after, before));
}
