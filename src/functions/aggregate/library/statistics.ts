/** Variances, correlations, regressions and higher moments, all from sums about a group's first row. */
import type { Region } from "../../../columns/region.js";
import { valuesOf, vectorOf } from "../../../columns/values.js";
import type { Vector } from "../../../columns/vector.js";
import { Moments, momentSums, type Powers } from "../../../kernels/grouping/moments.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import { tupleVector } from "../../../kernels/runs.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { nullable, types } from "../../../types/data-type.js";
import { expectNumbers, isStandard, nullIfEmpty } from "../arguments.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite, type Parts } from "../definition.js";
import { resultsOfParts } from "../wiring.js";

const SECOND: Powers[] = [[1], [2]];
const FOURTH: Powers[] = [[1], [2], [3], [4]];
const JOINT: Powers[] = [
  [1, 0],
  [0, 1],
  [2, 0],
  [1, 1],
  [0, 2],
];

/** Where `isUndefined`, the result is NULL by the standard. ClickHouse gives what the arithmetic does. */
type Statistic = F64 | Readonly<{ value: F64; isUndefined: I32 }>;

function fromMoments(products: readonly Powers[], compute: (moments: Moments) => Statistic, alwaysNullable = false) {
  return (site: BindSite): AggregateBinding => ({
    type: alwaysNullable ? nullable(types.Float64) : nullIfEmpty(site, types.Float64),
    accumulators: [momentSums(expectNumbers(site), products)],
    finish(_, count, fields) {
      const result = compute(new Moments(products, count.toF64(), fields));
      if (!("value" in result)) return result;
      return alwaysNullable || isStandard(site)
        ? new SqlValue(types.Float64, result.value, result.isUndefined)
        : result.value;
    },
  });
}

const powersOf = (moments: Moments, ...variables: number[]): number[] =>
  moments.origins.map((_, i) => variables.filter((variable) => variable === i).length);

const mean = (moments: Moments, i: number): F64 =>
  moments.origins[i].add(moments.sum(...powersOf(moments, i)).div(moments.count));

/** The count times the sum of the products of two variables' deviations. It is exact for small whole numbers. */
function spread(moments: Moments, i: number, j = i): F64 {
  const [first, second, both] = [[i], [j], [i, j]].map((variables) => moments.sum(...powersOf(moments, ...variables)));
  const difference = moments.count.mul(both).sub(first.mul(second));
  return i === j ? difference.max(0) : difference;
}

function covariance(moments: Moments, j: number, isSample: boolean): Readonly<{ value: F64; isUndefined: I32 }> {
  const { count } = moments;
  const freedom = isSample ? count.sub(1) : count;
  return { value: spread(moments, 0, j).div(count.mul(freedom)), isUndefined: freedom.le(0) };
}

function deviation(moments: Moments, isSample: boolean): Statistic {
  const { value, isUndefined } = covariance(moments, 0, isSample);
  return { value: value.sqrt(), isUndefined };
}

function correlation(moments: Moments): Statistic {
  const both = spread(moments, 0).mul(spread(moments, 1));
  return { value: spread(moments, 0, 1).div(both.sqrt()), isUndefined: both.eq(0) };
}

/** The mean of that power of the deviations, over the same power of the standard deviation. */
function standardMoment(moments: Moments, power: 3 | 4, isSample: boolean): F64 {
  const { count } = moments;
  const central = moments.shifted([power], [moments.sum(1).div(count).neg()]).div(count);
  const variance = covariance(moments, 0, isSample).value;
  return central.div(variance.mul(power === 3 ? variance.sqrt() : variance));
}

function skewness(moments: Moments): Statistic {
  const n = moments.count;
  const value = standardMoment(moments, 3, false)
    .mul(n.mul(n.sub(1)).sqrt())
    .div(n.sub(2));
  return { value, isUndefined: n.le(2) };
}

function excessKurtosis(moments: Moments): Statistic {
  const n = moments.count;
  const scaled = standardMoment(moments, 4, false).mul(n.add(1)).sub(n.sub(1).mul(3));
  return { value: scaled.mul(n.sub(1)).div(n.sub(2).mul(n.sub(3))), isUndefined: n.le(3).or(spread(moments, 0).eq(0)) };
}

