import { closeOwner, free, openOwner, transfer } from "../columns/allocator.js";
import { fail } from "../common/errors.js";
import { canFail } from "../expressions/binding.js";
import { cacheOwner, evictParts } from "../storage/column-cache.js";
import { newPartHandle, Part, type PartHandle } from "../storage/part.js";
import type { WrittenPart } from "../storage/write/part-builder.js";
import type { TableDefinition } from "./definitions.js";
import { MergeTreeTable } from "./merge-tree-table.js";
import { RecentRows, type Row, writeRows } from "./recent-rows.js";
import { CatalogState, type Edit } from "./state.js";
import { Store } from "./store.js";
import { destinationIn, TableWrite } from "./table-write.js";

export type Change =
  | Readonly<{ kind: "createTable" | "dropTable"; table: MergeTreeTable }>
  | Readonly<{ kind: "addParts"; write: TableWrite; parts: readonly WrittenPart[]; replacedRows?: number }>
  /** For up to a few hundred rows. Their values must have exactly the types of the table's columns. */
  | Readonly<{ kind: "addRows"; table: MergeTreeTable; rows: readonly Row[] }>;

/** The catalog as of one commit. Its tables can be read until `release`, whatever is committed meanwhile. */
export type Snapshot = Pick<CatalogState, "databases" | "table" | "tables"> & Readonly<{ release(): void }>;

type Commit = Readonly<{
  changes: readonly Change[];
  edits: readonly Edit[];
  resolve(): void;
  reject(error: unknown): void;
}>;

/** What the states up to `version` used and later ones do not. */
type Garbage = Readonly<{ version: number; parts: readonly PartHandle[]; recent: RecentRows | undefined }>;

const tableIdOf = (edit: Edit): number => (edit.kind === "createTable" ? edit.table.id : edit.table);

