import { arena, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { type Block, makeVector, type Vector } from "../columns/vector.js";
import { type DataType, types } from "../types/data-type.js";
import { layoutOf, type Range } from "../types/layout.js";
import type { KernelBuilder } from "./builder.js";
import { Integer } from "./integer.js";
import { runNotedKernel } from "./kernel.js";
import type { Ranges } from "./record-coding.js";
import { type Direction, sortRows } from "./sort/sort.js";
import { type SqlValue, storeScalar } from "./sql-value.js";
import { typeKey } from "./vector-reader.js";
import { flatten, selectRows, storedOf, writeSequence } from "./vectors.js";

/** Rows that are divided into runs, such as the values that an aggregate has kept for each of some groups. */
export type Divided = Readonly<{ records: Block; runs: Ranges }>;

const { u8, u32 } = arena;

export const firstOf = ({ ranges }: Ranges, run: number): number => u32[(ranges >>> 2) + 2 * run];
export const lengthOf = ({ ranges }: Ranges, run: number): number => u32[(ranges >>> 2) + 2 * run + 1];

export function setRun({ ranges }: Ranges, run: number, first: number, length: number): void {
  u32[(ranges >>> 2) + 2 * run] = first;
  u32[(ranges >>> 2) + 2 * run + 1] = length;
}

export const allocateRuns = (count: number, region: Region): Ranges => ({
  count,
  ranges: region.allocateRows(count, 8),
});

/** Runs of `length` rows each, one after another. */
export function evenRuns(count: number, length: number, region: Region): Ranges {
  const runs = allocateRuns(count, region);
  for (let run = 0; run < count; run++) setRun(runs, run, run * length, length);
  return runs;
}

/** The rows that `pick` takes from each run, in the order that it takes them. `most` bounds their number. */
export function pickRows(
  { records, runs }: Divided,
  most: number,
  region: Region,
  pick: (first: number, length: number, take: (row: number) => void, run: number) => void,
): Divided {
  const selection = region.allocateRows(most, 4);
  const picked = allocateRuns(runs.count, region);
  let rows = 0;
  const take = (row: number): void => {
    u32[(selection >>> 2) + rows++] = row;
  };
  for (let run = 0; run < runs.count; run++) {
    const start = rows;
    pick(firstOf(runs, run), lengthOf(runs, run), take, run);
    setRun(picked, run, start, rows - start);
  }
  return { records: selectRows(records.columns, selection, rows, region), runs: picked };
}

export const ASCENDING: Direction = { descending: false, nullsFirst: false };

export type RunKey = Direction & Readonly<{ column: number }>;

/** A stable sort within each run. The runs must follow one another and cover all rows. */
export function sortRuns({ records, runs }: Divided, keys: readonly RunKey[], region: Region, ties = NONE): Divided {
  const { rows, columns } = records;
  if (rows === 0) return { records, runs };
  const owners = region.allocateRows(rows, 4);
  for (let run = 0, word = owners >>> 2; run < runs.count; run++) {
    for (const end = word + lengthOf(runs, run); word < end; word++) u32[word] = run;
  }
  const owner = makeVector(types.UInt32, owners, { range: { min: 0n, max: BigInt(runs.count - 1) } });
  const sortKeys = [{ ...ASCENDING, vector: owner }, ...keys.map((key) => ({ ...key, vector: columns[key.column] }))];
  return { records: selectRows(columns, sortRows(sortKeys, rows, region, { ties }), rows, region), runs };
}

/** `records` in order; `equals` are its runs of equal keys; `firsts` has a row for each of those, divided as before. */
export type Regrouped = Readonly<{ records: Block; equals: Ranges; firsts: Divided }>;

/** Brings together the rows of each run that are equal in their first `keyCount` columns. */
export function regroup(divided: Divided, keyCount: number, region: Region): Regrouped {
  const { rows } = divided.records;
  const ties = region.allocateRows(rows, 1);
  const keys = Array.from({ length: keyCount }, (_, column) => ({ ...ASCENDING, column }));
  const sorted = sortRuns(divided, keys, region, ties);
  const equals = allocateRuns(rows, region);
  let count = 0;
  const firsts = pickRows(sorted, rows, region, (first, length, take) => {
    for (let start = first, end = start + 1; start < first + length; start = end++) {
      while (end < first + length && u8[ties + end]) end++;
      setRun(equals, count++, start, end - start);
      take(start);
    }
  });
  return { records: sorted.records, equals: { count, ranges: equals.ranges }, firsts };
}

/** A vector of a list type, whose elements are the rows of `child`. */
export const listVector = (type: DataType, { ranges }: Ranges, child: Vector): Vector =>
  makeVector(type, ranges, { children: [child] });

export function tupleVector(type: DataType, fields: readonly Vector[], rows: number, region: Region): Vector {
  const data = region.allocateRows(rows, 4);
  writeSequence(data, rows);
  return makeVector(type, data, { children: fields });
}

/** The fields of each of a vector's tuples. */
export function fieldsOf(tuples: Vector, rows: number, region: Region): readonly Vector[] {
  return selectRows(storedOf(tuples).children, flatten(tuples, rows, region).data, rows, region).columns;
}

/** A plain vector of what `emit` makes of each row. `key` says all that it depends on, besides the vectors' forms. */
export function computeRows(
  key: string,
  type: DataType,
  { rows, columns }: Block,
  region: Region,
  emit: (fn: KernelBuilder, values: SqlValue[]) => SqlValue,
): Vector {
  const { width } = layoutOf(type);
  const args = {
    rows,
    data: region.allocateRows(rows, width),
    nulls: type.nullable ? region.allocateRows(rows, 1) : NONE,
  };
  const { notes: range } = runNotedKernel<typeof args, Range | undefined>({
    key: `${key} ${typeKey(type)}`,
    vectors: columns,
    args,
    emit: (fn, { rows: count, data, nulls }, readers, note) =>
      fn.forEachRow(count, (row) => {
        const { scalar, isNull } = emit(
          fn,
          readers.map((reader) => reader.read(row)),
        );
        storeScalar(type, data.add(row.mul(width)), scalar);
        if (type.nullable) nulls.add(row).store("u8", isNull);
        note(scalar instanceof Integer ? scalar.range : undefined);
      }),
  });
  return makeVector(type, args.data, { nulls: args.nulls, range });
}
