import { GlasshouseError } from "../common/errors.js";
import { type Caller, isDown, type Lease, withConnection } from "./pool.js";
import { hostAndPort, nodesOf, type Server } from "./server.js";

/** For so long after a failure, a node is tried last. */
const SHUN_MS = 30_000;

const shunned = new Set<string>();

function shun(node: Server): void {
  const address = hostAndPort(node);
  if (shunned.has(address)) return;
  shunned.add(address);
  setTimeout(() => shunned.delete(address), SHUN_MS).unref();
}

/** Reads from the first of a server's nodes that is up. Once `hasGivenRows`, another could only repeat them. */
export async function withAnyReplica<T>(
  server: Server,
  caller: Caller,
  work: (lease: Lease) => Promise<T>,
  hasGivenRows = (): boolean => false,
): Promise<T> {
  const rank = (node: Server): number => Number(shunned.has(hostAndPort(node)));
  const nodes = nodesOf(server).sort((a, b) => rank(a) - rank(b));
  const failures: string[] = [];
  for (const node of nodes) {
    try {
      return await withConnection(node, caller, work);
    } catch (error) {
      if (nodes.length === 1 || !isDown(error) || hasGivenRows()) throw error;
      shun(node);
      failures.push((error as Error).message);
    }
  }
  throw new GlasshouseError("NETWORK_ERROR", `No replica answers. ${failures.join(". ")}`);
}

/** Runs all at once. The first failure stops the others, and is thrown once they have ended. */
export async function allAtOnce<Item, T>(
  items: readonly Item[],
  { settings, signal }: Caller,
  work: (item: Item, caller: Caller, index: number) => Promise<T>,
): Promise<T[]> {
  const failed = new AbortController();
  const running = items.map((item, i) => work(item, { settings, signal: AbortSignal.any([signal, failed.signal]) }, i));
  await Promise.all(running.map((one) => one.catch((error) => failed.abort(error))));
  failed.signal.throwIfAborted();
  return Promise.all(running);
}
