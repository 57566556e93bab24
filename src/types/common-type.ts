import { fail } from "../common/errors.js";
import type { Conventions } from "../common/settings.js";
import {
  bare,
  type DataType,
  type DecimalType,
  type IntegerBits,
  type IntervalType,
  intervalUnits,
  intType,
  isAddress,
  isDate,
  isNumber,
  isTime,
  isTimestamp,
  MAX_DECIMAL_PRECISION,
  sameBareType,
  scaleOf,
  typeName,
  types,
  withNullable,
} from "./data-type.js";
import { enumContains, enumNumberType } from "./enums.js";
import { type IntegerLayout, layoutOf, type Range, rangeContains, rangeOfBits, rangeUnion } from "./layout.js";

const INTEGER_BITS: readonly IntegerBits[] = [8, 16, 32, 64, 128];

const largest = (numbers: readonly number[]): number => numbers.reduce((a, b) => Math.max(a, b));

/** The valid values of a type that is stored as an integer. */
export const rangeOf = (type: DataType): Range => (layoutOf(type) as IntegerLayout).range;

export const isNumeric = (type: DataType): boolean => isNumber(type) || type.kind === "Bool";
export const isTemporal = (type: DataType): boolean => isDate(type) || isTimestamp(type);

/** The narrowest integer type that holds a range, unsigned if it can be. */
export function integerTypeFor(range: Range): DataType | undefined {
  const signed = range.min < 0n;
  const bits = INTEGER_BITS.find((candidate) => rangeContains(rangeOfBits(candidate, signed), range));
  return bits && intType(bits, signed);
}

/** The most digits before the point in a value of an integer or decimal type. */
export function wholeDigits(type: DataType): number {
  return type.kind === "Decimal" ? type.precision - type.scale : String(rangeOf(type).max).length;
}

/** A decimal type of at least `digits` digits, as far as there is one. ClickHouse knows only three precisions. */
export function decimalTypeFor(digits: number, scale: number, { semantics }: Conventions): DecimalType {
  const precision = semantics === "standard" ? digits : [9, 18].find((step) => digits <= step);
  return types.Decimal(Math.min(precision ?? Infinity, MAX_DECIMAL_PRECISION), scale);
}

function commonNumber(given: readonly DataType[], conventions: Conventions): DataType {
  if (given.some(({ kind }) => kind === "Float")) {
    const fitsFloat32 = (type: DataType): boolean => layoutOf(type).width <= (type.kind === "Float" ? 4 : 2);
    return given.every(fitsFloat32) ? types.Float32 : types.Float64;
  }
  if (given.some(({ kind }) => kind === "Decimal")) {
    const scale = largest(given.map(scaleOf));
    return decimalTypeFor(largest(given.map(wholeDigits)) + scale, scale, conventions);
  }
  return integerTypeFor(given.map(rangeOf).reduce(rangeUnion)) ?? types.Int128;
}

function commonTemporal(given: readonly DataType[], { semantics }: Conventions): DataType {
  if (given.every(isDate)) return types.Date32;
  const { timeZone } = given.filter(isTimestamp)[0];
  const fitsDateTime = ({ kind }: DataType): boolean =>
    kind === "DateTime" || (kind === "Date" && semantics === "clickhouse");
  if (given.every(fitsDateTime)) return types.DateTime(timeZone);
  return types.DateTime64(largest(given.map(scaleOf)), timeZone);
}

/** The number that an enum or an IPv4 address stands for beside other numbers. */
export function numberTypeOf(type: DataType): DataType {
  if (type.kind === "Enum") return enumNumberType(type);
  return type.kind === "IPv4" ? withNullable(types.UInt32, type.nullable) : type;
}

/** An enum that has the members of all the others, or else String. */
function commonText(given: readonly DataType[]): DataType {
  if (!given.every((type) => type.kind === "Enum")) return types.String;
  const widest = given.reduce((a, b) => (b.members.length > a.members.length ? b : a));
  return given.every((type) => enumContains(widest, type)) ? bare(widest) : types.String;
}

