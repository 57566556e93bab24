import { allocateZeroed } from "../../kernels/memory.js";
import { outputColumns } from "../../planner/columns.js";
import type { SortStep, TopNStep } from "../../planner/plan.js";
import { defer } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { withSortKeys } from "../sort/keys.js";
import { IN_ORDER, sortedPipe } from "../sort/sorted-pipe.js";
import { type Threshold, thresholdHint } from "../sort/threshold.js";
import { topNSink, topNSource } from "../sort/top-n.js";

/** For more rows than this, one parallel sort beats sorting them out again and again. */
const LARGEST_TOP_N = 300_000;

export function buildSort(step: SortStep | TopNStep, builder: PipelineBuilder): Pipe {
  const columns = outputColumns(step);
  const count = step.kind === "topN" ? step.count : Infinity;
  const { pipe, keys } = withSortKeys(builder.build(step.inputs[0]), columns, step.keys);
  return sortedPipe(pipe, { keys, columns, expectedRows: step.inputs[0].estimate?.rows }, builder, count);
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
