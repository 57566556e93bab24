/** Suffixes that make a new aggregate of any other, as `sumIf` is made of `sum`. */
import { arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { valueReader, vectorOf } from "../../columns/values.js";
import { makeVector, type Vector } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { ColumnBuilder } from "../../kernels/column-builder.js";
import { Integer } from "../../kernels/integer.js";
import {
  computeRows,
  type Divided,
  evenRuns,
  fieldsOf,
  firstOf,
  lengthOf,
  listVector,
  pickRows,
  regroup,
  sortRuns,
  tupleVector,
} from "../../kernels/runs.js";
import type { Direction } from "../../kernels/sort/sort.js";
import { SqlValue } from "../../kernels/sql-value.js";
import { bare, type DataType, nullable, types, withNullable } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { defaultValue } from "../../types/value.js";
import type { Argument } from "../definition.js";
import { expectArgument, isInteger, isStandard, refuseArgument, wholeParameter } from "./arguments.js";
import { collecting } from "./collecting.js";
import type { AggregateBinding, BindSite, Parts } from "./definition.js";
import { keyed, zipLists } from "./keyed.js";
import { partsOfRanges, takingParts } from "./parts.js";
import { aggregateRanges } from "./ranges.js";
import { givingState, takingStates } from "./states.js";
import { partsOf, resultsOfParts } from "./wiring.js";

/** `inner` is the name without the suffix. */
export type Combinator = (site: BindSite, inner: string) => AggregateBinding;

const bindInner = (site: BindSite, inner: string, args = site.args): AggregateBinding =>
  site.bind(inner, args, site.parameters);

function needArguments(site: BindSite, least: number): void {
  if (site.args.length < least)
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Aggregate function ${site.name} needs an argument`);
}

function withCondition(binding: AggregateBinding, index: number): AggregateBinding {
  const { inputCount = index, conditions = [], perValue } = binding;
  return {
    ...binding,
    inputCount,
    conditions: [...conditions, index],
    perValue: perValue && { ...perValue, binding: withCondition(perValue.binding, index + Number(perValue.counted)) },
  };
}

const conditional: Combinator = (site, inner) => {
  needArguments(site, 1);
  const last = site.args.length - 1;
  expectArgument(site, last, "a condition", isInteger);
  return withCondition(bindInner(site, inner, site.args.slice(0, last)), last);
};

function elementsOf(site: BindSite): Argument[] {
  needArguments(site, 1);
  return site.args.map(({ type }, i) => {
    return { type: type.kind === "Array" ? type.element : refuseArgument(site, i, "arrays") };
  });
}

/** The casts of the arrays whose elements `inner` wants cast. */
function arrayCasts(site: BindSite, inner: AggregateBinding): AggregateBinding["argumentTypes"] {
  const elements = elementsOf(site);
  return inner.argumentTypes?.map((type, i) => type && types.Array(withNullable(type, elements[i].type.nullable)));
}

const overElements: Combinator = (site, name) => {
  const inner = bindInner(site, name, elementsOf(site));
  const binding = takingParts(inner, site.key, (lists, rows, region) => {
    const { records, runs } = zipLists(lists, rows, region);
    return partsOfRanges(inner, { rows: records.rows, args: records.columns }, runs, region);
  });
  return { ...binding, argumentTypes: arrayCasts(site, inner) };
};

function changingResult(
  binding: AggregateBinding,
  change: (inner: AggregateBinding) => Partial<AggregateBinding>,
): AggregateBinding {
  const { perValue } = binding;
  return {
    ...binding,
    ...change(binding),
    perValue: perValue && { ...perValue, binding: changingResult(perValue.binding, change) },
  };
}

/** ClickHouse has no nullable arrays or maps. */
const orNull: Combinator = (site, name) =>
  changingResult(bindInner(site, name), ({ type, key }) =>
    layoutOf(type).kind === "list" && !isStandard(site) ? {} : { type: nullable(bare(type)), key: `${key} or null` },
  );

/** The rows of `values`, and after them the one row of `otherwise`. */
function withFallback(values: Vector, rows: number, otherwise: Vector, region: Region): Divided["records"] {
  const builder = new ColumnBuilder(values.type, region);
  builder.append(values, rows);
  builder.append(otherwise, 1);
  return { rows: rows + 1, columns: [builder.vector()] };
}

const orDefault: Combinator = (site, name) =>
  changingResult(bindInner(site, name), (inner) => {
    const type = site.args.some((arg) => arg.type.nullable) ? inner.type : bare(inner.type);
    const complete = (parts: Parts, region: Region): Vector => {
      const { rows, counts } = parts;
      const results = resultsOfParts({ ...inner, type, key: `${inner.key} or default` }, parts, region);
      const records = withFallback(results, rows, vectorOf(type, [defaultValue(type)], region), region);
      const count = valueReader(counts);
      const picked = pickRows({ records, runs: evenRuns(rows, 1, region) }, rows, region, (row, _, take) =>
        take(count(row) ? row : rows),
      );
      return picked.records.columns[0];
    };
    return { type, finish: undefined, complete };
  });

/** A binding that keeps its rows whole, and runs `inner` over what `arrange` makes of them. */
function rearranging(
  site: Pick<BindSite, "key" | "args">,
  inner: AggregateBinding,
  ownArguments: number,
  arrange: (groups: Divided, region: Region) => Divided,
  compacts: boolean,
): AggregateBinding {
  const keepsNulls = [...(inner.keepsNulls ?? []), ...[...site.args.keys()].slice(ownArguments)];
  const binding = collecting(site, {
    type: inner.type,
    recordTypes: site.args.map(({ type }, i) => (keepsNulls.includes(i) ? type : bare(type))),
    compact: compacts ? arrange : undefined,
    result(groups, region) {
      const { records, runs } = arrange(groups, region);
      return aggregateRanges(inner, { rows: records.rows, args: records.columns.slice(0, ownArguments) }, runs, region);
    },
  });
  return { ...binding, argumentTypes: inner.argumentTypes, keepsNulls, conditions: inner.conditions };
}

export function ofDistinctRows(site: BindSite, inner: AggregateBinding): AggregateBinding {
  if (site.args.length === 0) fail("BAD_ARGUMENTS", `${site.name}(DISTINCT) needs an argument`);
  const { length } = site.args;
  const distinct = (groups: Divided, region: Region): Divided => regroup(groups, length, region).firsts;
  const binding = rearranging({ args: site.args, key: `distinct ${site.key}` }, inner, length, distinct, true);
  return {
    ...binding,
    perValue: inner.perValue?.counted === false ? inner.perValue : { counted: false, binding: inner },
  };
}

/** The last arguments are keys, by which each group's rows are sorted first. */
export function ofSortedRows(site: BindSite, inner: AggregateBinding, order: readonly Direction[]): AggregateBinding {
  const own = site.args.length - order.length;
  const keys = order.map((direction, i) => ({ ...direction, column: own + i }));
  return rearranging(site, inner, own, (groups, region) => sortRuns(groups, keys, region), false);
}

/** A state of `inner` for each row of `args`. */
function singleStates(
  inner: AggregateBinding,
  args: readonly Vector[],
  rows: number,
  region: Region,
): readonly Vector[] {
  return partsOfRanges(inner, { rows, args }, evenRuns(rows, 1, region), region);
}

function keyedResults(inner: AggregateBinding, { records }: Divided, region: Region): Vector {
  return resultsOfParts(inner, partsOf(records.columns.slice(1), records.rows), region);
}

const forEach: Combinator = (site, name) => {
  const inner = bindInner(site, name, elementsOf(site));
  const type = types.Array(inner.type);
  const binding = keyed(site, [types.UInt32], inner, {
    type,
    record(lists, rows, region) {
      const { records, runs } = zipLists(lists, rows, region);
      const places = region.allocateRows(records.rows, 4);
      for (let row = 0; row < rows; row++) {
        for (let i = 0; i < lengthOf(runs, row); i++) arena.u32[(places >>> 2) + firstOf(runs, row) + i] = i;
      }
      return {
        columns: [makeVector(types.UInt32, places), ...singleStates(inner, records.columns, records.rows, region)],
        runs,
      };
    },
    result: (groups, region) => listVector(type, groups.runs, keyedResults(inner, groups, region)),
  });
  return { ...binding, argumentTypes: arrayCasts(site, inner) };
};

export const byMapKey: Combinator = (site, name) => {
  const map = site.args[0]?.type;
  if (site.args.length !== 1 || map.kind !== "Map")
    return fail("ILLEGAL_TYPE_OF_ARGUMENT", `Aggregate function ${site.name} takes one map`);
  const inner = bindInner(site, name, [{ type: map.value }]);
  const valueType = map.value.nullable ? inner.type : bare(inner.type);
  const [keyType, type] = [bare(map.key), types.Map(bare(map.key), valueType)];
  const binding = keyed(site, [keyType], inner, {
    type,
    record(maps, rows, region) {
      const { records, runs } = zipLists(maps, rows, region);
      const [keys, values] = fieldsOf(records.columns[0], records.rows, region);
      return { columns: [keys, ...singleStates(inner, [values], records.rows, region)], runs };
    },
    result(groups, region) {
      const { rows, columns } = groups.records;
      const values = keyedResults({ ...inner, type: valueType }, groups, region);
      return listVector(
        type,
        groups.runs,
        tupleVector(types.Tuple([keyType, valueType]), [columns[0], values], rows, region),
      );
    },
  });
  const [wanted] = inner.argumentTypes ?? [];
  return { ...binding, argumentTypes: wanted && [types.Map(map.key, withNullable(wanted, map.value.nullable))] };
};

const MOST_BUCKETS = 2 ** 20;

const resample: Combinator = (site, name) => {
  needArguments(site, 1);
  const [last, own] = [site.args.length - 1, site.parameters.length - 3];
  if (own < 0)
    fail(
      "NUMBER_OF_ARGUMENTS_DOESNT_MATCH",
      `Aggregate function ${site.name} needs the parameters start, end and step`,
    );
  expectArgument(site, last, "an integer to resample by", isInteger);
  const [start, end] = [own, own + 1].map((i) => wholeParameter(site, i, -Number.MAX_SAFE_INTEGER));
  const step = wholeParameter(site, own + 2, 1);
  const buckets = Math.max(0, Math.ceil((end - start) / step));
  if (buckets > MOST_BUCKETS)
    fail("ARGUMENT_OUT_OF_BOUND", `Aggregate function ${site.name} would have over ${MOST_BUCKETS} intervals`);
  const inner = site.bind(name, site.args.slice(0, last), site.parameters.slice(0, own));
  const type = types.Array(inner.type);
  const binding = keyed(site, [types.UInt32], inner, {
    type,
    record(args, rows, region) {
      const block = { rows, columns: [args[last]] };
      const numbers = computeRows(
        `bucket ${start} ${end} ${step}`,
        types.UInt32,
        block,
        region,
        (fn, [{ integer }]) => {
          const isInside = integer.ge(start).and(integer.lt(end));
          const bucket = Integer.select(
            isInside,
            integer.sub(start).divide(step).quotient,
            Integer.constant(fn, buckets),
          );
          return new SqlValue(types.UInt32, bucket.assume({ min: 0n, max: BigInt(buckets) }), fn.i32(0));
        },
      );
      return { columns: [numbers, ...singleStates(inner, args.slice(0, last), rows, region)] };
    },
    result(groups, region) {
      const { rows, columns } = groups.records;
      const ofNoRows = aggregateRanges(
        inner,
        { rows: 0, args: site.args.slice(0, last).map((arg) => vectorOf(arg.type, [], region)) },
        evenRuns(1, 0, region),
        region,
      );
      const records = withFallback(keyedResults(inner, groups, region), rows, ofNoRows, region);
      const bucketOf = valueReader(columns[0]);
      const filled = pickRows(
        { records, runs: groups.runs },
        groups.runs.count * buckets,
        region,
        (first, length, take) => {
          for (let bucket = 0, row = first; bucket < buckets; bucket++)
            take(row < first + length && bucketOf(row) === bucket ? row++ : rows);
        },
      );
      return listVector(type, filled.runs, filled.records.columns[0]);
    },
  });
  return { ...binding, argumentTypes: inner.argumentTypes };
};

/** Only the rows in which the last argument is the least or the greatest. */
const atExtreme =
  (descending: boolean): Combinator =>
  (site, name) => {
    needArguments(site, 1);
    const column = site.args.length - 1;
    const keepBest = (groups: Divided, region: Region): Divided => {
      const ties = region.allocateRows(groups.records.rows, 1);
      const sorted = sortRuns(groups, [{ column, descending, nullsFirst: false }], region, ties);
      return pickRows(sorted, groups.records.rows, region, (first, length, take) => {
        for (let row = first; row < first + length && (row === first || arena.u8[ties + row]); row++) take(row);
      });
    };
    const inner = bindInner(site, name, site.args.slice(0, column));
    return { ...rearranging(site, inner, column, keepBest, true), keepsNulls: inner.keepsNulls };
  };

const simpleState: Combinator = (site, name) => {
  const inner = bindInner(site, name);
  const type: DataType = site.args.some((arg) => arg.type.nullable) ? inner.type : bare(inner.type);
  const mergedBy = site.parameters.length > 0 ? `${name}(${site.parameters.join(", ")})` : name;
  return changingResult(inner, ({ key }) => ({ type: { ...type, mergedBy }, key: `${key} simple` }));
};

/** A suffix comes before the shorter ones that it ends in. */
export const combinators: Readonly<Record<string, Combinator>> = {
  If: conditional,
  Array: overElements,
  Map: byMapKey,
  ForEach: forEach,
  Distinct: (site, name) => ofDistinctRows(site, bindInner(site, name)),
  OrNull: orNull,
  OrDefault: orDefault,
  Resample: resample,
  ArgMin: atExtreme(false),
  ArgMax: atExtreme(true),
  SimpleState: simpleState,
  State: givingState,
  Merge: takingStates,
};
