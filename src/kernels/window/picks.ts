import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import type { KernelBuilder } from "../builder.js";
import { Integer } from "../integer.js";
import { runKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import { NO_ROW } from "../pick-rows.js";
import type { SqlValue } from "../sql-value.js";
import { emitStretches, type Frames } from "./frames.js";

/** The rows that can be picked: how many come before each row, and which each is. NONE where all can. */
export type Candidates = Readonly<{ ranks: Address; list: Address }>;
export const ALL_ROWS: Candidates = { ranks: NONE, list: NONE };

export function rowsWithValues(vector: Vector, rows: number, region: Region): Candidates {
  const [ranks, list] = [region.allocateRows(rows + 1, 4), region.allocateRows(rows + 1, 4)];
  runKernel({
    key: "window-candidates",
    vectors: [vector],
    args: { rows, ranks, list },
    emit(fn, args, [values]) {
      const count = fn.variable(fn.i32(0));
      fn.forEachRow(args.rows, (row) => {
        args.ranks.pointer("i32").set(row, count.get());
        args.list.pointer("i32").set(count.get(), row);
        count.set(count.get().add(values.isNull(row).not()));
      });
      args.ranks.pointer("i32").set(args.rows, count.get());
    },
  });
  return { ranks, list };
}

export type Chooser = Readonly<{
  key: string;
  args: readonly Vector[];
  choose(
    fn: KernelBuilder,
    measures: Record<"count" | "before" | "through", Integer>,
    args: readonly SqlValue[],
  ): Integer;
}>;

/** Bits that say on which sides of its frame some row looked for a candidate. */
export const [MISSED_BEFORE, MISSED_AFTER] = [1, 2];

const NUMBERS = { min: -(2n ** 31n), max: 2n ** 31n - 1n };

/** Writes the row that each of those from `from` to before `to` picks, or NO_ROW. Gives the bits of their misses. */
export function choosePicks(
  chooser: Chooser,
  { arrays, exclude }: Frames,
  candidates: Candidates,
  out: Readonly<{ from: number; to: number; picks: Address }>,
): number {
  const skipsRows = candidates.ranks !== NONE;
  return runKernel({
    key: `window-choose ${chooser.key} ${exclude} ${skipsRows}`,
    vectors: chooser.args,
    args: { ...out, ...arrays, ...candidates },
    emit(fn, args, readers) {
      const rankOf = (row: I32): I32 => (skipsRows ? args.ranks.pointer("i32").get(row) : row);
      const missed = fn.variable(fn.i32(0));
      fn.forRange(args.from, args.to, (row) => {
        const stretches = emitStretches(args, exclude, row).map((edges) => edges.map(rankOf));
        // Without EXCLUDE it goes on counting outside the frame, so that an offset is from the row itself.
        const upTo = (rank: I32): I32 =>
          stretches
            .map(([start, end]) => (exclude ? rank.max(start).min(end) : rank).sub(start))
            .reduce((a, b) => a.add(b));
        const lengths = stretches.map(([start, end]) => end.sub(start));
        const [count, before, through] = [
          lengths.reduce((a, b) => a.add(b)),
          upTo(rankOf(row)),
          upTo(rankOf(row.add(1))),
        ].map((number) => Integer.of(number, NUMBERS));
        const values = readers.map((reader) => reader.read(row));
        const chosen = chooser.choose(fn, { count, before, through }, values);
        const misses = chosen.lt(0).mul(MISSED_BEFORE).or(chosen.ge(count).mul(MISSED_AFTER));
        missed.set(missed.get().or(misses));
        const rankFrom = (i: number, number: I32): I32 =>
          i + 1 === stretches.length
            ? stretches[i][0].add(number)
            : number.lt(lengths[i]).select(stretches[i][0].add(number), rankFrom(i + 1, number.sub(lengths[i])));
        const isMiss = values.reduce((any, { isNull }) => any.or(isNull), misses);
        const rank = isMiss.select(fn.i32(0), rankFrom(0, chosen.toI32()));
        const pick = skipsRows ? args.list.pointer("i32").get(rank) : rank;
        args.picks.pointer("i32").set(row.sub(args.from), isMiss.select(fn.i32(NO_ROW), pick));
      });
      return missed.get();
    },
  });
}
