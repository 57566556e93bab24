/** Each method gives `quantileX(level)(x)`, `quantilesX(levels...)(x)` and `medianX(x)`. */
import type { Region } from "../../../columns/region.js";
import { constantVector } from "../../../columns/values.js";
import { changeVector } from "../../../columns/vector.js";
import { fail } from "../../../common/errors.js";
import { measureRange } from "../../../kernels/grouping/measure.js";
import { ASCENDING, type Divided, sortRuns } from "../../../kernels/runs.js";
import { isNumeric } from "../../../types/common-type.js";
import { bare, type DataType, scaleOf, types, withNullable } from "../../../types/data-type.js";
import { layoutOf, rangeContains, rangeOfBits } from "../../../types/layout.js";
import { defaultValue, integerValue, type Value } from "../../../types/value.js";
import {
  constantArgument,
  expectArgument,
  expectMagnitude,
  isStandard,
  nullIfEmpty,
  numberParameter,
} from "../arguments.js";
import { asFloats, type Collection, collecting, eachGroup, type Group, rewriting } from "../collecting.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";
import { tallying } from "../keyed.js";
import {
  beforeNaN,
  betweenCentres,
  clampRank,
  digest,
  interpolate,
  type Ranked,
  rankedByWeight,
  rankedNumbers,
  rankRules,
} from "./order-statistics.js";

type Rule = (typeof rankRules)[keyof typeof rankRules];

/** For one group: the value at each level, or undefined if it has no values. */
type Quantiles = (group: Group) => ((level: number) => Value) | undefined;

type OfRanked = (ranked: Ranked<number>) => ReturnType<Quantiles>;

type Answer = Pick<Collection, "type" | "result"> & Readonly<{ combine(at: ReturnType<Quantiles>): Value }>;

/** `answer` makes the result of a collection from the type of one quantile. */
type Method = (site: BindSite, answer: (type: DataType, quantiles: Quantiles) => Answer) => AggregateBinding;

const byValue = (groups: Divided, region: Region): Divided => sortRuns(groups, [{ ...ASCENDING, column: 0 }], region);

/** A value between two dates is a date. ClickHouse keeps decimals too. */
function typeBetween(site: BindSite, float: DataType): DataType {
  const type = expectMagnitude(site, 0);
  return (type.kind === "Decimal" && !isStandard(site)) || !(isNumeric(type) || type.kind === "Nothing") ? type : float;
}

/** What `Group.numbers` gave, as a value of `type`. The slack keeps a whole number from falling just short. */
function fromNumber(type: DataType, number: number): Value {
  if (layoutOf(type).kind === "float") return number;
  const units = number * 10 ** scaleOf(type);
  return integerValue(type, Math.abs(units - Math.round(units)) < 1e-6 ? Math.round(units) : Math.trunc(units));
}

function interpolating(type: DataType, ranked: Ranked<number>, rule: Rule): ReturnType<Quantiles> {
  return ranked.size > 0 ? (level) => fromNumber(type, interpolate(ranked, rule(level, ranked.size))) : undefined;
}

function picking({ size, at }: Ranked<Value>, rule: Rule): ReturnType<Quantiles> {
  return size > 0 ? (level) => at(clampRank(Math.floor(rule(level, size)), size)) : undefined;
}

/** Only the first argument is kept. */
const ofFirst = (site: BindSite, collection: Collection): AggregateBinding => ({
  ...collecting({ ...site, args: site.args.slice(0, 1) }, collection),
  inputCount: 1,
});

/** A method that needs nothing but the values as floats, by their rank. */
function byRank(site: BindSite, answer: Parameters<Method>[1], type: DataType, quantiles: OfRanked): AggregateBinding {
  const keepsNaN = isStandard(site);
  const collection = answer(type, (group) => quantiles(rankedNumbers(group.numbers(0), keepsNaN)));
  const ranking = { keepsNaN, result: (ranked: Ranked<number>): Value => collection.combine(quantiles(ranked)) };
  return { ...ofFirst(site, collection), ranking };
}

const between =
  (rule: Rule, keepsType = true): Method =>
  (site, answer) => {
    const usual = typeBetween(site, types.Float64);
    const type = keepsType ? usual : types.Float64;
    return byRank(site, answer, type, (ranked) => interpolating(type, ranked, rule));
  };

const EXACT_AS_FLOATS = rangeOfBits(53, true);

/** Records of one 64-bit value as plain integers, if floats hold them all exactly. Selecting among floats needs no sort. */
function exactUnits({ records: { rows, columns }, runs }: Divided, region: Region): Divided | undefined {
  if (rows === 0 || !rangeContains(EXACT_AS_FLOATS, measureRange(columns[0], rows, region))) return undefined;
  return { records: { rows, columns: [changeVector(columns[0], { type: types.Int64 })] }, runs };
}

