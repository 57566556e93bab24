/**
 * A recursion that goes row by row is a loop in one lane: a transform hands what it gives back to the lane's source.
 * The processors between them, and their hash tables, last through all rounds.
 */
import { free } from "../../columns/allocator.js";
import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { invariant } from "../../common/errors.js";
import { KeyNumbering } from "../../kernels/key-numbering.js";
import { packBlock, unpackBlock } from "../../kernels/parcel.js";
import type { RecursiveCteStep } from "../../planner/plan.js";
import type { DataType } from "../../types/data-type.js";
import { typesOf } from "../collect.js";
import type { Deferred } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, Source, Transform } from "../processor.js";
import type { CteReader } from "../steps/cte.js";
import { pick } from "../steps/union.js";
import { checkDepth, freshRows } from "./rounds.js";

type SourceConfig = Pick<RecursiveCteStep, "name" | "span"> & Readonly<{ types: readonly DataType[] }>;

/** A lane asks for a block only when all that came of the last has passed, so with none left the recursion has ended. */
class RoundSource extends Source {
  rounds = 0;
  next: Address[] = [];
  /** What is left of this round, last first. */
  private left: Address[] = [];
  private given: Address = NONE;

  constructor(
    readonly config: SourceConfig,
    private readonly context: LaneContext,
  ) {
    super();
  }

  protected generate(): Block | undefined {
    if (this.given) free(this.given);
    if (this.left.length === 0 && this.next.length > 0) {
      this.left = this.next.reverse();
      this.next = [];
      checkDepth(++this.rounds, this.config, this.context.settings);
    }
    this.given = this.left.pop() ?? NONE;
    return this.given ? unpackBlock(this.given, this.config.types) : undefined;
  }
}

const roundSource = defineProcessor("PreviousRound", (config: SourceConfig, lane) => new RoundSource(config, lane));

type LoopConfig = Readonly<{ first: readonly Address[]; distinct: boolean }>;

class LoopTransform extends Transform {
  private readonly source: RoundSource;
  private readonly seen: KeyNumbering | undefined;
  private readonly scratch: Region;

  constructor({ first, distinct }: LoopConfig, context: LaneContext) {
    super();
    invariant(context.source instanceof RoundSource, "A recursion's loop has left its lane");
    this.source = context.source;
    this.seen = distinct ? new KeyNumbering(context.openRegion()) : undefined;
    this.scratch = context.openRegion();
    this.startWith(this.firstRound(first));
  }

  private *firstRound(parcels: readonly Address[]): Generator<Block> {
    for (const parcel of parcels) {
      yield this.transform(unpackBlock(parcel, this.source.config.types));
      free(parcel);
    }
  }

  protected transform(block: Block): Block {
    const { seen, scratch } = this;
    scratch.reset();
    const kept = seen ? freshRows(block, seen, scratch) : block;
    if (kept.rows > 0) this.source.next.push(packBlock(kept, scratch.owner, scratch));
    return kept;
  }

  override close(): void {
    this.details.rounds = this.source.rounds;
  }
}

const loopTransform = defineProcessor("RecursionLoop", (config: LoopConfig, lane) => new LoopTransform(config, lane));

export function recurseInLoop(step: RecursiveCteStep, first: Deferred<Address[][]>, builder: PipelineBuilder): Pipe {
  const { id, name, span, inputs, sources, columns, distinct, estimate } = step;
  const read = (): Pipe =>
    builder.source(roundSource, { name, span, types: typesOf(columns) }, columns, {
      lanes: 1,
      laneReason: "the rounds come one after another",
      rows: estimate?.rows ?? 0,
      loops: true,
    });
  builder.publish(id, { read, needs: [] } satisfies CteReader);
  const next = pick(builder.build(inputs[1]), sources[1], columns);
  return next
    .add(loopTransform, ({ get }) => ({ first: get(first).flat(), distinct }), columns, {
      name: "RecursiveCTE",
      needs: [first],
    })
    .afterLoop();
}
