import type { Change } from "../../catalog/catalog.js";
import type { ColumnDefinition, TableDefinition } from "../../catalog/definitions.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { identifier } from "../../sql/build.js";
import { printExpression } from "../../sql/printer.js";
import type { StatementContext } from "../context.js";
import { insertableColumns } from "../insert-columns.js";
import { Insertion } from "../insertion.js";
import { findStoredTable, writableDatabaseOf } from "../names.js";
import { type LoweredQuery, lower } from "../planning.js";
import type { Handler } from "../result.js";
import {
  checkDistinctNames,
  defineColumns,
  defineSortKey,
  keyItems,
  storableType,
  unsupported,
} from "../table-definition.js";
import { insertQuery } from "./insert.js";

function checkSupported({ temporary, storage, elements = [], like, span }: ast.CreateTable): void {
  const { engine, partitionBy, sampleBy, ttl } = storage;
  if (engine && engine.name.toLowerCase() !== "mergetree") {
    fail("UNKNOWN_STORAGE", `Unknown table engine ${engine.name}`, {
      span: engine.span,
      hint: "the only engine is MergeTree",
    });
  }
  if (engine?.args?.length) fail("BAD_ARGUMENTS", "MergeTree takes no arguments", { span: engine.span });
  if (temporary) unsupported("A temporary table", span);
  if (like?.kind === "call") unsupported("A table over a table function", like.span);
  if (partitionBy) unsupported("PARTITION BY", partitionBy.span);
  if (sampleBy) unsupported("SAMPLE BY", sampleBy.span);
  if (ttl) unsupported("TTL", ttl[0].span);
  const other = elements.find(({ kind }) => kind !== "column" && kind !== "primaryKey");
  if (other) unsupported(other.kind.replace(/[A-Z]/g, " $&").toUpperCase(), other.span);
}

/** The sort key's columns. A primary key that is only an index must begin them, and stands in for them if there are none. */
function sortKeyItems(
  { storage, elements = [] }: ast.CreateTable,
  context: StatementContext,
): readonly ast.OrderItem[] {
  const amongColumns = elements.flatMap((element) => {
    if (element.kind === "primaryKey") return keyItems(element.key);
    return element.kind === "column" && element.primaryKey ? keyItems(identifier(element.name)) : [];
  });
  if (amongColumns.length > 0 && context.settings.semantics === "standard") {
    fail("NOT_IMPLEMENTED", "An enforced PRIMARY KEY is not supported", {
      span: amongColumns[0].span,
      hint: "ORDER BY after the columns sorts and indexes the table",
    });
  }
  const primary = storage.primaryKey ? keyItems(storage.primaryKey) : amongColumns;
  const items = storage.orderBy?.items ?? primary;
  const stray = primary.find(
    ({ expression }, i) => !items[i] || printExpression(items[i].expression) !== printExpression(expression),
  );
  if (stray) fail("BAD_ARGUMENTS", "The primary key must be a prefix of the sort key", { span: stray.span });
  return items;
}

function defineTable(
  statement: ast.CreateTable,
  database: string,
  query: LoweredQuery | undefined,
  context: StatementContext,
): TableDefinition {
  const { table, elements, like, storage, comment, span } = statement;
  const model = like?.kind === "tableName" ? findStoredTable(like, context).definition : undefined;
  const declared = elements?.filter((element) => element.kind === "column");
  const queried = query?.tree.root.columns.map(
    ({ name, type }): ColumnDefinition => ({ name, type: storableType(type) }),
  );
  const isNamesOnly =
    declared?.length === queried?.length && declared?.every((column) => !column.type && !column.default);
  const columns =
    declared && !isNamesOnly
      ? defineColumns(declared, context)
      : (model?.columns ??
        queried?.map((column, i) => ({ ...column, name: declared?.[i].name.text ?? column.name })) ??
        []);
  if (columns.every((column) => column.default?.mode === "materialized")) {
    fail("INCORRECT_QUERY", "A table needs a column that can be inserted into", { span });
  }
  checkDistinctNames(columns, span);

  const granularity = context.settings.index_granularity;
  if (granularity === 0) fail("BAD_ARGUMENTS", "index_granularity must be at least 1", { span });
  const head = { database, name: table.name.text, columns, comment };
  if (model && Object.keys(storage).length === 0) return { ...model, ...head };
  return { ...head, granularity, sortKey: defineSortKey(sortKeyItems(statement, context), columns, context) };
}

export const createTable: Handler<"createTable"> = async (statement, context) => {
  const { table: name, ifNotExists, orReplace, empty } = statement;
  const database = writableDatabaseOf(name, context);
  const existing = context.snapshot.table(database, name.name.text);
  if (existing && ifNotExists) return;
  if (existing && !orReplace)
    fail("TABLE_ALREADY_EXISTS", `Table ${existing.name} already exists`, { span: name.span });
  checkSupported(statement);
  context.beginWrite();
  context.applySettings(statement.storage.settings);

  const query = statement.query && (await lower(statement.query, context));
  const table = context.catalog.newTable(defineTable(statement, database, query, context));
  const changes: Change[] = existing ? [{ kind: "dropTable", table: existing }] : [];
  changes.push({ kind: "createTable", table });
  try {
    await Insertion.atomically(table, context, changes, async (insertion) => {
      if (query && !empty) await insertQuery(query, insertableColumns(table.definition), insertion);
    });
  } catch (error) {
    // Another statement may have made the table since this one's snapshot.
    if (!ifNotExists || asGlasshouseError(error).codeName !== "TABLE_ALREADY_EXISTS") throw error;
  }
};
