/** The start of the unit of time that a date or timestamp lies in. */
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { fail } from "../../../common/errors.js";
import { emitDaysInMonth, emitToInstant } from "../../../kernels/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import { isTemporal } from "../../../types/common-type.js";
import { type DataType, type IntervalUnit, isDate, scaleOf, types } from "../../../types/data-type.js";
import { powerOfTen } from "../../../types/layout.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import {
  argumentsFrom,
  constantInteger,
  constantText,
  example,
  isStandard,
  named,
  wrongArgument,
} from "../arguments.js";
import { sameAs } from "../define.js";
import { between, fit, wraps } from "../numbers/numeric.js";
import { DAYS_AFTER_MONDAY, unitNamed } from "./arithmetic.js";
import { isoYear } from "./fields.js";
import { daysOf, type Moment, type MomentArgument, momentArgument, UNIT_SIZES } from "./moment.js";

/** A day, or an instant in ticks of some scale. */
type Rounded = Readonly<{ days: Integer } | { ticks: Integer; scale: number }>;
type Rounding = (moment: Moment) => Rounded;

const downTo = (value: Integer, step: number | bigint, ahead = 0): Integer =>
  value.add(ahead).floorDivide(step).quotient.mul(step).sub(ahead);

function startOfMonths(moment: Moment, months: number): Integer {
  const { civil } = moment;
  if (months === 1) return moment.days.sub(Integer.of(civil.day.sub(1), between(0, 30)));
  if (months === 12) return daysOf(civil.year, 1, 1);
  if (12 % months === 0) return daysOf(civil.year, civil.month.sub(civil.month.sub(1).remU(months)), 1);
  // Several years count from the year 0, and other runs of months from 1900.
  const { quotient, remainder } = downTo(moment.months, months, months % 12 ? -12 * 1900 : 0).floorDivide(12);
  return daysOf(quotient.toI32(), remainder.toI32().add(1), 1);
}

function roundingTo(unit: IntervalUnit, count = 1): Rounding {
  const size = UNIT_SIZES[unit];
  const step = size.count * count;
  return (moment) => {
    if (size.base === "month") return { days: startOfMonths(moment, step) };
    // Runs of weeks count from the first Monday of 1970.
    if (size.base === "day") return { days: downTo(moment.days, step, unit === "Week" ? DAYS_AFTER_MONDAY - 7 : 0) };
    if (size.base === "tick") return { ticks: downTo(moment.ticks(size.scale), step), scale: size.scale };
    const dividesDay = SECONDS_PER_DAY % step === 0;
    if (moment.zone.isUtc && dividesDay) return { ticks: downTo(moment.instant, step), scale: 0 };
    const clock = unit === "Hour" ? moment.secondOfDay : dividesDay ? moment.local : moment.instant;
    const passed = clock.floorDivide(step).remainder;
    const isOnClocks = unit === "Hour" && count > 1;
    return {
      ticks: isOnClocks ? emitToInstant(moment.zone, moment.local.sub(passed)) : moment.instant.sub(passed),
      scale: 0,
    };
  };
}

/** ClickHouse's types are narrow, so under standard semantics a wide argument gives a wide result. */
const dateType = (site: CallSite): DataType => (isStandard(site) ? types.Date32 : types.Date);

function secondsType(site: CallSite, { type, zoneName }: MomentArgument): DataType {
  return isStandard(site) && type.kind !== "DateTime" ? types.DateTime64(0, zoneName) : types.DateTime(zoneName);
}

function typeFor(site: CallSite, argument: MomentArgument, unit: IntervalUnit): DataType {
  const { base, scale } = UNIT_SIZES[unit];
  const keepsScale = isStandard(site) || !/Interval|Trunc/.test(site.name);
  if (base === "tick")
    return types.DateTime64(Math.max(scale, keepsScale ? scaleOf(argument.type) : 0), argument.zoneName);
  return base === "month" || unit === "Week" ? dateType(site) : secondsType(site, argument);
}