/** The least-squares line of the variable `y` on the other. */
function line(moments: Moments, y: 0 | 1): Readonly<{ slope: F64; intercept: F64; isUndefined: I32 }> {
  const slope = spread(moments, 0, 1).div(spread(moments, 1 - y));
  const intercept = mean(moments, y).sub(slope.mul(mean(moments, 1 - y)));
  return { slope, intercept, isUndefined: spread(moments, 1 - y).eq(0) };
}

function linePart(y: 0 | 1, part: "slope" | "intercept") {
  return (moments: Moments): Statistic => {
    const fit = line(moments, y);
    return { value: fit[part], isUndefined: fit.isUndefined };
  };
}

function determination(moments: Moments): Statistic {
  const [ofY, ofX, joint] = [spread(moments, 0), spread(moments, 1), spread(moments, 0, 1)];
  return { value: ofY.eq(0).select(ofY.fn.f64(1), joint.mul(joint).div(ofX.mul(ofY))), isUndefined: ofX.eq(0) };
}

function linearRegression(site: BindSite): AggregateBinding {
  const type = types.Tuple([types.Float64, types.Float64], ["k", "b"]);
  const halves = (["slope", "intercept"] as const).map((part) => ({
    ...fromMoments(JOINT, (moments) => line(moments, 1)[part])(site),
    type: types.Float64,
    key: `${site.key} ${part}`,
  }));
  return {
    type,
    accumulators: halves[0].accumulators,
    complete: (parts, region) =>
      tupleVector(
        type,
        halves.map((half) => resultsOfParts(half, parts, region)),
        parts.rows,
        region,
      ),
  };
}

/** The function `pairwise` of each two arguments. */
function matrix(pairwise: string): AggregateFunction["bind"] {
  return (site) => {
    const { length } = expectNumbers(site);
    const pairs = site.args.flatMap((_, i) => site.args.slice(0, i + 1).map((__, j) => [i, j]));
    const cells = pairs.map((reads) => ({
      ...site.bind(
        pairwise,
        reads.map((i) => site.args[i]),
      ),
      reads,
    }));
    const type = types.Array(types.Array(types.Float64));
    const complete = ({ rows, counts, fields }: Parts, region: Region): Vector => {
      const width = fields.length / cells.length;
      const values = cells.map((cell, i) =>
        valuesOf(
          resultsOfParts(cell, { rows, counts, fields: fields.slice(i * width, (i + 1) * width) }, region),
          rows,
        ),
      );
      const at = (i: number, j: number): number => (i < j ? at(j, i) : (i * (i + 1)) / 2 + j);
      const square = (row: number) =>
        Array.from({ length }, (_, i) => Array.from({ length }, (__, j) => values[at(i, j)][row] ?? Number.NaN));
      return vectorOf(
        type,
        Array.from({ length: rows }, (_, row) => square(row)),
        region,
      );
    };
    return { type, accumulators: cells.map(({ accumulators, reads }) => ({ ...accumulators[0], reads })), complete };
  };
}

const one = (products: Powers[], compute: (moments: Moments) => Statistic) => ({
  arity: 1,
  bind: fromMoments(products, compute),
});
const two = (compute: (moments: Moments) => Statistic) => ({ arity: 2, bind: fromMoments(JOINT, compute) });
const regression = (compute: (moments: Moments) => Statistic) => ({
  arity: 2,
  bind: fromMoments(JOINT, compute, true),
});
const many = (pairwise: string) => ({ arity: [1, 32] as const, bind: matrix(pairwise) });

const LINE = "@(2 * number + 3, number)";
const THREE = "@(number, 2 * number) FROM numbers(3)";
const SQUARES = "round(@(number * number), 4)";

