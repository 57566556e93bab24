import type { Relation } from "../analyzer/environment.js";
import type { MergeTreeTable } from "../catalog/merge-tree-table.js";
import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import type * as ast from "../sql/ast.js";
import type { StatementContext } from "./context.js";
import { SYSTEM_DATABASE, systemTables } from "./system/index.js";

/** The name itself if it is known; for an unquoted one, else, its only case-blind match. */
export function matchName(name: Pick<ast.Name, "text" | "quoted">, known: readonly string[]): string | undefined {
  if (known.includes(name.text)) return name.text;
  const lower = name.text.toLowerCase();
  const matches = name.quoted ? [] : known.filter((candidate) => candidate.toLowerCase() === lower);
  return matches.length === 1 ? matches[0] : undefined;
}

export const databaseNames = ({ snapshot }: StatementContext): string[] => [...snapshot.databases, SYSTEM_DATABASE];

const tableNames = (database: string, { snapshot }: StatementContext): string[] =>
  database === SYSTEM_DATABASE
    ? [...systemTables.keys()]
    : snapshot.tables(database).map(({ definition }) => definition.name);

export function findDatabase(name: ast.Name, context: StatementContext): string {
  const known = databaseNames(context);
  return (
    matchName(name, known) ??
    fail("UNKNOWN_DATABASE", `Unknown database ${name.text}`, { span: name.span, hint: didYouMean(name.text, known) })
  );
}

export function databaseOf(name: ast.TableName, context: StatementContext, current = context.session.database): string {
  return name.database ? findDatabase(name.database, context) : current;
}

/** The database of a table that is to be made or changed. */
export function writableDatabaseOf(name: ast.TableName, context: StatementContext): string {
  const database = databaseOf(name, context);
  if (database === SYSTEM_DATABASE) fail("READONLY", "The system database cannot be changed", { span: name.span });
  return database;
}

function unknownTable({ name, span }: ast.TableName, database: string, context: StatementContext): never {
  const hint = didYouMean(name.text, tableNames(database, context));
  return fail("UNKNOWN_TABLE", `Unknown table ${database}.${name.text}`, { span, hint });
}

export function lookUpTable(name: ast.Name, database: string, context: StatementContext): MergeTreeTable | undefined {
  const exact = context.snapshot.table(database, name.text);
  if (exact) return exact;
  const matched = matchName(name, tableNames(database, context));
  return matched === undefined ? undefined : context.snapshot.table(database, matched);
}

/** The stored table that a statement changes. */
export function findStoredTable(name: ast.TableName, context: StatementContext): MergeTreeTable {
  const database = writableDatabaseOf(name, context);
  return lookUpTable(name.name, database, context) ?? unknownTable(name, database, context);
}

export function findRelation(
  name: ast.TableName,
  viewDatabase: string | undefined,
  context: StatementContext,
): Relation {
  const database = databaseOf(name, context, viewDatabase);
  if (database === SYSTEM_DATABASE) {
    const matched = matchName(name.name, tableNames(database, context)) ?? "";
    const open = systemTables.get(matched) ?? unknownTable(name, database, context);
    return { kind: "table", table: open(context), database, name: matched };
  }
  const table = lookUpTable(name.name, database, context) ?? unknownTable(name, database, context);
  return { kind: "table", table, database, name: table.definition.name };
}
