/** Counts of distinct values. */
import { NONE } from "../../../columns/arena.js";
import { distinctSketch, estimateDistinct } from "../../../kernels/grouping/distinct-sketch.js";
import { encodeRuns } from "../../../kernels/record-coding.js";
import type { Text } from "../../../kernels/text.js";
import { typeKey } from "../../../kernels/vector-reader.js";
import { bare, isNested, types } from "../../../types/data-type.js";
import { wholeParameter } from "../arguments.js";
import { ofDistinctRows } from "../combinators.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";

/** Exact below `2 ** bits` values. It gives no more than `most`. */
function sketched(site: BindSite, bits: number, most?: number): AggregateBinding {
  const given = site.args.map(({ type }) => bare(type));
  const isFlat = !given.some(isNested);
  return {
    type: types.UInt64,
    accumulators: [distinctSketch(isFlat ? given : [types.String], bits)],
    prepare: isFlat
      ? undefined
      : {
          key: `keys ${given.map(typeKey)}`,
          types: [types.String],
          run: (args, rows, region) => [encodeRuns(given, args, { count: rows, ranges: NONE }, region, true)],
        },
    finish(_, __, [sketch]) {
      const estimate = estimateDistinct(sketch as Text);
      return most === undefined ? estimate : estimate.min(most);
    },
  };
}

const ANY_NUMBER = [1, Infinity] as const;
const SAMPLE = ["@(number % 4)", "4"] as const;

export const distinctFunctions = (): AggregateFunction[] => [
  aggregate("uniqExact", "The number of distinct values, as `count(DISTINCT ...)` gives it.", SAMPLE, {
    arity: ANY_NUMBER,
    bind: (site) => ofDistinctRows(site, site.bind("count")),
  }),
  aggregate(
    "uniq",
    "The number of distinct values: exact below 65,536, and then within about 0.5%, in at most 1 MiB.",
    SAMPLE,
    { arity: ANY_NUMBER, bind: (site) => sketched(site, 16) },
  ),
  aggregate(
    "uniqHLL12 uniqTheta approx_count_distinct",
    "The same as `uniq`, but exact below 4,096 and then within about 2%, in at most 64 KiB.",
    SAMPLE,
    { arity: ANY_NUMBER, bind: (site) => sketched(site, 12) },
  ),
  aggregate(
    "uniqCombined uniqCombined64",
    "The same as `uniq`, but exact below 2 to the power of its parameter, which is from 12 to 20 and by default 17.",
    ["@(15)(number % 4)", "4"],
    {
      arity: ANY_NUMBER,
      parameters: [0, 1],
      bind: (site) => sketched(site, wholeParameter(site, 0, 12, 17, 20)),
    },
  ),
  aggregate(
    "uniqUpTo",
    "The number of distinct values if it is at most `n`, and otherwise `n + 1`.",
    ["@(3)(number)", "4"],
    {
      arity: ANY_NUMBER,
      parameters: [0, 1],
      bind: (site) => sketched(site, 9, wholeParameter(site, 0, 0, 5, 100) + 1),
    },
  ),
];
