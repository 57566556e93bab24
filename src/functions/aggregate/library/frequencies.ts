/** Aggregates of how often each value occurs. */
import type { Region } from "../../../columns/region.js";
import { constantVector } from "../../../columns/values.js";
import { fail } from "../../../common/errors.js";
import { type Divided, listVector, pickRows, tupleVector } from "../../../kernels/runs.js";
import { isNumeric } from "../../../types/common-type.js";
import { bare, types, withNullable } from "../../../types/data-type.js";
import { type Value, valueKey } from "../../../types/value.js";
import {
  choiceParameter,
  expectArgument,
  expectNumbers,
  isStandard,
  nullIfEmpty,
  wholeParameter,
} from "../arguments.js";
import { eachGroup, Group } from "../collecting.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";
import { tallying } from "../keyed.js";
import { aggregateRanges } from "../ranges.js";

const MOST_TOP_VALUES = 2 ** 24;
/** A stored state of `topK` keeps at least this many values, so its counts are exact unless there are more. */
const FEWEST_CANDIDATES = 4096;

/** The `most` heaviest records of each group, heaviest first. Of equals, the earlier come first. */
function heaviest(groups: Divided, most: number, region: Region): Divided {
  const group = new Group(groups, region);
  return pickRows(groups, groups.records.rows, region, (first, _, take, run) => {
    const weights = group.moveTo(run).numbers(1);
    const best: number[] = [];
    let floor = -1;
    const trim = (): void => {
      best.sort((a, b) => weights[b] - weights[a] || a - b);
      best.length = Math.min(best.length, most);
      if (best.length === most) floor = weights[best[most - 1]];
    };
    for (let i = 0; i < weights.length; i++) if (weights[i] > floor && best.push(i) >= 2 * most + 16) trim();
    trim();
    for (const i of best) take(first + i);
  });
}

function top(isWeighted: boolean, alwaysCounts: boolean): AggregateFunction["bind"] {
  return (site) => {
    if (isWeighted) expectArgument(site, 1, "a weight", isNumeric);
    const [most, spare] = [wholeParameter(site, 0, 1, 10), wholeParameter(site, 1, 1, 3)];
    if (most > MOST_TOP_VALUES) fail("ARGUMENT_OUT_OF_BOUND", `${site.name} gives at most ${MOST_TOP_VALUES} values`);
    const hasCounts = alwaysCounts || choiceParameter(site, 2, ["", "counts"]) === "counts";
    const value = bare(site.args[0].type);
    const entry = types.Tuple([value, types.UInt64, types.UInt64], ["item", "count", "error"]);
    const type = types.Array(hasCounts ? entry : value);
    return tallying(site, {
      type,
      isWeighted,
      takesAnyOrder: true,
      compact: hasCounts
        ? undefined
        : (group, region) => heaviest(group, Math.max(most * spare, FEWEST_CANDIDATES), region),
      result(groups, region) {
        const { records, runs } = heaviest(groups, most, region);
        const fields = [...records.columns, constantVector(types.UInt64, 0n, region)];
        return listVector(type, runs, hasCounts ? tupleVector(entry, fields, records.rows, region) : fields[0]);
      },
    });
  };
}

function mostFrequent(site: BindSite): AggregateBinding {
  const value = bare(site.args[0].type);
  return tallying(site, {
    type: nullIfEmpty(site, value),
    result(groups, region) {
      const { records, runs } = heaviest(groups, 1, region);
      return aggregateRanges(
        site.bind("any", [{ type: value }]),
        { rows: records.rows, args: [records.columns[0]] },
        runs,
        region,
      );
    },
  });
}

function entropyOf(counts: Iterable<number>, total: number): number {
  let bits = 0;
  for (const count of counts) bits -= (count / total) * Math.log2(count / total);
  return bits;
}

const sumOf = (numbers: Iterable<number>): number => [...numbers].reduce((sum, number) => sum + number, 0);

