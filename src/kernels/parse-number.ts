import { type Range, rangeOfBits } from "../types/layout.js";
import { Integer } from "./integer.js";
import { powersOfTen } from "./lookup-table.js";
import type { I32, I64 } from "./numbers.js";
import { Text } from "./text.js";

/** `value` means something only where `ok` is 1. */
export type Parsed<T> = Readonly<{ value: T; ok: I32 }>;

/** All numbers of this many digits fit an unsigned word. */
export const WORD_DIGITS = 19;
const WORD = rangeOfBits(64, false);

export const ascii = (character: string): number => character.charCodeAt(0);
export const inEachByte = (byte: number): bigint => BigInt(byte) * 0x0101010101010101n;

export const tenToThe = (exponent: I32): I64 => exponent.and(31).shl(3).add(powersOfTen()).load("i64");

/** Up to eight digits at once. They are moved to the top of the word, which makes the bytes below them zeros. */
function shortDigits(address: I32, count: I32): { value: I64; faults: I64 } {
  const half = address.fn.i32(32).sub(count.shl(2)).toU64();
  const digits = address.load("i64").xor(inEachByte(0x30)).shl(half).shl(half);
  const pairs = digits
    .mul(10 * 2 ** 8 + 1)
    .shrU(8)
    .and(0x00ff00ff00ff00ffn);
  const fours = pairs
    .mul(100 * 2 ** 16 + 1)
    .shrU(16)
    .and(0x0000ffff0000ffffn);
  return { value: fours.mul(10_000 * 2 ** 32 + 1).shrU(32), faults: digits.add(inEachByte(0x76)).or(digits) };
}

/** Nothing but digits, at most WORD_DIGITS of them and perhaps none. */
export function readDigits({ address, length }: Text): Parsed<I64> {
  const { fn } = address;
  const leading = length.isZero().select(length, length.sub(1).and(7).add(1));
  const first = shortDigits(address, leading);
  const [value, faults] = [fn.variable(first.value), fn.variable(first.faults)];
  const step = (at: I32): void => {
    const next = shortDigits(address.add(at), fn.i32(8));
    value.set(value.get().mul(100_000_000).add(next.value));
    faults.set(faults.get().or(next.faults));
  };
  fn.forRange(leading, length.minU(WORD_DIGITS), step, 8);
  return { value: value.get(), ok: faults.get().and(inEachByte(0x80)).isZero().and(length.leU(WORD_DIGITS)) };
}

export function splitSign(text: Text): { isNegative: I32; rest: Text } {
  const isNegative = text.address.load("u8").eq(ascii("-")).and(text.length.ne(0));
  return { isNegative, rest: text.slice(isNegative, text.length.sub(isNegative)) };
}

/** At least one digit, and no zero before others: that is left to the full grammar, which may refuse it. */
function readWhole(text: Text): Parsed<I64> {
  const { value, ok } = readDigits(text);
  const startsWell = text.address.load("u8").ne(ascii("0")).and(text.length.ne(0));
  return { value, ok: ok.and(startsWell.or(text.length.eq(1))) };
}

export type PointedDigits = Readonly<{ whole: I64; wholeDigits: I32; fraction: I64; fractionDigits: I32 }>;

/** Digits, perhaps with a point among the first sixteen bytes. */
export function readPointed(text: Text): Parsed<PointedDigits> {
  const { fn } = text.address;
  const points = text.address.loadSimd("i8x16").eq(fn.splat("i8x16", fn.i32(ascii("."))));
  const wholeDigits = points.bitmask().trailingZeros().minU(text.length);
  const fractionDigits = text.length.sub(wholeDigits).sub(1).max(0);
  const whole = readWhole(new Text(text.address, wholeDigits));
  const fraction = readDigits(text.slice(wholeDigits.add(1), fractionDigits));
  return {
    value: { whole: whole.value, wholeDigits, fraction: fraction.value, fractionDigits },
    ok: whole.ok.and(fraction.ok),
  };
}

function signed(magnitude: I64, isNegative: I32, { min, max }: Range, ok: I32): Parsed<Integer> {
  const { fn } = magnitude;
  const limit = (bound: bigint): I64 => fn.i64(bound < WORD.max ? bound : WORD.max);
  const fits = magnitude.leU(isNegative.select(limit(-min), limit(max)));
  const low = isNegative.select(magnitude.neg(), magnitude);
  const high = isNegative.and(magnitude.ne(0)).toU64().neg();
  return { value: Integer.of([low, high], { min, max }), ok: ok.and(fits) };
}

export function readInteger(text: Text, range: Range): Parsed<Integer> {
  const { isNegative, rest } = splitSign(text);
  const { value, ok } = readWhole(rest);
  return signed(value, isNegative, range, ok);
}

/** The unscaled value, where it fits a word and needs no rounding. */
export function readDecimal(text: Text, scale: number, range: Range): Parsed<Integer> {
  const { isNegative, rest } = splitSign(text);
  const { value, ok } = readPointed(rest);
  const missing = text.address.fn.i32(scale).sub(value.fractionDigits);
  const unscaled = value.whole.mul(10n ** BigInt(scale)).add(value.fraction.mul(tenToThe(missing)));
  const fitsWord = value.wholeDigits.le(WORD_DIGITS - scale).and(missing.ge(0));
  return signed(unscaled, isNegative, range, ok.and(fitsWord));
}
