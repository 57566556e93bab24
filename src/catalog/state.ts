import type { Owner } from "../columns/allocator.js";
import { fail } from "../common/errors.js";
import type { PartHandle } from "../storage/part.js";
import { MergeTreeTable, type TableRecord } from "./merge-tree-table.js";
import { RecentRows, type Row } from "./recent-rows.js";

export const DEFAULT_DATABASE = "default";

/** One change to the catalog or its data. `Part` is how it names a part: the manifest does so by its file. */
export type Edit<Part = PartHandle> =
  | Readonly<{ kind: "createTable"; table: TableRecord }>
  | Readonly<{ kind: "dropTable"; table: number }>
  /** The parts take the place of the first `replacedRows` recent rows. */
  | Readonly<{ kind: "addParts"; table: number; parts: readonly Part[]; replacedRows?: number }>
  | Readonly<{ kind: "addRows"; table: number; rows: readonly Row[] }>;

type Names = ReadonlyMap<string, ReadonlyMap<string, number>>;

/** The databases and tables as of one commit. Immutable. */
export class CatalogState {
  constructor(
    private readonly owner: Owner,
    readonly tablesById: ReadonlyMap<number, MergeTreeTable> = new Map(),
    private readonly names: Names = new Map([[DEFAULT_DATABASE, new Map()]]),
  ) {}

  get databases(): string[] {
    return [...this.names.keys()];
  }

  table(database: string, name: string): MergeTreeTable | undefined {
    const id = this.names.get(database)?.get(name);
    return id === undefined ? undefined : this.tablesById.get(id);
  }

  /** In the order of their creation. */
  tables(database: string): MergeTreeTable[] {
    return [...(this.names.get(database)?.values() ?? [])].flatMap((id) => this.tablesById.get(id) ?? []);
  }

  /** Fails if an edit does not fit, as when another statement has dropped its table. */
  after(edits: readonly Edit[]): CatalogState {
    const tables = new Map(this.tablesById);
    let names = this.names;
    const editNames = (database: string): Map<string, number> => {
      const copy = new Map(names.get(database) ?? fail("UNKNOWN_DATABASE", `Database ${database} does not exist`));
      names = new Map(names).set(database, copy);
      return copy;
    };
    for (const edit of edits) {
      if (edit.kind === "createTable") {
        const { database, name } = edit.table.definition;
        if (names.get(database)?.has(name)) fail("TABLE_ALREADY_EXISTS", `Table ${database}.${name} already exists`);
        editNames(database).set(name, edit.table.id);
        tables.set(edit.table.id, MergeTreeTable.empty(edit.table, this.owner));
        continue;
      }
      const table = tables.get(edit.table) ?? fail("UNKNOWN_TABLE", "The table was dropped while the statement ran");
      const { parts, recent, definition } = table;
      if (edit.kind === "dropTable") {
        editNames(definition.database).delete(definition.name);
        tables.delete(edit.table);
      } else if (edit.kind === "addRows") {
        tables.set(edit.table, table.withData(parts, new RecentRows(edit.rows, recent)));
      } else {
        const rest = edit.replacedRows ? new RecentRows(recent.all().slice(edit.replacedRows)) : recent;
        tables.set(edit.table, table.withData([...parts, ...edit.parts], rest));
      }
    }
    return new CatalogState(this.owner, tables, names);
  }

  /** The edits that make this state from an empty one. */
  describe(): Edit[] {
    return [...this.tablesById].flatMap(([table, { record, parts, recent }]): Edit[] => [
      { kind: "createTable", table: record },
      { kind: "addParts", table, parts },
      { kind: "addRows", table, rows: recent.all() },
    ]);
  }
}
