import { type Range, rangeContains, rangeOfBits, rangeUnion } from "../types/layout.js";
import type { KernelBuilder } from "./builder.js";
import type { F64, I32, I64 } from "./numbers.js";

const FLAG: Range = { min: 0n, max: 1n };
const INT64 = rangeOfBits(64, true);

const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);
const smaller = (a: bigint, b: bigint): bigint => (a < b ? a : b);
const magnitudeOf = ({ min, max }: Range): bigint => larger(-min, max);
const spanning = (...bounds: bigint[]): Range => ({ min: bounds.reduce(smaller), max: bounds.reduce(larger) });

/** How many 64-bit limbs hold a range: unsigned if it has no negative value, else in two's complement. */
export function limbCount({ min, max }: Range): number {
  const largest = min < 0n ? larger(~min, max) << 1n : max;
  let count = 1;
  while (largest >> BigInt(64 * count) > 0n) count++;
  return count;
}

function addLimbs(a: readonly I64[], b: readonly I64[], subtract = false): I64[] {
  let carry = a[0].fn.i64(0);
  return a.map((limb, i) => {
    const partial = subtract ? limb.sub(b[i]) : limb.add(b[i]);
    const result = subtract ? partial.sub(carry) : partial.add(carry);
    if (i + 1 < a.length) {
      const first = subtract ? limb.ltU(b[i]) : partial.ltU(limb);
      carry = (i === 0 ? first : first.or(subtract ? partial.ltU(carry) : result.ltU(partial))).toU64();
    }
    return result;
  });
}

/**
 * A mathematical integer inside a kernel, with bounds that are known while compiling. Its arithmetic is exact: a
 * result takes as many limbs as its bounds need, which for real data is nearly always one. Overflow is therefore a
 * question asked afterwards, with `isWithin`, and costs nothing where the bounds answer it.
 */
export class Integer {
  readonly fn: KernelBuilder;

  /** `limbs` are lowest first, `limbCount(range)` of them. `flag` is the same value as a condition, if it was one. */
  private constructor(
    readonly limbs: readonly I64[],
    readonly range: Range,
    private readonly flag?: I32,
  ) {
    this.fn = limbs[0].fn;
  }

  static constant(fn: KernelBuilder, given: number | bigint): Integer {
    const value = BigInt(given);
    const range = { min: value, max: value };
    return new Integer(
      Array.from({ length: limbCount(range) }, (_, i) => fn.i64(value >> BigInt(64 * i))),
      range,
    );
  }

  /** The caller vouches for `range`. Limbs beyond those that it needs are dropped. */
  static of(value: I32 | I64 | readonly I64[], range: Range): Integer {
    if (!("valueType" in value)) return new Integer(value.slice(0, limbCount(range)), range);
    if (value.valueType === "i64") return new Integer([value], range);
    return new Integer([range.min < 0n ? value.toI64() : value.toU64()], range);
  }

  /** From a condition that is exactly 0 or 1. */
  static ofFlag(condition: I32): Integer {
    return new Integer([condition.toU64()], FLAG, condition);
  }

  /** Drops the fraction. A value outside `range` gives an arbitrary result, so check first. */
  static ofFloat(value: F64, range: Range): Integer {
    const count = limbCount(range);
    if (count === 1) return new Integer([range.min < 0n ? value.toI64() : value.toU64()], range);
    const limbs: I64[] = [];
    let rest = value.abs();
    for (let i = count - 1; i >= 0; i--) {
      const digit = rest.div(2 ** (64 * i)).trunc();
      limbs.unshift(digit.toU64());
      rest = rest.sub(digit.mul(2 ** (64 * i)));
    }
    return new Integer(limbs, { min: 0n, max: magnitudeOf(range) }).negateIf(value.lt(0)).assume(range);
  }

  static select(condition: I32, ifTrue: Integer, ifFalse: Integer): Integer {
    if (condition.constant !== undefined) return condition.constant ? ifTrue : ifFalse;
    const range = rangeUnion(ifTrue.range, ifFalse.range);
    const others = ifFalse.limbsFor(range);
    return new Integer(
      ifTrue.limbsFor(range).map((limb, i) => condition.select(limb, others[i])),
      range,
    );
  }

  /** The value in `count` limbs: extended by its sign, or cut off. */
  extend(count: number): I64[] {
    const { limbs } = this;
    if (count <= limbs.length) return limbs.slice(0, count);
    const fill = this.range.min < 0n ? limbs[limbs.length - 1].shr(63) : this.fn.i64(0);
    return Array.from({ length: count }, (_, i) => limbs[i] ?? fill);
  }

  private limbsFor(range: Range): I64[] {
    return this.extend(limbCount(range));
  }
  private lift(other: Integer | number | bigint): Integer {
    return other instanceof Integer ? other : Integer.constant(this.fn, other);
  }

