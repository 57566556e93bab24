import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { KeyNumbering } from "../../kernels/key-numbering.js";
import { ChunkCollector } from "../../kernels/row-store.js";
import { selectRows } from "../../kernels/vectors.js";
import { layoutOf } from "../../types/layout.js";
import { type Piece, readPieces } from "../collect.js";
import type { LaneContext } from "../processor.js";
import { type SpilledBlock, totalBytes, totalRows } from "../spill.js";
import { type Partitioning, PartitionWriter } from "../spill-partitions.js";
import {
  type BuildShape,
  type BuildSide,
  finishBuild,
  INDEX_BYTES_TO_A_ROW,
  indexRows,
  placeRows,
  planBuild,
} from "./build.js";

/**
 * A build side that does not fit is written in partitions, once its size is known. Each probing lane then writes its
 * own rows in the same partitions, and at the end joins them one by one. Lanes never wait for each other, at the price
 * that each of them indexes every partition.
 */

/** Build rows to index together: a partition, or some of one that is too large. `marks` is as in `Target`. */
export type Batch = Readonly<{ pieces: readonly SpilledBlock[]; marks: Address }>;

const FEWEST_PARTITIONS = 4;
const MOST_PARTITIONS = 512;
/** Partitions are never quite equal. */
const SPARE_ROOM = 1.25;

/** The most that a batch takes: its rows are there twice while they are placed. */
const batchBytes = (bytes: number, rows: number): number => 2 * bytes + rows * INDEX_BYTES_TO_A_ROW;

export function countPartitions(shape: BuildShape, pieces: readonly Piece[], budget: number): number {
  if (shape.keys.length === 0) return 1;
  const spilled = pieces.filter((piece) => "bytes" in piece);
  const fixedWidth = shape.types.reduce((sum, type) => sum + layoutOf(type).width, 0);
  const width = spilled.length > 0 ? totalBytes(spilled) / totalRows(spilled) : 2 * fixedWidth;
  const wanted = Math.ceil((SPARE_ROOM * batchBytes(width, 1) * totalRows(pieces)) / budget);
  return Math.max(FEWEST_PARTITIONS, Math.min(wanted, MOST_PARTITIONS));
}

export const joinPartitioning = (count: number, keysOf: Partitioning["keysOf"]): Partitioning => ({
  count,
  seed: 0,
  keysOf,
});

/** Each lane takes consecutive pieces, so that sorted rows are still in order in each partition. */
export function* partitionPieces(
  shape: BuildShape,
  pieces: readonly Piece[],
  count: number,
  context: LaneContext,
): Generator<void, SpilledBlock[][]> {
  const [first, end] = [0, 1].map((edge) => Math.floor((pieces.length * (context.lane + edge)) / context.lanes));
  const keysOf: Partitioning["keysOf"] = ({ columns }) => shape.keys.map((key) => columns[key]);
  const writer = new PartitionWriter(joinPartitioning(count, keysOf), context);
  for (const block of readPieces(pieces.slice(first, end), shape.types, context.openRegion(), context))
    yield writer.add(block);
  return writer.finish();
}

/** Cuts a partition into batches that each fit the budget. */
export function cutPartition(pieces: readonly SpilledBlock[], budget: number): SpilledBlock[][] {
  const batches: SpilledBlock[][] = [[]];
  let size = 0;
  for (const piece of pieces) {
    const added = batchBytes(piece.bytes, piece.rows);
    if (size > 0 && size + added > budget) {
      batches.push([]);
      size = 0;
    }
    batches[batches.length - 1].push(piece);
    size += added;
  }
  return batches;
}

/** Reads and indexes one batch after another, for one lane. */
export class BatchLoader {
  private readonly shape: BuildShape;
  private readonly region: Region;
  private readonly chunks: Region;
  private readonly scratch: Region;

  constructor(
    shape: BuildShape,
    private readonly context: LaneContext,
  ) {
    this.shape = { ...shape, lanes: 1, filtered: [] };
    [this.region, this.chunks, this.scratch] = [context.openRegion(), context.openRegion(), context.openRegion()];
  }

  /** The result is valid until the next. */
  *load({ pieces }: Batch): Generator<void, BuildSide> {
    const { shape, region, chunks, scratch } = this;
    region.clear();
    const collector = new ChunkCollector(chunks, region, shape.keys);
    // Where one row of a key is as good as all, a key that is too frequent for a batch does no harm.
    const seen = shape.purpose === "presence" ? new KeyNumbering(chunks) : undefined;
    for (const block of readPieces(pieces, shape.types, scratch, this.context)) {
      yield collector.add(seen ? this.freshRows(block, seen) : block);
    }
    const plan = planBuild(shape, collector.chunks, region);
    yield* placeRows(plan, scratch);
    chunks.clear();
    const repeats = yield* indexRows(plan, 0, scratch);
    return finishBuild(shape, plan, !repeats, region);
  }

  release(): void {
    this.region.clear();
  }

  private freshRows({ rows, columns }: Block, seen: KeyNumbering): Block {
    const keys = this.shape.keys.map((key) => columns[key]);
    const { fresh } = seen.number(keys, rows, this.scratch);
    return selectRows(columns, fresh.selection, fresh.rows, this.scratch);
  }
}
