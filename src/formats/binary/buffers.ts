/** The parts that columnar formats have in common: bits, offsets, dictionary codes and lengths. */

import { type Address, bytesAt, NONE, uniqueId } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { vectorOf } from "../../columns/values.js";
import {
  type Block,
  changeVector,
  dictionaryVector,
  makeVector,
  mayHoldNull,
  type Vector,
} from "../../columns/vector.js";
import type { Variable } from "../../kernels/builder.js";
import { runKernel } from "../../kernels/kernel.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { type I32, type I64, UNSIGNED } from "../../kernels/numbers.js";
import { Text } from "../../kernels/text.js";
import { flatten, gatherChildren, moveStrings, totalLength, writePlain, writeSequence } from "../../kernels/vectors.js";
import { type DataType, fixedBytesOf, isNested, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { defaultValue } from "../../types/value.js";
import { expect } from "./damage.js";
import { decodeFixed, type FixedForm, type StoredColumn } from "./fixed.js";

/** LEB128. It reads at most ten bytes. */
export function readVarint(at: Variable<I32>): I64 {
  const { fn } = at.get();
  const [value, shift] = [fn.variable(fn.i64(0)), fn.variable(fn.i64(0))];
  fn.loop((exit) => {
    const byte = at.get().load("u8");
    at.set(at.get().add(1));
    value.set(value.get().or(byte.and(0x7f).toU64().shl(shift.get())));
    shift.set(shift.get().add(7));
    exit.jumpIf(byte.ltU(0x80).or(shift.get().gtU(63)));
  });
  return value.get();
}

/** Gives the end of what it wrote. */
export function writeVarint(value: I32, to: I32): I32 {
  const { fn } = to;
  const [rest, at] = [fn.variable(value), fn.variable(to)];
  fn.loop((exit) => {
    const hasMore = rest.get().geU(0x80);
    at.get().store("u8", rest.get().or(hasMore.shl(7)));
    at.set(at.get().add(1));
    rest.set(rest.get().shrU(7));
    exit.jumpIf(hasMore.not());
  });
  return at.get();
}

export function varintBytes(value: number): Buffer {
  const bytes = [value % 128];
  for (let rest = Math.floor(value / 128); rest > 0; rest = Math.floor(rest / 128)) {
    bytes[bytes.length - 1] += 128;
    bytes.push(rest % 128);
  }
  return Buffer.from(bytes);
}

/** A byte for each bit, lowest first. With `flip` 1, a set bit gives 0. */
export function unpackBits(from: Address, count: number, flip: number, region: Region): Address {
  const out = region.allocateRows(count + 32, 1);
  runKernel({
    key: "unpack-bits",
    args: { from, count, flip, out },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (i) =>
        args.out.add(i).store("u8", args.from.add(i.shrU(3)).load("u8").shrU(i.and(7)).and(1).xor(args.flip)),
      ),
  });
  return out;
}

export type Numbers = Readonly<{ data: Address; width: 1 | 2; count: number }>;

/** Numbers of `bits` each, lowest bit first, padded to whole groups of eight. Each is first XORed with `flip`. */
export function packBits({ data, width, count }: Numbers, bits: number, flip: number, region: Region): Buffer {
  const length = Math.ceil(count / 8) * bits;
  const out = allocateZeroed(region, length + 8);
  runKernel({
    key: `pack-bits ${width}`,
    args: { data, count, bits, flip, out },
    emit(fn, args) {
      const [held, heldBits, to] = [fn.variable(fn.i64(0)), fn.variable(fn.i32(0)), fn.variable(args.out)];
      fn.forEachRow(args.count, (i) => {
        const value = args.data.pointer(UNSIGNED[width]).get(i).xor(args.flip);
        const [word, filled] = [
          held.get().or(value.toU64().shl(heldBits.get().toU64())),
          heldBits.get().add(args.bits),
        ];
        to.get().store("i64", word);
        to.set(to.get().add(filled.shrU(3)));
        held.set(word.shrU(filled.and(-8).toU64()));
        heldBits.set(filled.and(7));
      });
    },
  });
  return bytesAt(out, length);
}

/** The running sums of the lengths of strings or lists, after a zero. */
export function encodeOffsets(data: Address, rows: number, width: 4 | 8, region: Region): Buffer {
  const out = region.allocateRows(rows + 1, width);
  runKernel({
    key: `encode-offsets ${width}`,
    args: { data, rows, out },
    emit(fn, args) {
      const total = fn.variable(fn.i64(0));
      args.out.store("i64", 0);
      fn.forEachRow(args.rows, (row) => {
        total.set(total.get().add(Text.load(args.data.add(row.shl(3))).length.toU64()));
        args.out.add(row.mul(width)).store("i64", total.get(), width);
      });
    },
  });
  return bytesAt(out, (rows + 1) * width);
}

