import { changedSettings } from "../../explain/describe.js";
import { types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { defineSystemTable } from "./define.js";

/** The running statements that the user may see. Whoever may kill any may see all. */
export function visibleProcesses({ session, access }: StatementContext): StatementContext[] {
  const seesAll = access.allows("KILL QUERY");
  return [...session.instance.running].filter((other) => seesAll || access.canSeeQueriesOf(other.access.user.name));
}

export const processesTable = defineSystemTable(
  "processes",
  {
    query_id: types.String,
    user: types.String,
    address: types.String,
    interface: types.String,
    elapsed: types.Float64,
    is_cancelled: types.UInt8,
    read_rows: types.UInt64,
    read_bytes: types.UInt64,
    total_rows_approx: types.UInt64,
    written_rows: types.UInt64,
    peak_memory_usage: types.UInt64,
    current_database: types.String,
    query: types.String,
    Settings: types.Map(types.String, types.String),
  },
  (context) =>
    visibleProcesses(context).map(({ access, session, progress, isCancelled, loggedSql, settings }) => ({
      query_id: progress.queryId,
      user: access.user.name,
      address: session.client?.address ?? "",
      interface: session.client?.protocol.name ?? "Library",
      elapsed: progress.elapsedMs / 1000,
      is_cancelled: isCancelled,
      read_rows: progress.rowsRead,
      read_bytes: progress.bytesRead,
      total_rows_approx: progress.rowsToRead,
      written_rows: progress.rowsWritten,
      peak_memory_usage: progress.peakMemoryBytes,
      current_database: session.database,
      query: loggedSql,
      Settings: changedSettings(settings),
    })),
);
