import { setMaxListeners } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import type { Socket } from "node:net";
import { CALL_PATH } from "../../client/wire.js";
import { asGlasshouseError } from "../../common/errors.js";
import { Roster } from "../../common/roster.js";
import type { Protocol } from "../../engine/client.js";
import { addressOf, GREETING_TIMEOUT_MS, type Hub, type Listener } from "../hub.js";
import { listen } from "../listen.js";
import { Metrics } from "../metrics.js";
import type { PageHandler, ServerOptions } from "../options.js";
import { discardBody } from "./body.js";
import { answerCall } from "./calls.js";
import { logIn, textHeader } from "./credentials.js";
import { builtInPages } from "./pages.js";
import { answerQuery } from "./query.js";
import { Reply } from "./reply.js";
import { NamedSessions } from "./sessions.js";

/** Of the URL and the headers together. */
const LONGEST_HEAD = 2 ** 20;
const KEEP_ALIVE_MS = 30_000;

function sendText(
  response: http.ServerResponse,
  status: number,
  text: string,
  type = "text/plain; charset=UTF-8",
): void {
  response.writeHead(status, { "Content-Type": type, "Content-Length": Buffer.byteLength(text) }).end(text);
}

const departures = new WeakMap<Socket, AbortSignal>();

/** Fires when the client leaves. A signal is costly to make, so the requests of a connection share one. */
function departureOf(socket: Socket): AbortSignal {
  const known = departures.get(socket);
  if (known) return known;
  const departure = new AbortController();
  setMaxListeners(0, departure.signal);
  socket.once("close", () => departure.abort());
  departures.set(socket, departure.signal);
  return departure.signal;
}

class HttpService {
  private readonly protocol: Protocol;
  /** The library reads a backslash in the same way wherever its database is. */
  private readonly callProtocol: Protocol;
  private readonly metrics: Metrics;
  private readonly runningIds = new Set<string>();
  readonly sessions: NamedSessions;
  readonly responses = new Roster<http.ServerResponse>();

  constructor(
    private readonly hub: Hub,
    private readonly pages: PageHandler,
  ) {
    this.protocol = { name: "HTTP", backslashEscapes: true, settings: hub.settings, filesFolder: hub.filesFolder };
    this.callProtocol = { ...this.protocol, backslashEscapes: undefined };
    this.metrics = new Metrics(hub);
    this.sessions = new NamedSessions(hub.limits.maxSessions);
  }

  async answer(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const reply = new Reply(response);
    this.responses.add(response);
    response.once("close", () => {
      this.responses.delete(response);
      if (this.hub.isStopping) request.socket.end();
    });
    try {
      await this.route(request, response, reply, departureOf(request.socket));
    } catch (thrown) {
      const error = asGlasshouseError(thrown);
      if (error.codeName === "LIMIT_EXCEEDED" || this.hub.isStopping) reply.headers.Connection = "close";
      if (error.codeName === "REQUIRED_PASSWORD") reply.headers["WWW-Authenticate"] = 'Basic realm="Glasshouse"';
      await reply.fail(error);
    }
    discardBody(request);
  }

  private async route(
    request: http.IncomingMessage,
    response: http.ServerResponse,
    reply: Reply,
    signal: AbortSignal,
  ): Promise<void> {
    const { hub, sessions } = this;
    const { method, url = "/", socket } = request;
    hub.checkWelcome(socket);
    const mark = url.indexOf("?");
    const path = mark < 0 ? url : url.slice(0, mark);
    const parameters = new URLSearchParams(mark < 0 ? "" : url.slice(mark));
    if (method !== "GET" && method !== "HEAD" && method !== "POST") {
      return sendText(response.setHeader("Allow", "GET, HEAD, POST"), 405, `The server takes no ${method} requests\n`);
    }
    const isCall = path === CALL_PATH && method === "POST";
    const isQuery = (path === "/" || path === "/query") && (method === "POST" || parameters.has("query"));
    if (!isCall && !isQuery) return this.answerWithoutLogin(path, request, response);

    const user = await logIn(request, parameters, hub);
    const quotaKey = parameters.get("quota_key") ?? textHeader(request, "x-clickhouse-quota");
    const protocol = isCall ? this.callProtocol : this.protocol;
    const client = { protocol, userId: user.id, address: addressOf(socket), quotaKey };
    const exchange = { hub, sessions, client, request, parameters, reply, signal };
    return isCall ? answerCall(exchange) : answerQuery(exchange, this.runningIds);
  }

  private async answerWithoutLogin(
    path: string,
    request: http.IncomingMessage,
    response: http.ServerResponse,
  ): Promise<void> {
    if (path === "/ping") return sendText(response, 200, "Ok.\n");
    if (path === "/metrics")
      return sendText(response, 200, this.metrics.text(), "text/plain; version=0.0.4; charset=UTF-8");
    const page = path === "/" && request.headers.accept?.includes("text/html") ? "/play" : path;
    if (request.method !== "POST" && page !== "/" && (await this.pages(page, request, response))) return;
    if (path === "/") sendText(response, 200, "Ok.\n");
    else sendText(response, 404, "There is nothing here. Send queries to /, and health checks to /ping.\n");
  }

  /** Nothing has crossed the connection for the idle time. That is the client's fault unless a query is at work. */
  timeOut(socket: Socket): void {
    const response = [...this.responses].find((open) => open.socket === socket);
    const awaitsBody = response && !response.req.complete && response.req.readableLength === 0;
    if (!response || awaitsBody || socket.writableLength > 0 || socket.writableEnded) socket.destroy();
    else socket.setTimeout(1000 * this.hub.limits.idleTimeout);
  }
}

export async function listenForHttp(hub: Hub, host: string, port: number, options: ServerOptions): Promise<Listener> {
  const service = new HttpService(hub, options.pages ?? builtInPages);
  const idleMs = Math.ceil(1000 * hub.limits.idleTimeout);
  const settings = {
    maxHeaderSize: LONGEST_HEAD,
    headersTimeout: GREETING_TIMEOUT_MS,
    requestTimeout: 0,
    keepAliveTimeout: Math.min(KEEP_ALIVE_MS, idleMs),
  };
  const server = options.tls
    ? https.createServer({ ...settings, ...options.tls, handshakeTimeout: GREETING_TIMEOUT_MS })
    : http.createServer(settings);
  server.on("connection", (socket: Socket) => hub.accept(socket));
  server.on("request", (request, response) => service.answer(request, response).catch(() => response.destroy()));
  server.setTimeout(idleMs, (socket?: Socket) => socket && service.timeOut(socket));
  return {
    port: await listen(server, host, port),
    async drain() {
      server.close();
      while (service.responses.size > 0) {
        await Promise.all(
          [...service.responses].map((response) => new Promise((resolve) => response.once("close", resolve))),
        );
      }
      await service.sessions.close();
    },
  };
}
