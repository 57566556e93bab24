import type { KernelBuilder } from "./builder.js";
import type { ValueType } from "./opcodes.js";
import type { Shape, Simd } from "./simd.js";

/**
 * A value inside a kernel: a constant, or a result that was computed where its method was called and never changes.
 * It may be used only in the block where it was made and in the blocks inside that one.
 */
export abstract class Operand {
  abstract readonly valueType: ValueType;

  constructor(
    readonly fn: KernelBuilder,
    /** Its WebAssembly local; -1 for a constant. */
    readonly local: number,
    readonly constant?: number | bigint,
  ) {}

  /** A value of the same class that lives in another local. */
  abstract inLocal(local: number): this;

  protected compute(instruction: string, ...others: Operand[]): this {
    return this.inLocal(this.fn.compute(instruction, this.valueType, [this, ...others]));
  }

  protected test(instruction: string, ...others: Operand[]): I32 {
    return new I32(this.fn, this.fn.compute(instruction, "i32", [this, ...others]));
  }
}

type Literal = number | bigint;

const isConstant = (value: Operand, wanted: number): boolean =>
  value.constant !== undefined && Number(value.constant) === wanted;

/** Two's complement with wrap-around. A name that ends in U treats both sides as unsigned. Comparisons give 0 or 1. */
abstract class MachineInteger<Self extends Operand> extends Operand {
  protected abstract lift(value: Self | Literal): this;

  private apply(name: string, other: Self | Literal, neutral?: number): this {
    const right = this.lift(other);
    return neutral !== undefined && isConstant(right, neutral)
      ? this
      : this.compute(`${this.valueType}.${name}`, right);
  }

  private commute(name: string, other: Self | Literal, neutral: number, zeroAbsorbs = false): this {
    const right = this.lift(other);
    if (zeroAbsorbs && (isConstant(this, 0) || isConstant(right, 0))) return this.lift(0);
    return isConstant(this, neutral) ? right : this.apply(name, other, neutral);
  }

  private compare(name: string, other: Self | Literal): I32 {
    return this.test(`${this.valueType}.${name}`, this.lift(other));
  }

  add(other: Self | Literal): this {
    return this.commute("add", other, 0);
  }
  sub(other: Self | Literal): this {
    return this.apply("sub", other, 0);
  }
  mul(other: Self | Literal): this {
    return this.commute("mul", other, 1, true);
  }
  /** Traps on a zero divisor, as do the other divisions and remainders, and on the smallest value over -1. */
  div(other: Self | Literal): this {
    return this.apply("div_s", other, 1);
  }
  divU(other: Self | Literal): this {
    return this.apply("div_u", other, 1);
  }
  rem(other: Self | Literal): this {
    return this.apply("rem_s", other);
  }
  remU(other: Self | Literal): this {
    return this.apply("rem_u", other);
  }
  and(other: Self | Literal): this {
    return this.commute("and", other, -1, true);
  }
  or(other: Self | Literal): this {
    return this.commute("or", other, 0);
  }
  xor(other: Self | Literal): this {
    return this.commute("xor", other, 0);
  }
  /** Shift counts are taken modulo the width. */
  shl(count: Self | Literal): this {
    return this.apply("shl", count, 0);
  }
  shr(count: Self | Literal): this {
    return this.apply("shr_s", count, 0);
  }
  shrU(count: Self | Literal): this {
    return this.apply("shr_u", count, 0);
  }
  rotl(count: Self | Literal): this {
    return this.apply("rotl", count, 0);
  }
  neg(): this {
    return this.lift(0).compute(`${this.valueType}.sub`, this);
  }
  leadingZeros(): this {
    return this.compute(`${this.valueType}.clz`);
  }
  trailingZeros(): this {
    return this.compute(`${this.valueType}.ctz`);
  }
  countOnes(): this {
    return this.compute(`${this.valueType}.popcnt`);
  }

  isZero(): I32 {
    return this.constant === undefined ? this.test(`${this.valueType}.eqz`) : this.fn.i32(Number(!this.constant));
  }
  eq(other: Self | Literal): I32 {
    return this.compare("eq", other);
  }
  ne(other: Self | Literal): I32 {
    return this.compare("ne", other);
  }
  lt(other: Self | Literal): I32 {
    return this.compare("lt_s", other);
  }
  le(other: Self | Literal): I32 {
    return this.compare("le_s", other);
  }
  gt(other: Self | Literal): I32 {
    return this.compare("gt_s", other);
  }
  ge(other: Self | Literal): I32 {
    return this.compare("ge_s", other);
  }
  ltU(other: Self | Literal): I32 {
    return this.compare("lt_u", other);
  }
  leU(other: Self | Literal): I32 {
    return this.compare("le_u", other);
  }
  gtU(other: Self | Literal): I32 {
    return this.compare("gt_u", other);
  }
  geU(other: Self | Literal): I32 {
    return this.compare("ge_u", other);
  }

