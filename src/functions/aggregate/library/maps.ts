/** Sums, minimums and maximums by key, of maps or of arrays of keys and of values. */
import type { Region } from "../../../columns/region.js";
import { valueReader } from "../../../columns/values.js";
import { mayHoldNull, type Vector } from "../../../columns/vector.js";
import { fail } from "../../../common/errors.js";
import {
  computeRows,
  type Divided,
  evenRuns,
  fieldsOf,
  listVector,
  pickRows,
  tupleVector,
} from "../../../kernels/runs.js";
import { SqlValue, selectScalar, zeroScalar } from "../../../kernels/sql-value.js";
import { bare, type DataType, isNested, types } from "../../../types/data-type.js";
import { type Value, valueKey } from "../../../types/value.js";
import { refuseArgument, refuseParameter } from "../arguments.js";
import { byMapKey } from "../combinators.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";
import { keyed, zipLists } from "../keyed.js";
import { partsOfRanges } from "../parts.js";
import { resultsOfParts, stateFields } from "../wiring.js";

/** The element types of the arrays, which may come as one tuple. */
function elementTypes(site: BindSite): DataType[] {
  const [{ type: first }] = site.args;
  const arrays = site.args.length === 1 && first.kind === "Tuple" ? first.elements : site.args.map(({ type }) => type);
  if (arrays.length < 2)
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Aggregate function ${site.name} takes arrays of keys and of values`);
  return arrays.map((array, i) =>
    array.kind === "Array" && !isNested(array.element)
      ? array.element
      : refuseArgument(site, Math.min(i, site.args.length - 1), "arrays of plain values"),
  );
}

function wantedKeys(site: BindSite): Set<string> {
  const [given] = site.parameters;
  // The type of a state has the array as its JSON.
  const keys = typeof given === "string" && given.startsWith("[") ? JSON.parse(given) : given;
  return new Set(Array.isArray(keys) ? keys.map(valueKey) : refuseParameter(site, 0, "an array of keys"));
}

/** A NULL in one array of values must not hide the row's other values. */
function nullsAsZero(values: Vector, rows: number, region: Region): Vector {
  const type = bare(values.type);
  if (!mayHoldNull(values)) return values;
  return computeRows(
    "nulls-as-zero",
    type,
    { rows, columns: [values] },
    region,
    (fn, [{ scalar, isNull }]) => new SqlValue(type, selectScalar(isNull, zeroScalar(fn, type), scalar), fn.i32(0)),
  );
}

function byKey(name: string, isFiltered = false): AggregateFunction["bind"] {
  return (site) => {
    if (site.args[0].type.kind === "Map") return byMapKey(site, name);
    const [keyType, ...valueTypes] = elementTypes(site);
    if (!name.startsWith("sum") && valueTypes.length > 1 && valueTypes.some(({ nullable }) => nullable)) {
      refuseArgument(site, site.args.length - 1, "several arrays of values only if they have no NULLs");
    }
    const columns = valueTypes.map((type) => {
      const binding = site.bind(name, [{ type }]);
      return { ...binding, type: bare(binding.type), key: `${binding.key} bare` };
    });
    const inner: AggregateBinding = {
      ...columns[0],
      accumulators: columns.map(({ accumulators }, i) => ({ ...accumulators[0], reads: [i] })),
    };
    const arrays = [keyType, ...columns.map(({ type }) => type)].map(types.Array);
    const type = types.Tuple(arrays);
    const wanted = isFiltered ? wantedKeys(site) : undefined;
    const results = (
      {
        records: {
          rows,
          columns: [keys, counts, ...fields],
        },
      }: Divided,
      region: Region,
    ): Vector[] => [
      keys,
      ...columns.map((column) =>
        resultsOfParts(column, { rows, counts, fields: fields.splice(0, stateFields(column).length) }, region),
      ),
    ];
    return keyed(site, [keyType], inner, {
      type,
      record(args, rows, region) {
        const { records, runs } = zipLists(args.length === 1 ? fieldsOf(args[0], rows, region) : args, rows, region);
        const [keys, ...given] = records.columns;
        const values = name.startsWith("sum")
          ? given.map((column) => nullsAsZero(column, records.rows, region))
          : given;
        return {
          columns: [
            keys,
            ...partsOfRanges(inner, { rows: records.rows, args: values }, evenRuns(records.rows, 1, region), region),
          ],
          runs,
        };
      },
      result(groups, region) {
        const all = { rows: groups.records.rows, columns: results(groups, region) };
        const [keyOf, ...sums] = all.columns.map(valueReader);
        const isZero = (value: Value): boolean => value === 0 || value === 0n;
        const isShown = (row: number): boolean =>
          (wanted?.has(valueKey(keyOf(row))) ?? true) &&
          !(name.startsWith("sum") && sums.every((sum) => isZero(sum(row))));
        const { records, runs } = pickRows(
          { records: all, runs: groups.runs },
          all.rows,
          region,
          (first, length, take) => {
            for (let row = first; row < first + length; row++) if (isShown(row)) take(row);
          },
        );
        return tupleVector(
          type,
          arrays.map((array, i) => listVector(array, runs, records.columns[i])),
          runs.count,
          region,
        );
      },
    });
  };
}

const ARRAYS = "([number % 2], [number])";
const arity = [1, Infinity] as const;

export const mapFunctions = (): AggregateFunction[] => [
  aggregate(
    "sumMap sumMappedArrays",
    "The sums for each key, of maps or of an array of keys and arrays of values. Of arrays, zeros are left out.",
    [`@${ARRAYS}`, "([0,1],[20,25])"],
    { arity, bind: byKey("sum") },
  ),
  aggregate("minMap minMappedArrays", "The smallest values for each key.", [`@${ARRAYS}`, "([0,1],[0,1])"], {
    arity,
    bind: byKey("min"),
  }),
  aggregate("maxMap maxMappedArrays", "The largest values for each key.", ["@(map(number % 2, number))", "{0:8,1:9}"], {
    arity,
    bind: byKey("max"),
  }),
  aggregate(
    "sumMapWithOverflow",
    "The same as `sumMap`, in the types of the values.",
    ["@([1], [toUInt8(100)])", "([1],[232])"],
    { arity, bind: byKey("sumWithOverflow") },
  ),
  aggregate(
    "sumMapFiltered",
    "The same as `sumMap`, for the keys that its parameter lists.",
    [`@([1])${ARRAYS}`, "([1],[25])"],
    { arity, parameters: 1, bind: byKey("sum", true) },
  ),
  aggregate(
    "sumMapFilteredWithOverflow",
    "The same as `sumMapFiltered`, in the types of the values.",
    [`@([1])${ARRAYS}`, "([1],[25])"],
    { arity, parameters: 1, bind: byKey("sumWithOverflow", true) },
  ),
];
