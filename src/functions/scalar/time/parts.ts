/** The fields of dates and timestamps, and dates made from fields. */
import { fail } from "../../../common/errors.js";
import { didYouMean } from "../../../common/suggest.js";
import { emitDaysInMonth } from "../../../kernels/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import { type DataType, isDate, scaleOf, types } from "../../../types/data-type.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import {
  argumentsFrom,
  constantInteger,
  constantText,
  example,
  expect,
  expectAt,
  isStandard,
  named,
} from "../arguments.js";
import { sameAs } from "../define.js";
import { checkRange, fit, wrapInto } from "../numbers/numeric.js";
import { clockArgument } from "./clock.js";
import { isDuration, secondsIn } from "./durations.js";
import {
  day,
  dayOfYear,
  type Field,
  fractionAt,
  hour,
  isoWeek,
  isoYear,
  minute,
  month,
  quarter,
  second,
  weekday,
  weekdayFromSunday,
  weekUnder,
  wholePart,
  within,
  year,
} from "./fields.js";
import { daysOf, momentArgument } from "./moment.js";

/** Fields written one after another, each after the first in two digits. */
const digitsOf =
  (...fields: Field[]): Field =>
  (moment) =>
    fields.map((field) => field(moment)).reduce((whole, part) => whole.mul(100).add(part));

/** The hours that a field keeps its value at the least, with a margin for changes of the clocks. */
const STEADY_HOURS = new Map<Field, number>([
  ...[month, quarter].map((field) => [field, 26 * 24] as const),
  ...[day, dayOfYear, isoWeek, weekdayFromSunday].map((field) => [field, 20] as const),
]);

function steadyFor(field: Field, type: DataType): number | undefined {
  const hours = STEADY_HOURS.get(field);
  return hours && (isDate(type) ? Math.ceil(hours / 24) : hours * 3600 * 10 ** scaleOf(type));
}

function bindField(site: CallSite, type: DataType, field: Field, index = 0, zoneIndex = index + 1): ScalarBinding {
  const isOfClock = CLOCK_FIELDS.includes(field) && site.args.length === index + 1;
  const argument = (isOfClock && clockArgument(site, index)) || momentArgument(site, index, zoneIndex);
  return {
    type,
    argumentTypes: site.args.map((_, i) => (i === index ? argument.type : undefined)),
    bakedArguments: argumentsFrom(site, 0).filter((i) => i !== index),
    steadyFor: steadyFor(field, argument.type),
    emit: (_, args) => wrapInto(field(argument.of(args[index])), type),
  };
}

/** A Thursday, the 60th day of its year. */
const SAMPLE = "TIMESTAMP '2024-02-29 13:05:09.125'";
const { UInt8, UInt16, UInt32, UInt64, Int32, Int64 } = types;

function part(names: string, what: string, type: DataType, result: string, field: Field): ScalarFunction {
  const rises = /^to(ISO)?Year$|^toYYYYMM(DD)?$|^toRelative(Year|Quarter|Month)|SinceYearZero/.test(named(names).name);
  return {
    ...named(names),
    summary: `${what}, in the value's own zone or a given one.`,
    examples: example(`${named(names).name}(${SAMPLE})`, result),
    arity: [1, 2],
    bind: (site) => {
      if (!isStandard(site)) expectAt(site, 0, "a date or a timestamp");
      return { ...bindField(site, type, field), monotonic: rises ? "increasing" : undefined };
    },
  };
}

const STANDARD_FIELDS: Readonly<Record<string, Field>> = {
  ...{ year, quarter, month, day, hour, minute, second, week: isoWeek, isoyear: isoYear },
  ...{ doy: dayOfYear, dayofyear: dayOfYear, dayofmonth: day, dow: weekdayFromSunday, dayofweek: weekdayFromSunday },
  isodow: (moment) => weekday(moment).add(1),
  decade: (moment) => wholePart(moment.year, 10),
  century: (moment) => wholePart(moment.year.add(99), 100),
  millennium: (moment) => wholePart(moment.year.add(999), 1000),
  millisecond: (moment) => second(moment).mul(1000).add(fractionAt(moment, 3)),
  microsecond: (moment) => second(moment).mul(1_000_000).add(fractionAt(moment, 6)),
  timezone: (moment) => moment.local.sub(moment.instant),
};