function bindRounding(
  site: CallSite,
  index: number,
  argument: MomentArgument,
  type: DataType,
  round: Rounding,
): ScalarBinding {
  const inType = (rounded: Rounded): Integer => {
    if ("ticks" in rounded) return rounded.ticks.mul(powerOfTen(scaleOf(type) - rounded.scale));
    if (isDate(type)) return rounded.days;
    return emitToInstant(argument.zone, rounded.days.mul(SECONDS_PER_DAY)).mul(powerOfTen(scaleOf(type)));
  };
  const mayWrap = wraps(type, site.conventions);
  const isNarrow = argument.type.kind === "DateTime" || (argument.type.kind === "Date" && isDate(type));
  return {
    type,
    canFail: !mayWrap,
    monotonic: !mayWrap || isNarrow ? "increasing" : undefined,
    argumentTypes: site.args.map((_, i) => (i === index ? argument.type : undefined)),
    bakedArguments: argumentsFrom(site, 0).filter((i) => i !== index),
    emit: (scope, args) => {
      const value = inType(round(argument.of(args[index])));
      return fit(
        scope,
        site,
        mayWrap && (isNarrow || site.name === "toStartOfWeek") && type.kind !== "Date32" ? value.max(0) : value,
        type,
      );
    },
  };
}

const LONG_UNITS = new Map([
  ["decade", 10],
  ["century", 100],
  ["millennium", 1000],
]);

function bindDateTrunc(site: CallSite): ScalarBinding {
  const written = constantText(site, 0) ?? "";
  const years = LONG_UNITS.get(written.toLowerCase());
  const unit = years ? "Year" : unitNamed(written);
  const argument = momentArgument(site, 1, 2);
  const { type: given, zoneName } = argument;
  const { base, scale } = UNIT_SIZES[unit];
  const wide = types.DateTime64(Math.max(scale, scaleOf(given)), zoneName);
  let type = typeFor(site, argument, unit);
  if (isStandard(site) && isDate(given) && (base === "day" || base === "month")) type = types.Date32;
  else if (isStandard(site)) type = given.kind === "DateTime" && !scale ? types.DateTime(zoneName) : wide;
  else if (given.kind === "DateTime64" || given.kind === "Date32")
    type = isDate(type) ? types.Date32 : types.DateTime64(scale, zoneName);
  return bindRounding(site, 1, argument, type, roundingTo(unit, years));
}

const MOST_UNITS = 10 ** 12;

function fromOrigin({ compose, args: [value, step, origin, ...zone] }: CallSite, unit: IntervalUnit): Argument {
  const stepsFrom = (start: Argument): Argument => {
    const passed = compose.call("age", compose.literal(unit), start, value, ...zone);
    const whole = compose.call(
      "minus",
      passed,
      compose.call("positiveModulo", passed, compose.cast(step, types.Int64)),
    );
    return compose.call(`add${unit}s`, start, whole, ...(isDate(start.type) ? [] : zone));
  };
  // Whole units are counted toward zero, which before the origin may be one step too few.
  const start = stepsFrom(origin);
  return compose.call("if", compose.call("greater", start, value), compose.call("minus", start, step), start);
}

function bindInterval(site: CallSite): ScalarBinding {
  const { type, constant } = site.args[1];
  if (type.kind !== "Interval") wrongArgument(site, 1, "an interval");
  if (constant === undefined) fail("ILLEGAL_COLUMN", `The interval of ${site.name} must be constant`);
  const count = Number(constant);
  if (count <= 0 || count > MOST_UNITS) fail("ARGUMENT_OUT_OF_BOUND", `The interval of ${site.name} is ${count} units`);
  if (site.args[2] && isTemporal(site.args[2].type)) return sameAs(fromOrigin(site, type.unit));
  const argument = momentArgument(site, 0, 2);
  return bindRounding(site, 0, argument, typeFor(site, argument, type.unit), roundingTo(type.unit, count));
}

const SAMPLE = "TIMESTAMP '2024-05-15 13:47:09.125'";

function startOf(name: string, unit: IntervalUnit, count: number, result: string): ScalarFunction {
  const what = count === 1 ? unit.toLowerCase() : `${count} ${unit.toLowerCase()}s`;
  return {
    name,
    summary: `The start of the ${what} that a value lies in, in its own zone or a given one.`,
    examples: example(`${name}(${SAMPLE})`, result),
    arity: [1, 2],
    bind: (site) => {
      const argument = momentArgument(site, 0, 1);
      const keepsScale = unit === "Second" && argument.type.kind === "DateTime64";
      const type = keepsScale
        ? types.DateTime64(scaleOf(argument.type), argument.zoneName)
        : typeFor(site, argument, unit);
      return bindRounding(site, 0, argument, type, roundingTo(unit, count));
    },
  };
}

function bindDay(site: CallSite, zoneIndex: number, dayOf: (moment: Moment) => Integer): ScalarBinding {
  return bindRounding(site, 0, momentArgument(site, 0, zoneIndex), dateType(site), (moment) => ({
    days: dayOf(moment),
  }));
}

