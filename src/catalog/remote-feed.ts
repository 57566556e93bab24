import { once } from "node:events";
import { blockBytes } from "../columns/vector.js";
import { dialects } from "../remote/dialects/index.js";
import type { Batch, WireColumn } from "../remote/link.js";
import type { Lease } from "../remote/pool.js";
import { withAnyReplica } from "../remote/replicas.js";
import { makeReady } from "../remote/schema.js";
import { hostAndPort } from "../remote/server.js";
import type { Reading } from "../remote/snapshots.js";
import type { Feed, FeedCaller, RemoteRun } from "./table.js";

type RemoteQuery = Reading & Readonly<{ sql: string; columns: readonly WireColumn[] }>;
type Take = Parameters<Feed["run"]>[1];

/** Reads the answer, and counts it in `run`. */
async function receive(lease: Lease, { sql, columns }: RemoteQuery, run: RemoteRun, take: Take): Promise<void> {
  const counted =
    (batch: Batch): Batch =>
    (region) => {
      const block = batch(region);
      run.rows += block.rows;
      run.bytes += blockBytes(block);
      return block;
    };
  Object.assign(run, { node: hostAndPort(lease.server), sql });
  let since = performance.now();
  try {
    await lease.read({ sql, columns }, async (batch) => {
      run.ms += performance.now() - since;
      const isWanted = await take(counted(batch));
      since = performance.now();
      return isWanted;
    });
  } finally {
    run.ms += performance.now() - since;
  }
}

/** Ends once no more rows are wanted. The read goes on, and drops the rest, for as long as the query lasts. */
async function withRestDropped(
  read: (take: Take) => Promise<void>,
  take: Take,
  stopped: Promise<unknown>,
): Promise<void> {
  let isStopped = false;
  let taking = Promise.resolve(true);
  const reading = read(async (batch) => {
    if (!isStopped) taking = take(batch);
    if (!(await taking)) isStopped = true;
    return true;
  });
  await Promise.race([reading, stopped]);
  isStopped = true;
  await taking;
}

async function runQuery(query: RemoteQuery, run: RemoteRun, caller: FeedCaller, take: Take): Promise<void> {
  const stopped = caller.snapshots && once(caller.signal, "abort");
  const snapshot = await Promise.race([caller.snapshots?.of(query, caller), stopped?.then(() => undefined)]);
  caller.signal.throwIfAborted();
  if (snapshot && stopped) {
    const read = (taker: Take): Promise<void> => snapshot.read(caller, (lease) => receive(lease, query, run, taker));
    return snapshot.isOnOneConnection ? withRestDropped(read, take, stopped) : read(take);
  }
  const rowsBefore = run.rows;
  const read = async (lease: Lease): Promise<void> => {
    for (const source of query.sources) await makeReady(lease, source);
    await receive(lease, query, run, take);
  };
  return withAnyReplica(query.server, caller, read, () => run.rows > rowsBefore);
}

export function remoteFeed(query: RemoteQuery, run: RemoteRun): Feed {
  const { server, sql, columns } = query;
  return {
    types: columns.map(({ type }) => type),
    readings: [query],
    run: (caller, take) => runQuery(query, run, caller, take),
    async explain(caller) {
      run.plan = await withAnyReplica(server, caller, (lease) => dialects[server.kind].explain(lease, run.sql ?? sql));
    },
  };
}