const CLOCK_FIELDS = [hour, minute, second, STANDARD_FIELDS.millisecond, STANDARD_FIELDS.microsecond];

function bindEpoch(site: CallSite, index: number): ScalarBinding {
  const given = site.args[index];
  // The average of some differences is a float.
  if (isDuration(given) || given.type.kind === "Float")
    return sameAs(site.compose.call("toFloat64", secondsIn(site, given)));
  const argument = clockArgument(site, index) ?? momentArgument(site, index);
  const scale = scaleOf(argument.type);
  return {
    type: types.Float64,
    argumentTypes: index ? [undefined, argument.type] : [argument.type],
    bakedArguments: index ? [0] : undefined,
    monotonic: "increasing",
    emit: (_, args) =>
      argument
        .of(args[index])
        .ticks(scale)
        .toF64()
        .div(10 ** scale),
  };
}

function bindDatePart(site: CallSite): ScalarBinding {
  const written = constantText(site, 0) ?? "";
  const name = written.toLowerCase().replace(/s$/, "");
  if (name === "epoch") return bindEpoch(site, 1);
  if (!Object.hasOwn(STANDARD_FIELDS, name)) {
    const hint = didYouMean(name, ["epoch", ...Object.keys(STANDARD_FIELDS)]);
    fail("BAD_ARGUMENTS", `Unknown part of a date '${written}'`, { hint });
  }
  const rises = ["year", "isoyear", "decade", "century", "millennium"].includes(name);
  return { ...bindField(site, Int64, STANDARD_FIELDS[name], 1), monotonic: rises ? "increasing" : undefined };
}

function bindDayOfWeek(site: CallSite): ScalarBinding {
  const hasMode = site.args[1]?.type.kind === "Int";
  const mode = hasMode ? (constantInteger(site, 1, 0, 3) ?? 0) : 0;
  const field: Field = (moment) => (mode < 2 ? weekday : weekdayFromSunday)(moment).add(mode % 3 === 0 ? 1 : 0);
  return bindField(site, UInt8, field, 0, hasMode ? 2 : 1);
}

export const DAYS_BEFORE_1970 = 719_528;
const ISO_MODE = 3;

function bindWeek(site: CallSite, withYear: boolean): ScalarBinding {
  const mode = constantInteger(site, 1, 0, 9) ?? (isStandard(site) ? ISO_MODE : 0);
  const field: Field = (moment) => {
    const { year: own, week } = weekUnder(mode, withYear || mode >= 8 || (mode & 2) !== 0, moment);
    return withYear ? own.mul(100).add(week) : week;
  };
  return bindField(site, withYear ? UInt32 : UInt8, field, 0, 2);
}

function bindUnixTimestamp(site: CallSite): ScalarBinding {
  const type = isStandard(site) ? Int64 : UInt32;
  return bindField(site, type, (moment) => moment.instant);
}

function unixTicks(name: string, scale: number, result: string): ScalarFunction {
  return {
    ...named(name),
    summary: `The time since 1970 in UTC, in units of 10^-${scale} seconds.`,
    examples: example(`${named(name).name}(TIMESTAMP '1970-01-01 00:00:01.5')`, result),
    arity: 1,
    bind: (site) => {
      const argument = momentArgument(site, 0);
      return {
        type: Int64,
        argumentTypes: [argument.type],
        canFail: scale === 9,
        emit: (scope, [value]) => fit(scope, site, argument.of(value).ticks(scale), Int64),
      };
    },
  };
}