/** The strings or lists that end at the offsets in `ends`, the first starting at `first`. None may pass `limit`. */
export function decodeOffsets(
  ends: Readonly<{ data: Address; width: 4 | 8; count: number; first: number }>,
  within: Readonly<{ base: number; limit: number }>,
  region: Region,
): Address {
  const out = region.allocateRows(ends.count, 8);
  const isSound = runKernel({
    key: `decode-offsets ${ends.width}`,
    args: { ...ends, ...within, out },
    emit(fn, args) {
      const start = fn.variable(args.first);
      fn.forEachRow(args.count, (i) => {
        const end = ends.width === 4 ? args.data.pointer("i32").get(i).toU64() : args.data.pointer("i64").get(i);
        fn.when(end.gtU(args.limit.toU64()).or(end.toI32().ltU(start.get())), () => fn.return(fn.i32(0)));
        args.out.pointer("i64").set(i, new Text(args.base.add(start.get()), end.toI32().sub(start.get())).pack());
        start.set(end.toI32());
      });
      return fn.i32(1);
    },
  });
  expect(isSound, "its offsets are out of order or out of range");
  return out;
}

/** Strings or lists of one length, one after another from `base` on. */
export function evenRuns(base: number, length: number, count: number, region: Region): Address {
  const out = region.allocateRows(count, 8);
  runKernel({
    key: "even-runs",
    args: { base, length, count, out },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (i) =>
        args.out.pointer("i64").set(i, new Text(args.base.add(i.mul(args.length)), args.length).pack()),
      ),
  });
  return out;
}

/** A vector whose rows are the entries that the codes name. */
export function decodeCodes(
  type: DataType,
  stored: StoredColumn,
  form: FixedForm,
  entries: Block,
  region: Region,
): Vector {
  const { count, nulls } = stored;
  const codes = decodeFixed(stored, form, types.UInt32, region);
  const largest = runKernel({
    key: "largest-code",
    args: { codes, count },
    emit(fn, args) {
      const most = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => most.set(most.get().maxU(args.codes.pointer("i32").get(i))));
      return most.get();
    },
  });
  const isAllNull = entries.rows === 0 && (count === 0 || (nulls && !bytesAt(nulls, count).includes(0)));
  if (isAllNull) return vectorOf(type, Array(count).fill(defaultValue(type)), region);
  expect(largest < entries.rows, "a dictionary code is out of range");
  const values = flatten(entries.columns[0], entries.rows, region);
  const dictionary = { id: uniqueId(), size: entries.rows, values, unique: false, sorted: false, complete: true };
  const vector = dictionaryVector(type, codes, 4, dictionary, nulls);
  return isNested(type) ? flatten(vector, count, region) : vector;
}

/** A vector of tuples, whose fields have a row for each. */
export function tuplesOf(
  type: DataType,
  fields: readonly Vector[],
  count: number,
  nulls: Address,
  region: Region,
): Vector {
  const data = region.allocateRows(count, 4);
  writeSequence(data, count);
  return makeVector(type, data, { nulls, children: fields.map((field) => flatten(field, count, region)) });
}

/** A copy of a vector's words, which may be changed. Nested values refer to `children`, in order. */
export type PlainCopy = Readonly<{ data: Address; nulls: Address; children: Block }>;

export function plainCopy(vector: Vector, rows: number, region: Region): PlainCopy {
  const data = region.allocateRows(rows, layoutOf(vector.type).width);
  const nulls = mayHoldNull(vector) ? region.allocateRows(rows, 1) : NONE;
  writePlain(vector, rows, data, nulls);
  return {
    data,
    nulls,
    children: isNested(vector.type) ? gatherChildren(vector, data, rows, 0, region) : { rows: 0, columns: [] },
  };
}

/** The bytes of the strings, one after another. The strings then point to them. */
export function joinStrings(data: Address, rows: number, region: Region): Buffer {
  const length = totalLength(data, rows);
  const joined = region.allocate(length);
  moveStrings(data, rows, joined);
  return bytesAt(joined, length);
}

/** The bytes of the strings, each after its length. */
export function encodeStrings(
  vector: Vector,
  rows: number,
  length: "varint" | "word" | "none",
  region: Region,
): Buffer {
  const { data } = flatten(vector, rows, region);
  const fixed = fixedBytesOf(vector.type);
  const out = region.allocate(Math.max(totalLength(data, rows), rows * fixed) + 5 * rows);
  const end = runKernel({
    key: `encode-strings ${length}`,
    args: { data, rows, fixed, out },
    emit(fn, args) {
      const to = fn.variable(args.out);
      fn.forEachRow(args.rows, (row) =>
        to.set(emitString(Text.load(args.data.add(row.shl(3))), length, args.fixed, to.get())),
      );
      return to.get();
    },
  });
  return bytesAt(out, end - out);
}

/** With no length the text takes `fixed` bytes, also where it is shorter, as it may be under a NULL. */
export function emitString(text: Text, length: "varint" | "word" | "none", fixed: I32, to: I32): I32 {
  if (length === "varint") return text.copyTo(writeVarint(text.length, to)).end;
  if (length === "word") {
    to.store("i32", text.length);
    return text.copyTo(to.add(4)).end;
  }
  const { end } = new Text(text.address, text.length.minU(fixed)).copyTo(to);
  to.fn.forRange(end, to.add(fixed), (at) => at.store("u8", 0));
  return to.add(fixed);
}

/** A vector's own type may be less nullable than its column's, at any depth, and these formats go by the column's. */
export function asDeclared(vector: Vector, type: DataType): Vector {
  const layout = layoutOf(type);
  const { dictionary } = vector;
  if (dictionary)
    return changeVector(vector, { type, dictionary: { ...dictionary, values: asDeclared(dictionary.values, type) } });
  const children =
    "children" in layout ? vector.children.map((child, i) => asDeclared(child, layout.children[i])) : vector.children;
  return changeVector(vector, { type, children });
}
