import { closeOwner, openOwner } from "../columns/allocator.js";
import { asGlasshouseError, fail } from "../common/errors.js";
import { cacheOwner } from "../storage/column-cache.js";
import { type Change, Draft, type Surroundings } from "./changes.js";
import type { TableDefinition, TableRecord } from "./definitions.js";
import { discard, Garbage, isAdopted } from "./garbage.js";
import type { Relocation } from "./relocation.js";
import { Staging } from "./staging.js";
import { CatalogState, dataOnlyIn, describeTable, type Edit } from "./state.js";
import { Store, type StoreOptions } from "./store.js";
import { StoredTable } from "./stored-table.js";
import { TableLocks } from "./table-locks.js";
import type { TablePart } from "./table-part.js";

/** The catalog as of one commit. Its tables can be read until `release`, whatever is committed meanwhile. */
export type Snapshot = Readonly<{ state: CatalogState; release(): void }>;

/** Told the ids of the tables that a commit has created, changed or dropped. It must not throw. */
export type CommitListener = (tables: readonly number[]) => void;

type Commit = Readonly<{ changes: readonly Change[]; resolve(): void; reject(error: unknown): void }>;

/** A process that only reads has temporary tables too, whose ids must not be among the writer's. */
const FIRST_PRIVATE_ID = 2 ** 48;

const MS_TO_A_SMALL_WRITE = 0.05;

function newFilesIn(changes: readonly Change[]): string[] {
  const names = new Set<string>();
  for (const change of changes) {
    const parts = change.kind === "append" ? change.parts : change.kind === "replace" ? change.added : [];
    for (const { data } of parts)
      if ("location" in data && "name" in data.location && !isAdopted(data)) names.add(data.location.name);
  }
  return [...names];
}

