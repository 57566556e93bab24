/** The error and gamma functions, and the normal distribution. */
import { fail } from "../../../common/errors.js";
import { byHost } from "../../../kernels/float-pairs.js";
import { types } from "../../../types/data-type.js";
import type { ScalarFunction } from "../../definition.js";
import { type Parameter, scalar } from "../define.js";
import { formula } from "./math.js";

const ROOT_PI = Math.sqrt(Math.PI);
/** Below this the series converges quickly, and above it the continued fraction. */
const SERIES_LIMIT = 1.5;

function erfSeries(x: number): number {
  let sum = 0;
  for (let [n, term] = [0, x]; sum + term !== sum; term *= (2 * x * x) / (2 * ++n + 1)) sum += term;
  return (2 / ROOT_PI) * Math.exp(-x * x) * sum;
}

export function erfc(x: number): number {
  if (Math.abs(x) < SERIES_LIMIT) return 1 - erfSeries(x);
  if (x < 0) return 2 - erfc(-x);
  let fraction = x;
  for (let n = 120; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / ROOT_PI / fraction;
}

const erf = (x: number): number => (Math.abs(x) < SERIES_LIMIT ? erfSeries(x) : Math.sign(x) * (1 - erfc(Math.abs(x))));

/** Bernoulli's numbers B(2n) over 2n(2n - 1). From this argument on they give full precision. */
const STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360_360, 1 / 156];
const STIRLING_FROM = 12;
const stirlingTail = (x: number): number => STIRLING.reduceRight((sum, term) => term + sum / (x * x), 0) / x;
const sinPi = (x: number): number => Math.sin(Math.PI * (x % 2));

function gamma(x: number): number {
  if (x > 172) return Infinity;
  if (x <= 0 && !(x % 1)) return x === 0 ? 1 / x : NaN;
  if (x < 0) return Math.PI / sinPi(x) / gamma(1 - x);
  if (Number.isInteger(x)) return x <= 2 ? 1 : (x - 1) * gamma(x - 1);
  if (x < STIRLING_FROM) return gamma(x + 1) / x;
  const half = x ** (x / 2 - 0.25);
  return Math.sqrt(2 * Math.PI) * half * Math.exp(-x) * half * Math.exp(stirlingTail(x));
}

export function logGamma(x: number): number {
  if (x === Infinity || (x <= 0 && !(x % 1))) return Infinity;
  if (x < 0) return Math.log(Math.PI / Math.abs(sinPi(x))) - logGamma(1 - x);
  if (x < STIRLING_FROM) return Math.log(gamma(x));
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + stirlingTail(x);
}

const upperTail = (z: number): number => erfc(z / Math.SQRT2) / 2;

/** The z that a standard normal value exceeds with this chance. */
function criticalValue(chance: number): number {
  let [low, high] = [-40, 40];
  for (let step = 0; step < 64; step++) {
    const middle = (low + high) / 2;
    [low, high] = upperTail(middle) > chance ? [middle, high] : [low, middle];
  }
  return chance > 0 && chance < 1 ? low : NaN;
}

function proportionsTest(
  hitsX: number,
  hitsY: number,
  x: number,
  y: number,
  confidence: number,
  variance: string,
): number[] {
  if (variance !== "pooled" && variance !== "unpooled") fail("BAD_ARGUMENTS", "The variance is 'pooled' or 'unpooled'");
  if (!(hitsX > 0 && hitsY > 0 && hitsX <= x && hitsY <= y && confidence >= 0 && confidence <= 1))
    return [NaN, NaN, NaN, NaN];
  const [shareX, shareY, pooled] = [hitsX / x, hitsY / y, (hitsX + hitsY) / (x + y)];
  const error = Math.sqrt((shareX * (1 - shareX)) / x + (shareY * (1 - shareY)) / y);
  const difference = shareX - shareY;
  const z = difference / (variance === "pooled" ? Math.sqrt(pooled * (1 - pooled) * (1 / x + 1 / y)) : error);
  const margin = criticalValue((1 - confidence) / 2) * error;
  return [z, 2 * upperTail(Math.abs(z)), difference - margin, difference + margin];
}

function sizeForMeans(baseline: number, sigma: number, effect: number, power: number, alpha: number): number[] {
  const delta = baseline * effect;
  const size = (2 * (sigma * (criticalValue(alpha / 2) + criticalValue(1 - power))) ** 2) / delta ** 2;
  return [size, baseline - delta, baseline + delta];
}

function sizeForShares(share: number, effect: number, power: number, alpha: number): number[] {
  const [other, mean] = [share + effect, share + effect / 2];
  const spread = criticalValue(1 - power) * Math.sqrt(share * (1 - share) + other * (1 - other));
  return [
    ((criticalValue(alpha / 2) * Math.sqrt(2 * mean * (1 - mean)) + spread) / effect) ** 2,
    share - effect,
    other,
  ];
}

const floats = (count: number): Parameter[] => new Array(count).fill("float");
const namedFloats = (names: string) =>
  types.Tuple(
    names.split(" ").map(() => types.Float64),
    names.split(" "),
  );
const SIZE_AND_RANGE = "minimum_sample_size detect_range_lower detect_range_upper";

export const specialFunctions = (): ScalarFunction[] => [
  formula("erf", "The error function.", "1", "0.8427", byHost(erf)),
  formula("erfc", "`1 - erf(x)`, precise for large `x`.", "2", "0.0047", byHost(erfc)),
  formula("tgamma gamma", "The gamma function.", "0.5", "1.7725", byHost(gamma)),
  formula("lgamma", "The logarithm of the gamma function's magnitude.", "100", "359.1342", byHost(logGamma)),
  scalar(
    "proportionsZTest",
    "For the successes and trials of two samples, a confidence and 'pooled' or 'unpooled': z, p, and the interval.",
    ["round(@(60, 40, 100, 100, 0.95, 'pooled').1, 4)", "2.8284"],
    {
      takes: [...floats(5), "string"],
      gives: namedFloats("z_statistic p_value confidence_interval_low confidence_interval_high"),
      evaluate: proportionsTest,
    },
  ),
  scalar(
    "minSampleSizeContinuous minSampleSizeContinous",
    "The size of each sample to compare means, given the baseline, deviation, relative effect, power and alpha.",
    ["ceil(@(10, 1, 0.1, 0.8, 0.05).1)", "16"],
    { takes: floats(5), gives: namedFloats(SIZE_AND_RANGE), evaluate: sizeForMeans },
  ),
  scalar(
    "minSampleSizeConversion",
    "The size of each sample to compare shares, given the baseline, effect, power and alpha.",
    ["ceil(@(0.5, 0.1, 0.8, 0.05).1)", "388"],
    { takes: floats(4), gives: namedFloats(SIZE_AND_RANGE), evaluate: sizeForShares },
  ),
];
