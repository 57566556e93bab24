import type { Owner } from "../columns/allocator.js";
import { ChunkedMap, withEntry } from "../common/chunked-map.js";
import { invariant, present } from "../common/errors.js";
import { NO_ROWS, type RowSet, unionOfRows } from "../storage/row-set.js";
import type { Value } from "../types/value.js";
import type { DatabaseDefinition, QualifiedName, TableRecord } from "./definitions.js";
import { RecentRows, type Row } from "./recent-rows.js";
import { StoredTable } from "./stored-table.js";
import { isRecent, liveRows, type PartData, type TablePart } from "./table-part.js";

export const DEFAULT_DATABASE = "default";

/** One step from a state to the next, which is known to fit. The manifest is a list of these. */
export type Edit<Data = PartData, Deleted = RowSet> = Readonly<
  /** Without a definition or a value, it is dropped. */
  | { kind: "database"; name: string; definition?: DatabaseDefinition }
  | { kind: "object"; type: string; name: string; value?: unknown }
  | { kind: "table"; table: number; record?: TableRecord }
  /** The added parts take the place of the removed ones, or else come last. */
  | { kind: "parts"; table: number; removed: readonly number[]; added: readonly TablePart<Data, Deleted>[] }
  /** Lengthens the recent rows that are the part with this id, or starts them. */
  | { kind: "rows"; table: number; part: number; partition: readonly Value[]; rows: readonly Row[] }
  | { kind: "delete"; table: number; part: number; rows: Deleted }
>;

type Contents = Readonly<{
  databases: ReadonlyMap<string, DatabaseDefinition>;
  tables: ChunkedMap<number, StoredTable>;
  names: ChunkedMap<string, readonly number[]>;
  objects: ReadonlyMap<string, ReadonlyMap<string, unknown>>;
}>;

/** What follows from the views' definitions. It is worked out on first use, and shared until one of those changes. */
type Directory = { views?: readonly number[] };

const NO_OBJECTS: ReadonlyMap<string, never> = new Map<string, never>();

const TABLES_TO_A_CHUNK = 64;
const NAME_CHUNKS = 127;

const nameKey = ({ database, name }: QualifiedName): string => `${database.length} ${database}${name}`;

function chunkOfName(key: string): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (hash * 31 + key.charCodeAt(i)) % NAME_CHUNKS;
  return hash;
}

function renamed(names: Contents["names"], before: TableRecord | undefined, after: TableRecord | undefined) {
  let changed = names;
  if (before) {
    const others = changed.get(nameKey(before.definition))?.filter((id) => id !== before.id);
    changed = changed.with(nameKey(before.definition), others?.length ? others : undefined);
  }
  if (!after) return changed;
  return changed.with(nameKey(after.definition), [...(changed.get(nameKey(after.definition)) ?? []), after.id]);
}

/** Recent rows always have the columns of the current definition. */
function redefined(table: StoredTable, record: TableRecord, owner: Owner): StoredTable {
  const oldIds = table.definition.columns.map(({ id }) => id);
  const sources = record.definition.columns.map(({ id, fill = null }) => ({ position: oldIds.indexOf(id), fill }));
  const fit = (row: Row): Row => sources.map(({ position, fill }) => (position < 0 ? fill : row[position]));
  const parts = table.parts.map((part) =>
    isRecent(part) ? { ...part, data: RecentRows.of(part.data.all().map(fit)) } : part,
  );
  return StoredTable.empty(record, owner).withParts(parts, table.lastBlock);
}

function withRows(table: StoredTable, { part: id, partition, rows }: Extract<Edit, { kind: "rows" }>): StoredTable {
  const at = table.parts.findLastIndex((part) => part.id === id);
  const earlier = table.parts[at] as TablePart<RecentRows> | undefined;
  const data = earlier?.data.followedBy(rows) ?? RecentRows.of(rows);
  const lastBlock = table.lastBlock + 1;
  const { firstBlock = lastBlock, deleted = NO_ROWS } = earlier ?? {};
  const { count, bytes } = data;
  const part = { id, data, rows: count, bytes, partition, firstBlock, lastBlock, level: 0, deleted, detached: false };
  return table.withParts(earlier ? table.parts.with(at, part) : [...table.parts, part], lastBlock);
}

function withData(table: StoredTable, edit: Extract<Edit, { kind: "parts" | "rows" | "delete" }>): StoredTable {
  const { parts } = table;
  if (edit.kind === "rows") return withRows(table, edit);
  if (edit.kind === "delete") {
    const at = parts.findIndex(({ id }) => id === edit.part);
    const part = { ...parts[at], deleted: unionOfRows(parts[at].deleted, edit.rows) };
    return table.withParts(liveRows(part) > 0 ? parts.with(at, part) : parts.toSpliced(at, 1));
  }
  invariant(edit.kind === "parts", `An edit is of the unknown kind ${edit.kind}`);
  const removed = new Set(edit.removed);
  const place = parts.findLastIndex(({ id }) => removed.has(id)) + 1 || parts.length;
  return table.withParts(
    [...parts.slice(0, place).filter(({ id }) => !removed.has(id)), ...edit.added, ...parts.slice(place)],
    edit.added.reduce((last, { lastBlock }) => Math.max(last, lastBlock), table.lastBlock),
  );
}

