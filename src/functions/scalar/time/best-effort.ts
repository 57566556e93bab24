/** Reading a timestamp in whichever of the usual spellings it has. */
import { civilFromDays, daysFromCivil, daysInMonth, SECONDS_PER_DAY } from "../../../common/calendar.js";
import { fail } from "../../../common/errors.js";
import { type TimeZone, timeZoneNamed } from "../../../common/time-zone.js";
import { Integer } from "../../../kernels/integer.js";
import { readTimestamp } from "../../../kernels/parse-time.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { rangeOf } from "../../../types/common-type.js";
import { type DataType, nullable, scaleOf, types } from "../../../types/data-type.js";
import { powerOfTen } from "../../../types/layout.js";
import { integerValue, type Value } from "../../../types/value.js";
import type { Argument, CallSite, ScalarFunction } from "../../definition.js";
import { constantInteger, constantText, isInteger } from "../arguments.js";
import { scalar } from "../define.js";
import { FAILURES, type OnFailure } from "./parsing.js";
import { DAY_NAMES, MONTH_NAMES } from "./patterns.js";

type Parts = {
  year?: number;
  month?: number;
  day?: number;
  /** Hours, minutes and seconds, as far as they are given. */
  time?: number[];
  fraction?: string;
  isAfternoon?: boolean;
  offset?: number;
  instant?: number;
};

const ZONE_HOURS: Readonly<Record<string, number>> = { z: 0, utc: 0, gmt: 0, msk: 3, msd: 4 };

/** Takes what its pattern matched. It gives false if that cannot stand here, and the next rule is then tried. */
type Rule = readonly [RegExp, (parts: Parts, groups: readonly string[], monthFirst: boolean) => boolean];

function set(parts: Parts, changes: Parts): boolean {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  if (given.some(([key]) => key in parts)) return false;
  Object.assign(parts, Object.fromEntries(given));
  return true;
}

const optional = (digits: string | undefined): number | undefined => (digits ? Number(digits) : undefined);
const fullYear = (digits: string | undefined): number | undefined =>
  digits?.length === 2 ? Number(digits) + (Number(digits) < 70 ? 2000 : 1900) : optional(digits);
const indexAmong = (names: string, word: string): number =>
  names
    .toLowerCase()
    .split(" ")
    .findIndex((name) => word.length >= 3 && name.startsWith(word.toLowerCase()));
const timeOf = (groups: readonly string[]): number[] | undefined =>
  groups[0] ? groups.filter(Boolean).map(Number) : undefined;

const setDate: Rule[1] = (parts, [year, month, day, ...time]) =>
  set(parts, { year: Number(year), month: optional(month), day: optional(day), time: timeOf(time) });

const setDayAndMonth: Rule[1] = (parts, [first, second, year], monthFirst) => {
  const named = indexAmong(MONTH_NAMES, second) + 1;
  const [a, b] = [Number(first), named || Number(second)];
  const isSwapped = !named && (monthFirst ? a <= 12 : b > 12);
  return b > 0 && set(parts, { day: isSwapped ? b : a, month: isSwapped ? a : b, year: fullYear(year) });
};

const setWord: Rule[1] = (parts, [written]) => {
  const word = written.toLowerCase();
  if (word === "am" || word === "pm") return set(parts, { isAfternoon: word === "pm" });
  if (Object.hasOwn(ZONE_HOURS, word)) return ZONE_HOURS[word] === 0 || set(parts, { offset: 3600 * ZONE_HOURS[word] });
  const month = indexAmong(MONTH_NAMES, word) + 1;
  return month ? set(parts, { month }) : word === "t" || indexAmong(DAY_NAMES, word) >= 0;
};

const rules = (): Rule[] => [
  [
    /(\d{9,10})(?:\.(\d*)|(\d{3}|\d{6}|\d{9})?)(?!\d)/y,
    (parts, [seconds, a, b]) => set(parts, { instant: Number(seconds), fraction: a ?? b }),
  ],
  [/(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d))?(?!\d)/y, setDate],
  [/[-+]?(\d\d)(\d\d)(\d\d)(?!\d)/y, (parts, time) => "day" in parts && set(parts, { time: timeOf(time) })],
  [/(\d{4})(\d\d)(?!\d)/y, setDate],
  [/(\d\d)(\d\d)(\d\d)?(?!\d)/y, (parts, time) => "year" in parts && set(parts, { time: timeOf(time) })],
  [/(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?!\d)/y, setDate],
  [/(\d\d?):(\d\d?)(?::(\d\d?))?(?!\d)/y, (parts, time) => set(parts, { time: timeOf(time) })],
  [/(\d\d?)[-/.](\d\d?|[a-z]+)(?:[-/.](\d{4}|\d\d))?(?!\d)/iy, setDayAndMonth],
  [/(\d\d?)(?= ?[ap]m\b)/iy, (parts, time) => set(parts, { time: timeOf(time) })],
  [
    /(\d\d?)(?:st|nd|rd|th)?(?!\d)/y,
    (parts, [n]) => set(parts, { day: Number(n) }) || set(parts, { time: [Number(n)] }),
  ],
  [/[.,](\d+)/y, (parts, [fraction]) => "time" in parts && set(parts, { fraction })],
  [
    /([+-])(\d\d?)(?::?(\d\d))?(?!\d)/y,
    (parts, [sign, hours, minutes]) =>
      set(parts, { offset: Number(`${sign}60`) * (60 * Number(hours) + Number(minutes ?? 0)) }),
  ],
  [/([a-z]+)\.?/iy, setWord],
  [/[\s,]+/y, () => true],
];

