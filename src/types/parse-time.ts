import { type CivilDate, daysFromCivil, daysInMonth, SECONDS_PER_DAY } from "../common/calendar.js";
import { timeZoneNamed } from "../common/time-zone.js";
import { type DateTime64Type, type DateTimeType, scaleOf } from "./data-type.js";
import { powerOfTen } from "./layout.js";
import { parseScaled } from "./parse-number.js";
import type { ParseOptions } from "./parse-value.js";

const DATE = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)/;
const COMPACT_DATE = /^(\d{4})()(\d\d)(\d\d)(?!\d)/;
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)/;
const DAY_AND_NAME = /^(?:[a-z]{3,9}, )?(\d\d?)(?:st|nd|rd|th|\.)?[ -]([a-z]{3,9})[.,]?[ -](\d{4}|\d\d)(?!\d)/i;
const NAME_AND_DAY = /^(?:[a-z]{3,9}, )?([a-z]{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})(?!\d)/i;
const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME =
  /^(?:T|,? +)(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,](\d+))?)?(?:\s?([ap])m)? *(?:(Z|UTC|GMT)|([+-])(\d\d?)(?::?(\d\d))?)?$/i;
const UNIX_TIME = /^-?\d{5,12}(\.\d*)?$/;

/** A date, perhaps with a time of day, perhaps with its distance from UTC. All but `days` count seconds. */
export type Moment = Readonly<{ days: number; second?: number; fraction: string; offset?: number }>;

/** The numbers of the date that a text starts with, and the characters that it takes. */
type WrittenDate = CivilDate & Readonly<{ length: number }>;

const monthNamed = (name: string): number => MONTHS.findIndex((month) => month.startsWith(name.toLowerCase())) + 1;

function dateWithYearLast(text: string, { dateOrder, firstYear }: ParseOptions): WrittenDate | undefined {
  const written = (
    [{ length }]: RegExpExecArray,
    digits: string,
    month: number,
    day: string,
  ): WrittenDate | undefined => {
    const inCentury = firstYear ? firstYear + ((Number(digits) + 100 - (firstYear % 100)) % 100) : undefined;
    const year = digits.length === 4 ? Number(digits) : inCentury;
    return year === undefined ? undefined : { year, month, day: Number(day), length };
  };
  const [numbers, dayFirst, nameFirst] = [YEAR_LAST, DAY_AND_NAME, NAME_AND_DAY].map((form) => form.exec(text));
  if (dayFirst) return written(dayFirst, dayFirst[3], monthNamed(dayFirst[2]), dayFirst[1]);
  if (nameFirst) return written(nameFirst, nameFirst[3], monthNamed(nameFirst[1]), nameFirst[2]);
  if (!numbers || (dateOrder === "evident" && numbers[2] !== ".")) return undefined;
  const [day, month] = dateOrder === "MDY" ? [numbers[3], numbers[1]] : [numbers[1], numbers[3]];
  return written(numbers, numbers[4], Number(month), day);
}

function leadingDate(text: string, options: ParseOptions): WrittenDate | undefined {
  const isInferred = options.mode === "inferred";
  const found = DATE.exec(text) ?? (isInferred ? null : COMPACT_DATE.exec(text));
  if (!found) return options.dateOrder && dateWithYearLast(text, options);
  // Version numbers look like this too.
  if (isInferred && found[2] === "." && found[0].length < 10) return undefined;
  return { year: Number(found[1]), month: Number(found[3]), day: Number(found[4]), length: found[0].length };
}

function splitMoment(text: string, options: ParseOptions): Moment | undefined {
  const date = leadingDate(text, options);
  if (!date) return undefined;
  const { year, month, day } = date;
  const isZeroDate = options.mode === "clickhouse" && year + month + day === 0;
  if (!isZeroDate && (month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month))) return undefined;
  const days = isZeroDate ? 0 : daysFromCivil(year, month, day);
  if (date.length === text.length) return { days, fraction: "" };
  const time = TIME.exec(text.slice(date.length));
  const hours = time ? hourOfDay(Number(time[1]), time[5]) : undefined;
  if (!time || hours === undefined) return undefined;
  const [minutes, seconds, offsetHours, offsetMinutes] = [2, 3, 8, 9].map((i) => Number(time[i] ?? 0));
  const second = 3600 * hours + 60 * minutes + seconds;
  if (second > SECONDS_PER_DAY || minutes > 59 || seconds > 59 || offsetHours > 23 || offsetMinutes > 59)
    return undefined;
  const offset = (time[7] === "-" ? -60 : 60) * (60 * offsetHours + offsetMinutes);
  return { days, second, fraction: time[4] ?? "", offset: time[6] || time[7] || isZeroDate ? offset : undefined };
}

export function parseDate(text: string, options: ParseOptions): number | undefined {
  const moment = splitMoment(text, options);
  if (moment?.second === undefined) return moment?.days;
  const isMidnight = moment.second === 0 && !Number(moment.fraction);
  return options.mode === "inferred" || (options.mode === "lossless" && !isMidnight) ? undefined : moment.days;
}

export function parseTimestamp(
  text: string,
  type: DateTimeType | DateTime64Type,
  options: ParseOptions,
): bigint | undefined {
  const { mode } = options;
  const scale = scaleOf(type);
  const moment = splitMoment(text, options);
  if (!moment) {
    const mayBeUnixTime = mode !== "inferred" && (UNIX_TIME.test(text) || text === "0");
    return mayBeUnixTime ? parseScaled(text, scale, options) : undefined;
  }
  const { days, second = 0, fraction, offset } = moment;
  if ((mode === "lossless" || mode === "inferred") && /[1-9]/.test(fraction.slice(scale))) return undefined;
  const local = days * SECONDS_PER_DAY + second;
  const instant =
    offset === undefined ? timeZoneNamed(type.timeZone ?? options.timeZone).toInstant(local) : local - offset;
  return toTicks(instant, fraction, scale);
}

const CLOCK = /^(-?)(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?(?: ?([ap])m)?$/i;

/** A time of day, or a duration in hours, as ticks. */
export function parseTime(text: string, scale: number, { mode }: ParseOptions): bigint | undefined {
  const [found, sign, written, minutes, seconds, fraction = "", half] = CLOCK.exec(text) ?? [];
  // Without seconds it may as well be a score, or minutes and seconds.
  if (found === undefined || (mode === "inferred" && seconds === undefined)) return undefined;
  if ((mode === "lossless" || mode === "inferred") && /[1-9]/.test(fraction.slice(scale))) return undefined;
  const hours = hourOfDay(Number(written), half);
  if (hours === undefined) return undefined;
  const ticks = toTicks(3600 * hours + 60 * Number(minutes) + Number(seconds ?? 0), fraction, scale);
  return sign ? -ticks : ticks;
}

/** `half` is the A of AM or the P of PM, if there is one. */
function hourOfDay(hour: number, half: string | undefined): number | undefined {
  if (!half) return hour;
  return hour >= 1 && hour <= 12 ? (hour % 12) + (half.toLowerCase() === "p" ? 12 : 0) : undefined;
}

const toTicks = (seconds: number, fraction: string, scale: number): bigint =>
  BigInt(seconds) * powerOfTen(scale) + BigInt(fraction.slice(0, scale).padEnd(scale, "0"));
