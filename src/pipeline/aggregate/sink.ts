import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { blockOf } from "../../columns/values.js";
import { type Block, sliceBlock, type Vector } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { type Inputs, storedInputs } from "../../kernels/grouping/inputs.js";
import type { SharedStrings } from "../../kernels/grouping/string-keys.js";
import { bytesToGrow, regionOf, type StringTable } from "../../kernels/grouping/string-table.js";
import type { InputBlock } from "../../kernels/grouping/transfer.js";
import { defineProcessor, type LaneContext, Sink } from "../processor.js";
import { laneBudget, mustSpill } from "../spill.js";
import { type Aggregation, type AggregationConfig, aggregationOf, type Reduction } from "./aggregation.js";
import { ROW_FEED } from "./calls.js";
import { Grouper } from "./grouper.js";
import type { LaneGroups } from "./groups.js";
import { type ForIds, KeyEncoder } from "./keys.js";
import { rowInputs } from "./row-inputs.js";
import { type SpilledGroups, SpillingGroups } from "./spilling.js";

/** Something for the main groups, unless all come from the sets, and for each set. */
export type Each<T> = Readonly<{ main: T | undefined; sets: readonly T[] }>;

/** `held` is in `region`. Rows that came after the lane had run out of memory are in `spilled`. */
export type LaneResult = Readonly<{
  held: Each<LaneGroups>;
  region: Address;
  spilled: Each<SpilledGroups> | undefined;
}>;

type SinkConfig = Readonly<{ config: AggregationConfig; tables: ForIds<SharedStrings> }>;

const FEWEST_ROWS_BETWEEN_COUNTS = 4096;
/** Rows of a feed that no gate has make their groups exist, and count for nothing. */
const NO_FEED = -1;
/** Of the query's limit, for what lanes group between two writes. */
const SHARE_WHILE_SPILLING = 1 / 16;
const LARGEST_STEPS = 8 * 2 ** 20;
const NO_INPUTS = storedInputs([]);

const mapEach = <T, U>({ main, sets }: Each<T>, change: (item: T) => U): Each<U> => ({
  main: main && change(main),
  sets: sets.map(change),
});

class AggregatingSink extends Sink<LaneResult> {
  private readonly aggregation: Aggregation;
  private readonly reductions: Each<Reduction>;
  private readonly keys: Evaluator;
  private readonly inputsOf: (block: Block, scratch: Region) => Inputs;
  private readonly region: Region;
  private readonly scratch: Region;
  private readonly encoder: KeyEncoder;
  private readonly groupers: Each<Grouper>;
  private readonly tables: ForIds<SharedStrings>;
  private overflow: Each<SpillingGroups> | undefined;
  private hasRows = false;

  constructor(
    { config, tables }: SinkConfig,
    private readonly context: LaneContext,
  ) {
    super();
    this.aggregation = aggregationOf(config);
    const { grouped, main, sets, groupsRows } = this.aggregation;
    this.tables = tables;
    this.region = context.openLastingRegion();
    this.scratch = context.openRegion();
    this.keys = new Evaluator(grouped, config.inputs, context);
    this.inputsOf = rowInputs(main.compiled.feeds[ROW_FEED], config, context);
    const expectedRows = config.groupLimit === undefined ? config.inputRows : 0;
    this.encoder = new KeyEncoder(
      grouped.map(({ type }) => type),
      tables,
      this.region,
      expectedRows,
    );
    this.reductions = { main: groupsRows ? main : undefined, sets: sets.map(({ reduction }) => reduction) };
    this.groupers = mapEach(this.reductions, ({ grouping }) => new Grouper(grouping, this.region, this.scratch));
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
      this.input.closed = (this.groupers.main?.leastGroups ?? 0) >= groupLimit;
    }
  }

  protected finish(): LaneResult {
    if (!this.hasRows) this.addSeeds();
    const { main, sets } = this.groupers;
    this.details.method = `${(main ?? sets[0]).method}${this.overflow ? ", spilled" : ""}`;
    const spilled = this.overflow && mapEach(this.overflow, (groups) => groups.finish());
    return { held: mapEach(this.groupers, (grouper) => grouper.finish()), region: this.region.address, spilled };
  }

  private add(block: Block): void {
    const { rows } = block;
    const { scratch, aggregation } = this;
    scratch.reset();
    this.hasRows = true;
    const vectors = this.keys.evaluate(block);
    const keys = this.overflow ? vectors : this.encoder.encode(vectors, rows, scratch);
    const { main, sets }: Each<{ add(block: InputBlock): void }> = this.overflow ?? this.groupers;
    main?.add({
      rows,
      keys: keys.slice(0, aggregation.config.keys.length),
      inputs: this.inputsOf(block, scratch),
      feed: ROW_FEED,
    });
    for (const [i, { positions }] of aggregation.sets.entries()) {
      sets[i].add({
        rows,
        keys: positions.map((position): Vector => keys[position]),
        inputs: NO_INPUTS,
        feed: ROW_FEED,
      });
    }
    if (!this.overflow && keys.length > 0 && this.isOutOfMemory(rows)) this.startSpilling();
  }

  private addSeeds(): void {
    const { main, config } = this.aggregation;
    if (!config.seeds?.length) return;
    const { rows, columns } = blockOf(main.keyTypes, config.seeds, this.scratch);
    this.groupers.main?.add({
      rows,
      keys: this.encoder.encode(columns, rows, this.scratch),
      inputs: NO_INPUTS,
      feed: NO_FEED,
    });
  }

  /** Regions and string tables grow in steps, and the sets may yet make as many groups as they have values. */
  private isOutOfMemory(rows: number): boolean {
    const { context, aggregation } = this;
    const shareOf = (bytes: (table: StringTable) => number): number =>
      this.tables.reduce((sum, shared) => sum + (shared ? bytes(shared.table) : 0), 0) / context.lanes;
    const own = this.region.bytesHeld;
    const later = aggregation.sets.length > 0 && aggregation.config.keys.length > 0 ? own : own / 4;
    const toCome = later + Math.min(own, LARGEST_STEPS) + shareOf((table) => bytesToGrow(table, rows * context.lanes));
    const held = own + shareOf((table) => regionOf(table).bytesHeld);
    return mustSpill(context, { held, toCome }, context.settings.max_bytes_before_external_group_by);
  }

  /** What the lane holds stays until all lanes have ended, since they share its strings. */
  private startSpilling(): void {
    const { context, reductions } = this;
    const budget = laneBudget(context, SHARE_WHILE_SPILLING) / (reductions.sets.length + 1);
    this.overflow = mapEach(
      reductions,
      (reduction) => new SpillingGroups(reduction, context, budget, reduction.grouping.sizing.rows),
    );
  }
}

export const aggregatingSink = defineProcessor(
  "AggregatingTransform",
  (config: SinkConfig, context) => new AggregatingSink(config, context),
);
