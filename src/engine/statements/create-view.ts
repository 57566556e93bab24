import { analyzeQuery } from "../../analyzer/analyze.js";
import type { Change } from "../../catalog/changes.js";
import {
  plainDefinition,
  type QualifiedName,
  type TableDefinition,
  type ViewDefinition,
} from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { printQuery } from "../../sql/printer.js";
import { type NamedType, typeName } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { checkColumnNames, defineColumns } from "../definitions/columns.js";
import { unsupported } from "../definitions/stored-sql.js";
import { defineTable } from "../definitions/table.js";
import { findColumn } from "../insert-columns.js";
import { findInsertTarget, findStoredTable } from "../names.js";
import type { Handler } from "../result.js";
import { castTo, nameAt } from "../table-functions/structure.js";
import { changesOfView, drivingTables } from "../writes/materialized-views.js";
import { beginCreation, creationOf } from "./create-table.js";

const nameOf = ({ definition: { database, name } }: StoredTable): QualifiedName => ({ database, name });

/** None for a view with parameters, since their values may decide what the query means. */
export async function columnsOfView(
  query: ast.Query,
  mayHaveParameters: boolean,
  context: StatementContext,
): Promise<readonly NamedType[]> {
  let hasParameters = false;
  const analysis = analyzeQuery(query, {
    ...context.environmentWith({}),
    parameter(_key, type, span) {
      if (!type || !mayHaveParameters)
        fail("BAD_ARGUMENTS", "Only a plain view can have parameters, written as {name:Type}", { span });
      hasParameters = true;
      return { type, value: defaultValue(type) };
    },
  });
  const tree = await analysis.catch((error) => (hasParameters ? undefined : Promise.reject(error)));
  return tree && !hasParameters ? tree.root.columns.map(({ name, type }) => ({ name, type })) : [];
}

export function storedQuery(query: ast.Query, { conventions, session, access }: StatementContext): ViewDefinition {
  return { sql: printQuery(query), conventions, database: session.database, definer: access.user.id };
}

/** The table whose inserts feed a materialized view. */
export function sourceOf(query: ast.Query, context: StatementContext): StoredTable {
  const sources = new Set(drivingTables(query).map((name) => findStoredTable(name, context)));
  const [source] = sources;
  if (sources.size === 1 && !source.definition.temporary && !/^(Live)?View$/.test(source.definition.engine.name))
    return source;
  return fail("QUERY_IS_NOT_SUPPORTED_IN_MATERIALIZED_VIEW", "A materialized view must select from one stored table", {
    span: query.span,
    hint: "others may be joined to it, but only inserts into the first feed the view",
  });
}

/** Makes inserts that are under way start again, so that they see a new view. */
export function withNewVersion({ record }: StoredTable): Change {
  return { kind: "setTable", value: { ...record, version: record.version + 1 }, replaces: record };
}

function renamed(
  columns: readonly NamedType[],
  names: readonly string[] | undefined,
  { span }: ast.CreateView,
): NamedType[] {
  if (names && columns.length > 0 && names.length > columns.length) {
    fail(
      "NUMBER_OF_COLUMNS_DOESNT_MATCH",
      `The view names ${names.length} columns, but its query gives ${columns.length}`,
      { span },
    );
  }
  return columns.map(({ name, type }, i) => ({ name: names?.[i] ?? name, type }));
}

/** The columns that a view declares, unless its query gives just those. */
function typedColumns(
  declared: readonly ast.ColumnDefinition[],
  given: readonly NamedType[],
  context: StatementContext,
): NamedType[] | undefined {
  const columns = defineColumns(declared, context).map(({ name, type }) => ({ name, type }));
  const isGiven = (column: NamedType, i: number): boolean =>
    column.name === given[i].name && typeName(column.type) === typeName(given[i].type);
  return columns.length === given.length && columns.every(isGiven) ? undefined : columns;
}

/** The query's columns of these names, cast to these types. */
function asColumns(query: ast.Query, columns: readonly NamedType[]): ast.Query {
  const { span } = query;
  const alias = nameAt("given", query);
  const cells = columns.map((column) =>
    castTo({ kind: "identifier", parts: [alias, nameAt(column.name, query)], span }, column),
  );
  return { kind: "select", columns: cells, from: { kind: "derivedTable", query, alias, span }, span };
}

async function defineView(
  place: QualifiedName,
  statement: ast.CreateView,
  context: StatementContext,
): Promise<TableDefinition> {
  const { type, elements, to, temporary, comment, span } = statement;
  const declared = elements?.filter((element) => element.kind === "column");
  // Typed columns are matched by name, and bare names by position.
  const columnNames = declared?.every((column) => !column.type) ? declared.map(({ name }) => name.text) : undefined;
  const given = await columnsOfView(statement.query, type === "plain", context);
  const typed =
    declared && !columnNames && type !== "materialized" ? typedColumns(declared, given, context) : undefined;
  const query = typed ? asColumns(statement.query, typed) : statement.query;
  const columns = renamed(
    typed ? await columnsOfView(query, type === "plain", context) : given,
    columnNames,
    statement,
  );
  checkColumnNames(columns, span);
  const view = { ...storedQuery(query, context), columnNames };
  const head = { ...place, storage: "none", temporary, comment } as const;
  if (type !== "materialized")
    return plainDefinition({ ...head, engine: { name: type === "live" ? "LiveView" : "View" }, view }, columns);
  const source = nameOf(sourceOf(query, context));
  if (!to)
    return { ...(await defineTable(place, statement, { queried: columns }, context)), view: { ...view, source } };
  const target = findInsertTarget(to, context);
  const shared = columns.map(({ name }) => findColumn({ text: name, quoted: true, span }, target.definition));
  const engine = { name: "MaterializedView" };
  return plainDefinition(
    { ...head, engine, view: { ...view, source, to: nameOf(target) } },
    shared.map(({ name, type }) => ({ name, type })),
  );
}

export const createView: Handler<"createView"> = async (statement, context) => {
  const { type, query, populate, temporary, span } = statement;
  if (type !== "plain" && temporary) unsupported(`A temporary ${type} view`, span);
  const creation = beginCreation(statement.view, statement, context);
  if (!creation) return;
  // No insert may slip in between the rows that POPULATE reads and the first that feeds the view.
  if (type === "materialized") await context.writes.lock([sourceOf(query, context).id], "all");
  const view = context.catalog.newTable(await defineView(creation.place, statement, context));
  const changes = [...creation.clearing, creationOf(view)];
  if (type === "materialized") {
    const source = sourceOf(query, context);
    if (populate) changes.push(...(await changesOfView(view, source, [source.id], context)));
    changes.push(withNewVersion(source));
  }
  await context.commit(changes);
};
