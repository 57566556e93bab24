/** ClickHouse's HTTP protocol: a query in, a formatted result out. */

import { randomUUID } from "node:crypto";
import { fail } from "../../common/errors.js";
import { VERSION, VERSION_HEADER } from "../../common/version.js";
import type { Progress } from "../../engine/api.js";
import type { Request, StatementContext } from "../../engine/context.js";
import { formatResult } from "../../engine/output.js";
import { Session } from "../../engine/session.js";
import { outputFormats } from "../../formats/output/index.js";
import { decodeEscapes } from "../../sql/escapes.js";
import { useDatabase } from "../hub.js";
import { acceptedCoding } from "./body.js";
import { textHeader } from "./credentials.js";
import type { Exchange } from "./exchange.js";
import { readQuery } from "./query-text.js";
import type { Lease } from "./sessions.js";

/** Any other name in the URL is a setting, or `param_` and a parameter. */
const OWN_PARAMETERS = new Set(
  `query database default_format query_id quota_key user password role session_id session_timeout session_check
  close_session wait_end_of_query http_wait_end_of_query buffer_size http_response_buffer_size stacktrace compress
  decompress enable_http_compression http_zlib_compression_level send_progress_in_http_headers
  http_headers_progress_interval_ms cancel_http_readonly_queries_on_client_close`.split(/\s+/),
);

const LONGEST_SESSION_SECONDS = 3600;

const isOn = (parameters: URLSearchParams, name: string): boolean =>
  parameters.has(name) && /^(1|true)$/i.test(parameters.get(name) ?? "");

/** A parameter's text has TabSeparated's escapes. Those inside an array, a tuple or a map belong to its own syntax. */
function parameterValue(text: string, type: string): string | null {
  if (text === "\\N") return null;
  return /^(Array|Tuple|Map|Nested)\b/i.test(type) || !text.includes("\\") ? text : decodeEscapes(text, "", false).text;
}

