import { Integer } from "../../kernels/integer.js";
import { SqlValue } from "../../kernels/sql-value.js";
import { type IntervalUnit, isNumber, isTimestamp, scaleOf, types, withNullable } from "../../types/data-type.js";
import { expectInteger, failUnlessPositive, overFourRows, refuse } from "./arguments.js";
import type { Measure, WindowFunction } from "./definition.js";

function numbering(name: string, aliases: string[], summary: string, results: string, read: Measure): WindowFunction {
  return {
    name,
    aliases,
    summary,
    examples: overFourRows(`${name}()`, results),
    arity: [0, 0],
    bind: () => ({ kind: "place", type: types.UInt64, reads: [read], emit: ({ measures }) => measures[read].add(1) }),
  };
}

const percentRank: WindowFunction = {
  name: "percent_rank",
  aliases: ["percentRank"],
  summary: "The share of the partition's other rows that sort before the row.",
  examples: overFourRows("percent_rank()", "0 0.3333333333333333 0.3333333333333333 1"),
  arity: [0, 0],
  bind: () => ({
    kind: "place",
    type: types.Float64,
    reads: ["rowsBeforePeers", "rowsInAll"],
    emit: ({ measures }) => measures.rowsBeforePeers.toF64().div(measures.rowsInAll.sub(1).max(1).toF64()),
  }),
};

const cumeDist: WindowFunction = {
  name: "cume_dist",
  summary: "The share of the partition's rows that do not sort after the row.",
  examples: overFourRows("cume_dist()", "0.25 0.75 0.75 1"),
  arity: [0, 0],
  bind: () => ({
    kind: "place",
    type: types.Float64,
    reads: ["rowsThroughPeers", "rowsInAll"],
    emit: ({ measures }) => measures.rowsThroughPeers.toF64().div(measures.rowsInAll.toF64()),
  }),
};

const ntile: WindowFunction = {
  name: "ntile",
  summary: "Cuts the partition into `n` buckets of nearly equal size, the larger first, and gives the row's number.",
  examples: overFourRows("ntile(3)", "1 1 2 3"),
  arity: [1, 1],
  bind(site) {
    expectInteger(site, 0);
    const type = withNullable(types.UInt64, site.args[0].type.nullable);
    return {
      kind: "place",
      type,
      reads: ["rowsBefore", "rowsInAll"],
      emit({ fn, measures: { rowsBefore, rowsInAll }, args: [buckets] }) {
        failUnlessPositive(fn, buckets, "ntile");
        const { quotient: size, remainder: larger } = rowsInAll.divide(buckets.integer.min(rowsInAll).max(1));
        const amongLarger = rowsBefore.divide(size.add(1)).quotient;
        const bucket = Integer.select(
          amongLarger.lt(larger),
          amongLarger,
          rowsBefore.sub(larger).divide(size).quotient,
        );
        return new SqlValue(type, bucket.max(0).add(1), buckets.isNull);
      },
    };
  },
};

const SECONDS: Partial<Record<IntervalUnit, number>> = {
  Nanosecond: 1e-9,
  Microsecond: 1e-6,
  Millisecond: 1e-3,
  Second: 1,
  Minute: 60,
  Hour: 3600,
  Day: 86_400,
  Week: 604_800,
};

const nonNegativeDerivative: WindowFunction = {
  name: "nonNegativeDerivative",
  summary:
    "How much `value` rose since the row before, for each second (or `interval`) that `time` did. Never below 0.",
  examples: overFourRows("nonNegativeDerivative(6 * x, toDateTime(2 * x))", "0 3 0 3"),
  arity: [2, 3],
  bind(site) {
    const [value, time, interval] = site.args.map(({ type }) => type);
    if (!isNumber(value)) refuse(site, 0, "a number");
    if (!isTimestamp(time)) refuse(site, 1, "a timestamp");
    const unit = !interval ? 1 : interval.kind === "Interval" && SECONDS[interval.unit];
    if (!unit) refuse(site, 2, "an interval of weeks or less");
    const type = withNullable(types.Float64, value.nullable || time.nullable || Boolean(interval?.nullable));
    return {
      kind: "place",
      type,
      argumentTypes: [types.Float64],
      reads: ["rowsBefore"],
      emit({ fn, measures, args }, previous) {
        const ticks = args[1].integer.sub(previous[1].integer);
        const perSecond = args[0].float.sub(previous[0].float).div(ticks.toF64().div(10 ** scaleOf(time)));
        const rate = interval ? perSecond.mul(args[2].integer.toF64().mul(unit)) : perSecond;
        const isKnown = measures.rowsBefore.gt(0).and(previous[0].isNull.or(previous[1].isNull).not());
        const isNull = args.map((arg) => arg.isNull).reduce((a, b) => a.or(b));
        return new SqlValue(type, isKnown.and(ticks.gt(0)).and(rate.gt(0)).select(rate, fn.f64(0)), isNull);
      },
    };
  },
};

export const placeFunctions: WindowFunction[] = [
  numbering("row_number", [], "The row's number in its partition, from 1.", "1 2 3 4", "rowsBefore"),
  numbering("rank", [], "One more than the number of rows that sort before the row.", "1 2 2 4", "rowsBeforePeers"),
  numbering("dense_rank", ["denseRank"], "The same as `rank`, but without gaps.", "1 2 2 3", "peerGroupsBefore"),
  percentRank,
  cumeDist,
  ntile,
  nonNegativeDerivative,
];
