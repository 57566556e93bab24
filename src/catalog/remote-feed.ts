import { once } from "node:events";
import { blockBytes } from "../columns/vector.js";
import { dialects } from "../remote/dialects/index.js";
import type { Batch, Preamble, WireColumn } from "../remote/link.js";
import type { Lease } from "../remote/pool.js";
import { withAnyReplica } from "../remote/replicas.js";
import { makeReady, makeReadyAlong } from "../remote/schema.js";
import { hostAndPort } from "../remote/server.js";
import { beginSnapshot, type Reading } from "../remote/snapshots.js";
import type { Feed, FeedCaller, RemoteRun } from "./table.js";

/** With `batches` it runs once for each of these lists of parameters, all as of one moment. */
export type RemoteQuery = Reading &
  Readonly<{
    sql: string;
    columns: readonly WireColumn[] /** Of the columns of a block, among `columns`. */;
    places: readonly number[];
    batches?: readonly (readonly unknown[])[];
  }>;
type Take = Parameters<Feed["run"]>[1];

/** Reads the answer, and counts it in `run`. */
async function receive(
  lease: Lease,
  query: RemoteQuery,
  run: RemoteRun,
  take: Take,
  preambles?: readonly Preamble[],
): Promise<void> {
  const counted =
    (batch: Batch): Batch =>
    (region) => {
      const block = batch(region);
      run.rows += block.rows;
      run.bytes += blockBytes(block);
      return { rows: block.rows, columns: query.places.map((place) => block.columns[place]) };
    };
  const { sql, columns, batches } = query;
  Object.assign(run, { node: hostAndPort(lease.server), sql, batches: batches?.length });
  let since = performance.now();
  try {
    for (const parameters of batches ?? [undefined]) {
      await lease.read({ sql, columns, parameters, preambles }, async (batch) => {
        run.ms += performance.now() - since;
        const isWanted = await take(counted(batch));
        since = performance.now();
        return isWanted;
      });
      if (lease.isBusy) return;
    }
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
    run.snapshot = snapshot.note;
    return snapshot.takesTurns ? withRestDropped(read, take, stopped) : read(take);
  }
  const rowsBefore = run.rows;
  const read = async (lease: Lease): Promise<void> => {
    if (!query.batches) return receive(lease, query, run, take, await makeReadyAlong(lease, query.sources));
    for (const source of query.sources) await makeReady(lease, source);
    await beginSnapshot(lease);
    await receive(lease, query, run, take);
    if (!lease.isBusy) await lease.run("COMMIT");
  };
  return withAnyReplica(query.server, caller, read, () => run.rows > rowsBefore);
}

export function remoteFeed(query: RemoteQuery, run: RemoteRun): Feed {
  const { server, sql, columns, places } = query;
  return {
    types: places.map((place) => columns[place].type),
    readings: [query],
    run: (caller, take) => runQuery(query, run, caller, take),
    async explain(caller) {
      if (run.batches !== undefined) return;
      run.plan = await withAnyReplica(server, caller, (lease) => dialects[server.kind].explain(lease, run.sql ?? sql));
    },
  };
}
