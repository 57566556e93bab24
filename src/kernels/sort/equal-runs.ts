import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { joinableForm } from "../join/key-coding.js";
import { runKernel } from "../kernel.js";
import { codesOf } from "../vectors.js";
import { emitBinarySearch, emitSameKeys } from "./compare.js";

/** Finds where runs of equal keys start and end in sorted rows. */

const comparable = (keys: readonly Vector[], rows: number, region: Region): Vector[] =>
  keys.map((key) => joinableForm(key, rows, region));

/** A dictionary whose entries all differ can be compared by its codes. */
const byCodes = (key: Vector): Vector => (key.dictionary?.unique ? codesOf(key) : key);

/** Sets the bits `flag` in the byte of each row but the first whose keys differ from those of the row before. */
export function flagChanges(
  keys: readonly Vector[],
  rows: number,
  flags: Address,
  flag: number,
  scratch: Region,
): void {
  if (keys.length === 0) return;
  runKernel({
    key: "flag-changes",
    vectors: comparable(keys, rows, scratch).map(byCodes),
    args: { rows, flags, flag },
    emit: (fn, args, readers) =>
      fn.forRange(1, args.rows, (row) => {
        const changed = emitSameKeys(readers, row, readers, row.sub(1)).not();
        args.flags.add(row).store("u8", args.flags.add(row).load("u8").or(args.flag.and(changed.neg())));
      }),
  });
}

/** How many of the first `rows` have the keys that `sample` has in its first row. All that do must come first. */
export function countLike(sample: readonly Vector[], keys: readonly Vector[], rows: number, scratch: Region): number {
  return runKernel({
    key: "count-like",
    vectors: [...comparable(sample, 1, scratch), ...comparable(keys, rows, scratch)],
    args: { rows },
    emit(fn, args, readers) {
      const [known, given] = [readers.slice(0, sample.length), readers.slice(sample.length)];
      return emitBinarySearch(fn.i32(0), args.rows, (row) => emitSameKeys(known, fn.i32(0), given, row).not());
    },
  });
}

/** How many of the last rows have the same keys as the very last. */
export function countLastRun(keys: readonly Vector[], rows: number, scratch: Region): number {
  const start = runKernel({
    key: "last-run",
    vectors: comparable(keys, rows, scratch),
    args: { last: rows - 1 },
    emit: (fn, args, readers) =>
      emitBinarySearch(fn.i32(0), args.last, (row) => emitSameKeys(readers, row, readers, args.last)),
  });
  return rows - start;
}
