/** Dates and timestamps made from numbers, or from others with one thing changed. */
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { fail } from "../../../common/errors.js";
import { timeZoneNamed } from "../../../common/time-zone.js";
import { emitDaysInMonth, emitToInstant } from "../../../kernels/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { rangeOf } from "../../../types/common-type.js";
import { bare, type DataType, isDate, scaleOf, typeName, types } from "../../../types/data-type.js";
import { formatDate } from "../../../types/format-value.js";
import { powerOfTen } from "../../../types/layout.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import {
  argumentsFrom,
  constantInteger,
  constantText,
  isStandard,
  wrongArgument,
  wrongArguments,
} from "../arguments.js";
import { progression } from "../arrays/making.js";
import { type Parameter, type Sample, scalar, withArguments } from "../define.js";
import { atScale, fit } from "../numbers/numeric.js";
import { unitNamed } from "./arithmetic.js";
import * as fields from "./fields.js";
import { daysOf, Moment, momentArgument, ownZone } from "./moment.js";
import { DAYS_BEFORE_1970 } from "./parts.js";

const clamped = (value: Integer, type: DataType): Integer => value.max(rangeOf(type).min).min(rangeOf(type).max);
const castTo = ({ compose }: CallSite, value: Argument, type: DataType): Argument =>
  compose.cast(value, { ...type, nullable: value.type.nullable });

/** From a year, month, day, hour, minute and second. Under `clickhouse` what is out of range is pulled in. */
function fromParts(
  site: CallSite,
  scope: EmitScope,
  parts: readonly Integer[],
  type: DataType,
  ticks?: Integer,
): Integer {
  const [year, month, day] = parts.map((part) => part.max(0).min(10_000).toI32());
  const [hour, minute, second] = parts.slice(3).map((part) => part.max(-1).min(100));
  const isTime = [hour.lt(24), minute.lt(60), second.lt(60), hour.min(minute).min(second).ge(0)].reduce((a, b) =>
    a.and(b),
  );
  const isDay = month
    .sub(1)
    .ltU(12)
    .and(day.sub(1).ltU(isStandard(site) ? emitDaysInMonth(year, month) : 31));
  if (isStandard(site)) scope.failIf(isDay.and(isTime).not(), "BAD_ARGUMENTS", "The parts make no date and time");
  const days = daysOf(year, month, day);
  const local = days.mul(SECONDS_PER_DAY).add(hour.mul(60).add(minute).mul(60).add(second));
  const zone = timeZoneNamed(ownZone(type) ?? site.conventions.timeZone);
  const value = isDate(type)
    ? days
    : emitToInstant(zone, local)
        .mul(powerOfTen(scaleOf(type)))
        .add(ticks ?? 0);
  if (isStandard(site)) return fit(scope, site, value, type);
  return Integer.select(isDay, clamped(value, type), Integer.constant(scope.fn, 0));
}

function madeFromParts(site: CallSite, given: readonly Argument[], type: DataType): Argument {
  const parts = given.map((part) => castTo(site, part, types.Int64));
  return site.compose.apply("makeDateTime.step", parts, {
    type,
    canFail: isStandard(site),
    emit: (scope, values) =>
      fromParts(
        site,
        scope,
        values.map(({ integer }) => integer),
        type,
        values[6]?.integer,
      ),
  });
}

/** A number's pairs of digits from its end, with all that stands before them first. */
function digitPairs(site: CallSite, given: Argument, pairs: number): Argument[] {
  const { compose } = site;
  const number = castTo(site, compose.call("round", given), types.Int64);
  return Array.from({ length: pairs + 1 }, (_, i) => {
    const head = compose.call("intDiv", number, compose.literal(100 ** (pairs - i)));
    return i === 0 ? head : compose.call("modulo", head, compose.literal(100));
  });
}

