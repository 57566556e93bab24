import type { Region } from "../../columns/region.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import type { Column } from "../../expressions/expression.js";
import { BlockBuilder } from "../../kernels/column-builder.js";
import { selectRows } from "../../kernels/vectors.js";
import { defineProcessor, IteratorSource, type LaneContext, Sink } from "../processor.js";
import { firstRows, inBlocks, type KeyColumn } from "./keys.js";
import { type Threshold, ThresholdFilter } from "./threshold.js";

type TopNShape = Readonly<{ columns: readonly Column[]; keys: readonly KeyColumn[]; count: number }>;

type KeptRows = Block & Readonly<{ isSorted: boolean }>;

const FEWEST_TO_SAMPLE = 1024;

const builderFor = (columns: readonly Column[], region: Region): BlockBuilder =>
  new BlockBuilder(
    columns.map(({ type }) => type),
    region,
  );

/** Keeps a lane's best rows so far and some more, and sorts them out when there are half as many again as wanted. */
class TopNSink extends Sink<KeptRows> {
  private readonly threshold: ThresholdFilter;
  private readonly scratch: Region;
  private region: Region;
  private spare: Region;
  private kept: BlockBuilder;
  private hasOffered = false;
  private isSorted = false;

  constructor(
    private readonly config: TopNShape & { threshold: Threshold },
    context: LaneContext,
  ) {
    super();
    const { threshold, keys, columns } = config;
    const keyColumns = keys.map(({ position }) => columns[position]);
    this.threshold = new ThresholdFilter(
      threshold,
      keyColumns,
      columns.map(({ id }) => id),
      context,
    );
    this.scratch = context.openRegion();
    [this.region, this.spare] = [context.openLastingRegion(), context.openLastingRegion()];
    this.kept = builderFor(columns, this.region);
  }

  protected consume(block: Block): void {
    this.scratch.reset();
    const sample = Math.max(FEWEST_TO_SAMPLE, 2 * this.config.count);
    let passing = this.passing(block);
    if (passing.rows > 4 * sample) {
      // So many pass at the start, and where the input is in the opposite order. The last rows raise the bar for both.
      this.keep(this.passing(sliceBlock(block, block.rows - sample, sample)));
      passing = this.passing(sliceBlock(block, 0, block.rows - sample));
    }
    this.keep(passing);
  }

  protected finish(): KeptRows {
    if (this.kept.rows > this.config.count) this.sortOut();
    const { rows, columns } = this.kept.block();
    return { rows, columns, isSorted: this.isSorted };
  }

  private passing(block: Block): Block {
    const { rows, selection } = this.threshold.select({ rows: block.rows, load: (i) => block.columns[i] });
    return selection && rows > 0
      ? selectRows(block.columns, selection, rows, this.scratch)
      : sliceBlock(block, 0, rows);
  }

  private keep(block: Block): void {
    const { keys, count } = this.config;
    if (block.rows === 0) return;
    this.isSorted = this.kept.rows === 0 && block.rows > count;
    this.kept.append(block.rows > count ? firstRows(block, keys, count, this.scratch) : block);
    if (this.kept.rows >= (this.hasOffered ? 1.5 * count : count)) this.sortOut();
  }

  private sortOut(): void {
    const { columns, keys, count } = this.config;
    const best = this.isSorted ? this.kept.block() : firstRows(this.kept.block(), keys, count, this.scratch);
    const last = sliceBlock(best, count - 1, 1).columns;
    this.threshold.offer({ rows: 1, columns: keys.map(({ position }) => last[position]) }, this.scratch);
    this.hasOffered = true;
    if (best.rows === this.kept.rows) return;
    this.kept = builderFor(columns, this.spare);
    this.kept.append(best);
    this.isSorted = true;
    this.region.reset();
    [this.region, this.spare] = [this.spare, this.region];
  }
}

export const topNSink = defineProcessor(
  "PartialSortingTransform",
  (config: TopNShape & { threshold: Threshold }, context) => new TopNSink(config, context),
);

type MergeConfig = TopNShape & Readonly<{ kept: readonly KeptRows[]; width: number }>;

function* mergeTopRows({ columns, keys, count, kept, width }: MergeConfig, context: LaneContext): Generator<Block> {
  const region = context.openRegion();
  let all: Block = kept[0];
  if (kept.length > 1) {
    const builder = builderFor(columns, region);
    for (const block of kept) builder.append(block);
    all = builder.block();
  }
  const best = kept.length === 1 && kept[0].isSorted ? all : firstRows(all, keys, count, region);
  yield* inBlocks(best, width, context.settings.max_block_size);
}

export const topNSource = defineProcessor(
  "MergingSortedTransform",
  (config: MergeConfig, context) => new IteratorSource(mergeTopRows(config, context)),
);