function bindWeekDay(site: CallSite, daysIn: number): ScalarBinding {
  const startsOnMonday = (constantInteger(site, 1, 0, 9) ?? 0) % 2 === 1;
  return bindDay(site, 2, ({ days }) => downTo(days, 7, DAYS_AFTER_MONDAY + (startsOnMonday ? 0 : 1)).add(daysIn));
}

export const dateRoundingFunctions = (): ScalarFunction[] => [
  startOf("toStartOfYear", "Year", 1, "2024-01-01"),
  startOf("toStartOfQuarter", "Quarter", 1, "2024-04-01"),
  startOf("toStartOfMonth", "Month", 1, "2024-05-01"),
  startOf("toMonday", "Week", 1, "2024-05-13"),
  startOf("toStartOfDay", "Day", 1, "2024-05-15 00:00:00"),
  startOf("toStartOfHour", "Hour", 1, "2024-05-15 13:00:00"),
  startOf("timeSlot", "Minute", 30, "2024-05-15 13:30:00"),
  startOf("toStartOfFifteenMinutes", "Minute", 15, "2024-05-15 13:45:00"),
  startOf("toStartOfTenMinutes", "Minute", 10, "2024-05-15 13:40:00"),
  { ...startOf("toStartOfFiveMinutes", "Minute", 5, "2024-05-15 13:45:00"), aliases: ["toStartOfFiveMinute"] },
  startOf("toStartOfMinute", "Minute", 1, "2024-05-15 13:47:00"),
  startOf("toStartOfSecond", "Second", 1, "2024-05-15 13:47:09.000000"),
  startOf("toStartOfMillisecond", "Millisecond", 1, "2024-05-15 13:47:09.125000"),
  startOf("toStartOfMicrosecond", "Microsecond", 1, "2024-05-15 13:47:09.125000"),
  startOf("toStartOfNanosecond", "Nanosecond", 1, "2024-05-15 13:47:09.125000000"),
  {
    name: "toStartOfWeek",
    summary: "The first day of the week: Sunday, or Monday with an odd mode.",
    examples: example(`toStartOfWeek(${SAMPLE}), toStartOfWeek(${SAMPLE}, 1)`, "2024-05-12\t2024-05-13"),
    arity: [1, 3],
    bind: (site) => bindWeekDay(site, 0),
  },
  {
    name: "toLastDayOfWeek",
    summary: "The last day of the week: Saturday, or Sunday with an odd mode.",
    examples: example(`toLastDayOfWeek(${SAMPLE})`, "2024-05-18"),
    arity: [1, 3],
    bind: (site) => bindWeekDay(site, 6),
  },
  {
    ...named("toLastDayOfMonth last_day"),
    summary: "The last day of the month.",
    examples: example("toLastDayOfMonth(DATE '2100-02-10')", "2100-02-28"),
    arity: [1, 2],
    bind: (site) => bindDay(site, 1, ({ civil: { year, month } }) => daysOf(year, month, emitDaysInMonth(year, month))),
  },
  {
    name: "toStartOfISOYear",
    summary: "The Monday that starts the first ISO 8601 week of the year.",
    examples: example("toStartOfISOYear(DATE '2021-01-01')", "2019-12-30"),
    arity: [1, 2],
    bind: (site) => bindDay(site, 1, (moment) => downTo(daysOf(isoYear(moment).toI32(), 1, 4), 7, DAYS_AFTER_MONDAY)),
  },
  {
    ...named("dateTrunc date_trunc"),
    summary: "The start of the named unit that a value lies in. Weeks start on Monday.",
    examples: example(`date_trunc('month', ${SAMPLE})`, "2024-05-01 00:00:00.000000"),
    arity: [2, 3],
    bind: bindDateTrunc,
  },
  {
    ...named("time_bucket date_bin"),
    summary: "As `toStartOfInterval`, with the interval first.",
    examples: example(`time_bucket(INTERVAL 6 HOUR, ${SAMPLE})`, "2024-05-15 12:00:00"),
    arity: [2, 3],
    bind: ({ compose, args: [a, b, ...rest] }) =>
      sameAs(compose.call("toStartOfInterval", ...(a.type.kind === "Interval" ? [b, a] : [a, b]), ...rest)),
  },
  {
    name: "toStartOfInterval",
    summary: "Rounds down to a multiple of an interval, perhaps counted from a given origin.",
    examples: example(`toStartOfInterval(${SAMPLE}, INTERVAL 20 MINUTE)`, "2024-05-15 13:40:00"),
    arity: [2, 4],
    bind: bindInterval,
  },
];
