import type { Region } from "../columns/region.js";
import { valueReader, vectorOf } from "../columns/values.js";
import type { Vector } from "../columns/vector.js";
import { present } from "../common/errors.js";
import type { Value } from "../types/value.js";
import type { CallTerm } from "./term.js";

/** Runs a function that is written in plain TypeScript over whole vectors. */
export function evaluateRows({ bound, type }: CallTerm, args: readonly Vector[], rows: number, region: Region): Vector {
  const evaluate = present(bound.binding.evaluate, `implementation of ${bound.definition.name}`) as (
    ...args: Value[]
  ) => Value;
  const readers = args.map(valueReader);
  const values = new Array<Value>(args.length);
  const results = new Array<Value>(rows);
  for (let row = 0; row < rows; row++) {
    let anyNull = false;
    for (let i = 0; i < readers.length; i++) {
      values[i] = readers[i](row);
      anyNull ||= values[i] === null;
    }
    results[row] = anyNull && bound.propagatesNulls ? null : evaluate(...values);
  }
  return vectorOf(type, results, region);
}