const oneOf =
  (rule: Rule): Method =>
  (site, answer) => {
    const given = isStandard(site) ? bare(site.args[0].type) : expectMagnitude(site, 0);
    const { kind, width } = layoutOf(given);
    if (kind === "float" || (kind === "integer" && width <= 4))
      return byRank(site, answer, given, (ranked) => picking(ranked, rule));
    const { type, result } = answer(given, (group) =>
      picking({ size: group.size, at: (rank) => group.value(0, rank) }, rule),
    );
    const { result: ofUnits } = answer(given, (group) => {
      const { size, at } = rankedNumbers(group.numbers(0), false);
      return picking({ size, at: (rank) => BigInt(at(rank)) }, rule);
    });
    return ofFirst(site, {
      type,
      result(groups, region) {
        const units = kind === "integer" && width === 8 && exactUnits(groups, region);
        return units ? ofUnits(units, region) : result(byValue(groups, region), region);
      },
    });
  };

/** The values are counted, so their state is as small as the distinct ones are few. */
function counted(site: BindSite, collection: Pick<Collection, "type" | "result">): AggregateBinding {
  const isWeighted = site.args.length > 1;
  if (isWeighted) expectArgument(site, 1, "a weight", isNumeric);
  return tallying(site, { ...collection, isWeighted });
}

const weightedNumbers = (group: Group): Ranked<number> => rankedByWeight(group, (index) => group.numbers(0)[index]);

const weightedExact: Method = (site, answer) =>
  counted(
    site,
    answer(expectMagnitude(site, 0), (group) =>
      picking(
        rankedByWeight(group, (index) => group.value(0, index)),
        rankRules.discrete,
      ),
    ),
  );

const weightedBetween: Method = (site, answer) => {
  const type = typeBetween(site, types.Float64);
  return counted(
    site,
    answer(type, (group) => interpolating(type, weightedNumbers(group), rankRules.inclusive)),
  );
};

const weightedCentres: Method = (site, answer) => {
  const type = expectMagnitude(site, 0);
  const quantiles: Quantiles = (group) => {
    const [values, weights] = [0, 1].map((column) => group.numbers(column).subarray(0, beforeNaN(group)));
    return values.length > 0 ? (level) => fromNumber(type, betweenCentres(values, weights, level, false)) : undefined;
  };
  return counted(site, answer(type, quantiles));
};

/** `round` never changes the order of two values, so it is enough to round the one that is picked. */
const rounded =
  (type: DataType, rule: Rule, round: (value: number, site: BindSite) => number): Method =>
  (site, answer) => {
    expectMagnitude(site, 0);
    const quantiles: Quantiles = (group) => {
      const { size, at } = weightedNumbers(group);
      return picking({ size, at: (rank) => round(at(rank), site) }, rule);
    };
    return counted(site, answer(type, quantiles));
  };

const LONGEST_TIMING = 30_000;
const timing = rounded(types.Float32, rankRules.exact, (value) =>
  Math.trunc(Math.min(Math.max(value, 0), LONGEST_TIMING)),
);

const shortFloat = rounded(types.Float64, rankRules.discrete, (value) => {
  const float = Float32Array.of(value);
  new Uint32Array(float.buffer)[0] &= 0xffff0000;
  return float[0];
});

const logarithmic = rounded(types.Float64, rankRules.inclusive, (value, site) => {
  const accuracy = numberParameter(site, 0);
  const growth = (1 + accuracy) / (1 - accuracy);
  return Math.sign(value) * growth ** Math.floor(Math.log(Math.abs(value)) / Math.log(growth)) * (1 + accuracy);
});

/** Each compaction sorts the centroids again, so many times more values than those wait for it. */
const DIGEST_BUFFER_BYTES = 2 ** 18;

const digested: Method = (site, answer) => {
  const given = typeBetween(site, types.Float32);
  const isWeighted = site.args.length > 1 && site.name.endsWith("Weighted");
  if (isWeighted) expectArgument(site, 1, "a weight", isNumeric);
  const { type, result } = answer(given, (group) => {
    const [means, weights] = [0, 1].map((column) => group.numbers(column).subarray(0, beforeNaN(group)));
    return means.length > 0 ? (level) => fromNumber(given, betweenCentres(means, weights, level, true)) : undefined;
  });
  const recordTypes = [types.Float64, types.Float64];
  const compress = rewriting(recordTypes, (group) => digest(group.numbers(0), group.numbers(1)));
  return collecting(site, {
    type,
    recordTypes,
    record(args, rows, region) {
      const weights = isWeighted ? asFloats(args[1], rows, region) : constantVector(types.Float64, 1, region);
      return { columns: [asFloats(args[0], rows, region), weights] };
    },
    compactsFrom: DIGEST_BUFFER_BYTES,
    compact: (group, region) => compress(byValue(group, region), region),
    result: (groups, region) => result(byValue(groups, region), region),
  });
};

function bindLevels(
  site: BindSite,
  method: Method,
  given: readonly Value[],
  asArray: boolean,
  least = 0,
): AggregateBinding {
  const levels = given.map((level) => (typeof level === "bigint" ? Number(level) : level)) as number[];
  if (!levels.every((level) => typeof level === "number" && level >= least && level <= 1)) {
    fail("PARAMETER_OUT_OF_BOUND", `The levels of ${site.name} must be numbers from 0 to 1`);
  }
  return method(site, (one, quantiles) => {
    const ofNothing = layoutOf(one).kind === "float" ? Number.NaN : defaultValue(one);
    const type = asArray
      ? withNullable(types.Array(one), isStandard(site) && site.parameters.length === 0)
      : nullIfEmpty(site, one);
    const combine = (at: ReturnType<Quantiles> = () => ofNothing): Value =>
      asArray ? levels.map((level) => at(level)) : at(levels[0]);
    return { ...eachGroup(type, (group) => combine(quantiles(group))), combine };
  });
}

