/** What is kept of a statement when it ends. Making it must cost next to nothing, so it only holds references. */
import { usesKey, withoutSecrets } from "../../access/secrets.js";
import type { GlasshouseError, Span } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { changedSettings, describe, type Write } from "../../explain/describe.js";
import type { Description } from "../../explain/description.js";
import { maskProse, redact } from "../../explain/redact.js";
import type { Pipeline } from "../../pipeline/graph.js";
import type { StageReport } from "../../pipeline/runtime/coordinator.js";
import { forEachStep } from "../../planner/traverse.js";
import type * as ast from "../../sql/ast.js";
import type { Stats } from "../api.js";
import type { StatementContext } from "../context.js";

const LONGEST_SQL = 100_000;
/** An insert from a stream runs a pipeline for each batch. */
const MOST_PIPELINES = 10;

export type RunRecord = Readonly<{
  sql: string;
  /** Where `sql` stands in the request's text. Absent if it is not the same as there. */
  span: Span | undefined;
  backslashEscapes: boolean | undefined;
  kind: string;
  planOrigin: StatementContext["planOrigin"];
  user: string;
  database: string;
  settings: Settings;
  stats: Stats;
  resultRows: number;
  error: GlasshouseError | undefined;
  write: Write | undefined;
  /** Milliseconds since 1970. */
  startedAt: number;
  runningSince: number | undefined;
  pipelines: readonly Pipeline[];
  reports: readonly StageReport[];
}>;

/** A row of system.query_log, as it is stored. */
export type LoggedRun = Stats &
  Pick<RunRecord, "sql" | "kind" | "planOrigin" | "user" | "database" | "startedAt"> &
  Readonly<{
    hasStarted: boolean;
    tables: readonly string[];
    resultRows: number;
    settings: Readonly<Record<string, string>>;
    errorCode?: number;
    error?: string;
  }>;

function writeOf(statement: ast.Statement, database: string): Write | undefined {
  const into = (operation: string, table: ast.TableName | ast.Call): Write => ({
    operation,
    table: table.kind === "call" ? table.name : `${table.database?.text ?? database}.${table.name.text}`,
  });
  switch (statement.kind) {
    case "insert":
      return into("INSERT", statement.target);
    case "createTable":
      return statement.query && into("INSERT", statement.table);
    case "update":
    case "delete":
      return into(statement.kind.toUpperCase(), statement.table);
    case "explain":
      return writeOf(statement.statement, database);
    default:
      return undefined;
  }
}

/** With no statement, the text did not parse. */
export function recordOf(context: StatementContext, statement: ast.Statement | undefined): RunRecord {
  const { request, session, settings, stats, startedExecution: execution } = context;
  const written = statement ? request.sql.slice(statement.span.start, statement.span.end) : request.sql;
  const backslashEscapes = session.client?.protocol.backslashEscapes;
  const whole = withoutSecrets(written, { semantics: settings.semantics, backslashEscapes });
  // A slice would keep all of a long text alive.
  const sql = request.sql.length > LONGEST_SQL ? Buffer.from(whole.slice(0, LONGEST_SQL)).toString() : whole;
  return {
    sql,
    span: sql === written ? statement?.span : undefined,
    backslashEscapes,
    kind: statement?.kind ?? "",
    planOrigin: context.planOrigin,
    user: context.access.user.name,
    database: session.database,
    settings,
    stats,
    resultRows: context.resultRows,
    error: context.failure ?? execution?.failure,
    write: statement && writeOf(statement, session.database),
    startedAt: context.startedAtInstant,
    runningSince: execution?.runningSince,
    pipelines: execution?.pipelines.slice(0, MOST_PIPELINES) ?? [],
    reports: execution?.reports ?? [],
  };
}

export function describeRecord(record: RunRecord): Description {
  const { stats, startedAt, runningSince = startedAt + stats.elapsedMs, error, reports } = record;
  return describe(record, { ...stats, startedAt, runningSince, error, reports });
}

/** As the log keeps it. A plan may hold a key that the statement does not, from a view or a user's function. */
export function profileOf(record: RunRecord): Description {
  const description = describeRecord(record);
  const hasKey = usesKey(record.sql) || usesKey(JSON.stringify(description.plans));
  const options = { semantics: record.settings.semantics, backslashEscapes: record.backslashEscapes };
  return hasKey ? redact(description, options).redacted : description;
}

function tablesOf({ pipelines, write }: RunRecord): string[] {
  const names = new Set(write ? [write.table] : []);
  for (const { root } of pipelines)
    if (root) forEachStep(root, (step) => step.kind === "scan" && names.add(step.table.name));
  return [...names];
}

export function loggedRunOf(record: RunRecord): LoggedRun {
  const { sql, kind, user, database, startedAt, error, stats } = record;
  return {
    sql,
    kind,
    planOrigin: record.planOrigin,
    user,
    database,
    startedAt,
    hasStarted: record.runningSince !== undefined,
    tables: tablesOf(record),
    resultRows: record.resultRows,
    settings: changedSettings(record.settings),
    errorCode: error?.code,
    error: error && `${error.codeName}: ${usesKey(sql) ? maskProse(error.message) : error.message}`,
    queryId: stats.queryId,
    elapsedMs: stats.elapsedMs,
    rowsRead: stats.rowsRead,
    bytesRead: stats.bytesRead,
    granulesRead: stats.granulesRead,
    granulesTotal: stats.granulesTotal,
    rowsWritten: stats.rowsWritten,
    peakMemoryBytes: stats.peakMemoryBytes,
    spilledBytes: stats.spilledBytes,
  };
}
