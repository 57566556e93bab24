import { lookupTable } from "./lookup-table.js";
import type { F64, I32, I64 } from "./numbers.js";

/** Five to this power, and ten times the power of two that goes with it, still fit in 64 bits. */
const LARGEST_SCALE = 24;
const FRACTION_BITS = { 32: 23, 64: 52 } as const;

const powersOfFive = lookupTable(() => BigUint64Array.from({ length: 32 }, (_, i) => 5n ** BigInt(i)));

/** `digits` over ten to the `scale`, which is at least 1. The digits may end in zeros. */
export type ShortestDecimal = Readonly<{ digits: I64; scale: I32; ok: I32 }>;

/**
 * The shortest decimal that reads back as the magnitude of a float. At the scale where neighbouring floats lie 1 to 10
 * apart, that is the multiple of ten within half that distance if there is one, and else the nearest whole number.
 * All of it is exact. It declines magnitudes with no fraction bits, tiny ones, powers of two and ties.
 */
export function shortestDecimal(value: F64, bits: 32 | 64): ShortestDecimal {
  const { fn } = value;
  const stored = value.abs().bits();
  const fraction = stored.shl(12).shrU(64 - FRACTION_BITS[bits]);
  const mantissa = fraction.or(1n << BigInt(FRACTION_BITS[bits]));
  const twos = fn.i32(1023 + FRACTION_BITS[bits]).sub(stored.shrU(52).toI32());
  // 78913 / 2^18 is the decimal logarithm of two.
  const scale = twos.mul(78_913).shr(18).add(1);
  const fives = scale.and(31).shl(3).add(powersOfFive()).load("i64");
  const shift = twos.sub(scale).toU64();
  const [high, low] = [mantissa.mulHighU(fives), mantissa.mul(fives)];
  const whole = low.shrU(shift).or(high.shl(1).shl(fn.i64(63).sub(shift)));
  // From here on, 1 is `unit`, and half the distance between floats is `fives`.
  const unit = fn.i64(2).shl(shift);
  const rest = low.shl(1).and(unit.sub(1));
  const lastDigit = whole.sub(whole.divU(10).mul(10));
  const aboveTen = lastDigit.mul(unit).add(rest);
  const [goesDown, goesUp] = [aboveTen.ltU(fives), unit.mul(10).sub(aboveTen).ltU(fives)];
  const nearest = whole.add(rest.shl(1).gtU(unit).toU64());
  const digits = goesDown.or(goesUp).select(whole.sub(lastDigit).add(goesUp.toU64().mul(10)), nearest);
  const isInReach = twos.gt(0).and(scale.le(LARGEST_SCALE));
  return { digits, scale, ok: isInReach.and(fraction.ne(0)).and(rest.shl(1).ne(unit)) };
}
