/** ClickHouse, or another Glasshouse, over HTTP. */

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { decodeText } from "../../common/utf8.js";
import { VERSION_HEADER } from "../../common/version.js";
import { isDate, isTimestamp } from "../../types/data-type.js";
import { BATCH_BYTES, type Link } from "../link.js";
import { type Server, tlsOptions } from "../server.js";
import { textBatch } from "../text-values.js";
import { batchesOf } from "./glasshouse-frames.js";

const CANCEL_MS = 2000;
/** Under the 3 s after which older servers close an idle connection. */
const KEEP_ALIVE_MS = 2000;
const NEWLINE = 10;
const ESCAPES: Readonly<Record<string, string>> = { b: "\b", f: "\f", r: "\r", n: "\n", t: "\t", 0: "\0" };

/** Whatever the profile of the login says, a Glasshouse must read what it is sent as it was meant. */
const USUAL_MEANING = {
  semantics: "standard",
  session_timezone: "UTC",
  transform_null_in: "0",
  count_distinct_implementation: "uniqExact",
  aggregate_functions_null_for_empty: "0",
  join_default_strictness: "ALL",
  limit: "0",
  offset: "0",
};

function fieldsOf(line: string): (string | null)[] {
  const fields = line.split("\t");
  if (!line.includes("\\")) return fields;
  return fields.map((field) => (field === "\\N" ? null : field.replace(/\\(.)/g, (_, c) => ESCAPES[c] ?? c)));
}

/** The lines of an answer, some at a time. */
async function* linesOf(response: http.IncomingMessage): AsyncGenerator<string[]> {
  let [chunks, size]: [Buffer[], number] = [[], 0];
  const takeLines = (): string[] => {
    const bytes = Buffer.concat(chunks);
    const end = bytes.lastIndexOf(NEWLINE);
    [chunks, size] = [[bytes.subarray(end + 1)], 0];
    return end < 0 ? [] : decodeText(bytes, 0, end).split("\n");
  };
  for await (const chunk of response) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= BATCH_BYTES) yield takeLines();
  }
  yield takeLines();
  if (chunks[0].length > 0) throw new Error(`its answer broke off: ${chunks[0].toString().slice(-500)}`);
}

export async function connect(server: Server): Promise<Link> {
  const { host, port, database, user, password } = server;
  const tls = tlsOptions(server);
  const protocol = tls ? https : http;
  const agent = new protocol.Agent({ keepAlive: true, timeout: KEEP_ALIVE_MS, ...tls });
  const isGlasshouse = server.kind === "Glasshouse";
  let queryId = "";
  let glasshouseVersion: string | undefined;

  async function post(sql: string, options: http.RequestOptions = { agent }): Promise<http.IncomingMessage> {
    queryId = crypto.randomUUID();
    const path = `/?${new URLSearchParams({ database, query_id: queryId, ...(isGlasshouse && USUAL_MEANING) })}`;
    const request = protocol.request({
      host,
      port,
      path,
      method: "POST",
      auth: `${user}:${password}`,
      ...tls,
      ...options,
    });
    // Once there is a response, it is the one that tells of a failure.
    request.on("error", () => {});
    const [response] = (await once(request.end(sql), "response")) as [http.IncomingMessage];
    glasshouseVersion = response.headers[VERSION_HEADER]?.toString();
    if (response.statusCode === 200) return response;
    const isDatabase = /^Code: \d+/;
    const message = (await text(response)).trim();
    throw new Error(
      isDatabase.test(message) ? message.slice(0, 2000) : `it answered with status ${response.statusCode}`,
    );
  }

  return {
    isBroken: false,
    changedRows: 0,
    get glasshouseVersion() {
      return glasshouseVersion;
    },
    async run(sql) {
      const rows = [];
      for await (const lines of linesOf(await post(sql))) for (const line of lines) rows.push(fieldsOf(line));
      return rows;
    },
    async *read({ sql, columns }, batchRows) {
      if (isGlasshouse) return yield* batchesOf(await post(`${sql} FORMAT GlasshouseRecords`), columns);
      const dated = columns.flatMap(({ type }, i) => (isDate(type) || isTimestamp(type) ? [i] : []));
      const rowOf = (line: string): (string | null)[] => {
        const fields = fieldsOf(line);
        // An error may follow rows that were sent with status 200. The dialect ends each true row with a 1.
        if (fields.length !== columns.length + 1 || fields.at(-1) !== "1") throw new Error(line.slice(-2000));
        // Older servers spell the first day so.
        for (const i of dated) fields[i] = fields[i]?.replace("0000-00-00", "1970-01-01") ?? null;
        return fields;
      };
      for await (const lines of linesOf(await post(`${sql} FORMAT TabSeparated`))) {
        for (let first = 0; first < lines.length; first += batchRows) {
          yield textBatch(columns, lines.slice(first, first + batchRows).map(rowOf));
        }
      }
    },
    // An agent lets go of the process by itself while its sockets are idle.
    hold() {},
    async cancel() {
      const signal = AbortSignal.timeout(CANCEL_MS);
      await text(await post(`KILL QUERY WHERE query_id = '${queryId}' ASYNC`, { agent: false, signal }));
    },
    destroy: () => agent.destroy(),
  };
}
