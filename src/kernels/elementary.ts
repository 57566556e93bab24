/**
 * Exponentials, logarithms, sines and inverse tangents, which WebAssembly lacks. Each looks up a nearby point in a table and adds a short
 * series, carrying a second float for what the first rounds away. Results are nearly always the nearest float, and
 * else its neighbour. Rare arguments (infinities, the very large and small) go to JavaScript.
 */
import { arena } from "../columns/arena.js";
import { hostValue, lookupTable } from "./lookup-table.js";
import type { F64, I32 } from "./numbers.js";
import {
  arcTangent,
  exponential,
  inParts,
  logOfRatio,
  ONE,
  over,
  pi,
  sine,
  times,
  toFloat,
} from "./precise-constants.js";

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

/** A number as a sum, where `low` is much the smaller. */
type Pair = Readonly<{ high: F64; low: F64 }>;

/** The exact sum, given that `a` is zero or has the larger exponent. */
function sumOrdered(a: F64, b: F64): Pair {
  const high = a.add(b);
  return { high, low: a.sub(high).add(b) };
}

/** With the upper 26 bits in `high`, so that the product of two such parts is exact. */
function halves(x: F64): Pair {
  const spread = x.mul(2 ** 27 + 1);
  const high = spread.sub(spread.sub(x));
  return { high, low: x.sub(high) };
}

function product(a: Pair, b: Pair): Pair {
  const [x, y] = [halves(a.high), halves(b.high)];
  const smallParts = x.high.mul(y.low.add(b.low)).add(x.low.add(a.low).mul(b.high));
  return { high: x.high.mul(y.high), low: smallParts };
}

const whole = (x: F64): Pair => ({ high: x, low: x.fn.f64(0) });

function constantPair({ fn }: F64, value: bigint): Pair {
  const [high, low] = inParts(value, 50);
  return { high: fn.f64(high), low: fn.f64(low) };
}

/** The coefficients go from the constant term up. Terms are summed in pairs, so that few steps wait for each other. */
function polynomial(x: F64, coefficients: readonly number[]): F64 {
  let terms = coefficients.map((coefficient) => x.fn.f64(coefficient));
  for (let power = x; terms.length > 1; power = power.mul(power)) {
    terms = terms.flatMap((term, i, all) => (i % 2 ? [] : all[i + 1] ? term.add(all[i + 1].mul(power)) : term));
  }
  return terms[0];
}

/** Adding this leaves a float's nearest integer in its lowest bits. */
const ROUNDER = 1.5 * 2 ** 52;

function nearestInteger(x: F64): { float: F64; integer: I32 } {
  const shifted = x.add(ROUNDER);
  return { float: shifted.sub(ROUNDER), integer: shifted.bits().toI32() };
}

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
    const steps = nearestInteger(high.mul(1 / toFloat(step)));
    const rest = high.sub(steps.float.mul(stepHigh)).add(low.sub(steps.float.mul(stepLow)));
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

function logOfNormal(x: F64): Pair {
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
  const doublings = exponent.toF64();
  const first = sumOrdered(doublings.mul(twoHigh).add(entry.load("f64", 8)), r);
  const series = r.mul(r).mul(polynomial(r, [-1 / 2, 1 / 3, -1 / 4, 1 / 5, -1 / 6, 1 / 7, -1 / 8]));
  const corrections = doublings
    .mul(twoLow)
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
  const isOddPower = x.lt(0).and(y.mul(0.5).trunc().ne(y.mul(0.5)));
  const fast = (): F64 => {
    const magnitude = exp(product(logOfNormal(x.abs()), whole(y)), () => slow().abs());
    return isOddPower.select(magnitude.neg(), magnitude);
  };
  return x.fn.choose(isPositiveNormal(x.abs()).and(x.gt(0).or(y.trunc().eq(y))), fast, slow);
};

const TURN_STEPS = 256;
const QUARTER_TURN = TURN_STEPS / 4;
/** Up to here the count of steps has 22 bits, and its product with a part of a step is exact. */
const LARGEST_ANGLE = 100_000;

