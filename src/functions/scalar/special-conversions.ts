/** Casts to and from the types that are more than their layout: enums, fixed strings, JSON, addresses, times, intervals. */
import { SECONDS_PER_DAY } from "../../common/calendar.js";
import { decodeText, encodeText } from "../../common/utf8.js";
import { emitToLocal } from "../../kernels/calendar.js";
import { emitMemberPlace } from "../../kernels/enums.js";
import { Integer } from "../../kernels/integer.js";
import type { I32 } from "../../kernels/numbers.js";
import { type Scalar, SqlValue } from "../../kernels/sql-value.js";
import { padText, unpadText } from "../../kernels/text.js";
import { isNumeric, isTemporal, unitLength } from "../../types/common-type.js";
import {
  type DataType,
  fixedBytesOf,
  isAddress,
  isJson,
  isNested,
  isPlainString,
  isTime,
  isTimestamp,
  sameBareType,
  scaleOf,
  types,
  withNullable,
} from "../../types/data-type.js";
import { enumContains, enumName, enumValue } from "../../types/enums.js";
import { formatValue, type TextStyle } from "../../types/format-value.js";
import { bytesOfWide, IPV4_MAPPED, wideOfBytes } from "../../types/identifiers.js";
import { parseJson } from "../../types/json.js";
import { formatJson, valueOfJson } from "../../types/json-value.js";
import { powerOfTen } from "../../types/layout.js";
import { parseValue } from "../../types/parse-value.js";
import type { Value } from "../../types/value.js";
import type { Conversion } from "./conversion.js";
import { type Checked, checkRange } from "./numbers/numeric.js";
import { zoneOf } from "./time/moment.js";

const isSpecial = (type: DataType): boolean =>
  !(isNumeric(type) || isTemporal(type) || isNested(type) || isPlainString(type) || type.kind === "Nothing");

export const isSpecialConversion = ({ from, to }: Conversion): boolean =>
  from.kind !== "Nothing" && !sameBareType(from, to) && (isSpecial(from) || isSpecial(to));

const isWide = ({ kind }: DataType): boolean => kind === "UUID" || kind === "IPv6";

/** For types of which neither is a string. */
export function isSpecialConversionPossible({ from, to }: Conversion): boolean {
  const either = (one: (type: DataType) => boolean, other: (type: DataType) => boolean): boolean =>
    (one(from) && other(to)) || (one(to) && other(from));
  if (from.kind === "Interval" && to.kind === "Interval") return unitLength(from).inMonths === unitLength(to).inMonths;
  if (from.kind === "Enum") return to.kind === "Enum" || isNumeric(to);
  if (to.kind === "Enum") return from.kind === "Int";
  return (
    either(isAddress, isAddress) ||
    either(isWide, (type) => type.kind === "Int" && type.bits === 128) ||
    either(({ kind }) => kind === "IPv4" || kind === "Interval", isNumeric) ||
    either(isTime, (type) => isTime(type) || isNumeric(type) || isTimestamp(type))
  );
}

/** Whether the cast runs in TypeScript, through `convertSpecialValue`. */
export function convertsByValue(conversion: Conversion): boolean {
  const { from, to } = conversion;
  if (!isSpecialConversion(conversion)) return false;
  if (isJson(from)) return !isPlainString(to);
  if (from.kind === "Enum") return to.kind === "String" || (to.kind === "Enum" && !enumContains(to, from));
  if (fixedBytesOf(to)) return from.kind !== "String";
  return isJson(to) || (fixedBytesOf(from) === 16 && isWide(to));
}

/** Undefined if the value has no form in the new type. */
export function convertSpecialValue(conversion: Conversion, value: Value, style: TextStyle): Value | undefined {
  const { from, to, conventions } = conversion;
  const options = { mode: conventions.semantics, timeZone: conventions.timeZone };
  if (isJson(from)) return valueOfJson(parseJson(value as string) ?? null, to, options, true);
  if (isJson(to) && from.kind !== "String") return parseValue(formatJson(value, from, style), to, options);
  if (from.kind === "Enum" && to.kind === "Enum") return enumValue(to, enumName(from, value as number) ?? "");
  if (isWide(from) && fixedBytesOf(to) === 16) return decodeText(bytesOfWide(value as bigint));
  if (isWide(to)) return wideOfBytes(encodeText(value as string));
  const text = formatValue(value, from, style);
  return parseValue(fixedBytesOf(from) ? text.replace(/\0+$/, "") : text, withNullable(to, false), options);
}

type Allocate = (bytes: I32) => I32;

/** What is left to convert: a FixedString loses its padding. */
export function withoutPadding({ from, to }: Conversion, value: SqlValue): SqlValue {
  const isPadded = fixedBytesOf(from) > 0 && !sameBareType(from, to);
  return isPadded ? new SqlValue(types.String, unpadText(value.text), value.isNull) : value;
}

function emitTimeOfDay({ from, to, conventions }: Conversion, ticks: Integer): Integer {
  const { quotient, remainder } = ticks.floorDivide(powerOfTen(scaleOf(from)));
  const second = emitToLocal(zoneOf(from, conventions), quotient).floorDivide(SECONDS_PER_DAY).remainder;
  const fraction = remainder.mul(powerOfTen(scaleOf(to))).floorDivide(powerOfTen(scaleOf(from))).quotient;
  return second.mul(powerOfTen(scaleOf(to))).add(fraction);
}

/** Undefined where the values convert as their layouts do. */
export function emitSpecialConversion(
  conversion: Conversion,
  value: SqlValue,
  allocate: Allocate,
): Checked<Scalar> | undefined {
  const { from, to } = conversion;
  const { integer, text } = value;
  const always = (scalar: Scalar): Checked<Scalar> => ({ value: scalar, ok: value.isNull.fn.i32(1) });
  const bytes = fixedBytesOf(to);
  if (!isSpecialConversion(conversion)) return undefined;
  if (bytes) return { value: padText(text, bytes, allocate), ok: text.length.leU(bytes) };
  const isHeldAsText = ({ kind }: DataType): boolean => kind === "String" || kind === "AggregateFunction";
  if (isHeldAsText(from) && isHeldAsText(to)) return always(text);
  if (from.kind === "IPv4" && to.kind === "IPv6") return always(integer.add(IPV4_MAPPED));
  if (from.kind === "IPv6" && to.kind === "IPv4") return checkRange(integer.sub(IPV4_MAPPED), to);
  if (isTimestamp(from) && isTime(to)) return always(emitTimeOfDay(conversion, integer));
  if (from.kind === "Interval" && to.kind === "Interval") {
    const [own, other] = [unitLength(from).length, unitLength(to).length];
    return checkRange(own > other ? integer.mul(own / other) : integer.divide(other / own).quotient, to);
  }
  if (to.kind !== "Enum" || from.kind === "String") return undefined;
  const number = checkRange(integer, to);
  const isMember = number.ok.and(emitMemberPlace(number.value.toI32(), to).ge(0));
  return {
    value: Integer.select(isMember, number.value, Integer.constant(isMember.fn, to.members[0][1])),
    ok: isMember,
  };
}
