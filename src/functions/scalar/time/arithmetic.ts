/** Intervals, moving dates and timestamps by them, and the distance between two. */
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { fail } from "../../../common/errors.js";
import { didYouMean } from "../../../common/suggest.js";
import { emitDaysInMonth, emitToInstant } from "../../../kernels/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import { isNumeric, isTemporal } from "../../../types/common-type.js";
import {
  bare,
  type DataType,
  type IntervalUnit,
  intervalUnits,
  isDate,
  isTime,
  sameBareType,
  scaleOf,
  types,
} from "../../../types/data-type.js";
import { powerOfTen } from "../../../types/layout.js";
import type { Value } from "../../../types/value.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import {
  argumentsFrom,
  constantText,
  example,
  expectAt,
  isInteger,
  isStandard,
  named,
  wrongArguments,
} from "../arguments.js";
import { over, sameAs } from "../define.js";
import { fit, wraps } from "../numbers/numeric.js";
import { bindClockShift, clockArgument } from "./clock.js";
import { intervalsIn, isInterval } from "./durations.js";
import {
  daysOf,
  isCalendarUnit,
  Moment,
  type MomentArgument,
  momentArgument,
  UNIT_SIZES,
  type UnitSize,
  zoneOf,
} from "./moment.js";

const ABBREVIATIONS: Readonly<Record<string, IntervalUnit>> = {
  ...{ ns: "Nanosecond", us: "Microsecond", u: "Microsecond", ms: "Millisecond", ss: "Second", s: "Second" },
  ...{ mi: "Minute", n: "Minute", hh: "Hour", h: "Hour", dd: "Day", d: "Day", wk: "Week", ww: "Week" },
  ...{ mm: "Month", m: "Month", qq: "Quarter", q: "Quarter", yyyy: "Year", yy: "Year" },
};

export function unitNamed(text: string): IntervalUnit {
  const word = text.toLowerCase();
  const names = intervalUnits.map((unit) => unit.toLowerCase());
  return (
    intervalUnits[names.indexOf(word.replace(/s$/, ""))] ??
    (Object.hasOwn(ABBREVIATIONS, word) ? ABBREVIATIONS[word] : undefined) ??
    fail("BAD_ARGUMENTS", `Unknown unit of time '${text}'`, { hint: didYouMean(word, names) })
  );
}

/** The type that can show a step of this size. */
function shiftedType(site: CallSite, type: DataType, size: UnitSize, zoneName: string | undefined): DataType {
  if (isDate(type) && isCalendarUnit(size)) return bare(type);
  if (isDate(type) && size.scale > 0 && !isStandard(site)) wrongArguments(site, "a date has no fractions of a second");
  const isNarrow = type.kind === "DateTime" || (type.kind === "Date" && !isStandard(site));
  if (isNarrow && size.scale === 0) return types.DateTime(zoneName);
  const ownScale = type.kind === "Date32" || type.kind === "Date" ? (isStandard(site) ? 6 : 3) : scaleOf(type);
  return types.DateTime64(Math.max(ownScale, size.scale), zoneName);
}

/** More than leads from any date to any other, so a larger step overflows all the same. */
const MOST_MONTHS = 12 * 20_000;
const MOST_DAYS = 31 * MOST_MONTHS;

function shiftDays(moment: Moment, { base }: UnitSize, amount: Integer): Integer {
  if (base === "day") return moment.days.add(amount.max(-MOST_DAYS).min(MOST_DAYS));
  const { quotient, remainder } = moment.months.add(amount.max(-MOST_MONTHS).min(MOST_MONTHS)).floorDivide(12);
  const [year, month] = [quotient.toI32(), remainder.toI32().add(1)];
  return daysOf(year, month, moment.civil.day.minU(emitDaysInMonth(year, month)));
}

/** Days and months keep the time on the zone's clocks; shorter units are exact durations. */
function shift(moment: Moment, size: UnitSize, count: Integer, type: DataType): Integer {
  const scale = scaleOf(type);
  const amount = count.mul(size.count);
  if (!isCalendarUnit(size)) return moment.ticks(scale).add(amount.mul(powerOfTen(scale - size.scale)));
  const days = shiftDays(moment, size, amount);
  if (isDate(type)) return days;
  const instant = emitToInstant(moment.zone, days.mul(SECONDS_PER_DAY).add(moment.secondOfDay));
  return instant.mul(powerOfTen(scale)).add(moment.fraction);
}

type Step = Readonly<{ size: UnitSize; count(given: Integer): Integer }>;