function madeTimestamp(site: CallSite, ...parts: Argument[]): Argument {
  const { compose } = site;
  if (parts.length === 1) return compose.call("fromUnixTimestamp64Micro", parts[0]);
  if (parts.length < 6) wrongArguments(site, "give microseconds, or all six parts");
  const whole = compose.call("floor", parts[5]);
  const micro = compose.call("multiply", compose.call("minus", parts[5], whole), compose.literal(1e6));
  return madeFromParts(site, [...parts.slice(0, 5), whole, micro], types.DateTime64(6));
}

const PARTS = ["Year", "Month", "Day", "Hour", "Minute", "Second"] as const;

function bindChange(site: CallSite, index: number): ScalarBinding {
  const argument = momentArgument(site, 0);
  const given = bare(argument.type);
  const type = !isDate(given) || index < 3 ? given : given.kind === "Date" ? types.DateTime() : types.DateTime64(3);
  const emit = (scope: EmitScope, [value, changed]: readonly SqlValue[]): Integer => {
    const moment = argument.of(value);
    const parts = [fields.year, fields.month, fields.day, fields.hour, fields.minute, fields.second].map((field, i) =>
      i === index ? changed.integer : field(moment),
    );
    return fromParts(site, scope, parts, type, moment.fraction);
  };
  return { type, canFail: isStandard(site), emit };
}

/** `compute` gives the result's own number. It is pulled into the type's range, or under `standard` must lie in it. */
function bindCounted(site: CallSite, type: DataType, compute: (given: Integer) => Integer): ScalarBinding {
  return {
    type,
    canFail: isStandard(site),
    monotonic: "increasing",
    emit: (scope, [{ integer }]) =>
      isStandard(site) ? fit(scope, site, compute(integer), type) : clamped(compute(integer), type),
  };
}

const fromTicks = (unit: string, scale: number): ScalarFunction =>
  scalar(
    `fromUnixTimestamp64${unit}`,
    `The timestamp for units of 10^-${scale} seconds since 1970.`,
    [`${10 ** scale}`, `1970-01-01 00:00:01${scale ? "." : ""}${"0".repeat(scale)}`],
    {
      takes: ["integer", "string?"],
      bind: (site) => bindCounted(site, types.DateTime64(scale, constantText(site, 1)), (ticks) => ticks),
    },
  );

const fromDays = (names: string, since: string, sample: string, type: DataType, before1970: number): ScalarFunction =>
  scalar(names, `The date for a number of days since ${since}.`, [sample, "2024-02-29"], {
    takes: ["integer"],
    bind: (site) => bindCounted(site, type, (days) => days.sub(before1970)),
  });

const JULIAN_1970 = 40_587;

function julianFamily(suffix: "" | "OrNull"): ScalarFunction[] {
  const to = (site: CallSite, value: Argument, type: DataType): Argument =>
    suffix
      ? site.compose.call("accurateCastOrNull", value, site.compose.literal(typeName(type)))
      : castTo(site, value, type);
  const otherwise = suffix && ", or NULL if there is none";
  return [
    scalar(
      `toModifiedJulianDay${suffix}`,
      `The modified Julian day of a date in text${otherwise}.`,
      ["'2024-02-29'", "60369"],
      {
        takes: ["string"],
        expand: (site, text) => {
          const days = castTo(site, to(site, text, types.Date32), types.Int32);
          return castTo(site, site.compose.call("plus", days, site.compose.literal(JULIAN_1970)), types.Int32);
        },
      },
    ),
    scalar(
      `fromModifiedJulianDay${suffix}`,
      `The date of a modified Julian day, as text${otherwise}.`,
      ["60369", "2024-02-29"],
      {
        takes: ["integer"],
        bind: (site) => ({
          type: { ...types.String, nullable: Boolean(suffix) },
          canFail: !suffix,
          evaluate: (julian: number | bigint) => {
            const days = Number(julian) - JULIAN_1970;
            if (days >= -DAYS_BEFORE_1970 && days <= rangeOf(types.Date32).max) return formatDate(days);
            return suffix
              ? null
              : fail("CANNOT_FORMAT_DATETIME", `The day ${julian} of ${site.name} is not in the years 0 to 9999`);
          },
        }),
      },
    ),
  ];
}

