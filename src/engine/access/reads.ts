/** The checks on what a query reads. Every query passes them as it is analyzed, whatever statement it is part of. */
import type { Rights } from "../../access/rights.js";
import type { Relation } from "../../analyzer/environment.js";
import type { QueryNode } from "../../analyzer/query-tree.js";
import { forEachSource } from "../../analyzer/walk.js";
import { GlasshouseError } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { findRelation } from "../names.js";
import { restrict } from "./policies.js";
import { newScopeOf, scopeOfRelation } from "./scopes.js";
import { isOpenToAll } from "./system-tables.js";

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

/** A table or a view as `reader` may read it. A view's own tables come through here too, for the same reader. */
export function asReadBy(
  reader: Rights,
  relation: Relation,
  { span }: ast.TableName,
  context: StatementContext,
): Relation {
  const scope = scopeOfRelation(relation);
  if (!scope) return relation;
  const isAllowed = relation.kind === "table" ? reader.allowsSome("SELECT", scope) : reader.allows("SELECT", scope);
  if (!isAllowed && !isOpenToAll(scope)) reader.deny("SELECT", scope, span);
  context.request.onTable?.(scope[0], scope[1]);
  const restriction = reader.restrictionOn(scope);
  if (relation.kind !== "table" || !restriction) return relation;
  return { ...relation, table: restrict(relation.table, restriction, reader.user.name, context) };
}

export const findReadable = (
  name: ast.TableName,
  viewDatabase: string | undefined,
  context: StatementContext,
): Relation => asReadBy(context.access, findOrDeny(name, viewDatabase, context), name, context);

export function checkColumns(root: QueryNode, reader: Rights): void {
  if (reader.holdsEverything) return;
  forEachSource(root, (source) => {
    if (source.kind !== "table") return;
    const scope = scopeOfRelation(source.relation);
    if (!scope || isOpenToAll(scope) || reader.allows("SELECT", scope)) return;
    for (const name of source.named) reader.require("SELECT", [...scope, name], source.span);
  });
}
