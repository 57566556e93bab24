/** Runs SQL on the server that the page came from, by the calls of `client/wire.ts`. The page has no other source. */
import { type Call, decodeValue } from "../client/wire.js";
import type { Span } from "../common/errors.js";
import type { Progress, ResultColumn, SettingValues, Stats } from "../engine/api.js";

export type Login = Readonly<{ user: string; password: string }>;
export type Cell = unknown;
export type Table = { columns: readonly ResultColumn[]; rows: Cell[][]; stats?: Stats; isCut?: boolean };

export class QueryError extends Error {
  constructor(
    message: string,
    readonly codeName = "NETWORK_ERROR",
    readonly span?: Span,
    readonly hint?: string,
  ) {
    super(message);
  }
}

export type Options = Readonly<{
  method?: "query" | "prepare";
  params?: readonly string[];
  settings?: SettingValues;
  queryId?: string;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  /** Past this many rows, the query is cancelled and its table marked as cut. */
  mostRows?: number;
  /** What `file('-')` reads. */
  input?: Blob;
  /** It runs in a copy of the session, and leaves nothing behind. */
  apart?: boolean;
  readOnly?: boolean;
}>;

const HEAD_BYTES = 5;
const INPUT_FRAME_BYTES = 2 ** 20;

/** `crypto.randomUUID` is missing from pages that are served without TLS. */
export const randomId = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

function frame(type: string, body: Blob): Blob {
  const head = new DataView(new ArrayBuffer(HEAD_BYTES));
  head.setUint8(0, type.charCodeAt(0));
  head.setUint32(1, body.size + 4);
  return new Blob([head, body]);
}

async function* framesOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<[type: string, body: never]> {
  const reader = stream.getReader();
  let held = new Uint8Array(0);
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const joined = new Uint8Array(held.length + chunk.value.length);
    joined.set(held);
    joined.set(chunk.value, held.length);
    held = joined;
    while (held.length >= HEAD_BYTES) {
      const end = 1 + new DataView(held.buffer, held.byteOffset).getUint32(1);
      if (held.length < end) break;
      yield [
        String.fromCharCode(held[0]),
        JSON.parse(new TextDecoder().decode(held.subarray(HEAD_BYTES, end))) as never,
      ];
      held = held.subarray(end);
    }
  }
}

async function refusalOf(response: Response): Promise<QueryError> {
  const text = await response.text();
  const [, message = text, codeName] = /^Code: \d+\. DB::Exception: (.*)\. \((\w+)\)\s*$/s.exec(text) ?? [];
  return new QueryError(message, codeName);
}

export class Server {
  private readonly session = randomId();
  private hasState = false;
  /** A user under `readonly = 1` may change no setting, not even for one call. */
  takesSettings = true;

  constructor(readonly login: Login) {}

  /** The result of the last statement. */
  async run(sql: string, options: Options = {}): Promise<Table> {
    const cut = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, cut.signal]) : cut.signal;
    const response = await this.send(sql, options, signal);
    if (!response.ok || !response.body) throw await refusalOf(response);
    let table: Table = { columns: [], rows: [] };
    let failure: QueryError | undefined;
    for await (const [type, body] of framesOf(response.body)) {
      if (type === "T") table = { columns: body, rows: [] };
      else if (type === "R") for (const row of body as unknown[][]) table.rows.push(row.map(decodeValue));
      else if (type === "P") options.onProgress?.(body);
      else if (type === "S") table.stats = body;
      else if (type === "Z" && !options.apart) this.hasState = body;
      else if (type === "E") {
        const { message, codeName, span, hint } = body as QueryError;
        failure = new QueryError(message, codeName, span, hint);
      }
      if (table.rows.length <= (options.mostRows ?? Infinity)) continue;
      cut.abort();
      return { columns: table.columns, rows: table.rows.slice(0, options.mostRows), isCut: true };
    }
    if (failure) throw failure;
    return table;
  }

  /** For the page's own questions, which stay out of the query log. */
  ask(sql: string, options: Options = {}): Promise<Table> {
    return this.run(sql, { ...options, settings: { log_queries: 0, ...options.settings } });
  }

  async askJson<T>(sql: string, options?: Options): Promise<T> {
    return JSON.parse(String((await this.ask(sql, options)).rows[0][0]));
  }

  /** The server drops a session, with its SET, USE and temporary tables, that it has not heard from. */
  keepAlive(): void {
    if (this.hasState) this.ask("SELECT 1").catch(() => undefined);
  }

  private send(sql: string, options: Options, signal: AbortSignal): Promise<Response> {
    const { method = "query", params, settings, queryId, onProgress, input, apart, readOnly } = options;
    const call: Call = {
      method,
      sql,
      params: params ? ["array", params] : ["undefined"],
      options: { settings: this.takesSettings ? settings : undefined, queryId, rowMode: "array" },
      wantsProgress: onProgress !== undefined,
      hasInput: input !== undefined,
      session: apart ? randomId() : this.session,
      hasState: !apart && this.hasState,
      forkOf: apart ? this.session : undefined,
      opening: { readOnly },
    };
    const pieces = Array.from({ length: Math.ceil((input?.size ?? 0) / INPUT_FRAME_BYTES) }, (_, i) =>
      frame("D", input?.slice(i * INPUT_FRAME_BYTES, (i + 1) * INPUT_FRAME_BYTES) ?? new Blob()),
    );
    const credentials = new TextEncoder().encode(`${this.login.user}:${this.login.password}`);
    return fetch("call", {
      method: "POST",
      headers: { Authorization: `Basic ${btoa(String.fromCharCode(...credentials))}` },
      // With the browser's own credentials in play, it would answer a refusal with a dialog of its own.
      credentials: "omit",
      body: new Blob([frame("C", new Blob([JSON.stringify(call)])), ...pieces]),
      signal,
    });
  }
}

export const asQueryError = (error: unknown): QueryError =>
  error instanceof QueryError ? error : new QueryError(`The server cannot be reached: ${(error as Error).message}`);
