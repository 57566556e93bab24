import type { Region } from "../../columns/region.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import { ChunkCollector, type Placement, placeChunk } from "../../kernels/row-store.js";
import { SORT_BYTES_TO_A_ROW, sortableForm, sortInSteps } from "../../kernels/sort/sort.js";
import { selectShare } from "../../kernels/sort/split.js";
import { selectRows } from "../../kernels/vectors.js";
import { type Collected, CollectingSink } from "../collect.js";
import { defineProcessor, IteratorSource, type LaneContext, Task } from "../processor.js";
import { inBlocks, keyVectors } from "./keys.js";
import { mergeRuns, type Runs, RunWriter, type SortShape } from "./runs.js";

/** A full sort collects its input, places it in whole columns, and has each lane sort one range of the result. */

export type SortCollected = Collected & { runs?: Runs };

export class SortSink extends CollectingSink<{ runs?: Runs }> {
  private writer: RunWriter | undefined;

  constructor(
    protected readonly shape: SortShape,
    context: LaneContext,
  ) {
    super(
      {
        keys: shape.keys.map(({ position }) => position),
        threshold: context.settings.max_bytes_before_external_sort,
        toCome: ({ rows, placed, heap }) => placed + heap + rows * (SORT_BYTES_TO_A_ROW + 4 * context.lanes),
      },
      context,
      {},
    );
  }

  protected override passesThrough(): boolean {
    return false;
  }

  protected override *spill(chunks: readonly Block[]): Generator<unknown> {
    this.writer ??= new RunWriter(this.shape, this.context);
    yield* this.writer.write(chunks);
    this.extra.runs = this.writer.finish();
  }
}

export const sortSink = defineProcessor("SortingSink", (shape: SortShape, context) => new SortSink(shape, context));

/** Without a placement, the rows that each sink still holds become one more run. */
type PlacingConfig = Readonly<{ shape: SortShape; placement?: Placement; unspilled: readonly (readonly Block[])[] }>;

function* placeChunks({ shape, placement, unspilled }: PlacingConfig, context: LaneContext): Generator<void, Runs[]> {
  const { lane, lanes } = context;
  if (placement) {
    for (let chunk = lane; chunk < placement.chunks.length; chunk += lanes) yield placeChunk(placement, chunk);
    return [];
  }
  const writer = new RunWriter(shape, context);
  for (let sink = lane; sink < unspilled.length; sink += lanes) yield* writer.write(unspilled[sink]);
  return [writer.finish()];
}

export const sortPlacing = defineProcessor(
  "ConcatenateChunks",
  (config: PlacingConfig, context) => new Task(placeChunks(config, context)),
);

/** The rows to sort: whole columns in memory, or else runs on disk. The first `width` columns are given. */
export type SortInput = Readonly<{ shape: SortShape; width: number; block?: Block; runs: readonly Runs[] }>;

/** This lane's range of the sorted rows, under a selection. */
function* sortShare({ shape, width }: SortInput, block: Block, region: Region, context: LaneContext) {
  const { lane, lanes, settings } = context;
  const shares = block.rows > settings.max_rows_on_caller_thread ? Math.min(lanes, block.rows) : 1;
  if (lane >= shares || block.rows === 0) return undefined;
  const [payload, keys] = [block.columns.slice(0, width), keyVectors(shape.keys, block)];
  if (shares === 1) return selectRows(payload, yield* sortInSteps(keys, block.rows, region), block.rows, region);
  const sortable = keys.map((key) => ({ ...key, vector: sortableForm(key.vector, block.rows, region) }));
  const { among, rows } = yield* selectShare(sortable, block.rows, { index: lane, count: shares }, region);
  return selectRows(payload, yield* sortInSteps(sortable, rows, region, { among }), rows, region);
}

const GATHERED_ROWS = 65_536;

/** Lanes that share the work also gather their rows, which one lane would do too slowly. */
function* sortAndGather(input: SortInput, count: number, context: LaneContext): Generator<void, Block[]> {
  const { block, width } = input;
  if (!block) return [];
  const [scratch, region] = [context.openLastingRegion(), context.openLastingRegion()];
  const sorted = yield* sortShare(input, block, scratch, context);
  if (!sorted || sorted.rows === block.rows) return sorted ? [sorted] : [];
  const gathered = new ChunkCollector(region, region);
  const wanted = sliceBlock(sorted, 0, Math.min(sorted.rows, count));
  for (const piece of inBlocks(wanted, width, GATHERED_ROWS)) yield gathered.add(piece);
  scratch.clear();
  return gathered.chunks;
}

export const sortTask = defineProcessor(
  "MergeSortingTransform",
  ({ input, count }: { input: SortInput; count: number }, context) => new Task(sortAndGather(input, count, context)),
);

/** With `endsGroup`, no later block has a row that ties with the last one in the keys that the rows are grouped by. */
export type SortedBlock = Block & Readonly<{ endsGroup?: boolean }>;

function* firstRowsOf(
  blocks: Iterable<Block>,
  width: number,
  count: number,
  size: number,
  areGroups: boolean,
): Generator<SortedBlock> {
  let left = count;
  for (const { rows, columns } of blocks) {
    if (rows === 0) yield { rows, columns };
    let given = 0;
    for (const piece of inBlocks({ rows: Math.min(rows, left), columns }, width, size)) {
      given += piece.rows;
      yield areGroups && given === rows ? { ...piece, endsGroup: true } : piece;
    }
    left -= rows;
    if (left <= 0) return;
  }
}

/** With `areGroups`, no group has rows in two of the `sorted` blocks. */
export function sourceOf(
  { shape, runs, width }: SortInput,
  sorted: Iterable<Block>,
  count: number,
  context: LaneContext,
  areGroups = false,
) {
  const merges = runs.length > 0 && context.lane === 0;
  const blocks = merges ? mergeRuns(shape, runs, context) : sorted;
  const source = new IteratorSource(
    firstRowsOf(blocks, width, count, context.settings.max_block_size, areGroups && !merges),
  );
  source.details.method = runs.length > 0 ? "external merge" : "radix sort";
  if (merges) source.details.batches = runs.reduce((sum, each) => sum + each.count, 0);
  return source;
}

export const sortedSource = defineProcessor(
  "SortedSource",
  ({ input, blocks, count }: { input: SortInput; blocks: readonly Block[]; count: number }, context) =>
    sourceOf(input, blocks, count, context),
);
