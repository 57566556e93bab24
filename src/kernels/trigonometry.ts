/** Sines and their inverses, in the manner of `elementary.ts`. */
import {
  byHost,
  constantPair,
  type Formula,
  halves,
  nearestInteger,
  type Pair,
  polynomial,
  quotient,
  squareRoot,
  sumOrdered,
  whole,
} from "./float-pairs.js";
import { lookupTable } from "./lookup-table.js";
import type { F64, I32 } from "./numbers.js";
import { arcSine, arcTangent, inParts, pi, sine } from "./precise-constants.js";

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

/** Gives the sine at some steps ahead of `x`. */
function waves(x: F64): (phase: number) => Pair {
  const [first, second, third] = inParts(angleStep(), 36, 67);
  const steps = nearestInteger(x.mul(1 / first));
  const rest = sumOrdered(x.sub(steps.float.mul(first)), steps.float.mul(-second));
  const r = rest.high;
  const entry = (ahead: number): Pair => {
    const at = steps.integer
      .add(ahead)
      .and(TURN_STEPS - 1)
      .shl(4)
      .add(sines());
    return { high: at.load("f64"), low: at.load("f64", 8) };
  };
  const parts = halves(r);
  const square = r.mul(r);
  const sineRest = r.mul(square).mul(polynomial(square, [-1 / 6, 1 / 120, -1 / 5040]));
  const cosineRest = square.mul(polynomial(square, [-1 / 2, 1 / 24, -1 / 720, 1 / 40_320]));
  const small = parts.low.add(rest.low).sub(steps.float.mul(third));
  return (phase) => {
    const [height, slope] = [entry(phase), entry(phase + QUARTER_TURN)];
    const main = sumOrdered(height.high, slope.high.mul(parts.high));
    const curve = height.high.add(height.low).mul(cosineRest).add(slope.high.add(slope.low).mul(sineRest));
    return {
      high: main.high,
      low: main.low.add(height.low).add(slope.high.mul(small)).add(slope.low.mul(r)).add(curve),
    };
  };
}

const SLOPE_STEPS = 128;
/** Below this many steps the series alone is used, since a step's error would show in so small a result. */
const FIRST_SLOPE = 8;

/** For each step its angle, as measured up from the axis and down from the upright, on the right and then on the left. */
const slopeAngles = lookupTable(() => {
  const rightAngle = pi() / 2n;
  const angles = Array.from({ length: SLOPE_STEPS + 1 }, (_, i) => arcTangent(i, SLOPE_STEPS));
  const all = angles.flatMap((angle) => [angle, rightAngle - angle, 2n * rightAngle - angle, rightAngle + angle]);
  return Float64Array.from(all.flatMap((angle) => inParts(angle, 51)));
});

const slopeEntry = (step: I32, octant: I32): I32 => step.shl(2).add(octant).shl(4).add(slopeAngles());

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
  const entry = slopeEntry(index, size.gt(1));
  return entry.load("f64").add(entry.load("f64", 8).add(series).add(r)).copySign(x);
}

/** As `atan`, of a point that may lie in any quadrant. */
function atan2(y: F64, x: F64): F64 {
  const [isSteep, isLeft] = [y.abs().gt(x.abs()), x.lt(0)];
  const [rise, run] = [y.abs().min(x.abs()), y.abs().max(x.abs())];
  const steps = nearestInteger(rise.div(run).mul(SLOPE_STEPS));
  const near = steps.float.mul(1 / SLOPE_STEPS);
  const parts = halves(run);
  const above = sumOrdered(rise.sub(near.mul(parts.high)), near.mul(parts.low).neg());
  const between = quotient(above, sumOrdered(run, near.mul(rise)));
  const sign = isSteep.xor(isLeft).toF64().mul(-2).add(1);
  const r = between.high.mul(sign);
  const series = r.mul(r.mul(r)).mul(polynomial(r.mul(r), [-1 / 3, 1 / 5, -1 / 7]));
  const entry = slopeEntry(steps.integer, isSteep.add(isLeft.shl(1)));
  const main = sumOrdered(entry.load("f64"), r);
  return main.high.add(main.low.add(entry.load("f64", 8)).add(between.low.mul(sign)).add(series)).copySign(y);
}