const angleStep = (): bigint => (2n * pi()) / BigInt(TURN_STEPS);

const sines = lookupTable(() => {
  const step = angleStep();
  const quarter = Array.from({ length: QUARTER_TURN + 1 }, (_, i) => inParts(sine(BigInt(i) * step), 26));
  const half = [...quarter, ...quarter.slice(1, -1).reverse()].flat();
  return Float64Array.from([...half, ...half.map((part) => -part)]);
});

function wave(slow: Formula, phase: number): Formula {
  const fast = (x: F64): F64 => {
    const [first, second, third] = inParts(angleStep(), 36, 67);
    const steps = nearestInteger(x.mul(1 / first));
    const rest = sumOrdered(x.sub(steps.float.mul(first)), steps.float.mul(-second));
    const r = rest.high;
    const entry = (ahead: number): Pair => {
      const at = steps.integer
        .add(phase + ahead)
        .and(TURN_STEPS - 1)
        .shl(4)
        .add(sines());
      return { high: at.load("f64"), low: at.load("f64", 8) };
    };
    const [height, slope] = [entry(0), entry(QUARTER_TURN)];
    const parts = halves(r);
    const square = r.mul(r);
    const sineRest = r.mul(square).mul(polynomial(square, [-1 / 6, 1 / 120, -1 / 5040]));
    const cosineRest = square.mul(polynomial(square, [-1 / 2, 1 / 24, -1 / 720, 1 / 40_320]));
    const main = sumOrdered(height.high, slope.high.mul(parts.high));
    const small = parts.low.add(rest.low).sub(steps.float.mul(third));
    const curve = height.high.add(height.low).mul(cosineRest).add(slope.high.add(slope.low).mul(sineRest));
    return main.high.add(main.low.add(height.low).add(slope.high.mul(small)).add(slope.low.mul(r)).add(curve));
  };
  return (x) =>
    x.fn.choose(
      x.abs().lt(LARGEST_ANGLE).and(x.ne(0)),
      () => fast(x),
      () => slow(x, x),
    );
}

const SLOPE_STEPS = 128;
/** Below this many steps the series alone is used, since a step's error would show in so small a result. */
const FIRST_SLOPE = 8;

/** For each step its angle, and then a right angle less that. */
const slopeAngles = lookupTable(() => {
  const rightAngle = pi() / 2n;
  const angles = Array.from({ length: SLOPE_STEPS + 1 }, (_, i) => arcTangent(i, SLOPE_STEPS));
  return Float64Array.from(angles.flatMap((angle) => [...inParts(angle, 52), ...inParts(rightAngle - angle, 52)]));
});

/** The angle of the nearest step, plus that of the slope between the two. A steep slope is measured from the upright. */
function atan(x: F64): F64 {
  const { fn } = x;
  const size = x.abs().min(2 ** 60);
  const [rise, run] = [size.min(1), size.max(1)];
  const steps = nearestInteger(rise.div(run).mul(SLOPE_STEPS));
  const isStepped = steps.integer.sub(FIRST_SLOPE).leU(SLOPE_STEPS - FIRST_SLOPE);
  const index = steps.integer.and(isStepped.neg());
  const near = index.toF64().mul(1 / SLOPE_STEPS);
  const between = rise.sub(near.mul(run)).div(run.add(near.mul(rise)));
  const r = between.mul(fn.f64(1).copySign(fn.f64(1).sub(size)));
  const square = r.mul(r);
  const series = r.mul(square).mul(polynomial(square, [-1 / 3, 1 / 5, -1 / 7, 1 / 9, -1 / 11, 1 / 13]));
  const entry = index.shl(1).add(size.gt(1)).shl(4).add(slopeAngles());
  return entry.load("f64").add(entry.load("f64", 8).add(series).add(r)).copySign(x);
}

export const elementary = {
  atan,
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
  sin: wave(byHost(Math.sin), 0),
  cos: wave(byHost(Math.cos), QUARTER_TURN),
} as const;
