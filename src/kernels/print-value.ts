import { bytesAt } from "../columns/arena.js";
import { valueReader } from "../columns/values.js";
import { makeVector } from "../columns/vector.js";
import { SECONDS_PER_DAY } from "../common/calendar.js";
import { timeZoneNamed } from "../common/time-zone.js";
import {
  type DataType,
  type DateTime64Type,
  type DateTimeType,
  isDate,
  isTimestamp,
  scaleOf,
} from "../types/data-type.js";
import { formatValue, shownZone, type TextStyle } from "../types/format-value.js";
import { powerOfTen, rangeOfBits } from "../types/layout.js";
import { defineRoutine, type Routine } from "./builder.js";
import { emitCivilFromDays, emitToLocal } from "./calendar.js";
import { printUuid } from "./identifiers.js";
import type { Integer } from "./integer.js";
import { hostValue, powersOfTen } from "./lookup-table.js";
import type { F64, I32, I64 } from "./numbers.js";
import { ascii, inEachByte, WORD_DIGITS } from "./parse-number.js";
import { wordOf } from "./parse-time.js";
import { shortestDecimal } from "./shortest-decimal.js";
import { type Scalar, storeScalar } from "./sql-value.js";

/** The room that `emitPrint` needs for any value. */
export const PRINTED_BYTES = 64;

const EIGHT_DIGITS = 100_000_000;
const WORD = rangeOfBits(64, false);

/** Turns each 16-bit number under 100 into its two digits. */
function splitPairs(pairs: I64): I64 {
  const tens = pairs.mul(103).shrU(10).and(0x000f000f000f000fn);
  return tens.or(pairs.sub(tens.mul(10)).shl(8));
}

/** A byte for each digit of a number under 10^8, the first digit lowest. */
function eightDigits(value: I32): I64 {
  const upper = value.divU(10_000);
  const fours = upper.toU64().or(value.sub(upper.mul(10_000)).toU64().shl(32));
  const hundreds = fours.mul(10_486).shrU(20).and(0x0000007f0000007fn);
  return splitPairs(hundreds.or(fours.sub(hundreds.mul(100)).shl(16)));
}

/** Writes an unsigned number, with zeros before it up to the given count of digits. Gives the end. */
export const printDigits: Routine<readonly ["i64", "i32", "i32"], readonly ["i32"]> = defineRoutine(
  ["i64", "i32", "i32"],
  ["i32"],
  (fn, value, fewest, to) => {
    fn.when(value.geU(EIGHT_DIGITS).or(fewest.gt(8)), () => {
      const upper = value.divU(EIGHT_DIGITS);
      const [end] = fn.call(printDigits, upper, fewest.sub(8).max(1), to);
      end.store("i64", eightDigits(value.sub(upper.mul(EIGHT_DIGITS)).toI32()).or(inEachByte(0x30)));
      fn.return(end.add(8));
    });
    const digits = eightDigits(value.toI32());
    const skipped = digits.trailingZeros().toI32().shrU(3).min(fn.i32(8).sub(fewest));
    to.store("i64", digits.or(inEachByte(0x30)).shrU(skipped.shl(3).toU64()));
    return [to.add(8).sub(skipped)];
  },
);

function printSign(isNegative: I32, to: I32): I32 {
  if (isNegative.constant !== 0) to.store("u8", ascii("-"));
  return to.add(isNegative);
}

function printFraction(value: I64, digits: number | I32, keepZeros: boolean, to: I32): I32 {
  const { fn } = to;
  if (digits === 0) return to;
  to.store("u8", ascii("."));
  const end = fn.variable(fn.call(printDigits, value, fn.i32(0).add(digits), to.add(1))[0]);
  if (keepZeros) return end.get();
  fn.while(
    () => end.get().sub(1).load("u8").eq(ascii("0")),
    () => end.set(end.get().sub(1)),
  );
  return value.isZero().select(to, end.get());
}

function printScaled(magnitude: I64, isNegative: I32, scale: number, keepZeros: boolean, to: I32): I32 {
  const whole = magnitude.divU(powerOfTen(scale));
  const [end] = to.fn.call(printDigits, whole, to.fn.i32(1), printSign(isNegative, to));
  return printFraction(magnitude.sub(whole.mul(powerOfTen(scale))), scale, keepZeros, end);
}

/** Smaller floats are written with an exponent. */
const SMALLEST_PLAIN_FLOAT = 1e-6;

function printShortest(value: F64, bits: 32 | 64, to: I32, inFull: () => I32): I32 {
  const { digits, scale, ok } = shortestDecimal(value, bits);
  const plainly = (): I32 => {
    const power = scale.min(WORD_DIGITS).shl(3).add(powersOfTen()).load("i64");
    const whole = digits.divU(power);
    const [end] = to.fn.call(printDigits, whole, to.fn.i32(1), printSign(value.lt(0), to));
    return printFraction(digits.sub(whole.mul(power)), scale, false, end);
  };
  return to.fn.choose(ok.and(value.abs().ge(SMALLEST_PLAIN_FLOAT)), plainly, inFull);
}

