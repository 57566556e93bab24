/**
 * Grouping beyond the memory limit. Groups go to disk as their keys and states, split by a hash of the keys. Each
 * partition is later merged alone, and split again if it is still too large.
 */
import { type Address, arena } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import type { Block, Vector } from "../../columns/vector.js";
import type { CallResults } from "../../functions/aggregate/wiring.js";
import { openCodeMaps } from "../../kernels/grouping/code-maps.js";
import { storedInputs } from "../../kernels/grouping/inputs.js";
import type { SharedStrings } from "../../kernels/grouping/string-keys.js";
import { openStringTable } from "../../kernels/grouping/string-table.js";
import type { InputBlock } from "../../kernels/grouping/transfer.js";
import { EMPTY_BLOCK, type LaneContext } from "../processor.js";
import { laneBudget, readBlock, type SpilledBlock, totalRows } from "../spill.js";
import { PartitionWriter } from "../spill-partitions.js";
import { Reduction } from "./aggregation.js";
import { ROW_FEED } from "./calls.js";
import { Grouper } from "./grouper.js";
import { type Sizing, sizingFor } from "./groups.js";
import { dictionariesOf, type ForIds, KeyEncoder, needsIds } from "./keys.js";
import { mergedBlocks, planMerge } from "./merge.js";

/** The blocks of each partition. */
export type SpilledGroups = readonly (readonly SpilledBlock[])[];

const PARTITIONS = 32;
/** A partition that is still too large by now is a few very large groups, which splitting does not help. */
const MOST_SPLITS = 3;
/** Of the query's limit, for merging partitions. */
const SHARE_FOR_MERGING = 1 / 4;

/** Groups of one lane that share nothing with other lanes, so that they can be given up at any time. */
export class PrivateGroups {
  private readonly reduction: Reduction;
  private readonly region: Region;
  private readonly scratch: Region;
  private readonly tables: ForIds<SharedStrings>;
  private readonly encoder: KeyEncoder;
  private readonly grouper: Grouper;

  constructor(
    { keyTypes, compiled }: Reduction,
    sizing: Sizing,
    private readonly context: LaneContext,
  ) {
    const region = Region.open(context.owner);
    this.reduction = new Reduction(keyTypes, compiled, sizing);
    this.region = region;
    this.scratch = Region.open(context.owner);
    this.tables = keyTypes.map((type) =>
      needsIds(type) ? { table: openStringTable(0, region), maps: openCodeMaps(1, region) } : undefined,
    );
    this.encoder = new KeyEncoder(keyTypes, this.tables, region, 0);
    this.grouper = new Grouper(this.reduction.grouping, region, this.scratch);
  }

  get bytesHeld(): number {
    return this.region.bytesHeld;
  }

  /** Its keys are the real ones. */
  add(block: InputBlock): void {
    this.scratch.reset();
    this.grouper.add({ ...block, keys: this.encoder.encode(block.keys, block.rows, this.scratch) });
  }

  /** Gives the groups, and frees them. */
  *drain(results: CallResults): Generator<Block, undefined> {
    const { reduction, region } = this;
    const merge = planMerge(reduction.grouping, [this.grouper.finish()], region);
    const dictionaries = dictionariesOf(reduction.keyTypes, this.tables, region);
    yield* mergedBlocks(reduction, results, { merge, dictionaries }, this.context);
    region.release();
    this.scratch.release();
  }
}

export function openWriter({ keyTypes }: Reduction, context: LaneContext, seed = 0): PartitionWriter {
  const keysOf = ({ columns }: Block): readonly Vector[] => columns.slice(0, keyTypes.length);
  return new PartitionWriter({ count: keyTypes.length > 0 ? PARTITIONS : 1, seed, keysOf }, context);
}

/** Groups rows in about `budget` bytes, and moves them to disk whenever they take more. */
export class SpillingGroups {
  private groups: PrivateGroups | undefined;
  private writer: PartitionWriter | undefined;

  constructor(
    private readonly reduction: Reduction,
    private readonly context: LaneContext,
    private readonly budget: number,
    private readonly expectedRows: number,
    private readonly splits = 0,
  ) {}

  add(block: InputBlock): void {
    const { reduction, context, budget, expectedRows } = this;
    const isSplittable = reduction.keyTypes.length > 0 && this.splits < MOST_SPLITS;
    if (isSplittable && this.groups && this.groups.bytesHeld > budget) this.spill();
    this.groups ??= new PrivateGroups(reduction, sizingFor(expectedRows, expectedRows, 1, 2 * budget), context);
    this.groups.add(block);
  }

  /** Moves all that is left to disk. */
  finish(): SpilledGroups {
    this.spill();
    return this.writer?.finish() ?? [];
  }

  /** The finished groups. Its reduction must be a merging one, which can take what it has spilled. */
  *blocks(results: CallResults): Generator<Block, undefined> {
    if (!this.writer) {
      if (this.groups) yield* this.groups.drain(results);
      return;
    }
    for (const blocks of this.finish())
      yield* mergePartition(this.reduction, results, blocks, this.context, this.splits + 1);
  }

  private spill(): void {
    const { reduction, groups } = this;
    if (!groups) return;
    this.writer ??= openWriter(reduction, this.context, this.splits);
    for (const block of groups.drain(reduction.results(true))) if (block.rows > 0) this.writer.add(block);
    this.groups = undefined;
  }
}

function* mergePartition(
  merging: Reduction,
  results: CallResults,
  blocks: readonly SpilledBlock[],
  context: LaneContext,
  splits: number,
): Generator<Block, undefined> {
  const groups = new SpillingGroups(
    merging,
    context,
    laneBudget(context, SHARE_FOR_MERGING),
    totalRows(blocks),
    splits,
  );
  const keyCount = merging.keyTypes.length;
  const scratch = Region.open(context.owner);
  for (const spilled of blocks) {
    scratch.reset();
    const { rows, columns } = readBlock(context, spilled, merging.partialTypes, scratch);
    const inputs = storedInputs(merging.compiled.feeds[ROW_FEED].inputVectors(columns.slice(keyCount), rows, scratch));
    groups.add({ rows, keys: columns.slice(0, keyCount), inputs, feed: ROW_FEED });
    yield EMPTY_BLOCK;
  }
  scratch.release();
  yield* groups.blocks(results);
}

/** Partitions that lanes take from `cursor`. Plain data. */
export type Spilled = Readonly<{ partitions: SpilledGroups; cursor: Address }>;

/** Each partition's blocks from all of `parts`, in their order. */
export function joinSpilled(parts: readonly SpilledGroups[]): SpilledGroups {
  const joined = Array.from({ length: PARTITIONS }, (_, i) => parts.flatMap((part) => part[i] ?? []));
  return joined.filter((blocks) => blocks.length > 0);
}

/** One lane's share of the groups. */
export function* spilledBlocks(
  reduction: Reduction,
  givesStates: boolean,
  { partitions, cursor }: Spilled,
  context: LaneContext,
): Generator<Block, undefined> {
  const merging = reduction.merging();
  const results = merging.results(givesStates);
  const next = (): number => Atomics.add(arena.i32, cursor >>> 2, 1);
  for (let i = next(); i < partitions.length; i = next()) {
    yield* mergePartition(merging, results, partitions[i], context, 1);
  }
}