/** The milliseconds stand above this many bits. */
const SNOWFLAKE_SHIFT = 2 ** 22;
const TWITTER_EPOCH = 1_288_834_974_657;

function snowflakeFamily(id: "" | "ID", width: "" | "64"): ScalarFunction[] {
  const since = id ? "1970, or a given epoch in milliseconds" : "Twitter's epoch";
  const split = ({ compose }: CallSite, rest: readonly Argument[]): Argument[] =>
    id ? [rest[0] ?? compose.literal(0), ...rest.slice(1)] : [compose.literal(TWITTER_EPOCH), ...rest];
  const start = id ? "1970-01-01 00:00:00" : "2010-11-04 01:42:54";
  return [
    scalar(
      `snowflake${id}ToDateTime${width}`,
      `The time in a Snowflake ID that counts from ${since}.`,
      ["toDateTime(@(0))", start],
      {
        takes: ["integer", "any?", "string?"],
        expand: (site, value, ...rest) => {
          const { compose } = site;
          const [epoch, ...zone] = split(site, rest);
          const milliseconds = compose.call(
            "plus",
            compose.call("intDiv", value, compose.literal(SNOWFLAKE_SHIFT)),
            epoch,
          );
          const time = compose.call("fromUnixTimestamp64Milli", milliseconds, ...zone);
          return width ? time : compose.call("toDateTime", time);
        },
      },
    ),
    scalar(
      `dateTime${width}ToSnowflake${id}`,
      `The first Snowflake ID of a time, counting from ${since}.`,
      [`toDateTime64('${start}${id ? "" : ".657"}', 3)`, "0"],
      {
        takes: ["moment", "integer?"],
        expand: (site, time, ...rest) => {
          const { compose } = site;
          const passed = compose.call("minus", compose.call("toUnixTimestamp64Milli", time), split(site, rest)[0]);
          return castTo(
            site,
            compose.call("multiply", passed, compose.literal(SNOWFLAKE_SHIFT)),
            id ? types.UInt64 : types.Int64,
          );
        },
      },
    ),
  ];
}

function bindRezone(site: CallSite, sign: 1 | -1): ScalarBinding {
  const { type, zone } = momentArgument(site, 0, 1);
  const emit = (scope: EmitScope, [value]: readonly SqlValue[]): Integer => {
    const { instant, local } = new Moment(value, zone);
    const shift = sign > 0 ? local.sub(instant) : emitToInstant(zone, instant).sub(instant);
    return fit(scope, site, value.integer.add(shift.mul(powerOfTen(scaleOf(type)))), type);
  };
  if (isDate(type)) wrongArgument(site, 0, "a timestamp");
  return { type: bare(type), argumentTypes: [type], canFail: true, bakedArguments: [1], emit };
}

function bindSlots(site: CallSite): ScalarBinding {
  const scale = Math.max(...site.args.map(({ type }) => scaleOf(type)));
  const { type: given, zoneName } = momentArgument(site, 0);
  const type = given.kind === "DateTime" && scale === 0 ? bare(given) : types.DateTime64(scale, zoneName);
  const emit = (scope: EmitScope, args: readonly SqlValue[]): SqlValue => {
    const [start, duration, size] = args.map((value) => atScale(value, scale));
    scope.failIf(size.le(0), "ILLEGAL_COLUMN", "The size of a slot must be positive");
    const step = size.max(1);
    const [first, last] = [start, start.add(duration)].map((ticks) => ticks.divide(step).quotient);
    return progression(scope, type, first.mul(step), step, last.sub(first).add(1));
  };
  return { type: types.Array(type), canFail: true, emit };
}

