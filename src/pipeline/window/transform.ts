import type { Region } from "../../columns/region.js";
import { type Block, sliceBlock, type Vector } from "../../columns/vector.js";
import { copyBlock } from "../../kernels/column-builder.js";
import { ChunkCollector, placeChunk, planPlacement } from "../../kernels/row-store.js";
import { countLastRun, countLike } from "../../kernels/sort/equal-runs.js";
import { breathing, defineProcessor, EMPTY_BLOCK, type LaneContext, Transform } from "../processor.js";
import type { SortedBlock } from "../sort/full-sort.js";
import { inBlocks } from "../sort/keys.js";
import { laneBudget, mustSpill, type SpilledBlock, spillInPieces } from "../spill.js";
import { Batch } from "./batch.js";
import { type BoundCall, bindCalls, evaluateBatch } from "./evaluator.js";
import { LargePartitions } from "./large-partition.js";
import type { WindowShape } from "./shape.js";

/** About what a row takes while it is computed: for its place, and for each call. */
const [PLACE_BYTES, CALL_BYTES] = [24, 32];
const LARGEST_PIECE_BYTES = 2 ** 20;

/**
 * Takes sorted blocks. The partitions that lie within one are computed where they are. Only the last of each block is
 * copied, to wait for the rest of its rows.
 */
class WindowTransform extends Transform {
  private readonly calls: readonly BoundCall[];
  private readonly region: Region;
  private readonly chunks: Region;
  private readonly heap: Region;
  private readonly keyRegion: Region;
  private waiting: ChunkCollector;
  private waitingKey: readonly Vector[] | undefined;
  private spilled: SpilledBlock[] = [];
  private large: LargePartitions | undefined;

  constructor(
    private readonly shape: WindowShape,
    private readonly context: LaneContext,
  ) {
    super();
    this.calls = bindCalls(shape);
    [this.region, this.chunks, this.heap, this.keyRegion] = [0, 1, 2, 3].map(() => context.openRegion());
    this.waiting = new ChunkCollector(this.chunks, this.heap);
  }

  protected *transform(block: SortedBlock): Generator<Block> {
    const { rows } = block;
    const keys = { rows, columns: this.shape.partition.map((position) => block.columns[position]) };
    this.region.reset();
    const head = this.waitingKey ? countLike(this.waitingKey, keys.columns, rows, this.region) : 0;
    yield* this.hold(sliceBlock(block, 0, head));
    if (head === rows && !block.endsGroup) return;
    yield* this.flush();
    if (block.endsGroup) {
      this.waitingKey = undefined;
      if (head < rows) yield* this.evaluate(sliceBlock(block, head, rows - head));
      return;
    }
    const tail = rows - countLastRun(keys.columns, rows, this.region);
    if (tail > head) yield* this.evaluate(sliceBlock(block, head, tail - head));
    this.keyRegion.reset();
    this.waitingKey = copyBlock(sliceBlock(keys, tail, 1), this.keyRegion).columns;
    yield* this.hold(sliceBlock(block, tail, rows - tail));
  }

  /** Computes the partition that is waiting. */
  protected override *flush(): Generator<Block> {
    const { shape, calls, region, context, waiting } = this;
    if (this.spilled.length > 0) {
      yield* this.spillWaiting();
      this.large ??= new LargePartitions(shape, calls, region, context);
      for (const result of this.large.evaluate(this.spilled.splice(0))) yield* this.give(result);
    } else if (waiting.chunks.length === 1) {
      yield* this.evaluate(waiting.chunks[0]);
    } else if (waiting.rows > 0) {
      const placement = planPlacement(shape.types, waiting.chunks, this.heap);
      for (const chunk of waiting.chunks.keys()) {
        placeChunk(placement, chunk);
        yield EMPTY_BLOCK;
      }
      this.chunks.reset();
      yield* this.evaluate(placement.block);
    }
    this.dropWaiting();
  }

  private *evaluate(block: Block): Generator<Block> {
    this.region.reset();
    yield* this.give(
      yield* breathing(evaluateBatch(this.shape, this.calls, new Batch(this.shape, block, this.region))),
    );
  }

  private *give(block: Block): Generator<Block> {
    if (block.rows === 0) yield block;
    else yield* inBlocks(block, block.columns.length, this.context.settings.max_block_size);
  }

  private *hold(block: Block): Generator<Block> {
    const { context, waiting, chunks, heap, calls } = this;
    waiting.add(block);
    const held = chunks.bytesHeld + heap.bytesHeld;
    const toCome = chunks.bytesHeld + waiting.rows * (PLACE_BYTES + CALL_BYTES * calls.length);
    const isTooLarge =
      this.spilled.length > 0
        ? held > this.pieceBytes
        : waiting.chunks.length > 1 &&
          mustSpill(context, { held, toCome }, context.settings.max_bytes_before_external_sort);
    if (isTooLarge) yield* this.spillWaiting();
  }

  private get pieceBytes(): number {
    return Math.min(laneBudget(this.context, 1 / 256), LARGEST_PIECE_BYTES);
  }

  private *spillWaiting(): Generator<Block> {
    for (const chunk of this.waiting.chunks) {
      for (const piece of spillInPieces(this.context, chunk, this.pieceBytes, this.region)) {
        this.spilled.push(piece);
        yield EMPTY_BLOCK;
      }
    }
    this.dropWaiting();
  }

  private dropWaiting(): void {
    this.chunks.clear();
    this.heap.clear();
    this.waiting = new ChunkCollector(this.chunks, this.heap);
  }
}

export const windowTransform = defineProcessor(
  "WindowTransform",
  (shape: WindowShape, context) => new WindowTransform(shape, context),
);
