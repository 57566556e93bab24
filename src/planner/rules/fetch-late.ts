import { ROW_ID } from "../../catalog/table.js";
import { types } from "../../types/data-type.js";
import { columnsRead } from "../conditions.js";
import type { Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { withInputs } from "../traverse.js";

const MOST_FETCHED_ROWS = 2000;
/** Fetching one row costs about as much as scanning this many. */
const ROWS_FOR_A_FETCH = 2000;
/** Columns narrower than this together cost little more to carry than the row's address. */
const FEWEST_BYTES = 16;

export const fetchLate = defineStepRule({
  name: "fetch_late",
  summary: "Under a top-N, columns that it does not sort by are read only for the rows that it keeps.",
  on: ["topN"],
  rewrite(topN, { ids, estimator, decline }): Plan {
    const [scan] = topN.inputs;
    if (scan.kind !== "scan" || !scan.table.fetch || scan.path?.index) return topN;
    const needed = new Set([...topN.keys.map(({ expression }) => expression), ...scan.filters].flatMap(columnsRead));
    const isStored = (name: string): boolean => !scan.table.hiddenColumns?.some((hidden) => hidden.name === name);
    const late = scan.columns.filter(({ id, name }) => !needed.has(id) && isStored(name));
    if (estimator.widthOf(scan, late) < FEWEST_BYTES) return topN;
    if (topN.count > MOST_FETCHED_ROWS || topN.count * ROWS_FOR_A_FETCH > scan.table.statistics().rows) {
      decline("it keeps too large a part of the table for fetching single rows to pay", topN.span);
      return topN;
    }
    const rowId = ids.column(ROW_ID, types.UInt64);
    const early = { ...scan, columns: [...scan.columns.filter((column) => !late.includes(column)), rowId] };
    const { table, span } = scan;
    return { kind: "fetch", inputs: [withInputs(topN, [early])], table, rowId: rowId.id, columns: late, span };
  },
});
