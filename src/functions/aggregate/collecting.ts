/**
 * Aggregates whose state is a list of records. Kernels gather each group's records as bytes in the arena, so such states
 * are counted, merged, spilled and stored like any other; the function only says what the records come to.
 */
import { arena, NONE } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { valueReader, vectorOf } from "../../columns/values.js";
import { isPlain, makeVector, type Vector } from "../../columns/vector.js";
import { type Compactor, concatenation } from "../../kernels/grouping/buffers.js";
import { realValue } from "../../kernels/grouping/moments.js";
import { copyBytes } from "../../kernels/memory.js";
import { decodeRuns, encodeRuns, isNumber, type Ranges } from "../../kernels/record-coding.js";
import { computeRows, type Divided, evenRuns, firstOf, lengthOf } from "../../kernels/runs.js";
import { SqlValue } from "../../kernels/sql-value.js";
import { typeKey } from "../../kernels/vector-reader.js";
import { bare, type DataType, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { AggregateBinding, BindSite } from "./definition.js";

export type Collection = Readonly<{
  type: DataType;
  /** By default those of the arguments, without their NULLs. */
  recordTypes?: readonly DataType[];
  /** The records of a block's rows: one for each, or a run for each. By default a record is the row's arguments. */
  record?(
    args: readonly Vector[],
    rows: number,
    region: Region,
  ): Readonly<{ columns: readonly Vector[]; runs?: Ranges }>;
  /** Fewer records that lead to the same result, whatever others may follow. It keeps a large group's state small. */
  compact?(group: Divided, region: Region): Divided;
  /** The size in bytes from which a state is compacted, if that should be rarer than it is by default. */
  compactsFrom?: number;
  result(groups: Divided, region: Region): Vector;
}>;

function compactor(recordTypes: readonly DataType[], compact: NonNullable<Collection["compact"]>): Compactor {
  return (address, length, heap) => {
    const scratch = Region.open(Region.at(heap).owner);
    const state = evenRuns(1, length, scratch);
    arena.u32[state.ranges >>> 2] = address;
    const { records, runs } = compact(
      decodeRuns(recordTypes, makeVector(types.String, state.ranges), 1, scratch),
      scratch,
    );
    const fewer = { count: 1, ranges: encodeRuns(recordTypes, records.columns, runs, scratch).data };
    const kept = Math.min(length, lengthOf(fewer, 0));
    if (kept < length) copyBytes(address, firstOf(fewer, 0), kept);
    scratch.release();
    return kept;
  };
}

export function collecting(site: Pick<BindSite, "key" | "args">, collection: Collection): AggregateBinding {
  const { type, record, compact, result, recordTypes = site.args.map((arg) => bare(arg.type)) } = collection;
  const rowType = !record && recordTypes.length === 1 && isNumber(recordTypes[0]) ? recordTypes[0] : undefined;
  const options = {
    rowType,
    compact: compact && compactor(recordTypes, compact),
    compactsFrom: collection.compactsFrom,
  };
  return {
    type,
    accumulators: [concatenation(site.key, options)],
    prepare: rowType
      ? undefined
      : {
          key: record ? site.key : `records ${recordTypes.map(typeKey)}`,
          types: [types.String],
          run(args, rows, region) {
            const { columns, runs } = record?.(args, rows, region) ?? { columns: args, runs: undefined };
            return [encodeRuns(recordTypes, columns, runs ?? { count: rows, ranges: NONE }, region)];
          },
        },
    complete: ({ rows, fields }, region) => result(decodeRuns(recordTypes, fields[0], rows, region), region),
  };
}

/** Numbers or times as a plain vector of floats, with decimals and ticks at their scale. */
export function asFloats(vector: Vector, rows: number, region: Region): Vector {
  if (vector.type.kind === "Float" && vector.type.bits === 64 && isPlain(vector)) return vector;
  return computeRows(
    "as-floats",
    types.Float64,
    { rows, columns: [vector] },
    region,
    (fn, [{ scalar, type }]) => new SqlValue(types.Float64, realValue(scalar, type), fn.i32(0)),
  );
}

/** One group's records, for a function in plain TypeScript. */
export class Group {
  size = 0;
  private first = 0;
  private readonly readers: ((row: number) => Value)[] = [];
  private readonly floats: number[] = [];

  constructor(
    private readonly groups: Divided,
    private readonly region: Region,
  ) {}

  moveTo(run: number): this {
    this.first = firstOf(this.groups.runs, run);
    this.size = lengthOf(this.groups.runs, run);
    return this;
  }

  value(column: number, index: number): Value {
    this.readers[column] ??= valueReader(this.groups.records.columns[column]);
    return this.readers[column](this.first + index);
  }

  values<T extends Value = Value>(column: number): T[] {
    return Array.from({ length: this.size }, (_, index) => this.value(column, index) as T);
  }

  /** A column `asFloats`. The caller may reorder them. */
  numbers(column: number): Float64Array {
    this.floats[column] ??=
      asFloats(this.groups.records.columns[column], this.groups.records.rows, this.region).data / 8;
    const start = this.floats[column] + this.first;
    return arena.f64.subarray(start, start + this.size);
  }
}

/** The `type` and the `result` of a collection, from a function of one group. */
export function eachGroup(type: DataType, compute: (group: Group) => Value): Pick<Collection, "type" | "result"> {
  return {
    type,
    result(groups, region) {
      const group = new Group(groups, region);
      return vectorOf(
        type,
        Array.from({ length: groups.runs.count }, (_, run) => compute(group.moveTo(run))),
        region,
      );
    },
  };
}

/** The `compact` of a collection, from a function that gives one group's new records as columns. */
export function rewriting(
  recordTypes: readonly DataType[],
  rewrite: (group: Group) => readonly (readonly Value[])[],
): NonNullable<Collection["compact"]> {
  return (groups, region) => {
    const columns = rewrite(new Group(groups, region).moveTo(0));
    const rows = columns[0].length;
    const records = { rows, columns: columns.map((values, i) => vectorOf(recordTypes[i], values, region)) };
    return { records, runs: evenRuns(1, rows, region) };
  };
}
