import type { Socket } from "node:net";
import { fail, GlasshouseError } from "../common/errors.js";
import type { SettingValues } from "../engine/api.js";
import type { Instance } from "../engine/instance.js";
import { databaseNames } from "../engine/names.js";
import type { Session } from "../engine/session.js";
import { Admission } from "./admission.js";
import type { Logins } from "./logins.js";
import type { Limits } from "./options.js";

/** How long a client has to say who it is. */
export const GREETING_TIMEOUT_MS = 30_000;
/** Connections over the limit are told so. Past this many more, they are only closed. */
const MOST_REFUSED = 256;

export const shuttingDown = (): GlasshouseError => new GlasshouseError("ABORTED", "The server is shutting down");

/** One protocol's port. */
export type Listener = Readonly<{
  port: number;
  /** Takes no more connections or requests. Settles once those under way have ended. */
  drain(): Promise<void>;
}>;

/** What the protocols of one server share. */
export class Hub {
  readonly admission: Admission;
  readonly sockets = new Set<Socket>();
  readonly settings: SettingValues;
  refusals = 0;
  isStopping = false;
  private readonly overLimit = new Set<string>();

  constructor(
    readonly instance: Instance,
    readonly logins: Logins,
    readonly limits: Limits,
    readonly filesFolder: string | undefined,
  ) {
    this.admission = new Admission(limits);
    this.settings = instance.settings.max_execution_time ? {} : { max_execution_time: limits.maxExecutionTime };
  }

  get connections(): number {
    return this.sockets.size - this.overLimit.size;
  }

  accept(socket: Socket): void {
    const key = keyOf(socket);
    if (this.connections >= this.limits.maxConnections) {
      this.refusals++;
      if (this.overLimit.size >= MOST_REFUSED) return void socket.destroy();
      this.overLimit.add(key);
    }
    this.sockets.add(socket);
    socket.once("close", () => {
      this.sockets.delete(socket);
      this.overLimit.delete(key);
    });
  }

  checkQuerySize(bytes: number): void {
    const { maxQuerySize } = this.limits;
    if (bytes <= maxQuerySize) return;
    fail("QUERY_IS_TOO_LARGE", `The query is longer than the server's limit of ${maxQuerySize} bytes`, {
      hint: "rows that are sent with INSERT ... FORMAT, COPY or the library's insert do not count",
    });
  }

  /** Fails if the connection came when the server was full, or if the server is stopping. */
  checkWelcome(socket: Socket): void {
    if (this.isStopping) throw shuttingDown();
    if (this.overLimit.size === 0 || !this.overLimit.has(keyOf(socket))) return;
    fail("LIMIT_EXCEEDED", `The server has ${this.limits.maxConnections} connections, which is its limit`);
  }
}

/** The same for a connection and for the TLS socket over it. */
const keyOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort} ${socket.localPort}`;

export const addressOf = (socket: Socket): string => (socket.remoteAddress ?? "").replace(/^::ffff:(?=\d+\.)/, "");

/** A database that the user cannot see is refused as one that does not exist is. */
export async function useDatabase(session: Session, database: string): Promise<void> {
  if (database === session.database) return;
  const context = session.openContext({ sql: "" });
  const isKnown = databaseNames(context).includes(database);
  await context.close();
  if (!isKnown || !(session.access.canSee([database]) || database === "system" || database === "default")) {
    fail("UNKNOWN_DATABASE", `Unknown database ${database}`);
  }
  session.database = database;
}
