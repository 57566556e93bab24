import { fail } from "../../common/errors.js";
import { expressionKey } from "../../expressions/expression.js";
import { openCodeMaps } from "../../kernels/grouping/code-maps.js";
import { dictionaryOfIds, type SharedStrings } from "../../kernels/grouping/string-keys.js";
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

  const tables = grouped.map((expression) => {
    if (!isString(expression)) return undefined;
    const expected = estimate?.distinct?.get(expressionKey(expression)) ?? 0;
    const table = defer([], ({ region }) => openStringTable(expected, region));
    return defer([table], (setup) => ({ table: setup.get(table), maps: openCodeMaps(pipe.lanes, setup.region) }));
  });
  const tablesOf = (setup: Setup): (SharedStrings | undefined)[] => tables.map((table) => table && setup.get(table));
  const lanes = pipe.finish(aggregatingSink, (setup) => ({ config, tables: tablesOf(setup) }), {
    needs: tables.flatMap((table) => table ?? []),
  });
  const dictionaries = defer([lanes], (setup) =>
    tablesOf(setup).map((shared, i) => shared && dictionaryOfIds(shared.table, grouped[i].type, setup.region)),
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
