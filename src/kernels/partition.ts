import { type Address, arena } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Vector } from "../columns/vector.js";
import { hashKeysOf } from "./join/key-coding.js";
import { runKernel } from "./kernel.js";
import { allocateZeroed } from "./memory.js";
import { mixBits } from "./text.js";

export type Partition = Readonly<{ rows: number; selection: Address }>;

/**
 * Deals rows out to `count` partitions by a hash of their keys, keeping their order. Equal keys meet whatever forms
 * their vectors have. Another `seed` splits one partition further.
 */
export function partitionRows(
  keys: readonly Vector[],
  rows: number,
  { count, seed }: Readonly<{ count: number; seed: number }>,
  region: Region,
): Partition[] {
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
  const endOf = (partition: number): number => (partition < 0 ? 0 : arena.u32[(cursors >>> 2) + partition]);
  return Array.from({ length: count }, (_, i) => ({
    rows: endOf(i) - endOf(i - 1),
    selection: selection + 4 * endOf(i - 1),
  }));
}
