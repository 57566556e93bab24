/** How each kind of server holds a write back, and then commits or drops it. */
import type { Lease } from "../pool.js";
import type { ServerKind } from "../server.js";

export type TwoPhase = Readonly<{
  isEnabled(lease: Lease): Promise<boolean>;
  begin(id: string): string;
  prepare(id: string): readonly string[];
  finish(id: string, commits: boolean): string;
  listPrepared: string;
}>;

/** A server without one has no transactions at all. */
export const twoPhase: Readonly<Partial<Record<ServerKind, TwoPhase>>> = {
  PostgreSQL: {
    isEnabled: async (lease) => Number(await lease.run("SHOW max_prepared_transactions")) > 0,
    begin: () => "BEGIN",
    prepare: (id) => [`PREPARE TRANSACTION '${id}'`],
    finish: (id, commits) => `${commits ? "COMMIT" : "ROLLBACK"} PREPARED '${id}'`,
    listPrepared: "SELECT gid FROM pg_prepared_xacts",
  },
  MySQL: {
    isEnabled: async () => true,
    begin: (id) => `XA START '${id}'`,
    prepare: (id) => [`XA END '${id}'`, `XA PREPARE '${id}'`],
    finish: (id, commits) => `XA ${commits ? "COMMIT" : "ROLLBACK"} '${id}'`,
    listPrepared: "XA RECOVER",
  },
};

/** May be repeated. */
export async function settlePending(lease: Lease, id: string, commits: boolean): Promise<void> {
  const protocol = twoPhase[lease.server.kind];
  if (!protocol) await lease.run(`DROP TABLE IF EXISTS ${id}`);
  else if ((await lease.run(protocol.listPrepared)).flat().includes(id)) await lease.run(protocol.finish(id, commits));
}
