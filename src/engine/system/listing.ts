/** The databases and tables that a user may know of. */
import { plainDefinition, type TableDefinition } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { isOpenToAll } from "../access/system-tables.js";
import type { StatementContext } from "../context.js";
import { databaseNames } from "../names.js";
import { builtInDatabases } from "./index.js";

export type ListedTable = Readonly<{
  /** Empty for a temporary table. */
  database: string;
  definition: TableDefinition;
  /** Absent for a built-in table. */
  stored?: StoredTable;
  showsDefinition: boolean;
  showsSizes: boolean;
}>;

export const visibleDatabases = (context: StatementContext): string[] =>
  databaseNames(context)
    .filter((name) => isOpenToAll([name]) || context.access.canSee([name]))
    .sort();

export function visibleStoredTables({ snapshot, session, access }: StatementContext): Required<ListedTable>[] {
  return [...snapshot.tablesById.values()].flatMap((stored) => {
    const { definition } = stored;
    const { database, name, temporary = false, detached } = definition;
    const scope = [database, name];
    if (detached || !(temporary ? database === session.temporaryDatabase : access.canSee(scope))) return [];
    return {
      database: temporary ? "" : database,
      definition,
      stored,
      showsDefinition: temporary || access.canSeeDefinition(scope),
      showsSizes: temporary || access.seesAllRowsOf(scope),
    };
  });
}

export function visibleTables(context: StatementContext): ListedTable[] {
  const builtIn = [...builtInDatabases].flatMap(([database, tables]) =>
    [...tables].flatMap(([name, open]) => {
      if (!isOpenToAll([database, name]) && !context.access.canSee([database, name])) return [];
      const head = { database, name, engine: { name: "System" }, storage: "none" } as const;
      const definition = plainDefinition(head, open.columns ?? open(context).columns);
      return { database, definition, showsDefinition: true, showsSizes: false };
    }),
  );
  return [...visibleStoredTables(context), ...builtIn];
}

/** Each with the columns that the user may know of. Its keys are left out unless the definition may be seen. */
export const tablesWithColumns = (context: StatementContext): ListedTable[] =>
  visibleTables(context).map((table) => {
    if (table.showsDefinition) return table;
    const { database, definition } = table;
    const columns = context.access.shownColumns([database, definition.name], definition.columns);
    return { ...table, definition: { ...definition, columns, sortKey: [], partitionKey: [] } };
  });

/** Those whose columns, keys and indexes the user may see. */
export const describedTables = (context: StatementContext): ListedTable[] =>
  visibleTables(context).filter(({ showsDefinition }) => showsDefinition);
