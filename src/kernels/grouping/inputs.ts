import { type Address, NONE } from "../../columns/arena.js";
import { mayHoldNull, type Vector } from "../../columns/vector.js";
import type { Range } from "../../types/layout.js";
import { Integer } from "../integer.js";
import { runNotedKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import type { SqlValue } from "../sql-value.js";
import type { VectorReader } from "../vector-reader.js";
import { declaredRange, NOT_AN_INTEGER } from "./measure.js";

/** Expressions over `vectors`, to be computed inside the kernel that uses them. `key` says all that `emit` does. */
export type Computation = Readonly<{
  key: string;
  vectors: readonly Vector[];
  heap: Address;
  emit(readers: readonly VectorReader[], heap: I32, row: I32): SqlValue[];
}>;

type Bounds = Readonly<{ range: Range; nullable: boolean }>;

/** What the gates and accumulators of one feed read from a block. */
export type Inputs = Computation & Readonly<{ bounds: readonly Bounds[] }>;

export function storedInputs(vectors: readonly Vector[]): Inputs {
  return {
    key: "",
    vectors,
    heap: NONE,
    emit: (readers, _, row) => readers.map((reader) => reader.read(row)),
    bounds: vectors.map((vector) => ({ range: declaredRange(vector), nullable: mayHoldNull(vector) })),
  };
}

/** Only emitting the code tells its bounds, so it is emitted into a kernel that never reaches it. */
export function computedInputs({ key, vectors, heap, emit }: Computation): Inputs {
  const { notes: bounds } = runNotedKernel<{ never: number }, Bounds[]>({
    key: `input-bounds ${key}`,
    vectors,
    args: { never: 0 },
    emit: (fn, { never }, readers, note) =>
      fn.when(never, () =>
        note(
          emit(readers, never, never).map(({ scalar, mayBeNull }) => ({
            range: scalar instanceof Integer ? scalar.range : NOT_AN_INTEGER,
            nullable: mayBeNull,
          })),
        ),
      ),
  });
  return { key, vectors, heap, emit, bounds };
}
