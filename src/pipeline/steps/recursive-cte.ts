import { free } from "../../columns/allocator.js";
import type { Address } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { KeyNumbering } from "../../kernels/key-numbering.js";
import { packBlock, unpackBlock } from "../../kernels/parcel.js";
import { selectRows } from "../../kernels/vectors.js";
import type { RecursiveCteStep } from "../../planner/plan.js";
import { forEachStep } from "../../planner/traverse.js";
import { typesOf } from "../collect.js";
import { type Deferred, defer, type Setup } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, Sink, Task } from "../processor.js";
import { endWriting, openQueue, type Queue, queueSource, send } from "../queue.js";
import { breathe } from "../runtime/scheduler.js";
import type { Spool } from "../spool.js";
import { pick } from "./union.js";

/**
 * Each round of a recursive CTE is a run of a nested pipeline. Its rows are parcels, which go into a queue once the next
 * round has read them. So rows flow on while the recursion goes on, and a LIMIT can end one that has no end.
 */

class ParcelSink extends Sink<Address[]> {
  private readonly parcels: Address[] = [];
  private readonly scratch: Region;

  constructor(context: LaneContext) {
    super();
    this.scratch = context.openRegion();
  }

  protected consume(block: Block): void {
    this.scratch.reset();
    this.parcels.push(packBlock(block, this.scratch.owner, this.scratch));
  }

  protected finish(): Address[] {
    return this.parcels;
  }
}

const parcelSink = defineProcessor("RecursionSink", (_: undefined, context) => new ParcelSink(context));

/** The rounds run while its configuration is computed, so it has nothing left to do. */
const recursionTask = defineProcessor("RecursiveCTE", (rounds: number) => {
  const task = new Task([].values());
  task.details.rounds = rounds;
  return task;
});

const CLICKHOUSE_ROUNDS = 1000;

class Recursion {
  /** The rows of the round before. */
  working: readonly Block[] = [];
  private readonly seen: KeyNumbering | undefined;
  private readonly scratch: Region;

  constructor(
    private readonly step: RecursiveCteStep,
    private readonly setup: Setup,
  ) {
    this.seen = step.distinct ? new KeyNumbering(setup.region) : undefined;
    this.scratch = Region.open(setup.owner);
  }

  /** Gives the number of rounds. */
  async run(first: readonly Address[], round: () => Promise<Address[]>, queue: Queue): Promise<number> {
    const { semantics, max_recursive_cte_evaluation_depth: depth } = this.setup.settings;
    const most = depth || (semantics === "clickhouse" ? CLICKHOUSE_ROUNDS : Infinity);
    const { name, span, columns } = this.step;
    let rounds = 0;
    for (let parcels = await this.withoutRepeats(first); parcels.length > 0; ) {
      if (++rounds > most) {
        const hint = "raise max_recursive_cte_evaluation_depth";
        fail("TOO_DEEP_RECURSION", `The recursive CTE ${name} has not ended after ${most} rounds`, { span, hint });
      }
      this.working = parcels.map((parcel) => unpackBlock(parcel, typesOf(columns)));
      const next = await round();
      for (const parcel of parcels) if (!(await send(queue, parcel, this.setup))) return rounds;
      parcels = await this.withoutRepeats(next);
    }
    return rounds;
  }

  private async withoutRepeats(parcels: readonly Address[]): Promise<readonly Address[]> {
    const { seen, scratch } = this;
    if (!seen) return parcels;
    const kept: Address[] = [];
    for (const parcel of parcels) {
      await breathe();
      scratch.reset();
      const { rows, columns } = unpackBlock(parcel, typesOf(this.step.columns));
      const { fresh } = seen.number(columns, rows, scratch);
      if (fresh.rows > 0)
        kept.push(packBlock(selectRows(columns, fresh.selection, fresh.rows, scratch), scratch.owner, scratch));
      free(parcel);
    }
    return kept;
  }
}

/** The CTEs from outside that every round reads, which must be kept until the last. */
function outerNeeds(step: RecursiveCteStep, builder: PipelineBuilder): Deferred<unknown>[] {
  const needs: Deferred<unknown>[] = [];
  forEachStep(step.inputs[1], (each) => {
    const outer = each.kind === "cteScan" && builder.find<Spool>(each.id);
    if (outer) needs.push(outer.pieces);
  });
  return needs;
}

export function buildRecursiveCte(step: RecursiveCteStep, builder: PipelineBuilder): Pipe {
  const { id, inputs, sources, columns, estimate } = step;
  const first = pick(builder.build(inputs[0]), sources[0], columns).finish(parcelSink, undefined);
  const queue = defer([], ({ region }) => openQueue(region, 1));
  const recursion = defer([], (setup) => new Recursion(step, setup));
  const nested = builder.nested();
  const pieces = defer([recursion], ({ get }) => get(recursion).working);
  nested.publish(id, { columns, lanes: 1, pieces } satisfies Spool);
  const next = pick(nested.build(inputs[1]), sources[1], columns).finish(parcelSink, undefined);
  const rounds = async (setup: Setup): Promise<number> => {
    const round = async (): Promise<Address[]> => (await setup.run(nested.pipeline(), next)).flat();
    const count = await setup.get(recursion).run(setup.get(first).flat(), round, setup.get(queue));
    endWriting(setup.get(queue));
    return count;
  };
  builder.task(recursionTask, rounds, {
    needs: [first, queue, recursion, ...outerNeeds(step, builder)],
    lanes: 1,
    rows: 0,
  });
  return builder.source(queueSource, ({ get }) => ({ queues: [get(queue)], types: typesOf(columns) }), columns, {
    name: "RecursiveCTESource",
    needs: [queue, first],
    lanes: 1,
    laneReason: "the rounds come one after another",
    rows: estimate?.rows,
  });
}
