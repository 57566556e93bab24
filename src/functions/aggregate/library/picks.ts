/** Aggregates whose result is one of their values. */
import { NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { constantVector } from "../../../columns/values.js";
import { changeVector, makeVector, mayHoldNull, type Vector } from "../../../columns/vector.js";
import type { Pick } from "../../../kernels/grouping/accumulator.js";
import { endByOrder, endValue, extreme, extremeBy, isBetter } from "../../../kernels/grouping/picks.js";
import type { Integer } from "../../../kernels/integer.js";
import { decodeRecords, encodeRuns } from "../../../kernels/record-coding.js";
import { type Divided, pickRows, sortRuns, tupleVector } from "../../../kernels/runs.js";
import type { Direction } from "../../../kernels/sort/sort.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { typeKey } from "../../../kernels/vector-reader.js";
import { flatten } from "../../../kernels/vectors.js";
import { bare, type DataType, isNested, nullable, types } from "../../../types/data-type.js";
import { isStandard, nullIfEmpty, refuseArgument } from "../arguments.js";
import { collecting } from "../collecting.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";
import { aggregateRanges } from "../ranges.js";

type Which = "min" | "max";

const nanRule = (site: BindSite, which: Which): "wins" | "loses" =>
  which === "max" && isStandard(site) ? "wins" : "loses";

/** Keeps the first argument, of type `kept`. If that is nested or nullable, it is kept as its bytes. */
function keeping(site: BindSite, kept: DataType, pick: (type: DataType) => Pick): AggregateBinding {
  const type = kept.nullable ? kept : nullIfEmpty(site, kept);
  if (!isNested(kept) && !kept.nullable) return { type, accumulators: [pick(kept)], finish: (_, __, [value]) => value };
  return {
    type,
    accumulators: [pick(types.String)],
    prepare: {
      key: `first as bytes ${typeKey(kept)}`,
      types: [types.String, ...site.args.slice(1).map((arg) => arg.type)],
      run: ([value, ...rest], rows, region) => [
        encodeRuns([kept], [value], { count: rows, ranges: NONE }, region),
        ...rest,
      ],
    },
    complete: ({ rows, fields }, region) => decodeRecords([kept], fields[0], rows, region)[0],
  };
}

function endRow(which: "first" | "last", respectsNulls: boolean): AggregateFunction["bind"] {
  return (site) => {
    const { type } = site.args[0];
    const binding = keeping(site, respectsNulls ? { ...bare(type), nullable: type.nullable } : bare(type), (kept) =>
      endValue(which, kept),
    );
    return { ...binding, isOrdered: true, takesEnd: which, keepsNulls: respectsNulls ? [0] : undefined };
  };
}

/** A vector as two that have no NULLs: its values, and whether each is NULL. */
function apartFromNulls(vector: Vector, rows: number, region: Region): Vector[] {
  if (!mayHoldNull(vector)) return [vector, constantVector(types.UInt8, 0, region)];
  const flat = flatten(vector, rows, region);
  return [changeVector(flat, { nulls: NONE }), makeVector(types.UInt8, flat.nulls, { range: { min: 0n, max: 1n } })];
}

/** `first(x ORDER BY keys)` and its kin keep one row, and need no sort. The last arguments are the keys. */
export function endOfOrder(
  site: BindSite,
  inner: AggregateBinding,
  order: readonly Direction[],
): AggregateBinding | undefined {
  const { takesEnd, type, keepsNulls = [] } = inner;
  if (!takesEnd || site.args.some((arg) => isNested(arg.type))) return undefined;
  const kept = site.args.flatMap((arg) => [bare(arg.type), types.UInt8]);
  return {
    type,
    accumulators: [endByOrder(takesEnd, kept, order)],
    prepare: {
      key: `apart from nulls ${kept.map(typeKey)}`,
      types: kept,
      run: (args, rows, region) => args.flatMap((arg) => apartFromNulls(arg, rows, region)),
    },
    finish: (_, __, [value, isNull]) => new SqlValue(type, value, (isNull as Integer).ne(0)),
    keepsNulls: [...keepsNulls, ...order.map((_, i) => 1 + i)],
    isOrdered: true,
  };
}

/** Kernels do not compare nested values, so the rows are sorted by their last column. `result` makes one value of a row. */
function bySorting(
  site: BindSite,
  which: Which,
  given: DataType,
  result: (best: Divided, region: Region) => Vector,
): AggregateBinding {
  const keys = [{ column: site.args.length - 1, descending: which === "max", nullsFirst: false }];
  const keepBest = (groups: Divided, region: Region): Divided =>
    pickRows(
      sortRuns(groups, keys, region),
      groups.runs.count,
      region,
      (first, length, take) => length > 0 && take(first),
    );
  return collecting(site, {
    type: nullIfEmpty(site, given),
    compact: keepBest,
    result(groups, region) {
      const best = keepBest(groups, region);
      return aggregateRanges(
        site.bind("any", [{ type: bare(given) }]),
        { rows: best.records.rows, args: [result(best, region)] },
        best.runs,
        region,
      );
    },
  });
}

function extremeValue(which: Which): AggregateFunction["bind"] {
  return (site) => {
    const type = bare(site.args[0].type);
    if (type.kind === "AggregateFunction") refuseArgument(site, 0, "values that can be compared");
    if (isNested(type)) return bySorting(site, which, type, ({ records }) => records.columns[0]);
    return keeping(site, type, () => extreme(which, type, nanRule(site, which)));
  };
}

function atExtreme(which: Which): AggregateFunction["bind"] {
  return (site) => {
    const [type, key] = site.args.map((arg) => bare(arg.type));
    if (key.kind === "AggregateFunction") refuseArgument(site, 1, "values that can be compared");
    if (isNested(key)) return bySorting(site, which, type, ({ records }) => records.columns[0]);
    return { ...keeping(site, type, (kept) => extremeBy(which, [kept, key], nanRule(site, which))), isOrdered: true };
  };
}

function withExtreme(which: Which): AggregateFunction["bind"] {
  return (site) => {
    const type = types.Tuple(site.args.map((arg) => bare(arg.type)));
    return bySorting(site, which, type, ({ records }, region) =>
      tupleVector(type, records.columns, records.rows, region),
    );
  };
}

function singleValue(site: BindSite): AggregateBinding {
  const type = bare(site.args[0].type);
  if (isNested(type)) refuseArgument(site, 0, "a number, a string, a date or a time");
  return {
    type: nullable(type),
    accumulators: [extreme("min", type, "loses"), extreme("max", type, "loses")],
    finish: (_, __, [least, most]) => new SqlValue(type, least, isBetter("min", least, most, "loses")),
  };
}

const WITH_A_NULL = "@(nullIf(number, 0)) FROM numbers(1)";

export const pickFunctions = (): AggregateFunction[] => [
  aggregate("min", "The smallest value.", ["@(number + 3)", "3"], { arity: 1, bind: extremeValue("min") }),
  aggregate("max", "The largest value.", ["@(number)", "9"], { arity: 1, bind: extremeValue("max") }),
  aggregate(
    "any any_value arbitrary first_value",
    "One of the values that are not NULL: the first, if one lane reads them all.",
    ["@(number + 7)", "7"],
    { arity: 1, bind: endRow("first", false) },
  ),
  aggregate(
    "anyLast last_value",
    "One of the values that are not NULL: the last, if one lane reads them all.",
    ["@(number)", "9"],
    { arity: 1, bind: endRow("last", false) },
  ),
  aggregate(
    "any_respect_nulls first anyRespectNulls any_value_respect_nulls anyValueRespectNulls first_value_respect_nulls firstValueRespectNulls",
    "The same as `any`, but it may give a NULL.",
    [WITH_A_NULL, "\\N"],
    { arity: 1, bind: endRow("first", true) },
  ),
  aggregate(
    "anyLast_respect_nulls last anyLastRespectNulls last_value_respect_nulls lastValueRespectNulls",
    "The same as `anyLast`, but it may give a NULL.",
    [WITH_A_NULL, "\\N"],
    { arity: 1, bind: endRow("last", true) },
  ),
  aggregate(
    "argMin arg_min min_by",
    "The first argument in a row in which the second is smallest.",
    ["@(number, abs(number - 4))", "4"],
    { arity: 2, bind: atExtreme("min") },
  ),
  aggregate(
    "argMax arg_max max_by",
    "The first argument in a row in which the second is largest.",
    ["@(number * 2, number)", "18"],
    { arity: 2, bind: atExtreme("max") },
  ),
  aggregate(
    "argAndMin",
    "Both arguments in a row in which the second is smallest.",
    ["@(number + 5, number)", "(5,0)"],
    { arity: 2, bind: withExtreme("min") },
  ),
  aggregate(
    "argAndMax",
    "Both arguments in a row in which the second is largest.",
    ["@(number + 5, number)", "(14,9)"],
    { arity: 2, bind: withExtreme("max") },
  ),
  aggregate("singleValueOrNull", "The value if all are equal, and otherwise NULL.", ["@(5), @(number)", "5\t\\N"], {
    arity: 1,
    bind: singleValue,
  }),
];
