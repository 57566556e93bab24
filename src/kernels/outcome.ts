import type { DataType } from "../types/data-type.js";
import { layoutOf, type Range, rangeUnion } from "../types/layout.js";
import type { KernelBuilder, Variable } from "./builder.js";
import { Integer, limbCount } from "./integer.js";
import { F64, type I32, type I64, type Operand } from "./numbers.js";
import { type Scalar, SqlValue, zeroScalar } from "./sql-value.js";
import { Text } from "./text.js";

/** A value that is set in one of several branches. Its bounds are known only when all of them have been emitted. */
export class Outcome {
  private readonly parts: Variable<Operand>[];
  private readonly isNull: Variable<I32>;
  private range: Range | undefined;
  private mayBeNull = false;
  private children: SqlValue["children"] = [];

  constructor(
    private readonly fn: KernelBuilder,
    private readonly type: DataType,
  ) {
    this.parts = this.partsOf(zeroScalar(fn, type)).map((part) => fn.variable(part));
    this.isNull = fn.variable(fn.i32(0));
  }

  private partsOf(scalar: Scalar): Operand[] {
    const layout = layoutOf(this.type);
    if (scalar instanceof Integer) return scalar.extend(layout.kind === "integer" ? limbCount(layout.range) : 1);
    return scalar instanceof Text ? [scalar.address, scalar.length] : [scalar];
  }

  /** Nested values must all refer to the same children, or be empty. */
  set({ scalar, isNull, mayBeNull, children }: SqlValue): void {
    if (children.length > 0) this.children = children;
    for (const [i, part] of this.partsOf(scalar).entries()) this.parts[i].set(part);
    this.isNull.set(isNull);
    this.mayBeNull ||= mayBeNull;
    if (scalar instanceof Integer) this.range = rangeUnion(this.range ?? scalar.range, scalar.range);
  }

  get(): SqlValue {
    const parts = this.parts.map((part) => part.get());
    const [first, second] = parts;
    const scalar = this.range
      ? Integer.of(parts as I64[], this.range)
      : first instanceof F64
        ? first
        : new Text(first as I32, second as I32);
    return new SqlValue(this.type, scalar, this.mayBeNull ? this.isNull.get() : this.fn.i32(0), this.children);
  }
}

/** A real branch between two values. */
export function chooseValue(type: DataType, condition: I32, then: () => SqlValue, otherwise: () => SqlValue): SqlValue {
  const outcome = new Outcome(condition.fn, type);
  condition.fn.when(
    condition,
    () => outcome.set(then()),
    () => outcome.set(otherwise()),
  );
  return outcome.get();
}

/** A variable for a running value, which must always lie within `range`. */
export function integerVariable(initial: Integer, range: Range): Variable<Integer> {
  const count = limbCount(range);
  const limbs = initial.extend(count).map((limb) => initial.fn.variable(limb));
  return {
    get: () =>
      Integer.of(
        limbs.map((limb) => limb.get()),
        range,
      ),
    set: (value) => {
      for (const [i, limb] of value.extend(count).entries()) limbs[i].set(limb);
    },
  };
}