  /** The low bits. */
  toI64(): I64 {
    return this.limbs[0];
  }
  toI32(): I32 {
    return this.flag ?? this.limbs[0].toI32();
  }

  toF64(): F64 {
    if (rangeContains(INT64, this.range)) return this.limbs[0].toF64();
    const magnitude = this.abs().limbs.map((limb, i) => (i ? limb.toF64U().mul(2 ** (64 * i)) : limb.toF64U()));
    const total = magnitude.reduce((sum, part) => sum.add(part));
    return this.isNegative().select(total.neg(), total);
  }

  /** Whether it is not zero, as 0 or 1. */
  isTrue(): I32 {
    return rangeContains(FLAG, this.range) ? this.toI32() : this.ne(0);
  }
  isNegative(): I32 {
    return this.range.min < 0n ? this.limbs[this.limbs.length - 1].lt(0) : this.fn.i32(0);
  }

  add(given: Integer | number | bigint): Integer {
    const other = this.lift(given);
    const range = { min: this.range.min + other.range.min, max: this.range.max + other.range.max };
    return new Integer(addLimbs(this.limbsFor(range), other.limbsFor(range)), range);
  }

  sub(given: Integer | number | bigint): Integer {
    const other = this.lift(given);
    const range = { min: this.range.min - other.range.max, max: this.range.max - other.range.min };
    return new Integer(addLimbs(this.limbsFor(range), other.limbsFor(range), true), range);
  }

  mul(given: Integer | number | bigint): Integer {
    const other = this.lift(given);
    const [x, y] = [this.range, other.range];
    if (y.min === 1n && y.max === 1n) return this;
    const range = spanning(x.min * y.min, x.min * y.max, x.max * y.min, x.max * y.max);
    const [a, b] = [this.limbsFor(range), other.limbsFor(range)];
    const zero = this.fn.i64(0);
    let product = a.map(() => zero);
    a.forEach((limb, i) => {
      if (limb.constant === 0n) return;
      const lows = a.map((_, at) => (at >= i ? limb.mul(b[at - i]) : zero));
      product = i === 0 ? lows : addLimbs(product, lows);
      if (i + 1 < a.length)
        product = addLimbs(
          product,
          a.map((_, at) => (at > i ? limb.mulHighU(b[at - i - 1]) : zero)),
        );
    });
    return new Integer(product, range);
  }

  neg(): Integer {
    return this.lift(0).sub(this);
  }
  negateIf(condition: I32): Integer {
    return condition.constant === 0 ? this : Integer.select(condition, this.neg(), this);
  }
  abs(): Integer {
    if (this.range.min >= 0n) return this;
    const range = { min: 0n, max: magnitudeOf(this.range) };
    if (!rangeContains(INT64, this.range)) return this.negateIf(this.isNegative()).assume(range);
    // A select may compile to a branch, which mixed signs would mispredict.
    const sign = this.limbs[0].shr(63);
    return new Integer([this.limbs[0].xor(sign).sub(sign)], range);
  }

  /** Division toward zero; the remainder has this value's sign. A zero divisor counts as 1, so check for it first. */
  divide(given: Integer | number | bigint): { quotient: Integer; remainder: Integer } {
    const other = this.lift(given);
    const mayBeZero = other.range.min <= 0n && other.range.max >= 0n;
    const divisor = mayBeZero ? Integer.select(other.eq(0), this.lift(1), other) : other;
    const [x, y] = [this.range, divisor.range];
    const least = y.min > 0n ? y.min : 1n;
    const most = larger(magnitudeOf(y) - 1n, 0n);
    const quotientRange =
      y.min >= 0n ? spanning(x.min / least, x.max / least, 0n) : spanning(magnitudeOf(x), -magnitudeOf(x));
    const remainderRange = { min: smaller(0n, larger(x.min, -most)), max: larger(0n, smaller(x.max, most)) };
    let quotient: Integer;
    if ([x, y, quotientRange].every((range) => rangeContains(INT64, range))) {
      quotient = new Integer([this.limbs[0].div(divisor.limbs[0])], quotientRange);
    } else {
      const isNegative = this.isNegative().xor(divisor.isNegative());
      quotient = this.abs().divideMagnitude(divisor.abs()).negateIf(isNegative).assume(quotientRange);
    }
    const narrow = (value: Integer): Integer => new Integer(value.limbsFor(remainderRange), remainderRange);
    return { quotient, remainder: narrow(narrow(this).sub(narrow(narrow(quotient).mul(narrow(divisor))))) };
  }

