import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { runKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import type { SqlValue } from "../sql-value.js";
import { Text } from "../text.js";
import { keyOfValue } from "./key-packing.js";

/** Runs of equal keys. `numbers` holds the 32-bit number of each row's run, and `starts` the first row of each run. */
export type Boundaries = Readonly<{ count: number; numbers: Address; starts: Address }>;

function differs(a: SqlValue, b: SqlValue): I32 {
  const inNulls = a.isNull.xor(b.isNull);
  if (a.scalar instanceof Text) return inNulls.or(a.isNull.or(a.scalar.equals(b.text)).not());
  const [x, y] = [keyOfValue(a), keyOfValue(b)];
  return inNulls.or(x.value.xor(y.value).or(x.high.xor(y.high)).ne(0));
}

/** For at least one row of keys that are not nested. Runs are numbered from `first`. */
export function findBoundaries(keys: readonly Vector[], rows: number, first: number, region: Region): Boundaries {
  const [numbers, starts] = [region.allocateRows(rows, 4), region.allocateRows(rows + 1, 4)];
  const count = runKernel({
    key: "run-boundaries",
    vectors: keys,
    args: { rows, first, numbers, starts },
    emit(fn, args, readers) {
      const found = fn.variable(fn.i32(1));
      args.starts.store("i32", 0);
      args.numbers.store("i32", args.first);
      fn.forRange(1, args.rows, (row) => {
        const before = row.sub(1);
        const isNew = readers.reduce((any, key) => any.or(differs(key.read(row), key.read(before))), fn.i32(0));
        args.starts.pointer("i32").set(found.get(), row);
        found.set(found.get().add(isNew));
        args.numbers.pointer("i32").set(row, found.get().add(args.first).sub(1));
      });
      return found.get();
    },
  });
  return { count, numbers, starts };
}