function bindSteps(site: CallSite, start: MomentArgument, momentIndex: number, steps: readonly Step[]): ScalarBinding {
  const stepTypes: DataType[] = [];
  for (const { size } of steps) stepTypes.push(shiftedType(site, stepTypes.at(-1) ?? start.type, size, start.zoneName));
  const type = stepTypes[stepTypes.length - 1];
  const keepsOrder = isDate(type) || steps.every(({ size }) => !isCalendarUnit(size));
  const isSteady = site.args[1 - momentIndex].constant !== undefined && keepsOrder && !wraps(type, site.conventions);
  return {
    type,
    canFail: true,
    monotonic: isSteady ? "increasing" : undefined,
    argumentTypes: momentIndex === 0 ? [start.type] : [undefined, start.type],
    emit: (scope, args) => {
      let moment = start.of(args[momentIndex]);
      for (const [i, { size, count }] of steps.entries()) {
        const moved = shift(moment, size, count(args[1 - momentIndex].integer), stepTypes[i]);
        moment = new Moment({ type: stepTypes[i], integer: fit(scope, site, moved, stepTypes[i]) }, start.zone);
      }
      return moment.value.integer;
    },
  };
}

/** Seconds with a fraction, such as a difference of timestamps. */
function bindFractionalShift(site: CallSite, start: MomentArgument, momentIndex: number, sign: 1 | -1): ScalarBinding {
  if (isDate(start.type)) wrongArguments(site, "a date moves by whole days");
  const size = scaleOf(start.type) > 6 ? UNIT_SIZES.Nanosecond : UNIT_SIZES.Microsecond;
  const binding = bindSteps(site, start, momentIndex, [{ size, count: (count) => (sign < 0 ? count.neg() : count) }]);
  const seconds = types.Decimal(12 + size.scale, size.scale);
  return { ...binding, argumentTypes: momentIndex === 0 ? [undefined, seconds] : [seconds] };
}

function bindShift(site: CallSite, momentIndex: number, sign: 1 | -1): ScalarBinding | undefined {
  const { type: by, constant } = site.args[1 - momentIndex];
  const intervals = intervalsIn(by);
  const given = site.args[momentIndex].type;
  if (isTime(given)) return bindClockShift(site, momentIndex, sign);
  if (!(isTemporal(given) && isNumeric(by)) && !(intervals && (isTemporal(given) || given.kind === "String"))) {
    return undefined;
  }
  const start = momentArgument(site, momentIndex);
  if (by.kind === "Tuple" && intervals) {
    if (constant === undefined) fail("ILLEGAL_COLUMN", "An interval of several units must be constant");
    const steps = intervals.map(({ unit }, i) => ({
      size: UNIT_SIZES[unit],
      count: ({ fn }: Integer) => Integer.constant(fn, BigInt(sign) * (constant as bigint[])[i]),
    }));
    return { ...bindSteps(site, start, momentIndex, steps), bakedArguments: [1 - momentIndex] };
  }
  if (!intervals && !isInteger(by) && isStandard(site)) return bindFractionalShift(site, start, momentIndex, sign);
  const size = UNIT_SIZES[intervals?.[0].unit ?? (isDate(given) ? "Day" : "Second")];
  const binding = bindSteps(site, start, momentIndex, [{ size, count: (count) => (sign < 0 ? count.neg() : count) }]);
  if (intervals || isInteger(by)) return binding;
  return { ...binding, argumentTypes: momentIndex === 0 ? [undefined, types.Int64] : [types.Int64] };
}

function bindDifference(site: CallSite): ScalarBinding {
  const [a, b] = [momentArgument(site, 0), momentArgument(site, 1)];
  if (isDate(a.type) && isDate(b.type)) return { type: types.Int32, emit: (_, [x, y]) => x.integer.sub(y.integer) };
  const scale = Math.max(scaleOf(a.type), scaleOf(b.type));
  const wholeType = isStandard(site) || a.type.kind !== b.type.kind || a.type.kind !== "DateTime" ? "Int64" : "Int32";
  const type = scale ? types.Decimal(scale > 6 ? 38 : 18, scale) : types[wholeType];
  const { zone } = isDate(a.type) ? b : a;
  return {
    type,
    emit: (scope, [x, y]) =>
      fit(scope, site, new Moment(x, zone).ticks(scale).sub(new Moment(y, zone).ticks(scale)), type),
  };
}

