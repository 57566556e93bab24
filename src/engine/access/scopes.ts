/** From names in a statement to the scopes that grants are about. A name need not exist. */
import type { Scope } from "../../access/grants.js";
import { type Privilege, privilegeNamed, privileges } from "../../access/privileges.js";
import type { Relation } from "../../analyzer/environment.js";
import { fail, GlasshouseError, type Span } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { databaseNames, findRelation, lookUpStored, matchName } from "../names.js";

export const databaseNameOf = (name: ast.Name, context: StatementContext): string =>
  matchName(name, databaseNames(context)) ?? name.text;

/** For a table that is to be made, whose name is taken as it is written. */
export function newScopeOf({ database, name }: ast.TableName, context: StatementContext): Scope {
  return [database ? databaseNameOf(database, context) : context.session.database, name.text];
}

/** Undefined for what no grant is about: a temporary table, or the result of a table function. */
export function scopeOfRelation(relation: Relation): Scope | undefined {
  const database = relation.kind === "view" ? relation.storedIn : relation.database;
  return database === undefined ? undefined : [database, relation.name];
}

export type Found = Readonly<{ scope: Scope | undefined; columns: readonly string[]; isView?: boolean }>;

/** What the name stands for, with the names of its columns. Undefined if there is no such thing. */
export function lookUp(name: ast.TableName, context: StatementContext): Found | undefined {
  try {
    const stored = lookUpStored(name, context)?.definition;
    if (!stored) return { scope: scopeOfRelation(findRelation(name, undefined, context)), columns: [] };
    const scope = stored.temporary ? undefined : [stored.database, stored.name];
    return { scope, columns: stored.columns.map((column) => column.name), isView: stored.view !== undefined };
  } catch (error) {
    if (error instanceof GlasshouseError) return undefined;
    throw error;
  }
}

export function tableNameOf([database, table]: Scope, span: Span): ast.TableName {
  return {
    kind: "tableName",
    database: { text: database, quoted: true, span },
    name: { text: table, quoted: true, span },
    span,
  };
}

export function scopeOfTarget({ database, table, span }: ast.GrantTarget, context: StatementContext): Scope {
  if (database === "*") return [];
  const text = database ? databaseNameOf(database, context) : context.session.database;
  if (table === "*") return [text];
  return lookUp({ ...tableNameOf([text, table.text], span), name: table }, context)?.scope ?? [text, table.text];
}

export type Granted = Readonly<{ privilege: Privilege; scope: Scope; span: Span }>;

export function grantedBy(items: readonly ast.GrantItem[], context: StatementContext): Granted[] {
  return items.flatMap(({ words, columns, target, span }) => {
    if (words === "NONE" || words === "USAGE") return [];
    const privilege =
      privilegeNamed(words) ??
      fail("UNKNOWN_ACCESS_TYPE", `Unknown privilege ${words}`, {
        span,
        hint: didYouMean(words, Object.keys(privileges)),
      });
    const scope = scopeOfTarget(target, context);
    if (!columns) return [{ privilege, scope, span }];
    if (scope.length < 2) fail("INVALID_GRANT", "Columns can be listed for one table only", { span });
    const known = lookUp(tableNameOf(scope, span), context)?.columns ?? [];
    return columns.map((column) => ({ privilege, scope: [...scope, matchName(column, known) ?? column.text], span }));
  });
}

type SyntaxNode = ast.Expression | ast.FromItem | ast.TableName;

/** The expressions and tables in any syntax, at any depth. */
export function nodesIn(syntax: unknown, found: SyntaxNode[] = []): SyntaxNode[] {
  if (typeof syntax !== "object" || syntax === null || syntax instanceof Uint8Array) return found;
  if ("kind" in syntax) found.push(syntax as SyntaxNode);
  for (const child of Object.values(syntax)) nodesIn(child, found);
  return found;
}
