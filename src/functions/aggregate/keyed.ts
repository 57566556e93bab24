/** Aggregates that keep another aggregate's state for each of some keys within a group. */

import type { Region } from "../../columns/region.js";
import { constantVector } from "../../columns/values.js";
import type { Vector } from "../../columns/vector.js";
import { MOST_ROWS } from "../../kernels/grouping/state-layout.js";
import { Integer } from "../../kernels/integer.js";
import type { F64 } from "../../kernels/numbers.js";
import { computeRows, type Divided, regroup } from "../../kernels/runs.js";
import { SqlValue } from "../../kernels/sql-value.js";
import { bare, type DataType, types } from "../../types/data-type.js";
import { spread } from "../scalar/arrays/spread.js";
import { type Collection, collecting } from "./collecting.js";
import type { AggregateBinding, BindSite } from "./definition.js";
import { mergeParts } from "./parts.js";
import { partTypes } from "./wiring.js";

/** The elements of arrays that have the same length in each row, side by side, with a run for each row. */
export function zipLists(lists: readonly Vector[], rows: number, region: Region): Divided {
  const { lists: ranges, count, elements } = spread(lists, rows, region);
  return { records: { rows: count, columns: elements }, runs: { count: rows, ranges } };
}

/** Records of keys and then a state of `inner`, with those of equal keys merged, in the order of the keys. */
function mergeByKey(groups: Divided, keyCount: number, inner: AggregateBinding, region: Region): Divided {
  const { records, equals, firsts } = regroup(groups, keyCount, region);
  const parts = mergeParts(inner, records.columns.slice(keyCount), records.rows, equals, region);
  const columns = [...firsts.records.columns.slice(0, keyCount), ...parts];
  return { records: { rows: equals.count, columns }, runs: firsts.runs };
}

/** `record` gives the keys and then the parts of `inner`. `compact` and `result` see each key once, in order. */
export function keyed(
  site: BindSite,
  keyTypes: readonly DataType[],
  inner: AggregateBinding,
  collection: Collection,
): AggregateBinding {
  const merged = (groups: Divided, region: Region): Divided => mergeByKey(groups, keyTypes.length, inner, region);
  const binding = collecting(site, {
    ...collection,
    recordTypes: [...keyTypes, ...partTypes(inner)],
    compact: (group, region) => (collection.compact ?? ((same) => same))(merged(group, region), region),
    result: (groups, region) => collection.result(merged(groups, region), region),
  });
  return { ...binding, isOrdered: inner.isOrdered };
}

const WEIGHTS = { min: 0n, max: MOST_ROWS };

function asWeights(weights: Vector, rows: number, region: Region): Vector {
  return computeRows("weights", types.UInt64, { rows, columns: [weights] }, region, (fn, [{ scalar }]) => {
    const whole = scalar instanceof Integer ? scalar : Integer.ofFloat((scalar as F64).max(0).min(2 ** 62), WEIGHTS);
    return new SqlValue(types.UInt64, whole.max(0).min(MOST_ROWS).assume(WEIGHTS), fn.i32(0));
  });
}

export type Tally = Pick<Collection, "type" | "compact" | "result"> &
  Readonly<{
    /** The last argument is the weight of its row. Otherwise each row counts once. */
    isWeighted?: boolean;
    /** `result` does not need the values to be in order. */
    takesAnyOrder?: boolean;
  }>;

/** Its records are the distinct rows of the arguments, in order, each followed by how often it occurs. */
export function tallying(site: BindSite, tally: Tally): AggregateBinding {
  const valueTypes = site.args.slice(0, tally.isWeighted ? -1 : undefined).map(({ type }) => bare(type));
  const binding = keyed(site, valueTypes, site.bind("count", []), {
    ...tally,
    record(args, rows, region) {
      const weights = args[valueTypes.length];
      const counts = weights ? asWeights(weights, rows, region) : constantVector(types.UInt64, 1n, region);
      return { columns: [...args.slice(0, valueTypes.length), counts] };
    },
  });
  if (tally.isWeighted) return binding;
  const ofDistinct = collecting(
    { args: site.args, key: `counted ${site.key}` },
    {
      type: tally.type,
      recordTypes: [...valueTypes, types.UInt64],
      record: ([counts, ...values]) => ({ columns: [...values, counts] }),
      compact: tally.takesAnyOrder ? tally.compact : undefined,
      result: (groups, region) =>
        tally.result(tally.takesAnyOrder ? groups : regroup(groups, valueTypes.length, region).firsts, region),
    },
  );
  return { ...binding, perValue: { counted: true, binding: ofDistinct } };
}
