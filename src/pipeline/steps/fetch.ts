import { fetchRows, rowIdsOf } from "../../catalog/fetch-rows.js";
import type { MergeTreeFetch } from "../../catalog/merge-tree-reader.js";
import { present } from "../../common/errors.js";
import { outputColumns } from "../../planner/columns.js";
import type { FetchStep } from "../../planner/plan.js";
import { LazyMemory } from "../../storage/column-reader.js";
import type { DataType } from "../../types/data-type.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor } from "../processor.js";
import { MapTransform } from "./expression.js";

/** `output` has positions among the input's columns followed by the fetched ones. */
type FetchConfig = Readonly<{
  source: MergeTreeFetch;
  types: readonly DataType[];
  rowId: number;
  output: readonly number[];
}>;

const fetchTransform = defineProcessor("LazyMaterializingTransform", (config: FetchConfig, context) => {
  const memory = new LazyMemory(context);
  return new MapTransform(({ rows, columns }) => {
    memory.startBlock();
    const rowIds = rowIdsOf(columns[config.rowId], rows, memory.output());
    const all = [...columns, ...fetchRows(config.source, config.types, rowIds, memory)];
    return { rows, columns: config.output.map((position) => all[position]) };
  });
});

export function buildFetch(step: FetchStep, builder: PipelineBuilder): Pipe {
  const pipe = builder.build(step.inputs[0]);
  const produced = outputColumns(step);
  const ids = [...pipe.ids, ...step.columns.map(({ id }) => id)];
  const config = {
    source: present(step.table.fetch?.(step.columns), "way to fetch rows") as MergeTreeFetch,
    types: step.columns.map(({ type }) => type),
    rowId: ids.indexOf(step.rowId),
    output: produced.map(({ id }) => ids.indexOf(id)),
  };
  // However few the rows, their columns may have to be read from disk and decoded.
  const blocking = step.table.statistics().rows > builder.settings.max_rows_on_caller_thread;
  return pipe.add(fetchTransform, config, produced, { blocking });
}
