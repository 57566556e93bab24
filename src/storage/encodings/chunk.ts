/** Encodes a vector of any type, and decodes it into the form that the cache keeps and scans hand out. */
import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { changeVector, isPlain, makeVector, mayHoldNull, skipRows, type Vector } from "../../columns/vector.js";
import { runKernel } from "../../kernels/kernel.js";
import { fillBytes } from "../../kernels/memory.js";
import { UNSIGNED } from "../../kernels/numbers.js";
import { gatherChildren, storedOf, writePlain, writeSequence } from "../../kernels/vectors.js";
import { type DataType, isNested, types } from "../../types/data-type.js";
import { layoutOf, type Range, rangeContains, rangeOfBits, type Width } from "../../types/layout.js";
import type { ByteReader, ByteWriter } from "./bytes.js";
import { decodeFloats, encodeFloats } from "./floats.js";
import { decodeWords, encodeWords, readWords } from "./integers.js";
import { decodeLengths, decodeStrings, encodeLengths, type StringEncoder } from "./strings.js";

const [NO_NULLS, SOME_NULLS, ONLY_NULLS] = [0, 1, 2];

/** A plain vector, which has NULL bytes only if it has a NULL. If it is nested, the encoder may change it. */
export type Chunk = Readonly<{ vector: Vector; rows: number; nulls: number }>;

/**
 * Makes what lies under each NULL cheap to store, and counts them. A number repeats its neighbour, which keeps runs
 * whole and bounds tight; a string or a list becomes empty.
 */
function coverNulls(type: DataType, data: Address, nulls: Address, rows: number): number {
  const { kind, width } = layoutOf(type);
  const firstValue = arena.u8.subarray(nulls, nulls + rows).indexOf(0);
  if (firstValue < 0) return rows;
  return runKernel({
    key: `cover-nulls ${kind} ${width}`,
    args: { data, nulls, rows, firstValue },
    emit(fn, args) {
      const [count, source] = [fn.variable(fn.i32(0)), fn.variable(args.firstValue)];
      const element = width >= 8 ? "i64" : UNSIGNED[width as 1 | 2 | 4];
      fn.forEachRow(args.rows, (row) => {
        const isNull = args.nulls.add(row).load("u8");
        const at = args.data.add(row.mul(width));
        count.set(count.get().add(isNull));
        if (kind === "string" || kind === "list") return at.store("i32", at.load("i32", 4).and(isNull.sub(1)), 4);
        source.set(isNull.select(source.get(), row));
        const from = args.data.add(source.get().mul(width));
        for (let offset = 0; offset < width; offset += 8) at.store(element, from.load(element, offset), offset);
      });
      return count.get();
    },
  });
}

export function gatherChunk(source: Vector, rows: number, scratch: Region): Chunk {
  const { type } = source;
  if (isPlain(source) && !source.nulls && !isNested(type))
    return { vector: makeVector(type, source.data), rows, nulls: 0 };
  const data = scratch.allocateRows(rows, layoutOf(type).width);
  const flags = mayHoldNull(source) ? scratch.allocateRows(rows, 1) : NONE;
  writePlain(source, rows, data, flags);
  const nulls = flags && coverNulls(type, data, flags, rows);
  return {
    vector: makeVector(type, data, { nulls: nulls && flags, children: storedOf(source).children }),
    rows,
    nulls,
  };
}

/** A 128-bit integer is two sequences: the low words, then the high ones. */
function encodeIntegers(vector: Vector, rows: number, out: ByteWriter, scratch: Region): void {
  const limbs = Math.ceil(vector.width / 8);
  const words = vector.width === 8 ? vector.data : scratch.allocate(8 * rows);
  for (let limb = 0; limb < limbs; limb++) {
    if (vector.width !== 8) {
      runKernel({
        key: `integers-as-words ${limb}`,
        vectors: [makeVector(vector.type, vector.data)],
        args: { rows, words },
        emit: (fn, args, [input]) =>
          fn.forEachRow(args.rows, (row) =>
            args.words.pointer("i64").set(row, input.read(row).integer.extend(limbs)[limb]),
          ),
      });
    }
    encodeWords(words, rows, out, scratch);
  }
}

export function encodeChunk(chunk: Chunk, out: ByteWriter, strings: StringEncoder, scratch: Region): void {
  const { vector, rows, nulls } = chunk;
  const layout = layoutOf(vector.type);
  out.u8(nulls === 0 ? NO_NULLS : nulls === rows ? ONLY_NULLS : SOME_NULLS);
  if (nulls > 0 && nulls === rows) return;
  if (nulls > 0) encodeIntegers(makeVector(types.UInt8, vector.nulls), rows, out, scratch);
  if (layout.kind === "integer") encodeIntegers(vector, rows, out, scratch);
  else if (layout.kind === "float") encodeFloats(vector.data, rows, layout.width, out, scratch);
  else if (layout.kind === "string") strings.encode(vector.data, rows, out, scratch);
  else {
    if (layout.kind === "list") encodeLengths(vector.data, rows, out, scratch);
    const nested = gatherChildren(vector, vector.data, rows, 0, scratch);
    out.u32(nested.rows);
    for (const child of nested.columns) encodeChunk(gatherChunk(child, nested.rows, scratch), out, strings, scratch);
  }
}

/** How integers lie in the cache. Every chunk of a part's column has the same form, so one kernel serves them all. */
export type IntegerForm = Readonly<{ width: Width; base: bigint; range: Range | undefined }>;

