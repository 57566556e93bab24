import { type Address, arena } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Vector } from "../columns/vector.js";
import { hashKeysOf } from "./join/key-coding.js";
import { type Received, runKernel } from "./kernel.js";
import { allocateZeroed } from "./memory.js";
import type { I32 } from "./numbers.js";
import { mixBits } from "./text.js";

export type Partition = Readonly<{ rows: number; selection: Address }>;

export type Dealing = Readonly<{ count: number; seed: number }>;

/** `selection` lists the rows of one partition after another, and `ends` where each partition ends in it. */
export type Dealt = Readonly<{ selection: Address; ends: Address }>;

/**
 * Deals rows out to `count` partitions by a hash of their keys, keeping their order. Equal keys meet whatever forms
 * their vectors have. Another `seed` splits one partition further.
 */
export function dealRows(keys: readonly Vector[], rows: number, { count, seed }: Dealing, region: Region): Dealt {
  const words = hashKeysOf(keys, rows, region);
  const [cursors, selection] = [allocateZeroed(region, 4 * count), region.allocateRows(rows, 4)];
  runKernel({
    key: "partition-rows",
    args: { words, rows, count, seed, cursors, selection },
    emit(fn, args) {
      const [places, ends] = [args.words.pointer("i32"), args.cursors.pointer("i32")];
      fn.forEachRow(args.rows, (row) => {
        const hash = mixBits(places.get(row).toU64().or(args.seed.toU64().shl(32)));
        const partition = hash.shrU(32).mul(args.count.toU64()).shrU(32).toI32();
        places.set(row, partition);
        ends.set(partition, ends.get(partition).add(1));
      });
      const total = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (partition) => {
        const size = ends.get(partition);
        ends.set(partition, total.get());
        total.set(total.get().add(size));
      });
      fn.forEachRow(args.rows, (row) => {
        const partition = places.get(row);
        const place = ends.get(partition);
        args.selection.pointer("i32").set(place, row);
        ends.set(partition, place.add(1));
      });
    },
  });
  return { selection, ends: cursors };
}

export function partitionRows(keys: readonly Vector[], rows: number, dealing: Dealing, region: Region): Partition[] {
  const { selection, ends } = dealRows(keys, rows, dealing, region);
  const endOf = (partition: number): number => (partition < 0 ? 0 : arena.u32[(ends >>> 2) + partition]);
  return Array.from({ length: dealing.count }, (_, i) => ({
    rows: endOf(i) - endOf(i - 1),
    selection: selection + 4 * endOf(i - 1),
  }));
}

/**
 * Chunks that lie end to end, each in the order that `dealRows` gave it. `bounds` has the address of 32-bit numbers for
 * each: 0, and then where each partition ends.
 */
export type DealtChunks = Readonly<{ chunks: number; bounds: Address; count: number }>;

/** The partitions from `from` up to before `to`. */
export type PartitionRange = Readonly<{ from: number; to: number }>;

/** Calls `visit` with the first row and the length of their run in each chunk. */
function forEachRun(args: Received<DealtChunks & PartitionRange>, visit: (first: I32, rows: I32) => void): void {
  const { fn } = args.chunks;
  const firstRow = fn.variable(fn.i32(0));
  fn.forEachRow(args.chunks, (chunk) => {
    const bounds = args.bounds.pointer("i32").get(chunk).pointer("i32");
    const start = bounds.get(args.from);
    visit(firstRow.get().add(start), bounds.get(args.to).sub(start));
    firstRow.set(firstRow.get().add(bounds.get(args.count)));
  });
}

export function partitionSize(dealt: DealtChunks, range: PartitionRange): number {
  return runKernel({
    key: "partition-size",
    args: { ...dealt, ...range },
    emit(fn, args) {
      const total = fn.variable(fn.i32(0));
      forEachRun(args, (_, rows) => total.set(total.get().add(rows)));
      return total.get();
    },
  });
}

export function listPartition(dealt: DealtChunks, range: PartitionRange, region: Region): Partition {
  const rows = partitionSize(dealt, range);
  const selection = region.allocateRows(rows, 4);
  runKernel({
    key: "list-partition",
    args: { ...dealt, ...range, selection },
    emit(fn, args) {
      const next = fn.variable(args.selection);
      forEachRun(args, (first, count) => {
        const out = next.get().pointer("i32");
        fn.forEachRow(count, (i) => out.set(i, first.add(i)));
        next.set(out.addressOf(count));
      });
    },
  });
  return { rows, selection };
}
