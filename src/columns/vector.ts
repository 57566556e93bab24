import type { DataType } from "../types/data-type.js";
import { layoutOf, type Range, type Width } from "../types/layout.js";
import { type Address, NONE } from "./arena.js";

/**
 * A column's values for the rows of one block: a description of arena memory that it does not own.
 *
 * Row `r` is at position `selection[r]`, or `r` without a selection, or 0 in a constant. `data` and `nulls` are both
 * indexed by position. What lies under a NULL is arbitrary, but valid and inside `range`, so kernels need not branch.
 * Read a vector with `VectorReader` in a kernel or `valueReader` in TypeScript; both know every form.
 */
export type Vector = Readonly<{
  type: DataType;
  encoding: "flat" | "constant" | "dictionary";
  /** Values as the type's layout has them, or unsigned dictionary codes. */
  data: Address;
  /**
   * Bytes to a position. A flat integer vector may be narrower than its layout: the value is then `base` plus the
   * unsigned stored number, and `range` must be given and fit in 64 bits. At the layout's own width `base` is 0.
   */
  width: Width;
  base: bigint;
  /** Bounds on integer values, where tighter ones than the type's are known. They remove checks and shrink keys. */
  range: Range | undefined;
  /** One byte to a position, 1 for NULL and else 0; NONE if no row is NULL. */
  nulls: Address;
  /** One unsigned 32-bit position to a row, in any order and with repeats; or NONE. */
  selection: Address;
  dictionary: Dictionary | undefined;
  /** What list and struct values refer to. */
  children: readonly Vector[];
}>;

export type Dictionary = Readonly<{
  /** From `uniqueId`. While it is the same a code means the same value, so work done for a code can be kept. */
  id: number;
  /** At least 1. */
  size: number;
  /** A flat vector with no selection, whose rows are the codes. It may have NULLs of its own. */
  values: Vector;
  /** No two codes have equal values, and none is NULL. */
  unique: boolean;
  /** Unique, and codes are in the order of their values. */
  sorted: boolean;
  /** If false, only the entries that rows have referred to so far are filled in. */
  complete: boolean;
}>;

/** Some rows of some columns. It is valid until its producer is called again; copy whatever must last longer. */
export type Block = Readonly<{ rows: number; columns: readonly Vector[] }>;

export const SELECTION_WIDTH = 4;

const NO_CHILDREN: readonly Vector[] = [];

type Details = Partial<Omit<Vector, "type" | "data">>;

/** Every vector is made here, so that V8 sees one shape. The default is flat, at the layout's width. */
export function makeVector(type: DataType, data: Address, details: Details = {}): Vector {
  return {
    type,
    encoding: details.encoding ?? "flat",
    data,
    width: details.width ?? layoutOf(type).width,
    base: details.base ?? 0n,
    range: details.range,
    nulls: details.nulls ?? NONE,
    selection: details.selection ?? NONE,
    dictionary: details.dictionary,
    children: details.children ?? NO_CHILDREN,
  };
}

export function dictionaryVector(
  type: DataType,
  codes: Address,
  width: Width,
  dictionary: Dictionary,
  nulls: Address = NONE,
): Vector {
  return makeVector(type, codes, { encoding: "dictionary", width, dictionary, nulls });
}

export function changeVector(vector: Vector, changes: Partial<Vector>): Vector {
  return Object.assign(makeVector(vector.type, vector.data, vector), changes);
}

/** The same vector, starting `offset` rows later. */
export function skipRows(vector: Vector, offset: number): Vector {
  if (offset === 0 || vector.encoding === "constant") return vector;
  if (vector.selection) return changeVector(vector, { selection: vector.selection + offset * SELECTION_WIDTH });
  return changeVector(vector, {
    data: vector.data + offset * vector.width,
    nulls: vector.nulls && vector.nulls + offset,
  });
}

export function sliceBlock(block: Block, offset: number, rows: number): Block {
  return { rows, columns: offset === 0 ? block.columns : block.columns.map((column) => skipRows(column, offset)) };
}

export const mayHoldNull = (vector: Vector): boolean => Boolean(vector.nulls || vector.dictionary?.values.nulls);

/** Whether `data` is simply an array of the layout's values, one to a row. */
export function isPlain(vector: Vector): boolean {
  return vector.encoding === "flat" && !vector.selection && vector.width === layoutOf(vector.type).width;
}

/** The bytes that a block's rows take, not counting what strings and lists point to. For counters. */
export function blockBytes({ rows, columns }: Block): number {
  let width = 0;
  for (const column of columns) if (column.encoding !== "constant") width += column.width;
  return rows * width;
}
