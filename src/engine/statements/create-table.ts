import type { Change } from "../../catalog/changes.js";
import type { QualifiedName } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { selectAllFrom } from "../../sql/build.js";
import type { StatementContext } from "../context.js";
import { defineTable } from "../definitions/table.js";
import { insertableColumns } from "../insert-columns.js";
import { Insertion } from "../insertion.js";
import { lookUpStored, placeFor } from "../names.js";
import { lower } from "../planning.js";
import type { Handler } from "../result.js";
import { insertQuery } from "./insert.js";

type Creation = Pick<ast.CreateTable, "ifNotExists" | "orReplace" | "temporary">;

/**
 * The start of any statement that makes something with a table's kind of name. Gives its place and the changes that
 * clear that; or undefined if it exists, and the statement need do nothing.
 */
export function beginCreation(
  name: ast.TableName,
  { ifNotExists, orReplace, temporary }: Creation,
  context: StatementContext,
): Readonly<{ place: QualifiedName; clearing: Change[] }> | undefined {
  const place = placeFor(name, temporary, context);
  const existing = context.snapshot.table(place.database, place.name);
  if (existing && ifNotExists) return undefined;
  if (existing && !orReplace) {
    const how = existing.definition.detached ? ", though it is detached" : "";
    fail("TABLE_ALREADY_EXISTS", `Table ${existing.name} already exists${how}`, { span: name.span });
  }
  context.beginWrite({ temporary });
  context.session.hasTemporaryTables ||= Boolean(temporary);
  return { place, clearing: existing ? [{ kind: "setTable", replaces: existing.record }] : [] };
}

export const creationOf = ({ record }: StoredTable): Change => ({ kind: "setTable", value: record });

/** `AS numbers(10)` takes the function's rows, and `AS` a view or a system table its columns alone. */
function queryOf({ query, like, span }: ast.CreateTable, hasModel: boolean): ast.Query | undefined {
  if (query || !like || hasModel) return query;
  return selectAllFrom(
    like.kind === "call" ? { kind: "tableFunction", call: like, span } : { kind: "table", table: like, span },
  );
}

export const createTable: Handler<"createTable"> = async (statement, context) => {
  const { like, empty } = statement;
  const creation = beginCreation(statement.table, statement, context);
  if (!creation) return;
  const model = like?.kind === "tableName" ? lookUpStored(like, context)?.definition : undefined;
  const syntax = queryOf(statement, model !== undefined);
  const query = syntax && (await lower(syntax, context));
  const definition = await defineTable(
    creation.place,
    statement,
    { model, queried: query?.tree.root.columns },
    context,
  );
  const table = context.catalog.newTable(definition);
  const earlier = [...creation.clearing, creationOf(table)];
  if (!query || empty || (!statement.query && like?.kind !== "call")) return context.commit(earlier);
  await Insertion.atomically(table, context, { earlier }, (insertion) =>
    insertQuery(query, insertableColumns(definition), insertion),
  );
};
