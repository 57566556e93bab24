import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { StoredTable } from "../../catalog/stored-table.js";
import { byPartition, isRecent, liveRows, type TablePart } from "../../catalog/table-part.js";
import { budgetBytes, processBytesFor } from "../../columns/allocator.js";
import { asGlasshouseError, GlasshouseError } from "../../common/errors.js";
import { workersRestedMs } from "../../pipeline/runtime/pool.js";
import { type Candidate, chooseMerge, type MergeLimits } from "../../storage/merge-policy.js";
import type { StatementContext } from "../context.js";
import type { Instance } from "../instance.js";
import { Session } from "../session.js";
import { expire, hasTtl } from "./expire.js";
import { mergeParts } from "./merge.js";

/** A table that no commit has changed for this long is idle. */
const IDLE_MS = 1000;
/** Its merges can wait, so they let queries go first: until the workers have rested this long, or at most that long. */
const [REST_MS, LONGEST_WAIT_MS] = [400, 30_000];
const MS_BETWEEN_TTL_CHECKS = 60_000;
const MS_AFTER_A_FAILURE = 10_000;
/** A small merge may run beside a large one, so that small parts do not pile up behind it. */
const SMALL_MERGE_ROWS = 200_000;
/** Closing lets a merge of this size finish. Otherwise a table that only short processes write would never merge. */
const MOST_ROWS_TO_FINISH = 1_000_000;
const MOST_IDLE_RECENT_ROWS = 16_384;
/** With more unmerged parts than this in a partition, each insert waits. */
const PARTS_TO_DELAY = 64;
const DELAY_MS_TO_A_PART = 10;
const SETTINGS = {
  force_primary_key: 0,
  force_data_skipping_indices: "",
  log_queries: 0,
  max_execution_time: 0,
  max_memory_usage: 0,
  readonly: 0,
  disabled_rules: "",
};

/** Without `parts` it applies the table's TTL. */
type Job = Readonly<{ table: StoredTable; parts: readonly TablePart[]; rows: number }>;

export type RunningMerge = Job & Readonly<{ context: StatementContext; ended: Promise<void> }>;

type TableState = {
  changedAt: number;
  ttlDueAt: number;
  pausedUntil: number;
  isStopped: boolean;
  /** Its engine's folding has failed, as a sum may overflow, so its rows are merged as they are. */
  cannotFold: boolean;
  error?: GlasshouseError;
};

