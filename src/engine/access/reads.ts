/** The checks on what a query reads. Every query passes them as it is analyzed, whatever statement it is part of. */
import { PolicedTable, policedColumns } from "../../access/policed-table.js";
import type { Rights } from "../../access/rights.js";
import type { Relation } from "../../analyzer/environment.js";
import type { QueryNode } from "../../analyzer/query-tree.js";
import { forEachSource } from "../../analyzer/walk.js";
import { FinalTable } from "../../catalog/final-table.js";
import type { Table } from "../../catalog/table.js";
import { GlasshouseError } from "../../common/errors.js";
import { weakMemo } from "../../common/memo.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { findRelation } from "../names.js";
import { foldedApart } from "./folded-apart.js";
import { conditionOf } from "./policies.js";
import { newScopeOf, scopeOfRelation } from "./scopes.js";
import { isOpenToAll } from "./system-tables.js";

const changedTables = weakMemo<ast.TableName, true>();

/**
 * UPDATE and DELETE find their rows with a query of their own making, which reads more than the user named. So for
 * this one use of the table's name, their requirements stand in for the checks here. Its policies still apply.
 */
export const markAsChanged = (name: ast.TableName): void => changedTables.set(name, true);

/** A user who may not read a name does not learn whether it exists. */
function findOrDeny(name: ast.TableName, viewDatabase: string | undefined, context: StatementContext): Relation {
  try {
    return findRelation(name, viewDatabase, context);
  } catch (error) {
    const [database, table] = newScopeOf(name, context);
    const scope = [name.database ? database : (viewDatabase ?? database), table];
    const mayKnow = context.access.canSee(scope) || isOpenToAll(scope.slice(0, 1));
    if (error instanceof GlasshouseError && !mayKnow) context.access.deny("SELECT", scope, name.span);
    throw error;
  }
}

const scannable = (table: Table): Table => (table instanceof FinalTable ? foldedApart(table) : table);

/** A table or a view as `reader` may read it. A view's own tables come through here too, for the same reader. */
export function asReadBy(reader: Rights, relation: Relation, name: ast.TableName, context: StatementContext): Relation {
  const scope = scopeOfRelation(relation);
  if (!scope) return relation;
  context.request.onTable?.(scope[0], scope[1]);
  const isChanged = relation.kind === "table" && changedTables.get(name) === true;
  const isAllowed = relation.kind === "table" ? reader.allowsSome("SELECT", scope) : reader.allows("SELECT", scope);
  if (!isAllowed && !isChanged && !isOpenToAll(scope)) reader.deny("SELECT", scope, name.span);
  const restriction = reader.restrictionOn(scope);
  if (relation.kind !== "table" || !(restriction || isChanged)) return relation;
  const columns = restriction && policedColumns(relation.table, isChanged);
  const table = columns
    ? new PolicedTable(relation.table, columns, conditionOf(restriction, columns, scope, reader, context), scannable)
    : relation.table;
  return { ...relation, table, isAdmitted: isChanged };
}

export const findReadable = (
  name: ast.TableName,
  viewDatabase: string | undefined,
  context: StatementContext,
): Relation => asReadBy(context.access, findOrDeny(name, viewDatabase, context), name, context);

export function checkColumns(root: QueryNode, reader: Rights): void {
  if (reader.holdsEverything) return;
  forEachSource(root, (source) => {
    if (source.kind !== "table" || source.relation.isAdmitted) return;
    const scope = scopeOfRelation(source.relation);
    if (!scope || isOpenToAll(scope) || reader.allows("SELECT", scope)) return;
    for (const name of source.named) reader.require("SELECT", [...scope, name], source.span);
  });
}
