import { free } from "../../columns/allocator.js";
import type { Address } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { KeyNumbering } from "../../kernels/key-numbering.js";
import { packBlock, unpackBlock } from "../../kernels/parcel.js";
import type { RecursiveCteStep } from "../../planner/plan.js";
import { forEachStep } from "../../planner/traverse.js";
import { typesOf } from "../collect.js";
import { type Deferred, defer, type Setup } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, Task } from "../processor.js";
import { endWriting, openQueue, type Queue, queueSource, send } from "../queue.js";
import { breathe } from "../runtime/scheduler.js";
import { type CteReader, readerOf } from "../steps/cte.js";
import { pick } from "../steps/union.js";
import { checkDepth, freshRows, parcelSink } from "./rounds.js";

/**
 * A round that must be seen whole, as by a grouping, is a run of a nested pipeline. Its rows go into a queue once the next
 * round has read them. So rows flow on while the recursion goes on, and a LIMIT can end one that has no end.
 */

/** The rounds run while its configuration is computed, so it has nothing left to do. */
const recursionTask = defineProcessor("RecursiveCTE", (rounds: number) => {
  const task = new Task([].values());
  task.details.rounds = rounds;
  return task;
});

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
    let rounds = 0;
    for (let parcels = await this.withoutRepeats(first); parcels.length > 0; ) {
      checkDepth(++rounds, this.step, this.setup.settings);
      this.working = parcels.map((parcel) => unpackBlock(parcel, typesOf(this.step.columns)));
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
      const fresh = freshRows(unpackBlock(parcel, typesOf(this.step.columns)), seen, scratch);
      if (fresh.rows > 0) kept.push(packBlock(fresh, scratch.owner, scratch));
      free(parcel);
    }
    return kept;
  }
}

/** The CTEs from outside that every round reads, which must be kept until the last. */
function outerNeeds(step: RecursiveCteStep, builder: PipelineBuilder): Deferred<unknown>[] {
  const needs: Deferred<unknown>[] = [];
  forEachStep(step.inputs[1], (each) => {
    const outer = each.kind === "cteScan" && builder.find<CteReader>(each.id);
    if (outer) needs.push(...outer.needs);
  });
  return needs;
}

export function recurseInNestedRuns(
  step: RecursiveCteStep,
  first: Deferred<Address[][]>,
  builder: PipelineBuilder,
): Pipe {
  const { id, inputs, sources, columns, estimate } = step;
  const queue = defer([], ({ region }) => openQueue(region, 1));
  const recursion = defer([], (setup) => new Recursion(step, setup));
  const nested = builder.nested();
  const pieces = defer([recursion], ({ get }) => get(recursion).working);
  nested.publish(id, readerOf({ columns, lanes: 1, pieces }));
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