/** Keeps the tables of one database merged, in the background. Its timer does not keep the process alive. */
export class Merges {
  readonly running = new Set<RunningMerge>();
  private readonly states = new Map<number, TableState>();
  /** The tables that may have work. */
  private readonly pending = new Set<number>();
  /** The ids of parts that a merge is taking in. */
  private readonly taken = new Set<number>();
  private areAllStopped = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly instance: Instance) {
    const { catalog } = instance;
    catalog.mayJoin = (part, table) => !this.taken.has(part.id) && !this.isStopped(table.id);
    catalog.onCommit((ids) => {
      this.noteChanges(ids);
      this.startJobs(ids);
    });
    this.noteChanges([...catalog.state.tablesById.keys()]);
  }

  private stateOf(id: number): TableState {
    let state = this.states.get(id);
    if (!state) {
      state = {
        changedAt: 0,
        ttlDueAt: performance.now() + IDLE_MS,
        pausedUntil: 0,
        isStopped: false,
        cannotFold: false,
      };
      this.states.set(id, state);
    }
    return state;
  }

  isStopped(id: number): boolean {
    return this.areAllStopped || this.stateOf(id).isStopped;
  }

  /** What the table's latest merge failed with, if it did. */
  errorOf(id: number): GlasshouseError | undefined {
    return this.states.get(id)?.error;
  }

  /** Of one table, or of all. Stopping also ends those that are running. */
  async setStopped(isStopped: boolean, id?: number): Promise<void> {
    if (id === undefined) this.areAllStopped = isStopped;
    const ids = id === undefined ? [...this.instance.catalog.state.tablesById.keys()] : [id];
    for (const each of ids) this.stateOf(each).isStopped = isStopped && id !== undefined;
    if (isStopped) return this.cancel((merge) => ids.includes(merge.table.id));
    this.noteChanges(ids);
    this.startJobs(ids);
  }

  private noteChanges(ids: readonly number[]): void {
    const now = performance.now();
    for (const id of ids) {
      this.stateOf(id).changedAt = now;
      this.pending.add(id);
    }
    this.armTimer();
  }

  private armTimer(): void {
    if (this.pending.size === 0 || this.instance.isClosed) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.startJobs(this.pending);
      this.armTimer();
    }, IDLE_MS / 2).unref();
  }

  private get limits(): MergeLimits {
    const {
      max_insert_part_rows: rows,
      max_insert_part_bytes: bytes,
      max_memory_usage: limit,
    } = this.instance.settings;
    // A merge has no limit of its own, as it must not fail. So it takes on no more than the process was meant to hold.
    const room = Math.min(budgetBytes(), processBytesFor(limit));
    return { rows: Math.min(rows, room / 512), bytes: Math.min(bytes / 3, room / 16) };
  }

  private chooseJob(table: StoredTable, isIdle: boolean, mostRows: number): Job | undefined {
    const state = this.stateOf(table.id);
    const isTtlDue = performance.now() > state.ttlDueAt && hasTtl(table.definition);
    if (isTtlDue && mostRows === Infinity) return { table, parts: [], rows: Infinity };
    const hasManyRecent =
      isIdle && table.parts.filter(isRecent).reduce((sum, { rows }) => sum + rows, 0) > MOST_IDLE_RECENT_ROWS;
    const candidateOf = (part: TablePart): Candidate => ({
      rows: liveRows(part),
      bytes: part.bytes,
      deletedRows: isRecent(part) ? 0 : part.deleted.count,
      needsFile: isRecent(part) && (hasManyRecent || part.data.isFull),
      isBusy: this.taken.has(part.id),
    });
    const { rows, bytes } = this.limits;
    for (const group of byPartition(table.attachedParts)) {
      const range = chooseMerge(group.map(candidateOf), { rows: Math.min(rows, mostRows), bytes }, isIdle);
      if (range) return { table, parts: group.slice(range.start, range.end), rows: range.rows };
    }
    return undefined;
  }

  /** `asIfIdle` does not wait for the tables to fall idle. */
  private startJobs(ids: Iterable<number>, asIfIdle = false): void {
    const { catalog, isClosed, readOnly } = this.instance;
    const now = performance.now();
    for (const id of isClosed ? [] : ids) {
      const [table, state] = [catalog.state.tablesById.get(id), this.stateOf(id)];
      if (!table || table.definition.detached || this.isStopped(id) || (readOnly && !table.definition.temporary)) {
        this.pending.delete(id);
        if (!table) this.states.delete(id);
        continue;
      }
      const hasLarge = [...this.running].some(({ rows }) => rows > SMALL_MERGE_ROWS);
      if (this.running.size > Number(hasLarge) || catalog.locks.isLocked(id) || now < state.pausedUntil) continue;
      const isIdle = asIfIdle || now > state.changedAt + (workersRestedMs() > REST_MS ? IDLE_MS : LONGEST_WAIT_MS);
      // Beside a large merge, only what cannot wait.
      const job = this.chooseJob(table, isIdle && !hasLarge, hasLarge ? SMALL_MERGE_ROWS : Infinity);
      if (job) this.start(job);
      else if (isIdle && !hasLarge && !hasTtl(table.definition)) this.pending.delete(id);
    }
  }

  private start(job: Job): void {
    const context = new Session(this.instance).openContext({ sql: "", settings: SETTINGS });
    const state = this.stateOf(job.table.id);
    const release = this.take(job.parts);
    const finish = async (error?: GlasshouseError): Promise<void> => {
      const isSetback = error && error.codeName !== "SERIALIZATION_ERROR" && !context.isCancelled;
      if (isSetback || !error) state.error = error;
      if (isSetback) state.pausedUntil = performance.now() + MS_AFTER_A_FAILURE;
      await context.close();
      release();
      this.running.delete(merge);
      this.pending.add(job.table.id);
      this.startJobs(this.pending);
    };
    context.beginWrite(job.table.definition);
    const ended = this.run(job, context).then(
      () => finish(),
      (error) => finish(asGlasshouseError(error)),
    );
    const merge = { ...job, context, ended };
    this.running.add(merge);
  }

  private async run({ table, parts }: Job, context: StatementContext): Promise<void> {
    const { catalog } = this.instance;
    const state = this.stateOf(table.id);
    if (parts.length === 0) {
      state.ttlDueAt = performance.now() + MS_BETWEEN_TTL_CHECKS;
      return expire(table, context);
    }
    // A commit that is under way may still lengthen recent rows.
    await catalog.settle();
    const latest = context.refreshSnapshot().tablesById.get(table.id);
    const current = latest?.parts.filter((part) => !part.detached && parts.some(({ id }) => id === part.id));
    if (!latest || current?.length !== parts.length) return;
    const fold = state.cannotFold ? undefined : "merge";
    const change = await mergeParts(latest, current, { fold, relocates: true }, context).catch((error) => {
      state.cannotFold ||= /OUT_OF_RANGE|OVERFLOW/.test(asGlasshouseError(error).codeName);
      throw error;
    });
    const { changedAt } = state;
    context.throwIfCancelled();
    await catalog.commit([change]);
    // Its own commit does not make the table busy.
    state.changedAt = changedAt;
  }

  /** Keeps other merges off some parts, and inserts out of them, until the result is called. */
  take(parts: readonly TablePart[]): () => void {
    const own = parts.map(({ id }) => id).filter((id) => !this.taken.has(id));
    for (const id of own) this.taken.add(id);
    return () => {
      for (const id of own) this.taken.delete(id);
    };
  }

  /** When merges have fallen behind, inserts wait for them a little. They never fail for it. */
  slowDown(table: StoredTable): Promise<void> | undefined {
    if (table.parts.length <= PARTS_TO_DELAY || this.running.size === 0) return undefined;
    const small = table.attachedParts.filter(({ rows }) => rows < SMALL_MERGE_ROWS);
    const excess = byPartition(small).reduce((most, { length }) => Math.max(most, length), 0) - PARTS_TO_DELAY;
    const endings = [...this.running].map(({ ended }) => ended);
    return excess > 0
      ? Promise.race([...endings, sleep(excess * DELAY_MS_TO_A_PART, undefined, { ref: false })])
      : undefined;
  }

  /** Runs now all that would run once the tables were idle, and waits for it. */
  async settle(context: StatementContext): Promise<void> {
    for (const state of this.states.values()) state.ttlDueAt = state.pausedUntil = 0;
    do {
      await Promise.all([...this.running].map(({ ended }) => ended));
      context.throwIfCancelled();
      this.startJobs([...this.instance.catalog.state.tablesById.keys()], true);
    } while (this.running.size > 0);
  }

  async cancel(isWanted: (merge: RunningMerge) => boolean): Promise<void> {
    const merges = [...this.running].filter(isWanted);
    for (const { context } of merges) void context.cancel(new GlasshouseError("ABORTED", "The merge was cancelled"));
    await Promise.all(merges.map(({ ended }) => ended));
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    await this.cancel(({ rows }) => rows > MOST_ROWS_TO_FINISH);
    await Promise.all([...this.running].map(({ ended }) => ended));
  }
}
