import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { isBlocking } from "../../expressions/binding.js";
import { Evaluator } from "../../expressions/evaluator.js";
import type { ColumnId, Expression } from "../../expressions/expression.js";
import { KeyNumbering, keepByCount } from "../../kernels/key-numbering.js";
import { fillBytes, growBuffer } from "../../kernels/memory.js";
import { selectRows } from "../../kernels/vectors.js";
import type { LimitByStep } from "../../planner/plan.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, Transform } from "../processor.js";

type LimitByConfig = Readonly<{
  keys: readonly Expression[];
  inputs: readonly ColumnId[];
  offset: number;
  end: number;
}>;

class LimitByTransform extends Transform {
  private readonly evaluator: Evaluator;
  private readonly numbering: KeyNumbering;
  private readonly region: Region;
  private readonly scratch: Region;
  /** How many rows each key has had, in 8 bytes. */
  private counts: Address = NONE;
  private countBytes = 0;

  constructor(
    private readonly config: LimitByConfig,
    context: LaneContext,
  ) {
    super();
    [this.region, this.scratch] = [context.openRegion(), context.openRegion()];
    this.evaluator = new Evaluator(config.keys, config.inputs, context);
    this.numbering = new KeyNumbering(this.region);
  }

  protected transform(block: Block): Block {
    const { scratch, numbering } = this;
    scratch.reset();
    const { numbers } = numbering.number(this.evaluator.evaluate(block), block.rows, scratch);
    this.details.groups = numbering.count;
    if (8 * numbering.count > this.countBytes) {
      const bytes = 16 * numbering.count;
      this.counts = growBuffer(this.region, this.counts, this.countBytes, bytes);
      fillBytes(this.counts + this.countBytes, bytes - this.countBytes);
      this.countBytes = bytes;
    }
    const kept = keepByCount(numbers, block.rows, this.counts, this.config);
    return kept === block.rows ? block : selectRows(block.columns, numbers, kept, scratch);
  }
}

const limitByTransform = defineProcessor(
  "LimitByTransform",
  (config: LimitByConfig, context) => new LimitByTransform(config, context),
);

export function buildLimitBy({ inputs, keys, count, offset }: LimitByStep, builder: PipelineBuilder): Pipe {
  const limited = (pipe: Pipe, skipped: number): Pipe =>
    pipe.add(limitByTransform, { keys, inputs: pipe.ids, offset: skipped, end: offset + count }, pipe.columns, {
      blocking: keys.some(isBlocking),
    });
  const pipe = builder.build(inputs[0]);
  // Each lane first drops what it can, so that few rows have to meet in one.
  return limited(pipe.lanes === 1 ? pipe : limited(pipe, 0).resize(1), offset);
}