/** `cells` are the counts that are not 0, each with the totals of its row and its column. */
type CrossTable = Readonly<{
  total: number;
  rows: readonly number[];
  columns: readonly number[];
  cells: readonly (readonly number[])[];
}>;

function crossTable(group: Group): CrossTable {
  const counts = group.numbers(2);
  const [a, b] = [0, 1].map((column) => {
    const keys = group.values(column).map(valueKey);
    const totals = new Map<string, number>();
    for (const [i, key] of keys.entries()) totals.set(key, (totals.get(key) ?? 0) + counts[i]);
    return { totals: [...totals.values()], ofCells: keys.map((key) => totals.get(key) ?? 0) };
  });
  return {
    total: sumOf(counts),
    rows: a.totals,
    columns: b.totals,
    cells: Array.from(counts, (count, i) => [count, a.ofCells[i], b.ofCells[i]]),
  };
}

/** Chi squared over the number of rows. */
const phiSquared = ({ cells }: CrossTable): number =>
  Math.max(0, sumOf(cells.map(([count, row, column]) => (count * count) / (row * column))) - 1);

function cramersV(table: CrossTable): number {
  const freedom = Math.min(table.rows.length, table.columns.length) - 1;
  return freedom > 0 ? Math.sqrt(phiSquared(table) / freedom) : 0;
}

function correctedCramersV(table: CrossTable): number {
  const [n, rows, columns] = [table.total - 1, table.rows.length - 1, table.columns.length - 1];
  const freedom = Math.min(rows - (rows * rows) / n, columns - (columns * columns) / n);
  return freedom > 0 ? Math.sqrt(Math.max(0, phiSquared(table) - (rows * columns) / n) / freedom) : 0;
}

function theilsU({ total, rows, cells }: CrossTable): number {
  const given = -sumOf(cells.map(([count, , column]) => (count / total) * Math.log2(count / column)));
  return 1 - given / entropyOf(rows, total);
}

function association(measure: (table: CrossTable) => number): Pick<AggregateFunction, "arity" | "bind"> {
  const compute = (group: Group): number => {
    const table = crossTable(group);
    return table.total < 2 ? Number.NaN : measure(table);
  };
  return { arity: 2, bind: (site) => tallying(site, eachGroup(nullIfEmpty(site, types.Float64), compute)) };
}

type Bin = { mean: number; weight: number };

/** Joins neighbours, those that are closest for their weights first, until few enough are left. */
function joinBins(given: Bin[], most: number): Bin[] {
  let bins = given;
  while (bins.length > most) {
    const costs = bins.slice(1).map((bin, i) => (bin.mean - bins[i].mean) * (bin.weight + bins[i].weight));
    const cheapest = [...costs.keys()]
      .sort((a, b) => costs[a] - costs[b])
      .slice(0, Math.ceil((bins.length - most) / 8));
    for (const i of cheapest) {
      const [kept, gone] = [bins[i], bins[i + 1]];
      if (kept.weight === 0 || gone.weight === 0) continue;
      kept.weight += gone.weight;
      kept.mean += (gone.weight * (gone.mean - kept.mean)) / kept.weight;
      gone.weight = 0;
    }
    bins = bins.filter(({ weight }) => weight > 0);
  }
  return bins;
}

function adaptiveBins(group: Group, most: number): Value {
  const [values, weights] = [group.numbers(0), group.numbers(1)];
  if (!values.every(Number.isFinite)) fail("INCORRECT_DATA", "A histogram takes only finite values");
  const bins = joinBins(
    Array.from(values, (mean, i) => ({ mean, weight: weights[i] })),
    most,
  );
  const edge = (i: number): number => {
    if (i === 0 || i === bins.length) return values[i === 0 ? 0 : values.length - 1];
    return (bins[i - 1].mean + bins[i].mean) / 2;
  };
  const height = (i: number): number => {
    if (i === 0 || i === bins.length - 1) return bins[i].weight;
    return (bins[i - 1].weight + 6 * bins[i].weight + bins[i + 1].weight) / 8;
  };
  return bins.map((_, i) => [edge(i), edge(i + 1), height(i)]);
}

