/** SHOW, SHOW CREATE and EXISTS. Each list is a query of a system table. */
import type { TableDefinition } from "../../catalog/definitions.js";
import { fail, present } from "../../common/errors.js";
import { settingDefinitions } from "../../common/settings.js";
import { didYouMean } from "../../common/suggest.js";
import type * as ast from "../../sql/ast.js";
import { parseQuery, parseStatement } from "../../sql/parser.js";
import { ownDialect } from "../../sql/printer/dialect.js";
import { dialectOf, printExpression, printStatement, quoteName } from "../../sql/printer.js";
import { withSpan } from "../../sql/rewrite.js";
import { types } from "../../types/data-type.js";
import { lookUp } from "../access/scopes.js";
import type { StatementContext } from "../context.js";
import { commentText, createStatements } from "../definitions/create-text.js";
import { unsupported } from "../definitions/stored-sql.js";
import {
  databaseNames,
  databaseOf,
  findDatabase,
  findStoredTable,
  lookUpStored,
  matchName,
  unknownTable,
} from "../names.js";
import { runQuery } from "../planning.js";
import { type Handler, resultOf, textColumns } from "../result.js";
import { builtInDatabases } from "../system/index.js";
import { storedFunctions } from "../user-functions.js";

/** `matched` is the column that LIKE tests, and without `order` the one to sort by. */
type List = Readonly<{ columns: string; table: string; condition?: string; matched?: string; order?: string }>;

const literal = (value: string): string => ownDialect.string({ value });

function inDatabase({ from, temporary }: ast.Show, context: StatementContext): string {
  const database = from ? findDatabase(from.name, context) : context.session.database;
  return `database = ${literal(temporary ? "" : database)}`;
}

function ofTable({ from, what, span }: ast.Show, context: StatementContext): string {
  if (!from) fail("SYNTAX_ERROR", `SHOW ${what.toUpperCase()} needs FROM and a table`, { span });
  const found = lookUp(from, context) ?? unknownTable(from, databaseOf(from, context), context);
  const [database, name] = found.scope ?? ["", findStoredTable(from, context).definition.name];
  return `database = ${literal(database)} AND "table" = ${literal(name)}`;
}

function listOf(statement: ast.Show, context: StatementContext): List {
  const { what, from, changed, span } = statement;
  switch (what) {
    case "databases":
    case "functions":
      return { columns: "name", table: what };
    case "tables":
      return { columns: "name", table: what, condition: inDatabase(statement, context) };
    case "dictionaries":
      return {
        columns: "name",
        table: "tables",
        condition: `${inDatabase(statement, context)} AND engine = 'Dictionary'`,
      };
    case "columns": {
      const columns = "name, type, default_kind, default_expression, comment";
      return { columns, table: what, condition: ofTable(statement, context), order: "position" };
    }
    case "index":
    case "indexes":
    case "keys":
      return {
        columns: "name, type_full AS type, expr, is_unique",
        table: "indexes",
        condition: ofTable(statement, context),
      };
    case "settings":
      return { columns: "name, value", table: what, condition: changed ? "changed = 1" : undefined };
    case "setting": {
      const [given, known] = [present(from, "setting's name").name, Object.keys(settingDefinitions)];
      const name =
        matchName(given, known) ??
        fail("UNKNOWN_SETTING", `Unknown setting ${given.text}`, { span, hint: didYouMean(given.text, known) });
      return { columns: "value", table: "settings", condition: `name = ${literal(name)}` };
    }
    case "engines":
      return { columns: "*", table: "table_engines" };
    case "clusters":
      return { columns: "DISTINCT cluster", table: what, matched: "cluster" };
    case "merges":
      return { columns: "*", table: what, matched: '"table"' };
    default:
      return unsupported(`SHOW ${what.toUpperCase()}`, span);
  }
}

export const show: Handler<"show"> = (statement, context) => {
  const { like, where, limit, span } = statement;
  const { columns, table, condition = "true", matched = "name", order = matched } = listOf(statement, context);
  const clauses = [
    `SELECT ${columns} FROM system.${table} WHERE ${condition}`,
    like && `AND ${matched} ${like.negated ? "NOT " : ""}${like.caseBlind ? "ILIKE" : "LIKE"} ${literal(like.pattern)}`,
    where && `AND (${printExpression(where)})`,
    `ORDER BY ${order}`,
    limit && `LIMIT ${printExpression(limit)}`,
  ];
  return runQuery(withSpan(parseQuery(clauses.join(" "), context.conventions), span), context);
};

function isKind(definition: TableDefinition, object: ast.ObjectType): boolean {
  if (object === "view") return definition.view !== undefined;
  return object === "table" || (object === "dictionary" && definition.engine.name === "Dictionary");
}

function creationOf({ object, name, span }: ast.Inspect, context: StatementContext): string[] {
  if (object === "index") unsupported("SHOW CREATE INDEX", span);
  if (object === "database") {
    const database = findDatabase(name.name, context);
    return [
      `CREATE DATABASE ${quoteName(database)} ENGINE = Atomic ${commentText(context.snapshot.databases.get(database)?.comment)}`,
    ];
  }
  if (object === "function") {
    const stored = storedFunctions(context).get(name.name.text);
    return [
      stored?.sql ?? fail("UNKNOWN_FUNCTION", `CREATE FUNCTION has made no function ${name.name.text}`, { span }),
    ];
  }
  if (builtInDatabases.has(databaseOf(name, context))) unsupported("SHOW CREATE of a built-in table", span);
  const table = findStoredTable(name, context);
  if (!isKind(table.definition, object)) fail("BAD_ARGUMENTS", `${table.name} is not a ${object}`, { span });
  return createStatements(table.definition, context.settings.semantics);
}

export const showCreate: Handler<"showCreate"> = (statement, context) => {
  const { semantics } = context.settings;
  const layOut = (sql: string): string =>
    printStatement(parseStatement(sql, { semantics }), { dialect: dialectOf(semantics), multiline: true });
  return resultOf(textColumns("statement"), [[creationOf(statement, context).map(layOut).join(";\n")]], context);
};

function isThere({ object, name, span }: ast.Inspect, context: StatementContext): boolean {
  if (object === "index") unsupported("EXISTS INDEX", span);
  if (object === "database") return matchName(name.name, databaseNames(context)) !== undefined;
  if (object === "function") return storedFunctions(context).has(name.name.text);
  if (!lookUp(name, context)) return false;
  const stored = lookUpStored(name, context);
  return stored ? isKind(stored.definition, object) : object === "table";
}

export const exists: Handler<"exists"> = (statement, context) =>
  resultOf([{ name: "result", type: types.UInt8 }], [[Number(isThere(statement, context))]], context);
