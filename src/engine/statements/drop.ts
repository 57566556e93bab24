import type { Change } from "../../catalog/changes.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { unsupported } from "../definitions/stored-sql.js";
import {
  databaseNames,
  findDatabase,
  findStoredTable,
  findTableWithRows,
  lookUpStored,
  matchName,
  unknownTable,
  writableDatabaseOf,
} from "../names.js";
import type { Handler } from "../result.js";
import { dropFunctions } from "../user-functions.js";
import { dropDatabases } from "./databases.js";
import { dropIndex } from "./indexes.js";

function exists(name: ast.TableName, { temporary }: ast.Drop, context: StatementContext): boolean {
  if (name.database && matchName(name.database, databaseNames(context)) === undefined) return false;
  const table = lookUpStored(name, context);
  return table !== undefined && (!temporary || table.definition.temporary === true);
}

function tablesOf(statement: ast.Drop, context: StatementContext, find = findStoredTable): StoredTable[] {
  const { object, names, ifExists, temporary, span } = statement;
  if (object === "database" || object === "function" || object === "index") {
    unsupported(`${statement.kind} ${object}`.toUpperCase(), span);
  }
  const tables = names.flatMap((name) => {
    if (ifExists && !exists(name, statement, context)) return [];
    const table = find(name, context);
    const { view, engine } = table.definition;
    if (temporary && !table.definition.temporary) fail("UNKNOWN_TABLE", `${table.name} is not temporary`, { span });
    if ((object === "view" && !view) || (object === "dictionary" && engine.name !== "Dictionary")) {
      fail("INCORRECT_QUERY", `${table.name} is not a ${object}`, { span: name.span });
    }
    context.beginWrite(table.definition);
    return [table];
  });
  return [...new Set(tables)];
}

export const drop: Handler<"drop"> = (statement, context) => {
  if (statement.object === "database") return dropDatabases(statement, context);
  if (statement.object === "function") return dropFunctions(statement, context);
  if (statement.object === "index") return dropIndex(statement, context);
  return context.commit(tablesOf(statement, context).map(({ record }) => ({ kind: "setTable", replaces: record })));
};

export const truncate: Handler<"truncate"> = (statement, context) => {
  const tables =
    statement.object === "database"
      ? statement.names.flatMap(({ name }) => context.snapshot.tables(findDatabase(name, context)))
      : tablesOf(statement, context, findTableWithRows);
  return context.commit(
    tables.map(({ record, parts }): Change => {
      return {
        kind: "replace",
        table: record,
        removed: parts,
        added: parts.filter(({ detached }) => detached),
        whole: true,
      };
    }),
  );
};

function withDetached({ record, definition }: StoredTable, detached: boolean): Change {
  const value = { id: record.id, version: record.version + 1, definition: { ...definition, detached } };
  return { kind: "setTable", value, replaces: record };
}

export const detach: Handler<"detach"> = (statement, context) =>
  context.commit(tablesOf(statement, context).map((table) => withDetached(table, true)));

export const attach: Handler<"attach"> = ({ object, names, ifExists: mayBeAttached, span }, context) => {
  if (object === "database") unsupported("ATTACH DATABASE", span);
  return context.commit(
    names.flatMap((name) => {
      const database = writableDatabaseOf(name, context);
      const table = context.snapshot.table(database, name.name.text) ?? unknownTable(name, database, context);
      if (table.definition.detached) return withDetached(table, false);
      return mayBeAttached ? [] : fail("TABLE_ALREADY_EXISTS", `Table ${table.name} is not detached`, { span });
    }),
  );
};
