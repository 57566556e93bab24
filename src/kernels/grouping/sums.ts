import { type DataType, types } from "../../types/data-type.js";
import { Integer, limbCount } from "../integer.js";
import type { F64, I32, I64 } from "../numbers.js";
import type { Simd } from "../simd.js";
import type { VectorReader } from "../vector-reader.js";
import { type Fold, sumBounds } from "./accumulator.js";
import { baseOf, isNarrow } from "./measure.js";

const VECTOR_BYTES = 16;
const UNROLL = 4;
const STEP_BYTES = UNROLL * VECTOR_BYTES;
/** Sums of 16-bit values over this many bytes fit in 32-bit lanes. */
const STRIP_BYTES = 2 ** 16;
const MOST_ROWS = 2n ** 32n - 1n;

const loadStep = (at: I32): Simd[] => Array.from({ length: UNROLL }, (_, i) => at.loadSimd("i64x2", i * VECTOR_BYTES));
const addAll = <T extends { add(other: T): T }>([a, b, c, d]: readonly T[]): T => a.add(b).add(c.add(d));
const addLanes = (sums: Simd): I64 => sums.lane64(0).add(sums.lane64(1));
const unsigned = (value: I64): Integer => Integer.of(value, { min: 0n, max: 2n ** 64n - 1n });

/** The sum of the unsigned 8- or 16-bit numbers between two addresses, each XORed with its part of `flip`. */
function sumNarrow(start: I32, end: I32, width: 1 | 2, flip: Simd | undefined): Integer {
  const { fn } = start;
  const zero = fn.splat("i64x2", fn.i64(0));
  const total = fn.variable(zero);
  const sumStrip = (strip: I32): void => {
    const sums = fn.variable(zero.as("i32x4"));
    const step = (at: I32): void => {
      const values = loadStep(at).map((value) => (flip ? value.xor(flip) : value));
      const pairs = addAll(values.map((value) => value.as(width === 1 ? "i8x16" : "i16x8").addPairs("u")));
      sums.set(sums.get().add(width === 1 ? pairs.addPairs("u") : pairs));
    };
    fn.forRange(strip, strip.add(end.sub(strip).minU(STRIP_BYTES)), step, STEP_BYTES);
    total.set(total.get().add(sums.get().widen("low", "u")).add(sums.get().widen("high", "u")));
  };
  fn.forRange(0, end.sub(start), (offset) => sumStrip(start.add(offset)), STRIP_BYTES);
  return unsigned(addLanes(total.get()));
}

/** The same for 32- and 64-bit numbers. The halves of each word are summed apart, so nothing carries. */
function sumWide(start: I32, end: I32, width: 4 | 8, flip: Simd | undefined): Integer {
  const { fn } = start;
  const [words, uppers] = [0, 1].map(() => fn.variable(fn.splat("i64x2", fn.i64(0))));
  const step = (at: I32): void => {
    const values = loadStep(at).map((value) => (flip ? value.xor(flip) : value));
    words.set(words.get().add(addAll(values)));
    uppers.set(uppers.get().add(addAll(values.map((value) => value.shift("shr_u", 32)))));
  };
  fn.forRange(start, end, step, STEP_BYTES);
  const upper = addLanes(uppers.get());
  const lower = addLanes(words.get()).sub(upper.shl(32));
  return unsigned(lower).add(unsigned(upper).mul(width === 8 ? 2n ** 32n : 1n));
}

const SIGN_BITS = { 1: 0x8080808080808080n, 2: 0x8000800080008000n, 4: 0x8000000080000000n, 8: 1n << 63n } as const;

function sumIntegers(input: VectorReader, rows: I32): Integer[] | undefined {
  const { width, data } = input;
  if (width === 16) return undefined;
  const { fn } = rows;
  const whole = rows.and(-STEP_BYTES / width);
  const end = data.add(whole.mul(width));
  // Every value is an unsigned number over some base: a signed one is so once its top bit is flipped.
  const { range } = input.read(fn.i32(0)).integer;
  const isSigned = !isNarrow(input) && range.min < 0n;
  const flip = isSigned ? fn.splat("i64x2", fn.i64(SIGN_BITS[width])) : undefined;
  const base = isSigned ? Integer.constant(fn, -(2n ** BigInt(8 * width - 1))) : baseOf(input);
  const stored = width === 1 || width === 2 ? sumNarrow(data, end, width, flip) : sumWide(data, end, width, flip);
  const bounds = sumBounds(range, MOST_ROWS);
  const head = stored.add(base.mul(Integer.of(whole, { min: 0n, max: MOST_ROWS })));
  const limbs = head.extend(limbCount(bounds)).map((limb) => fn.variable(limb));
  const total = (): Integer =>
    Integer.of(
      limbs.map((limb) => limb.get()),
      bounds,
    );
  fn.forRange(whole, rows, (row) => {
    const next = total().add(input.read(row).integer).extend(limbs.length);
    for (const [i, limb] of limbs.entries()) limb.set(next[i]);
  });
  return [total()];
}

/** Exact: it takes as many limbs as it may need. */
export function integerSum(type: DataType, overflow: "wrapping" | "checked"): Fold {
  const isUnsigned = type.kind === "Int" && !type.signed;
  return {
    key: "sum",
    fields: [{ type: isUnsigned ? types.UInt128 : types.Int128, follows: 0, sums: overflow }],
    zeroIsNeutral: true,
    lift: ([value]) => [value],
    combine: (earlier, later) => [(earlier.fields[0] as Integer).add(later.fields[0] as Integer)],
    reduce: ([input], rows) => sumIntegers(input, rows),
  };
}

/** A short vector is summed in order, so that small sums round as they would by hand. */
const FEWEST_REORDERED = 1024;

function sumFloats(input: VectorReader, rows: I32): F64[] | undefined {
  if (input.width !== 8) return undefined;
  const { fn } = rows;
  const whole = rows.and(-FEWEST_REORDERED);
  const sums = fn.variable(fn.splat("f64x2", fn.f64(0)));
  const step = (at: I32): void => sums.set(sums.get().add(addAll(loadStep(at).map((value) => value.as("f64x2")))));
  fn.forRange(input.data, input.data.add(whole.shl(3)), step, STEP_BYTES);
  const total = fn.variable(sums.get().laneF64(0).add(sums.get().laneF64(1)));
  fn.forRange(whole, rows, (row) => total.set(total.get().add(input.read(row).float)));
  return [total.get()];
}

export const floatSum: Fold = {
  key: "float-sum",
  fields: [{ type: types.Float64 }],
  zeroIsNeutral: true,
  lift: ([value]) => [value],
  combine: (earlier, later) => [(earlier.fields[0] as F64).add(later.fields[0] as F64)],
  reduce: ([input], rows) => sumFloats(input, rows),
};
