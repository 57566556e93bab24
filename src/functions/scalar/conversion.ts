/** How a value of one type becomes a value of another. Every cast and `toType` function comes here. */

import type { ErrorCodeName } from "../../common/error-codes.js";
import { fail } from "../../common/errors.js";
import type { Conventions } from "../../common/settings.js";
import { type TimeZone, timeZoneNamed } from "../../common/time-zone.js";
import { enumNames } from "../../kernels/enums.js";
import { Integer } from "../../kernels/integer.js";
import { lookupTable } from "../../kernels/lookup-table.js";
import type { F64 } from "../../kernels/numbers.js";
import { emitParse, parseErrorCode } from "../../kernels/parse-value.js";
import { emitPrint, PRINTED_BYTES } from "../../kernels/print-value.js";
import { type Scalar, SqlValue, selectScalar, zeroScalar } from "../../kernels/sql-value.js";
import { Text } from "../../kernels/text.js";
import { isNumeric, isTemporal, rangeOf } from "../../types/common-type.js";
import {
  bare,
  type DataType,
  isDate,
  isNested,
  isPlainString,
  isTimestamp,
  sameBareType,
  sameType,
  scaleOf,
  typeName,
  types,
  withNullable,
} from "../../types/data-type.js";
import type { TextStyle } from "../../types/format-value.js";
import { layoutOf, powerOfTen, rangeContains, rangeOfBits } from "../../types/layout.js";
import { defaultValue, type Value } from "../../types/value.js";
import { isSameState } from "../aggregate/stored.js";
import type { EmitScope, ScalarBinding } from "../definition.js";
import {
  asFloat,
  type Checked,
  checkRange,
  divideHalfAway,
  overflowCode,
  roundHalfAway,
  wrapInto,
  wraps,
} from "./numbers/numeric.js";
import {
  convertSpecialValue,
  convertsByValue,
  emitSpecialConversion,
  isSpecialConversion,
  isSpecialConversionPossible,
  withoutPadding,
} from "./special-conversions.js";
import { Moment, zoneOf } from "./time/moment.js";

export type Conversion = Readonly<{
  from: DataType;
  to: DataType;
  conventions: Conventions;
  /** What a value that does not convert gives: an error, or the default of `to`, which is NULL if it allows that. */
  onFailure: "error" | "default";
  /** Nothing wraps around, whatever the semantics. */
  accurate?: boolean;
  /** The zone in which a timestamp is read, if it is not its own. */
  zoneName?: string;
}>;

const printingSpace = lookupTable(() => new Uint8Array(PRINTED_BYTES));

const isStandard = ({ conventions }: Conversion): boolean => conventions.semantics === "standard";
const mayWrap = ({ to, conventions, accurate }: Conversion): boolean => !accurate && wraps(to, conventions);

function fitted(conversion: Conversion, value: Integer): Checked<Integer> {
  const { from, to } = conversion;
  if (!mayWrap(conversion)) return checkRange(value, to);
  const ok = value.fn.i32(1);
  // ClickHouse pulls a number into the range of dates, and wraps everything else.
  if (isTemporal(to) && isNumeric(from)) return { value: value.max(0).min(rangeOf(to).max), ok };
  return { value: wrapInto(value, to), ok };
}

function fromFloat(conversion: Conversion, float: F64): Checked<Integer> {
  const { to } = conversion;
  const factor = Number(`1e${scaleOf(to)}`);
  const rounded = (x: F64): F64 => (isStandard(conversion) || to.kind === "DateTime64" ? roundHalfAway(x) : x.trunc());
  const whole = rounded(scaleOf(to) ? float.mul(factor) : float);
  const { width } = layoutOf(to);
  const isUnsignedWord = to.kind === "Int" && !to.signed && width >= 8 && (width > 8 || !mayWrap(conversion));
  const range = rangeOfBits(width > 8 || (width === 8 && mayWrap(conversion)) ? 128 : 64, !isUnsignedWord);
  const isInRange = whole.ge(Number(range.min)).and(whole.lt(Number(range.max + 1n)));
  const integerOf = (part: F64): Integer => Integer.ofFloat(isInRange.select(part, float.fn.f64(0)), range);
  const isLongDecimal = to.kind === "Decimal" && to.scale > 0 && to.precision > 15;
  // Past 53 bits the product was rounded, which would put stray digits into a number such as 1e14.
  const units = isLongDecimal
    ? whole
        .abs()
        .ge(2 ** 53)
        .select(float.trunc(), float.fn.f64(0))
    : undefined;
  const rest = units ? rounded(float.sub(units).mul(factor)) : whole;
  const exact = units
    ? integerOf(units)
        .mul(powerOfTen(scaleOf(to)))
        .add(integerOf(rest))
        .assume(range)
    : integerOf(whole);
  const { value, ok } = fitted(conversion, exact);
  const isAccepted = mayWrap(conversion) ? float.abs().lt(Infinity) : isInRange;
  const isWhole = conversion.accurate && !isStandard(conversion) && to.kind === "Int" ? whole.eq(float) : 1;
  return { value, ok: ok.and(isAccepted).and(isWhole) };
}

