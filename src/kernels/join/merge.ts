import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { runKernel } from "../kernel.js";
import { emitBinarySearch, emitKeysLess, emitSameKeys } from "../sort/compare.js";
import { type Lookup, listMatches, type Matches } from "./probe.js";

/** For joining rows that are both in ascending order of their keys, with NULLs last. Build rows count from 1. */

/** Links each of the build rows up to `rows` to the next if it has the same keys. Gives whether any has. */
export function linkEqualRows(keys: readonly Vector[], rows: number, next: Address): boolean {
  const links = runKernel({
    key: "merge-link",
    vectors: keys,
    args: { rows, next },
    emit(fn, args, readers) {
      const [list, linked] = [args.next.pointer("i32"), fn.variable(fn.i32(0))];
      fn.forRange(1, args.rows, (row) => {
        const follower = emitSameKeys(readers, row, readers, row.add(1)).select(row.add(1), fn.i32(0));
        list.set(row, follower);
        linked.set(linked.get().or(follower));
      });
      list.set(0, 0);
      list.set(args.rows, 0);
      return linked.get();
    },
  });
  return links !== 0;
}

/** How many of the first `rows` of `keys` come before row `bound` of `others`. */
export function countBefore(keys: readonly Vector[], rows: number, others: readonly Vector[], bound: number): number {
  return runKernel({
    key: "merge-count-before",
    vectors: [...keys, ...others],
    args: { rows, bound },
    emit(fn, args, readers) {
      const [left, right] = [readers.slice(0, keys.length), readers.slice(keys.length)];
      return emitBinarySearch(fn.i32(0), args.rows, (row) => emitKeysLess(left, row, right, args.bound).not());
    },
  });
}

/** Walks both sides together. */
export class MergeLookup implements Lookup {
  constructor(
    private readonly build: Readonly<{ keys: readonly Vector[]; rows: number }>,
    private readonly nullSafe: readonly boolean[],
    private readonly scratch: Region,
  ) {}

  lookUp(keys: readonly Vector[], rows: number, out: Matches): number {
    const { build, nullSafe, scratch } = this;
    scratch.reset();
    const found = out.buildRows || scratch.allocateRows(rows, 4);
    const count = runKernel({
      key: `merge-look-up ${nullSafe}`,
      vectors: [...keys, ...build.keys],
      args: { rows, found, end: build.rows + 1 },
      emit(fn, args, readers) {
        const [left, right] = [readers.slice(0, keys.length), readers.slice(keys.length)];
        const start = emitBinarySearch(fn.i32(1), args.end, (at) => emitKeysLess(right, at, left, fn.i32(0)).not());
        const [cursor, matches] = [fn.variable(start), fn.variable(fn.i32(0))];
        fn.forEachRow(args.rows, (row) => {
          args.found.pointer("i32").set(row, 0);
          fn.loop((exit) => {
            const at = cursor.get();
            exit.jumpIf(at.eq(args.end));
            fn.when(emitKeysLess(right, at, left, row).not(), () => {
              const same = emitSameKeys(left, row, right, at);
              const isMatch = left.reduce((all, key, i) => (nullSafe[i] ? all : all.and(key.isNull(row).not())), same);
              args.found.pointer("i32").set(row, isMatch.select(at, fn.i32(0)));
              matches.set(matches.get().add(isMatch));
              exit.jump();
            });
            cursor.set(at.add(1));
          });
        });
        return matches.get();
      },
    });
    return out.probeRows !== NONE && count > 0 ? listMatches(found, rows, out) : count;
  }
}
