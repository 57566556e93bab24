/** Finds a request's SQL, and the data that may follow it, in the URL and the body. */

import { fail } from "../../common/errors.js";
import { decodeText, encodeText } from "../../common/utf8.js";
import { namesItsInput } from "../../formats/names.js";
import { Lexer } from "../../sql/lexer.js";
import { Body } from "./body.js";
import type { Exchange } from "./exchange.js";

export type QueryText = Readonly<{ sql: string; input?: () => AsyncIterable<Uint8Array> }>;

/** An INSERT's head is looked for in this much of a body. */
const LONGEST_HEAD = 256 * 1024;
const LINE_END = /^[ \t]*(?:\r?\n)?/;

/** For an INSERT that brings its rows: where `VALUES` or `FORMAT name` ends. */
function endOfInsertHead(text: string): Readonly<{ end: number; isValues: boolean }> | undefined {
  const lexer = new Lexer(text, 0, { backslashEscapes: true, identifierParameter: (name) => name });
  try {
    if (lexer.next().key !== "INSERT") return undefined;
    let [depth, previous, hasQuery, readsInput] = [0, "", false, false];
    for (let token = lexer.next(); token.type !== "end" && token.key !== ";"; token = lexer.next()) {
      const { key } = token;
      const isKeyword = depth === 0 && !["INTO", "TABLE", ".", "="].includes(previous);
      if (isKeyword && key === "INFILE") return undefined;
      if (isKeyword && key === "VALUES" && !hasQuery) return { end: token.end, isValues: true };
      if (isKeyword && key === "FORMAT" && (!hasQuery || readsInput)) {
        const name = lexer.next();
        return name.type === "word" ? { end: name.end, isValues: name.key === "VALUES" } : undefined;
      }
      hasQuery ||= key === "SELECT";
      readsInput ||= previous === "INPUT" && key === "(";
      depth += Number(key === "(") - Number(key === ")");
      previous = key;
    }
  } catch {
    // The parser reports it.
  }
  return undefined;
}

/** Its fields are parameters, as in the URL. */
async function readForm({ request, parameters, hub }: Exchange): Promise<void> {
  const limit = hub.limits.maxQuerySize;
  const bytes = await new Body(request).head(limit);
  hub.checkQuerySize(bytes.length);
  const form = await new Response(new Uint8Array(bytes), {
    headers: { "content-type": request.headers["content-type"] ?? "" },
  })
    .formData()
    .catch((cause) => fail("INCORRECT_DATA", "The body is not multipart/form-data", { cause }));
  form.forEach((value, name) => {
    if (typeof value !== "string") fail("NOT_IMPLEMENTED", "Files in a form, as external tables, are not supported");
    parameters.append(name, value);
  });
}

export async function readQuery(exchange: Exchange): Promise<QueryText> {
  const { request, parameters, hub } = exchange;
  const limit = hub.limits.maxQuerySize;
  const isForm = request.headers["content-type"]?.startsWith("multipart/form-data");
  if (isForm) await readForm(exchange);
  const inUrl = parameters.get("query") ?? "";
  hub.checkQuerySize(Buffer.byteLength(inUrl));
  if (request.method !== "POST" || isForm) return { sql: inUrl };

  const body = new Body(request);
  const urlHead = inUrl ? endOfInsertHead(inUrl) : undefined;
  if (namesItsInput(inUrl) || (urlHead && !urlHead.isValues && inUrl.slice(urlHead.end).trim() === ""))
    return { sql: inUrl, input: () => body.rest() };

  const head = await body.head(limit);
  const bytes = inUrl ? Buffer.concat([encodeText(`${inUrl}\n`), head]) : head;
  const start = decodeText(bytes, 0, Math.min(bytes.length, LONGEST_HEAD));
  const found = endOfInsertHead(start);
  const fits = bytes.length <= limit;
  // VALUES may hold expressions and clauses, so it is taken as data only when it is too long for SQL.
  if (!found || (found.isValues && fits)) {
    hub.checkQuerySize(bytes.length);
    return { sql: bytes.length <= LONGEST_HEAD ? start : decodeText(bytes) };
  }
  const sql = start.slice(0, found.end);
  const skipped = encodeText(sql).length + (LINE_END.exec(start.slice(found.end))?.[0].length ?? 0);
  return { sql, input: () => body.rest(bytes.subarray(skipped)) };
}
