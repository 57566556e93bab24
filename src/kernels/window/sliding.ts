import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import type { DataType } from "../../types/data-type.js";
import type { KernelBuilder } from "../builder.js";
import type { Fold, Pick } from "../grouping/accumulator.js";
import { runKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import type { SqlValue } from "../sql-value.js";
import { Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";
import { countStretches, emitStretches, type Frames, type Stretch } from "./frames.js";
import { writeResults } from "./results.js";
import { mostSummaryBytes, Summaries, type Summary } from "./summaries.js";

/** An aggregate whose state is a few scalars, and its rows. `key` says all that its code depends on. */
export type Sliding = Readonly<{
  key: string;
  type: DataType;
  accumulators: readonly (Fold | Pick)[];
  args: readonly Vector[];
  filter: Vector | undefined;
  finish(fn: KernelBuilder, summary: Summary): SqlValue;
}>;

/** Summaries of pieces of a partition, from `summarize`: those from one address to before another. */
export type Stored = readonly [first: Address, end: Address];

/** For a partition that is not all at hand: the rows before and after those that are, if the frame has them all. */
export type Beyond = Readonly<{ before: Stored; after: Stored }>;

const ROWS_AT_HAND = 2n ** 32n - 1n;
const ROWS_ON_DISK = 2n ** 48n;

const vectorsOf = ({ args, filter }: Sliding): readonly Vector[] => (filter ? [...args, filter] : args);

function summariesOf(
  fn: KernelBuilder,
  { accumulators, args }: Sliding,
  readers: readonly VectorReader[],
  rows: bigint,
): Summaries {
  return new Summaries(fn, accumulators, readers.slice(0, args.length), readers[args.length], rows);
}

/** Stores the summary of all the rows at `to`. Its strings are copied to `heap`. */
export function summarize(sliding: Sliding, rows: number, to: Address, heap: Region): void {
  runKernel({
    key: `window-summarize ${sliding.key}`,
    vectors: vectorsOf(sliding),
    args: { rows, to, heap: heap.address },
    emit(fn, args, readers) {
      const summaries = summariesOf(fn, sliding, readers, ROWS_ON_DISK);
      const total = summaries.variable();
      fn.forEachRow(args.rows, (row) => total.set(summaries.combine(total.get(), summaries.ofRow(row))));
      const { count, fields } = total.get();
      const kept = fields.map((own) => own.map((value) => (value instanceof Text ? value.copyInto(args.heap) : value)));
      summaries.store(args.to, { count, fields: kept });
    },
  });
}

/**
 * Gives the function from a stretch of rows to its summary. While stretches only move forward, each row is combined
 * twice at most, with no need to take one out again: the rows after `middle` are kept as one summary, and for those
 * before it `stack` has the summary from each row up to there. When the start passes `middle`, that moves to the end.
 */
function emitSlider(fn: KernelBuilder, summaries: Summaries, stack: I32 | undefined): (stretch: Stretch) => Summary {
  const [knownStart, middle, knownEnd] = [0, 1, 2].map(() => fn.variable(fn.i32(0)));
  const [back, front] = [summaries.variable(), summaries.variable()];
  const restartAt = (row: I32): void => {
    middle.set(row);
    knownEnd.set(row);
    back.set(summaries.empty);
  };
  return ([start, end]) => {
    fn.when(start.geU(knownEnd.get()).or(start.ltU(knownStart.get())).or(end.ltU(knownEnd.get())), () =>
      restartAt(start),
    );
    knownStart.set(start);
    if (stack) {
      fn.when(start.gtU(middle.get()), () => {
        front.set(summaries.empty);
        fn.forEachRow(end.sub(start), (depth) => {
          front.set(summaries.combine(summaries.ofRow(end.sub(1).sub(depth)), front.get()));
          summaries.store(stack.add(depth.mul(summaries.bytes)), front.get());
        });
        restartAt(end);
      });
    }
    fn.forRange(knownEnd.get(), end, (row) => back.set(summaries.combine(back.get(), summaries.ofRow(row))));
    knownEnd.set(end);
    if (!stack) return back.get();
    front.set(back.get());
    fn.when(start.ltU(middle.get()), () => {
      const stored = summaries.load(stack.add(middle.get().sub(1).sub(start).mul(summaries.bytes)));
      front.set(summaries.combine(stored, back.get()));
    });
    return front.get();
  };
}

export type SlidingFrames = Frames &
  Readonly<{
    /** Whether every frame starts where its partition does. */
    isAnchored: boolean;
    /** No frame has more rows. */
    longest: number;
    beyond?: Beyond;
  }>;

/** The aggregate of each row's frame. */
export function slide(sliding: Sliding, frames: SlidingFrames, rows: number, region: Region): Vector {
  const { exclude, isAnchored, longest, beyond } = frames;
  const stride = mostSummaryBytes(sliding.accumulators);
  // Of the stretches that EXCLUDE TIES leaves, the middle one has one row at most.
  const needsStack = (i: number): boolean => (i === 0 ? !isAnchored : i + 1 === countStretches(exclude));
  const stacks = Array.from({ length: countStretches(exclude) }, (_, i) =>
    needsStack(i) ? region.allocate(longest * stride) : NONE,
  );
  return writeResults(
    {
      key: `window-slide ${sliding.key} ${exclude} ${isAnchored} ${Boolean(beyond)}`,
      vectors: vectorsOf(sliding),
      args: { stacks, stored: beyond ? [...beyond.before, ...beyond.after] : [], ...frames.arrays },
      open(fn, args, readers) {
        const summaries = summariesOf(fn, sliding, readers, beyond ? ROWS_ON_DISK : ROWS_AT_HAND);
        const sliders = args.stacks.map((stack, i) => emitSlider(fn, summaries, needsStack(i) ? stack : undefined));
        const total = (first: I32, end: I32): Summary[] => {
          if (!beyond) return [];
          const sum = summaries.variable();
          fn.forRange(first, end, (at) => sum.set(summaries.combine(sum.get(), summaries.load(at))), stride);
          return [sum.get()];
        };
        const [before, after] = [0, 2].map((i) => total(args.stored[i], args.stored[i + 1]));
        return (row) => {
          const parts = emitStretches(args, exclude, row).map((stretch, i) => sliders[i](stretch));
          return sliding.finish(
            fn,
            [...before, ...parts, ...after].reduce((a, b) => summaries.combine(a, b)),
          );
        };
      },
    },
    sliding.type,
    rows,
    region,
  );
}
