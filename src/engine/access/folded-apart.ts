import type { FinalTable } from "../../catalog/final-table.js";
import type { Feed, ScanRequest, Table } from "../../catalog/table.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import { conventionsOf } from "../../common/settings.js";
import { allOf } from "../../expressions/build.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { Execution, type QueryPipeline } from "../../pipeline/execution.js";
import { filtered, picked } from "../../planner/build-steps.js";
import { IdAllocator } from "../../planner/columns.js";
import { finalRows } from "../../planner/fold-rows.js";
import { optimize } from "../../planner/optimize.js";

function pipelineOf({ unfolded, folding }: FinalTable, { columns, filters, settings }: ScanRequest): QueryPipeline {
  const ids = new IdAllocator(columns.reduce((next, { id }) => Math.max(next, id + 1), 0));
  const rows = filtered(finalRows(unfolded, folding, columns, ids), allOf(filters, conventionsOf(settings)));
  return buildQueryPipeline(optimize(picked(rows, columns), { ids, settings }).plan, settings);
}

function feedOf(table: FinalTable, request: ScanRequest): Feed {
  return {
    types: request.columns.map(({ type }) => type),
    readings: [],
    async run({ signal }, take) {
      // The user's limits on reading would tell how many rows are hidden.
      const execution = new Execution({ ...request.settings, max_rows_to_read: 0, max_bytes_to_read: 0 }, signal);
      try {
        for await (const block of execution.blocks(pipelineOf(table, request))) if (!(await take(() => block))) break;
      } catch (error) {
        fail(asGlasshouseError(error).codeName, `FINAL could not be computed for ${table.name} under its row policy`);
      } finally {
        await execution.close();
      }
    },
  };
}

/**
 * A table under FINAL, for a row policy to be put over. All its rows must be folded, since a hidden row may replace one
 * that is not. So the folding is a query of its own, of which no plan, figure or message reaches the user's.
 */
export function foldedApart(table: FinalTable): Table {
  const { name, columns, hiddenColumns } = table;
  return {
    name,
    columns,
    hiddenColumns,
    statistics: () => table.statistics(),
    scan: (request) => ({
      step: "ReadFromMergeTree",
      processor: "FinalSelect",
      rows: table.statistics().rows,
      bytes: 0,
      runs: [1],
      laneLimit: { lanes: 1, reason: "under a row policy, FINAL gives its rows as one stream" },
      descriptor: { kind: "received" },
      feed: feedOf(table, request),
    }),
  };
}
