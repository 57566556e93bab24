/** What every kind of query shares: its SETTINGS and WITH clauses, and a scope of its own. */

import { asGlasshouseError, fail } from "../common/errors.js";
import { withSettings } from "../common/settings.js";
import { reference } from "../expressions/build.js";
import type * as ast from "../sql/ast.js";
import { declareAliases } from "./aliases.js";
import type { Computed, QueryNode, QueryTree, SelectNode } from "./query-tree.js";
import type { Scope } from "./scope.js";
import { resolveSelect } from "./select.js";
import { resolveSetOperation, withClosingClauses } from "./set-operations.js";
import { resolveSettings } from "./settings-clause.js";
import { resolveValues } from "./values.js";

const QUERY_STACK_WEIGHT = 4;

/** A common table sees those before it and the aliases of its WITH, but nothing of the query that uses it. */
function declareWith({ items, recursive }: ast.With, scope: Scope, outer: Scope): void {
  let visible = outer.child(scope.settings);
  for (const item of items) {
    if (item.kind === "commonTable") continue;
    declareAliases(item, scope.withAliases);
    declareAliases(item, visible.withAliases);
  }
  for (const syntax of items) {
    if (syntax.kind !== "commonTable") continue;
    const { text, span } = syntax.name;
    if (scope.commonTables.find(text, true).length > 0) {
      fail("MULTIPLE_EXPRESSIONS_FOR_ALIAS", `WITH defines ${text} twice`, { span });
    }
    const entry = { kind: syntax.kind, id: scope.analysis.nextId++, syntax, scope: visible, recursive };
    scope.commonTables.add(text, entry);
    visible = visible.child();
    visible.commonTables.add(text, entry);
  }
}

type Entered = Readonly<{ scope: Scope; changes: Record<string, string> }>;

function scopeWithSettings(query: ast.Query, outer: Scope): Entered {
  if (!query.settings) return { scope: outer.child(), changes: {} };
  const changes = resolveSettings(query.settings, outer);
  try {
    const settings = withSettings(outer.settings, changes);
    outer.analysis.environment.admitSettings?.(outer.settings, settings);
    return { scope: outer.child(settings), changes };
  } catch (error) {
    throw asGlasshouseError(error, { start: query.settings[0].span.start, end: query.span.end });
  }
}

/** The scope of a query, with its SETTINGS and WITH clauses in effect. */
export function enterQuery(query: ast.Query, outer: Scope): Entered {
  const entered = scopeWithSettings(query, outer);
  if (query.with) declareWith(query.with, entered.scope, outer);
  return entered;
}

/** A SELECT of `items`, or of all its columns, over a query. */
export function selectOver(
  query: QueryNode,
  items: readonly Computed[] | undefined,
  { conventions }: Pick<Scope, "conventions">,
): SelectNode {
  const { span } = query;
  return {
    kind: "select",
    span,
    columns: items?.map(({ column }) => column) ?? query.columns,
    conventions,
    projection: items?.map(({ expression }) => expression) ?? query.columns.map((column) => reference(column, span)),
    from: { kind: "query", query, alias: undefined, span },
    where: undefined,
    grouping: undefined,
    having: undefined,
    qualify: undefined,
    distinct: false,
    orderBy: [],
    interpolate: undefined,
    limitBy: undefined,
    limit: undefined,
    derived: new Map(),
    settings: {},
  };
}

/** The settings `limit` and `offset` cut what a caller is given, and no query that a statement runs for itself. */
export function withResultLimit(tree: QueryTree): QueryTree {
  const { root, settings } = tree;
  if (!settings.limit && !settings.offset) return tree;
  const limit = { count: settings.limit || undefined, offset: settings.offset, withTies: false };
  const select = root.kind === "select" && !root.limit ? root : selectOver(root, undefined, root);
  return { ...tree, root: { ...select, limit } };
}

export function resolveQuery(query: ast.Query, outer: Scope): QueryNode {
  return outer.analysis.nested(query.span, QUERY_STACK_WEIGHT, () => {
    const { scope, changes } = enterQuery(query, outer);
    if (query.kind === "select") return resolveSelect(query, scope, changes);
    if (query.orderBy || query.limit) return resolveSelect(withClosingClauses(query), scope, changes);
    return query.kind === "values" ? resolveValues(query, scope) : resolveSetOperation(query, scope);
  });
}
