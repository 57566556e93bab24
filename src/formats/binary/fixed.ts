/** Numbers as binary formats hold them, at a width and in a byte order of their own. */
import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { emitMemberPlace } from "../../kernels/enums.js";
import { Integer } from "../../kernels/integer.js";
import { runKernel } from "../../kernels/kernel.js";
import { F64, type I32, UNSIGNED } from "../../kernels/numbers.js";
import type { Parsed } from "../../kernels/parse-number.js";
import type { Simd } from "../../kernels/simd.js";
import { type Scalar, type SqlValue, selectScalar, storeScalar, zeroScalar } from "../../kernels/sql-value.js";
import { typeKey } from "../../kernels/vector-reader.js";
import { bare, type DataType, typeName, types } from "../../types/data-type.js";
import { type IntegerLayout, layoutOf, powerOfTen, rangeOfBits } from "../../types/layout.js";
import { expect } from "./damage.js";

export type FixedForm = Readonly<{
  bytes: number;
  signed: boolean;
  /** For 16 bytes: highest byte first, or the higher of two little-endian halves first. Otherwise little-endian. */
  order?: "big" | "halves";
  /** For writing: the number has this many more digits after the point than the type has. */
  addedDigits?: number;
  /** For writing: it is declared as a decimal, which has at most 38 digits. */
  isDecimal?: boolean;
}>;

const formKey = (form: FixedForm): string => JSON.stringify(form);

/** The form of the type's own layout. */
export function ownForm(type: DataType): FixedForm {
  const layout = layoutOf(type);
  return { bytes: layout.width, signed: layout.kind !== "integer" || layout.signed };
}

function reordered(bytes: Simd, order: NonNullable<FixedForm["order"]>): Simd {
  return bytes.shuffle(
    bytes,
    Array.from({ length: 16 }, (_, i) => (order === "big" ? 15 - i : i ^ 8)),
  );
}

export function halfFloat(bits: I32): F64 {
  const magnitude = bits.and(0x7fff).toU64().shl(42);
  const isSpecial = bits.and(0x7c00).eq(0x7c00);
  const value = isSpecial.select(magnitude.or(0x7ffn << 52n).bitsToF64(), magnitude.bitsToF64().mul(2 ** 1008));
  return bits.and(0x8000).select(value.neg(), value);
}

function loadInteger(at: I32, { bytes, signed, order }: FixedForm): Parsed<Integer> {
  const range = rangeOfBits(8 * Math.min(bytes, 16), signed);
  const ok = at.fn.i32(1);
  if (bytes === 8) return { value: Integer.of(at.load("i64"), range), ok };
  if (bytes < 8) {
    const element = signed && bytes < 4 ? (bytes === 1 ? "i8" : "i16") : UNSIGNED[bytes as 1 | 2 | 4];
    return { value: Integer.of(at.load(element), range), ok };
  }
  const stored = at.loadSimd("i8x16");
  const words = (order ? reordered(stored, order) : stored).as("i64x2");
  const [low, high] = [words.lane64(0), words.lane64(1)];
  const isSignOnly = (offset: number): I32 => at.load("i64", offset).eq(high.shr(63));
  return { value: Integer.of([low, high], range), ok: bytes === 16 ? ok : isSignOnly(16).and(isSignOnly(24)) };
}

/** `ok` is 0 for a number that is no value of the type. */
export function emitLoadFixed(at: I32, form: FixedForm, type: DataType): Parsed<Scalar> {
  const always = at.fn.i32(1);
  if (type.kind === "Nothing") return { value: zeroScalar(at.fn, type), ok: always };
  if (type.kind === "Float")
    return {
      value: form.bytes === 2 ? halfFloat(at.load("u16")) : at.load(form.bytes === 4 ? "f32" : "f64"),
      ok: always,
    };
  const { range } = layoutOf(type) as IntegerLayout;
  const { value, ok } = loadInteger(at, form);
  const isMember = type.kind === "Enum" ? emitMemberPlace(value.toI32(), type).ge(0) : 1;
  return { value: value.assume(range), ok: ok.and(value.isWithin(range)).and(isMember) };
}

export function emitStoreFixed({ scalar, type, isNull }: SqlValue, form: FixedForm, to: I32): void {
  const { bytes, signed, order, addedDigits = 0 } = form;
  if (scalar instanceof F64) {
    to.store(bytes === 4 ? "f32" : "f64", scalar);
    return;
  }
  const value = (scalar as Integer).mul(powerOfTen(addedDigits));
  const room = form.isDecimal
    ? (layoutOf(types.Decimal(38, 0)) as IntegerLayout).range
    : rangeOfBits(8 * bytes, signed);
  const message = `A value of ${typeName(bare(type))} is too large for this format`;
  to.fn.failIf(value.isWithin(room).or(isNull).not(), "VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE", message);
  if (bytes < 8) to.store(UNSIGNED[bytes as 1 | 2 | 4], value.toI32());
  else
    for (const [i, limb] of value
      .assume(room)
      .extend(bytes / 8)
      .entries())
      to.store("i64", limb, 8 * i);
  if (order) to.storeSimd(reordered(to.loadSimd("i8x16"), order));
}

/** The values one after another. What stands for a NULL is arbitrary. */
export function encodeFixed(vector: Vector, rows: number, form: FixedForm, region: Region): Address {
  const out = region.allocateRows(rows, form.bytes);
  runKernel({
    key: `encode-fixed ${formKey(form)}`,
    vectors: [vector],
    args: { rows, out },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.rows, (row) => emitStoreFixed(input.read(row), form, args.out.add(row.mul(form.bytes)))),
  });
  return out;
}

/** Stored numbers, and one byte for each that says whether it is NULL, or NONE. */
export type StoredColumn = Readonly<{ data: Address; nulls: Address; count: number }>;

/** The values in the type's layout. Whatever lies under a NULL is replaced. */
export function decodeFixed(stored: StoredColumn, form: FixedForm, type: DataType, region: Region): Address {
  const { width } = layoutOf(type);
  const out = region.allocateRows(stored.count, width);
  const done = runKernel({
    key: `decode-fixed ${formKey(form)} ${typeKey(type)} ${Boolean(stored.nulls)}`,
    args: { ...stored, out },
    emit(fn, args) {
      fn.forEachRow(args.count, (i) => {
        const isNull = stored.nulls ? args.nulls.add(i).load("u8") : fn.i32(0);
        const { value, ok } = emitLoadFixed(args.data.add(i.mul(form.bytes)), form, type);
        fn.when(ok.or(isNull).not(), () => fn.return(i));
        storeScalar(type, args.out.add(i.mul(width)), selectScalar(isNull, zeroScalar(fn, type), value));
      });
      return args.count;
    },
  });
  expect(done === stored.count, `value ${done + 1} is outside the range of ${typeName(bare(type))}`);
  return out;
}
