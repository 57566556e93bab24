import { type Address, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import {
  type Block,
  changeVector,
  isPlain,
  makeVector,
  mayHoldNull,
  SELECTION_WIDTH,
  type Vector,
} from "../columns/vector.js";
import { types } from "../types/data-type.js";
import { layoutOf } from "../types/layout.js";
import { runKernel } from "./kernel.js";
import { copyBytes, fillBytes } from "./memory.js";
import { emitTouch, forEachStrip } from "./prefetch.js";
import { storeScalar } from "./sql-value.js";
import { Text } from "./text.js";

/** Operations on whole vectors of any type and form. */

export function composeSelections(inner: Address, outer: Address, rows: number, region: Region): Address {
  const composed = region.allocateRows(rows, SELECTION_WIDTH);
  runKernel({
    key: "compose-selections",
    args: { inner, outer, composed, rows },
    emit(fn, args) {
      const [first, second, out] = [args.inner, args.outer, args.composed].map((address) => address.pointer("i32"));
      fn.forEachRow(args.rows, (row) => out.set(row, first.get(second.get(row))));
    },
  });
  return composed;
}

/** The rows that `selection` lists, in its order. No value is moved, so the result lasts only as long as its inputs. */
export function selectRows(columns: readonly Vector[], selection: Address, rows: number, region: Region): Block {
  const composed = new Map<Address, Address>().set(NONE, selection);
  const select = (column: Vector): Vector => {
    if (column.encoding === "constant") return column;
    const positions = composed.get(column.selection) ?? composeSelections(column.selection, selection, rows, region);
    composed.set(column.selection, positions);
    return changeVector(column, { selection: positions });
  };
  return { rows, columns: columns.map(select) };
}

/** Writes `first`, `first + 1` and so on as 32-bit numbers. */
export function writeSequence(to: Address, rows: number, first = 0): void {
  runKernel({
    key: "sequence",
    args: { to, rows, first },
    emit: (fn, args) => fn.forEachRow(args.rows, (row) => args.to.pointer("i32").set(row, row.add(args.first))),
  });
}

/** The same at the `rows` places that `selection` lists. */
export function scatterSequence(to: Address, selection: Address, rows: number, first: number): void {
  runKernel({
    key: "sequence-at",
    args: { to, selection, rows, first },
    emit: (fn, args) =>
      fn.forEachRow(args.rows, (row) =>
        args.to.pointer("i32").set(args.selection.pointer("i32").get(row), row.add(args.first)),
      ),
  });
}

/** Writes a vector's values at the layout's own width, and its NULL bytes unless `nulls` is NONE. */
export function writePlain(vector: Vector, rows: number, data: Address, nulls: Address): void {
  const { width } = layoutOf(vector.type);
  const hasNulls = mayHoldNull(vector);
  if (nulls && !hasNulls) fillBytes(nulls, rows);
  if (isPlain(vector)) {
    copyBytes(data, vector.data, rows * width);
    if (nulls && hasNulls) copyBytes(nulls, vector.nulls, rows);
    return;
  }
  const writesNulls = nulls !== NONE && hasNulls;
  runKernel({
    key: writesNulls ? "write-plain with nulls" : "write-plain",
    vectors: [vector],
    args: { rows, data, nulls },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.rows, (row) => {
        const value = input.read(row);
        storeScalar(input.type, args.data.add(row.mul(width)), value.scalar);
        if (writesNulls) args.nulls.add(row).store("u8", value.isNull);
      }),
  });
}

/** The vector that holds the values: a dictionary's entries, or else the vector itself. */
export const storedOf = (vector: Vector): Vector => vector.dictionary?.values ?? vector;

const CODE_TYPES = { 1: types.UInt8, 2: types.UInt16, 4: types.UInt32 } as const;

/** A dictionary vector's codes, as numbers. */
export function codesOf({ data, width, nulls, selection }: Vector): Vector {
  return makeVector(CODE_TYPES[width as 1 | 2 | 4], data, { nulls, selection });
}

/** The same values as a plain vector. Strings and nested values still point to where they did. */
export function flatten(vector: Vector, rows: number, region: Region): Vector {
  if (isPlain(vector)) return vector;
  const data = region.allocateRows(rows, layoutOf(vector.type).width);
  const nulls = mayHoldNull(vector) ? region.allocateRows(rows, 1) : NONE;
  writePlain(vector, rows, data, nulls);
  const { range, children } = storedOf(vector);
  return makeVector(vector.type, data, { nulls, range, children });
}

/** The same vector without its selection. A dictionary stays one. */
export function withoutSelection(vector: Vector, rows: number, region: Region): Vector {
  if (!vector.dictionary) return flatten(vector, rows, region);
  const { data, nulls } = flatten(codesOf(vector), rows, region);
  return changeVector(vector, { data, nulls, selection: NONE });
}

/** The sum of the lengths of `rows` strings or lists. It stops at the largest 32-bit number, which nothing can hold. */
export function totalLength(data: Address, rows: number): number {
  return runKernel({
    key: "total-length",
    args: { data, rows },
    emit(fn, args) {
      const total = fn.variable(fn.i64(0));
      fn.forEachRow(args.rows, (row) => total.set(total.get().add(args.data.add(row.shl(3)).load("i32", 4).toU64())));
      return total.get().minU(0xffffffff).toI32();
    },
  });
}

/** Copies the bytes of `rows` strings to `to`, one after another, and points the strings there. Needs SLACK. */
export function moveStrings(data: Address, rows: number, to: Address): void {
  runKernel({
    key: "move-strings",
    args: { data, rows, to },
    emit(fn, args) {
      const strings = args.data.pointer("i64");
      const cursor = fn.variable(args.to);
      forEachStrip(fn.i32(0), args.rows, (strip) => {
        emitTouch(strip, (row) => strings.get(row).toI32(), cursor.get());
        strip((row) => {
          const copy = Text.unpack(strings.get(row)).copyTo(cursor.get());
          strings.set(row, copy.pack());
          cursor.set(copy.end);
        });
      });
    },
  });
}

/**
 * Renumbers the nested values at `data`, a plain copy of `vector`, so that they refer to consecutive child rows from
 * `firstChildRow` on. Gives those child rows.
 */
export function gatherChildren(
  vector: Vector,
  data: Address,
  rows: number,
  firstChildRow: number,
  region: Region,
): Block {
  const isList = layoutOf(vector.type).kind === "list";
  const childRows = isList ? totalLength(data, rows) : rows;
  const selection = region.allocateRows(childRows, SELECTION_WIDTH);
  if (isList) {
    runKernel({
      key: "gather-lists",
      args: { data, rows, selection, firstChildRow },
      emit(fn, args) {
        const lists = args.data.pointer("i64");
        const next = fn.variable(fn.i32(0));
        fn.forEachRow(args.rows, (row) => {
          const [list, start] = [Text.unpack(lists.get(row)), next.get()];
          fn.forEachRow(list.length, (i) => args.selection.pointer("i32").set(start.add(i), list.address.add(i)));
          lists.set(row, new Text(start.add(args.firstChildRow), list.length).pack());
          next.set(start.add(list.length));
        });
      },
    });
  } else {
    copyBytes(selection, data, rows * SELECTION_WIDTH);
    writeSequence(data, rows, firstChildRow);
  }
  return selectRows(storedOf(vector).children, selection, childRows, region);
}
