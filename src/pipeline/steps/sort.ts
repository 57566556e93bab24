import { allocateZeroed } from "../../kernels/memory.js";
import { planPlacement } from "../../kernels/row-store.js";
import { outputColumns } from "../../planner/columns.js";
import type { SortStep, TopNStep } from "../../planner/plan.js";
import { collectedRows, dropChunks, lanesFor } from "../collect.js";
import { defer, type Setup } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { sortedSource, sortPlacing, sortSink, sortTask } from "../sort/full-sort.js";
import { withSortKeys } from "../sort/keys.js";
import { type Threshold, thresholdHint } from "../sort/threshold.js";
import { topNSink, topNSource } from "../sort/top-n.js";

const IN_ORDER = { lanes: 1, laneReason: "the rows must stay in order" };

/** For more rows than this, one parallel sort beats sorting them out again and again. */
const LARGEST_TOP_N = 300_000;

export function buildSort(step: SortStep | TopNStep, builder: PipelineBuilder): Pipe {
  const columns = outputColumns(step);
  const count = step.kind === "topN" ? step.count : Infinity;
  const { pipe, keys } = withSortKeys(builder.build(step.inputs[0]), columns, step.keys);
  const lanes = lanesFor(step.inputs[0], pipe, builder);
  const collected = pipe.finish(sortSink, { keys: keys.map(({ position }) => position) });
  const rows = (setup: Setup): number => collectedRows(setup.get(collected));
  const placement = defer([collected], ({ get, region }) =>
    planPlacement(
      pipe.columns.map(({ type }) => type),
      get(collected).flatMap(({ chunks }) => chunks),
      region,
    ),
  );
  const placed = builder.task(sortPlacing, ({ get }) => get(placement), { needs: [placement], lanes, rows });
  const sorted = builder.task(
    sortTask,
    ({ get }) => {
      dropChunks(get(collected));
      return { block: get(placement).block, keys, width: columns.length, count };
    },
    { needs: [placed], lanes, rows },
  );
  return builder.source(sortedSource, ({ get }) => ({ blocks: get(sorted).flat(), count }), columns, {
    needs: [sorted],
    rows,
    ...IN_ORDER,
  });
}

export function buildTopN(step: TopNStep, builder: PipelineBuilder): Pipe {
  const { count, thresholdId } = step;
  if (count === 0 || count > LARGEST_TOP_N) return buildSort(step, builder);
  const threshold = defer(
    [],
    ({ region }): Threshold => ({
      slot: allocateZeroed(region, 4),
      keys: step.keys.map(({ expression, descending, nullsFirst }) => ({
        type: expression.type,
        descending,
        nullsFirst,
      })),
    }),
  );
  if (thresholdId !== undefined)
    builder.publish(
      thresholdId,
      defer([threshold], ({ get }) => thresholdHint(get(threshold))),
    );
  const columns = outputColumns(step);
  const { pipe, keys } = withSortKeys(builder.build(step.inputs[0]), columns, step.keys);
  const shape = { columns: pipe.columns, keys, count };
  const kept = pipe.finish(topNSink, ({ get }) => ({ threshold: get(threshold), ...shape }), { needs: [threshold] });
  return builder.source(topNSource, ({ get }) => ({ kept: get(kept), width: columns.length, ...shape }), columns, {
    ...IN_ORDER,
    needs: [kept],
    rows: ({ get }) => get(kept).reduce((sum, { rows }) => sum + rows, 0),
  });
}
