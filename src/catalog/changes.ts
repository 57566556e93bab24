import { fail } from "../common/errors.js";
import { forEachInSet, type RowSet, RowSetBuilder, unionOfRows } from "../storage/row-set.js";
import type { DatabaseDefinition, TableRecord } from "./definitions.js";
import type { RecentRows } from "./recent-rows.js";
import type { Relocation } from "./relocation.js";
import { type CatalogState, type Edit, isDurable } from "./state.js";
import type { StoredTable } from "./stored-table.js";
import { inSamePartition, isRecent, liveRows, type TablePart } from "./table-part.js";
import { checkUniqueRows } from "./unique-keys.js";

/**
 * What a statement asks of the catalog. Each names what the statement saw, as `replaces` or `table`. If a commit has
 * changed that since, the change is carried over where it can be, and else fails with SERIALIZATION_ERROR.
 */
export type Change = Readonly<
  /** With no new value it drops; with nothing that it replaces, it creates. */
  | { kind: "setDatabase"; name: string; value?: DatabaseDefinition; replaces?: DatabaseDefinition }
  | { kind: "setObject"; type: string; name: string; value?: unknown; replaces?: unknown }
  | { kind: "setTable"; value?: TableRecord; replaces?: TableRecord }
  | { kind: "append"; table: TableRecord; parts: readonly TablePart[] }
  | { kind: "delete"; table: TableRecord; rows: ReadonlyMap<number, RowSet> }
  | {
      kind: "replace";
      table: TableRecord;
      removed: readonly TablePart[];
      added: readonly TablePart[];
      /** The table may have no other part. */
      whole?: boolean;
      /** Where the rows went, so that deletes which did not see this change can follow them, and it those. */
      relocation?: Relocation;
    }
>;

type ChangeOf<Kind> = Extract<Change, { kind: Kind }>;

/** Of the table that it changes, if it changes one. */
export function recordOfChange(change: Change): TableRecord | undefined {
  if (change.kind === "setTable") return change.value ?? change.replaces;
  return "table" in change ? change.table : undefined;
}

export const tableIdOf = (change: Change): number | undefined => recordOfChange(change)?.id;

function conflict(what: string): never {
  return fail("SERIALIZATION_ERROR", `Write conflict: another transaction has changed ${what}`, {
    hint: "run the transaction again",
  });
}

/** What a `Draft` asks of the catalog around it. */
export type Surroundings = Readonly<{
  /** Whether a small insert may join these recent rows, which another wrote. */
  mayJoin(part: TablePart<RecentRows>, table: StoredTable): boolean;
  /** The merge that took in the part with this id, if it is still known. */
  relocationOf(part: number): Relocation | undefined;
}>;

/** Where some recent rows are, now that they have joined others. */
type Place = Readonly<{ part: number; offset: number }>;

/** Works out the edits that changes come to in a state. After a failure it is of no more use. */
export class Draft {
  /** Those for the manifest. */
  readonly edits: Edit[] = [];
  private readonly places = new Map<number, Place>();
  /** The recent rows that it has written to. They stay open to it, however long they grow. */
  private readonly ownParts: Set<number>;

  constructor(
    public state: CatalogState,
    private readonly surroundings: Surroundings,
    earlier?: Draft,
  ) {
    this.ownParts = new Set(earlier?.ownParts);
  }

  apply(changes: readonly Change[]): this {
    const before = this.state;
    for (const change of changes) this.applyOne(change);
    if (changes.some(({ kind }) => kind === "setTable" || kind === "setDatabase")) checkNames(this.state, before);
    return this;
  }

  private applyOne(change: Change): void {
    const { state } = this;
    if (change.kind === "setDatabase") {
      const { name, value, replaces } = change;
      if (state.databases.get(name) !== replaces) conflict(`the database ${name}`);
      this.edit({ kind: "database", name, definition: value });
    } else if (change.kind === "setObject") {
      const { type, name, value, replaces } = change;
      if (state.objects(type).get(name) !== replaces) conflict(`the ${type} ${name}`);
      this.edit({ kind: "object", type, name, value });
    } else if (change.kind === "setTable") {
      const { value, replaces } = change;
      const record = (value ?? replaces) as TableRecord;
      if (state.tablesById.get(record.id)?.record !== replaces) conflict(`the table ${record.definition.name}`);
      this.edit({ kind: "table", table: record.id, record: value }, record);
    } else if (change.kind === "append") {
      this.current(change.table);
      for (const part of change.parts) this.append(part, this.current(change.table));
    } else if (change.kind === "delete") for (const [part, rows] of change.rows) this.delete(part, rows, change.table);
    else this.replace(change);
  }

