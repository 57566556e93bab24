/** Lets all that a query reads from one server be as of one moment. */

import { once, setMaxListeners } from "node:events";
import { type Caller, type Lease, withConnection } from "./pool.js";
import { withAnyReplica } from "./replicas.js";
import { makeReady } from "./schema.js";
import type { Source } from "./select.js";
import { type Server, serverKey } from "./server.js";
import { twoPhase } from "./writes/protocols.js";

export type Reading = Readonly<{ server: Server; sources: readonly Source[] }>;

/** An open transaction on one node, which lasts as long as the query. */
export class Snapshot {
  private lastTurn: Promise<unknown> = Promise.resolve();

  /** With `exported`, other connections can join it. Otherwise reads take turns on its own. */
  constructor(
    private readonly lease: Lease,
    private readonly exported: string | undefined,
  ) {}

  /** A read that stopped early would take the transaction with it, so each must be read to its end. */
  get isOnOneConnection(): boolean {
    return this.exported === undefined;
  }

  read(caller: Caller, work: (lease: Lease) => Promise<void>): Promise<void> {
    if (this.isOnOneConnection) {
      const turn = this.lastTurn.then(() => (caller.signal.aborted ? undefined : work(this.lease)));
      this.lastTurn = turn;
      return turn;
    }
    return withConnection(this.lease.server, caller, async (lease) => {
      await lease.run(`BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '${this.exported}'`);
      await work(lease);
      if (!lease.isBusy) await lease.run("COMMIT");
    });
  }
}

async function begin(lease: Lease): Promise<Snapshot> {
  if (lease.server.kind === "PostgreSQL") {
    await lease.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    return new Snapshot(lease, String(await lease.run("SELECT pg_export_snapshot()")));
  }
  await lease.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  await lease.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  return new Snapshot(lease, undefined);
}

/** Those of one query: one for each PostgreSQL or MySQL that it reads more than once. */
export class Snapshots {
  private readonly shared = new Map<string, Reading>();
  private readonly ending = new AbortController();
  private readonly holding: Promise<unknown>[] = [];
  private opened: Promise<Map<string, Snapshot>> | undefined;

  constructor(readings: readonly Reading[]) {
    setMaxListeners(0, this.ending.signal);
    for (const key of [...new Set(readings.map(({ server }) => serverKey(server)))].sort()) {
      const same = readings.filter(({ server }) => serverKey(server) === key);
      const { server } = same[0];
      if (same.length > 1 && server.kind in twoPhase)
        this.shared.set(key, { server, sources: [...new Set(same.flatMap(({ sources }) => sources))] });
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

  private open({ server, sources }: Reading, settings: Caller["settings"]): Promise<Snapshot> {
    const { signal } = this.ending;
    return new Promise((resolve, reject) => {
      const hold = async (lease: Lease): Promise<void> => {
        for (const source of sources) await makeReady(lease, source);
        resolve(await begin(lease));
        if (!signal.aborted) await once(signal, "abort");
        if (lease.isBusy) return;
        lease.ignoreCancel();
        await lease.run("COMMIT");
      };
      this.holding.push(
        withAnyReplica(server, { settings, signal, isLasting: true }, hold, () => signal.aborted).catch(reject),
      );
    });
  }
}
