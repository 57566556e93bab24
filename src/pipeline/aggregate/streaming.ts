import { arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { blockOf, constantVector, rowsOf } from "../../columns/values.js";
import { type Block, makeVector, sliceBlock, type Vector } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import type { CallResults } from "../../functions/aggregate/wiring.js";
import { BlockBuilder } from "../../kernels/column-builder.js";
import { findBoundaries } from "../../kernels/grouping/boundaries.js";
import type { Inputs } from "../../kernels/grouping/inputs.js";
import { encodeRecords } from "../../kernels/record-coding.js";
import { selectRows } from "../../kernels/vectors.js";
import { isNested, types } from "../../types/data-type.js";
import { compareValues, type Value } from "../../types/value.js";
import { type Blocks, defineProcessor, type LaneContext, Transform } from "../processor.js";
import { type AggregationConfig, Reduction, wireCall } from "./aggregation.js";
import { compileCalls, ROW_FEED } from "./calls.js";
import { sizingFor } from "./groups.js";
import { rowInputs } from "./row-inputs.js";
import { PrivateGroups } from "./spilling.js";

/**
 * Aggregates rows in which equal keys are adjacent, holding no more than a block's groups. Rows are grouped by the
 * number of their run, where 0 is the run that an earlier block has begun.
 */
class StreamingAggregator extends Transform {
  override readonly details = { method: "streaming", groups: 0 };
  private readonly reduction: Reduction;
  private readonly results: CallResults;
  private readonly keys: Evaluator;
  private readonly inputsOf: (block: Block, scratch: Region) => Inputs;
  private readonly scratch: Region;
  private groups: PrivateGroups | undefined;
  private openKey: readonly Value[] | undefined;

  constructor(
    private readonly config: AggregationConfig,
    private readonly context: LaneContext,
  ) {
    super();
    const compiled = compileCalls(config.calls.map(wireCall), false);
    this.reduction = new Reduction([types.UInt32], compiled, {
      ...sizingFor(1, 1, 1, config.memoryLimit),
      isInOrder: true,
    });
    this.results = this.reduction.results();
    this.keys = new Evaluator(config.keys, config.inputs, context);
    this.inputsOf = rowInputs(compiled.feeds[ROW_FEED], config, context);
    this.scratch = context.openRegion();
  }

  protected *transform(block: Block): Generator<Block> {
    const { scratch, openKey } = this;
    const { rows } = block;
    scratch.reset();
    const keys = { rows, columns: this.keys.evaluate(block) };
    const keyAt = (row: number): Value[] => rowsOf(sliceBlock(keys, row, 1))[0];
    const first = openKey && compareValues(openKey, keyAt(0)) !== 0 ? 1 : 0;
    const flat = keys.columns.map((key) =>
      isNested(key.type) ? encodeRecords([key], rows, scratch, "canonical") : key,
    );
    const { count, numbers, starts } = findBoundaries(flat, rows, first, scratch);
    const [ended, lastStart] = [first + count - 1, arena.u32[(starts >>> 2) + count - 1]];
    if (ended > 0) {
      const range = { min: 0n, max: BigInt(ended - 1) };
      if (lastStart > 0) this.add(sliceBlock(block, 0, lastStart), makeVector(types.UInt32, numbers, { range }));
      yield* this.finished(first, selectRows(keys.columns, starts, count - 1, scratch));
    }
    this.add(sliceBlock(block, lastStart, rows - lastStart), constantVector(types.UInt32, 0, scratch));
    this.openKey = keyAt(lastStart);
  }

  protected override flush(): Blocks {
    return this.openKey && this.finished(1, undefined);
  }

  private add(block: Block, runs: Vector): void {
    const { reduction } = this;
    this.groups ??= new PrivateGroups(reduction, reduction.grouping.sizing, this.context);
    this.groups.add({ rows: block.rows, keys: [runs], inputs: this.inputsOf(block, this.scratch), feed: ROW_FEED });
  }

  /** The groups so far, whose keys are the open one if `opened` is 1, and then `later`. */
  private *finished(opened: number, later: Block | undefined): Generator<Block> {
    const { scratch, groups, openKey = [] } = this;
    const keyTypes = this.config.keys.map(({ type }) => type);
    const builder = new BlockBuilder(keyTypes, scratch);
    if (opened) builder.append(blockOf(keyTypes, [openKey], scratch));
    if (later) builder.append(later);
    this.groups = undefined;
    this.details.groups += builder.rows;
    let given = 0;
    for (const { rows, columns } of groups?.drain(this.results) ?? []) {
      yield { rows, columns: [...sliceBlock(builder.block(), given, rows).columns, ...columns.slice(1)] };
      given += rows;
    }
  }
}

export const streamingAggregator = defineProcessor(
  "AggregatingInOrderTransform",
  (config: AggregationConfig, context) => new StreamingAggregator(config, context),
);