function rescaled(conversion: Conversion, value: Integer): Integer {
  const gained = scaleOf(conversion.to) - scaleOf(conversion.from);
  if (gained >= 0) return value.mul(powerOfTen(gained));
  const rounds = isStandard(conversion) && !isTimestamp(conversion.from);
  return rounds ? divideHalfAway(value, powerOfTen(-gained)) : value.divide(powerOfTen(-gained)).quotient;
}

function readingZone({ from, to, conventions, zoneName }: Conversion): TimeZone {
  return zoneName ? timeZoneNamed(zoneName) : zoneOf(isTimestamp(from) ? from : to, conventions);
}

/** The least numbers that a cast to Date and to Date32 takes for seconds rather than days, as in ClickHouse. */
const LEAST_SECONDS = { Date: 65_536, Date32: 120_530 };

function dateFromNumber(conversion: Conversion, value: SqlValue): Checked<Integer> {
  const whole = emitConversion({ ...conversion, to: types.Int64, accurate: true }, value) as Checked<Integer>;
  const instant = whole.value.max(0).min(2n ** 40n);
  const { days } = new Moment({ type: types.DateTime64(0), integer: instant }, readingZone(conversion));
  const isSeconds = whole.value.ge(LEAST_SECONDS[conversion.to.kind as "Date"]);
  const result = fitted(conversion, Integer.select(isSeconds, days, whole.value));
  return { value: result.value, ok: result.ok.and(whole.ok) };
}

/** ClickHouse pulls a date in text into the range of its narrow types. */
function parsed({ to, conventions }: Conversion, text: Text): Checked<Scalar> {
  const options = { mode: conventions.semantics, timeZone: conventions.timeZone };
  if (options.mode === "standard" || (to.kind !== "Date" && to.kind !== "DateTime"))
    return emitParse(text, to, options);
  const { value, ok } = emitParse(text, to.kind === "Date" ? types.Date32 : types.DateTime64(0, to.timeZone), options);
  return { value: (value as Integer).max(0).min(rangeOf(to).max), ok };
}

function emitConversion(conversion: Conversion, value: SqlValue): Checked<Scalar> {
  const { from, to } = conversion;
  const { fn } = value.isNull;
  const always = (scalar: Scalar): Checked<Scalar> => ({ value: scalar, ok: fn.i32(1) });
  if (from.kind === "Nothing") return always(zeroScalar(fn, to));
  if (sameBareType(from, to)) return always(value.scalar);
  if (from.kind === "String") return parsed(conversion, value.text);
  if (to.kind === "Bool")
    return always(Integer.ofFlag(from.kind === "Float" ? value.float.ne(0) : value.integer.ne(0)));
  if (to.kind === "Float") {
    const float = asFloat(value);
    if (to.bits === 64) return always(float);
    const narrow = float.roundToF32();
    const overflows = narrow.abs().eq(Infinity).and(float.abs().lt(Infinity));
    return isStandard(conversion) ? { value: narrow, ok: overflows.not() } : always(narrow);
  }
  if (isTemporal(from) && isTemporal(to)) {
    const moment = new Moment(value, readingZone(conversion));
    return fitted(conversion, isDate(to) ? moment.days : moment.ticks(scaleOf(to)));
  }
  if (isDate(to)) return dateFromNumber(conversion, value);
  if (from.kind === "Float") return fromFloat(conversion, value.float);
  return fitted(conversion, rescaled(conversion, value.integer));
}

const isKernelConversion = (conversion: Conversion): boolean =>
  !isNested(conversion.from) && !isNested(conversion.to) && !convertsByValue(conversion);

export function textStyle({ semantics, timeZone }: Conventions): TextStyle {
  const standard = semantics === "standard";
  return { timeZone, decimalZeros: standard, timestamps: standard ? "trimmed" : "fixed" };
}

function emitText(scope: EmitScope, { from, conventions, zoneName }: Conversion, { scalar }: SqlValue): Checked<Text> {
  const { fn } = scope;
  const type = zoneName && isTimestamp(from) ? { ...from, timeZone: zoneName } : from;
  const start = fn.i32(printingSpace());
  const printed = new Text(start, emitPrint(scalar, type, textStyle(conventions), start).sub(start));
  return { value: printed.copyTo(scope.allocate(printed.length)), ok: fn.i32(1) };
}

function failureOf({ from, to }: Conversion): [ErrorCodeName, string] {
  const target = typeName(bare(to));
  if (from.kind === "String") return [parseErrorCode(to), `Cannot parse '{}' as ${target}`];
  if (to.kind === "Enum") return [parseErrorCode(to), `A ${typeName(bare(from))} value is no member of ${target}`];
  const cause = from.kind === "Float" ? "is not finite or is out of range" : "is out of range";
  const codeName = from.kind === "Float" && to.kind === "Int" ? "CANNOT_CONVERT_TYPE" : overflowCode(to);
  return [codeName, `Cannot convert a ${typeName(bare(from))} value to ${target}: it ${cause}`];
}

