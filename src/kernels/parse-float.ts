import { powerOfTen } from "../types/layout.js";
import { EXACT_FLOAT_DIGITS, PRINTED_FLOAT_DIGITS } from "../types/parse-number.js";
import { defineRoutine } from "./builder.js";
import { lookupTable } from "./lookup-table.js";
import type { F64, I32, I64 } from "./numbers.js";
import { ascii, type Parsed, readDigits, readPointed, splitSign, tenToThe, WORD_DIGITS } from "./parse-number.js";
import { Text } from "./text.js";

/** Up to here a power of ten is exactly a float. */
const EXACT_POWERS = 22;
const LARGEST_POWER = 330;

const floatPowers = lookupTable(() => Float64Array.from({ length: EXACT_POWERS + 1 }, (_, i) => Number(`1e${i}`)));

/** The first 64 bits of each power of ten, rounded down. */
const leadingBits = lookupTable(() =>
  BigUint64Array.from({ length: 2 * LARGEST_POWER + 1 }, (_, i) => {
    const power = i - LARGEST_POWER;
    const scaled = power < 0 ? (1n << 1200n) / powerOfTen(-power) : powerOfTen(power) << 64n;
    const digits = scaled.toString(16);
    return scaled >> BigInt(4 * digits.length - (Math.clz32(Number.parseInt(digits[0], 16)) - 28) - 64);
  }),
);

/** Eisel and Lemire's conversion, which declines the rare products that 64 bits of the power cannot decide. */
function scaleByProduct(digits: I64, power: I32): Parsed<F64> {
  const isInTable = power.add(LARGEST_POWER).leU(2 * LARGEST_POWER);
  const factor = power.add(LARGEST_POWER).mul(isInTable).shl(3).add(leadingBits()).load("i64");
  const shift = digits.leadingZeros();
  const normal = digits.shl(shift);
  const [high, low] = [normal.mulHighU(factor), normal.mul(factor)];
  const top = high.shrU(63);
  const unrounded = high.shrU(top.add(9));
  const dropped = high.and(0x1ff);
  const mayCarry = dropped.eq(0x1ff).and(low.add(normal).ltU(normal));
  const mayBeTie = dropped.or(low).isZero().and(unrounded.and(3).eq(1));
  const exponent = power
    .mul(217_706)
    .shr(16)
    .toI64()
    .add(1023 + 63)
    .sub(shift)
    .add(top);
  // The mantissa's leading bit, and any carry from rounding, add themselves to the exponent.
  const bits = exponent.sub(1).shl(52).add(unrounded.add(1).shrU(1));
  const isNormal = exponent.sub(1).ltU(2045);
  return { value: bits.bitsToF64(), ok: isInTable.and(isNormal).and(mayCarry.or(mayBeTie).not()).and(digits.ne(0)) };
}

function exponentAt({ address, length }: Text): I32 {
  const splat = (byte: number) => address.fn.splat("i8x16", address.fn.i32(byte));
  const marks = (offset: number): I32 =>
    address
      .loadSimd("i8x16", offset)
      .or(splat(0x20))
      .eq(splat(ascii("e")))
      .bitmask();
  return marks(0).or(marks(16).shl(16)).trailingZeros().minU(length);
}

const readFloat64 = defineRoutine(["i32", "i32", "i32"], ["f64", "i32"], (fn, address, length, mustBeFaithful) => {
  const { isNegative, rest } = splitSign(new Text(address, length));
  const give = (magnitude: F64, ok: I32): [F64, I32] => [isNegative.select(magnitude.neg(), magnitude), ok];
  const mantissaBytes = exponentAt(rest);
  const { value, ok: isNumber } = readPointed(new Text(rest.address, mantissaBytes));
  const digits = value.whole.mul(tenToThe(value.fractionDigits)).add(value.fraction);
  const fitsWord = value.wholeDigits.add(value.fractionDigits).leU(WORD_DIGITS).or(value.whole.isZero());
  const power = fn.variable(value.fractionDigits.neg());
  const ok = fn.variable(isNumber.and(fitsWord));
  fn.when(
    mantissaBytes.ltU(rest.length),
    () => {
      const sign = rest.address.add(mantissaBytes).load("u8", 1);
      const start = mantissaBytes.add(1).add(sign.eq(ascii("-")).or(sign.eq(ascii("+"))));
      const count = rest.length.sub(start);
      const written = readDigits(rest.slice(start, count));
      const size = written.value.toI32();
      const isMarked = rest.address.add(mantissaBytes).load("u8").or(0x20).eq(ascii("e"));
      power.set(power.get().add(sign.eq(ascii("-")).select(size.neg(), size)));
      ok.set(ok.get().and(isMarked).and(written.ok).and(count.sub(1).ltU(3)));
    },
    () => {
      const isFaithful = value.wholeDigits.leU(EXACT_FLOAT_DIGITS).and(digits.ltU(powerOfTen(PRINTED_FLOAT_DIGITS)));
      ok.set(ok.get().and(isFaithful.or(mustBeFaithful.not())));
    },
  );
  const size = power.get().max(power.get().neg());
  fn.when(digits.leU(2 ** 53).and(size.leU(EXACT_POWERS)), () => {
    const factor = size.shl(3).add(floatPowers()).load("f64");
    const exact = digits.toF64();
    fn.return(...give(power.get().lt(0).select(exact.div(factor), exact.mul(factor)), ok.get()));
  });
  const product = scaleByProduct(digits, power.get());
  return give(product.value, ok.get().and(product.ok));
});

/** The nearest float. With `mustBeFaithful` it declines text that may say more than a float can keep. */
export function readFloat(text: Text, bits: 32 | 64, mustBeFaithful: boolean): Parsed<F64> {
  const { fn } = text.address;
  const [value, ok] = fn.call(readFloat64, text.address, text.length, fn.i32(Number(mustBeFaithful)));
  if (bits === 64) return { value, ok };
  const isHalfway = value
    .bits()
    .and(2 ** 29 - 1)
    .eq(2 ** 28);
  const isNormal = value
    .abs()
    .ge(2 ** -126)
    .and(value.abs().lt(2 ** 127))
    .or(value.eq(0));
  return { value: value.roundToF32(), ok: ok.and(isNormal).and(isHalfway.not()) };
}
