import { Region } from "../../columns/region.js";
import { type Column, expressionKey } from "../../expressions/expression.js";
import { openCodeMaps } from "../../kernels/grouping/code-maps.js";
import { hasGrowing } from "../../kernels/grouping/state-layout.js";
import type { SharedStrings } from "../../kernels/grouping/string-keys.js";
import { BYTES_TO_AN_ID, openStringTable, regionOf } from "../../kernels/grouping/string-table.js";
import { allocateZeroed } from "../../kernels/memory.js";
import type { Estimate } from "../../planner/plan.js";
import { type Deferred, defer, type Setup } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { totalRows } from "../spill.js";
import { type Aggregation, type AggregationConfig, aggregationOf } from "./aggregation.js";
import type { LaneGroups } from "./groups.js";
import { dictionariesOf, type ForIds, needsIds } from "./keys.js";
import { type Merged, planMerge } from "./merge.js";
import { distinctAggregator, type Gathered, groupDrainer, mergingSource, type SetsResult } from "./processors.js";
import { aggregatingSink, type Each, type LaneResult } from "./sink.js";
import { joinSpilled, type Spilled, type SpilledGroups } from "./spilling.js";

/** Each lane of the merge should have at least this many groups, or values that its groups keep, to work on. */
const GROUPS_PER_LANE = 4096;
/** Of the query's limit: the most that a string table takes on the word of an estimate. */
const SHARE_FOR_FORESEEN_STRINGS = 1 / 16;

const sizeOf = (groups: Gathered): number =>
  "merge" in groups ? groups.merge.size : totalRows(groups.partitions.flat());

const spilledFrom = (parts: readonly SpilledGroups[], { region }: Setup): Spilled => ({
  partitions: joinSpilled(parts),
  cursor: allocateZeroed(region, 4),
});

function stringTables(
  { grouped, config }: Aggregation,
  estimate: Estimate | undefined,
): Deferred<ForIds<SharedStrings>> {
  const most = (config.memoryLimit * SHARE_FOR_FORESEEN_STRINGS) / BYTES_TO_AN_ID / 2;
  const tables = grouped.map((expression) => {
    if (!needsIds(expression.type)) return undefined;
    const expected = Math.min(estimate?.distinct?.get(expressionKey(expression)) ?? 0, most);
    const table = defer([], ({ region }) => openStringTable(expected, region));
    return defer([table], (setup) => ({ table: setup.get(table), maps: openCodeMaps(config.lanes, setup.region) }));
  });
  return defer(
    tables.flatMap((table) => table ?? []),
    (setup) => tables.map((table) => table && setup.get(table)),
  );
}

/** What the sinks have left: the main groups, to which the sets will add, and the sets. */
type Sunk = Readonly<{
  held: readonly LaneGroups[];
  spilled: readonly SpilledGroups[] | undefined;
  dictionaries: Merged["dictionaries"];
  sets: readonly Gathered[];
}>;

function heldBy(
  lanes: readonly LaneResult[],
  { grouped, sets }: Aggregation,
  tables: ForIds<SharedStrings>,
  { region }: Setup,
) {
  const dictionaries = dictionariesOf(
    grouped.map(({ type }) => type),
    tables,
    region,
  );
  return {
    held: lanes.flatMap(({ held }) => held.main ?? []),
    spilled: undefined,
    dictionaries,
    sets: sets.map(({ reduction, positions }, i) => ({
      merge: planMerge(
        reduction.grouping,
        lanes.map(({ held }) => held.sets[i]),
        region,
      ),
      dictionaries: positions.map((position) => dictionaries[position]),
    })),
  };
}

/** Moves what the lanes still hold to disk, ahead of what they spilled later, and frees it. */
async function spillAll(
  lanes: readonly LaneResult[],
  aggregation: Aggregation,
  tables: ForIds<SharedStrings>,
  builder: PipelineBuilder,
  setup: Setup,
): Promise<Sunk> {
  const { config, main } = aggregation;
  const { held, dictionaries, sets } = heldBy(lanes, aggregation, tables, setup);
  const merged = held.length > 0 ? { merge: planMerge(main.grouping, held, setup.region), dictionaries } : undefined;
  const nested = builder.nested();
  const rows = [...sets, ...(merged ? [merged] : [])].reduce((sum, groups) => sum + sizeOf(groups), 0);
  const options = { lanes: Math.min(config.lanes, builder.threads), rows };
  const task = nested.task(groupDrainer, { config, held: { main: merged, sets } }, options);
  const parts: Each<SpilledGroups>[] = [
    ...(await setup.run(nested.pipeline(), task)),
    ...lanes.flatMap(({ spilled }) => spilled ?? []),
  ];
  for (const { region } of lanes) Region.at(region).clear();
  for (const shared of tables) if (shared) regionOf(shared.table).clear();
  setup.region.clear();
  return {
    held: [],
    spilled: parts.map((part) => part.main ?? []),
    dictionaries: [],
    sets: sets.map((_, i) =>
      spilledFrom(
        parts.map((part) => part.sets[i]),
        setup,
      ),
    ),
  };
}

/** Each lane groups its own rows; then lanes merge disjoint shares of the groups. DISTINCT calls add a stage between. */
export function aggregatePipe(
  pipe: Pipe,
  config: AggregationConfig,
  columns: readonly Column[],
  estimate: Estimate | undefined,
  builder: PipelineBuilder,
): Pipe {
  const aggregation = aggregationOf(config);
  const { main, sets } = aggregation;
  const tables = stringTables(aggregation, estimate);
  const lanes = pipe.finish(aggregatingSink, (setup) => ({ config, tables: setup.get(tables) }), { needs: [tables] });
  const sunk = defer<Sunk>([lanes], (setup) => {
    const [results, strings] = [setup.get(lanes), setup.get(tables)];
    return results.some(({ spilled }) => spilled)
      ? spillAll(results, aggregation, strings, builder, setup)
      : heldBy(results, aggregation, strings, setup);
  });

  const fromSets: Deferred<SetsResult[]>[] = [];
  if (sets.length > 0) {
    const rows = (setup: Setup): number => setup.get(sunk).sets.reduce((sum, set) => sum + sizeOf(set), 0);
    const options = { needs: [sunk], lanes: Math.min(pipe.lanes, builder.threads), rows };
    fromSets.push(builder.task(distinctAggregator, (setup) => ({ config, sets: setup.get(sunk).sets }), options));
  }

  const groups = defer([sunk, ...fromSets], (setup): Gathered => {
    const { held, spilled, dictionaries } = setup.get(sunk);
    const added = fromSets.flatMap((set) => setup.get(set));
    if (spilled) return spilledFrom([...spilled, ...added.map((lane) => lane.spilled ?? [])], setup);
    return {
      merge: planMerge(main.grouping, [...held, ...added.flatMap((lane) => lane.held ?? [])], setup.region),
      dictionaries,
    };
  });
  const keepsRows = main.compiled.bindings.some(({ finish }) => !finish) && hasGrowing(main.grouping.states);
  const work = keepsRows && config.keys.length > 0 ? config.inputRows / 16 : config.groups;
  return builder.source(mergingSource, (setup) => ({ config, groups: setup.get(groups) }), columns, {
    needs: [groups],
    lanes: Math.max(1, Math.min(pipe.lanes, builder.threads, Math.ceil(work / GROUPS_PER_LANE))),
    rows: keepsRows ? undefined : (setup) => sizeOf(setup.get(groups)),
  });
}
