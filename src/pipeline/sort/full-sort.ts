import { type Block, sliceBlock } from "../../columns/vector.js";
import { ChunkCollector, type Placement, placeChunk } from "../../kernels/row-store.js";
import { sortableForm, sortInSteps } from "../../kernels/sort/sort.js";
import { selectShare } from "../../kernels/sort/split.js";
import { selectRows } from "../../kernels/vectors.js";
import { CollectingSink } from "../collect.js";
import { defineProcessor, IteratorSource, type LaneContext, Task } from "../processor.js";
import { inBlocks, type KeyColumn, keyVectors } from "./keys.js";

/** A full sort collects its input, places it in whole columns, and has each lane sort one range of the result. */

export const sortSink = defineProcessor(
  "SortingSink",
  ({ keys }: { keys: readonly number[] }, context) => new CollectingSink(keys, context),
);

function* placeChunks(placement: Placement, { lane, lanes }: LaneContext): Generator<void, void> {
  for (let chunk = lane; chunk < placement.chunks.length; chunk += lanes) yield placeChunk(placement, chunk);
}

export const sortPlacing = defineProcessor(
  "ConcatenateChunks",
  (placement: Placement, context) => new Task(placeChunks(placement, context)),
);

type SortConfig = Readonly<{ block: Block; keys: readonly KeyColumn[]; width: number; count: number }>;

const GATHERED_ROWS = 65_536;

/** Gives this lane's range. Lanes that share the work also gather their rows, which one lane would do too slowly. */
function* sortShare({ block, keys, width, count }: SortConfig, context: LaneContext): Generator<void, Block[]> {
  const { lane, lanes, settings } = context;
  const shares = block.rows > settings.max_rows_on_caller_thread ? Math.min(lanes, block.rows) : 1;
  if (lane >= shares || block.rows === 0) return [];
  const [scratch, region] = [context.openRegion(), context.openLastingRegion()];
  const payload = block.columns.slice(0, width);
  if (shares === 1) {
    const order = yield* sortInSteps(keyVectors(keys, block), block.rows, region);
    return [selectRows(payload, order, block.rows, region)];
  }
  const sortable = keyVectors(keys, block).map((key) => ({
    ...key,
    vector: sortableForm(key.vector, block.rows, scratch),
  }));
  const { among, rows } = yield* selectShare(sortable, block.rows, lane, shares, scratch);
  const order = yield* sortInSteps(sortable, rows, scratch, { among });
  const gathered = new ChunkCollector(region, region);
  const sorted = sliceBlock(selectRows(payload, order, rows, scratch), 0, Math.min(rows, count));
  for (const piece of inBlocks(sorted, width, GATHERED_ROWS)) yield gathered.add(piece);
  return gathered.chunks;
}

export const sortTask = defineProcessor(
  "MergeSortingTransform",
  (config: SortConfig, context) => new Task(sortShare(config, context)),
);

type SortedConfig = Readonly<{ blocks: readonly Block[]; count: number }>;

function* sortedBlocks({ blocks, count }: SortedConfig, size: number): Generator<Block> {
  let left = count;
  for (const { rows, columns } of blocks) {
    yield* inBlocks({ rows: Math.min(rows, left), columns }, columns.length, size);
    left -= rows;
  }
}

export const sortedSource = defineProcessor(
  "SortedSource",
  (config: SortedConfig, { settings }) => new IteratorSource(sortedBlocks(config, settings.max_block_size)),
);