function bindMakeDate(site: CallSite, narrowType: DataType): ScalarBinding {
  expect(site, "a number");
  const byDayOfYear = site.args.length === 2;
  const type = isStandard(site) ? types.Date32 : narrowType;
  return {
    type,
    canFail: isStandard(site),
    argumentTypes: site.args.map((arg) => (arg.type.kind === "Int" ? undefined : Int64)),
    emit: (scope, args) => {
      const [y, ...rest] = args.map(({ integer }) => integer.max(0).min(10_000).toI32());
      const [m, d] = byDayOfYear ? [scope.fn.i32(1), ...rest] : rest;
      const days = byDayOfYear ? emitDaysInMonth(y, scope.fn.i32(2)).add(365 - 28) : emitDaysInMonth(y, m);
      const isDay = m
        .sub(1)
        .ltU(12)
        .and(d.sub(1).ltU(isStandard(site) || byDayOfYear ? days : 31));
      const isKnown = isStandard(site) ? isDay : isDay.and(y.ge(1900)).and(y.le(2299));
      const { value, ok } = checkRange(Integer.select(isKnown, daysOf(y, m, d), Integer.constant(scope.fn, 0)), type);
      if (isStandard(site)) scope.failIf(ok.and(isDay).not(), "BAD_ARGUMENTS", "The year, month and day make no date");
      return value;
    },
  };
}

