import { type Address, arena } from "../../columns/arena.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { allocateZeroed } from "../../kernels/memory.js";
import type { LimitStep } from "../../planner/plan.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type Status, Transform } from "../processor.js";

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

export function buildLimit({ inputs, count, offset, ties, span }: LimitStep, builder: PipelineBuilder): Pipe {
  if (ties) fail("NOT_IMPLEMENTED", "WITH TIES is not supported", { span });
  const pipe = builder.build(inputs[0]);
  const end = offset + count;
  return pipe.add(limitTransform, ({ region }) => ({ offset, end, seen: allocateZeroed(region, 8) }), pipe.columns);
}
