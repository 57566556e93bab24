import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import type { ColumnId, Expression } from "../../expressions/expression.js";
import { copyBlock } from "../../kernels/column-builder.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { countLike } from "../../kernels/sort/equal-runs.js";
import type { LimitStep } from "../../planner/plan.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, type Status, Transform } from "../processor.js";

/** Lanes number their rows from the one counter at `seen`, so a limit needs no Resize before it. */
type LimitConfig = Readonly<{ offset: number; end: number; seen: Address }>;

class LimitTransform extends Transform {
  constructor(private readonly config: LimitConfig) {
    super();
  }

  override prepare(): Status {
    const { seen, end, offset } = this.config;
    if (end === offset || Atomics.load(arena.u64, seen >>> 3) >= end) this.stopInput();
    return super.prepare();
  }

  protected transform(block: Block): Block | undefined {
    const { seen, offset, end } = this.config;
    const first = Number(Atomics.add(arena.u64, seen >>> 3, BigInt(block.rows)));
    const from = Math.max(0, offset - first);
    const to = Math.min(block.rows, end - first);
    return from < to ? sliceBlock(block, from, to - from) : undefined;
  }
}

const limitTransform = defineProcessor("Limit", (config: LimitConfig) => new LimitTransform(config));

type TiesConfig = Readonly<{ offset: number; end: number; keys: readonly Expression[]; inputs: readonly ColumnId[] }>;

/** Its input is sorted by `keys`. */
class LimitWithTiesTransform extends Transform {
  private readonly evaluator: Evaluator;
  private readonly region: Region;
  private readonly scratch: Region;
  private seen = 0;
  private last: Block | undefined;

  constructor(
    private readonly config: TiesConfig,
    context: LaneContext,
  ) {
    super();
    this.evaluator = new Evaluator(config.keys, config.inputs, context);
    [this.region, this.scratch] = [context.openRegion(), context.openRegion()];
  }

  protected transform(block: Block): Block | undefined {
    const { offset, end } = this.config;
    const from = Math.max(0, offset - this.seen);
    let to = Math.max(0, Math.min(block.rows, end - this.seen));
    this.seen += block.rows;
    if (this.seen >= end) {
      const keys = { rows: block.rows, columns: this.evaluator.evaluate(block) };
      this.last ??= copyBlock(sliceBlock(keys, to - 1, 1), this.region);
      const rest = sliceBlock(keys, to, block.rows - to);
      this.scratch.reset();
      to += countLike(this.last.columns, rest.columns, rest.rows, this.scratch);
      if (to < block.rows) this.stopInput();
    }
    return from < to ? sliceBlock(block, from, to - from) : undefined;
  }
}

const limitWithTies = defineProcessor(
  "LimitWithTies",
  (config: TiesConfig, context) => new LimitWithTiesTransform(config, context),
);

export function buildLimit({ inputs, count, offset, ties }: LimitStep, builder: PipelineBuilder): Pipe {
  const pipe = builder.build(inputs[0]);
  const end = offset + count;
  if (ties && count > 0) {
    const keys = ties.map(({ expression }) => expression);
    return pipe.resize(1).add(limitWithTies, { offset, end, keys, inputs: pipe.ids }, pipe.columns);
  }
  return pipe.add(limitTransform, ({ region }) => ({ offset, end, seen: allocateZeroed(region, 8) }), pipe.columns);
}
