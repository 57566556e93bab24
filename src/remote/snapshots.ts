/** Lets all that a query reads from one server be as of one moment. */

import { once, setMaxListeners } from "node:events";
import { threadLimit } from "../common/settings.js";
import { dialects } from "./dialects/index.js";
import { type Caller, hasRoom, isDown, type Lease, withConnection } from "./pool.js";
import { withAnyReplica } from "./replicas.js";
import { makeReady } from "./schema.js";
import { type Source, tableSql } from "./select.js";
import { type Server, serverKey } from "./server.js";
import { eachOf } from "./writes/commit.js";
import { twoPhase } from "./writes/protocols.js";

export type Reading = Readonly<{ server: Server; sources: readonly Source[] }>;

/** A read lock makes writers wait, and so does a wait for it. */
const LOCK_SECONDS = 1;

/** Open transactions on one node, all as of one moment, which last as long as the query. */
export class Snapshot {
  private readonly free: Lease[];
  private readonly failed = new AbortController();
  private readonly waiting: ((lease: Lease) => void)[] = [];

  /** With `exported`, other connections can join it. Otherwise reads take turns on its own. */
  constructor(
    private readonly leases: readonly Lease[],
    private readonly exported?: string,
    readonly note?: string,
  ) {
    this.free = [...leases];
  }

  /** A read that stopped early would take its transaction with it, so each must be read to its end. */
  get takesTurns(): boolean {
    return this.exported === undefined;
  }

  async read(caller: Caller, work: (lease: Lease) => Promise<void>): Promise<void> {
    if (!this.takesTurns) {
      return withConnection(this.leases[0].server, caller, async (lease) => {
        await lease.run(`BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '${this.exported}'`);
        await work(lease);
        if (!lease.isBusy) await lease.run("COMMIT");
      });
    }
    const lease = this.free.pop() ?? (await new Promise<Lease>((resolve) => this.waiting.push(resolve)));
    try {
      this.failed.signal.throwIfAborted();
      if (!caller.signal.aborted) await work(lease);
    } catch (error) {
      this.failed.abort(error);
      throw error;
    } finally {
      const next = this.waiting.shift();
      if (next) next(lease);
      else this.free.push(lease);
    }
  }
}

export async function beginSnapshot(lease: Lease): Promise<void> {
  if (lease.server.kind === "PostgreSQL") return void (await lease.run("BEGIN ISOLATION LEVEL REPEATABLE READ"));
  await lease.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  await lease.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
}

/** MySQL cannot share a snapshot, but those that open while nothing can be written are alike. */
async function beginTogether(leases: readonly Lease[], sources: readonly Source[], caller: Caller): Promise<Snapshot> {
  const [{ server }] = leases;
  const tables = new Set(sources.map(({ name }) => `${tableSql(name, dialects[server.kind])} READ`));
  let isLocked = false;
  try {
    await withConnection(server, { ...caller, isLasting: false }, async (locker) => {
      await locker.run(`SET SESSION lock_wait_timeout = ${LOCK_SECONDS}`);
      await locker.run(`LOCK TABLES ${[...tables].join(", ")}`);
      isLocked = true;
      await eachOf(leases, beginSnapshot);
      await locker.run("UNLOCK TABLES");
      await locker.run("SET SESSION lock_wait_timeout = DEFAULT");
    });
    return new Snapshot(leases, undefined, `${leases.length} connections, which began under one read lock`);
  } catch (error) {
    if (isLocked || isDown(error) || caller.signal.aborted) throw error;
    await beginSnapshot(leases[0]);
    return new Snapshot(
      [leases[0]],
      undefined,
      `one connection, for lack of a read lock (${(error as Error).message})`,
    );
  }
}

async function begin(leases: readonly Lease[], sources: readonly Source[], caller: Caller): Promise<Snapshot> {
  if (leases.length > 1) return beginTogether(leases, sources, caller);
  const [lease] = leases;
  await beginSnapshot(lease);
  const exports = lease.server.kind === "PostgreSQL";
  return new Snapshot(leases, exports ? String(await lease.run("SELECT pg_export_snapshot()")) : undefined);
}

/** Adds connections while the pool has room. To wait for more would be to wait for queries that do the same. */
function withMore(
  leases: readonly Lease[],
  wanted: number,
  caller: Caller,
  work: (leases: readonly Lease[]) => Promise<void>,
): Promise<void> {
  const [{ server }] = leases;
  if (leases.length >= wanted || !hasRoom(server, caller)) return work(leases);
  return withConnection(server, caller, (lease) => withMore([...leases, lease], wanted, caller, work));
}

/** What `count` reads of one server need. */
type Shared = Reading & Readonly<{ count: number }>;

/** Those of one query: one for each PostgreSQL or MySQL that it reads more than once. */
export class Snapshots {
  private readonly shared = new Map<string, Shared>();
  private readonly ending = new AbortController();
  private readonly holding: Promise<unknown>[] = [];
  private opened: Promise<Map<string, Snapshot>> | undefined;

  constructor(readings: readonly Reading[]) {
    setMaxListeners(0, this.ending.signal);
    for (const key of [...new Set(readings.map(({ server }) => serverKey(server)))].sort()) {
      const same = readings.filter(({ server }) => serverKey(server) === key);
      const { server } = same[0];
      if (same.length > 1 && server.kind in twoPhase)
        this.shared.set(key, {
          server,
          count: same.length,
          sources: [...new Set(same.flatMap(({ sources }) => sources))],
        });
    }
  }

  /** Its tables have been made ready. The first to ask opens all, so that no read holds a connection while it waits. */
  async of({ server, sources }: Reading, { settings }: Caller): Promise<Snapshot | undefined> {
    this.opened ??= this.openAll(settings);
    const key = serverKey(server);
    const snapshot = (await this.opened).get(key);
    return sources.every((source) => this.shared.get(key)?.sources.includes(source)) ? snapshot : undefined;
  }

  async close(): Promise<void> {
    this.ending.abort();
    await Promise.allSettled(this.holding);
  }

  /** In one order for all queries, and from a pool that nothing else waits for. */
  private async openAll(settings: Caller["settings"]): Promise<Map<string, Snapshot>> {
    const snapshots = new Map<string, Snapshot>();
    for (const [key, reading] of this.shared) snapshots.set(key, await this.open(reading, settings));
    return snapshots;
  }

  private open({ server, sources, count }: Shared, settings: Caller["settings"]): Promise<Snapshot> {
    const { signal } = this.ending;
    const caller = { settings, signal, isLasting: true };
    const isParallel = server.kind === "MySQL" && settings.enable_parallel_remotescan;
    return new Promise((resolve, reject) => {
      const hold = async (leases: readonly Lease[]): Promise<void> => {
        resolve(await begin(leases, sources, caller));
        if (!signal.aborted) await once(signal, "abort");
        for (const lease of leases) lease.ignoreCancel();
        await eachOf(leases, async (lease) => lease.isBusy || lease.run("COMMIT"));
      };
      const work = async (lease: Lease): Promise<void> => {
        for (const source of sources) await makeReady(lease, source);
        return withMore([lease], isParallel ? Math.min(count, threadLimit(settings)) : 1, caller, hold);
      };
      this.holding.push(withAnyReplica(server, caller, work, () => signal.aborted).catch(reject));
    });
  }
}
