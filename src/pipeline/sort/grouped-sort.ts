/**
 * A sort that need only bring together the rows that tie in its first keys, as a window's does. Its sinks deal rows
 * into buckets by a hash of those keys, and lanes then sort one bucket at a time, in the cache.
 */
import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, makeVector, type Vector } from "../../columns/vector.js";
import { copyBlock } from "../../kernels/column-builder.js";
import { KeyNumbering } from "../../kernels/key-numbering.js";
import { allocateZeroed, copyBytes } from "../../kernels/memory.js";
import {
  type DealtChunks,
  dealRows,
  listPartition,
  type PartitionRange,
  partitionSize,
} from "../../kernels/partition.js";
import { ROWS_IN_CACHE } from "../../kernels/prefetch.js";
import { levelsOf } from "../../kernels/sort/normalize.js";
import { type SortVector, sortableForm, sortInSteps } from "../../kernels/sort/sort.js";
import { selectRows } from "../../kernels/vectors.js";
import { isNested, types } from "../../types/data-type.js";
import { breathing, defineProcessor, type LaneContext } from "../processor.js";
import { type SortCollected, type SortInput, SortSink, sourceOf } from "./full-sort.js";
import { inBlocks, keyVectors } from "./keys.js";
import type { SortShape } from "./runs.js";

const [ROWS_TO_A_BUCKET, MOST_ROWS_TOGETHER] = [32_000, 40_000];
const [BUCKETS_TO_A_LANE, MOST_BUCKETS] = [16, 1024];
/** Keys that fit this many bits are sorted as they are. Numbering them would save no pass. */
const NARROW_BITS = 24;
/** Each lane ranks a dictionary's entries if the rows are this many times more. */
const ROWS_TO_A_RANKED_ENTRY = 32;
const ROWS_NUMBERED_AT_ONCE = 32_768;

export function bucketsFor(expectedRows: number, lanes: number): number {
  const wanted = Math.ceil(expectedRows / ROWS_TO_A_BUCKET);
  return lanes === 1 && wanted <= 2 ? 1 : Math.min(Math.max(wanted, BUCKETS_TO_A_LANE * lanes), MOST_BUCKETS);
}

/** Rows are dealt by the first `grouped` keys. */
export type Bucketing = Readonly<{ grouped: number; buckets: number }>;

/** `bounds` are those of `DealtChunks`. */
type DealtCollected = SortCollected & Readonly<{ bounds: readonly Address[] }>;

class DealingSink extends SortSink {
  private readonly bounds: Address[] = [];
  private readonly boundsRegion: Region;

  constructor(
    private readonly bucketing: Bucketing,
    shape: SortShape,
    context: LaneContext,
  ) {
    super(shape, context);
    this.boundsRegion = context.openLastingRegion();
  }

  protected override consume(block: Block): void {
    const { grouped, buckets } = this.bucketing;
    if (buckets === 1 || this.extra.runs) {
      super.consume(block);
      return;
    }
    const { scratch } = this;
    scratch.reset();
    const positions = this.shape.keys.map(({ position }) => position);
    // Keys are read again and again, so each bucket gets its own strings unless their dictionary stays in the cache.
    const columns = block.columns.map((vector, i) =>
      positions.includes(i) && (vector.dictionary?.size ?? 0) > ROWS_IN_CACHE
        ? copyBlock({ rows: block.rows, columns: [vector] }, scratch).columns[0]
        : vector,
    );
    const keys = positions.slice(0, grouped).map((position) => columns[position]);
    const { selection, ends } = dealRows(keys, block.rows, { count: buckets, seed: 0 }, scratch);
    const bounds = this.boundsRegion.allocate(4 * (buckets + 1));
    arena.u32[bounds >>> 2] = 0;
    copyBytes(bounds + 4, ends, 4 * buckets);
    this.bounds.push(bounds);
    super.consume(selectRows(columns, selection, block.rows, scratch));
  }

  protected override finish(): DealtCollected {
    return { ...super.finish(), bounds: this.bounds };
  }
}

export const dealingSink = defineProcessor(
  "SortingSinkByPartition",
  ({ bucketing, shape }: { bucketing: Bucketing; shape: SortShape }, context) =>
    new DealingSink(bucketing, shape, context),
);

/** Lanes take the buckets in `order`, counting at `cursor`. */
type Buckets = Readonly<{ dealt: DealtChunks; order: readonly PartitionRange[]; cursor: Address }>;

