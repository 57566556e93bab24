import type { DataType } from "../types/data-type.js";
import { type IntegerLayout, layoutOf, type Range, rangeOfBits } from "../types/layout.js";
import type { KernelBuilder } from "./builder.js";
import { Integer, limbCount } from "./integer.js";
import { F64, type I32, UNSIGNED } from "./numbers.js";
import { Text } from "./text.js";
import type { VectorReader } from "./vector-reader.js";

/** A value by its layout. A list is a Text that counts child rows, not bytes; a struct is its child row's Integer. */
export type Scalar = Integer | F64 | Text;

const CHILD_ROW: IntegerLayout = { kind: "integer", width: 4, signed: false, range: rangeOfBits(32, false) };
const SIGNED = { 1: "i8", 2: "i16", 4: "i32" } as const;

/** One row's SQL value inside a kernel. `isNull` is 0 or 1, and is the constant 0 where no row can be NULL. */
export class SqlValue {
  constructor(
    readonly type: DataType,
    readonly scalar: Scalar,
    readonly isNull: I32,
    /** What a list or a struct refers to. */
    readonly children: readonly VectorReader[] = [],
  ) {}

  /** The same value under a type of the same layout. */
  as(type: DataType, isNull = this.isNull): SqlValue {
    return new SqlValue(type, this.scalar, isNull, this.children);
  }

  /** A list's element, counted from 0. It must have that many. */
  element(index: I32): SqlValue {
    return this.children[0].read(this.text.address.add(index));
  }

  field(index: number): SqlValue {
    return this.children[index].read(this.integer.toI32());
  }

  get integer(): Integer {
    return this.scalar as Integer;
  }
  get float(): F64 {
    return this.scalar as F64;
  }
  get text(): Text {
    return this.scalar as Text;
  }

  get mayBeNull(): boolean {
    return this.isNull.constant !== 0;
  }

  /** As a condition: not zero and not NULL. */
  isTrue(): I32 {
    return this.mayBeNull ? this.isNonZero().and(this.isNull.not()) : this.isNonZero();
  }
  isFalse(): I32 {
    return this.isNonZero().or(this.isNull).not();
  }

  private isNonZero(): I32 {
    return this.scalar instanceof F64 ? this.scalar.ne(0) : this.integer.isTrue();
  }
}

/** Reads a value that is stored at its layout's own width. */
export function loadScalar(type: DataType, address: I32, range?: Range, offset = 0): Scalar {
  const layout = layoutOf(type);
  if (layout.kind === "float") return address.load(layout.width === 4 ? "f32" : "f64", offset);
  if (layout.kind === "string" || layout.kind === "list") return Text.load(address, offset);
  const { width, signed, range: valid } = layout.kind === "struct" ? CHILD_ROW : layout;
  const bounds = range ?? valid;
  if (width !== 8 && width !== 16) return Integer.of(address.load((signed ? SIGNED : UNSIGNED)[width], offset), bounds);
  return Integer.of(
    Array.from({ length: limbCount(bounds) }, (_, i) => address.load("i64", offset + 8 * i)),
    bounds,
  );
}

/** Writes a value at its layout's own width. A string's bytes stay where they are. */
export function storeScalar(type: DataType, address: I32, value: Scalar, offset = 0): void {
  const { width } = layoutOf(type);
  if (value instanceof Text) address.store("i64", value.pack(), offset);
  else if (value instanceof F64) address.store(width === 4 ? "f32" : "f64", value, offset);
  else if (width !== 8 && width !== 16) address.store(UNSIGNED[width], value.toI32(), offset);
  else for (const [i, limb] of value.extend(width / 8).entries()) address.store("i64", limb, offset + 8 * i);
}

/** Zero, an enum's first member, or the empty string or list. */
export function zeroScalar(fn: KernelBuilder, type: DataType): Scalar {
  const { kind } = layoutOf(type);
  if (kind === "float") return fn.f64(0);
  if (type.kind === "Enum") return Integer.constant(fn, type.members[0][1]);
  return kind === "string" || kind === "list" ? new Text(fn.i32(0), fn.i32(0)) : Integer.constant(fn, 0);
}

/** Picks between two values of one layout, without a branch. */
export function selectScalar<T extends Scalar>(condition: I32, ifTrue: T, ifFalse: T): T {
  if (ifTrue instanceof Integer) return Integer.select(condition, ifTrue, ifFalse as Integer) as T;
  if (ifTrue instanceof F64) return condition.select(ifTrue, ifFalse as F64) as T;
  const { address, length } = ifFalse as Text;
  return new Text(condition.select(ifTrue.address, address), condition.select(ifTrue.length, length)) as T;
}
