import { arena } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { skipRows, type Vector } from "../../columns/vector.js";
import { type AggregateBinding, isPlainBinding } from "../../functions/aggregate/definition.js";
import { aggregateRanges } from "../../functions/aggregate/ranges.js";
import { emitResult } from "../../functions/aggregate/wiring.js";
import { ColumnBuilder } from "../../kernels/column-builder.js";
import type { Fold, Pick } from "../../kernels/grouping/accumulator.js";
import { selectRows } from "../../kernels/vectors.js";
import { countStretches, listStretches } from "../../kernels/window/frames.js";
import { type Sliding, slide } from "../../kernels/window/sliding.js";
import type { Batch } from "./batch.js";
import { byTally, canTally } from "./ranked-frames.js";
import type { CallShape } from "./shape.js";

/** Aggregates over frames. Those with a small state slide; the others are computed for each frame that differs. */

export const canSlide = (binding: AggregateBinding): boolean =>
  isPlainBinding(binding) && !binding.isWeighted && !binding.isStored;

export function slidingOf(call: CallShape, binding: AggregateBinding, batch: Batch): Sliding {
  return {
    key: `${binding.key} ${call.filter !== undefined}`,
    type: call.type,
    accumulators: binding.accumulators as (Fold | Pick)[],
    args: call.args.map((arg) => batch.vector(arg)),
    filter: call.filter === undefined ? undefined : batch.vector(call.filter),
    finish: (fn, { count, fields }) => emitResult(fn, binding, count, fields.flat()),
  };
}

function bySliding(call: CallShape, binding: AggregateBinding, batch: Batch): Vector {
  const { start, end } = call;
  const { rows, region, surroundings } = batch;
  const longest =
    start.by === "rows" && end.by === "rows" ? Math.max(0, Math.min(end.offset - start.offset + 1, rows)) : rows;
  const frames = {
    isAnchored: start.by === "partition",
    longest,
    beyond: surroundings?.beyond(call),
    ...batch.frames(call),
  };
  return skipRows(slide(slidingOf(call, binding, batch), frames, rows, region), batch.from);
}

/** Frames are taken together until they have about this many rows in all, and then a cancel can be seen. */
const ROWS_TO_A_STEP = 2 ** 20;

const { u32 } = arena;

/** The rows of some frames of several stretches, one frame after another, and where each frame is among them. */
function joinStretches(stretches: number, each: number, count: number, rows: number, region: Region) {
  const [selection, ranges] = [region.allocateRows(rows, 4), region.allocate(8 * count)];
  for (let [frame, written] = [0, 0]; frame < count; frame++) {
    const first = written;
    for (let word = (stretches >>> 2) + 2 * each * frame, left = each; left > 0; word += 2, left--) {
      for (let i = 0; i < u32[word + 1]; i++) u32[(selection >>> 2) + written++] = u32[word] + i;
    }
    u32.set([first, written - first], (ranges >>> 2) + 2 * frame);
  }
  return { selection, ranges };
}

function* byRanges(call: CallShape, binding: AggregateBinding, batch: Batch): Generator<void, Vector> {
  const { rows, from, to, region } = batch;
  const { args, filter } = slidingOf(call, binding, batch);
  const each = countStretches(call.exclude);
  const stretches = region.allocate(8 * each * rows);
  listStretches(batch.frames(call), rows, stretches);
  for (const side of ["start", "end"] as const) if (call[side].by === "partition") batch.needAll(side);
  if (canTally(call, binding)) return yield* byTally(call, binding, batch, stretches);
  const results = new ColumnBuilder(call.type, region);
  const scratch = Region.open(region.owner);
  for (let [first, end] = [from, from]; first < to; first = end) {
    let work = 0;
    for (; end < to && (work < ROWS_TO_A_STEP || continues(stretches, each, end)); end++) {
      if (end > first && continues(stretches, each, end)) continue;
      for (let i = 0; i < each; i++) work += u32[(stretches >>> 2) + 2 * (each * end + i) + 1];
    }
    const [count, own] = [end - first, stretches + 8 * each * first];
    scratch.reset();
    if (each === 1) {
      results.append(aggregateRanges(binding, { rows, args, filter }, { count, ranges: own }, scratch), count);
    } else {
      const { selection, ranges } = joinStretches(own, each, count, work, scratch);
      const { columns } = selectRows(filter ? [...args, filter] : args, selection, work, scratch);
      const input = { rows: work, args: columns.slice(0, args.length), filter: columns[args.length] };
      results.append(aggregateRanges(binding, input, { count, ranges }, scratch), count);
    }
    yield;
  }
  scratch.release();
  return results.vector();
}

/** Whether a row's frame starts where that of the row before does, so that its aggregate can go on from there. */
function continues(stretches: number, each: number, row: number): boolean {
  const word = (stretches >>> 2) + 2 * row;
  return each === 1 && row > 0 && u32[word] === u32[word - 2];
}

export function* computeAggregate(call: CallShape, binding: AggregateBinding, batch: Batch): Generator<void, Vector> {
  return canSlide(binding) ? bySliding(call, binding, batch) : yield* byRanges(call, binding, batch);
}
