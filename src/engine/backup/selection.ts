import type { DatabaseDefinition, TableDefinition } from "../../catalog/definitions.js";
import type { CatalogState } from "../../catalog/state.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import type * as ast from "../../sql/ast.js";
import { matchName } from "../names.js";
import { renamed } from "../statements/rename.js";
import { LABEL } from "./folder.js";

/** What a BACKUP or RESTORE covers. The definitions have the names that AS gives. */
export type Selection = Readonly<{
  databases: readonly DatabaseDefinition[];
  tables: readonly Readonly<{ table: StoredTable; definition: TableDefinition }>[];
  objects: readonly Readonly<{ type: string; name: string; value?: unknown }>[];
}>;

/** `currentDatabase` is where a table's bare name is looked up. */
export function select(statement: ast.Backup, state: CatalogState, currentDatabase: string): Selection {
  const { kind, object, name, as, span } = statement;
  const all = [...state.tablesById.values()].filter(({ definition }) => !definition.temporary);
  if (object === "function" || object === "index" || (as && !name))
    fail("BAD_ARGUMENTS", "Name a TABLE, VIEW, DICTIONARY or DATABASE, or ALL without AS", { span });
  if (!name) {
    return {
      databases: [...state.databases.values()],
      tables: all.map((table) => ({ table, definition: table.definition })),
      objects: state.describe().flatMap((edit) => (edit.kind === "object" && edit.type !== LABEL.type ? edit : [])),
    };
  }
  const find = (what: "database" | "table", wanted: Omit<ast.Name, "span">, known: readonly string[]): string =>
    matchName(wanted, known) ??
    fail(
      what === "table" ? "UNKNOWN_TABLE" : "UNKNOWN_DATABASE",
      kind === "restore" ? `The backup has no ${what} ${wanted.text}` : `There is no ${what} ${wanted.text} to back up`,
      { span: name.span, hint: kind === "restore" ? didYouMean(wanted.text, known) : undefined },
    );
  const given = object === "database" ? name.name : (name.database ?? { text: currentDatabase, quoted: true });
  const database = find("database", given, [...state.databases.keys()]);
  const tables = all.filter(({ definition }) => definition.database === database);
  if (object === "database") {
    const to = as?.name.text ?? database;
    return {
      databases: [{ ...state.databases.get(database), name: to }],
      tables: tables.map((table) => {
        const { definition } = table;
        return { table, definition: renamed(definition, { database: to, name: definition.name }, database) };
      }),
      objects: [],
    };
  }
  const names = tables.map(({ definition }) => definition.name);
  const table = tables[names.indexOf(find("table", name.name, names))];
  const to = as ? { database: as.database?.text ?? currentDatabase, name: as.name.text } : table.definition;
  return {
    databases: [{ name: to.database }],
    tables: [{ table, definition: renamed(table.definition, to) }],
    objects: [],
  };
}
