import type { Relation } from "../analyzer/environment.js";
import type { QualifiedName } from "../catalog/definitions.js";
import type { StoredTable } from "../catalog/stored-table.js";
import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import type * as ast from "../sql/ast.js";
import type { StatementContext } from "./context.js";
import { settingsOf, syntaxOf } from "./definitions/stored-sql.js";
import { builtInDatabases } from "./system/index.js";
import { engineOf } from "./table-engines/index.js";

/** The name itself if it is known; for an unquoted one, else, its only case-blind match. */
export function matchName(name: Pick<ast.Name, "text" | "quoted">, known: readonly string[]): string | undefined {
  if (known.includes(name.text)) return name.text;
  const lower = name.text.toLowerCase();
  const matches = name.quoted ? [] : known.filter((candidate) => candidate.toLowerCase() === lower);
  return matches.length === 1 ? matches[0] : undefined;
}

export const databaseNames = ({ snapshot }: StatementContext): string[] => [
  ...snapshot.databases.keys(),
  ...builtInDatabases.keys(),
];

function tableNames(database: string, { snapshot }: StatementContext): string[] {
  return [
    ...(builtInDatabases.get(database)?.keys() ?? snapshot.tables(database).map(({ definition }) => definition.name)),
  ];
}

export function findDatabase(name: ast.Name, context: StatementContext): string {
  const known = databaseNames(context);
  return (
    matchName(name, known) ??
    fail("UNKNOWN_DATABASE", `Unknown database ${name.text}`, {
      span: name.span,
      hint: didYouMean(
        name.text,
        known.filter((database) => context.access.canSee([database])),
      ),
    })
  );
}

export function databaseOf(name: ast.TableName, context: StatementContext, current = context.session.database): string {
  return name.database ? findDatabase(name.database, context) : current;
}

/** The database of a table that is to be made or changed. */
export function writableDatabaseOf(name: ast.TableName, context: StatementContext): string {
  const database = databaseOf(name, context);
  if (builtInDatabases.has(database))
    fail("READONLY", `The ${database} database cannot be changed`, { span: name.span });
  if (!context.snapshot.databases.has(database)) fail("UNKNOWN_DATABASE", `The database ${database} has been dropped`);
  return database;
}

/** The place for a new table. A temporary one goes into a database that only its connection sees. */
export function placeFor(
  name: ast.TableName,
  temporary: boolean | undefined,
  context: StatementContext,
): QualifiedName {
  if (temporary && name.database) {
    fail("BAD_DATABASE_FOR_TEMPORARY_TABLE", "A temporary table is in no database", { span: name.span });
  }
  return {
    database: temporary ? context.session.temporaryDatabase : writableDatabaseOf(name, context),
    name: name.name.text,
  };
}

export function unknownTable({ name, span }: ast.TableName, database: string, context: StatementContext): never {
  const isDetached = context.snapshot.table(database, name.text) !== undefined;
  const hint = isDetached
    ? "it is detached: ATTACH TABLE brings it back"
    : didYouMean(
        name.text,
        tableNames(database, context).filter((known) => context.access.canSee([database, known])),
      );
  return fail("UNKNOWN_TABLE", `Unknown table ${database}.${name.text}`, { span, hint });
}

export function lookUpTable(name: ast.Name, database: string, context: StatementContext): StoredTable | undefined {
  const exact = context.snapshot.table(database, name.text);
  if (exact) return exact.definition.detached ? undefined : exact;
  const matched = matchName(name, tableNames(database, context));
  return matched === undefined ? undefined : context.snapshot.table(database, matched);
}

/** A temporary table hides another of its name. */
export function lookUpStored(name: ast.TableName, context: StatementContext): StoredTable | undefined {
  return lookUpTemporary(name, context) ?? lookUpTable(name.name, databaseOf(name, context), context);
}

function lookUpTemporary({ name, database }: ast.TableName, context: StatementContext): StoredTable | undefined {
  const { hasTemporaryTables, temporaryDatabase } = context.session;
  return hasTemporaryTables && !database ? lookUpTable(name, temporaryDatabase, context) : undefined;
}

/** The table or view that a statement changes. */
export function findStoredTable(name: ast.TableName, context: StatementContext): StoredTable {
  return lookUpStored(name, context) ?? unknownTable(name, writableDatabaseOf(name, context), context);
}

/** The same, for a statement that works on its parts. */
export function findTableWithRows(name: ast.TableName, context: StatementContext): StoredTable {
  const table = findStoredTable(name, context);
  const { storage, engine } = table.definition;
  if (storage === "none" && engineOf(table.definition).placement) {
    const hint = "change it there, as with ON CLUSTER, and then take its new columns with CREATE OR REPLACE TABLE";
    fail("NOT_IMPLEMENTED", `This cannot be done to ${table.name}, whose rows are on another server`, {
      span: name.span,
      hint,
    });
  }
  if (storage === "none" && engine.name !== "Null") {
    fail("NOT_IMPLEMENTED", `${table.name} is a ${engine.name}, which has no rows of its own to change`, {
      span: name.span,
    });
  }
  return table;
}

/** The table that rows for this one go into. */
export function insertTargetOf(table: StoredTable, context: StatementContext): StoredTable {
  const { view, engine } = table.definition;
  const target = view?.to ? context.snapshot.table(view.to.database, view.to.name) : table;
  if (!target || target.definition.detached)
    fail("UNKNOWN_TABLE", `The table ${view?.to?.name}, which ${table.name} writes to, is gone`);
  const { open, placement } = engineOf(target.definition);
  if (open && !placement) fail("NOT_IMPLEMENTED", `${target.name} is a ${engine.name}, and takes no rows`);
  return target;
}

export const findInsertTarget = (name: ast.TableName, context: StatementContext): StoredTable =>
  insertTargetOf(findStoredTable(name, context), context);

function relationOf(table: StoredTable, context: StatementContext): Relation {
  const { definition } = table;
  const { name, sampleKey: stored, storage, temporary } = definition;
  const database = temporary ? undefined : definition.database;
  const opened = storage === "none" && engineOf(definition).open?.(table, context);
  // Grants are checked by these names.
  if (opened) return opened.kind === "view" ? opened : { ...opened, database, name };
  const sampleKey = stored && { syntax: syntaxOf(stored), settings: settingsOf(stored) };
  return { kind: "table", table, database, name, sampleKey };
}

export function findRelation(
  name: ast.TableName,
  viewDatabase: string | undefined,
  context: StatementContext,
): Relation {
  const temporary = lookUpTemporary(name, context);
  // A view means the same to every connection, whatever temporary tables it has.
  if (temporary && viewDatabase === undefined) return relationOf(temporary, context);
  const database = databaseOf(name, context, viewDatabase);
  const builtIn = builtInDatabases.get(database);
  if (builtIn) {
    const matched = matchName(name.name, tableNames(database, context)) ?? "";
    const open = builtIn.get(matched) ?? unknownTable(name, database, context);
    return { kind: "table", table: open(context), database, name: matched };
  }
  return relationOf(
    lookUpTable(name.name, database, context) ?? temporary ?? unknownTable(name, database, context),
    context,
  );
}
