/** The process's connections to other servers: pooled, capped, timed, and cancelled with their query. */

import { fail, GlasshouseError } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import { VERSION } from "../common/version.js";
import type { Batch, Link, WireQuery } from "./link.js";
import { describeServer, type Server, serverKey } from "./server.js";

/** The statement that a connection works for. One that `isLasting` is held while others are waited for, so it has its own pool. */
export type Caller = Readonly<{ settings: Settings; signal: AbortSignal; isLasting?: boolean }>;

const IDLE_MS = 10_000;

const drivers = {
  PostgreSQL: () => import("./drivers/postgres.js"),
  MySQL: () => import("./drivers/mysql.js"),
  ClickHouse: () => import("./drivers/clickhouse.js"),
  Glasshouse: () => import("./drivers/clickhouse.js"),
};

/** PostgreSQL's codes for a server that is shutting down or starting, and the system's for a socket that was cut. */
const GONE = /^(57P0[123]|ECONN\w+|EPIPE|PROTOCOL_CONNECTION_LOST)$/;

const isUnreachable = ({ syscall, code = "", message }: NodeJS.ErrnoException): boolean =>
  syscall !== undefined || GONE.test(code) || /^Connection terminated/.test(message);

/** The server gave no answer, as opposed to a refusal. */
export const isDown = (error: unknown): boolean =>
  error instanceof GlasshouseError && (error.codeName === "NETWORK_ERROR" || error.codeName === "SOCKET_TIMEOUT");

const TLS_HINT =
  "name the certificate's authority in NODE_EXTRA_CA_CERTS; or end the address in ?sslmode=require to skip the check, or in ?sslmode=disable for no TLS";

/** Whatever went wrong, as an error that names the server. A driver's own error is dropped: it may hold the login. */
export function blame(server: Server, thrown: unknown): GlasshouseError {
  const { message, code } = thrown as NodeJS.ErrnoException;
  const text = `${describeServer(server)}: ${message || code}`;
  if (thrown instanceof GlasshouseError) return new GlasshouseError(thrown.codeName, text, { hint: thrown.hint });
  return new GlasshouseError(
    isUnreachable(thrown as Error) ? "NETWORK_ERROR" : "RECEIVED_ERROR_FROM_REMOTE_IO_SERVER",
    text,
    { hint: server.tls !== "disable" && /SSL|TLS|certificate|secure conn/i.test(message) ? TLS_HINT : undefined },
  );
}

type Limit = "connect_timeout" | "receive_timeout";

function within<T>(work: Promise<T>, limit: Limit, what: string, server: Server, caller: Caller): Promise<T> {
  const { signal, settings } = caller;
  const seconds = settings[limit];
  return new Promise<T>((resolve, reject) => {
    const giveUp = (error: unknown): void => {
      stopWatching();
      reject(error);
    };
    const onAbort = (): void => giveUp(signal.reason);
    const onTimeout = (): void =>
      giveUp(blame(server, new GlasshouseError("SOCKET_TIMEOUT", `no ${what} in ${seconds} s (${limit})`)));
    const timer = seconds > 0 ? setTimeout(onTimeout, Math.min(seconds * 1000, 2 ** 31 - 1)) : undefined;
    const stopWatching = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
    };
    signal.addEventListener("abort", onAbort);
    work.then(resolve, (error) => reject(blame(server, error))).finally(stopWatching);
    if (signal.aborted) onAbort();
  });
}

const pools = new Map<string, Pool>();

class Pool {
  private readonly idle = new Map<Link, NodeJS.Timeout>();
  private readonly waiting = new Set<() => void>();
  private busy = 0;

  constructor(
    private readonly server: Server,
    private readonly key: string,
  ) {}

  async take(caller: Caller): Promise<Link> {
    await this.reserve(caller);
    for (const link of this.idle.keys()) {
      clearTimeout(this.idle.get(link));
      this.idle.delete(link);
      if (link.isBroken) continue;
      link.hold(true);
      return link;
    }
    const { server } = this;
    const attempt = new AbortController();
    const opening = drivers[server.kind]().then(({ connect }) => connect(server, attempt.signal));
    try {
      return await within(opening, "connect_timeout", "connection", server, caller);
    } catch (error) {
      attempt.abort();
      this.giveBack(undefined);
      throw error;
    }
  }

