/** Tests of whether samples differ. Their arguments are a value, and the number of the sample that it belongs to. */
import { fail } from "../../../common/errors.js";
import { types } from "../../../types/data-type.js";
import type { Value } from "../../../types/value.js";
import { erfc, logGamma } from "../../scalar/numbers/special.js";
import { choiceParameter, expectNumbers, numberParameter, refuseParameter } from "../arguments.js";
import { collecting, eachGroup, type Group } from "../collecting.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";

const MOST_TERMS = 10_000;

/** The regularized incomplete beta function, by its continued fraction. */
function incompleteBeta(x: number, a: number, b: number): number {
  if (!(x > 0 && x < 1)) return x;
  if (x > (a + 1) / (a + b + 2)) return 1 - incompleteBeta(1 - x, b, a);
  let [fraction, numerators, denominators] = [1, 1, 0];
  for (let i = 1, change = 0; i < MOST_TERMS && Math.abs(change - 1) > 1e-15; i++) {
    const m = i >> 1;
    const term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * (x / ((a + i - 1) * (a + i)));
    denominators = 1 / (1 + term * denominators);
    numerators = 1 + term / numerators;
    change = numerators * denominators;
    fraction *= change;
  }
  return Math.exp(logGamma(a + b) - logGamma(a) - logGamma(b) + a * Math.log(x) + b * Math.log1p(-x)) / (a * fraction);
}

/** The chance of a result at least this far from 0, on either side. */
const studentTail = (t: number, freedom: number): number =>
  incompleteBeta(freedom / (freedom + t * t), freedom / 2, 0.5);
const normalTail = (z: number): number => erfc(Math.abs(z) / Math.SQRT2);

/** The distance at which a tail has fallen to `chance`, by bisection. */
function distanceAt(chance: number, tail: (distance: number) => number): number {
  let [low, high] = [0, 1e6];
  for (let step = 0; step < 80; step++) {
    const middle = (low + high) / 2;
    if (tail(middle) > chance) low = middle;
    else high = middle;
  }
  return low;
}

/** `squares` is the sum of the squared deviations. */
type Sample = Readonly<{ size: number; mean: number; squares: number }>;

function summarize(values: readonly number[] | Float64Array): Sample {
  let [sum, squares] = [0, 0];
  for (const value of values) sum += value;
  const mean = sum / values.length;
  for (const value of values) squares += (value - mean) ** 2;
  return { size: values.length, mean, squares };
}

const twoSamples = (group: Group): Float64Array[] => {
  const numbers = group.numbers(1);
  return [true, false].map((isFirst) => group.numbers(0).filter((_, i) => (numbers[i] === 0) === isFirst));
};

function testing(site: BindSite, names: readonly string[], compute: (group: Group) => Value): AggregateBinding {
  expectNumbers(site);
  return collecting(
    site,
    eachGroup(
      types.Tuple(
        names.map(() => types.Float64),
        names,
      ),
      compute,
    ),
  );
}

/** How far the difference of two means strays by chance, and the tail of that. */
type Noise = Readonly<{ error: number; tail(distance: number): number }>;

/** With the parameter at `levelAt`, it also gives a confidence interval of the difference. */
function meansTest(
  statistic: string,
  levelAt: number,
  noiseOf: (a: Sample, b: Sample, site: BindSite) => Noise,
): AggregateFunction["bind"] {
  return (site) => {
    const level = site.parameters.length > levelAt ? numberParameter(site, levelAt) : undefined;
    if (level !== undefined && !(level > 0 && level < 1))
      refuseParameter(site, levelAt, "a confidence level between 0 and 1");
    const interval = level === undefined ? [] : ["confidence_interval_low", "confidence_interval_high"];
    return testing(site, [statistic, "p_value", ...interval], (group) => {
      const [a, b] = twoSamples(group).map(summarize);
      const { error, tail } = noiseOf(a, b, site);
      const difference = a.mean - b.mean;
      const distance = error > 0 ? difference / error : Number.NaN;
      const margin = level === undefined ? 0 : error * distanceAt(1 - level, tail);
      return [distance, tail(distance), difference - margin, difference + margin].slice(0, 2 + interval.length);
    });
  };
}

function pooledNoise(a: Sample, b: Sample): Noise {
  const freedom = a.size + b.size - 2;
  return {
    error: Math.sqrt(((a.squares + b.squares) / freedom) * (1 / a.size + 1 / b.size)),
    tail: (t) => studentTail(t, freedom),
  };
}

function separateNoise(a: Sample, b: Sample): Noise {
  const [ofA, ofB] = [a, b].map(({ size, squares }) => squares / (size - 1) / size);
  const freedom = (ofA + ofB) ** 2 / (ofA ** 2 / (a.size - 1) + ofB ** 2 / (b.size - 1));
  return { error: Math.sqrt(ofA + ofB), tail: (t) => studentTail(t, freedom) };
}

const knownNoise = (a: Sample, b: Sample, site: BindSite): Noise => ({
  error: Math.sqrt(numberParameter(site, 0) / a.size + numberParameter(site, 1) / b.size),
  tail: normalTail,
});