export const nullFailure = ({ to }: Conversion): [ErrorCodeName, string] => [
  "CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN",
  `Cannot convert NULL to ${typeName(to)}, which does not allow it`,
];

function emitCast(scope: EmitScope, conversion: Conversion, stored: SqlValue): SqlValue {
  const given = withoutPadding(conversion, stored);
  const { from, to, onFailure } = conversion;
  const { fn } = scope;
  const prints = to.kind === "String" && from.kind !== "String" && from.kind !== "Nothing";
  const { value, ok } =
    emitSpecialConversion(conversion, given, scope.allocate) ??
    (prints ? emitText(scope, conversion, given) : emitConversion(conversion, given));
  if (onFailure === "default") {
    const isMissing = given.isNull.or(ok.not());
    if (to.nullable) return new SqlValue(to, value, isMissing);
    return new SqlValue(to, selectScalar(isMissing, zeroScalar(fn, to), value), fn.i32(0));
  }
  if (!to.nullable) scope.failIf(given.isNull, ...nullFailure(conversion));
  const isBad = ok.not().and(given.isNull.not());
  scope.failIf(isBad, ...failureOf(conversion), from.kind === "String" ? given.text : undefined);
  return new SqlValue(to, value, to.nullable ? given.isNull : fn.i32(0));
}

/** Between a string and an array, tuple or map, and whatever else no kernel converts. */
function convertByText(conversion: Conversion, value: Value): Value {
  const { to, conventions, onFailure } = conversion;
  if (value === null)
    return to.nullable || onFailure === "default" ? defaultValue(to) : fail(...nullFailure(conversion));
  const parsed = convertSpecialValue(conversion, value, textStyle(conventions));
  if (parsed !== undefined || onFailure === "default") return parsed ?? defaultValue(to);
  const [codeName, message] = failureOf(conversion);
  fail(
    codeName,
    message.replace("{}", () => String(value).slice(0, 100)),
  );
}

function isPossible(conversion: Conversion): boolean {
  const { from, to } = conversion;
  if (from.kind === "AggregateFunction" && to.kind === "AggregateFunction") return isSameState(from, to);
  if (from.kind === "Nothing" || from.kind === "String" || to.kind === "String") return true;
  if (isNested(from) || isNested(to)) return false;
  return isSpecialConversion(conversion) ? isSpecialConversionPossible(conversion) : to.kind !== "Nothing";
}

/** Whether every value converts, and none wraps around. */
function alwaysFits(conversion: Conversion): boolean {
  const { from, to } = conversion;
  if (sameBareType(from, to) || isPlainString(to) || from.kind === "Nothing") return true;
  if (from.kind === "String" || isNested(from) || isSpecialConversion(conversion)) return false;
  if (to.kind === "Float") return to.bits === 64 || layoutOf(from).width < 8;
  if (from.kind === "Float" || isDate(to) !== isDate(from)) return from.kind === "DateTime" && isDate(to);
  const factor = powerOfTen(Math.max(0, scaleOf(to) - scaleOf(from)));
  return rangeContains(rangeOf(to), { min: rangeOf(from).min * factor, max: rangeOf(from).max * factor });
}

function keepsOrder(conversion: Conversion): boolean {
  const { from, to, onFailure } = conversion;
  if (sameBareType(from, to)) return true;
  const isSameFamily = (isNumeric(from) && isNumeric(to) && to.kind !== "Bool") || (isTemporal(from) && isTemporal(to));
  return isSameFamily && (alwaysFits(conversion) || (onFailure === "error" && !mayWrap(conversion)));
}

/** For all but two nested types. The implementation deals with NULL itself, so it serves functions that propagate it and those that do not. */
export function bindConversion(conversion: Conversion): ScalarBinding {
  const { from, to, onFailure } = conversion;
  if (!isPossible(conversion)) fail("CANNOT_CONVERT_TYPE", `Cannot convert ${typeName(from)} to ${typeName(to)}`);
  const rejectsNull = from.nullable && !to.nullable;
  const shared = { type: to, canFail: onFailure === "error" && (rejectsNull || !alwaysFits(conversion)) };
  if (from.kind === "Nothing" && from.nullable && to.nullable) return { type: to, constant: null };
  if (isKernelConversion(conversion)) {
    return {
      ...shared,
      costly: (from.kind === "String") !== (to.kind === "String"),
      monotonic: keepsOrder(conversion) ? "increasing" : undefined,
      emit: (scope, [value]) => emitCast(scope, conversion, value),
    };
  }
  if (from.kind === "Enum" && sameType(to, withNullable(types.String, from.nullable))) {
    return { ...shared, execute: ([vector], rows, region) => enumNames(vector, rows, region) };
  }
  return { ...shared, evaluate: (value: Value) => convertByText(conversion, value) };
}
