/** Takes nested values apart into Parquet's columns, with their definition and repetition levels. */
import { type Address, arena, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { mayHoldNull, type Vector } from "../../../columns/vector.js";
import { enumNames } from "../../../kernels/enums.js";
import { allocateZeroed } from "../../../kernels/memory.js";
import { selectRows, writeSequence } from "../../../kernels/vectors.js";
import { isNested } from "../../../types/data-type.js";
import { plainCopy } from "../../binary/buffers.js";
import { isOptional } from "./schema.js";

const { u8, i32, u32 } = arena;
const MISSING = -1;

/** A column's entries. `values` has a row for each that is defined all the way. Without levels, all are. */
export type LeafEntries = Readonly<{
  count: number;
  definitions: Address;
  repetitions: Address;
  values: Vector;
  rows: number;
}>;

/** `rows` holds, for each entry, its row in the vector at hand, or MISSING if it has ended further out. */
type Entries = Readonly<{ count: number; rows: Address; definitions: Address; repetitions: Address }>;

function newEntries(count: number, region: Region): Entries {
  const [definitions, repetitions] = [0, 1].map(() => allocateZeroed(region, count));
  return { count, rows: region.allocateRows(count, 4), definitions, repetitions };
}

function throughOptional(outer: Entries, nulls: Address, region: Region): Entries {
  const inner = { ...newEntries(outer.count, region), repetitions: outer.repetitions };
  for (let i = 0; i < outer.count; i++) {
    const row = i32[(outer.rows >>> 2) + i];
    const isPresent = row !== MISSING && !(nulls && u8[nulls + row]);
    i32[(inner.rows >>> 2) + i] = isPresent ? row : MISSING;
    u8[inner.definitions + i] = u8[outer.definitions + i] + Number(isPresent);
  }
  return inner;
}

/** An empty or missing list keeps its one entry. */
function throughList(outer: Entries, lists: Address, items: number, level: number, region: Region): Entries {
  const inner = newEntries(outer.count + items, region);
  let count = 0;
  for (let i = 0; i < outer.count; i++) {
    const row = i32[(outer.rows >>> 2) + i];
    const length = row === MISSING ? 0 : u32[(lists >>> 2) + 2 * row + 1];
    for (let item = 0; item < Math.max(length, 1); item++, count++) {
      i32[(inner.rows >>> 2) + count] = length > 0 ? u32[(lists >>> 2) + 2 * row] + item : MISSING;
      u8[inner.definitions + count] = u8[outer.definitions + i] + Number(length > 0);
      u8[inner.repetitions + count] = item > 0 ? level : u8[outer.repetitions + i];
    }
  }
  return { ...inner, count };
}

function leafOf(vector: Vector, { count, rows, definitions, repetitions }: Entries, region: Region): LeafEntries {
  const selection = region.allocateRows(count, 4);
  let present = 0;
  for (let i = 0; i < count; i++) {
    const row = i32[(rows >>> 2) + i];
    if (row !== MISSING) u32[(selection >>> 2) + present++] = row;
  }
  return {
    count,
    definitions,
    repetitions,
    values: selectRows([vector], selection, present, region).columns[0],
    rows: present,
  };
}

function* leavesUnder(
  vector: Vector,
  rows: number,
  outer: Entries,
  lists: number,
  region: Region,
): Iterable<LeafEntries> {
  const { type } = vector;
  const { data, nulls, children } = plainCopy(vector, rows, region);
  const entries = isOptional(type) ? throughOptional(outer, nulls, region) : outer;
  if (!isNested(type)) {
    yield leafOf(type.kind === "Enum" ? enumNames(vector, rows, region) : vector, entries, region);
    return;
  }
  const isList = type.kind !== "Tuple";
  const inner = isList ? throughList(entries, data, children.rows, lists + 1, region) : entries;
  for (const child of children.columns) yield* leavesUnder(child, children.rows, inner, lists + Number(isList), region);
}

/** In the order of the schema's leaves. */
export function leavesOf(vector: Vector, rows: number, region: Region): Iterable<LeafEntries> {
  if (!isNested(vector.type) && !mayHoldNull(vector)) {
    const values = vector.type.kind === "Enum" ? enumNames(vector, rows, region) : vector;
    return [{ count: rows, definitions: NONE, repetitions: NONE, values, rows }];
  }
  const entries = newEntries(rows, region);
  writeSequence(entries.rows, rows);
  return leavesUnder(vector, rows, entries, 0, region);
}
