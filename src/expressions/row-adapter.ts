import { arena, bytesAt, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { valueReader, vectorOf } from "../columns/values.js";
import { makeVector, type Vector } from "../columns/vector.js";
import { present } from "../common/errors.js";
import { flatten } from "../kernels/vectors.js";
import type { DataType } from "../types/data-type.js";
import { layoutOf } from "../types/layout.js";
import type { Value } from "../types/value.js";
import type { CallTerm } from "./term.js";

type Cell = Value | Uint8Array;

const { u8, u32 } = arena;
const holdsText = (type: DataType): boolean => layoutOf(type).kind === "string";

/** The Buffers are views of the arena, so nothing is copied. */
function bytesReader(vector: Vector, rows: number, region: Region): (row: number) => Cell {
  const { data, nulls } = flatten(vector, rows, region);
  const first = data >>> 2;
  return (row) => (nulls && u8[nulls + row] ? null : bytesAt(u32[first + 2 * row], u32[first + 2 * row + 1]));
}

function vectorOfBytes(type: DataType, values: readonly (Uint8Array | null)[], region: Region): Vector {
  const data = region.allocateRows(values.length, 8);
  const nulls = type.nullable ? region.allocateRows(values.length, 1) : NONE;
  let at = region.allocate(values.reduce((total, bytes) => total + (bytes?.length ?? 0), 0));
  values.forEach((bytes, row) => {
    if (nulls) u8[nulls + row] = Number(bytes === null);
    if (bytes) u8.set(bytes, at);
    u32[(data >>> 2) + 2 * row] = at;
    u32[(data >>> 2) + 2 * row + 1] = bytes?.length ?? 0;
    at += bytes?.length ?? 0;
  });
  return makeVector(type, data, { nulls });
}

/** Runs a function that is written in plain TypeScript over whole vectors. */
export function evaluateRows({ bound, type }: CallTerm, args: readonly Vector[], rows: number, region: Region): Vector {
  const evaluate = present(bound.binding.evaluate, `implementation of ${bound.definition.name}`) as (
    ...args: Cell[]
  ) => Cell;
  const { onBytes } = bound.binding;
  const readers = args.map((arg) =>
    onBytes && holdsText(arg.type) ? bytesReader(arg, rows, region) : valueReader(arg),
  );
  const values = new Array<Cell>(args.length);
  const results = new Array<Cell>(rows);
  for (let row = 0; row < rows; row++) {
    let anyNull = false;
    for (let i = 0; i < readers.length; i++) {
      values[i] = readers[i](row);
      anyNull ||= values[i] === null;
    }
    results[row] = anyNull && bound.propagatesNulls ? null : evaluate(...values);
  }
  if (onBytes && holdsText(type)) return vectorOfBytes(type, results as Uint8Array[], region);
  return vectorOf(type, results as Value[], region);
}