/** The standard's form, in which the level, or an array of them, is the second argument. */
function bindSecond(site: BindSite, method: Method, least = 0): AggregateBinding {
  const given = constantArgument(site, 1);
  return bindLevels(site, method, Array.isArray(given) ? given : [given], Array.isArray(given), least);
}

type Family = readonly [
  suffix: string,
  summary: string,
  ofZeroToNine: string,
  method: Method,
  arity?: 2,
  /** Parameters before the levels. */ skipped?: 1,
];

const FAMILIES: readonly Family[] = [
  ["", "interpolated between the two nearest values", "2.25", between(rankRules.inclusive)],
  ["Exact", "as one of the values", "2", oneOf(rankRules.exact)],
  ["ExactLow", "as one of the values; a median is the lower of two", "2", oneOf(rankRules.low)],
  ["ExactHigh", "as one of the values; a median is the higher of two", "2", oneOf(rankRules.exact)],
  ["ExactInclusive", "interpolated as by Excel's PERCENTILE.INC", "2.25", between(rankRules.inclusive, false)],
  ["ExactExclusive", "interpolated as by Excel's PERCENTILE.EXC", "1.75", between(rankRules.exclusive, false)],
  ["ExactWeighted", "as one of the values, each of which counts as often as its weight says", "2", weightedExact, 2],
  [
    "ExactWeightedInterpolated",
    "interpolated between values that count as often as their weights say",
    "2.25",
    weightedBetween,
    2,
  ],
  [
    "InterpolatedWeighted",
    "interpolated between the middles of the values' weights, in the values' type",
    "2",
    weightedCentres,
    2,
  ],
  [
    "Deterministic",
    "interpolated; as no sample is taken, the second argument has no effect",
    "2.25",
    between(rankRules.inclusive),
    2,
  ],
  ["Timing", "of durations, as a whole number from 0 to 30,000", "2", timing],
  ["TimingWeighted", "of weighted durations, as a whole number from 0 to 30,000", "2", timing, 2],
  ["TDigest", "estimated from a t-digest, whose size is bounded", "2", digested],
  ["TDigestWeighted", "estimated from a t-digest of weighted values", "2", digested, 2],
  ["BFloat16", "to 8 significant bits", "2", shortFloat],
  ["BFloat16Weighted", "of weighted values, to 8 significant bits", "2", shortFloat, 2],
  [
    "GK",
    "as one of the values, after a parameter for an accuracy that is always met",
    "2",
    oneOf(rankRules.discrete),
    undefined,
    1,
  ],
  ["DD", "within the relative error that is the first parameter", "1.5", logarithmic, undefined, 1],
];

function familyOf([suffix, summary, result, method, arity, skipped]: Family): AggregateFunction[] {
  const first = skipped ?? 0;
  const call = `@(${skipped ? "0.5, " : ""}0.25)(number${arity ? ", 1" : ""})`;
  const bind = (asArray: boolean) => (site: BindSite) => {
    if (!suffix && site.args.length === 2) return bindSecond(site, oneOf(rankRules.discrete), -1);
    const levels = site.parameters.slice(first);
    return bindLevels(site, method, levels.length > 0 ? levels : [0.5], asArray);
  };
  return [
    aggregate(
      `quantile${suffix} median${suffix}`,
      `The quantile at a level, by default 0.5, ${summary}.`,
      [call, result],
      { arity: arity ?? (suffix ? 1 : [1, 2]), parameters: [first, first + 1], bind: bind(false) },
    ),
    aggregate(`quantiles${suffix}`, `An array of \`quantile${suffix}\` at several levels.`, [call, `[${result}]`], {
      arity: arity ?? 1,
      parameters: [first + 1, Infinity],
      bind: bind(true),
    }),
  ];
}

export const quantileFunctions = (): AggregateFunction[] => [
  ...FAMILIES.flatMap(familyOf),
  aggregate(
    "quantile_cont",
    "The standard's `percentile_cont`: the interpolated quantile at a level, or at each of an array.",
    ["@(number, [0.25, 0.5])", "[2.25,4.5]"],
    { arity: 2, bind: (site) => bindSecond(site, between(rankRules.inclusive)) },
  ),
  aggregate(
    "quantile_disc",
    "The standard's `percentile_disc`: the first value at or above a level, or each of an array.",
    ["@(number, 0.5)", "4"],
    { arity: 2, bind: (site) => bindSecond(site, oneOf(rankRules.discrete), -1) },
  ),
  aggregate(
    "approx_quantile",
    "The same as `quantileTDigest`, with the level as the second argument.",
    ["@(number, 0.25)", "2"],
    { arity: 2, bind: (site) => bindSecond(site, digested) },
  ),
];
