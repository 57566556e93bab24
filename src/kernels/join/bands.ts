import type { Address } from "../../columns/arena.js";
import type { Vector } from "../../columns/vector.js";
import { runKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import { emitBinarySearch, emitLess } from "../sort/compare.js";
import type { SqlValue } from "../sql-value.js";

/**
 * For joins on inequalities. The build rows of each key are consecutive, and sorted so that those which pass a first
 * inequality are the last of them. A binary search finds where they start, and another where no later row can pass a
 * second one. So an interval join visits little more than its matches, and ASOF takes the first of them.
 */

/** `probe operator build`. */
export type Inequality = "<" | "<=" | ">" | ">=";

/** Whether a smaller build value passes more easily. The build side is then sorted descending, and NULLs come first. */
export const favoursSmall = (operator: Inequality): boolean => operator[0] === ">";

function emitPasses(operator: Inequality, probe: SqlValue, build: SqlValue): I32 {
  const [low, high] = favoursSmall(operator) ? [build.scalar, probe.scalar] : [probe.scalar, build.scalar];
  const holds = operator.length === 1 ? emitLess(low, high) : emitLess(high, low).not();
  return holds.and(probe.isNull.or(build.isNull).not());
}

/**
 * For each build row: `ends` has the row after the last of its key, and `best` the row from it on whose value for the
 * second inequality passes most easily.
 */
export type BandIndex = Readonly<{ ends: Address; best: Address }>;

export type Bound = Readonly<{ operator: Inequality; build: Vector }>;

/** Fills in rows `start` to before `end`. Call it for the last rows first. */
export function indexBands(
  bands: BandIndex,
  next: Address,
  second: Bound | undefined,
  start: number,
  end: number,
): void {
  runKernel({
    key: `join-index-bands ${second?.operator}`,
    vectors: second ? [second.build] : [],
    args: { next, start, end, ...bands },
    emit(fn, args, [values]) {
      const [ends, best] = [args.ends.pointer("i32"), args.best.pointer("i32")];
      fn.forRange(args.start, args.end, (i) => {
        const row = args.end.sub(1).sub(i.sub(args.start));
        const after = row.add(1);
        const goesOn = args.next.pointer("i32").get(row).eq(after);
        ends.set(row, goesOn.select(ends.get(after), after));
        if (!second) return;
        const rival = goesOn.select(best.get(after), row);
        const [own, other] = [values.read(row), values.read(rival)];
        best.set(row, emitPasses(second.operator, own, other).or(own.isNull).select(rival, row));
      });
    },
  });
}

/** Moves each row's first match on to where its band starts, or to 0. With two bounds, `stops` gets where it ends. */
export function narrowToBands(
  bands: BandIndex,
  bounds: readonly Bound[],
  probed: readonly Vector[],
  { rows, found, stops }: Readonly<{ rows: number; found: Address; stops: Address }>,
): number {
  return runKernel({
    key: `join-narrow-to-bands ${bounds.map(({ operator }) => operator)}`,
    vectors: bounds.flatMap(({ build }, i) => [probed[i], build]),
    args: { rows, found, stops, ...bands },
    emit(fn, args, readers) {
      const count = fn.variable(fn.i32(0));
      const narrow = (row: I32, first: I32): void => {
        const values = bounds.map((_, i) => readers[2 * i].read(row));
        const passes = (i: number, at: I32): I32 =>
          emitPasses(bounds[i].operator, values[i], readers[2 * i + 1].read(at));
        let end = args.ends.pointer("i32").get(first);
        const start = emitBinarySearch(first, end, (at) => passes(0, at));
        if (bounds.length > 1) {
          end = emitBinarySearch(start, end, (at) => passes(1, args.best.pointer("i32").get(at)).not());
          args.stops.pointer("i32").set(row, end);
        }
        args.found.pointer("i32").set(row, start.ltU(end).select(start, fn.i32(0)));
        count.set(count.get().add(start.ltU(end)));
      };
      fn.forEachRow(args.rows, (row) => {
        const first = args.found.pointer("i32").get(row);
        fn.when(first, () => narrow(row, first));
      });
      return count.get();
    },
  });
}