/** Ranks from 1, of which equal values share the mean. `ties` is the sum of `t ** 3 - t` over runs of `t` equals. */
function ranksOf(values: Float64Array): Readonly<{ ranks: Float64Array; ties: number }> {
  const order = Uint32Array.from(values.keys()).sort((a, b) => values[a] - values[b]);
  const ranks = new Float64Array(values.length);
  let ties = 0;
  for (let start = 0, end = 1; start < order.length; start = end++) {
    while (end < order.length && values[order[end]] === values[order[start]]) end++;
    for (let i = start; i < end; i++) ranks[order[i]] = (start + end + 1) / 2;
    ties += (end - start) ** 3 - (end - start);
  }
  return { ranks, ties };
}

function rankSumTest(site: BindSite): AggregateBinding {
  const side = choiceParameter(site, 0, ["two-sided", "greater", "less"]);
  const correction = site.parameters.length < 2 || numberParameter(site, 1) !== 0 ? 0.5 : 0;
  return testing(site, ["u_statistic", "p_value"], (group) => {
    const [a, b] = twoSamples(group).map(({ length }) => length);
    if (a === 0 || b === 0) fail("BAD_ARGUMENTS", `Aggregate function ${site.name} needs values in both samples`);
    const [{ ranks, ties }, numbers, n] = [ranksOf(group.numbers(0)), group.numbers(1), a + b];
    const u = ranks.reduce((sum, rank, i) => (numbers[i] === 0 ? sum + rank : sum), 0) - (a * (a + 1)) / 2;
    const tested = { "two-sided": Math.max(u, a * b - u), greater: u, less: a * b - u }[side];
    const z = (tested - (a * b) / 2 - correction) / Math.sqrt(((1 - ties / (n ** 3 - n)) * a * b * (n + 1)) / 12);
    return [u, side === "two-sided" ? normalTail(z) : erfc(z / Math.SQRT2) / 2];
  });
}

function rankCorrelation(group: Group): number {
  if ([0, 1].some((column) => group.numbers(column).includes(Number.NaN))) return Number.NaN;
  const middle = (group.size + 1) / 2;
  const [x, y] = [0, 1].map((column) => ranksOf(group.numbers(column)).ranks.map((rank) => rank - middle));
  const product = (a: Float64Array, b: Float64Array): number => a.reduce((sum, value, i) => sum + value * b[i], 0);
  return product(x, y) / Math.sqrt(product(x, x) * product(y, y));
}

function varianceAnalysis(group: Group): Value {
  const byNumber = new Map<number, number[]>();
  const numbers = group.numbers(1);
  for (const [i, value] of group.numbers(0).entries())
    if (!byNumber.get(numbers[i])?.push(value)) byNumber.set(numbers[i], [value]);
  const within = [...byNumber.values()].reduce((sum, values) => sum + summarize(values).squares, 0);
  const [freeBetween, freeWithin] = [byNumber.size - 1, group.size - byNumber.size];
  const f = (summarize(group.numbers(0)).squares - within) / freeBetween / (within / freeWithin);
  return [f, incompleteBeta(freeWithin / (freeWithin + freeBetween * f), freeWithin / 2, freeBetween / 2)];
}

const sampleOf = (call: string, statistic: string, chance: string) =>
  [`round((${call}(number, number >= 5) AS t).1, 3), round(t.2, 5)`, `${statistic}\t${chance}`] as const;

export const significanceFunctions = (): AggregateFunction[] => [
  aggregate(
    "studentTTest",
    "Student's t-test of two samples with one variance: t, p, and with a confidence level an interval.",
    sampleOf("@", "-5", "0.00105"),
    { arity: 2, parameters: [0, 1], bind: meansTest("t_statistic", 0, pooledNoise) },
  ),
  aggregate("welchTTest", "Welch's t-test of two samples whose variances may differ.", sampleOf("@", "-5", "0.00105"), {
    arity: 2,
    parameters: [0, 1],
    bind: meansTest("t_statistic", 0, separateNoise),
  }),
  aggregate(
    "meanZTest",
    "The z-test of two samples. The parameters are their variances and a confidence level.",
    sampleOf("@(10, 10, 0.95)", "-2.5", "0.01242"),
    { arity: 2, parameters: 3, bind: meansTest("z_statistic", 2, knownNoise) },
  ),
  aggregate(
    "mannWhitneyUTest",
    "The Mann-Whitney rank test: U and p. The parameters are the side and whether to correct for continuity.",
    sampleOf("@", "0", "0.01219"),
    { arity: 2, parameters: [0, 2], bind: rankSumTest },
  ),
  aggregate(
    "analysisOfVariance anova",
    "The one-way analysis of variance of any number of samples: F and p.",
    sampleOf("@", "25", "0.00105"),
    { arity: 2, bind: (site) => testing(site, ["f_statistic", "p_value"], varianceAnalysis) },
  ),
  aggregate("rankCorr", "Spearman's rank correlation coefficient.", ["@(number, number * number)", "1"], {
    arity: 2,
    bind(site) {
      expectNumbers(site);
      return collecting(site, eachGroup(types.Float64, rankCorrelation));
    },
  }),
];