function settingsAndParams(parameters: URLSearchParams, sql: string): Pick<Request, "settings" | "params"> {
  if (parameters.size === 0) return {};
  const settings: [string, string][] = [];
  const params: [string, string | null][] = [];
  const types = new Map(
    Array.from(sql.includes("{") ? sql.matchAll(/\{\s*(\w+)\s*:\s*(\w+)/g) : [], ([, name, type]) => [name, type]),
  );
  for (const [name, value] of parameters) {
    const key = name.slice("param_".length);
    if (name.startsWith("param_")) params.push([key, parameterValue(value, types.get(key) ?? "")]);
    else if (!OWN_PARAMETERS.has(name)) settings.push([name, value]);
  }
  return {
    settings: settings.length > 0 ? Object.fromEntries(settings) : undefined,
    params: Object.fromEntries(params),
  };
}

function leaseSession({ hub, sessions, client, parameters }: Exchange): Lease {
  const id = parameters.get("session_id");
  const open = (): Session => new Session(hub.instance, client);
  if (id === null) {
    const session = open();
    return { session, release: () => void session.close() };
  }
  const seconds = Number(parameters.get("session_timeout") ?? 60);
  if (!(seconds >= 0 && seconds <= LONGEST_SESSION_SECONDS)) {
    fail("INVALID_SESSION_TIMEOUT", `session_timeout is a number of seconds up to ${LONGEST_SESSION_SECONDS}`);
  }
  const secondsToKeep = (): number => (isOn(parameters, "close_session") ? 0 : seconds);
  const mustExist = isOn(parameters, "session_check");
  return sessions.lease({ userId: client.userId, id, mustExist, isShared: false, secondsToKeep }, open);
}

function progressText(
  { rowsRead, bytesRead, rowsWritten, rowsToRead, elapsedMs, peakMemoryBytes }: Progress,
  context?: StatementContext,
): string {
  return (
    `{"read_rows":"${rowsRead}","read_bytes":"${bytesRead}","written_rows":"${rowsWritten}","written_bytes":"0",` +
    `"total_rows_to_read":"${rowsToRead}","result_rows":"${context?.resultRows || rowsWritten}",` +
    `"result_bytes":"${context?.resultBytes ?? 0}","elapsed_ns":"${Math.round(elapsedMs * 1e6)}",` +
    `"memory_usage":"${peakMemoryBytes}"}`
  );
}

/** The last progress before the result is in the summary anyway, so a quick query keeps its status and its connection. */
function progressSender({ parameters, reply }: Exchange): Request["onProgress"] {
  if (!isOn(parameters, "send_progress_in_http_headers")) return undefined;
  const interval = Number(parameters.get("http_headers_progress_interval_ms")) || 100;
  let sentAt = performance.now();
  return (progress) => {
    if (performance.now() - sentAt < interval) reply.headers["X-ClickHouse-Progress"] = progressText(progress);
    else {
      sentAt = performance.now();
      reply.sendEarly("X-ClickHouse-Progress", progressText(progress));
    }
  };
}

async function runStatements(
  session: Session,
  query: Request,
  { request, parameters, reply }: Exchange,
): Promise<void> {
  const defaultFormat =
    parameters.get("default_format") ?? textHeader(request, "x-clickhouse-format") ?? "TabSeparated";
  let hasRun = false;
  for await (const started of session.run(query)) {
    const { statement, context, result } = started;
    hasRun = true;
    reply.summarize = () => ({ "X-ClickHouse-Summary": progressText(context.progress, context) });
    reply.headers["X-ClickHouse-Timezone"] = context.settings.session_timezone;
    if (result) {
      const format = statement.output?.format?.text ?? started.result?.format ?? defaultFormat;
      reply.headers["Content-Type"] = outputFormats.get(format).contentType;
      reply.headers["X-ClickHouse-Format"] = format;
    }
    if (result?.isLive) reply.options = { coding: reply.options.coding };
    await formatResult(started, defaultFormat, (chunk) => {
      const pending = reply.write(chunk, context);
      if (result?.isLive) reply.flush();
      return pending;
    });
  }
  if (!hasRun) fail("SYNTAX_ERROR", "The query is empty");
}

export async function answerQuery(exchange: Exchange, runningIds: Set<string>): Promise<void> {
  const { hub, client, request, parameters, reply, signal } = exchange;
  if (isOn(parameters, "compress") || isOn(parameters, "decompress")) {
    fail("NOT_IMPLEMENTED", "ClickHouse's own compressed blocks are not supported", {
      hint: "use Content-Encoding, and Accept-Encoding with enable_http_compression=1",
    });
  }
  const { sql, input } = await readQuery(exchange);
  const givenId = parameters.get("query_id") || textHeader(request, "x-clickhouse-query-id");
  const queryId = givenId || randomUUID();
  if (givenId && !/^[ -~]{1,256}$/.test(givenId))
    fail("BAD_ARGUMENTS", "A query's id has up to 256 printable ASCII characters");
  reply.headers["X-ClickHouse-Query-Id"] = queryId;
  reply.headers[VERSION_HEADER] = VERSION;
  reply.options = {
    coding: isOn(parameters, "enable_http_compression") ? acceptedCoding(request) : undefined,
    waitsForEnd: isOn(parameters, "wait_end_of_query") || isOn(parameters, "http_wait_end_of_query"),
  };
  const { settings, params } = settingsAndParams(parameters, sql);
  const readOnly = request.method !== "POST";
  const query = { sql, input, settings, params, queryId, signal, readOnly, onProgress: progressSender(exchange) };

  const runKey = `${client.userId} ${queryId}`;
  if (runningIds.has(runKey)) fail("QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING", `Query ${queryId} is already running`);
  const { session, release } = leaseSession(exchange);
  runningIds.add(runKey);
  try {
    if (parameters.has("role")) session.chooseRoles(parameters.getAll("role"));
    const database = parameters.get("database") || textHeader(request, "x-clickhouse-database");
    if (database) await useDatabase(session, database);
    await hub.admission.run(sql, signal, () => runStatements(session, query, exchange));
  } finally {
    runningIds.delete(runKey);
    release();
  }
  await reply.end(exchange);
}
