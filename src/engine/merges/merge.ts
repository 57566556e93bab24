import { randomUUID } from "node:crypto";
import type { Change } from "../../catalog/changes.js";
import { Relocation } from "../../catalog/relocation.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import type { TablePart } from "../../catalog/table-part.js";
import { reference } from "../../expressions/build.js";
import { aggregateCall, picked } from "../../planner/build-steps.js";
import { IdAllocator } from "../../planner/columns.js";
import { type FoldPurpose, foldedRows } from "../../planner/fold-rows.js";
import type { Plan } from "../../planner/plan.js";
import { StoredScan } from "../../planner/stored-scan.js";
import type { StatementContext } from "../context.js";
import { successorsOf } from "../writes/rewrite.js";
import { runWrite } from "../writes/run-write.js";

export type MergeOptions = Readonly<{
  /** Without it, rows are kept as they are, whatever the engine. */
  fold?: FoldPurpose;
  /** Of rows that are equal in the columns with these ids, only the first stays. */
  distinctOn?: readonly number[];
  /** Lets deletes that race with the merge follow their rows. It costs four bytes a row while they may. */
  relocates?: boolean;
}>;

function firstOfEach(scan: StoredScan, columnIds: readonly number[], { conventions }: StatementContext): Plan {
  const { table, ids } = scan;
  const rivals = new StoredScan(table, ids);
  const keys = columnIds
    .map((id) => rivals.column(id))
    .map((column) => ({ column: ids.column(column.name, column.type), expression: reference(column) }));
  const first = aggregateCall("min", [reference(rivals.rowId)], { ids, conventions });
  const groups: Plan = { kind: "aggregate", inputs: [rivals.plan], keys, calls: [first] };
  const isFirst = { left: reference(scan.rowId), right: reference(first.column), nullSafe: false };
  return { kind: "join", type: "semi", inputs: [scan.plan, groups], keys: [isFirst] };
}

/** Writes some neighbouring parts of one partition as one, or as few as the size of a part allows. */
export async function mergeParts(
  table: StoredTable,
  parts: readonly TablePart[],
  { fold, distinctOn, relocates = false }: MergeOptions,
  context: StatementContext,
): Promise<Change> {
  const sources = table.only(parts);
  const { folding } = table.definition;
  const scan = new StoredScan(sources, new IdAllocator());
  const { ids, columns, rowId } = scan;
  const folded = folding && fold && foldedRows(sources, folding, columns, ids, fold);
  const hasOrigins = relocates && !folded;
  const plan =
    folded ??
    picked(distinctOn ? firstOfEach(scan, distinctOn, context) : scan.plan, hasOrigins ? [...columns, rowId] : columns);
  const written = await runWrite({ plan, ids }, { into: table, isRewrite: true, hasOrigins }, context);
  const relocation = hasOrigins ? new Relocation(sources.openParts, written.origins) : undefined;
  const foldedBy = folded && randomUUID();
  return {
    kind: "replace",
    table: table.record,
    removed: parts,
    added: successorsOf(parts, written.parts).map((part) => ({ ...part, foldedBy })),
    relocation,
  };
}