/** Most floats in tables are short decimals, and no two decimals of 15 digits, or of 6 in 32 bits, are one float. */
function printFloat(value: F64, bits: 32 | 64, to: I32, inFull: () => I32): I32 {
  const [scale, limit] = bits === 64 ? [6, 1e15] : [2, 1e6];
  const scaled = value
    .abs()
    .mul(10 ** scale)
    .nearest();
  return to.fn.choose(
    scaled.lt(limit).and(scaled.div(10 ** scale).eq(value.abs())),
    () => printScaled(scaled.toI64(), value.bits().lt(0), scale, false, to),
    () => printShortest(value, bits, to, inFull),
  );
}

function printIPv4(value: I32, to: I32): I32 {
  const printPart = (at: I32, shift: number): I32 => {
    const [end] = to.fn.call(printDigits, value.shrU(shift).and(0xff).toU64(), to.fn.i32(1), at);
    end.store("u8", ascii("."));
    return end.add(1);
  };
  return [24, 16, 8, 0].reduce(printPart, to).sub(1);
}

function printDate(days: I32, to: I32): I32 {
  const { year, month, day } = emitCivilFromDays(days);
  const century = year.divU(100);
  const yearPairs = century.or(year.sub(century.mul(100)).shl(16));
  const digits = splitPairs(yearPairs.toU64().or(month.or(day.shl(16)).toU64().shl(32)));
  to.store(
    "i64",
    digits
      .and(0xffffffff)
      .or(digits.shl(8).and(0xffffn << 40n))
      .or(wordOf("0000-00-")),
  );
  to.store("u16", digits.shrU(48).toI32().or(0x3030), 8);
  return to.add(10);
}

function printLocalTime(local: Integer, between: string, to: I32): I32 {
  const { quotient, remainder } = local.floorDivide(SECONDS_PER_DAY);
  const at = printDate(quotient.toI32(), to);
  const second = remainder.toI32();
  const [minute, hour] = [second.divU(60), second.divU(3600)];
  const [minutes, seconds] = [minute.sub(hour.mul(60)), second.sub(minute.mul(60))];
  const digits = splitPairs(hour.or(minutes.shl(16)).toU64().or(seconds.toU64().shl(32)));
  const spread = digits.and(0xffff).or(digits.and(0xffff0000).shl(8)).or(digits.shrU(32).shl(48));
  at.store("u8", ascii(between));
  at.store("i64", spread.or(wordOf("00:00:00")), 1);
  return at.add(9);
}

function printTimestamp(ticks: Integer, type: DateTimeType | DateTime64Type, style: TextStyle, to: I32): I32 {
  const scale = scaleOf(type);
  const { quotient, remainder } = ticks.floorDivide(powerOfTen(scale));
  const local = emitToLocal(timeZoneNamed(shownZone(type, style)), quotient);
  const at = printLocalTime(local, style.timestamps === "iso" ? "T" : " ", to);
  if (style.timestamps !== "iso") return printFraction(remainder.toI64(), scale, style.timestamps !== "trimmed", at);
  const nanoseconds = remainder.toI32().mul(10 ** (9 - scale));
  const unused = nanoseconds.remU(1000).isZero().add(nanoseconds.remU(1_000_000).isZero());
  const end = printFraction(nanoseconds.toU64(), 9, true, at).sub(unused.mul(3));
  end.store("u8", ascii("Z"));
  return end.add(1);
}

/**
 * Emits the kernel form of `formatValue`, for a type with an integer or float layout but Enum (see `enumNames`). It may
 * write anywhere in the PRINTED_BYTES from `to` on, and gives the end of the text. The kernel's key must say what the
 * style is.
 */
export function emitPrint(value: Scalar, type: DataType, style: TextStyle, to: I32): I32 {
  const { fn } = to;
  const inFull = (): I32 => {
    const read = valueReader(makeVector(type, hostValue()));
    const write = (at: number): number => at + bytesAt(at, PRINTED_BYTES).write(formatValue(read(0), type, style));
    storeScalar(type, fn.i32(hostValue()), value);
    return fn.callHost(write, to);
  };
  const integer = value as Integer;
  if (type.kind === "Float") return printFloat(value as F64, type.bits, to, inFull);
  if (isDate(type)) return printDate(integer.toI32(), to);
  if (isTimestamp(type)) return printTimestamp(integer, type, style, to);
  if (type.kind === "UUID") return printUuid(integer, to);
  if (type.kind === "IPv4") return printIPv4(integer.toI32(), to);
  if (type.kind === "Bool") {
    to.store("i64", integer.isTrue().select(fn.i64(wordOf("true")), fn.i64(wordOf("false"))));
    return to.add(5).sub(integer.isTrue());
  }
  const isPlainNumber = type.kind === "Int" || type.kind === "Decimal" || type.kind === "Interval";
  if (!isPlainNumber || scaleOf(type) > WORD_DIGITS) return inFull();
  const magnitude = integer.abs();
  const inWord = (): I32 =>
    printScaled(magnitude.toI64(), integer.isNegative(), scaleOf(type), Boolean(style.decimalZeros), to);
  return fn.choose(magnitude.isWithin(WORD), inWord, inFull);
}