  private edit(edit: Edit, table?: Pick<TableRecord, "definition">): void {
    this.state = this.state.after(edit);
    if (!table || isDurable(edit, table)) this.edits.push(edit);
  }

  private current({ id, version, definition }: TableRecord): StoredTable {
    const table = this.state.tablesById.get(id);
    return table?.record.version === version ? table : conflict(`the definition of ${definition.name}`);
  }

  private append(part: TablePart, table: StoredTable): void {
    const { id, lastBlock } = table;
    if (!isRecent(part)) {
      const added = [{ ...part, firstBlock: lastBlock + 1, lastBlock: lastBlock + 1 }];
      this.edit({ kind: "parts", table: id, removed: [], added }, table);
      return;
    }
    const rows = part.data.all();
    checkUniqueRows(table, rows);
    const last = table.parts.findLast((other) => !other.detached && inSamePartition(other, part));
    const joins = last && isRecent(last) && (this.ownParts.has(last.id) || this.surroundings.mayJoin(last, table));
    const place = joins ? { part: last.id, offset: last.rows } : { part: part.id, offset: 0 };
    this.places.set(part.id, place);
    this.ownParts.add(place.part);
    this.edit({ kind: "rows", table: id, part: place.part, partition: part.partition, rows }, table);
  }

  private delete(seenPart: number, seenRows: RowSet, record: TableRecord): void {
    const table = this.current(record);
    const { part: id, offset } = this.places.get(seenPart) ?? { part: seenPart, offset: 0 };
    const rows = shifted(seenRows, offset);
    const part = table.parts.find((candidate) => candidate.id === id);
    const lose = (): never => conflict(`rows of ${table.name} that this one changes`);
    if (part) {
      if (part.detached || unionOfRows(part.deleted, rows).count < part.deleted.count + rows.count) lose();
      this.edit({ kind: "delete", table: table.id, part: id, rows }, table);
      return;
    }
    const moved = this.surroundings.relocationOf(id)?.follow(id, rows) ?? lose();
    if ([...moved.values()].reduce((sum, { count }) => sum + count, 0) < rows.count) lose();
    for (const [target, there] of moved) this.delete(target, there, record);
  }

  private replace({ table: record, removed, added, whole, relocation }: ChangeOf<"replace">): void {
    const table = this.current(record);
    const lose = (): never => conflict(`the rows of ${table.name}`);
    if (whole && table.parts.length !== removed.length) lose();
    const current = new Map(table.parts.map((part) => [part.id, part]));
    const deleted = new Map(added.map((part) => [part.id, part.deleted]));
    for (const seen of removed) {
      const part = current.get(seen.id) ?? lose();
      if (part.rows !== seen.rows || part.detached !== seen.detached) lose();
      if (part.deleted.count === seen.deleted.count) continue;
      for (const [target, rows] of relocation?.follow(part.id, part.deleted) ?? lose()) {
        deleted.set(target, unionOfRows(deleted.get(target) as RowSet, rows));
      }
    }
    const parts = added.map((part) => ({ ...part, deleted: deleted.get(part.id) as RowSet }));
    const edit = { table: table.id, removed: removed.map(({ id }) => id), added: parts.filter(liveRows) };
    this.edit({ kind: "parts", ...edit }, table);
  }
}

function shifted(rows: RowSet, offset: number): RowSet {
  if (offset === 0) return rows;
  const moved = new RowSetBuilder();
  forEachInSet(rows, (row) => moved.add(row + offset));
  return moved.build();
}

/** Names are checked once all changes are made, so that two tables can exchange theirs. */
function checkNames(state: CatalogState, before: CatalogState): void {
  const { tablesById } = state;
  const ids = state.databases === before.databases ? tablesById.changesFrom(before.tablesById) : tablesById.keys();
  for (const id of ids) {
    const table = tablesById.get(id);
    if (!table) continue;
    const { database, name, temporary } = table.definition;
    if (state.idsNamed(table.definition).length > 1) conflict(`the table ${name}`);
    if (temporary || state.databases.has(database)) continue;
    conflict(before.databases.has(database) ? `the tables of ${database}` : `the database ${database}`);
  }
}
