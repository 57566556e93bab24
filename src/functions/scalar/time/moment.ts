/** Dates and timestamps inside a kernel, as the clocks of their zone show them. */
import { type CivilDate, civilFromDays, SECONDS_PER_DAY } from "../../../common/calendar.js";
import type { Conventions } from "../../../common/settings.js";
import { type TimeZone, timeZoneNamed } from "../../../common/time-zone.js";
import { emitCivilFromDays, emitDaysFromCivil, emitToInstant, emitToLocal } from "../../../kernels/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import type { I32 } from "../../../kernels/numbers.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { type DataType, type IntervalUnit, isDate, isTimestamp, scaleOf, types } from "../../../types/data-type.js";
import { powerOfTen } from "../../../types/layout.js";
import type { CallSite } from "../../definition.js";
import { constantText, expectAt } from "../arguments.js";
import { between } from "../numbers/numeric.js";

/** Wider than any date, and within what the calendar's kernels get right. */
const ANY_DAY = between(-10_000_000, 10_000_000);

export const ownZone = (type: DataType): string | undefined => (isTimestamp(type) ? type.timeZone : undefined);

export const zoneOf = (type: DataType, conventions: Conventions): TimeZone =>
  timeZoneNamed(ownZone(type) ?? conventions.timeZone);

export const daysOf = (year: I32, month: I32 | number, day: I32 | number): Integer => {
  const lift = (part: I32 | number): I32 => (typeof part === "number" ? year.fn.i32(part) : part);
  return Integer.of(emitDaysFromCivil(year, lift(month), lift(day)), ANY_DAY);
};

/** Each part is emitted when it is first asked for, so ask outside any branch. */
export class Moment {
  private split: { quotient: Integer; remainder: Integer } | undefined;
  private localSeconds: Integer | undefined;
  private date: CivilDate<I32> | undefined;

  constructor(
    readonly value: Pick<SqlValue, "type" | "integer">,
    readonly zone: TimeZone,
  ) {}

  get scale(): number {
    return scaleOf(this.value.type);
  }

  /** Whole seconds since 1970 in UTC. A date stands for its midnight. */
  get instant(): Integer {
    return isDate(this.value.type) ? emitToInstant(this.zone, this.local) : this.secondsAndTicks().quotient;
  }

  /** The ticks past the whole second. */
  get fraction(): Integer {
    return this.secondsAndTicks().remainder;
  }

  /** Seconds since 1970 on the zone's clocks. */
  get local(): Integer {
    const { type, integer } = this.value;
    this.localSeconds ??= isDate(type) ? integer.mul(SECONDS_PER_DAY) : emitToLocal(this.zone, this.instant);
    return this.localSeconds;
  }

  get days(): Integer {
    const { type, integer } = this.value;
    if (isDate(type)) return integer;
    if (this.zone.isUtc) return integer.floorDivide(BigInt(SECONDS_PER_DAY) * powerOfTen(this.scale)).quotient;
    return this.local.floorDivide(SECONDS_PER_DAY).quotient;
  }

  get secondOfDay(): Integer {
    return this.local.floorDivide(SECONDS_PER_DAY).remainder;
  }

  get civil(): CivilDate<I32> {
    this.date ??= emitCivilFromDays(this.days.toI32());
    return this.date;
  }

  /** With bounds as tight as the value's allow, so that it makes a small group key. */
  get year(): Integer {
    const { min, max } = this.days.range;
    return Integer.of(this.civil.year, between(civilFromDays(Number(min)).year, civilFromDays(Number(max)).year));
  }

  /** Months since the start of the year 0. */
  get months(): Integer {
    return this.year.mul(12).add(Integer.of(this.civil.month.sub(1), between(0, 11)));
  }

  /** Ticks since 1970 in UTC at any scale, rounded down. */
  ticks(scale: number): Integer {
    const own = isDate(this.value.type) ? this.instant : this.value.integer;
    const gained = scale - this.scale;
    return gained >= 0 ? own.mul(powerOfTen(gained)) : own.floorDivide(powerOfTen(-gained)).quotient;
  }

  private secondsAndTicks(): { quotient: Integer; remainder: Integer } {
    const { integer } = this.value;
    this.split ??= this.scale
      ? integer.floorDivide(powerOfTen(this.scale))
      : { quotient: integer, remainder: Integer.constant(integer.fn, 0) };
    return this.split;
  }
}

/** The argument that holds a date or timestamp, and the zone in which a function reads it. */
export type MomentArgument = Readonly<{
  /** After the cast that a string is given. */
  type: DataType;
  zone: TimeZone;
  /** The zone that a timestamp made from it carries in its type. */
  zoneName: string | undefined;
  of(value: SqlValue): Moment;
}>;

const DATE_ALONE = /^\d{4}-\d\d?-\d\d?$/;

/** Checks the argument at `index`, and the optional name of a zone at `zoneIndex`. */
export function momentArgument(site: CallSite, index: number, zoneIndex = Infinity): MomentArgument {
  const { type: given, constant } = site.args[index];
  if (given.kind !== "String") expectAt(site, index, "a date or a timestamp");
  const zoneName = constantText(site, zoneIndex) || ownZone(given);
  const zone = timeZoneNamed(zoneName ?? site.conventions.timeZone);
  const isStandard = site.conventions.semantics === "standard";
  const parsed =
    isStandard && DATE_ALONE.test(String(constant)) ? types.Date32 : types.DateTime64(isStandard ? 6 : 3, zoneName);
  return { type: given.kind === "String" ? parsed : given, zone, zoneName, of: (value) => new Moment(value, zone) };
}

/** How a unit is counted: in ticks of some scale, or in seconds, days or months. */
export type UnitSize = Readonly<{ base: "tick" | "second" | "day" | "month"; count: number; scale: number }>;

const unit = (base: UnitSize["base"], count: number, scale = 0): UnitSize => ({ base, count, scale });

export const UNIT_SIZES: Readonly<Record<IntervalUnit, UnitSize>> = {
  Nanosecond: unit("tick", 1, 9),
  Microsecond: unit("tick", 1, 6),
  Millisecond: unit("tick", 1, 3),
  Second: unit("second", 1),
  Minute: unit("second", 60),
  Hour: unit("second", 3600),
  Day: unit("day", 1),
  Week: unit("day", 7),
  Month: unit("month", 1),
  Quarter: unit("month", 3),
  Year: unit("month", 12),
};

export const isCalendarUnit = ({ base }: UnitSize): boolean => base === "day" || base === "month";