/** One database folder, or one database in memory: its state, its snapshots and its commits. */
export class Catalog {
  readonly locks = new TableLocks();
  /** Those that have not ended. Closing rolls them back. */
  readonly transactions = new Set<Readonly<{ end(): void }>>();
  /** Whether a small insert may join a table's recent rows. Merges say no to those that they are taking in. */
  mayJoin: (part: TablePart, table: StoredTable) => boolean = () => true;
  /** Holds the parts that are in memory. */
  private readonly owner = openOwner();
  private readonly garbage: Garbage;
  private readonly listeners = new Set<CommitListener>();
  private current = CatalogState.empty(this.owner);
  private version = 0;
  /** Tables and parts take their ids from one count. */
  private lastId: number;
  private waiting: Commit[] = [];
  private lastGroupMs = Infinity;
  private committing: Promise<void> | undefined;
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly store: Store | undefined,
    readonly readOnly: boolean,
  ) {
    cacheOwner();
    this.garbage = new Garbage(this.owner, store);
    this.lastId = readOnly ? FIRST_PRIVATE_ID : 0;
  }

  /** Without a path the database is in memory. Opening reads the manifest and no part. */
  static async open(path: string | undefined, options: StoreOptions = {}): Promise<Catalog> {
    const { readOnly = false } = options;
    const catalog = new Catalog(path === undefined ? undefined : await Store.open(path, options), readOnly);
    try {
      if (readOnly) catalog.follow();
      else
        await catalog.store?.recover(
          (edits) => catalog.replay(catalog.current, edits),
          () => catalog.current.describe(),
        );
    } catch (error) {
      await catalog.close();
      // Its checksums were right, so someone has edited it or put it together from others.
      const { codeName, message } = asGlasshouseError(error);
      if (codeName !== "LOGICAL_ERROR") throw error;
      fail("CORRUPTED_DATA", `The manifest of the database in ${path} makes no sense: ${message}`, { cause: error });
    }
    return catalog;
  }

  private replay(from: CatalogState, edits: readonly Edit[]): void {
    this.publish(
      edits.reduce((state, edit) => state.after(edit), from),
      [],
    );
    for (const { id, parts } of this.current.tablesById.values()) {
      this.lastId = parts.reduce((last, part) => Math.max(last, part.id), Math.max(this.lastId, id));
    }
  }

  /** Catches up with the process that writes. */
  private follow(): void {
    const { edits = [], anew = false } = this.store?.follow() ?? {};
    if (edits.length === 0) return;
    const temporary = [...this.current.tablesById.values()].filter(({ definition }) => definition.temporary);
    if (anew) this.replay(CatalogState.empty(this.owner), [...edits, ...temporary.flatMap(describeTable)]);
    else this.replay(this.current, edits);
    this.store?.closeUnless(isAdopted);
  }

  /** The latest commit. Read its definitions and objects freely, but its tables' rows only under a snapshot. */
  get state(): CatalogState {
    return this.current;
  }

  /** The folder, unless it is in memory. */
  get path(): string | undefined {
    return this.store?.files.descriptor.path;
  }

  snapshot(): Snapshot {
    this.failIfClosed();
    if (this.readOnly) this.follow();
    return { state: this.current, release: this.garbage.read(this.version) };
  }

  /** For names and definitions only. Rows are read through a snapshot. */
  get latest(): CatalogState {
    if (this.readOnly && !this.closing) this.follow();
    return this.current;
  }

  /** Gives the function that ends the listening. */
  onCommit(listener: CommitListener): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** An empty table that can be written to, and that exists once a commit sets it. */
  newTable(definition: TableDefinition): StoredTable {
    return this.tableOf({ id: ++this.lastId, version: 0, definition });
  }

  tableOf(record: TableRecord): StoredTable {
    return StoredTable.empty(record, this.owner);
  }

  openStaging(): Staging {
    return new Staging(this.store, () => ++this.lastId);
  }

  /** For trying changes out on a snapshot, as a transaction does. */
  readonly inPrivate: Surroundings = { mayJoin: () => false, relocationOf: (part) => this.garbage.relocationOf(part) };

  /**
   * Applies all the changes or none. Once it resolves they are durable. Commits that overlap share one sync. It waits
   * for locks, but not for those of `holder`.
   */
  async commit(changes: readonly Change[], holder?: object): Promise<void> {
    // Before it joins a group, so that large parts do not delay other commits, nor a failure fail them.
    const files = newFilesIn(changes);
    if (files.length > 0) await this.store?.syncParts(files);
    for (let lock = this.locks.blocking(changes, holder); lock; lock = this.locks.blocking(changes, holder)) await lock;
    this.failIfClosed();
    return new Promise((resolve, reject) => {
      this.waiting.push({ changes, resolve, reject });
      this.committing ??= this.commitWaiting();
    });
  }

  /** Waits until the commits that have started so far are in `state`, or have failed. */
  async settle(): Promise<void> {
    if (this.committing) await this.commit([]).catch(() => {});
  }

  private async commitWaiting(): Promise<void> {
    for (let wasIdle = true; this.waiting.length > 0; wasIdle = false) {
      // Also lets the commits that were started in the same turn join the first.
      await undefined;
      const { length } = this.waiting;
      // Writers that come all at once would go on in step, with the processor idle in each sync. In two halves, one
      // half runs while the other syncs. That pays if a sync is shorter than the work of them all.
      const splits = wasIdle && length * MS_TO_A_SMALL_WRITE > this.lastGroupMs;
      const start = performance.now();
      await this.commitGroup(this.waiting.splice(0, splits ? Math.ceil(length / 2) : length));
      this.lastGroupMs = performance.now() - start;
    }
    this.committing = undefined;
  }

  private draft(state: CatalogState, changes: readonly Change[], relocations: readonly Relocation[]): Draft {
    // A replacement names parts as its transaction saw them, so its rows must not have joined others.
    const mayJoin = !changes.some(({ kind }) => kind === "replace");
    const draft = new Draft(state, {
      mayJoin: (part, table) => mayJoin && !part.data.isFull && this.mayJoin(part, table),
      relocationOf: (part) => relocations.find((each) => each.tookIn(part)) ?? this.garbage.relocationOf(part),
    }).apply(changes);
    if (this.readOnly && draft.edits.length > 0) fail("READONLY", "The database was opened read-only");
    return draft;
  }

  private async commitGroup(group: readonly Commit[]): Promise<void> {
    let next = this.current;
    const [edits, relocations]: [(readonly Edit[])[], Relocation[]] = [[], []];
    const refused = new Map<Commit, unknown>();
    for (const commit of group) {
      try {
        const draft = this.draft(next, commit.changes, relocations);
        next = draft.state;
        edits.push(draft.edits);
        for (const change of commit.changes)
          if ("relocation" in change && change.relocation) relocations.push(change.relocation);
      } catch (error) {
        refused.set(commit, error);
      }
    }
    try {
      if (edits.some(({ length }) => length > 0)) await this.store?.append(edits.flat());
      this.publish(next, relocations);
    } catch (error) {
      // The manifest may yet name the new files, so they are left for recovery to judge.
      if (this.store?.isInDoubt) this.garbage.adopt(dataOnlyIn(next, this.current), this.version);
      for (const commit of group) refused.set(commit, error);
    }
    // A refusal waits too, so that a statement which starts again sees the commit that it lost to.
    for (const commit of group) {
      if (refused.has(commit)) commit.reject(refused.get(commit));
      else commit.resolve();
    }
  }

  private publish(next: CatalogState, relocations: readonly Relocation[]): void {
    const before = this.current;
    if (next === before) return;
    this.current = next;
    this.garbage.adopt(dataOnlyIn(next, before), this.version + 1);
    this.garbage.retire(dataOnlyIn(before, next), relocations, this.version++);
    const changed = next.tablesById.changesFrom(before.tablesById);
    for (const listener of this.listeners) listener(changed);
  }

  private failIfClosed(): void {
    if (this.closing) fail("ABORTED", "The database is closed");
  }

  /** Waits for the commits under way. No query may still be running. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    await this.committing;
    for (const transaction of this.transactions) transaction.end();
    this.garbage.clear();
    discard(dataOnlyIn(this.current, CatalogState.empty(this.owner)), undefined);
    closeOwner(this.owner);
    await this.store?.close();
  }
}