/** The databases, tables and other objects as of one commit. Immutable. */
export class CatalogState {
  private constructor(
    private readonly owner: Owner,
    private readonly contents: Contents,
    private readonly directory: Directory = {},
  ) {}

  static empty(owner: Owner): CatalogState {
    const databases = new Map([[DEFAULT_DATABASE, { name: DEFAULT_DATABASE }]]);
    const tables = new ChunkedMap<number, StoredTable>((id) => Math.floor(id / TABLES_TO_A_CHUNK));
    return new CatalogState(owner, { databases, tables, names: new ChunkedMap(chunkOfName), objects: new Map() });
  }

  get databases(): ReadonlyMap<string, DatabaseDefinition> {
    return this.contents.databases;
  }

  /** In the order of their creation. A table that a commit has not touched stays the same object. */
  get tablesById(): ChunkedMap<number, StoredTable> {
    return this.contents.tables;
  }

  /** Users, functions and whatever else has a name outside any database. The map stays the same until one changes. */
  objects<T>(type: string): ReadonlyMap<string, T> {
    return (this.contents.objects.get(type) ?? NO_OBJECTS) as ReadonlyMap<string, T>;
  }

  /** More than one only part-way through a commit, as when two tables exchange their names. */
  idsNamed(name: QualifiedName): readonly number[] {
    return this.contents.names.get(nameKey(name)) ?? [];
  }

  /** It may be detached. */
  table(database: string, name: string): StoredTable | undefined {
    const id = this.idsNamed({ database, name }).at(-1);
    return id === undefined ? undefined : this.tablesById.get(id);
  }

  /** Those that are not detached. */
  tables(database: string): StoredTable[] {
    return [...this.tablesById.values()].filter(
      ({ definition }) => definition.database === database && !definition.detached,
    );
  }

  /** The materialized views that inserts into this table feed. */
  viewsOn({ database, name }: QualifiedName): StoredTable[] {
    this.directory.views ??= [...this.tablesById.values()]
      .filter(({ definition }) => definition.view?.source && !definition.detached)
      .map(({ id }) => id);
    return this.directory.views.flatMap((id) => {
      const view = present(this.tablesById.get(id), "view");
      const source = view.definition.view?.source;
      return source?.database === database && source.name === name ? [view] : [];
    });
  }

  after(edit: Edit): CatalogState {
    const { owner, contents, directory } = this;
    const { databases, tables, names, objects } = contents;
    if (edit.kind === "database") {
      const changed = withEntry(databases, edit.name, edit.definition);
      return new CatalogState(owner, { databases: changed, tables, names, objects }, directory);
    }
    if (edit.kind === "object") {
      const changed = withEntry(objects, edit.type, withEntry(this.objects(edit.type), edit.name, edit.value));
      return new CatalogState(owner, { databases, tables, names, objects: changed }, directory);
    }
    const before = tables.get(edit.table);
    if (edit.kind === "table") {
      const { record } = edit;
      const table = record && (before ? redefined(before, record, owner) : StoredTable.empty(record, owner));
      const changed = {
        databases,
        tables: tables.with(edit.table, table),
        names: renamed(names, before?.record, record),
        objects,
      };
      return new CatalogState(owner, changed, before?.definition.view || record?.definition.view ? {} : directory);
    }
    const table = withData(present(before, "table to change"), edit);
    return new CatalogState(owner, { databases, tables: tables.with(edit.table, table), names, objects }, directory);
  }

  /** The edits that make this state from an empty one, as far as it is durable. */
  describe(): Edit[] {
    const { databases, tables, objects } = this.contents;
    return [
      ...[...databases].map(([name, definition]): Edit => ({ kind: "database", name, definition })),
      ...[...objects].flatMap(([type, named]) =>
        [...named].map(([name, value]): Edit => ({ kind: "object", type, name, value })),
      ),
      ...[...tables.values()].flatMap((table) => describeTable(table).filter((edit) => isDurable(edit, table))),
    ];
  }
}

export const describeTable = ({ id, record, parts }: StoredTable): Edit[] => [
  { kind: "table", table: id, record },
  { kind: "parts", table: id, removed: [], added: parts },
];

/** Whether an edit of this table goes into the manifest. */
export const isDurable = ({ kind }: Edit, { definition }: Pick<StoredTable, "definition">): boolean =>
  !definition.temporary && (kind === "table" || definition.storage === "disk");

/** The data that `state` has and `other` lacks. */
export function dataOnlyIn(state: CatalogState, other: CatalogState): PartData[] {
  const found: PartData[] = [];
  for (const id of state.tablesById.changesFrom(other.tablesById)) {
    const parts = state.tablesById.get(id)?.parts ?? [];
    const others = other.tablesById.get(id)?.parts ?? [];
    if (others === parts) continue;
    const shared = new Set(others.map(({ data }) => data));
    for (const { data } of parts) if (!shared.has(data)) found.push(data);
  }
  return found;
}
