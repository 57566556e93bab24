import type { StoredTable } from "../../catalog/stored-table.js";
import type { TablePart } from "../../catalog/table-part.js";
import type { Check, WriteTarget } from "../../catalog/table-writer.js";
import { type Settings, threadLimit } from "../../common/settings.js";
import { call } from "../../expressions/build.js";
import { openPipeline } from "../../pipeline/build.js";
import { writeInto } from "../../pipeline/steps/write.js";
import type { IdAllocator } from "../../planner/columns.js";
import { optimize } from "../../planner/optimize.js";
import type { Plan } from "../../planner/plan.js";
import type { RowSet } from "../../storage/row-set.js";
import type { StatementContext } from "../context.js";
import { analyzeStored } from "../definitions/stored-sql.js";

/** For the engine's own scans, which a user's guards against reading a whole table do not concern. */
export const WHOLE_SCANS = { force_primary_key: false, force_data_skipping_indices: "" } as const;

export type PlannedRows = Readonly<{ plan: Plan; ids: IdAllocator }>;

export type WriteOptions = Readonly<{
  /** The plan's first columns are this table's. */
  into?: StoredTable;
  /** Its last column has the ids of rows to delete from this table. */
  deletesFrom?: StoredTable;
  /** The rows are the table's own already: they keep their order, and are always written as parts. */
  isRewrite?: boolean;
  /** The rows must satisfy the table's CHECK constraints. */
  checks?: boolean;
  /** Its last column has row ids, which the result gives back as `origins`. */
  hasOrigins?: boolean;
}>;

export type WriteResult = Readonly<{
  parts: readonly TablePart[];
  /** Both are by the id of a part. */
  deleted: ReadonlyMap<number, RowSet>;
  origins: ReadonlyMap<number, Uint32Array>;
}>;

/** They are analyzed for each statement, since one may read the clock. */
function checksOf({ definition }: StoredTable, context: StatementContext): Check[] {
  return definition.checks.map((check) => {
    const condition = analyzeStored(check, definition.columns, context);
    return { name: check.name, sql: check.sql, violation: call("not", [condition], check.conventions) };
  });
}

/** A lane holds a part, and a file's pages and an encoder's buffers, which cannot be made smaller. */
const LIMIT_BYTES_TO_A_LANE = 128 * 2 ** 20;

/** Sorting and encoding a row holds a thread this many times as long as reading it does. */
const COST_OF_WRITING = 8;

function forWriting(settings: Settings): Settings {
  const lanes = Math.max(1, Math.floor((settings.max_memory_usage || Infinity) / LIMIT_BYTES_TO_A_LANE));
  return {
    ...settings,
    max_threads: lanes < threadLimit(settings) ? lanes : settings.max_threads,
    max_rows_on_caller_thread: Math.ceil(settings.max_rows_on_caller_thread / COST_OF_WRITING),
    max_cached_file_bytes: 0,
  };
}

/** Runs a plan into parts, which the statement stages. Nothing is in a table until they are committed. */
export async function runWrite(
  { plan, ids }: PlannedRows,
  options: WriteOptions,
  context: StatementContext,
): Promise<WriteResult> {
  const { into, deletesFrom, isRewrite = false, hasOrigins = false } = options;
  const { staging } = context.writes;
  const settings: Settings = isRewrite
    ? { ...context.settings, ...WHOLE_SCANS, max_threads: 1 }
    : forWriting(context.settings);
  const builder = openPipeline(settings);
  const pipe = builder.build(optimize(plan, { ids, settings }).plan);
  const target: WriteTarget | undefined = into && {
    schema: into.schema,
    checks: options.checks ? checksOf(into, context) : [],
    place: staging.placeFor(into),
    mayKeepRows: !isRewrite,
    hasOrigins,
  };
  const output = writeInto(pipe, target, deletesFrom?.openParts);
  const { written, deleted } = await context.execution.run(builder.pipeline(), output);
  const parts = staging.partsOf(written, target?.place);
  const origins = new Map(
    written.flatMap((each, i) => ("origins" in each && each.origins ? [[parts[i].id, each.origins]] : [])),
  );
  return { parts, deleted, origins };
}

/** Deletes the rows whose ids the plan ends in, and with `updates` adds its other columns as their new versions. */
export async function changeRows(
  rows: PlannedRows,
  table: StoredTable,
  updates: boolean,
  context: StatementContext,
): Promise<void> {
  const { parts, deleted } = await runWrite(
    rows,
    { into: updates ? table : undefined, deletesFrom: table, checks: true },
    context,
  );
  if (deleted.size === 0) return;
  await context.commit([
    { kind: "delete", table: table.record, rows: deleted },
    { kind: "append", table: table.record, parts },
  ]);
  for (const { count } of deleted.values()) context.rowsWritten += count;
}
