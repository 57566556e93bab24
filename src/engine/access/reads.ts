/** The checks on what a query reads. Every query passes them as it is analyzed, whatever statement it is part of. */
import type { Relation } from "../../analyzer/environment.js";
import type { QueryNode } from "../../analyzer/query-tree.js";
import { forEachSource } from "../../analyzer/walk.js";
import { GlasshouseError } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { findRelation } from "../names.js";
import { restrict } from "./policies.js";
import { newScopeOf } from "./scopes.js";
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

/** A table or a view as the user may read it. A view's own tables come through here too, as the same user. */
export function findReadable(
  name: ast.TableName,
  viewDatabase: string | undefined,
  context: StatementContext,
): Relation {
  const { access } = context;
  const relation = findOrDeny(name, viewDatabase, context);
  if (relation.database === undefined) return relation;
  const scope = [relation.database, relation.name];
  const isAllowed = relation.kind === "table" ? access.allowsSome("SELECT", scope) : access.allows("SELECT", scope);
  if (!isAllowed && !isOpenToAll(scope)) access.deny("SELECT", scope, name.span);
  const restriction = access.restrictionOn(scope);
  if (relation.kind !== "table" || !restriction) return relation;
  return { ...relation, table: restrict(relation.table, restriction, context) };
}

export function checkColumns(root: QueryNode, { access }: StatementContext): void {
  if (access.holdsEverything) return;
  forEachSource(root, (source) => {
    if (source.kind !== "table" || source.args || source.relation.database === undefined) return;
    const scope = [source.relation.database, source.relation.name];
    if (isOpenToAll(scope) || access.allows("SELECT", scope)) return;
    for (const name of source.named) access.require("SELECT", [...scope, name], source.span);
  });
}
