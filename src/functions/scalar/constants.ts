/** Constants take the type of what they stand beside, where they can. */
import { SECONDS_PER_DAY } from "../../common/calendar.js";
import { fail } from "../../common/errors.js";
import { parseErrorCode } from "../../kernels/parse-value.js";
import { findCommonType, isNumeric, isTemporal, rangeOf } from "../../types/common-type.js";
import {
  bare,
  type DataType,
  fixedBytesOf,
  isDate,
  isTime,
  isTimestamp,
  sameBareType,
  scaleOf,
  typeName,
  types,
  withNullable,
} from "../../types/data-type.js";
import { layoutOf, powerOfTen } from "../../types/layout.js";
import { parseValue } from "../../types/parse-value.js";
import { integerValue, type Value } from "../../types/value.js";
import type { Argument, CallSite } from "../definition.js";
import { isStandard } from "./arguments.js";
import { ownZone, zoneOf } from "./time/moment.js";

/** A constant as a value of another type, if it is exactly one. */
export function exactValue(site: CallSite, value: Value, from: DataType, to: DataType): Value | undefined {
  if (value === null || sameBareType(from, to) || (isDate(from) && isDate(to) && to.kind === "Date32")) return value;
  if (typeof value === "string") {
    return parseValue(fixedBytesOf(from) ? value.replace(/\0+$/, "") : value, to, {
      mode: "lossless",
      timeZone: "UTC",
    });
  }
  if (to.kind === "Float") {
    const number = from.kind === "Float" ? (value as number) : Number(`${value}e-${scaleOf(from)}`);
    if (to.bits === 64 || Object.is(Math.fround(number), number)) return number;
    // The standard reads `price = 0.1` at the column's precision.
    return from.kind === "Decimal" && isStandard(site) ? Math.fround(number) : undefined;
  }
  if (from.kind === "Float" && !Number.isSafeInteger(value)) {
    // A decimal equals the float that is written with the same digits.
    return to.kind === "Decimal" ? exactValue(site, String(value), types.String, to) : undefined;
  }
  const startsDay = isDate(from) && isTimestamp(to);
  const whole = startsDay ? zoneOf(to, site.conventions).toInstant(Number(value) * SECONDS_PER_DAY) : value;
  const [scaled, divisor] = [BigInt(whole as number | bigint) * powerOfTen(scaleOf(to)), powerOfTen(scaleOf(from))];
  if (scaled % divisor !== 0n) return undefined;
  let exact = scaled / divisor;
  if (isTimestamp(from) && isDate(to)) {
    const local = zoneOf(from, site.conventions).toLocal(Number(exact));
    if (local % SECONDS_PER_DAY !== 0) return undefined;
    exact = BigInt(local / SECONDS_PER_DAY);
  }
  return exact >= rangeOf(to).min && exact <= rangeOf(to).max ? integerValue(to, exact) : undefined;
}

function fittingType(site: CallSite, texts: readonly Value[], other: DataType): DataType {
  const all = (pattern: RegExp): boolean => texts.every((text) => text === null || pattern.test(text as string));
  if (isTemporal(other)) {
    const isNear = all(/^(19[7-9]\d|20\d\d)(?<!1970)/);
    if (isDate(other) && all(/^[^:]*$/)) return isNear ? bare(other) : types.Date32;
    const places = texts.reduce<number>((most, text) => Math.max(most, /\.(\d+)/.exec(`${text}`)?.[1].length ?? 0), 0);
    if (other.kind === "DateTime" && places === 0 && (isNear || all(/^\d+$/))) return bare(other);
    return types.DateTime64(Math.min(9, Math.max(places, scaleOf(other))), ownZone(other));
  }
  if (isTime(other)) return all(/^[^.]*$/) ? bare(other) : types.Time64(9);
  if (other.kind === "String") return other.isJson ? types.JSON : types.String;
  if (other.kind !== "Int" && other.kind !== "Decimal") return bare(other);
  if (!all(/^[+-]?\d{1,38}$/)) return all(/^[+-]?\d{0,20}\.\d{0,18}$/) ? types.Decimal(38, 18) : types.Float64;
  const fits = (text: Value): boolean =>
    text === null || exactValue(site, BigInt(text as string), types.Int128, other) !== undefined;
  return texts.every(fits) ? bare(other) : types.Int128;
}

/** The type in which to read strings that stand beside `other`: its own, unless that would lose something. */
export function typeForTexts(site: CallSite, texts: readonly Value[], other: DataType): DataType {
  const type = fittingType(site, texts, other);
  const { semantics: mode, timeZone } = site.conventions;
  const invalid = texts.find(
    (text) => text !== null && parseValue(text as string, type, { mode, timeZone }) === undefined,
  );
  if (invalid !== undefined) {
    fail(parseErrorCode(other), `Cannot parse '${(invalid as string).slice(0, 100)}' as ${typeName(bare(other))}`);
  }
  return type;
}

export const isConstantText = ({ type, constant }: Argument): boolean =>
  type.kind === "String" && constant !== undefined;

/** The type that the values are all cast to. A string constant among dates or numbers is read as one of them. */
export function unifiedType(site: CallSite, values: readonly Argument[]): DataType {
  const given = values.map(({ type }) => type);
  const whole = findCommonType(given, site.conventions);
  if (whole) return whole;
  const others = given.filter((_, i) => !isConstantText(values[i]));
  const typed = findCommonType(others, site.conventions);
  if (typed && (isNumeric(typed) ? isStandard(site) : layoutOf(typed).kind === "integer")) {
    const texts = values.filter(isConstantText).map(({ constant }) => constant ?? null);
    const read = withNullable(
      typeForTexts(site, texts, typed),
      given.some(({ nullable }) => nullable),
    );
    return findCommonType([typed, read], site.conventions) ?? read;
  }
  const names = [...new Set(given.map(typeName))].join(", ");
  fail("NO_COMMON_TYPE", `The values of ${site.name} have no common type: ${names}`, { hint: "cast them to one type" });
}