  min(other: Self | Literal): this {
    return this.lt(other).select(this, this.lift(other));
  }
  max(other: Self | Literal): this {
    return this.gt(other).select(this, this.lift(other));
  }
  minU(other: Self | Literal): this {
    return this.ltU(other).select(this, this.lift(other));
  }
  maxU(other: Self | Literal): this {
    return this.gtU(other).select(this, this.lift(other));
  }
}

/** What each kind of memory element loads as. */
export type Elements = { i8: I32; u8: I32; i16: I32; u16: I32; i32: I32; i64: I64; f32: F64; f64: F64 };
export type Element = keyof Elements;
type Storable<E extends Element> = Elements[E] | (Elements[E] extends I64 ? Literal : number);

const ELEMENT_BYTES = { i8: 1, u8: 1, i16: 2, u16: 2, i32: 4, i64: 8, f32: 4, f64: 8 } as const;

/** The unsigned element of each width up to 4. */
export const UNSIGNED = { 1: "u8", 2: "u16", 4: "i32" } as const;

/** Typed elements one after another in the arena. */
export class Pointer<E extends Element> {
  constructor(
    readonly address: I32,
    readonly element: E,
  ) {}

  addressOf(index: I32 | number): I32 {
    const bytes = ELEMENT_BYTES[this.element];
    return this.address.add(typeof index === "number" ? index * bytes : index.shl(Math.log2(bytes)));
  }

  get(index: I32 | number): Elements[E] {
    return this.addressOf(index).load(this.element);
  }

  set(index: I32 | number, value: Storable<E>): void {
    this.addressOf(index).store(this.element, value);
  }
}

/** A count, an address or a condition. Addresses reach past 2 GiB, so compare them with the unsigned methods. */
export class I32 extends MachineInteger<I32> {
  readonly valueType = "i32";

  inLocal(local: number): this {
    return new I32(this.fn, local) as this;
  }
  protected lift(value: I32 | Literal): this {
    return (typeof value === "object" ? value : this.fn.i32(Number(value))) as this;
  }

  /** Logical negation. */
  not(): I32 {
    return this.isZero();
  }

  /** Picks, taking this as the condition. Both sides are computed. */
  select<T extends Operand>(ifTrue: T, ifFalse: T): T {
    if (this.constant !== undefined) return this.constant ? ifTrue : ifFalse;
    if (ifTrue === ifFalse) return ifTrue;
    // V8 may compile a select of integers to a branch, which NULLs and other data would mispredict.
    const kept = isConstant(ifFalse, 0) ? ifTrue : isConstant(ifTrue, 0) ? ifFalse : undefined;
    if (kept instanceof I32 || kept instanceof I64) {
      const mask = kept === ifTrue ? this.isZero().sub(1) : this.isZero().neg();
      return (kept instanceof I32 ? kept.and(mask) : kept.and(mask.toI64())) as Operand as T;
    }
    return ifTrue.inLocal(this.fn.compute("control.select", ifTrue.valueType, [ifTrue, ifFalse, this]));
  }

  toI64(): I64 {
    return this.constant === undefined ? this.widen("i64.extend_s") : this.fn.i64(this.constant);
  }
  toU64(): I64 {
    return this.constant === undefined ? this.widen("i64.extend_u") : this.fn.i64(Number(this.constant) >>> 0);
  }
  toF64(): F64 {
    return new F64(this.fn, this.fn.compute("f64.from_i32_s", "f64", [this]));
  }

  private widen(instruction: string): I64 {
    return new I64(this.fn, this.fn.compute(instruction, "i64", [this]));
  }

  /** Reads at this address plus a fixed offset, which must not be negative. No alignment is needed. */
  load<E extends Element>(element: E, offset = 0): Elements[E] {
    return this.fn.load(this, element, offset);
  }
  store<E extends Element>(element: E, value: Storable<E>, offset = 0): void {
    this.fn.store(this, element, value, offset);
  }
  loadSimd(shape: Shape, offset = 0): Simd {
    return this.fn.loadSimd(this, shape, offset);
  }
  storeSimd(value: Simd, offset = 0): void {
    this.fn.access("store.v128", undefined, [this, value], offset);
  }
  pointer<E extends Element>(element: E): Pointer<E> {
    return new Pointer(this, element);
  }