export const datePartFunctions = (): ScalarFunction[] => [
  part("toYear year", "The year", UInt16, "2024", year),
  part("toQuarter quarter", "The quarter, from 1 to 4", UInt8, "1", quarter),
  part("toMonth month", "The month, from 1 to 12", UInt8, "2", month),
  part("toDayOfMonth day dayofmonth", "The day of the month", UInt8, "29", day),
  part("toDayOfYear dayofyear", "The day of the year, from 1", UInt16, "60", dayOfYear),
  part("toHour hour", "The hour, from 0 to 23", UInt8, "13", hour),
  part("toMinute minute", "The minute of the hour", UInt8, "5", minute),
  part("toSecond second", "The second of the minute", UInt8, "9", second),
  part("toMillisecond millisecond", "The millisecond of the second", UInt16, "125", (moment) => fractionAt(moment, 3)),
  part("toISOYear isoyear", "The year of the ISO 8601 week", UInt16, "2024", isoYear),
  part("toISOWeek weekofyear", "The number of the ISO 8601 week", UInt8, "9", isoWeek),
  part("toYYYYMM", "The year and month as one number", UInt32, "202402", digitsOf(year, month)),
  part("toYYYYMMDD", "The date as one number", UInt32, "20240229", digitsOf(year, month, day)),
  part(
    "toYYYYMMDDhhmmss",
    "The date and time as one number",
    UInt64,
    "20240229130509",
    digitsOf(year, month, day, hour, minute, second),
  ),
  part("toDaysInMonth", "The number of days in the month", UInt8, "29", ({ civil }) =>
    within(emitDaysInMonth(civil.year, civil.month), 28, 31),
  ),
  part("toRelativeYearNum", "The number of the year", UInt16, "2024", year),
  part("toRelativeQuarterNum", "The quarters since the year 0", UInt32, "8096", (moment) =>
    wholePart(moment.months, 3),
  ),
  part("toRelativeMonthNum", "The months since the year 0", UInt32, "24290", (moment) => moment.months.add(1)),
  part("toRelativeWeekNum", "The weeks since 1970", UInt32, "2826", (moment) =>
    wholePart(moment.days.add(7).sub(weekday(moment)), 7),
  ),
  part("toRelativeDayNum", "The days since 1970", UInt32, "19782", (moment) => moment.days),
  part("toRelativeHourNum", "The hours since 1970", UInt32, "474781", (moment) => wholePart(moment.instant, 3600)),
  part("toRelativeMinuteNum", "The minutes since 1970", UInt32, "28486865", (moment) => wholePart(moment.instant, 60)),
  part("toRelativeSecondNum", "The seconds since 1970", UInt32, "1709211909", (moment) => moment.instant),
  part("toYearNumSinceEpoch", "The years since 1970", UInt16, "54", (moment) => moment.year.sub(1970)),
  part("toMonthNumSinceEpoch", "The months since 1970", UInt32, "649", (moment) => moment.months.sub(12 * 1970)),
  part("toDaysSinceYearZero", "The days since the year 0", UInt32, "739310", (moment) =>
    moment.days.add(DAYS_BEFORE_1970),
  ),
  part("isodow", "The day of the week, from Monday as 1", UInt8, "4", STANDARD_FIELDS.isodow),
  part("decade", "The year without its last digit", UInt16, "202", STANDARD_FIELDS.decade),
  part("century", "The century", UInt8, "21", STANDARD_FIELDS.century),
  part("millennium", "The millennium", UInt8, "3", STANDARD_FIELDS.millennium),
  {
    ...named("toWeek week"),
    summary: "The number of the week, under one of MySQL's modes from 0 to 9. Without one it is ISO 8601's.",
    examples: example("toWeek(DATE '2021-01-01'), toWeek(DATE '2021-01-01', 0)", "53\t0"),
    arity: [1, 3],
    bind: (site) => bindWeek(site, false),
  },
  {
    ...named("toYearWeek yearweek"),
    summary: "The year of the week and its number, as one number. The modes are those of `toWeek`.",
    examples: example("toYearWeek(DATE '2021-01-01', 3)", "202053"),
    arity: [1, 3],
    bind: (site) => bindWeek(site, true),
  },
  part("timeZoneOffset", "The seconds that the clocks are ahead of UTC", Int32, "0", STANDARD_FIELDS.timezone),
  {
    ...named("toDayOfWeek dayofweek"),
    summary: "The day of the week. Modes 0 and 1 count from Monday as 1 and 0; modes 2 and 3 from Sunday as 0 and 1.",
    examples: example(`toDayOfWeek(${SAMPLE}), toDayOfWeek(${SAMPLE}, 3)`, "4\t5"),
    arity: [1, 3],
    bind: bindDayOfWeek,
  },
  {
    ...named("date_part datepart"),
    summary: "`EXTRACT(part FROM x)`, with PostgreSQL's names for the parts, such as `dow`, `doy` and `epoch`.",
    examples: example(`date_part('dow', ${SAMPLE}), EXTRACT(century FROM ${SAMPLE})`, "4\t21"),
    arity: [2, 3],
    bind: bindDatePart,
  },
  {
    name: "toUnixTimestamp",
    summary: "The whole seconds since 1970 in UTC.",
    examples: example("toUnixTimestamp(DATE '1970-01-02')", "86400"),
    arity: [1, 2],
    bind: bindUnixTimestamp,
  },
  {
    name: "epoch",
    summary:
      "The seconds since 1970 in UTC, with their fraction, or those in an interval or a difference of timestamps.",
    examples: example("epoch(TIMESTAMP '1970-01-01 00:01:00.5')", "60.5"),
    arity: 1,
    bind: (site) => bindEpoch(site, 0),
  },
  unixTicks("toUnixTimestamp64Second", 0, "1"),
  unixTicks("toUnixTimestamp64Milli epoch_ms", 3, "1500"),
  unixTicks("toUnixTimestamp64Micro epoch_us", 6, "1500000"),
  unixTicks("toUnixTimestamp64Nano epoch_ns", 9, "1500000000"),
  {
    ...named("makeDate make_date"),
    summary: "The date with a given year, month and day, or year and day of the year.",
    examples: example("makeDate(2024, 2, 29)", "2024-02-29"),
    arity: [2, 3],
    bind: (site) => bindMakeDate(site, types.Date),
  },
  {
    name: "makeDate32",
    summary: "As `makeDate`, as a Date32 under either semantics.",
    examples: example("makeDate32(1905, 6, 30)", "1905-06-30"),
    arity: [2, 3],
    bind: (site) => bindMakeDate(site, types.Date32),
  },
];