function bindFixedDate(site: CallSite): ScalarBinding {
  const argument = momentArgument(site, 0, 1);
  const type = types.DateTime(argument.zoneName);
  return {
    type,
    argumentTypes: [argument.type],
    bakedArguments: argumentsFrom(site, 1),
    emit: (_, [value]) =>
      clamped(emitToInstant(argument.zone, argument.of(value).secondOfDay.add(SECONDS_PER_DAY)), type),
  };
}

function timestampOf(site: CallSite, value: Argument, time?: Argument): Argument {
  const { compose } = site;
  const start = castTo(site, value, types.DateTime64(6));
  if (!time) return start;
  const onFirstDay = compose.call(
    "toDateTime64",
    compose.call("concat", compose.literal("1970-01-01 "), time),
    compose.literal(6),
    compose.literal("UTC"),
  );
  return compose.call("addMicroseconds", start, compose.call("toUnixTimestamp64Micro", onFirstDay));
}

const operatorAs = (names: string, operator: string, summary: string, sample: Sample): ScalarFunction =>
  scalar(names, summary, sample, {
    takes: ["any", "any"],
    expand: ({ compose }, a, b) => compose.call(operator, a, b),
  });

const SIX_PARTS: Parameter[] = ["number", "number", "number", "number", "number", "number"];
const [PARTS_SAMPLE, RESULT] = ["2024, 2, 29, 13, 5, 9", "2024-02-29 13:05:09"];
const LEAP_DAY = "DATE '2024-02-29'";

