import type { Relation } from "../../analyzer/environment.js";
import type { TableRecord } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { present } from "../../common/errors.js";
import { weakMemo } from "../../common/memo.js";
import type * as ast from "../../sql/ast.js";
import { parseQuery } from "../../sql/parser.js";
import { quoteName } from "../../sql/printer.js";
import { settingsOf } from "../definitions/stored-sql.js";
import type { TableEngine } from "./definition.js";

const queries = weakMemo<TableRecord, ast.Query>();
const relations = weakMemo<TableRecord, Relation>();

export function viewQueryOf({ record, definition }: StoredTable): ast.Query {
  const { sql, conventions } = present(definition.view, "view's query");
  const query = queries.get(record) ?? parseQuery(sql, { semantics: conventions.semantics });
  queries.set(record, query);
  return query;
}

function openView(table: StoredTable): Relation {
  const { name, columns, view, temporary } = table.definition;
  const { database, columnNames, to } = present(view, "view's query");
  const list = columns.map((column) => quoteName(column.name)).join(", ");
  const query = to
    ? parseQuery(`SELECT ${list} FROM ${quoteName(to.database)}.${quoteName(to.name)}`)
    : viewQueryOf(table);
  return {
    kind: "view",
    storedIn: temporary ? undefined : table.definition.database,
    query,
    name,
    database,
    columnNames: to ? undefined : columnNames,
    settings: view && settingsOf(view),
  };
}

function open(table: StoredTable): Relation {
  const relation = relations.get(table.record) ?? openView(table);
  relations.set(table.record, relation);
  return relation;
}

export const viewEngine: TableEngine = {
  name: "View",
  summary: "A stored query.",
  storage: "none",
  createdBy: "CREATE VIEW",
  open,
};

export const liveViewEngine: TableEngine = {
  ...viewEngine,
  name: "LiveView",
  summary: "A stored query whose result WATCH gives again each time that it changes.",
  createdBy: "CREATE LIVE VIEW",
};

/** A materialized view that keeps its own rows has the engine that it was given instead. */
export const materializedViewEngine: TableEngine = {
  name: "MaterializedView",
  summary: "Runs a query on the rows of each insert, and adds the result to another table.",
  storage: "none",
  createdBy: "CREATE MATERIALIZED VIEW",
  open,
};