function bindIntervalSum(site: CallSite, sign: 1 | -1): ScalarBinding | undefined {
  const [a, b] = site.args.map(({ type }) => type);
  const [first, second] = [intervalsIn(a), intervalsIn(b)];
  if (!first || !second) return undefined;
  if (isInterval(a) && sameBareType(a, b)) {
    const type = bare(a);
    return { type, canFail: true, emit: (scope, [x, y]) => fit(scope, site, x.integer.add(y.integer.mul(sign)), type) };
  }
  const amounts = (value: Value): bigint[] => [value].flat() as bigint[];
  return {
    type: types.Tuple([...first, ...second].map(bare)),
    evaluate: (x: Value, y: Value) => [...amounts(x), ...amounts(y).map((amount) => BigInt(sign) * amount)],
  };
}

/** The moment at which the clocks show that time on that date. */
function bindDateAtTime(site: CallSite): ScalarBinding | undefined {
  const [date, time] = [isDate, isTime].map((is) => site.args.find(({ type }) => is(type)));
  if (!date || !time) return undefined;
  const zone = zoneOf(date.type, site.conventions);
  const scale = scaleOf(time.type);
  const type = types.DateTime64(Math.max(scale, 6));
  return over(site, [date, time], {
    type,
    canFail: true,
    emit: (scope, [day, ticks]) => {
      const { quotient, remainder } = ticks.integer.floorDivide(10 ** scale);
      const instant = emitToInstant(zone, day.integer.mul(SECONDS_PER_DAY).add(quotient));
      const sum = instant.mul(powerOfTen(scale)).add(remainder);
      return fit(scope, site, sum.mul(powerOfTen(type.scale - scale)), type);
    },
  });
}

/** The operators on dates, timestamps and intervals. Gives undefined for operands that have none. */
export function bindTimeArithmetic(name: "plus" | "minus" | "multiply", site: CallSite): ScalarBinding | undefined {
  const [a, b] = site.args.map(({ type }) => type);
  if (name === "plus") {
    return bindDateAtTime(site) ?? bindShift(site, 0, 1) ?? bindShift(site, 1, 1) ?? bindIntervalSum(site, 1);
  }
  if (name === "minus") {
    return isTemporal(a) && isTemporal(b)
      ? bindDifference(site)
      : (bindShift(site, 0, -1) ?? bindIntervalSum(site, -1));
  }
  if (!(isInterval(a) && isInteger(b)) && !(isInteger(a) && isInterval(b))) return undefined;
  const type = bare(isInterval(a) ? a : b);
  return { type, canFail: true, emit: (scope, [x, y]) => fit(scope, site, x.integer.mul(y.integer), type) };
}

/** 1970-01-01 was three days after a Monday. */
export const DAYS_AFTER_MONDAY = 3;

/** The number of the unit that a moment lies in, counted from any fixed one. */
function unitNumber(moment: Moment, size: UnitSize): Integer {
  if (size.base === "tick") return moment.ticks(size.scale);
  if (size.base === "month") return moment.months.floorDivide(size.count).quotient;
  if (size.base === "day") return moment.days.add(DAYS_AFTER_MONDAY).floorDivide(size.count).quotient;
  const intoUnit = moment.local.floorDivide(size.count).remainder;
  return moment.instant.sub(intoUnit).floorDivide(size.count).quotient;
}

function wholeUnitsBetween(from: Moment, to: Moment, size: UnitSize): Integer {
  const scale = Math.max(from.scale, to.scale, size.scale);
  const second = powerOfTen(scale);
  if (!isCalendarUnit(size)) {
    const unit = BigInt(size.count) * powerOfTen(scale - size.scale);
    return to.ticks(scale).sub(from.ticks(scale)).divide(unit).quotient;
  }
  // Every month counts as 32 days here, which keeps the order of the moments within it.
  const day = BigInt(SECONDS_PER_DAY) * second;
  const place = (moment: Moment): Integer => {
    const dayOfMonth = (): Integer => Integer.of(moment.civil.day, { min: 1n, max: 31n });
    const days = size.base === "day" ? moment.days : moment.months.mul(32).add(dayOfMonth());
    const fraction = moment.fraction.mul(powerOfTen(scale - moment.scale));
    return days.mul(day).add(moment.secondOfDay.mul(second)).add(fraction);
  };
  const unit = day * BigInt(size.count * (size.base === "day" ? 1 : 32));
  return place(to).sub(place(from)).divide(unit).quotient;
}