const SINE_STEPS = 128;
const ARC_TERMS = 7;

/** For each step up to a half: its inverse sine in two parts, and the series around it, with 1 taken from the slope. */
const arcSines = lookupTable(() => {
  const entries = Array.from({ length: SINE_STEPS / 2 + 1 }, (_, i) => {
    const at = i / SINE_STEPS;
    const cosine = Math.sqrt(1 - at * at);
    const terms = [0, 1 / cosine];
    for (let n = 0; terms.length <= ARC_TERMS; n++) {
      const sum = (2 * n + 1) * (n + 1) * at * terms[n + 1] + n * n * terms[n];
      terms.push(sum / ((1 - at * at) * (n + 2) * (n + 1)));
    }
    return [...inParts(arcSine(i, SINE_STEPS), 52), (at * at) / (cosine * (1 + cosine)), ...terms.slice(2)];
  });
  return Float64Array.from(entries.flat());
});

/** `quarters` of a turn plus `factor` times an inverse sine: that of `size`, or past a half that of the half angle. */
function arc(size: F64, quarters: F64, factor: F64): F64 {
  const { fn } = size;
  const [high, low] = [fn.variable(size), fn.variable(fn.f64(0))];
  fn.when(size.gt(0.5), () => {
    const root = squareRoot(whole(fn.f64(1).sub(size).mul(0.5)));
    high.set(root.high);
    low.set(root.low);
  });
  const steps = nearestInteger(high.get().mul(SINE_STEPS));
  const rest = high.get().sub(steps.float.mul(1 / SINE_STEPS));
  const entry = steps.integer.mul(8 * (2 + ARC_TERMS)).add(arcSines());
  const terms = Array.from({ length: ARC_TERMS }, (_, i) => entry.load("f64", 16 + 8 * i));
  const near = sumOrdered(entry.load("f64"), rest);
  const small = near.low.add(entry.load("f64", 8)).add(low.get().mul(terms[0].add(1)));
  const right = constantPair(size, pi() / 2n);
  const main = sumOrdered(quarters.mul(right.high), factor.mul(near.high));
  return main.high.add(
    main.low.add(quarters.mul(right.low)).add(factor.mul(small.add(rest.mul(polynomial(rest, terms))))),
  );
}

function asin(x: F64): F64 {
  const far = x.abs().gt(0.5).toF64();
  return arc(x.abs(), far, far.mul(-3).add(1)).copySign(x);
}

function acos(x: F64): F64 {
  const [far, sign] = [x.abs().gt(0.5).toF64(), x.fn.f64(1).copySign(x)];
  return arc(x.abs(), far.mul(sign).neg().add(1), far.mul(3).sub(1).mul(sign));
}

/** Where `isUsual` does not hold, JavaScript computes it. */
function usually(isUsual: (x: F64, y: F64) => I32, fast: Formula, compute: (x: number, y: number) => number): Formula {
  const slow = byHost(compute);
  return (x, y) =>
    x.fn.choose(
      isUsual(x, y),
      () => fast(x, y),
      () => slow(x, y),
    );
}

const isUsualAngle = (x: F64): I32 => x.abs().lt(LARGEST_ANGLE).and(x.ne(0));
const isBelowOne = (x: F64): I32 => x.abs().lt(1);
const isModerate = (x: F64): I32 =>
  x
    .abs()
    .gt(2 ** -400)
    .and(x.abs().lt(2 ** 400));
const total = ({ high, low }: Pair): F64 => high.add(low);

function tan(x: F64): F64 {
  const waveAt = waves(x);
  const [sine, cosine] = [waveAt(0), waveAt(QUARTER_TURN)].map(({ high, low }) => sumOrdered(high, low));
  return total(quotient(sine, cosine));
}

export const trigonometry = {
  sin: usually(isUsualAngle, (x) => total(waves(x)(0)), Math.sin),
  cos: usually(isUsualAngle, (x) => total(waves(x)(QUARTER_TURN)), Math.cos),
  tan: usually(isUsualAngle, tan, Math.tan),
  asin: usually(isBelowOne, asin, Math.asin),
  acos: usually(isBelowOne, acos, Math.acos),
  atan,
  atan2: usually((y, x) => isModerate(y).and(isModerate(x)), atan2, Math.atan2),
} as const;
