import { fail } from "../../common/errors.js";
import { dictionaryOfIds } from "../../kernels/grouping/string-keys.js";
import { openStringTable } from "../../kernels/grouping/string-table.js";
import type { AggregateStep } from "../../planner/plan.js";
import { isNested, typeName } from "../../types/data-type.js";
import { Aggregation, type AggregationConfig, isString } from "../aggregate/aggregation.js";
import type { LaneGroups } from "../aggregate/groups.js";
import { type Merge, planMerge } from "../aggregate/merge.js";
import { aggregatingSink, distinctAggregator, mergingSource } from "../aggregate/processors.js";
import { type Deferred, defer, type Setup } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";

/** Each lane of the merge should have at least this many groups to give. */
const GROUPS_PER_LANE = 4096;
const MOST_STRINGS_FORESEEN = 2 ** 20;

const totalSize = (merges: readonly Merge[]): number => merges.reduce((sum, { size }) => sum + size, 0);

/** Each lane groups its own rows; then lanes merge disjoint shares of the groups. DISTINCT calls add a stage between. */
export function buildAggregate(step: AggregateStep, builder: PipelineBuilder): Pipe {
  const { keys, calls, inputs, estimate, span } = step;
  if (step.grouping) fail("NOT_IMPLEMENTED", "Grouping sets are not supported", { span });
  const pipe = builder.build(inputs[0]);
  const config: AggregationConfig = {
    keys: keys.map(({ expression }) => expression),
    calls,
    inputs: pipe.ids,
    lanes: pipe.lanes,
    groupLimit: step.groupLimit,
    inputRows: inputs[0].estimate?.rows ?? 1,
    groups: estimate?.rows ?? 1,
  };
  const { grouped, grouping, sets } = new Aggregation(config);
  for (const { type, span: place } of grouped) {
    if (isNested(type)) fail("NOT_IMPLEMENTED", `Grouping by ${typeName(type)} is not supported`, { span: place });
  }

  // With one key the groups are its strings. Otherwise nothing says how many there are.
  const expectedStrings = keys.length === 1 ? Math.min(config.groups, MOST_STRINGS_FORESEEN) : 0;
  const tables = grouped.map((expression, i) =>
    defer([], (setup) =>
      isString(expression) ? openStringTable(i === 0 ? expectedStrings : 0, setup.region) : undefined,
    ),
  );
  const tablesOf = (setup: Setup): (number | undefined)[] => tables.map((table) => setup.get(table));
  const lanes = pipe.finish(aggregatingSink, (setup) => ({ config, tables: tablesOf(setup) }), { needs: tables });
  const dictionaries = defer([lanes], (setup) =>
    tablesOf(setup).map((table, i) => (table ? dictionaryOfIds(table, grouped[i].type, setup.region) : undefined)),
  );
  const stageOf = (merges: Deferred<Merge[]>, count: number) => ({
    configure: (setup: Setup) => ({ config, merges: setup.get(merges), dictionaries: setup.get(dictionaries) }),
    options: { needs: [merges, dictionaries], lanes: count, rows: (setup: Setup) => totalSize(setup.get(merges)) },
  });

  const fromSets: Deferred<LaneGroups[]>[] = [];
  if (sets.length > 0) {
    const merges = defer([lanes], (setup) =>
      sets.map((set, i) =>
        planMerge(
          set.grouping,
          setup.get(lanes).map((lane) => lane.sets[i]),
          setup.region,
        ),
      ),
    );
    const { configure, options } = stageOf(merges, pipe.lanes);
    fromSets.push(builder.task(distinctAggregator, configure, options));
  }
  const merges = defer([lanes, ...fromSets], (setup) => {
    const parts = [
      ...setup.get(lanes).flatMap(({ groups }) => groups ?? []),
      ...fromSets.flatMap((set) => setup.get(set)),
    ];
    return [planMerge(grouping, parts, setup.region)];
  });
  const mergeLanes = Math.min(pipe.lanes, builder.threads, Math.ceil(config.groups / GROUPS_PER_LANE));
  const { configure, options } = stageOf(merges, mergeLanes);
  return builder.source(
    mergingSource,
    configure,
    [...keys, ...calls].map(({ column }) => column),
    options,
  );
}
