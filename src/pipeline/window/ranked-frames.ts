/**
 * Quantiles, modes and counts of distinct values over frames that move. The values are sorted once; then each row is counted
 * in when the frame reaches it and out when the frame leaves it.
 */
import { type Address, arena } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { valueReader, vectorOf } from "../../columns/values.js";
import { makeVector, type Vector } from "../../columns/vector.js";
import { present } from "../../common/errors.js";
import { asFloats } from "../../functions/aggregate/collecting.js";
import type { AggregateBinding } from "../../functions/aggregate/definition.js";
import { ColumnBuilder } from "../../kernels/column-builder.js";
import { Integer } from "../../kernels/integer.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { ASCENDING, computeRows } from "../../kernels/runs.js";
import { sortInSteps } from "../../kernels/sort/sort.js";
import { SqlValue } from "../../kernels/sql-value.js";
import { types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { Batch } from "./batch.js";
import type { CallShape } from "./shape.js";

const ROWS_TO_A_STEP = 8192;

/** `change` counts a row in (1) or out (-1). */
type Tally = Readonly<{ change(row: number, by: number): void; result(): Value }>;

/** `order` lists the rows by partition and value, and `ties` marks those in it that equal the one before. */
type Sorted = Readonly<{ rows: number; order: Uint32Array; ties: Uint8Array }>;

const wordsAt = (address: Address, count: number): Uint32Array => new Uint32Array(arena.u32.buffer, address, count);
const zeros = (count: number, region: Region): Uint32Array => wordsAt(allocateZeroed(region, 4 * count), count);

/** For each row, the first place in the order that has its value. */
function valueNumbers({ rows, order, ties }: Sorted, region: Region): Uint32Array {
  const numbers = zeros(rows, region);
  for (let i = 0, first = 0; i < rows; i++) {
    if (!ties[i]) first = i;
    numbers[order[i]] = first;
  }
  return numbers;
}

/** A tree holds the highest count under each node. The leftmost leaf that has it is the smallest of the modes. */
function modeTally(sorted: Sorted, values: Vector, region: Region): Tally {
  const leaves = 2 ** Math.ceil(Math.log2(Math.max(sorted.rows, 1)));
  const [numbers, tree, read] = [valueNumbers(sorted, region), zeros(2 * leaves, region), valueReader(values)];
  return {
    change(row, by) {
      let node = leaves + numbers[row];
      for (tree[node] += by; node > 1; node >>= 1) {
        const highest = Math.max(tree[node], tree[node ^ 1]);
        if (tree[node >> 1] === highest) return;
        tree[node >> 1] = highest;
      }
    },
    result() {
      let node = 1;
      while (node < leaves) node = 2 * node + Number(tree[2 * node] !== tree[1]);
      return read(sorted.order[node - leaves]);
    },
  };
}

function distinctTally(sorted: Sorted, region: Region): Tally {
  const [numbers, counts] = [valueNumbers(sorted, region), zeros(sorted.rows, region)];
  let distinct = 0;
  return {
    change(row, by) {
      const before = counts[numbers[row]];
      counts[numbers[row]] = before + by;
      if (before === 0 || before + by === 0) distinct += by;
    },
    result: () => BigInt(distinct),
  };
}

/** A Fenwick tree counts the frame's rows by their places in the order. */
function rankTally({ rows, order }: Sorted, floats: Address, binding: AggregateBinding, region: Region): Tally {
  const [places, tree] = [zeros(rows, region), zeros(rows + 1, region)];
  const values = arena.f64.subarray(floats / 8, floats / 8 + rows);
  for (let i = 0; i < rows; i++) places[order[i]] = i + 1;
  const { keepsNaN, result } = present(binding.ranking, "ranking");
  const widest = 1 << (31 - Math.clz32(rows));
  const ranked = {
    size: 0,
    at(rank: number): number {
      let place = 0;
      let left = rank | 0;
      for (let step = widest; step > 0; step >>= 1) {
        if (place + step > rows) continue;
        const count = tree[place + step] | 0;
        // All ones if the row lies further on. A branch here would be mispredicted half the time.
        const goesOn = (count - left - 1) >> 31;
        place += step & goesOn;
        left -= count & goesOn;
      }
      return values[order[place]];
    },
  };
  return {
    change(row, by) {
      if (!keepsNaN && Number.isNaN(values[row])) return;
      ranked.size += by;
      for (let node = places[row]; node <= rows; node += node & -node) tree[node] += by;
    },
    result: () => result(ranked),
  };
}

const countsDistinct = ({ site, args }: CallShape): boolean =>
  args.length === 1 && (site.name === "uniqExact" || (site.name === "count" && Boolean(site.distinct)));

const findsMode = ({ site, type }: CallShape): boolean => site.name === "mode" && !site.distinct && type.nullable;

export function canTally(call: CallShape, binding: AggregateBinding): boolean {
  const isWhole = call.start.by === "partition" && call.end.by === "partition";
  return !isWhole && !call.exclude && (Boolean(binding.ranking) || countsDistinct(call) || findsMode(call));
}

/** `stretches` has the first row and the length of each row's frame. */
export function* byTally(
  call: CallShape,
  binding: AggregateBinding,
  batch: Batch,
  stretches: Address,
): Generator<void, Vector> {
  const { rows, from, to, region, places } = batch;
  const [work, scratch] = [Region.open(region.owner), Region.open(region.owner)];
  const given = batch.vector(call.args[0]);
  const columns = call.filter === undefined ? [given] : [given, batch.vector(call.filter)];
  const counted = computeRows("row-counts", types.UInt8, { rows, columns }, work, (fn, [value, filter]) => {
    const passes = value.isNull.not().and(filter?.isTrue() ?? 1);
    return new SqlValue(types.UInt8, Integer.ofFlag(passes), fn.i32(0));
  }).data;
  const values = binding.ranking ? asFloats(given, rows, work) : given;
  const partitions = makeVector(types.UInt32, places.starts("partition"), { range: { min: 0n, max: BigInt(rows) } });
  const ties = work.allocateRows(rows, 1);
  const keys = [partitions, values].map((vector) => ({ ...ASCENDING, vector }));
  const order = wordsAt(yield* sortInSteps(keys, rows, work, { ties }), rows);
  const sorted = { rows, order, ties: arena.u8.subarray(ties, ties + rows) };
  const tally = binding.ranking
    ? rankTally(sorted, values.data, binding, work)
    : findsMode(call)
      ? modeTally(sorted, given, work)
      : distinctTally(sorted, work);
  const [counts, frames] = [arena.u8.subarray(counted, counted + rows), wordsAt(stretches, 2 * rows)];
  let [start, end, inFrame] = [0, 0, 0];
  const change = (first: number, last: number, by: number): void => {
    for (let row = first; row < last; row++) {
      if (!counts[row]) continue;
      inFrame += by;
      tally.change(row, by);
    }
  };
  const resultOf = (row: number): Value => {
    const first = frames[2 * row];
    const last = first + frames[2 * row + 1];
    change(start, Math.min(first, end), -1);
    change(Math.max(last, start), end, -1);
    change(first, Math.min(start, last), 1);
    change(Math.max(end, first), last, 1);
    start = first;
    end = last;
    return inFrame === 0 && call.type.nullable ? null : tally.result();
  };
  const results = new ColumnBuilder(call.type, region);
  for (let first = from; first < to; first += ROWS_TO_A_STEP) {
    const some = Array.from({ length: Math.min(ROWS_TO_A_STEP, to - first) }, (_, i) => resultOf(first + i));
    scratch.reset();
    yield results.append(vectorOf(call.type, some, scratch), some.length);
  }
  work.release();
  scratch.release();
  return results.vector();
}