/** One database folder, or one database in memory: its tables, its snapshots and its commits. */
export class Catalog {
  /** Holds the parts that are in memory. */
  private readonly owner = openOwner();
  private state = new CatalogState(this.owner);
  private version = 0;
  private lastTableId = 0;
  /** The number of open snapshots of each version, oldest first. */
  private readonly readers = new Map<number, number>();
  private readonly garbage: Garbage[] = [];
  private waiting: Commit[] = [];
  private committing: Promise<void> | undefined;
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly store: Store | undefined,
    readonly readOnly: boolean,
  ) {
    cacheOwner();
  }

  /** Without a path the database is in memory. Opening reads the manifest and no part. */
  static async open(path: string | undefined, { readOnly = false }: { readOnly?: boolean } = {}): Promise<Catalog> {
    const catalog = new Catalog(path === undefined ? undefined : await Store.open(path, readOnly), readOnly);
    const replay = (edits: readonly Edit[]): void => {
      catalog.state = catalog.state.after(edits);
      catalog.lastTableId = edits.reduce((last, edit) => Math.max(last, tableIdOf(edit)), 0);
    };
    try {
      await catalog.store?.recover(replay, () => catalog.state.describe());
    } catch (error) {
      await catalog.close();
      throw error;
    }
    return catalog;
  }

  /** A table that a commit has not touched is the same object in the snapshots before and after it. */
  snapshot(): Snapshot {
    this.failIfClosed();
    const { state, version, readers } = this;
    readers.set(version, (readers.get(version) ?? 0) + 1);
    let isOpen = true;
    const release = (): void => {
      if (!isOpen) return;
      isOpen = false;
      const left = (readers.get(version) ?? 0) - 1;
      if (left > 0) readers.set(version, left);
      else readers.delete(version);
      this.collectGarbage();
    };
    return {
      databases: state.databases,
      table: (database, name) => state.table(database, name),
      tables: (database) => state.tables(database),
      release,
    };
  }

  /** An empty table that can be written to, and that exists once a commit creates it. */
  newTable(definition: TableDefinition): MergeTreeTable {
    this.failUnlessWritable();
    const columnIds = definition.columns.map((_, i) => i);
    return MergeTreeTable.empty({ id: ++this.lastTableId, definition, columnIds }, this.owner);
  }

  /** Call `abandon` on the result in any case, once its lanes and its commit have ended. */
  beginWrite(table: MergeTreeTable): TableWrite {
    this.failUnlessWritable();
    return new TableWrite(table, this.store);
  }

  /** Applies all the changes or none. Once it resolves they are durable. Commits that overlap share one sync. */
  async commit(changes: readonly Change[]): Promise<void> {
    this.failUnlessWritable();
    return this.enqueue(changes);
  }

  private enqueue(changes: readonly Change[]): Promise<void> {
    const edits = changes.map((change) => this.editOf(change));
    return new Promise((resolve, reject) => {
      this.waiting.push({ changes, edits, resolve, reject });
      this.committing ??= this.commitWaiting();
    });
  }

  private editOf(change: Change): Edit {
    if (change.kind === "addParts") {
      const { kind, write, parts, replacedRows } = change;
      return { kind, table: write.table.record.id, parts: parts.map(newPartHandle), replacedRows };
    }
    const { record } = change.table;
    if (change.kind === "addRows") {
      this.checkRows(change.table, change.rows);
      return { kind: "addRows", table: record.id, rows: change.rows };
    }
    return change.kind === "createTable"
      ? { kind: "createTable", table: record }
      : { kind: "dropTable", table: record.id };
  }

  /** Rows that could not become a part would fail every later scan, so they must fail now. */
  private checkRows({ schema, name }: MergeTreeTable, rows: readonly Row[]): void {
    for (const [i, column] of schema.columns.entries()) {
      if (column.type.nullable || rows.every((row) => row[i] !== null)) continue;
      fail("CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN", `Column ${column.name} of ${name} cannot hold NULL`);
    }
    if (!schema.sortKey.some(({ expression }) => canFail(expression))) return;
    const trial = new RecentRows(rows);
    trial.part(schema, this.owner);
    trial.releasePart();
  }

  private async commitWaiting(): Promise<void> {
    do {
      // Also lets the commits that were started in the same turn join the first.
      await undefined;
      const group = this.waiting;
      this.waiting = [];
      await this.commitGroup(group);
    } while (this.waiting.length > 0);
    this.committing = undefined;
  }

  private async commitGroup(group: readonly Commit[]): Promise<void> {
    let next = this.state;
    const accepted = group.filter((commit) => {
      try {
        next = next.after(commit.edits);
        return true;
      } catch (error) {
        commit.reject(error);
        return false;
      }
    });
    const edits = accepted.flatMap((commit) => commit.edits);
    try {
      if (edits.length > 0) await this.store?.append(edits);
    } catch (error) {
      // The manifest may yet name the new files, so they are left for recovery to judge.
      if (this.store?.isInDoubt) for (const commit of accepted) this.takeOverParts(commit);
      for (const commit of accepted) commit.reject(error);
      return;
    }
    for (const commit of accepted) this.takeOverParts(commit);
    this.publish(next, edits);
    for (const commit of accepted) commit.resolve();
    this.flushRecentRows(edits);
  }

  private takeOverParts({ changes }: Commit): void {
    const writes = changes.filter((change) => change.kind === "addParts");
    for (const { location } of writes.flatMap(({ parts }) => parts)) {
      if ("address" in location) transfer(location.address, this.owner);
    }
    for (const { write } of writes) write.handOver();
  }

  private publish(next: CatalogState, edits: readonly Edit[]): void {
    for (const id of new Set(edits.map(tableIdOf))) {
      const [before, after] = [this.state, next].map((state) => state.tablesById.get(id));
      const added = edits.flatMap((edit) => (edit.kind === "addParts" && edit.table === id ? edit.parts : []));
      const kept = new Set(before?.parts === after?.parts ? undefined : after?.parts);
      const gone = after && before?.parts === after.parts ? [] : [...(before?.parts ?? []), ...added];
      const recent = before?.recent === after?.recent ? undefined : before?.recent;
      this.garbage.push({ version: this.version, parts: gone.filter((part) => !kept.has(part)), recent });
    }
    this.state = next;
    this.version++;
    this.collectGarbage();
  }

  private collectGarbage(): void {
    const oldestRead = this.readers.keys().next().value ?? this.version;
    const firstNeeded = this.garbage.findIndex(({ version }) => version >= oldestRead);
    for (const { parts, recent } of this.garbage.splice(0, firstNeeded < 0 ? this.garbage.length : firstNeeded)) {
      recent?.releasePart();
      this.forgetParts(parts);
      for (const { location } of parts) {
        if ("address" in location) free(location.address);
        else this.store?.discard(location.name);
      }
    }
  }

  private forgetParts(parts: readonly PartHandle[]): void {
    evictParts(new Set(parts.map(({ id }) => id)));
    for (const { id } of parts) Part.forget(id);
  }

  /** Turns the recent rows of the edited tables into parts where there are enough. If that fails, the rows stay. */
  private flushRecentRows(edits: readonly Edit[]): void {
    for (const id of new Set(edits.flatMap((edit) => (edit.kind === "addRows" ? [edit.table] : [])))) {
      const table = this.state.tablesById.get(id);
      if (table?.recent.deserveAPart) this.flush(table).catch(() => {});
    }
  }

  /** Its commit is in the very next group, so no second flush of the same rows can start before it ends. */
  private async flush(table: MergeTreeTable): Promise<void> {
    const write = new TableWrite(table, this.store);
    try {
      const part = writeRows(table.recent.all(), table.schema, this.owner, destinationIn(write.target, 0, 0));
      await this.enqueue([{ kind: "addParts", write, parts: [part], replacedRows: part.rows }]);
    } finally {
      write.abandon();
    }
  }

  private failIfClosed(): void {
    if (this.closing) fail("ABORTED", "The database is closed");
  }

  private failUnlessWritable(): void {
    this.failIfClosed();
    if (this.readOnly) fail("READONLY", "The database was opened read-only");
  }

  /** Waits for the commits under way. No query may still be running. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    await this.committing;
    this.readers.clear();
    this.collectGarbage();
    for (const table of this.state.tablesById.values()) table.recent.releasePart();
    this.forgetParts([...this.state.tablesById.values()].flatMap(({ parts }) => parts));
    closeOwner(this.owner);
    await this.store?.close();
  }
}
