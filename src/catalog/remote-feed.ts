import { blockBytes } from "../columns/vector.js";
import { dialects } from "../remote/dialects/index.js";
import type { Batch, WireColumn } from "../remote/link.js";
import type { Lease } from "../remote/pool.js";
import { withAnyReplica } from "../remote/replicas.js";
import { makeReady } from "../remote/schema.js";
import type { Source } from "../remote/select.js";
import { hostAndPort, type Server } from "../remote/server.js";
import type { Feed, RemoteRun } from "./table.js";

type RemoteQuery = Readonly<{
  server: Server;
  sources: readonly Source[];
  sql: string;
  columns: readonly WireColumn[];
}>;

/** Runs a query on one of a server's nodes, and counts what comes in `run`. */
export function remoteFeed({ server, sources, sql, columns }: RemoteQuery, run: RemoteRun): Feed {
  const counted =
    (batch: Batch): Batch =>
    (region) => {
      const block = batch(region);
      run.rows += block.rows;
      run.bytes += blockBytes(block);
      return block;
    };
  return {
    types: columns.map(({ type }) => type),
    async run(caller, take) {
      let hasGivenRows = false;
      let since = performance.now();
      const read = async (lease: Lease): Promise<void> => {
        run.node = hostAndPort(lease.server);
        for (const source of sources) await makeReady(lease, source);
        await lease.read(sql, columns, async (batch) => {
          hasGivenRows = true;
          run.ms += performance.now() - since;
          const isWanted = await take(counted(batch));
          since = performance.now();
          return isWanted;
        });
      };
      try {
        await withAnyReplica(server, caller, read, () => hasGivenRows);
      } finally {
        run.ms += performance.now() - since;
      }
    },
    async explain(caller) {
      run.plan = await withAnyReplica(server, caller, (lease) => dialects[server.kind].explain(lease, sql));
    },
  };
}