const DAY = 86_400_000_000_000n;
const NANOSECONDS = [1n, 1000n, 10n ** 6n, 10n ** 9n, DAY / 1440n, DAY / 24n, DAY, 7n * DAY];
const MONTHS = [1n, 3n, 12n];

/** The length of an interval's unit. Months are no fixed number of nanoseconds, so the two kinds never mix. */
export function unitLength({ unit }: IntervalType): Readonly<{ inMonths: boolean; length: bigint }> {
  const place = intervalUnits.indexOf(unit);
  return { inMonths: place >= NANOSECONDS.length, length: NANOSECONDS[place] ?? MONTHS[place - NANOSECONDS.length] };
}

function commonInterval(given: readonly IntervalType[]): DataType | undefined {
  if (new Set(given.map((type) => unitLength(type).inMonths)).size > 1) return undefined;
  return bare(given.reduce((a, b) => (unitLength(b).length < unitLength(a).length ? b : a)));
}

function commonNested(given: readonly DataType[], conventions: Conventions): DataType | undefined {
  const common = (parts: readonly DataType[]): DataType | undefined => findCommonType(parts, conventions);
  if (given.every((type) => type.kind === "Array")) {
    const element = common(given.map((type) => type.element));
    return element && types.Array(element);
  }
  if (given.every((type) => type.kind === "Map")) {
    const [key, value] = [common(given.map((type) => type.key)), common(given.map((type) => type.value))];
    return key && value && types.Map(key, value);
  }
  if (!given.every((type) => type.kind === "Tuple")) return undefined;
  const [first] = given;
  if (given.some(({ elements }) => elements.length !== first.elements.length)) return undefined;
  const elements = first.elements.map((_, i) => common(given.map((type) => type.elements[i])));
  if (!elements.every((element) => element !== undefined)) return undefined;
  return types.Tuple(elements, given.every(({ names }) => `${names}` === `${first.names}`) ? first.names : undefined);
}

function commonBareType(given: readonly DataType[], conventions: Conventions): DataType | undefined {
  if (given.length === 0) return types.Nothing;
  const distinct = given.filter((type, i) => i === 0 || !sameBareType(type, given[i - 1]));
  if (distinct.length === 1) return bare(given[0]);
  if (distinct.every(isNumeric)) return commonNumber(distinct, conventions);
  if (distinct.every(isTemporal)) return commonTemporal(distinct, conventions);
  if (distinct.every(isTime)) return types.Time64(largest(distinct.map(scaleOf)));
  if (distinct.every(isAddress)) return types.IPv6;
  if (distinct.every((type) => type.kind === "Interval")) return commonInterval(distinct);
  if (distinct.every(({ kind }) => kind === "String" || kind === "Enum")) return commonText(distinct);
  const numbers = distinct.map(numberTypeOf);
  if (distinct.some(isNumeric) && numbers.every(isNumeric)) return commonNumber(numbers, conventions);
  return commonNested(distinct, conventions);
}

/** As `commonType`, but gives undefined where that fails. */
export function findCommonType(given: readonly DataType[], conventions: Conventions): DataType | undefined {
  const type = commonBareType(
    given.filter(({ kind }) => kind !== "Nothing"),
    conventions,
  );
  const isNullable = given.some(({ nullable }) => nullable);
  return type && withNullable(type, isNullable);
}

/** The least type that values of all the given types can be cast to. It is nullable if any of them is. */
export function commonType(given: readonly DataType[], conventions: Conventions): DataType {
  return (
    findCommonType(given, conventions) ??
    fail("NO_COMMON_TYPE", `The types ${[...new Set(given.map(typeName))].join(", ")} have no common type`, {
      hint: "cast them to one type",
    })
  );
}