  hasRoom({ settings }: Caller): boolean {
    return this.busy < Math.max(1, settings.remote_connection_pool_size);
  }

  /** Without a link, only its place is free again. */
  giveBack(link: Link | undefined): void {
    if (link) {
      link.hold(false);
      this.idle.set(link, setTimeout(() => this.retire(link), IDLE_MS).unref());
    }
    const [next] = this.waiting;
    if (this.waiting.delete(next)) next();
    else this.busy--;
    this.forgetIfUnused();
  }

  private async reserve(caller: Caller): Promise<void> {
    if (this.hasRoom(caller)) {
      this.busy++;
      return;
    }
    let admit = (): void => {};
    const turn = new Promise<void>((resolve) => {
      admit = resolve;
    });
    this.waiting.add(admit);
    try {
      await within(turn, "receive_timeout", "free connection in the pool", this.server, caller);
    } catch (error) {
      if (!this.waiting.delete(admit)) this.giveBack(undefined);
      throw error;
    }
  }

  private retire(link: Link): void {
    this.idle.delete(link);
    link.destroy();
    this.forgetIfUnused();
  }

  private forgetIfUnused(): void {
    if (this.busy === 0 && this.idle.size === 0) pools.delete(this.key);
  }
}

/** A connection while one caller has it. Every wait ends on a cancel or a time limit. */
export class Lease {
  /** The server may still be working for it. */
  isBusy = false;

  constructor(
    readonly server: Server,
    private readonly link: Link,
    private caller: Caller,
  ) {}

  /** Whether the server, by its last answer, evaluates everything exactly as this process does. */
  get isSameGlasshouse(): boolean {
    return this.link.glasshouseVersion === VERSION;
  }

  /** For a commit, which must not be left half done. Time limits still hold. */
  ignoreCancel(): void {
    this.caller = { settings: this.caller.settings, signal: new AbortController().signal };
  }

  /** Runs an UPDATE or a DELETE, and gives the rows that it found. */
  async change(sql: string): Promise<number> {
    await this.run(sql);
    return this.link.changedRows;
  }

  async run(sql: string): Promise<(string | null)[][]> {
    const rows = await this.wait(this.link.run(sql));
    this.isBusy = false;
    return rows;
  }

  /** Gives each batch to `take`, until that answers false. */
  async read(query: WireQuery, take: (batch: Batch) => Promise<boolean>): Promise<void> {
    const { server, link, caller } = this;
    const batches = link.read(query, caller.settings.max_block_size)[Symbol.asyncIterator]();
    for (let next = await this.wait(batches.next()); !next.done; next = await this.wait(batches.next())) {
      const { value: decode } = next;
      const isWanted = await take((region) => {
        try {
          return decode(region);
        } catch (error) {
          throw blame(server, error);
        }
      });
      if (!isWanted) return;
    }
    this.isBusy = false;
  }

  private wait<T>(work: Promise<T>): Promise<T> {
    this.isBusy = true;
    return within(work, "receive_timeout", "answer", this.server, this.caller);
  }
}

const poolKey = (server: Server, { isLasting }: Caller): string => `${serverKey(server)} ${isLasting === true}`;

/** Whether a connection that is asked for right now would not have to wait for its turn. */
export const hasRoom = (server: Server, caller: Caller): boolean =>
  pools.get(poolKey(server, caller))?.hasRoom(caller) ?? true;

/** A connection whose work did not end well is never used again, which also rolls back its transaction. */
export async function withConnection<T>(
  server: Server,
  caller: Caller,
  work: (lease: Lease) => Promise<T>,
): Promise<T> {
  if (/\0/.test(server.user + server.database + server.password))
    fail("BAD_ARGUMENTS", "A login cannot hold a zero byte");
  const key = poolKey(server, caller);
  const pool = pools.get(key) ?? new Pool(server, key);
  pools.set(key, pool);
  const link = await pool.take(caller);
  const lease = new Lease(server, link, caller);
  let isClean = false;
  try {
    const result = await work(lease);
    isClean = !lease.isBusy;
    return result;
  } finally {
    // A server that cannot be reached to be told has nothing more to be done about it.
    if (lease.isBusy && !link.isBroken) link.cancel().catch(() => {});
    if (!isClean) link.destroy();
    pool.giveBack(isClean ? link : undefined);
  }
}
