/** One write to several servers, which commits on all of them or on none as far as they allow. */
import { asGlasshouseError, fail } from "../../common/errors.js";
import { type Caller, isDown, type Lease, withConnection } from "../pool.js";
import { makeReady } from "../schema.js";
import type { Source } from "../select.js";
import { describeServer, type Server, serverKey } from "../server.js";
import type { Journal, Pending } from "./journal.js";
import { settlePending, type TwoPhase, twoPhase } from "./protocols.js";

export type Target = Readonly<{ server: Server; source: Source }>;

/** A target while it is being written to. */
export class Participant {
  /** Names its prepared transaction, or its table of staged rows. */
  readonly id = `glasshouse_${crypto.randomUUID().replaceAll("-", "")}`;
  readonly hasTransactions: boolean;
  protocol: TwoPhase | undefined;
  isInJournal = false;
  /** For a server with no transactions, whoever writes sets this to the step that makes the change. */
  commit = async (): Promise<unknown> => this.hasTransactions && this.lease.run("COMMIT");

  constructor(
    readonly lease: Lease,
    readonly source: Source,
    private readonly journal: Journal,
  ) {
    this.hasTransactions = lease.server.kind in twoPhase;
  }

  async begin(isAlone: boolean): Promise<void> {
    const { lease, id } = this;
    await makeReady(lease, this.source);
    const protocol = twoPhase[lease.server.kind];
    if (!isAlone && (await protocol?.isEnabled(lease))) this.protocol = protocol;
    if (protocol) await lease.run(this.protocol?.begin(id) ?? "BEGIN");
  }

  /** Makes a table with these columns and the name `id`, which is dropped when the write ends. */
  async stage(columnsOfTable: string): Promise<void> {
    await this.journal.record([this.pending(false)]);
    await this.lease.run(`CREATE TABLE ${this.id} ENGINE = Log AS SELECT ${columnsOfTable} LIMIT 0`);
  }

  pending(isCommitted: boolean): Pending {
    this.isInJournal = true;
    return { id: this.id, server: this.lease.server, isCommitted };
  }
}

/** They are taken in one order by all, so that two writes cannot each hold what the other waits for. */
function withLeases<T>(targets: readonly Target[], caller: Caller, work: (leases: Lease[]) => Promise<T>): Promise<T> {
  const keys = targets.map(({ server }) => serverKey(server));
  const order = [...targets.keys()].sort((a, b) => (keys[a] < keys[b] ? -1 : 1));
  const leases: Lease[] = [];
  const take = ([next, ...rest]: readonly number[]): Promise<T> =>
    next === undefined
      ? work(leases)
      : withConnection(targets[next].server, caller, (lease) => {
          leases[next] = lease;
          return take(rest);
        });
  return take(order);
}

/** Unlike `Promise.all`, it leaves nothing running when it fails. */
export async function eachOf<Item>(items: readonly Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  for (const outcome of await Promise.allSettled(items.map(work)))
    if (outcome.status === "rejected") throw outcome.reason;
}

const numbersOf = (some: readonly Participant[]): string =>
  some
    .map(({ source }) => source.shard?.number ?? 1)
    .sort((a, b) => a - b)
    .join(",");

const namesOf = (some: readonly Participant[]): string =>
  some.map(({ source, lease }) => `shard ${source.shard?.number} (${describeServer(lease.server)})`).join(", ");

function failInCommit(
  error: unknown,
  failed: Participant,
  done: readonly Participant[],
  all: readonly Participant[],
): never {
  const { codeName, message } = asGlasshouseError(error);
  const isUnknown = isDown(error) || !failed.hasTransactions;
  if (!failed.source.shard)
    fail(codeName, isUnknown ? `${message}. It may have made some or all of the change` : message);
  const lacking = all.filter((one) => !done.includes(one) && (one !== failed || !isUnknown));
  const states = [
    done.length > 0 && `The change is committed on ${namesOf(done)}`,
    isUnknown && `It may or may not be on ${namesOf([failed])}`,
    lacking.length > 0 && `It is not on ${namesOf(lacking)}`,
  ];
  const retry = `run the statement again with write_only_to_shards = '${numbersOf(all.filter((one) => !done.includes(one)))}'`;
  const hint = isUnknown ? `look at shard ${numbersOf([failed])}; if it lacks the change, ${retry}` : retry;
  return fail(codeName, [message, ...states.filter(Boolean)].join(". "), { hint });
}

/** Those that cannot prepare commit first: if the first of them fails, the others can still be undone. */
async function decide(all: readonly Participant[], journal: Journal, caller: Caller): Promise<void> {
  const prepared = all.filter(({ protocol }) => protocol);
  caller.signal.throwIfAborted();
  for (const { lease } of all) lease.ignoreCancel();
  await journal.record(prepared.map((one) => one.pending(false)));
  await eachOf(prepared, async ({ lease, protocol, id }) => {
    for (const sql of protocol?.prepare(id) ?? []) await lease.run(sql);
  });
  const done: Participant[] = [];
  // A server without transactions has yet to do the work, so it is the likeliest to fail.
  const unprepared = all.filter(({ protocol }) => !protocol).sort((a, b) => +a.hasTransactions - +b.hasTransactions);
  for (const one of unprepared) {
    await one.commit().catch((error) => failInCommit(error, one, done, all));
    done.push(one);
  }
}

/** Gives those that could not be told. */
async function settleAll(all: readonly Participant[], commits: boolean, journal: Journal): Promise<Participant[]> {
  const pending = all.filter(({ isInJournal }) => isInJournal);
  const settled: Participant[] = [];
  await eachOf(pending, async (one) => {
    const { lease, id } = one;
    // Whatever such a connection is still doing must end before another can undo it.
    if (lease.isBusy) return;
    lease.ignoreCancel();
    await settlePending(lease, id, commits).then(
      () => settled.push(one),
      () => {},
    );
  });
  const idsOf = (some: readonly Participant[]): string[] => some.map(({ id }) => id);
  await journal.release(idsOf(pending), idsOf(settled));
  return pending.filter((one) => one.protocol && !settled.includes(one));
}

/** `work` makes the change through the participants, which are in the order of `targets`. */
export function writeTogether(
  targets: readonly Target[],
  journal: Journal,
  caller: Caller,
  work: (participants: readonly Participant[]) => Promise<void>,
): Promise<void> {
  return withLeases(targets, caller, async (leases) => {
    const all = targets.map(({ source }, i) => new Participant(leases[i], source, journal));
    try {
      await eachOf(all, (one) => one.begin(all.length === 1));
      await work(all);
      await decide(all, journal, caller);
    } catch (error) {
      await settleAll(all, false, journal);
      throw error;
    }
    // The commit point. If it fails, only the manifest as it is next read can tell what was decided.
    await journal.record(all.filter(({ protocol }) => protocol).map((one) => one.pending(true)));
    const untold = await settleAll(all, true, journal);
    if (untold.length === 0) return;
    fail("NETWORK_ERROR", `The change is committed, but ${namesOf(untold)} could not be told`, {
      hint: "do not run it again: it is finished there before the table is next used",
    });
  });
}
