import { arena, NONE } from "../../columns/arena.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { dropChunks, type Piece, piecesOf, staysInMemory } from "../collect.js";
import { type Deferred, defer, type Setup } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, Task } from "../processor.js";
import { laneBudget, type SpilledBlock, totalRows } from "../spill.js";
import {
  type BuildPlan,
  type BuildShape,
  type BuildSide,
  buildSink,
  finishBuild,
  type Indexing,
  indexRows,
  placeRows,
  planBuild,
} from "./build.js";
import { keyFilterHint } from "./key-pruner.js";
import { type Batch, countPartitions, cutPartition, partitionPieces } from "./spilled-build.js";

type Placing = Readonly<{ plan: BuildPlan } | { shape: BuildShape; pieces: readonly Piece[]; partitions: number }>;
type Placed = Readonly<{ repeats?: boolean; partitions?: SpilledBlock[][] }>;

/** An index of one part is made by the lane that ends last, which saves sending a stage to the workers. */
function* place(config: Placing, context: LaneContext): Generator<void, Placed> {
  if (!("plan" in config)) {
    return { partitions: yield* partitionPieces(config.shape, config.pieces, config.partitions, context) };
  }
  const scratch = context.openRegion();
  const { plan } = config;
  yield* placeRows(plan, scratch);
  const isLast = Atomics.add(arena.u32, plan.lanesEnded >>> 2, 1) === context.lanes - 1;
  return isLast && plan.index.parts === 1 ? { repeats: yield* indexRows(plan, 0, scratch) } : {};
}

const placingTask = defineProcessor(
  "ConcatenateRightJoinSide",
  (config: Placing, context) => new Task(place(config, context)),
);

function* indexPart(indexing: Indexing | undefined, context: LaneContext): Generator<void, Placed> {
  return { repeats: indexing && (yield* indexRows(indexing, context.lane, context.openRegion())) };
}

const indexingTask = defineProcessor(
  "BuildJoinIndex",
  (config: Indexing | undefined, context) => new Task(indexPart(config, context)),
);

/** What probing needs of the whole build side. It has a `side` in memory, or the batches of each partition on disk. */
export type Built = Readonly<{ rows: number; hasNullKey: boolean }> &
  Readonly<{ side: BuildSide; marks: number } | { shape: BuildShape; partitions: readonly (readonly Batch[])[] }>;

export type BuildUse = Readonly<{
  /** Whether build rows need marks. */
  marks: boolean;
  /** Whether a probe row may meet its matches in several batches. */
  splits: boolean;
  filterIds: readonly number[];
}>;

/** All the lanes that probe together take this much of the query's limit for their batches. */
const BATCHES_SHARE = 0.25;

/** Adds the stages that make a build side of `pipe`, and publishes its run-time filters. */
export function addBuildStages(
  pipe: Pipe,
  shape: BuildShape,
  use: BuildUse,
  builder: PipelineBuilder,
): Deferred<Built> {
  const { lanes } = shape;
  const collected = pipe.finish(buildSink, shape);
  const rows = ({ get }: Setup): number => totalRows(get(collected));
  const budgetOf = ({ owner }: Setup): number => laneBudget({ owner, lanes: builder.threads }, BATCHES_SHARE);
  const placing = defer([collected], (setup): Placing => {
    const sinks = setup.get(collected);
    if (!shape.canSpill || staysInMemory(sinks, setup.owner)) {
      return {
        plan: planBuild(
          shape,
          sinks.flatMap(({ chunks }) => chunks),
          setup.region,
        ),
      };
    }
    const pieces = piecesOf(sinks);
    return { shape, pieces, partitions: countPartitions(shape, pieces, budgetOf(setup)) };
  });
  const placed = builder.task(placingTask, ({ get }) => get(placing), { needs: [placing], lanes, rows });
  const plan = defer([placed], ({ get }) => {
    const config = get(placing);
    dropChunks(get(collected), !("plan" in config));
    return "plan" in config ? config.plan : undefined;
  });
  const indexing = defer([plan], ({ get }): Indexing | undefined => {
    const known = get(plan);
    if (!known || known.index.parts === 1) return undefined;
    return { index: known.index, words: known.words, rows: known.rows, bands: known.bands, bounds: known.bounds };
  });
  const indexed =
    lanes === 1
      ? placed
      : builder.task(indexingTask, ({ get }) => get(indexing), {
          needs: [indexing],
          lanes,
          rows: ({ get }) => get(indexing)?.rows ?? 0,
        });
  use.filterIds.forEach((id, i) => {
    const filter = ({ get }: Setup) => get(plan)?.filters[i].filter;
    builder.publish(
      id,
      defer([plan], (setup) => {
        const known = filter(setup);
        return known && keyFilterHint(known);
      }),
    );
  });
  return defer([plan, indexed], (setup): Built => {
    const { get, region } = setup;
    const facts = { rows: rows(setup), hasNullKey: get(collected).some(({ hasNullKey }) => hasNullKey) };
    const marksFor = (count: number): number => (use.marks ? allocateZeroed(region, count + 1) : NONE);
    const known = get(plan);
    if (known) {
      const unique = [...get(placed), ...get(indexed)].every(({ repeats }) => !repeats);
      return { side: finishBuild(shape, known, unique, region), marks: marksFor(facts.rows), ...facts };
    }
    const written = get(placed).map(({ partitions = [] }) => partitions);
    const partitions = written[0].map((_, i) => {
      const whole = written.flatMap((lane) => lane[i]);
      const batches = use.splits ? cutPartition(whole, budgetOf(setup)) : [whole];
      return batches.map((pieces) => ({ pieces, marks: marksFor(totalRows(pieces)) }));
    });
    return { shape, partitions, ...facts };
  });
}