function histogram(site: BindSite): AggregateBinding {
  if (site.parameters.length > 0) {
    expectNumbers(site);
    const most = wholeParameter(site, 0, 1, undefined, 250);
    const type = types.Array(types.Tuple([types.Float64, types.Float64, types.Float64]));
    return tallying(
      site,
      eachGroup(type, (group) => adaptiveBins(group, most)),
    );
  }
  const value = bare(site.args[0].type);
  const type = withNullable(types.Map(value, types.UInt64), isStandard(site));
  return tallying(site, {
    type,
    result: ({ records, runs }, region) =>
      listVector(type, runs, tupleVector(types.Tuple([value, types.UInt64]), records.columns, records.rows, region)),
  });
}

const SKEWED = "least(number, 3)";
const PAIRS = "round(@(number % 10, number % 4), 4) FROM numbers(150)";

export const frequencyFunctions = (): AggregateFunction[] => [
  aggregate(
    "topK",
    "The `n` most frequent values, 10 by default, the most frequent first.",
    [`@(1)(${SKEWED})`, "[3]"],
    { arity: 1, parameters: [0, 3], bind: top(false, false) },
  ),
  aggregate(
    "topKWeighted",
    "The `n` values whose weights have the largest sums.",
    ["@(2)(number % 3, number)", "[0,2]"],
    { arity: 2, parameters: [0, 3], bind: top(true, false) },
  ),
  aggregate(
    "approx_top_k approx_top_count",
    "The `n` most frequent values, each with its count and an error of 0.",
    [`@(1)(${SKEWED})`, "[(3,7,0)]"],
    { arity: 1, parameters: [0, 2], bind: top(false, true) },
  ),
  aggregate(
    "approx_top_sum",
    "The `n` heaviest values, each with the sum of its weights and an error of 0.",
    ["@(1)(number % 3, number)", "[(0,18,0)]"],
    { arity: 2, parameters: [0, 2], bind: top(true, true) },
  ),
  aggregate("mode anyHeavy", "The most frequent value; of several, the smallest.", [`@(${SKEWED})`, "3"], {
    arity: 1,
    bind: mostFrequent,
  }),
  aggregate("entropy", "Shannon's entropy of the values, in bits.", ["@(number % 2)", "1"], {
    arity: [1, Infinity],
    bind(site) {
      const compute = (group: Group): number =>
        entropyOf(group.numbers(site.args.length), sumOf(group.numbers(site.args.length)));
      return tallying(
        site,
        eachGroup(
          site.args.some(({ type }) => type.nullable) ? nullIfEmpty(site, types.Float64) : types.Float64,
          compute,
        ),
      );
    },
  }),
  aggregate(
    "histogram",
    "A map from each value to its count. With a parameter: that many bins, as their bounds and heights.",
    [`@(${SKEWED})`, "{0:1,1:1,2:1,3:7}"],
    { arity: 1, parameters: [0, 1], bind: histogram },
  ),
  aggregate(
    "cramersV",
    "Cramér's V: how strongly two columns of categories are associated, from 0 to 1.",
    [PAIRS, "0.5798"],
    association(cramersV),
  ),
  aggregate(
    "cramersVBiasCorrected",
    "Cramér's V with Bergsma's correction for small samples.",
    [PAIRS, "0.5305"],
    association(correctedCramersV),
  ),
  aggregate(
    "contingency",
    "Pearson's contingency coefficient of two columns of categories.",
    [PAIRS, "0.7086"],
    association((table) => Math.sqrt(phiSquared(table) / (phiSquared(table) + 1))),
  ),
  aggregate(
    "theilsU",
    "Theil's U: the share of the first column's entropy that the second explains.",
    [PAIRS, "0.302"],
    association(theilsU),
  ),
];
