import { NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { makeVector, type Vector } from "../../columns/vector.js";
import type { DataType } from "../../types/data-type.js";
import { layoutOf, type Range, rangeContains } from "../../types/layout.js";
import type { KernelBuilder } from "../builder.js";
import { Integer } from "../integer.js";
import { type KernelArguments, type Received, runNotedKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import { type SqlValue, storeScalar } from "../sql-value.js";
import { typeKey, type VectorReader } from "../vector-reader.js";

export type RowKernel<Args> = Readonly<{
  key: string;
  vectors: readonly Vector[];
  args: Args;
  /** Emits what comes before the loop, and gives the code for one row. */
  open(fn: KernelBuilder, args: Received<Args>, readers: readonly VectorReader[]): (row: I32) => SqlValue;
}>;

/** Runs a kernel that gives a value for each row, in order. */
export function writeResults<Args extends KernelArguments>(
  kernel: RowKernel<Args>,
  type: DataType,
  rows: number,
  region: Region,
): Vector {
  const layout = layoutOf(type);
  const out = [region.allocateRows(rows, layout.width), type.nullable ? region.allocateRows(rows, 1) : NONE];
  const args = { rows, out, ...kernel.args };
  const { notes } = runNotedKernel<typeof args, { range: Range | undefined; hasNulls: boolean }>({
    key: `${kernel.key} ${typeKey(type)}`,
    vectors: kernel.vectors,
    args,
    emit(fn, given, readers, note) {
      const own = given as unknown as Received<{ rows: number; out: number[] }>;
      const emitRow = kernel.open(fn, given as unknown as Received<Args>, readers);
      fn.forEachRow(own.rows, (row) => {
        const { scalar, isNull, mayBeNull } = emitRow(row);
        const hasNulls = mayBeNull && type.nullable;
        storeScalar(type, own.out[0].add(row.mul(layout.width)), scalar);
        if (hasNulls) own.out[1].add(row).store("u8", isNull);
        const isBounded =
          scalar instanceof Integer && layout.kind === "integer" && rangeContains(layout.range, scalar.range);
        note({ range: isBounded ? scalar.range : undefined, hasNulls });
      });
    },
  });
  return makeVector(type, out[0], { range: notes.range, nulls: notes.hasNulls ? out[1] : NONE });
}
