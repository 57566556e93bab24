import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { BlockBuilder } from "../../kernels/column-builder.js";
import { numberAt } from "../../kernels/window/places.js";
import { type Beyond, type Stored, summarize } from "../../kernels/window/sliding.js";
import { mostSummaryBytes } from "../../kernels/window/summaries.js";
import { breathing, type LaneContext } from "../processor.js";
import { readBlock, type SpilledBlock, totalRows } from "../spill.js";
import { canSlide, slidingOf } from "./aggregates.js";
import { Batch } from "./batch.js";
import { type BoundCall, evaluateBatch } from "./evaluator.js";
import { groupsOutside } from "./functions.js";
import type { CallShape, WindowShape } from "./shape.js";

/**
 * A partition that does not fit is on disk in pieces, and is computed a few at a time, with a margin of their neighbours.
 * Where a result turns out to depend on more, the margin doubles. An aggregate over an unbounded frame needs no margin:
 * a first pass stores its summary of each piece.
 */

const PIECES_TO_A_BATCH = 6;

type Summarized = Readonly<{ list: Address; stride: number }>;

export class LargePartitions {
  private readonly summaries: Region;
  private readonly scratch: Region;

  constructor(
    private readonly shape: WindowShape,
    private readonly calls: readonly BoundCall[],
    private readonly region: Region,
    private readonly context: LaneContext,
  ) {
    [this.summaries, this.scratch] = [context.openRegion(), context.openRegion()];
  }

  /** Blocks of any size. */
  *evaluate(pieces: readonly SpilledBlock[]): Generator<Block> {
    const summarized = yield* breathing(this.summarize(pieces));
    const firstRows = [0];
    for (const [i, { rows }] of pieces.entries()) firstRows.push(firstRows[i] + rows);
    const margins = { start: 1, end: 1 };
    let groupsBeforeLast = 0;
    for (let next = 0; next < pieces.length; ) {
      const stop = Math.min(pieces.length, next + Math.max(PIECES_TO_A_BATCH, margins.start, margins.end));
      const [first, end] = [Math.max(0, next - margins.start), Math.min(pieces.length, stop + margins.end)];
      const batch: Batch = new Batch(this.shape, this.read(pieces.slice(first, end)), this.region, {
        from: firstRows[next] - firstRows[first],
        to: firstRows[stop] - firstRows[first],
        rowsBefore: firstRows[first],
        rowsAfter: firstRows[pieces.length] - firstRows[end],
        groupsBeforeLast,
        beyond: (call) => beyondOf(call, summarized.get(call), [0, first], [end, pieces.length]),
      });
      const result = yield* breathing(evaluateBatch(this.shape, this.calls, batch));
      for (const side of ["start", "end"] as const) if (batch.lacks[side]) margins[side] *= 2;
      if (batch.lacks.start || batch.lacks.end) continue;
      groupsBeforeLast = groupsOutside(batch) + numberAt(batch.places.groups(), batch.to - 1);
      next = stop;
      yield result;
    }
  }

  private read(pieces: readonly SpilledBlock[]): Block {
    const { shape, region, scratch, context } = this;
    region.clear();
    const builder = new BlockBuilder(shape.types, region);
    for (const column of builder.columns) column.reserve(totalRows(pieces));
    for (const piece of pieces) {
      scratch.reset();
      builder.append(readBlock(context, piece, shape.types, scratch));
    }
    return builder.block();
  }

  private *summarize(pieces: readonly SpilledBlock[]): Generator<void, Map<CallShape, Summarized>> {
    const { shape, summaries, scratch, context } = this;
    const unbounded = this.calls.flatMap(({ call, binding }) =>
      !("kind" in binding) && canSlide(binding) && [call.start.by, call.end.by].includes("partition")
        ? [{ call, binding }]
        : [],
    );
    summaries.reset();
    const lists = unbounded.map(({ binding }) => {
      const stride = mostSummaryBytes(binding.accumulators);
      return { stride, list: summaries.allocate(stride * pieces.length) };
    });
    for (const [i, piece] of unbounded.length > 0 ? pieces.entries() : []) {
      scratch.reset();
      const batch = new Batch(shape, readBlock(context, piece, shape.types, scratch), scratch);
      for (const [j, { call, binding }] of unbounded.entries()) {
        summarize(slidingOf(call, binding, batch), batch.rows, lists[j].list + i * lists[j].stride, summaries);
      }
      yield;
    }
    return new Map(unbounded.map(({ call }, j) => [call, lists[j]]));
  }
}

type Pieces = readonly [first: number, end: number];

function beyondOf(
  { start, end }: CallShape,
  known: Summarized | undefined,
  before: Pieces,
  after: Pieces,
): Beyond | undefined {
  if (!known) return undefined;
  const stored = ([first, stop]: Pieces, isInFrame: boolean): Stored => [
    known.list + first * known.stride,
    known.list + (isInFrame ? stop : first) * known.stride,
  ];
  return { before: stored(before, start.by === "partition"), after: stored(after, end.by === "partition") };
}
