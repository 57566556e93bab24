import * as http from "node:http";
import * as https from "node:https";
import { unescape as percentDecode } from "node:querystring";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { type ErrorCodeName, errorCodes } from "../common/error-codes.js";
import { asGlasshouseError, errorFromRecord, fail, GlasshouseError } from "../common/errors.js";
import { type Frame, FrameReader, frameOf } from "../common/frames.js";
import type { CallOptions, OpenOptions, Params, SettingValues } from "../engine/api.js";
import { CALL_PATH, type Call, encodeValue, jsonFrame, SESSION_SECONDS } from "./wire.js";

const MOST_SOCKETS = 256;
/** Below the server's own time, so that no request is sent on a connection that it is closing. */
const IDLE_SOCKET_MS = 15_000;

export type Outgoing = Readonly<{
  method: Call["method"];
  sql: string;
  params?: Params;
  options?: CallOptions;
  format?: string;
  terminal?: Call["terminal"];
  /** The bodies of the D frames. */
  data?: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  hasInput?: boolean;
}>;

const asText = (settings: SettingValues | undefined): SettingValues | undefined =>
  settings && Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, String(value)]));

const cancelled = (cause: unknown): GlasshouseError =>
  new GlasshouseError("QUERY_WAS_CANCELLED", "The query was cancelled", { cause });

/** A server and the way to log in to it. */
export class Endpoint {
  /** Those that have calls under way or a session on the server. */
  readonly busy = new Set<Channel>();
  isClosed = false;
  private readonly agent: http.Agent;
  readonly opening: Call["opening"];
  private readonly url: URL;
  private readonly authorization: string;

  /** `http://user:password@host:8123/database`. */
  constructor(address: string, { settings, readOnly, ca }: OpenOptions, otherwisePassword = "") {
    if (!/^https?:/i.test(address) || !URL.canParse(address))
      fail("BAD_ARGUMENTS", "The server's address is not an http:// or https:// URL");
    const { protocol, origin, username, password, pathname, searchParams } = new URL(address);
    const pooling = { keepAlive: true, maxFreeSockets: MOST_SOCKETS, timeout: IDLE_SOCKET_MS };
    const user = percentDecode(username) || (searchParams.get("user") ?? "");
    const secret = percentDecode(password) || (searchParams.get("password") ?? otherwisePassword);
    const database = percentDecode(pathname.slice(1)) || searchParams.get("database") || undefined;
    this.url = new URL(CALL_PATH, origin);
    this.agent = protocol === "https:" ? new https.Agent({ ...pooling, ca }) : new http.Agent(pooling);
    this.authorization = `Basic ${Buffer.from(`${user}:${secret}`).toString("base64")}`;
    this.opening = { settings: asText(settings), readOnly, database };
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.busy].map((channel) => channel.close()));
    this.agent.destroy();
  }

  post(): http.ClientRequest {
    const { url, agent, authorization } = this;
    return (url.protocol === "https:" ? https : http).request(url, {
      method: "POST",
      agent,
      headers: { authorization },
    });
  }

  lost(cause: unknown): GlasshouseError {
    const why = (cause as NodeJS.ErrnoException | undefined)?.message || "it closed the connection";
    return new GlasshouseError("NETWORK_ERROR", `No answer from ${this.url.origin}: ${why}`, { cause });
  }

  /** An answer that holds no frames, such as a refusal to log in. */
  async refusal(response: http.IncomingMessage): Promise<GlasshouseError> {
    const [, message, codeName] = /DB::Exception: (.*)\. \((\w+)\)\n$/s.exec(await text(response)) ?? [];
    if (Object.hasOwn(errorCodes, codeName)) return new GlasshouseError(codeName as ErrorCodeName, message);
    return new GlasshouseError(
      "NETWORK_ERROR",
      `${this.url.origin} is not a Glasshouse server: it answers ${response.statusCode}`,
    );
  }
}

/** One session on a server. Its calls may overlap. */
export class Channel {
  private readonly session = crypto.randomUUID();
  private hasState = false;
  private heartbeat: NodeJS.Timeout | undefined;
  private readonly running = new Map<Outgoing, Readonly<{ request: http.ClientRequest; ended: Promise<void> }>>();
  private closing: Promise<void> | undefined;

  constructor(
    readonly endpoint: Endpoint,
    private readonly forkOf?: string,
  ) {}