export const statisticsFunctions = (): AggregateFunction[] => [
  aggregate(
    "varPop var_pop varPopStable",
    "The variance of a whole population.",
    ["@(number)", "8.25"],
    one(SECOND, (m) => covariance(m, 0, false)),
  ),
  aggregate(
    "varSamp var_samp variance varSampStable",
    "The variance, as estimated from a sample.",
    ["@(number) FROM numbers(5)", "2.5"],
    one(SECOND, (m) => covariance(m, 0, true)),
  ),
  aggregate(
    "stddevPop stddev_pop std stddevPopStable",
    "The standard deviation of a whole population.",
    ["@(number % 2)", "0.5"],
    one(SECOND, (m) => deviation(m, false)),
  ),
  aggregate(
    "stddevSamp stddev_samp stddev stddevSampStable",
    "The standard deviation, as estimated from a sample.",
    ["@(number) FROM numbers(3)", "1"],
    one(SECOND, (m) => deviation(m, true)),
  ),
  aggregate(
    "covarPop covar_pop covarPopStable",
    "The covariance of a whole population.",
    [LINE, "16.5"],
    two((m) => covariance(m, 1, false)),
  ),
  aggregate(
    "covarSamp covar_samp covarSampStable",
    "The covariance, as estimated from a sample.",
    [THREE, "2"],
    two((m) => covariance(m, 1, true)),
  ),
  aggregate("corr corrStable", "Pearson's correlation coefficient.", ["@(number, -number)", "-1"], two(correlation)),
  aggregate(
    "skewPop",
    "The skewness of a whole population.",
    [SQUARES, "0.6736"],
    one(FOURTH, (m) => standardMoment(m, 3, false)),
  ),
  aggregate(
    "skewSamp",
    "The third central moment over the cube of the sample's standard deviation.",
    [SQUARES, "0.5751"],
    one(FOURTH, (m) => standardMoment(m, 3, true)),
  ),
  aggregate(
    "kurtPop",
    "The kurtosis of a whole population.",
    ["round(@(number), 4)", "1.7758"],
    one(FOURTH, (m) => standardMoment(m, 4, false)),
  ),
  aggregate(
    "kurtSamp",
    "The fourth central moment over the square of the sample's variance.",
    ["round(@(number), 4)", "1.4384"],
    one(FOURTH, (m) => standardMoment(m, 4, true)),
  ),
  aggregate(
    "skewness",
    "The skewness, corrected for the size of the sample.",
    [SQUARES, "0.7988"],
    one(FOURTH, skewness),
  ),
  aggregate(
    "kurtosis",
    "The excess kurtosis, corrected for the size of the sample.",
    ["round(@(number), 4)", "-1.2"],
    one(FOURTH, excessKurtosis),
  ),
  aggregate("regr_count", "The number of rows in which neither `y` nor `x` is NULL.", [LINE, "10"], {
    arity: 2,
    bind: (site) => site.bind("count"),
  }),
  aggregate(
    "regr_avgx",
    "The mean of the second argument, where both are there.",
    [LINE, "4.5"],
    regression((m) => mean(m, 1)),
  ),
  aggregate(
    "regr_avgy",
    "The mean of the first argument, where both are there.",
    [LINE, "12"],
    regression((m) => mean(m, 0)),
  ),
  aggregate(
    "regr_sxx",
    "The sum of the squared deviations of the second argument.",
    [LINE, "82.5"],
    regression((m) => spread(m, 1).div(m.count)),
  ),
  aggregate(
    "regr_syy",
    "The sum of the squared deviations of the first argument.",
    [LINE, "330"],
    regression((m) => spread(m, 0).div(m.count)),
  ),
  aggregate(
    "regr_sxy",
    "The sum of the products of both arguments' deviations.",
    [LINE, "165"],
    regression((m) => spread(m, 0, 1).div(m.count)),
  ),
  aggregate(
    "regr_slope",
    "The slope of the least-squares line of `y` on `x`.",
    [LINE, "2"],
    regression(linePart(0, "slope")),
  ),
  aggregate(
    "regr_intercept",
    "Where the least-squares line of `y` on `x` meets the axis.",
    [LINE, "3"],
    regression(linePart(0, "intercept")),
  ),
  aggregate(
    "regr_r2",
    "The share of the variance of `y` that its line on `x` explains.",
    [LINE, "1"],
    regression(determination),
  ),
  aggregate(
    "simpleLinearRegression",
    "The slope and intercept of the least-squares line of the second argument on the first.",
    ["@(number, 2 * number + 3)", "(2,3)"],
    { arity: 2, bind: linearRegression },
  ),
  aggregate("corrMatrix", "The correlation of each argument with each.", [THREE, "[[1,1],[1,1]]"], many("corr")),
  aggregate(
    "covarPopMatrix",
    "The population covariance of each argument with each.",
    ["@(number, 2 * number)", "[[8.25,16.5],[16.5,33]]"],
    many("covarPop"),
  ),
  aggregate(
    "covarSampMatrix",
    "The sample covariance of each argument with each.",
    [THREE, "[[1,2],[2,4]]"],
    many("covarSamp"),
  ),
];
