/**
 * Exponentials and logarithms, which WebAssembly lacks. Each looks up a nearby point in a table and adds a short series.
 * Results are nearly always the nearest float, and else its neighbour. Rare arguments (infinities, the very large and
 * small) go to JavaScript.
 */
import {
  byHost,
  constantPair,
  type Formula,
  nearestInteger,
  type Pair,
  polynomial,
  product,
  stored,
  sumOrdered,
  whole,
} from "./float-pairs.js";
import { lookupTable } from "./lookup-table.js";
import type { F64, I32 } from "./numbers.js";
import { exponential, inParts, logOfRatio, ONE, over, times, toFloat } from "./precise-constants.js";

const logOfTwo = (): bigint => logOfRatio(2, 1);
const logOfTen = (): bigint => 3n * logOfTwo() + logOfRatio(10, 8);

const EXP_BITS = 7;
const EXP_STEPS = 2 ** EXP_BITS;
const LARGEST_EXPONENT = 700;

const powersOfTwo = lookupTable(() => {
  const step = exponential(logOfTwo() / BigInt(EXP_STEPS));
  const entries: number[] = [];
  for (let power = ONE; entries.length < 2 * EXP_STEPS; power = times(power, step)) entries.push(...inParts(power, 52));
  return Float64Array.from(entries);
});

function exp({ high, low }: Pair, otherwise: () => F64): F64 {
  const inRange = (): F64 => {
    const step = logOfTwo() / BigInt(EXP_STEPS);
    const [stepHigh, stepLow] = inParts(step, 42);
    const steps = nearestInteger(high.mul(stored(high, 1 / toFloat(step))));
    const rest = high.sub(steps.float.mul(stored(high, stepHigh))).add(low.sub(steps.float.mul(stored(high, stepLow))));
    const entry = steps.integer
      .and(EXP_STEPS - 1)
      .shl(4)
      .add(powersOfTwo());
    const growth = rest.add(rest.mul(rest).mul(polynomial(rest, [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720])));
    const near = entry.load("f64");
    const scale = steps.integer.shr(EXP_BITS).add(1023).toU64().shl(52).bitsToF64();
    return near.add(entry.load("f64", 8).add(near.mul(growth))).mul(scale);
  };
  return high.fn.choose(high.abs().lt(LARGEST_EXPONENT), inRange, otherwise);
}

/** Logarithms reduce their argument to between 0.75 and 1.5, and that by the nearest step, which its top bits give, to 1. */
const LOG_STEPS = 256;
const THREE_QUARTERS = 0x3fe8n << 48n;
const LOG_PLACES = 42;

/** For each step a short reciprocal, so that products with it are exact, and the logarithm that undoes it. */
const reciprocals = lookupTable(() => {
  const entries = Array.from({ length: LOG_STEPS + 1 }, (_, i) => {
    const fromOne = i / LOG_STEPS - 0.5;
    const parts = Math.round(1024 / (1 + (fromOne < 0 ? fromOne / 2 : fromOne)));
    return [parts / 1024, ...inParts(logOfRatio(1024, parts), LOG_PLACES)];
  });
  return Float64Array.from(entries.flat());
});

/** The series of `log(1 + r)` from its square on. A power magnifies the error, and so needs one term more. */
const LOG_SERIES = [-1 / 2, 1 / 3, -1 / 4, 1 / 5, -1 / 6, 1 / 7];

function logOfNormal(x: F64, terms = LOG_SERIES): Pair {
  const exponent = x.bits().sub(THREE_QUARTERS).shr(52);
  const reducedBits = x.bits().sub(exponent.shl(52));
  const reduced = reducedBits.bitsToF64();
  const step = x
    .bits()
    .sub(THREE_QUARTERS)
    .shrU(43)
    .toI32()
    .and(2 * LOG_STEPS - 1)
    .add(1)
    .shrU(1);
  const entry = step.mul(24).add(reciprocals());
  const reciprocal = entry.load("f64");
  const upper = reducedBits.and(-(2 ** 12)).bitsToF64();
  const { high: r, low: lost } = sumOrdered(upper.mul(reciprocal).sub(1), reduced.sub(upper).mul(reciprocal));
  const [twoHigh, twoLow] = inParts(logOfTwo(), LOG_PLACES);
  const doublings = exponent.toI32().toF64();
  const first = sumOrdered(doublings.mul(stored(x, twoHigh)).add(entry.load("f64", 8)), r);
  const series = r.mul(r).mul(polynomial(r, terms));
  const corrections = doublings
    .mul(stored(x, twoLow))
    .add(entry.load("f64", 16))
    .add(lost.sub(lost.mul(r)));
  return sumOrdered(first.high, first.low.add(corrections).add(series));
}

const isPositiveNormal = (x: F64): I32 => x.bits().shrU(52).toI32().sub(1).ltU(0x7fe);

function logarithm(slow: Formula, logOfBase?: () => bigint): Formula {
  return (x) => {
    const fast = (): F64 => {
      const natural = logOfNormal(x);
      if (!logOfBase) return natural.high;
      const { high, low } = product(natural, constantPair(x, over(ONE, logOfBase())));
      return high.add(low);
    };
    return x.fn.choose(isPositiveNormal(x), fast, () => slow(x, x));
  };
}

function powerOf(slow: Formula, logOfBase?: () => bigint): Formula {
  return (x) => exp(logOfBase ? product(whole(x), constantPair(x, logOfBase())) : whole(x), () => slow(x, x));
}

/** JavaScript, unlike C, leaves 1 to an infinite or undefined power undefined. */
const powerByHost = byHost((x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y));

const power: Formula = (x, y) => {
  const slow = (): F64 => powerByHost(x, y);
  const fast = (): F64 => {
    const magnitude = exp(product(logOfNormal(x.abs(), [...LOG_SERIES, -1 / 8]), whole(y)), () => slow().abs());
    const signed = (): F64 => y.mul(0.5).trunc().eq(y.mul(0.5)).select(magnitude, magnitude.neg());
    const ofNegative = (): F64 => x.fn.choose(y.trunc().eq(y), signed, slow);
    return x.fn.choose(x.gt(0), () => magnitude, ofNegative);
  };
  return x.fn.choose(isPositiveNormal(x.abs()), fast, slow);
};

const cbrtByHost = byHost(Math.cbrt);

function cbrt(x: F64): F64 {
  const slow = (): F64 => cbrtByHost(x, x);
  const fast = (): F64 => exp(product(logOfNormal(x.abs()), constantPair(x, ONE / 3n)), slow).copySign(x);
  return x.fn.choose(isPositiveNormal(x.abs()), fast, slow);
}

export const elementary = {
  cbrt,
  exp: powerOf(byHost(Math.exp)),
  exp2: powerOf(
    byHost((x) => 2 ** x),
    logOfTwo,
  ),
  exp10: powerOf(
    byHost((x) => 10 ** x),
    logOfTen,
  ),
  log: logarithm(byHost(Math.log)),
  log2: logarithm(byHost(Math.log2), logOfTwo),
  log10: logarithm(byHost(Math.log10), logOfTen),
  power,
} as const;