  /** The frames of the answer, but for those that it deals with itself. Leaving the loop cancels the call. */
  async *call(outgoing: Outgoing): AsyncGenerator<Frame, void> {
    const { signal, onProgress } = outgoing.options ?? {};
    if ((this.closing || this.endpoint.isClosed) && outgoing.method !== "close")
      fail("ABORTED", "The connection is closed");
    if (signal?.aborted) throw cancelled(signal.reason);
    const first = jsonFrame("C", this.callOf(outgoing));
    const request = this.endpoint.post();
    let failure: unknown;
    const abort = (): void => void request.destroy(cancelled(signal?.reason));
    const answered = new Promise<http.IncomingMessage>((resolve, reject) => {
      request.on("response", resolve).on("error", (error) => {
        failure ??= error instanceof GlasshouseError ? error : this.endpoint.lost(error);
        reject(failure);
      });
    });
    signal?.addEventListener("abort", abort);
    this.running.set(outgoing, { request, ended: new Promise((resolve) => request.once("close", resolve)) });
    this.endpoint.busy.add(this);
    let isComplete = false;
    try {
      if (outgoing.data) {
        Readable.from(framed(first, outgoing.data))
          .on("error", (error) => {
            failure = asGlasshouseError(error);
            request.destroy();
          })
          .pipe(request);
      } else request.end(first);
      const response = await answered;
      if (response.statusCode !== 200) throw await this.endpoint.refusal(response);
      const frames = new FrameReader(response);
      const broken = (cause?: unknown): never => {
        throw failure ?? this.endpoint.lost(cause);
      };
      let error: GlasshouseError | undefined;
      for (;;) {
        const frame = (await frames.frame(() => Infinity).catch(broken)) ?? broken();
        if (failure) throw failure;
        if (frame.type === "P") onProgress?.(contentOf(frame));
        else if (frame.type === "E") error = errorFromRecord(contentOf(frame));
        else if (frame.type === "Z") {
          this.noteState(contentOf(frame));
          break;
        } else yield frame;
      }
      await frames.take(1).catch(() => undefined);
      isComplete = request.writableEnded;
      if (error) throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
      this.running.delete(outgoing);
      if (this.running.size === 0 && (!this.hasState || this.closing)) this.endpoint.busy.delete(this);
      if (!isComplete) request.destroy();
    }
  }

  /** Another session, which starts with the SET, USE and roles of this one. */
  fork(): Channel {
    return new Channel(this.endpoint, this.session);
  }

  /** A call whose answer is only that it did not fail. */
  async run(method: Call["method"], sql: string): Promise<void> {
    for await (const _ of this.call({ method, sql }));
  }

  /** Cancels what reads, waits for what may write, and ends the session. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    clearInterval(this.heartbeat);
    for (const [{ method, sql }, { request }] of this.running) {
      if (method === "stream" || ONLY_READS.test(sql)) request.destroy(cancelled(undefined));
    }
    await Promise.all([...this.running.values()].map(({ ended }) => ended));
    if (this.hasState) await this.signalServer("close");
  }

  /** If it does not get through, the session ends by itself. */
  private async signalServer(method: "exec" | "close"): Promise<void> {
    await this.run(method, "").catch(() => undefined);
  }

  private noteState(hasState: boolean): void {
    this.hasState ||= hasState;
    if (!hasState || this.closing) return;
    this.heartbeat ??= setInterval(() => this.signalServer("exec"), (1000 * SESSION_SECONDS) / 4).unref();
  }

  private callOf({ method, sql, params, options = {}, format, terminal, hasInput = false }: Outgoing): Call {
    const { settings, rowMode, queryId, int64, decimals, timestamps, onProgress } = options;
    return {
      method,
      sql,
      params: encodeValue(params),
      options: { settings: asText(settings), rowMode, queryId, int64, decimals, timestamps },
      format,
      terminal,
      wantsProgress: onProgress !== undefined,
      hasInput,
      session: this.session,
      hasState: this.hasState,
      forkOf: this.forkOf,
      opening: this.endpoint.opening,
    };
  }
}

const ONLY_READS = /^\s*(SELECT|WITH|WATCH|SHOW|DESC|DESCRIBE)\b[^;]*(;\s*)?$/i;

export const contentOf = <T>({ body }: Frame): T => JSON.parse(body.toString());

async function* framed(first: Buffer, data: NonNullable<Outgoing["data"]>): AsyncGenerator<Buffer, void> {
  yield first;
  for await (const chunk of data) yield frameOf("D", chunk);
}
