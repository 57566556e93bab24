import { civilFromDays, SECONDS_PER_DAY } from "../common/calendar.js";
import { timeZoneNamed } from "../common/time-zone.js";
import { type DataType, type DateTime64Type, type DateTimeType, scaleOf } from "./data-type.js";
import { enumName } from "./enums.js";
import { escapeText } from "./escapes.js";
import { formatIPv4, formatIPv6, formatUuid } from "./identifiers.js";
import { powerOfTen } from "./layout.js";
import type { Value } from "./value.js";

/** How values are spelled. Without any option it is as ClickHouse prints them in UTC. */
export type TextStyle = Readonly<{
  /** For timestamps whose type names no zone. */
  timeZone?: string;
  /** Decimals keep the zeros at the end of their fraction. */
  decimalZeros?: boolean;
  /**
   * "fixed" shows all the digits of the type and "trimmed" drops zeros from the end. "iso" is in UTC, with T and Z and
   * with 3, 6 or 9 digits: for whole milliseconds it is what `Date.toISOString` gives.
   */
  timestamps?: "fixed" | "trimmed" | "iso";
}>;

const padded = (number: number | bigint, digits: number): string => String(number).padStart(digits, "0");
const withoutEndZeros = (digits: string): string => digits.replace(/0+$/, "");
const asFraction = (digits: string): string => digits && `.${digits}`;

/** The fewest digits that read back as the same float. */
export function formatFloat(value: number, bits: 32 | 64): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf";
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  let shortest = value;
  for (let digits = 1; bits === 32 && digits <= 9; digits++) {
    shortest = Number(value.toPrecision(digits));
    if (Math.fround(shortest) === value) break;
  }
  return String(shortest).replace("e+", "e");
}

export function formatDecimal(unscaled: bigint, scale: number, keepZeros = false): string {
  const digits = padded(unscaled < 0n ? -unscaled : unscaled, scale + 1);
  const fraction = digits.slice(digits.length - scale);
  const whole = (unscaled < 0n ? "-" : "") + digits.slice(0, digits.length - scale);
  return whole + asFraction(keepZeros ? fraction : withoutEndZeros(fraction));
}

export function formatDate(days: number): string {
  const { year, month, day } = civilFromDays(days);
  return `${padded(year, 4)}-${padded(month, 2)}-${padded(day, 2)}`;
}

/** The name of the zone in which a timestamp is shown. */
export function shownZone(type: DateTimeType | DateTime64Type, style: TextStyle): string {
  return style.timestamps === "iso" ? "UTC" : (type.timeZone ?? style.timeZone ?? "UTC");
}

function formatClock(second: number): string {
  return [Math.floor(second / 3600), Math.floor(second / 60) % 60, second % 60]
    .map((part) => padded(part, 2))
    .join(":");
}

function formatTicks(ticks: bigint, scale: number, { timestamps }: TextStyle): string {
  const digits = scale ? padded(ticks, scale) : "";
  return asFraction(timestamps === "trimmed" || timestamps === "iso" ? withoutEndZeros(digits) : digits);
}

function formatTime(ticks: bigint, scale: number, style: TextStyle): string {
  if (ticks < 0n) return `-${formatTime(-ticks, scale, style)}`;
  return formatClock(Number(ticks / powerOfTen(scale))) + formatTicks(ticks % powerOfTen(scale), scale, style);
}

function formatTimestamp(ticks: bigint, type: DateTimeType | DateTime64Type, style: TextStyle): string {
  const scale = scaleOf(type);
  const perSecond = powerOfTen(scale);
  const rest = ((ticks % perSecond) + perSecond) % perSecond;
  const local = timeZoneNamed(shownZone(type, style)).toLocal(Number((ticks - rest) / perSecond));
  const days = Math.floor(local / SECONDS_PER_DAY);
  const [date, time] = [formatDate(days), formatClock(local - days * SECONDS_PER_DAY)];
  if (style.timestamps !== "iso") return `${date} ${time}${formatTicks(rest, scale, style)}`;
  return `${date}T${time}.${padded(rest * powerOfTen(9 - scale), 9).replace(/(000){1,2}$/, "")}Z`;
}

/** Whether a type's text stands in quotes inside an array, in CSV and in JSON. */
export function isQuoted({ kind }: DataType): boolean {
  return !(kind === "Int" || kind === "Float" || kind === "Decimal" || kind === "Bool" || kind === "Interval");
}

/** A value as `toString` gives it: a string is itself, and NULL is "NULL". */
export function formatValue(value: Value, type: DataType, style: TextStyle = {}): string {
  if (value === null) return "NULL";
  const items = value as readonly Value[];
  switch (type.kind) {
    case "Nothing":
      return "NULL";
    case "Bool":
      return value ? "true" : "false";
    case "Int":
    case "Interval":
    case "String":
    case "AggregateFunction":
      return String(value);
    case "Enum":
      return enumName(type, value as number) ?? String(value);
    case "UUID":
      return formatUuid(value as bigint);
    case "IPv4":
      return formatIPv4(value as number);
    case "IPv6":
      return formatIPv6(value as bigint);
    case "Time":
    case "Time64":
      return formatTime(BigInt(value as number | bigint), scaleOf(type), style);
    case "Float":
      return formatFloat(value as number, type.bits);
    case "Decimal":
      return formatDecimal(value as bigint, type.scale, style.decimalZeros);
    case "Date":
    case "Date32":
      return formatDate(value as number);
    case "DateTime":
    case "DateTime64":
      return formatTimestamp(BigInt(value as number | bigint), type, style);
    case "Array":
      return `[${items.map((item) => formatQuoted(item, type.element, style)).join(",")}]`;
    case "Tuple":
      return `(${items.map((item, i) => formatQuoted(item, type.elements[i], style)).join(",")})`;
    case "Map": {
      const pair = ([key, item]: readonly Value[]): string =>
        `${formatQuoted(key, type.key, style)}:${formatQuoted(item, type.value, style)}`;
      return `{${(items as readonly Value[][]).map(pair).join(",")}}`;
    }
  }
}

/** A value as it stands inside an array, or in ClickHouse's SQL: strings, dates and times are in single quotes. */
export function formatQuoted(value: Value, type: DataType, style: TextStyle = {}): string {
  const text = formatValue(value, type, style);
  return typeof value !== "object" && isQuoted(type) ? `'${escapeText(text)}'` : text;
}