/** Small neighbours are taken as one. The largest come first, so that no lane is left with one of those at the end. */
export function planBuckets(
  lanes: readonly SortCollected[],
  count: number,
  readers: number,
  region: Region,
): Buckets | undefined {
  const all = (lanes as readonly DealtCollected[]).flatMap(({ bounds }) => bounds);
  if (all.length === 0) return undefined;
  const dealt = { chunks: all.length, bounds: region.allocateRows(all.length, 4), count };
  arena.u32.set(all, dealt.bounds >>> 2);
  const enough = Math.min(MOST_ROWS_TOGETHER, partitionSize(dealt, { from: 0, to: count }) / (2 * readers));
  const order: { from: number; to: number; rows: number }[] = [];
  for (let from = 0; from < count; from++) {
    const bucket = { from, to: from + 1, rows: partitionSize(dealt, { from, to: from + 1 }) };
    const last = order.at(-1);
    if (last && last.rows + bucket.rows <= enough)
      Object.assign(last, { to: bucket.to, rows: last.rows + bucket.rows });
    else if (bucket.rows > 0) order.push(bucket);
  }
  order.sort((a, b) => b.rows - a.rows);
  return { dealt, order, cursor: allocateZeroed(region, 4) };
}

/** One small key that is equal in the same rows as `keys`. */
function* numbered({ rows, columns }: Block, region: Region): Generator<void, SortVector> {
  const [numbering, numbers] = [new KeyNumbering(region), region.allocateRows(rows, 4)];
  let first = 0;
  for (const piece of inBlocks({ rows, columns }, columns.length, ROWS_NUMBERED_AT_ONCE)) {
    yield copyBytes(numbers + 4 * first, numbering.number(piece.columns, piece.rows, region).numbers, 4 * piece.rows);
    first += piece.rows;
  }
  const range = { min: 0n, max: BigInt(numbering.count - 1) };
  return { vector: makeVector(types.UInt32, numbers, { range }), descending: false, nullsFirst: false };
}

function areNarrow(keys: readonly SortVector[]): boolean {
  if (keys.some(({ vector }) => isNested(vector.type))) return false;
  return (
    levelsOf(keys)
      .flat()
      .reduce((sum, { bits }) => sum + bits, 0) <= NARROW_BITS
  );
}

function* sortedBuckets({ input, grouped }: GroupsConfig, block: Block, buckets: Buckets, context: LaneContext) {
  const [region, scratch] = [context.openRegion(), context.openRegion()];
  const { dealt, order, cursor } = buckets;
  const ranked = (vector: Vector): Vector =>
    vector.dictionary && !isNested(vector.type) && vector.dictionary.size * ROWS_TO_A_RANKED_ENTRY <= block.rows
      ? sortableForm(vector, block.rows, region)
      : vector;
  const keys = keyVectors(input.shape.keys, block).map((key) => ({ ...key, vector: ranked(key.vector) }));
  const columns = [...keys.map(({ vector }) => vector), ...block.columns.slice(0, input.width)];
  const needsNumbers = !areNarrow(keys.slice(0, grouped));
  const take = (): number => Atomics.add(arena.i32, cursor >>> 2, 1);
  for (let next = take(); next < order.length; next = take()) {
    scratch.reset();
    const { from, to } = order[next];
    const { rows, selection } = listPartition(dealt, { from, to }, scratch);
    const own = selectRows(columns, selection, rows, scratch).columns;
    const ownKeys = keys.map((key, i) => ({ ...key, vector: own[i] }));
    if (needsNumbers)
      ownKeys.splice(0, grouped, yield* breathing(numbered({ rows, columns: own.slice(0, grouped) }, scratch)));
    yield selectRows(own.slice(keys.length), yield* breathing(sortInSteps(ownKeys, rows, scratch)), rows, scratch);
  }
}

type GroupsConfig = Readonly<{ input: SortInput; grouped: number; buckets: Buckets | undefined }>;

function* ownGroups(config: GroupsConfig, context: LaneContext): Generator<Block> {
  const { input, buckets } = config;
  const { block } = input;
  if (!block?.rows) return;
  if (buckets && block.rows > context.settings.max_rows_on_caller_thread) {
    yield* sortedBuckets(config, block, buckets, context);
    return;
  }
  if (context.lane > 0) return;
  const region = context.openRegion();
  const order = yield* breathing(sortInSteps(keyVectors(input.shape.keys, block), block.rows, region));
  yield selectRows(block.columns, order, block.rows, region);
}

export const sortedGroupsSource = defineProcessor("SortingByPartition", (config: GroupsConfig, context) =>
  sourceOf(config.input, ownGroups(config, context), Infinity, context, true),
);