  /** One instruction when both fit in a limb at run time; else long division, a bit at a time. */
  private divideMagnitude(divisor: Integer): Integer {
    const { fn, range } = this;
    const result = { min: 0n, max: range.max };
    const upper = [...this.limbs.slice(1), ...divisor.limbs.slice(1)];
    if (upper.length === 0) return new Integer([this.limbs[0].divU(divisor.limbs[0])], result);
    const restRange = { min: 0n, max: 2n * divisor.range.max + 1n };
    const digits = this.limbs.map((limb) => fn.variable(limb));
    const rest = this.lift(0)
      .limbsFor(restRange)
      .map((zero) => fn.variable(zero));
    const step = (): void => {
      const all = [...digits, ...rest].map((limb) => limb.get());
      const shifted = all.map((limb, i) => (i ? limb.shl(1).or(all[i - 1].shrU(63)) : limb.shl(1)));
      const candidate = new Integer(shifted.slice(digits.length), restRange);
      const fits = candidate.ge(divisor);
      const reduced = candidate.sub(divisor).extend(rest.length);
      for (const [i, limb] of rest.entries()) limb.set(fits.select(reduced[i], candidate.limbs[i]));
      for (const [i, limb] of digits.entries()) limb.set(i ? shifted[i] : shifted[0].or(fits.toU64()));
    };
    fn.when(
      upper.reduce((a, b) => a.or(b)).isZero(),
      () => digits[0].set(this.limbs[0].divU(divisor.limbs[0])),
      () => fn.forRange(0, 64 * digits.length, step),
    );
    return new Integer(
      digits.map((limb) => limb.get()),
      result,
    );
  }

  /** Division toward minus infinity by a positive constant; the remainder is never negative. */
  floorDivide(by: number | bigint): { quotient: Integer; remainder: Integer } {
    const divisor = BigInt(by);
    const { quotient, remainder } = this.divide(divisor);
    const floor = (bound: bigint): bigint => bound / divisor - (bound % divisor < 0n ? 1n : 0n);
    const borrow = Integer.ofFlag(remainder.isNegative());
    return {
      quotient: quotient.sub(borrow).assume({ min: floor(this.range.min), max: floor(this.range.max) }),
      remainder: remainder.add(borrow.mul(divisor)).assume({ min: 0n, max: divisor - 1n }),
    };
  }

  eq(given: Integer | number | bigint): I32 {
    const other = this.lift(given);
    if (this.range.max < other.range.min || this.range.min > other.range.max) return this.fn.i32(0);
    const range = rangeUnion(this.range, other.range);
    const others = other.limbsFor(range);
    return this.limbsFor(range)
      .map((limb, i) => limb.eq(others[i]))
      .reduce((a, b) => a.and(b));
  }

  lt(given: Integer | number | bigint): I32 {
    const other = this.lift(given);
    if (this.range.max < other.range.min) return this.fn.i32(1);
    if (this.range.min >= other.range.max) return this.fn.i32(0);
    const range = rangeUnion(this.range, other.range);
    const [a, b] = [this.limbsFor(range), other.limbsFor(range)];
    let less = this.fn.i32(0);
    a.forEach((limb, i) => {
      const here = i === a.length - 1 && range.min < 0n ? limb.lt(b[i]) : limb.ltU(b[i]);
      less = i === 0 ? here : here.or(limb.eq(b[i]).and(less));
    });
    return less;
  }

  ne(other: Integer | number | bigint): I32 {
    return this.eq(other).not();
  }
  gt(other: Integer | number | bigint): I32 {
    return this.lift(other).lt(this);
  }
  le(other: Integer | number | bigint): I32 {
    return this.gt(other).not();
  }
  ge(other: Integer | number | bigint): I32 {
    return this.lt(other).not();
  }

  min(given: Integer | number | bigint): Integer {
    const other = this.lift(given);
    const range = { min: smaller(this.range.min, other.range.min), max: smaller(this.range.max, other.range.max) };
    return Integer.select(this.lt(other), this, other).assume(range);
  }

  max(given: Integer | number | bigint): Integer {
    const other = this.lift(given);
    const range = { min: larger(this.range.min, other.range.min), max: larger(this.range.max, other.range.max) };
    return Integer.select(this.gt(other), this, other).assume(range);
  }

  /** The constant 1 where the bounds prove it. */
  isWithin({ min, max }: Range): I32 {
    return this.lt(min).or(this.gt(max)).not();
  }

  /** Tightens the bounds without a check: the caller vouches for them. */
  assume(known: Range): Integer {
    if (rangeContains(known, this.range)) return this;
    const [min, max] = [larger(known.min, this.range.min), smaller(known.max, this.range.max)];
    const range = min <= max ? { min, max } : known;
    return new Integer(this.limbsFor(range), range);
  }

  /** Keeps the low `bits` (up to 64, or a multiple of 64), as a machine would. */
  wrap(bits: number, signed: boolean): Integer {
    const range = rangeOfBits(bits, signed);
    if (rangeContains(range, this.range)) return this;
    if (bits >= 64) return new Integer(this.extend(bits / 64), range);
    const raised = this.limbs[0].shl(64 - bits);
    return new Integer([signed ? raised.shr(64 - bits) : raised.shrU(64 - bits)], range);
  }
}
