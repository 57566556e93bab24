/** Kernel steps that arithmetic, casts and rounding share. */
import type { Conventions } from "../../../common/settings.js";
import { Integer } from "../../../kernels/integer.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { rangeOf } from "../../../types/common-type.js";
import { bare, type DataType, type IntegerBits, intType, scaleOf, typeName } from "../../../types/data-type.js";
import { type IntegerLayout, layoutOf, powerOfTen, type Range } from "../../../types/layout.js";
import type { EmitScope } from "../../definition.js";

export const bitsOf = (type: DataType): IntegerBits => (8 * layoutOf(type).width) as IntegerBits;
export const isSigned = (type: DataType): boolean => type.kind === "Float" || rangeOf(type).min < 0n;

/** Integers widen by doubling, up to 64 bits. */
export const widened = (bits: number, signed: boolean): DataType =>
  intType((bits < 64 ? 2 * bits : bits) as IntegerBits, signed);

export const between = (min: number, max: number): Range => ({ min: BigInt(min), max: BigInt(max) });

export function asFloat({ type, integer, float }: SqlValue): F64 {
  if (type.kind === "Float") return float;
  return scaleOf(type) ? integer.toF64().div(Number(`1e${scaleOf(type)}`)) : integer.toF64();
}

/** An integer or decimal as a count of units at a scale that is no less than its own. */
export const atScale = ({ type, integer }: SqlValue, scale: number): Integer =>
  integer.mul(powerOfTen(scale - scaleOf(type)));

/** A count or a position, pulled in to where sums of a few of them fit in 32 bits. No string is that long. */
export const asCount = ({ integer }: SqlValue): I32 =>
  integer
    .max(-(2 ** 30))
    .min(2 ** 30)
    .toI32();

/** The largest float below a half: adding a half itself would round 0.49999999999999994 up. */
const ALMOST_HALF = 0.49999999999999994;

export const roundHalfAway = (value: F64): F64 => value.add(value.fn.f64(ALMOST_HALF).copySign(value)).trunc();

export function divideHalfAway(value: Integer, divisor: bigint): Integer {
  const half = Integer.constant(value.fn, divisor / 2n).negateIf(value.isNegative());
  return value.add(half).divide(divisor).quotient;
}

/** A result, and whether it is a real one. Where it is not, `value` is still valid for its type. */
export type Checked<T> = Readonly<{ value: T; ok: I32 }>;

export function checkRange(value: Integer, type: DataType): Checked<Integer> {
  const range = rangeOf(type);
  const ok = value.isWithin(range);
  return { value: Integer.select(ok, value, Integer.constant(value.fn, 0)).assume(range), ok };
}

/** Whether a value outside the type wraps around, as ClickHouse's integers do, rather than being an error. */
export function wraps(type: DataType, { semantics }: Conventions): boolean {
  return semantics === "clickhouse" && ["Int", "Date", "DateTime", "Interval"].includes(type.kind);
}

export function wrapInto(value: Integer, type: DataType): Integer {
  const { width, signed } = layoutOf(type) as IntegerLayout;
  return value.wrap(8 * width, signed);
}

export const overflowCode = ({ kind }: DataType): "DECIMAL_OVERFLOW" | "VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE" =>
  kind === "Decimal" ? "DECIMAL_OVERFLOW" : "VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE";

type Origin = Readonly<{ name: string; conventions: Conventions }>;

/** Makes an exact result a value of `type`. It costs nothing where the bounds show that it is one. */
export function fit(scope: EmitScope, { name, conventions }: Origin, value: Integer, type: DataType): Integer {
  if (wraps(type, conventions)) return wrapInto(value, type);
  const checked = checkRange(value, type);
  scope.failIf(
    checked.ok.not(),
    overflowCode(type),
    `Overflow: the result of ${name} does not fit in ${typeName(bare(type))}`,
  );
  return checked.value;
}
