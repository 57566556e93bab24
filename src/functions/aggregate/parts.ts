/** Any aggregate in two halves: one that gives its states as columns, and one that merges such columns. */
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import type { Accumulator } from "../../kernels/grouping/accumulator.js";
import type { Ranges } from "../../kernels/record-coding.js";
import { fieldsOf, tupleVector } from "../../kernels/runs.js";
import { types } from "../../types/data-type.js";
import type { AggregateBinding, Preparation } from "./definition.js";
import { aggregateRanges, type RangeInput } from "./ranges.js";
import { partTypes } from "./wiring.js";

/** Gives a tuple of the count and the fields. */
export function givingParts(binding: AggregateBinding): AggregateBinding {
  const type = types.Tuple(partTypes(binding));
  return {
    ...binding,
    type,
    finish: undefined,
    perValue: undefined,
    complete: ({ rows, counts, fields }, region) => tupleVector(type, [counts, ...fields], rows, region),
  };
}

function mergingAccumulators({ accumulators }: AggregateBinding): Accumulator[] {
  let next = 0;
  return accumulators.map((accumulator) => ({
    ...accumulator,
    key: `merging ${accumulator.key}`,
    fields: accumulator.fields.map((field, i) => (field.follows === undefined ? field : { ...field, follows: i })),
    reads: accumulator.fields.map(() => next++),
    lift: (fields) => fields,
    reduce: undefined,
    rowType: undefined,
  }));
}

/** Merges states, which `unpack` makes of the arguments as the count and the fields. `key` names `unpack`. */
export function takingParts(binding: AggregateBinding, key: string, unpack: Preparation["run"]): AggregateBinding {
  const { type, finish, complete, isOrdered, isStored } = binding;
  const countLast = <T>([count, ...fields]: readonly T[]): T[] => [...fields, count];
  return {
    type,
    finish,
    complete,
    isOrdered,
    isStored,
    key: binding.key,
    accumulators: mergingAccumulators(binding),
    isWeighted: true,
    prepare: { key, types: countLast(partTypes(binding)), run: (...input) => countLast(unpack(...input)) },
  };
}

/** Takes what `givingParts` gives. */
export const takingTuples = (binding: AggregateBinding): AggregateBinding =>
  takingParts(binding, "tuples", ([tuples], rows, region) => fieldsOf(tuples, rows, region));

/** The count and the fields for each run of rows. */
export function partsOfRanges(
  binding: AggregateBinding,
  input: RangeInput,
  runs: Ranges,
  region: Region,
): readonly Vector[] {
  return fieldsOf(aggregateRanges(givingParts(binding), input, runs, region), runs.count, region);
}

/** The same for each run of states, which are given as their count and their fields. */
export function mergeParts(
  binding: AggregateBinding,
  parts: readonly Vector[],
  rows: number,
  runs: Ranges,
  region: Region,
): readonly Vector[] {
  const merging = takingParts({ ...binding, isStored: true }, "columns", (columns) => columns);
  return partsOfRanges(merging, { rows, args: parts }, runs, region);
}
