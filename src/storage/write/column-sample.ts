/** What a part records of a column for the optimizer alone. */
import { valueReader } from "../../columns/values.js";
import type { Vector } from "../../columns/vector.js";
import type { Integer } from "../../kernels/integer.js";
import { runKernel } from "../../kernels/kernel.js";
import { isNested } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import type { Value } from "../../types/value.js";
import { toJson } from "../json.js";
import { type Section, sampleSize } from "../part-format.js";
import type { PartOutput } from "./part-output.js";

const LONGEST_SAMPLED_STRING = 200;

/** One row from each of equal stretches. Its place there varies, so that periodic data is not sampled in step. */
function sampledRow(index: number, stretch: number): number {
  let bits = Math.imul(index + 1, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
  return Math.floor((index + ((bits ^ (bits >>> 13)) >>> 0) / 2 ** 32) * stretch);
}

/** Every column of a part samples the same rows. */
export function writeSample(vector: Vector, rows: number, output: PartOutput): Section | undefined {
  const length = sampleSize(rows);
  if (length === 0 || isNested(vector.type)) return undefined;
  const read = valueReader(vector);
  const values = Array.from({ length }, (_, i): Value => {
    const value = read(sampledRow(i, rows / length));
    return typeof value === "string" ? value.slice(0, LONGEST_SAMPLED_STRING) : value;
  });
  return output.section((out) => out.bytes(Buffer.from(toJson(values))));
}

/** Whether each value of a column of integers without NULLs is above the one before it. */
export function isIncreasing(vector: Vector, rows: number): boolean {
  if (layoutOf(vector.type).kind !== "integer") return false;
  const hasExceptions = runKernel({
    key: "is-not-increasing",
    vectors: [vector],
    args: { pairs: rows - 1 },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.pairs, (row) => {
        const [value, next] = [row, row.add(1)].map((at) => input.read(at).scalar as Integer);
        fn.when(next.le(value), () => fn.return(fn.i32(1)));
      }),
  });
  return hasExceptions === 0;
}