export const dateMakingFunctions = (): ScalarFunction[] => [
  ...(["Second", "Milli", "Micro", "Nano"] as const).map((unit, i) => fromTicks(unit, 3 * i)),
  scalar(
    "makeDateTime",
    "The timestamp with a year, month, day, hour, minute, second and perhaps zone.",
    [PARTS_SAMPLE, RESULT],
    {
      takes: [...SIX_PARTS, "string?"],
      expand: (site, ...args) => madeFromParts(site, args.slice(0, 6), types.DateTime(constantText(site, 6))),
    },
  ),
  scalar(
    "makeDateTime64",
    "As `makeDateTime`, with ticks and their decimal places before the zone.",
    [`${PARTS_SAMPLE}, 5, 2`, `${RESULT}.05`],
    {
      takes: [...SIX_PARTS, "number?", "integer?", "string?"],
      expand: (site, ...args) =>
        madeFromParts(
          site,
          args.slice(0, 7),
          types.DateTime64(constantInteger(site, 7, 0, 9) ?? 3, constantText(site, 8)),
        ),
    },
  ),
  scalar(
    "make_timestamp",
    "The timestamp with six parts, or for microseconds since 1970.",
    [`${PARTS_SAMPLE}.5`, `${RESULT}.500000`],
    {
      takes: ["number", "number?", "number?", "number?", "number?", "number?"],
      expand: madeTimestamp,
    },
  ),
  ...["", "32"].map((bits) =>
    scalar(`YYYYMMDDToDate${bits}`, `The Date${bits} whose digits a number has.`, ["20240229", "2024-02-29"], {
      takes: ["number"],
      expand: (site, number) => site.compose.call(`makeDate${bits}`, ...digitPairs(site, number, 2)),
    }),
  ),
  scalar("YYYYMMDDhhmmssToDateTime", "The timestamp whose digits a number has.", ["20240229130509", RESULT], {
    takes: ["number", "string?"],
    expand: (site, number, ...zone) => site.compose.call("makeDateTime", ...digitPairs(site, number, 5), ...zone),
  }),
  scalar(
    "YYYYMMDDhhmmssToDateTime64",
    "The DateTime64 whose digits a number has.",
    ["20240229130509, 1", `${RESULT}.0`],
    {
      takes: ["number", "integer?", "string?"],
      expand: (site, number, ...rest) =>
        site.compose.call("makeDateTime64", ...digitPairs(site, number, 5), site.compose.literal(0), ...rest),
    },
  ),
  ...PARTS.map((part, i) =>
    scalar(
      `change${part}`,
      `The value with another ${part.toLowerCase()}.`,
      [`to${["Year", "Month", "DayOfMonth"][i] ?? part}(@(TIMESTAMP '2024-03-15 13:05:09', 7))`, "7"],
      {
        takes: ["moment", "integer"],
        bind: (site) => bindChange(site, i),
      },
    ),
  ),
  fromDays("fromDaysSinceYearZero from_days", "the year 0", "739310", types.Date, DAYS_BEFORE_1970),
  fromDays("fromDaysSinceYearZero32", "the year 0, as a Date32", "739310", types.Date32, DAYS_BEFORE_1970),
  ...julianFamily(""),
  ...julianFamily("OrNull"),
  ...(["", "ID"] as const).flatMap((id) => [...snowflakeFamily(id, ""), ...snowflakeFamily(id, "64")]),
  scalar(
    "toUTCTimestamp to_utc_timestamp",
    "Takes a time as that of a zone's clocks, and gives UTC's.",
    ["toDateTime(36000), 'Asia/Tokyo'", "1970-01-01 01:00:00"],
    {
      takes: ["any", "string"],
      bind: (site) => bindRezone(site, -1),
    },
  ),
  scalar(
    "fromUTCTimestamp from_utc_timestamp",
    "Takes a time as UTC's, and gives that of a zone's clocks.",
    ["toDateTime(0), 'Asia/Tokyo'", "1970-01-01 09:00:00"],
    {
      takes: ["any", "string"],
      bind: (site) => bindRezone(site, 1),
    },
  ),
  scalar(
    "timeSlots",
    "The starts of the slots of 1800 or `n` seconds that a span of seconds touches.",
    ["length(@(toDateTime(1700), 200))", "2"],
    {
      takes: ["moment", "number", "number?"],
      bind: (site) => {
        const [start, duration, size = site.compose.literal(1800)] = site.args;
        if (isDate(start.type) || duration.type.kind === "Float" || size.type.kind === "Float") wrongArguments(site);
        return withArguments(site, [start, duration, size], bindSlots);
      },
    },
  ),
  scalar(
    "toTimeWithFixedDate",
    "The same time of day on 1970-01-02.",
    [`TIMESTAMP '${RESULT}'`, "1970-01-02 13:05:09"],
    {
      takes: ["moment", "string?"],
      bind: bindFixedDate,
    },
  ),
  scalar(
    "timestamp",
    "A value as a timestamp, perhaps with a time of day added.",
    ["'2024-02-29', '13:05:09'", `${RESULT}.000000`],
    {
      takes: ["any", "string?"],
      expand: timestampOf,
    },
  ),
  scalar("timeDiff", "The seconds from one timestamp to another.", ["toDateTime(5), toDateTime(65)", "60"], {
    takes: ["moment", "moment"],
    expand: ({ compose }, from, to) => compose.call("dateDiff", compose.literal("second"), from, to),
  }),
  scalar("toInterval", "An interval of `n` named units.", [`${LEAP_DAY} + @(1, 'day')`, "2024-03-01"], {
    takes: ["number", "string"],
    expand: (site, count) => site.compose.call(`toInterval${unitNamed(constantText(site, 1) ?? "")}`, count),
  }),
  operatorAs("addDate addInterval addTupleOfIntervals", "plus", "`x + interval`.", [
    `${LEAP_DAY}, INTERVAL 1 YEAR`,
    "2025-02-28",
  ]),
  operatorAs("subDate subtractInterval subtractTupleOfIntervals", "minus", "`x - interval`.", [
    `${LEAP_DAY}, INTERVAL 1 DAY`,
    "2024-02-28",
  ]),
];
