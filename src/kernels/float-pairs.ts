/** What the elementary functions compute with: a second float that carries what the first rounds away. */
import { type Address, arena } from "../columns/arena.js";
import { hostValue, lookupTable } from "./lookup-table.js";
import type { F64, I32 } from "./numbers.js";
import { inParts } from "./precise-constants.js";

export type Formula = (x: F64, y: F64) => F64;

/** A call of JavaScript's own function, at some 30 ns. */
export function byHost(compute: (x: number, y: number) => number): Formula {
  const { f64 } = arena;
  const handler = (address: number): undefined => {
    f64[address >>> 3] = compute(f64[address >>> 3], f64[(address >>> 3) + 1]);
  };
  return (x, y) => {
    const slot = x.fn.i32(hostValue());
    slot.store("f64", x);
    if (y) slot.store("f64", y, 8);
    x.fn.callHost(handler, slot);
    return slot.load("f64");
  };
}

const storedFloats = new Map<number, () => Address>();

/** V8 builds a constant of 64 bits anew for each row, in up to five instructions. Loading it takes fewer. */
export function stored({ fn }: F64, value: number): F64 {
  if (Number.isInteger(value * 16) && Math.abs(value) < 2) return fn.f64(value);
  const address = storedFloats.get(value) ?? lookupTable(() => Float64Array.of(value));
  storedFloats.set(value, address);
  return fn.i32(0).load("f64", address());
}

/** A number as a sum, where `low` is much the smaller. */
export type Pair = Readonly<{ high: F64; low: F64 }>;

/** The exact sum, given that `a` is zero or has the larger exponent. */
export function sumOrdered(a: F64, b: F64): Pair {
  const high = a.add(b);
  return { high, low: a.sub(high).add(b) };
}

/** With the upper 26 bits in `high`, so that the product of two such parts is exact. */
export function halves(x: F64): Pair {
  const spread = x.mul(2 ** 27 + 1);
  const high = spread.sub(spread.sub(x));
  return { high, low: x.sub(high) };
}

export function product(a: Pair, b: Pair): Pair {
  const [x, y] = [halves(a.high), halves(b.high)];
  const smallParts = x.high.mul(y.low.add(b.low)).add(x.low.add(a.low).mul(b.high));
  return { high: x.high.mul(y.high), low: smallParts };
}

/** Both must have a `low` below the last bit of their `high`. */
export function quotient(a: Pair, b: Pair): Pair {
  const inverse = a.high.fn.f64(1).div(b.high);
  const high = a.high.mul(inverse);
  const back = product(whole(high), b);
  return { high, low: a.high.sub(back.high).sub(back.low).add(a.low).mul(inverse) };
}

export function squareRoot(x: Pair): Pair {
  const high = x.high.sqrt();
  const back = product(whole(high), whole(high));
  return { high, low: x.high.sub(back.high).sub(back.low).add(x.low).div(high.add(high)) };
}

export const whole = (x: F64): Pair => ({ high: x, low: x.fn.f64(0) });

export function constantPair({ fn }: F64, value: bigint): Pair {
  const [high, low] = inParts(value, 50);
  return { high: fn.f64(high), low: fn.f64(low) };
}

/** The coefficients go from the constant term up. Terms are summed in pairs, so that few steps wait for each other. */
export function polynomial(x: F64, coefficients: readonly (F64 | number)[]): F64 {
  let terms = coefficients.map((coefficient) =>
    typeof coefficient === "number" ? stored(x, coefficient) : coefficient,
  );
  for (let power = x; terms.length > 1; power = power.mul(power)) {
    terms = terms.flatMap((term, i, all) => (i % 2 ? [] : all[i + 1] ? term.add(all[i + 1].mul(power)) : term));
  }
  return terms[0];
}

/** Adding this leaves a float's nearest integer in its lowest bits. */
const ROUNDER = 1.5 * 2 ** 52;

export function nearestInteger(x: F64): { float: F64; integer: I32 } {
  const shifted = x.add(ROUNDER);
  return { float: shifted.sub(ROUNDER), integer: shifted.bits().toI32() };
}