  /** Changes the aligned word at this address atomically, and gives what it held before. */
  atomic<T extends I32 | I64>(change: "add" | "or" | "exchange" | "compare_exchange", ...values: [T] | [T, T]): T {
    const { valueType } = values[0];
    const alignment = valueType === "i32" ? 2 : 3;
    return values[0].inLocal(
      this.fn.access(`atomic_${change}.${valueType}`, valueType, [this, ...values], 0, alignment),
    ) as T;
  }
}

export class I64 extends MachineInteger<I64> {
  readonly valueType = "i64";

  inLocal(local: number): this {
    return new I64(this.fn, local) as this;
  }
  protected lift(value: I64 | Literal): this {
    return (typeof value === "object" ? value : this.fn.i64(value)) as this;
  }

  /** The low 32 bits. */
  toI32(): I32 {
    return this.constant === undefined
      ? this.test("i32.wrap")
      : this.fn.i32(Number(BigInt.asIntN(32, BigInt(this.constant))));
  }
  toF64(): F64 {
    return this.asFloat("f64.from_i64_s");
  }
  toF64U(): F64 {
    return this.asFloat("f64.from_i64_u");
  }
  bitsToF64(): F64 {
    return this.asFloat("f64.from_bits");
  }

  private asFloat(instruction: string): F64 {
    return new F64(this.fn, this.fn.compute(instruction, "f64", [this]));
  }

  /** The upper half of the unsigned 128-bit product. */
  mulHighU(other: I64): I64 {
    if (isConstant(this, 0) || isConstant(other, 0)) return this.fn.i64(0);
    const [a0, a1, b0, b1] = [this.and(0xffffffff), this.shrU(32), other.and(0xffffffff), other.shrU(32)];
    const middle = a1.mul(b0).add(a0.mul(b0).shrU(32));
    const cross = a0.mul(b1).add(middle.and(0xffffffff));
    return a1.mul(b1).add(middle.shrU(32)).add(cross.shrU(32));
  }
}

/** IEEE arithmetic and comparison. A Float32 is computed as one of these and rounded with `roundToF32`. */
export class F64 extends Operand {
  readonly valueType = "f64";

  inLocal(local: number): this {
    return new F64(this.fn, local) as this;
  }
  private lift(value: F64 | number): F64 {
    return typeof value === "number" ? this.fn.f64(value) : value;
  }

  add(other: F64 | number): F64 {
    return this.compute("f64.add", this.lift(other));
  }
  sub(other: F64 | number): F64 {
    return this.compute("f64.sub", this.lift(other));
  }
  mul(other: F64 | number): F64 {
    return this.compute("f64.mul", this.lift(other));
  }
  div(other: F64 | number): F64 {
    return this.compute("f64.div", this.lift(other));
  }
  min(other: F64 | number): F64 {
    return this.compute("f64.min", this.lift(other));
  }
  max(other: F64 | number): F64 {
    return this.compute("f64.max", this.lift(other));
  }
  copySign(from: F64): F64 {
    return this.compute("f64.copysign", from);
  }
  abs(): F64 {
    return this.compute("f64.abs");
  }
  neg(): F64 {
    return this.compute("f64.neg");
  }
  ceil(): F64 {
    return this.compute("f64.ceil");
  }
  floor(): F64 {
    return this.compute("f64.floor");
  }
  trunc(): F64 {
    return this.compute("f64.trunc");
  }
  /** Ties go to the even neighbour. */
  nearest(): F64 {
    return this.compute("f64.nearest");
  }
  sqrt(): F64 {
    return this.compute("f64.sqrt");
  }
  roundToF32(): F64 {
    return this.inLocal(this.fn.compute(["f32.demote", "f64.promote"], "f64", [this]));
  }

  eq(other: F64 | number): I32 {
    return this.test("f64.eq", this.lift(other));
  }
  ne(other: F64 | number): I32 {
    return this.test("f64.ne", this.lift(other));
  }
  lt(other: F64 | number): I32 {
    return this.test("f64.lt", this.lift(other));
  }
  le(other: F64 | number): I32 {
    return this.test("f64.le", this.lift(other));
  }
  gt(other: F64 | number): I32 {
    return this.test("f64.gt", this.lift(other));
  }
  ge(other: F64 | number): I32 {
    return this.test("f64.ge", this.lift(other));
  }
  isNaN(): I32 {
    return this.ne(this);
  }

  /** These drop the fraction, saturate at the limits and turn NaN into 0. */
  toI32(): I32 {
    return this.test("i32.trunc_s");
  }
  toI64(): I64 {
    return this.asInteger("i64.trunc_s");
  }
  toU64(): I64 {
    return this.asInteger("i64.trunc_u");
  }
  bits(): I64 {
    return this.asInteger("i64.from_bits");
  }

  private asInteger(instruction: string): I64 {
    return new I64(this.fn, this.fn.compute(instruction, "i64", [this]));
  }
}