function split(text: string, table: readonly Rule[], monthFirst: boolean): Parts | undefined {
  const parts: Parts = {};
  for (let at = 0; at < text.length; ) {
    const rule = table.find(([pattern, take]) => {
      pattern.lastIndex = at;
      const match = pattern.exec(text);
      return match && take(parts, match.slice(1), monthFirst);
    });
    if (!rule) return undefined;
    at = rule[0].lastIndex;
  }
  if (Object.keys(parts).length === 0) return undefined;
  if (/(?<![a-z])(z|utc|gmt)(?![a-z])/i.test(text)) parts.offset ??= 0;
  return parts;
}

function instantOf(parts: Parts, zone: TimeZone): number | undefined {
  const { month = 1, day = 1, time: [clock = 0, minute = 0, second = 0] = [], isAfternoon, offset } = parts;
  // A day without a year is the latest such one.
  const today = Math.floor(Date.now() / 1000 / SECONDS_PER_DAY);
  const thisYear = civilFromDays(today).year;
  const year = parts.year ?? (parts.month ? thisYear - Number(daysFromCivil(thisYear, month, day) > today) : 2000);
  const hour = isAfternoon === undefined || clock > 12 ? clock : (clock % 12) + (isAfternoon ? 12 : 0);
  const isValid =
    month >= 1 &&
    month <= 12 &&
    day >= 1 &&
    day <= daysInMonth(year, month) &&
    hour < 24 &&
    minute < 60 &&
    second <= 60;
  if (!isValid) return undefined;
  const local = daysFromCivil(year, month, day) * SECONDS_PER_DAY + 3600 * hour + 60 * minute + second;
  return offset === undefined ? zone.toInstant(local) : local - offset;
}

function readLoosely(site: CallSite, type: DataType, zone: TimeZone, onFailure: OnFailure): (text: string) => Value {
  const [table, scale, { min, max }] = [rules(), scaleOf(type), rangeOf(type)];
  const monthFirst = site.name.includes("US");
  return (text) => {
    const parts = split(text, table, monthFirst);
    const instant = parts && (parts.instant ?? instantOf(parts, zone));
    if (instant === undefined) {
      if (!onFailure) fail("CANNOT_PARSE_DATETIME", `Cannot parse '${text.slice(0, 100)}' as a timestamp`);
      return onFailure === "OrNull" ? null : integerValue(type, 0);
    }
    const ticks =
      BigInt(instant) * powerOfTen(scale) + BigInt((parts?.fraction ?? "").slice(0, scale).padEnd(scale, "0"));
    return integerValue(type, ticks < min ? min : ticks > max ? max : ticks);
  };
}

/** A kernel reads ISO 8601, and only the other rows go through the rules. */
function parsed(site: CallSite, onFailure: OnFailure): Argument {
  const { compose, args, name } = site;
  const hasScale = args[1] !== undefined && isInteger(args[1].type);
  const scale = hasScale ? (constantInteger(site, 1, 0, 9) ?? 0) : name.includes("64") ? 3 : 0;
  const zoneName = constantText(site, hasScale ? 2 : 1);
  const zone = timeZoneNamed(zoneName ?? site.conventions.timeZone);
  const type = scale || name.includes("64") ? types.DateTime64(scale, zoneName) : types.DateTime(zoneName);
  const usual = compose.apply("parseDateTime.iso", [args[0]], {
    type: nullable(type),
    costly: true,
    emit: (_, [{ text }]) => {
      const { value, ok } = readTimestamp(text, scale, zone, rangeOf(type));
      return new SqlValue(type, Integer.select(ok, value, Integer.constant(ok.fn, 0)), ok.not());
    },
  });
  const unusual = compose.apply(`${name}.rules`, [args[0]], {
    type: { ...type, nullable: onFailure === "OrNull" },
    canFail: !onFailure,
    evaluate: readLoosely(site, type, zone, onFailure),
  });
  return compose.call("coalesce", usual, unusual);
}

const KINDS = [
  [
    "parseDateTimeBestEffort",
    "Reads a timestamp in any usual spelling, with the day before the month",
    "2024-02-01 10:30:00",
  ],
  [
    "parseDateTimeBestEffortUS",
    "Reads a timestamp in any usual spelling, with the month before the day",
    "2024-01-02 10:30:00",
  ],
  ["parseDateTime32BestEffort", "As `parseDateTimeBestEffort`", "2024-02-01 10:30:00"],
  [
    "parseDateTime64BestEffort",
    "As `parseDateTimeBestEffort`, with 3 or a given number of places",
    "2024-02-01 10:30:00.000",
  ],
  [
    "parseDateTime64BestEffortUS",
    "As `parseDateTimeBestEffortUS`, with 3 or a given number of places",
    "2024-01-02 10:30:00.000",
  ],
];

export const bestEffortFunctions = (): ScalarFunction[] =>
  KINDS.flatMap(([name, summary, result]) =>
    FAILURES.map(([suffix, otherwise]) =>
      scalar(
        name + suffix,
        suffix ? `As \`${name}\`, but text that is no timestamp gives ${otherwise}.` : `${summary}. A zone may follow.`,
        ["'1/2/2024 11:30 AM +01'", result],
        { takes: ["string", "any?", "string?"], expand: (site) => parsed(site, suffix) },
      ),
    ),
  );