const WORD_RANGES = [rangeOfBits(64, true), rangeOfBits(64, false)];

/** The narrowest form for values within `range`. It has no base if that costs no width. */
export function narrowestForm(type: DataType, range: Range | undefined): IntegerForm {
  const full = layoutOf(type).width;
  if (range && WORD_RANGES.some((words) => rangeContains(words, range))) {
    for (const width of [1, 2, 4, 8] as const) {
      const limit = 1n << BigInt(8 * width);
      if (width >= full || range.max - range.min >= limit) continue;
      return { width, base: range.min >= 0n && range.max < limit ? 0n : range.min, range };
    }
  }
  return { width: full, base: 0n, range };
}

/** Small vectors share their region's first buffer; a large one gets a buffer of just its size. */
export function keep(region: Region, bytes: number): Address {
  return bytes <= 1024 ? region.allocate(bytes) : region.allocateBuffer(bytes);
}

const keepRows = (region: Region, rows: number, width: number): Address =>
  keep(region, Math.ceil(rows / 16) * 16 * width);

function decodeIntegers(input: ByteReader, rows: number, vector: Vector, scratch: Region): void {
  const { data, width, base, type } = vector;
  decodeWords(input, rows, { address: data, width: width === 16 ? 8 : width, stride: width, base }, scratch);
  if (width === 16) decodeWords(input, rows, { address: data + 8, width: 8, stride: 16, base: 0n }, scratch);
  else if (layoutOf(type).width === 16) readWords(input, rows, scratch);
}

/** Even under a NULL, a value must be valid and within its vector's range. */
function fillWithLeast(vector: Vector, rows: number): void {
  const { data, width, range, base } = vector;
  const stored = range ? range.min - base : 0n;
  const least = new Uint8Array(BigInt64Array.of(stored, stored >> 64n).buffer, 0, width);
  arena.u8.set(least, data);
  for (let filled = width; filled < rows * width; filled *= 2) {
    arena.u8.copyWithin(data + filled, data, data + Math.min(filled, rows * width - filled));
  }
}

function onlyNulls(type: DataType, rows: number, region: Region, form?: IntegerForm): Vector {
  const layout = layoutOf(type);
  const nulls = type.nullable ? keepRows(region, rows, 1) : NONE;
  if (nulls) fillBytes(nulls, rows, 1);
  const children = "children" in layout ? layout.children.map((child) => onlyNulls(child, 1, region)) : undefined;
  const vector = makeVector(type, keepRows(region, rows, form?.width ?? layout.width), { ...form, nulls, children });
  fillWithLeast(vector, rows);
  return vector;
}

/** `vector` has room for the values of a type that is not nested. Text goes to `region`. */
function decodeValues(input: ByteReader, rows: number, vector: Vector, region: Region, scratch: Region): void {
  const { kind, width } = layoutOf(vector.type);
  if (kind === "integer") decodeIntegers(input, rows, vector, scratch);
  else if (kind === "float") decodeFloats(input, rows, width as 4 | 8, vector.data, scratch);
  else decodeStrings(input, rows, vector.data, (bytes) => keep(region, bytes), scratch);
}

/** The chunks of a type that is not nested, end to end. `open` gives the one that starts at a row. */
export function decodeStripe(
  open: (firstRow: number) => Readonly<{ input: ByteReader; rows: number; scratch: Region }>,
  type: DataType,
  allRows: number,
  region: Region,
  form?: IntegerForm,
): Vector {
  const values = makeVector(type, keepRows(region, allRows + 16, form?.width ?? layoutOf(type).width), form);
  let nulls = NONE;
  for (let first = 0; first < allRows; ) {
    const { input, rows, scratch } = open(first);
    const presence = input.u8();
    if (presence !== NO_NULLS && type.nullable && !nulls) {
      nulls = keepRows(region, allRows + 16, 1);
      fillBytes(nulls, first);
    }
    if (presence === SOME_NULLS) decodeIntegers(input, rows, makeVector(types.UInt8, nulls + first), scratch);
    else if (nulls) fillBytes(nulls + first, rows, Number(presence === ONLY_NULLS));
    if (presence === ONLY_NULLS) fillWithLeast(skipRows(values, first), rows);
    else decodeValues(input, rows, skipRows(values, first), region, scratch);
    first += rows;
  }
  return changeVector(values, { nulls });
}

/** The result lies in `region`. `form` is for a type with an integer layout. */
export function decodeChunk(
  input: ByteReader,
  type: DataType,
  rows: number,
  region: Region,
  scratch: Region,
  form?: IntegerForm,
): Vector {
  const presence = input.u8();
  if (presence === ONLY_NULLS) return onlyNulls(type, rows, region, form);
  const layout = layoutOf(type);
  const nulls = presence === SOME_NULLS ? keepRows(region, rows, 1) : NONE;
  if (nulls) decodeIntegers(input, rows, makeVector(types.UInt8, nulls), scratch);
  const data = keepRows(region, rows, form?.width ?? layout.width);
  const vector = makeVector(type, data, { ...form, nulls });
  if (!("children" in layout)) {
    decodeValues(input, rows, vector, region, scratch);
    return vector;
  }
  if (layout.kind === "list") decodeLengths(input, rows, data, 0, scratch);
  else writeSequence(data, rows);
  const childRows = input.u32();
  const children = layout.children.map((child) => decodeChunk(input, child, childRows, region, scratch));
  return makeVector(type, data, { nulls, children });
}