function bindDistance(site: CallSite, measure: (from: Moment, to: Moment, size: UnitSize) => Integer): ScalarBinding {
  const size = UNIT_SIZES[unitNamed(constantText(site, 0) ?? "")];
  const areTimes = !isCalendarUnit(size) && site.args.length === 3 && [1, 2].every((i) => isTime(site.args[i].type));
  const [from, to] = [1, 2].map((i) => (areTimes && clockArgument(site, i)) || momentArgument(site, i, 3));
  return {
    type: types.Int64,
    argumentTypes: [undefined, from.type, to.type],
    bakedArguments: [0, ...argumentsFrom(site, 3)],
    canFail: size.scale === 9,
    emit: (scope: EmitScope, [, a, b]) => fit(scope, site, measure(from.of(a), to.of(b), size), types.Int64),
  };
}

/** What adding and subtracting one of each unit makes of 2024-03-31 12:00:00. */
const STEP_EXAMPLES: Readonly<Record<IntervalUnit, readonly [string, string]>> = {
  Nanosecond: ["2024-03-31 12:00:00.000000001", "2024-03-31 11:59:59.999999999"],
  Microsecond: ["2024-03-31 12:00:00.000001", "2024-03-31 11:59:59.999999"],
  Millisecond: ["2024-03-31 12:00:00.001", "2024-03-31 11:59:59.999"],
  Second: ["2024-03-31 12:00:01", "2024-03-31 11:59:59"],
  Minute: ["2024-03-31 12:01:00", "2024-03-31 11:59:00"],
  Hour: ["2024-03-31 13:00:00", "2024-03-31 11:00:00"],
  Day: ["2024-04-01 12:00:00", "2024-03-30 12:00:00"],
  Week: ["2024-04-07 12:00:00", "2024-03-24 12:00:00"],
  Month: ["2024-04-30 12:00:00", "2024-02-29 12:00:00"],
  Quarter: ["2024-06-30 12:00:00", "2023-12-31 12:00:00"],
  Year: ["2025-03-31 12:00:00", "2023-03-31 12:00:00"],
};
const NOON = "toDateTime('2024-03-31 12:00:00')";

function unitFamily(unit: IntervalUnit): ScalarFunction[] {
  const plural = `${unit.toLowerCase()}s`;
  const stepBy = (verb: string, sign: 1 | -1): ScalarFunction => ({
    name: `${verb}${unit}s`,
    summary: `Moves a date or timestamp ${sign > 0 ? "forward" : "back"} by a number of ${plural}.`,
    examples: example(`${verb}${unit}s(${NOON}, 1)`, STEP_EXAMPLES[unit][sign > 0 ? 0 : 1]),
    arity: [2, 3],
    bind: (site) => {
      expectAt(site, 1, "a number");
      const start = momentArgument(site, 0, 2);
      return {
        ...bindSteps(site, start, 0, [{ size: UNIT_SIZES[unit], count: (count) => count.mul(sign) }]),
        argumentTypes: [start.type, isInteger(site.args[1].type) ? undefined : types.Int64],
        bakedArguments: argumentsFrom(site, 2),
      };
    },
  });
  const interval: ScalarFunction = {
    ...named(`toInterval${unit} to_${plural}`),
    summary: `\`INTERVAL n ${unit.toUpperCase()}\`: a number of ${plural} to add to a date or timestamp.`,
    examples: example(`${NOON} + toInterval${unit}(1)`, STEP_EXAMPLES[unit][0]),
    arity: 1,
    bind: (site) => {
      // MySQL's TO_DAYS shares its name with DuckDB's interval.
      if (unit === "Day" && isTemporal(site.args[0].type))
        return sameAs(site.compose.call("toDaysSinceYearZero", ...site.args));
      if (site.args[0].type.kind !== "String") expectAt(site, 0, "a number");
      return { type: types.Interval(unit), argumentTypes: [types.Int64], emit: (_, [count]) => count.integer };
    },
  };
  return [interval, stepBy("add", 1), stepBy("subtract", -1)];
}

export const dateArithmeticFunctions = (): ScalarFunction[] => [
  ...intervalUnits.flatMap(unitFamily),
  {
    ...named("dateDiff date_diff timestampDiff timestamp_diff"),
    summary: "How many boundaries of a unit lie between `from` and `to`. Weeks start on Monday.",
    examples: example("dateDiff('year', DATE '2023-12-31', DATE '2024-01-01')", "1"),
    arity: [3, 4],
    bind: (site) => bindDistance(site, (from, to, size) => unitNumber(to, size).sub(unitNumber(from, size))),
  },
  {
    name: "age",
    summary: "How many whole units have passed from `from` to `to`.",
    examples: example("age('year', DATE '2000-06-15', DATE '2024-06-14')", "23"),
    arity: [3, 4],
    bind: (site) => bindDistance(site, wholeUnitsBetween),
  },
];
