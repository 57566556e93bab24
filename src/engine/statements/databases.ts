import type { Change } from "../../catalog/changes.js";
import { DEFAULT_DATABASE } from "../../catalog/state.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { databaseNames, findDatabase, matchName } from "../names.js";
import { remoteDatabase, remoteDatabaseKind } from "../remote/database.js";
import type { Handler } from "../result.js";
import { builtInDatabases } from "../system/index.js";
import { renaming } from "./rename.js";

/** ClickHouse's kinds of database that differ only in how it keeps their definitions. */
const PLAIN_ENGINES = ["atomic", "ordinary", "memory"];

function checkFree({ text, span }: ast.Name, context: StatementContext): void {
  if (databaseNames(context).includes(text))
    fail("DATABASE_ALREADY_EXISTS", `Database ${text} already exists`, { span });
}

export const createDatabase: Handler<"createDatabase"> = async ({ name, ifNotExists, engine, comment }, context) => {
  if (ifNotExists && databaseNames(context).includes(name.text)) return;
  checkFree(name, context);
  const kind = engine && remoteDatabaseKind(engine);
  if (kind) return context.commit(await remoteDatabase({ name: name.text, comment }, kind, engine.args ?? [], context));
  if (engine && !PLAIN_ENGINES.includes(engine.name.toLowerCase())) {
    fail("UNKNOWN_DATABASE_ENGINE", `Unknown database engine ${engine.name}`, { span: engine.span });
  }
  return context.commit([{ kind: "setDatabase", name: name.text, value: { name: name.text, comment } }]);
};

function findOwnDatabase(name: ast.Name, context: StatementContext): string {
  const database = findDatabase(name, context);
  if (database === DEFAULT_DATABASE || builtInDatabases.has(database)) {
    fail("BAD_ARGUMENTS", `The database ${database} cannot be dropped or renamed`, { span: name.span });
  }
  return database;
}

/** With the detached ones. */
function tablesIn(database: string, { snapshot }: StatementContext): StoredTable[] {
  return [...snapshot.tablesById.values()].filter(({ definition }) => definition.database === database);
}

function removalOf(name: string, { snapshot }: StatementContext): Change {
  return { kind: "setDatabase", name, replaces: snapshot.databases.get(name) };
}

export function dropDatabases({ names, ifExists }: ast.Drop, context: StatementContext): Promise<void> {
  const wanted = names.filter(({ name }) => !ifExists || matchName(name, databaseNames(context)) !== undefined);
  const databases = new Set(wanted.map(({ name }) => findOwnDatabase(name, context)));
  return context.commit(
    [...databases].flatMap((database) => [
      ...tablesIn(database, context).map(({ record }): Change => ({ kind: "setTable", replaces: record })),
      removalOf(database, context),
    ]),
  );
}

export function renameDatabase(from: ast.Name, to: ast.Name, context: StatementContext): Promise<void> {
  const [old, database] = [findOwnDatabase(from, context), to.text];
  checkFree(to, context);
  return context.commit([
    { kind: "setDatabase", name: database, value: { ...context.snapshot.databases.get(old), name: database } },
    ...tablesIn(old, context).map((table) => renaming(table, { database, name: table.definition.name }, old)),
    removalOf(old, context),
  ]);
}
