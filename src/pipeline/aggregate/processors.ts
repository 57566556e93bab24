/** The stages of an aggregation that follow its sinks. */
import type { Block } from "../../columns/vector.js";
import { storedInputs } from "../../kernels/grouping/inputs.js";
import type { InputBlock } from "../../kernels/grouping/transfer.js";
import { defineProcessor, IteratorSource, type LaneContext, Task } from "../processor.js";
import { laneBudget } from "../spill.js";
import { type AggregationConfig, aggregationOf, type Reduction } from "./aggregation.js";
import { Grouper } from "./grouper.js";
import type { LaneGroups } from "./groups.js";
import { type Merged, mergedBlocks } from "./merge.js";
import type { Each } from "./sink.js";
import { openWriter, type Spilled, type SpilledGroups, SpillingGroups, spilledBlocks } from "./spilling.js";

/** All the groups of one reduction, in memory or on disk. */
export type Gathered = Merged | Spilled;

const SHARE_FOR_GROUPS_OF_SETS = 1 / 8;

type DrainConfig = Readonly<{ config: AggregationConfig; held: Each<Merged> }>;

function* drainHeld({ config, held }: DrainConfig, context: LaneContext): Generator<void, Each<SpilledGroups>> {
  function* drain(reduction: Reduction, merged: Merged): Generator<void, SpilledGroups> {
    const writer = openWriter(reduction, context);
    for (const block of mergedBlocks(reduction, reduction.results(true), merged, context)) {
      if (block.rows > 0) writer.add(block);
      yield;
    }
    return writer.finish();
  }
  const aggregation = aggregationOf(config);
  const sets: SpilledGroups[] = [];
  for (const [i, { reduction }] of aggregation.sets.entries()) sets.push(yield* drain(reduction, held.sets[i]));
  return { main: held.main && (yield* drain(aggregation.main, held.main)), sets };
}

/** Once any lane has spilled, this moves the groups that are still in memory to disk as well. */
export const groupDrainer = defineProcessor(
  "SpillingAggregatedTransform",
  (config: DrainConfig, context) => new Task(drainHeld(config, context)),
);

type SetsConfig = Readonly<{ config: AggregationConfig; sets: readonly Gathered[] }>;

export type SetsResult = Readonly<{ held?: LaneGroups; spilled?: SpilledGroups }>;

/** Merges each set, and feeds its values to the DISTINCT calls. */
function* aggregateSets({ config, sets }: SetsConfig, context: LaneContext): Generator<void, SetsResult> {
  const aggregation = aggregationOf(config);
  const { main } = aggregation;
  const scratch = context.openRegion();
  const keyCount = config.keys.length;
  const groups =
    "merge" in sets[0]
      ? new Grouper(main.grouping, context.openLastingRegion(), scratch)
      : new SpillingGroups(main, context, laneBudget(context, SHARE_FOR_GROUPS_OF_SETS), main.grouping.sizing.rows);
  for (const [i, { feed, reduction, columns: places }] of aggregation.sets.entries()) {
    const set = sets[i];
    const blocks =
      "merge" in set
        ? mergedBlocks(reduction, reduction.results(), set, context, keyCount)
        : spilledBlocks(reduction, false, set, context);
    for (const { rows, columns } of blocks) {
      if (rows > 0) {
        scratch.reset();
        const vectors = main.compiled.feeds[feed].inputVectors(
          places.map((place) => columns[place]),
          rows,
          scratch,
        );
        const block: InputBlock = { rows, keys: columns.slice(0, keyCount), inputs: storedInputs(vectors), feed };
        groups.add(block);
      }
      yield;
    }
  }
  return groups instanceof Grouper ? { held: groups.finish() } : { spilled: groups.finish() };
}

export const distinctAggregator = defineProcessor(
  "AggregatingDistinctTransform",
  (config: SetsConfig, context) => new Task(aggregateSets(config, context)),
);

type MergeConfig = Readonly<{ config: AggregationConfig; groups: Gathered }>;

class MergingSource extends IteratorSource {
  override readonly details = { groups: 0 };

  constructor({ config, groups }: MergeConfig, context: LaneContext) {
    const { main } = aggregationOf(config);
    const { givesStates = false } = config;
    super(
      "merge" in groups
        ? mergedBlocks(main, main.results(givesStates), groups, context)
        : spilledBlocks(main, givesStates, groups, context),
    );
  }

  protected override generate(): Block | undefined {
    const block = super.generate();
    this.details.groups += block?.rows ?? 0;
    return block;
  }
}

export const mergingSource = defineProcessor(
  "MergingAggregatedTransform",
  (config: MergeConfig, context) => new MergingSource(config, context),
);
