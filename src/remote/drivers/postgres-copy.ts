/** Turns the rows of a binary COPY into vectors, a column at a time. Strings stay where they are in the batch. */
import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { textAt, vectorOf } from "../../columns/values.js";
import { type Block, makeVector, type Vector } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { isPlainString, scaleOf } from "../../types/data-type.js";
import { type IntegerLayout, layoutOf, powerOfTen } from "../../types/layout.js";
import type { WireColumn } from "../link.js";
import { misfit, parseColumn } from "../text-values.js";

const { u8, i16, i32, u32, i64, u64, f32, f64 } = arena;

/** PostgreSQL counts from 2000-01-01. */
const EPOCH_DAYS = 10_957;
const EPOCH_MICROSECONDS = BigInt(EPOCH_DAYS) * 86_400_000_000n;
const NUMERIC_NEGATIVE = 0x4000;
const NULL_LENGTH = -1;

/** One column of a batch. `starts[row]` is the offset of its value, whose length is in the four bytes before. */
type Fields = Readonly<{ view: DataView; base: Address; starts: Uint32Array; column: WireColumn }>;

/** A numeric is digits of base 10,000, after their count, the weight of the first, the sign and the shown scale. */
function unscaled({ view, column }: Fields, at: number, scale: number): number | bigint {
  const count = view.getInt16(at);
  const sign = view.getUint16(at + 4);
  if (sign > NUMERIC_NEGATIVE) misfit(column, "NaN or an infinity");
  const shift = scale + 4 * (view.getInt16(at + 2) + 1 - count);
  if (4 * count + Math.max(shift, 0) <= 15) {
    let small = 0;
    for (let i = 0; i < count; i++) small = small * 10_000 + view.getInt16(at + 8 + 2 * i);
    small = shift >= 0 ? small * 10 ** shift : small / 10 ** -shift;
    if (Number.isInteger(small)) return sign ? -small : small;
  }
  let digits = 0n;
  for (let i = 0; i < count; i++) digits = digits * 10_000n + BigInt(view.getInt16(at + 8 + 2 * i));
  const factor = powerOfTen(Math.abs(shift));
  if (shift < 0 && digits % factor !== 0n) misfit(column, "a number with more decimals");
  return (shift < 0 ? digits / factor : digits * factor) * (sign ? -1n : 1n);
}

/** Stores integers of any width, and checks them against the type's range. */
function integerWriter({ column }: Fields, data: Address): (row: number, value: number | bigint) => void {
  const { width, range } = layoutOf(column.type) as IntegerLayout;
  const [least, most] = [Number(range.min), Number(range.max)];
  return (row, value) => {
    const fits = typeof value === "number" ? value >= least && value <= most : value >= range.min && value <= range.max;
    if (!fits) misfit(column, "a value out of range");
    const at = data + row * width;
    if (width === 1) u8[at] = Number(value);
    else if (width === 2) i16[at >>> 1] = Number(value);
    else if (width === 4) i32[at >>> 2] = Number(value);
    else if (width === 8 && typeof value === "number") {
      i32[at >>> 2] = value;
      i32[(at >>> 2) + 1] = Math.floor(value / 2 ** 32);
    } else {
      u64[at >>> 3] = BigInt(value);
      if (width === 16) i64[(at >>> 3) + 1] = BigInt(value) >> 64n;
    }
  };
}

/** The forms are those that the dialect's `output` asks for. */
function fieldWriter(fields: Fields, data: Address): (row: number, at: number) => void {
  const { view, base, column } = fields;
  const { type } = column;
  const word = data >>> 2;
  if (type.kind === "String") {
    return (row, at) => {
      u32[word + 2 * row] = base + at;
      u32[word + 2 * row + 1] = view.getInt32(at - 4);
    };
  }
  if (type.kind === "Float") {
    return (row, at) => {
      if (type.bits === 32) f32[word + row] = view.getFloat32(at);
      else f64[(data >>> 3) + row] = view.getFloat64(at);
    };
  }
  if (type.kind === "Int" && (type.signed || column.isCount) && type.bits === 64) {
    return (row, at) => {
      i32[word + 2 * row] = view.getInt32(at + 4);
      i32[word + 2 * row + 1] = view.getInt32(at);
    };
  }
  const write = integerWriter(fields, data);
  const scale = scaleOf(type);
  switch (type.kind) {
    case "Bool":
      return (row, at) => write(row, view.getUint8(at));
    case "Date32":
      return (row, at) => write(row, view.getInt32(at) + EPOCH_DAYS);
    case "DateTime64":
      return (row, at) => write(row, view.getBigInt64(at) + EPOCH_MICROSECONDS);
    case "UUID":
      return (row, at) => write(row, (view.getBigUint64(at) << 64n) | view.getBigUint64(at + 8));
    default:
      return type.kind === "Int" && type.signed && type.bits <= 32
        ? (row, at) => write(row, view.getInt32(at))
        : (row, at) => write(row, unscaled(fields, at, scale));
  }
}

function decodeColumn(fields: Fields, region: Region): Vector {
  const { view, base, starts, column } = fields;
  const { type } = column;
  const rows = starts.length;
  if (column.isText && !isPlainString(type)) {
    const texts = Array.from(starts, (at) => (at === 0 ? null : textAt(base + at, view.getInt32(at - 4))));
    return vectorOf(type, parseColumn(column, texts), region);
  }
  const { width } = layoutOf(type);
  const data = region.allocateRows(rows, width);
  let nulls = NONE;
  if (starts.includes(0)) {
    if (!type.nullable) misfit(column, "NULL");
    nulls = region.allocateRows(rows, 1);
    for (let row = 0; row < rows; row++) u8[nulls + row] = starts[row] === 0 ? 1 : 0;
    u8.fill(0, data, data + rows * width);
  }
  const write = fieldWriter(fields, data);
  for (let row = 0; row < rows; row++) if (starts[row] !== 0) write(row, starts[row]);
  return makeVector(type, data, { nulls });
}

export function decodeCopy(bytes: Buffer, rows: number, columns: readonly WireColumn[], region: Region): Block {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const starts = new Uint32Array(rows * columns.length);
  for (let row = 0, at = 0; row < rows && columns.length > 0; row++) {
    at += 2;
    for (let i = 0; i < columns.length; i++) {
      const length = view.getInt32(at);
      at += 4;
      if (length === NULL_LENGTH) continue;
      starts[i * rows + row] = at;
      at += length;
      // A string is not copied, so a false length would reach into other memory.
      if (length < 0 || at > bytes.length) fail("INCORRECT_DATA", "a row of its answer is malformed");
    }
  }
  const base = region.allocate(bytes.length);
  u8.set(bytes, base);
  const decode = (column: WireColumn, i: number): Vector =>
    decodeColumn({ view, base, column, starts: starts.subarray(i * rows, (i + 1) * rows) }, region);
  return { rows, columns: columns.map(decode) };
}
