import { allocate, PROCESS } from "../columns/allocator.js";
import { type Address, arena, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { SELECTION_WIDTH, type Vector } from "../columns/vector.js";
import { type IntegerLayout, layoutOf, type Range } from "../types/layout.js";
import type { KernelBuilder } from "./builder.js";
import { runKernel } from "./kernel.js";
import { fillBytes } from "./memory.js";
import type { I32 } from "./numbers.js";
import { INTEGER_SHAPES, type Simd } from "./simd.js";
import type { VectorReader } from "./vector-reader.js";

/** A byte for each row of a block, all ones while the row is kept, and zero past the last row. */
export type Mask = Address;

const GROUP = 16;
const STRIDE = 64;
const LOW_HALVES = [0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27];

export function fullMask(rows: number, region: Region): Mask {
  const mask = region.allocate(rows + STRIDE);
  fillBytes(mask, rows, 0xff);
  fillBytes(mask + rows, STRIDE);
  return mask;
}

/** Emits the loop that clears the rows which `passing` rejects or that are NULL, 64 at a time, and counts the rest. */
export function narrowMask(
  fn: KernelBuilder,
  mask: I32,
  rows: I32,
  nulls: I32 | undefined,
  passing: (row: I32) => Simd,
): I32 {
  const zero = fn.splat("i8x16", fn.i32(0));
  const count = fn.variable(zero.as("i32x4"));
  const narrow = (row: I32): Simd => {
    const known = nulls ? passing(row).and(nulls.add(row).loadSimd("i8x16").eq(zero)) : passing(row);
    const kept = mask.add(row).loadSimd("i8x16").and(known);
    mask.add(row).storeSimd(kept);
    return kept;
  };
  const step = (row: I32): void => {
    const kept = [0, 1, 2, 3].map((i) => narrow(row.add(GROUP * i))).reduce((a, b) => a.add(b));
    count.set(count.get().sub(kept.addPairs("s").addPairs("s")));
  };
  fn.forRange(0, rows, step, STRIDE);
  return [0, 1, 2, 3].map((lane) => count.get().lane32(lane)).reduce((a, b) => a.add(b));
}

/** The results of comparing 16 rows, in as many vectors as a row has bytes, as one byte a row. */
function packToBytes(results: readonly Simd[]): Simd {
  if (results.length === 1) return results[0];
  const halve = (a: Simd, b: Simd): Simd =>
    a.shape === "i64x2" ? a.shuffle(b, LOW_HALVES).as("i32x4") : a.narrow("s", b);
  return packToBytes(Array.from({ length: results.length / 2 }, (_, i) => halve(results[2 * i], results[2 * i + 1])));
}

/**
 * Keeps the rows whose stored number is in one of `ranges` (or under `negated`, in none), and gives how many are left.
 * The vector has no selection and is at most 8 bytes wide; the ranges are of what it stores, so without its base.
 */
export function keepRanges(
  vector: Vector,
  ranges: readonly Range[],
  negated: boolean,
  mask: Mask,
  rows: number,
): number {
  const width = vector.width as 1 | 2 | 4 | 8;
  const shape = INTEGER_SHAPES[width];
  // Shifting a range down to start at the lowest signed number makes it one addition and one comparison.
  const lowest = -(1n << BigInt(8 * width - 1));
  const shifts = ranges.map(({ min }) => lowest - min);
  const limits = ranges.map(({ min, max }) => lowest + max - min);
  const hasNulls = vector.nulls !== NONE;
  return runKernel({
    key: `keep-ranges ${width} ${negated} ${hasNulls}`,
    args: { data: vector.data, nulls: vector.nulls, shifts, limits, mask, rows },
    emit(fn, args) {
      const [adds, tops] = [args.shifts, args.limits].map((list) =>
        list.map((value) => fn.splat(shape, width === 8 ? value : value.toI32())),
      );
      return narrowMask(fn, args.mask, args.rows, hasNulls ? args.nulls : undefined, (row) => {
        const start = args.data.add(row.mul(width));
        const outside = Array.from({ length: width }, (_, i) => {
          const values = start.loadSimd(shape, 16 * i);
          return adds.map((add, j) => values.add(add).lanewise("gt_s", tops[j])).reduce((a, b) => a.and(b));
        });
        return negated ? packToBytes(outside) : packToBytes(outside).not();
      });
    },
  });
}

/** The same for one-byte codes below 16, by a table of 16 bytes that are all ones for the codes to keep. */
export function keepCodes(vector: Vector, table: Address, mask: Mask, rows: number): number {
  const hasNulls = vector.nulls !== NONE;
  return runKernel({
    key: `keep-codes ${hasNulls}`,
    args: { data: vector.data, nulls: vector.nulls, table, mask, rows },
    emit(fn, args) {
      const verdicts = args.table.loadSimd("i8x16");
      const nulls = hasNulls ? args.nulls : undefined;
      return narrowMask(fn, args.mask, args.rows, nulls, (row) =>
        verdicts.swizzle(args.data.add(row).loadSimd("i8x16")),
      );
    },
  });
}

export type FloatComparison = "eq" | "ne" | "lt" | "le" | "gt" | "ge";

/** The same for a plain vector of floats against a constant of its width, by IEEE rules. */
export function keepFloats(
  vector: Vector,
  comparison: FloatComparison,
  value: number,
  negated: boolean,
  mask: Mask,
  rows: number,
): number {
  const { width } = vector;
  const hasNulls = vector.nulls !== NONE;
  const [bits] = new BigInt64Array(Float64Array.of(value).buffer);
  return runKernel({
    key: `keep-floats ${width} ${comparison} ${negated} ${hasNulls}`,
    args: { data: vector.data, nulls: vector.nulls, bits, mask, rows },
    emit(fn, args) {
      const shape = width === 4 ? "f32x4" : "f64x2";
      const constant = fn.splat(shape, args.bits.bitsToF64());
      return narrowMask(fn, args.mask, args.rows, hasNulls ? args.nulls : undefined, (row) => {
        const start = args.data.add(row.mul(width));
        const compare = (i: number): Simd =>
          start
            .loadSimd(shape, 16 * i)
            .lanewise(comparison, constant)
            .as(INTEGER_SHAPES[width as 4 | 8]);
        const passing = packToBytes(Array.from({ length: width }, (_, i) => compare(i)));
        return negated ? passing.not() : passing;
      });
    },
  });
}

/** The stored numbers of 16 rows of at most 4 bytes, as four vectors of 32-bit lanes. */
export function loadWidened(input: VectorReader, row: I32): Simd[] {
  const width = input.width as 1 | 2 | 4;
  const layout = layoutOf(input.type) as IntegerLayout;
  const sign = layout.signed && layout.width === width ? "s" : "u";
  const start = input.data.add(row.mul(width));
  let lanes = Array.from({ length: width }, (_, i) => start.loadSimd(INTEGER_SHAPES[width], 16 * i));
  while (lanes.length < 4) lanes = lanes.flatMap((half) => [half.widen("low", sign), half.widen("high", sign)]);
  return lanes;
}

/** The same for the difference of two vectors' stored numbers, which must span less than 32 bits. Neither has NULLs. */
export function keepDifferences(
  left: Vector,
  right: Vector,
  range: Range,
  negated: boolean,
  mask: Mask,
  rows: number,
): number {
  const lowest = -(2 ** 31);
  return runKernel({
    key: `keep-differences ${negated}`,
    vectors: [left, right],
    args: { shift: lowest - Number(range.min), limit: lowest + Number(range.max - range.min), mask, rows },
    emit(fn, args, inputs) {
      const [shift, limit] = [args.shift, args.limit].map((value) => fn.splat("i32x4", value));
      return narrowMask(fn, args.mask, args.rows, undefined, (row) => {
        const [a, b] = inputs.map((input) => loadWidened(input, row));
        const outside = packToBytes(a.map((lanes, i) => lanes.sub(b[i]).add(shift).lanewise("gt_s", limit)));
        return negated ? outside : outside.not();
      });
    },
  });
}

const POSITIONS_BYTES = 8 * SELECTION_WIDTH;
let bitPositions: Address = NONE;

/** For each byte, the positions of its set bits, as 8 row numbers. */
function bitPositionTable(): Address {
  if (!bitPositions) {
    bitPositions = allocate(PROCESS, 256 * POSITIONS_BYTES);
    for (let byte = 0; byte < 256; byte++) {
      let word = (bitPositions + POSITIONS_BYTES * byte) >>> 2;
      for (let bit = 0; bit < 8; bit++) if (byte & (1 << bit)) arena.u32[word++] = bit;
    }
  }
  return bitPositions;
}

const LOW_BITS = 0x0101010101010101n;
/** Multiplying by this moves the low bit of each byte into the top byte. */
const GATHER_BITS = 0x0102040810204080n;

/** It multiplies to gather and count the bits of 8 rows, since Arm has no one instruction for either. */
function listDense(mask: Mask, rows: number, selection: Address): void {
  runKernel({
    key: "list-dense-mask",
    args: { mask, rows, selection, table: bitPositionTable(), lowBits: LOW_BITS, gatherBits: GATHER_BITS },
    emit(fn, args) {
      const out = fn.variable(args.selection);
      const eight = fn.splat("i32x4", fn.i32(8));
      const first = fn.variable(fn.splat("i32x4", fn.i32(0)));
      const step = (row: I32): void => {
        for (let offset = 0; offset < GROUP; offset += 8) {
          const flags = args.mask.add(row).load("i64", offset).and(args.lowBits);
          const positions = args.table.add(flags.mul(args.gatherBits).shrU(56).toI32().mul(POSITIONS_BYTES));
          for (const half of [0, 16]) out.get().storeSimd(positions.loadSimd("i32x4", half).add(first.get()), half);
          out.set(out.get().add(flags.mul(args.lowBits).shrU(56).toI32().mul(SELECTION_WIDTH)));
          first.set(first.get().add(eight));
        }
      };
      fn.forRange(0, args.rows, step, GROUP);
    },
  });
}

function listSparse(mask: Mask, rows: number, selection: Address): void {
  runKernel({
    key: "list-sparse-mask",
    args: { mask, rows, selection },
    emit(fn, args) {
      const out = fn.variable(args.selection);
      const step = (row: I32): void => {
        const groups = [0, 1, 2, 3].map((i) => args.mask.add(row).loadSimd("i8x16", GROUP * i));
        fn.when(groups.reduce((a, b) => a.or(b)).anyTrue(), () => {
          const bits = fn.variable(
            groups
              .map((group, i) =>
                group
                  .bitmask()
                  .toU64()
                  .shl(GROUP * i),
              )
              .reduce((a, b) => a.or(b)),
          );
          fn.while(
            () => bits.get().ne(0),
            () => {
              out.get().store("i32", row.add(bits.get().trailingZeros().toI32()));
              out.set(out.get().add(SELECTION_WIDTH));
              bits.set(bits.get().and(bits.get().sub(1)));
            },
          );
        });
      };
      fn.forRange(0, args.rows, step, STRIDE);
    },
  });
}

/** The numbers of the `kept` rows that a mask still has. */
export function maskToSelection(mask: Mask, rows: number, kept: number, region: Region): Address {
  const selection = region.allocateRows(kept + GROUP, SELECTION_WIDTH);
  (kept * 48 < rows ? listSparse : listDense)(mask, rows, selection);
  return selection;
}
