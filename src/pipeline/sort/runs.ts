import { arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import { BlockBuilder } from "../../kernels/column-builder.js";
import { placeChunk, planPlacement } from "../../kernels/row-store.js";
import { sortInSteps } from "../../kernels/sort/sort.js";
import { selectRows } from "../../kernels/vectors.js";
import type { DataType } from "../../types/data-type.js";
import { breathing, type LaneContext } from "../processor.js";
import { laneBudget, readBlock, type SpilledBlock, spillInPieces, totalRows } from "../spill.js";
import { type KeyColumn, keyVectors } from "./keys.js";

/**
 * A sort that does not fit writes sorted runs, in small pieces, and keeps each piece's first keys. The merge reads all
 * pieces in the order of those. After any of them, no row to come sorts before its first, so what has been read is
 * sorted and given up to there. At most a piece of each run is left over.
 */

export type SortShape = Readonly<{ types: readonly DataType[]; keys: readonly KeyColumn[] }>;

/** `firsts` has the keys of the first row of each piece. */
export type Runs = Readonly<{ pieces: readonly SpilledBlock[]; firsts: Block; count: number }>;

const clamp = (bytes: number, least: number, most: number): number => Math.max(least, Math.min(bytes, most));
const keyTypes = ({ types, keys }: SortShape): DataType[] => keys.map(({ position }) => types[position]);

export class RunWriter {
  private readonly pieces: SpilledBlock[] = [];
  private readonly firsts: BlockBuilder;
  private readonly region: Region;
  private readonly scratch: Region;
  private count = 0;

  constructor(
    private readonly shape: SortShape,
    private readonly context: LaneContext,
  ) {
    this.firsts = new BlockBuilder(keyTypes(shape), context.openLastingRegion());
    [this.region, this.scratch] = [context.openRegion(), context.openRegion()];
  }

  *write(chunks: readonly Block[]): Generator<void, void> {
    const { shape, context, region, scratch } = this;
    const placement = planPlacement(shape.types, chunks, region);
    for (const chunk of chunks.keys()) yield placeChunk(placement, chunk);
    const { block } = placement;
    const order = yield* sortInSteps(keyVectors(shape.keys, block), block.rows, region);
    const sorted = selectRows(block.columns, order, block.rows, region);
    const keys = { rows: block.rows, columns: shape.keys.map(({ position }) => sorted.columns[position]) };
    const pieceBytes = clamp(laneBudget(context, context.lanes / 2048), 2 ** 12, 2 ** 18);
    let first = 0;
    for (const piece of spillInPieces(context, sorted, pieceBytes, scratch)) {
      this.pieces.push(piece);
      yield this.firsts.append(sliceBlock(keys, first, 1));
      first += piece.rows;
    }
    this.count++;
    region.clear();
  }

  finish(): Runs {
    return { pieces: this.pieces, firsts: this.firsts.block(), count: this.count };
  }
}

function* inMergeOrder(shape: SortShape, runs: readonly Runs[], region: Region): Generator<void, SpilledBlock[]> {
  const firsts = new BlockBuilder(keyTypes(shape), region);
  for (const each of runs) firsts.append(each.firsts);
  const keys = shape.keys.map((key, position) => ({ ...key, position }));
  const order = yield* sortInSteps(keyVectors(keys, firsts.block()), firsts.rows, region);
  const pieces = runs.flatMap((each) => each.pieces);
  return pieces.map((_, i) => pieces[arena.u32[(order >>> 2) + i]]);
}

/** All rows of the runs in order, in blocks of any size. */
export function* mergeRuns(shape: SortShape, runs: readonly Runs[], context: LaneContext): Generator<Block> {
  const scratch = context.openRegion();
  let [region, spare] = [context.openRegion(), context.openRegion()];
  const pieces = yield* breathing(inMergeOrder(shape, runs, region));
  const batchBytes = clamp(laneBudget(context, context.lanes / 128), 2 ** 14, 2 ** 22);
  let leftOver: Block | undefined;
  for (let next = 0; next < pieces.length; ) {
    const [first, carried] = [next, leftOver?.rows ?? 0];
    // Reading at least as much as is left over keeps the rows that are sorted twice to a half.
    for (let [bytes, rows] = [0, 0]; next < pieces.length && (bytes < batchBytes || rows < carried); next++) {
      bytes += pieces[next].bytes;
      rows += pieces[next].rows;
    }
    const batch = pieces.slice(first, next);
    const rows = carried + totalRows(batch);
    const builder = new BlockBuilder(shape.types, spare);
    for (const column of builder.columns) column.reserve(rows);
    if (leftOver) builder.append(leftOver);
    region.clear();
    [region, spare] = [spare, region];
    for (const piece of batch) {
      scratch.reset();
      builder.append(readBlock(context, piece, shape.types, scratch));
    }
    const block = builder.block();
    const order = yield* breathing(sortInSteps(keyVectors(shape.keys, block), rows, region));
    const sorted = selectRows(block.columns, order, rows, region);
    const lastFirstRow = rows - pieces[next - 1].rows;
    const places = arena.u32.subarray(order >>> 2, (order >>> 2) + rows);
    const ready = next < pieces.length ? places.indexOf(lastFirstRow) + 1 : rows;
    yield sliceBlock(sorted, 0, ready);
    leftOver = sliceBlock(sorted, ready, rows - ready);
  }
}
