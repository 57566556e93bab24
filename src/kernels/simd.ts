import type { KernelBuilder } from "./builder.js";
import { F64, I32, I64, Operand } from "./numbers.js";

export type Shape = "i8x16" | "i16x8" | "i32x4" | "i64x2" | "f32x4" | "f64x2";

/** The integer shape for each lane width in bytes. */
export const INTEGER_SHAPES = { 1: "i8x16", 2: "i16x8", 4: "i32x4", 8: "i64x2" } as const;

const WIDER: Partial<Record<Shape, Shape>> = { i8x16: "i16x8", i16x8: "i32x4", i32x4: "i64x2" };
const NARROWER: Partial<Record<Shape, Shape>> = { i16x8: "i8x16", i32x4: "i16x8" };

type Sign = "s" | "u";
type Ordering = "lt" | "le" | "gt" | "ge" | "min" | "max";

/**
 * WebAssembly's names for lane-wise operations: integers need `_s` or `_u` where floats do not. Comparisons give all
 * ones or all zeros. Not each exists for each shape: i64x2 has no unsigned ones and no min or max, i8x16 has no mul.
 */
export type LaneOperation =
  "eq" | "ne" | "add" | "sub" | "mul" | "div" | Ordering | `${Ordering | "add_sat" | "sub_sat"}_${Sign}`;

/** 128 bits, seen as lanes of `shape`. */
export class Simd extends Operand {
  readonly valueType = "v128";

  constructor(
    fn: KernelBuilder,
    local: number,
    readonly shape: Shape,
  ) {
    super(fn, local);
  }

  inLocal(local: number): this {
    return new Simd(this.fn, local, this.shape) as this;
  }

  /** The same bits as other lanes. */
  as(shape: Shape): Simd {
    return new Simd(this.fn, this.local, shape);
  }

  lanewise(operation: LaneOperation, other: Simd): Simd {
    return this.compute(`${this.shape}.${operation}`, other);
  }
  eq(other: Simd): Simd {
    return this.lanewise("eq", other);
  }
  add(other: Simd): Simd {
    return this.lanewise("add", other);
  }
  sub(other: Simd): Simd {
    return this.lanewise("sub", other);
  }
  mul(other: Simd): Simd {
    return this.lanewise("mul", other);
  }
  unary(operation: "abs" | "neg" | "popcnt" | "sqrt"): Simd {
    return this.compute(`${this.shape}.${operation}`);
  }
  shift(operation: "shl" | "shr_s" | "shr_u", count: I32 | number): Simd {
    return this.compute(`${this.shape}.${operation}`, typeof count === "number" ? this.fn.i32(count) : count);
  }

  and(other: Simd): Simd {
    return this.compute("v128.and", other);
  }
  andNot(other: Simd): Simd {
    return this.compute("v128.andnot", other);
  }
  or(other: Simd): Simd {
    return this.compute("v128.or", other);
  }
  xor(other: Simd): Simd {
    return this.compute("v128.xor", other);
  }
  not(): Simd {
    return this.compute("v128.not");
  }
  /** Takes this as a mask, bit by bit. */
  select(ifSet: Simd, ifClear: Simd): Simd {
    return ifSet.compute("v128.bitselect", ifClear, this);
  }

  anyTrue(): I32 {
    return this.test("v128.any_true");
  }
  allTrue(): I32 {
    return this.test(`${this.shape}.all_true`);
  }
  /** The top bit of each lane, with lane 0 lowest. */
  bitmask(): I32 {
    return this.test(`${this.shape}.bitmask`);
  }

  /** Half of the lanes, each twice as wide. */
  widen(half: "low" | "high", sign: Sign): Simd {
    return this.reshape(WIDER, `widen_${half}_${sign}`);
  }
  /** The products of half of the lanes, each twice as wide. */
  widenMul(half: "low" | "high", sign: Sign, other: Simd): Simd {
    return this.reshape(WIDER, `widen_mul_${half}_${sign}`, other);
  }
  /** The sums of neighbouring lanes, each twice as wide. Not for i32x4. */
  addPairs(sign: Sign): Simd {
    return this.reshape(WIDER, `add_pairs_${sign}`);
  }
  /** The sums of neighbouring signed products of two i16x8. */
  dot(other: Simd): Simd {
    return this.reshape(WIDER, "dot_s", other);
  }
  /** These signed lanes and then those of `next`, saturated to half the width. Not for i64x2. */
  narrow(sign: Sign, next: Simd): Simd {
    return this.reshape(NARROWER, `narrow_${sign}`, next);
  }
  /** The two low lanes of an i32x4 as floats. */
  lowToF64(sign: Sign): Simd {
    return this.compute(`f64x2.from_low_i32_${sign}`).as("f64x2");
  }

  private reshape(shapes: typeof WIDER, operation: string, ...others: Simd[]): Simd {
    const shape = shapes[this.shape];
    return this.compute(`${shape}.${operation}`, ...others).as(shape as Shape);
  }

  /** Byte `i` becomes byte `indexes[i]` of this, or 0 where that is past 15. */
  swizzle(indexes: Simd): Simd {
    return this.compute("i8x16.swizzle", indexes);
  }
  /** Picks 16 bytes from this (0 to 15) and `next` (16 to 31). */
  shuffle(next: Simd, indexes: readonly number[]): Simd {
    return this.inLocal(this.fn.compute("i8x16.shuffle", "v128", [this, next], indexes));
  }

  /** An 8-, 16- or 32-bit lane, unsigned. */
  lane32(index: number): I32 {
    return new I32(this.fn, this.fn.compute(`extract.${this.shape}`, "i32", [this], [index]));
  }
  lane64(index: number): I64 {
    return new I64(this.fn, this.fn.compute("extract.i64x2", "i64", [this], [index]));
  }
  laneF64(index: number): F64 {
    return new F64(this.fn, this.fn.compute("extract.f64x2", "f64", [this], [index]));
  }
  withLane(index: number, value: I32 | I64 | F64): Simd {
    return this.inLocal(this.fn.compute(`replace.${this.shape}`, "v128", [this, value], [index]));
  }
}
