import type { Column } from "../../expressions/expression.js";
import { planPlacement } from "../../kernels/row-store.js";
import { dropChunks, lanesFor, staysInMemory, typesOf } from "../collect.js";
import { defer, type Setup } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { totalRows } from "../spill.js";
import { type SortInput, sortedSource, sortPlacing, sortSink, sortTask } from "./full-sort.js";
import { bucketsFor, dealingSink, planBuckets, sortedGroupsSource } from "./grouped-sort.js";
import type { KeyColumn } from "./keys.js";

export const IN_ORDER = { lanes: 1, laneReason: "the rows must stay in order" };

/** `columns` are the first of the pipe's. */
export type Sorting = Readonly<{
  keys: readonly KeyColumn[];
  columns: readonly Column[];
  expectedRows: number | undefined;
}>;

function addSortInput(pipe: Pipe, sorting: Sorting, builder: PipelineBuilder, grouped = 0) {
  const { keys, columns, expectedRows } = sorting;
  const lanes = lanesFor(expectedRows, pipe, builder);
  const shape = { types: typesOf(pipe.columns), keys };
  const bucketing = { grouped, buckets: bucketsFor(expectedRows ?? 0, lanes) };
  const collected = grouped > 0 ? pipe.finish(dealingSink, { bucketing, shape }) : pipe.finish(sortSink, shape);
  const rows = ({ get }: Setup): number => totalRows(get(collected));
  const placing = defer([collected], ({ get, owner, region }) => {
    const held = get(collected).map(({ chunks }) => chunks);
    return get(collected).every(({ runs }) => !runs) && staysInMemory(get(collected), owner)
      ? { shape, placement: planPlacement(shape.types, held.flat(), region), unspilled: [] }
      : { shape, placement: undefined, unspilled: held.filter((chunks) => chunks.length > 0) };
  });
  const placed = builder.task(sortPlacing, ({ get }) => get(placing), { needs: [placing], lanes, rows });
  const input = defer([placed], ({ get }): SortInput => {
    const block = get(placing).placement?.block;
    dropChunks(get(collected), !block);
    const runs = [...get(collected).flatMap((lane) => lane.runs ?? []), ...get(placed).flat()];
    return { shape, width: columns.length, block, runs };
  });
  return { input, lanes, rows, collected, bucketing };
}

/** One lane of the first `count` rows in order. */
export function sortedPipe(pipe: Pipe, sorting: Sorting, builder: PipelineBuilder, count = Infinity): Pipe {
  const { input, lanes, rows } = addSortInput(pipe, sorting, builder);
  const sorted = builder.task(sortTask, ({ get }) => ({ input: get(input), count }), { needs: [input], lanes, rows });
  return builder.source(
    sortedSource,
    ({ get }) => ({ input: get(input), blocks: get(sorted).flat(), count }),
    sorting.columns,
    { needs: [sorted], rows, ...IN_ORDER },
  );
}

/** Rows that tie in the first `grouped` keys, of which there are some, come together on one lane, and in order. */
export function sortedGroupsPipe(pipe: Pipe, sorting: Sorting, grouped: number, builder: PipelineBuilder): Pipe {
  const { input, lanes, rows, collected, bucketing } = addSortInput(pipe, sorting, builder, grouped);
  const config = ({ get, region }: Setup) => ({
    input: get(input),
    grouped,
    buckets: get(input).block && planBuckets(get(collected), bucketing.buckets, lanes, region),
  });
  return builder.source(sortedGroupsSource, config, sorting.columns, { needs: [input], lanes, rows });
}
