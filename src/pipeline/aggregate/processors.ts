import type { Region } from "../../columns/region.js";
import { type Block, type Dictionary, sliceBlock, type Vector } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { computedInputs, type Inputs, storedInputs } from "../../kernels/grouping/inputs.js";
import { NO_RESULTS } from "../../kernels/grouping/output.js";
import { decodeIds, type SharedStrings, StringKeys } from "../../kernels/grouping/string-keys.js";
import { defineProcessor, IteratorSource, type LaneContext, Sink, Task } from "../processor.js";
import { Aggregation, type AggregationConfig } from "./aggregation.js";
import { ROW_FEED } from "./calls.js";
import { Grouper } from "./grouper.js";
import type { LaneGroups } from "./groups.js";
import { type Merge, Merger } from "./merge.js";

/** For each of `Aggregation.grouped` that is a string. */
type ForStrings<T> = readonly (T | undefined)[];

export type LaneResult = Readonly<{ groups: LaneGroups | undefined; sets: readonly LaneGroups[] }>;

/** Computing arguments inside the grouping kernel saves storing them, but makes a kernel that fewer queries share. */
const FEWEST_ROWS_FUSED = 2 ** 16;
const MOST_INPUTS_FUSED = 16;
const FEWEST_ROWS_BETWEEN_COUNTS = 4096;

type SinkConfig = Readonly<{ config: AggregationConfig; tables: ForStrings<SharedStrings> }>;

class AggregatingSink extends Sink<LaneResult> {
  private readonly aggregation: Aggregation;
  private readonly keys: Evaluator;
  private readonly inputs: Evaluator;
  private readonly fusesInputs: boolean;
  private readonly scratch: Region;
  private readonly strings: ForStrings<StringKeys>;
  private readonly grouper: Grouper | undefined;
  private readonly sets: readonly Readonly<{ grouper: Grouper; positions: readonly number[] }>[];

  constructor({ config, tables }: SinkConfig, context: LaneContext) {
    super();
    const aggregation = new Aggregation(config);
    const { grouped, compiled, grouping } = aggregation;
    const region = context.openLastingRegion();
    this.aggregation = aggregation;
    this.scratch = context.openRegion();
    const inputs = compiled.feeds[ROW_FEED];
    this.keys = new Evaluator(grouped, config.inputs, context);
    this.inputs = new Evaluator(inputs, config.inputs, context);
    this.fusesInputs =
      config.inputRows >= FEWEST_ROWS_FUSED &&
      inputs.length <= (config.keys.length > 0 ? MOST_INPUTS_FUSED : 1) &&
      inputs.some(({ kind }) => kind === "call");
    const expectedRows = config.groupLimit === undefined ? config.inputRows : 0;
    this.strings = tables.map((table) => (table ? new StringKeys(table, region, expectedRows) : undefined));
    this.grouper = aggregation.groupsRows ? new Grouper(grouping, region, this.scratch) : undefined;
    this.sets = aggregation.sets.map((set) => ({
      grouper: new Grouper(set.grouping, region, this.scratch),
      positions: [...config.keys.keys(), ...set.values.map((value) => aggregation.positionOf(value))],
    }));
  }

  protected consume(block: Block): void {
    const { groupLimit } = this.aggregation.config;
    if (groupLimit === undefined) {
      this.add(block);
      return;
    }
    const step = Math.max(groupLimit, FEWEST_ROWS_BETWEEN_COUNTS);
    for (let first = 0; first < block.rows && !this.input.closed; first += step) {
      this.add(sliceBlock(block, first, Math.min(step, block.rows - first)));
      this.input.closed = (this.grouper?.leastGroups ?? 0) >= groupLimit;
    }
  }

  private inputsOf(block: Block): Inputs {
    return this.fusesInputs ? computedInputs(this.inputs.fuse(block)) : storedInputs(this.inputs.evaluate(block));
  }

  private add(block: Block): void {
    const { rows } = block;
    const { grouped, config } = this.aggregation;
    this.scratch.reset();
    const vectors = this.keys.evaluate(block);
    const numbers = grouped.map((_, i) => this.strings[i]?.encode(vectors[i], rows, this.scratch) ?? vectors[i]);
    const keys = numbers.slice(0, config.keys.length);
    this.grouper?.add({ rows, keys, inputs: this.inputsOf(block), feed: ROW_FEED });
    for (const { grouper, positions } of this.sets) {
      grouper.add({
        rows,
        keys: positions.map((position) => numbers[position]),
        inputs: storedInputs([]),
        feed: ROW_FEED,
      });
    }
  }

  protected finish(): LaneResult {
    const result = { groups: this.grouper?.finish(), sets: this.sets.map(({ grouper }) => grouper.finish()) };
    this.details.method = (this.grouper ?? this.sets[0].grouper).method;
    return result;
  }
}

export const aggregatingSink = defineProcessor(
  "AggregatingTransform",
  (config: SinkConfig, context) => new AggregatingSink(config, context),
);

const decode = (vector: Vector, dictionary: Dictionary | undefined): Vector =>
  dictionary ? decodeIds(vector, dictionary) : vector;

type MergeConfig = Readonly<{
  config: AggregationConfig;
  merges: readonly Merge[];
  dictionaries: ForStrings<Dictionary>;
}>;

/** Merges each set, and feeds its values to the DISTINCT calls. */
function* aggregateSets(
  { config, merges, dictionaries }: MergeConfig,
  context: LaneContext,
): Generator<void, LaneGroups> {
  const aggregation = new Aggregation(config);
  const scratch = context.openRegion();
  const grouper = new Grouper(aggregation.grouping, context.openLastingRegion(), scratch);
  const keyCount = config.keys.length;
  for (const [i, { feed, values, grouping }] of aggregation.sets.entries()) {
    const known = values.map((value) => dictionaries[aggregation.positionOf(value)]);
    const merger = new Merger(grouping, merges[i], context.openRegion());
    for (const { rows, columns } of merger.blocks(NO_RESULTS, context.settings.max_block_size)) {
      if (rows > 0) {
        const inputs = storedInputs(known.map((dictionary, at) => decode(columns[keyCount + at], dictionary)));
        scratch.reset();
        grouper.add({ rows, keys: columns.slice(0, keyCount), inputs, feed });
      }
      yield;
    }
  }
  return grouper.finish();
}

export const distinctAggregator = defineProcessor(
  "AggregatingDistinctTransform",
  (config: MergeConfig, context) => new Task(aggregateSets(config, context)),
);

function* finishedGroups({ config, merges, dictionaries }: MergeConfig, context: LaneContext): Generator<Block> {
  const { grouping, compiled } = new Aggregation(config);
  const merger = new Merger(grouping, merges[0], context.openRegion());
  for (const { rows, columns } of merger.blocks(compiled.results, context.settings.max_block_size)) {
    yield {
      rows,
      columns: columns.map((column, i) => (i < config.keys.length ? decode(column, dictionaries[i]) : column)),
    };
  }
}

export const mergingSource = defineProcessor(
  "MergingAggregatedTransform",
  (config: MergeConfig, context) => new IteratorSource(finishedGroups(config, context)),
);
