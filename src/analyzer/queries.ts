/** What every kind of query shares: its SETTINGS and WITH clauses, and a scope of its own. */
import { asGlasshouseError, fail } from "../common/errors.js";
import { withSettings } from "../common/settings.js";
import type * as ast from "../sql/ast.js";
import { declareAliases } from "./aliases.js";
import type { QueryNode } from "./query-tree.js";
import type { Scope } from "./scope.js";
import { resolveSelect } from "./select.js";
import { resolveSettings } from "./settings-clause.js";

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
    if (recursive) fail("NOT_IMPLEMENTED", "WITH RECURSIVE is not supported", { span });
    if (scope.commonTables.find(text, true).length > 0) {
      fail("MULTIPLE_EXPRESSIONS_FOR_ALIAS", `WITH defines ${text} twice`, { span });
    }
    const entry = { id: scope.analysis.nextId++, syntax, scope: visible, uses: 0 };
    scope.commonTables.add(text, entry);
    visible = visible.child();
    visible.commonTables.add(text, entry);
  }
}

/** The scope of a query, with its SETTINGS clause applied. */
export function scopeOf(query: ast.Query, outer: Scope): Readonly<{ scope: Scope; changes: Record<string, string> }> {
  if (!query.settings) return { scope: outer.child(), changes: {} };
  const changes = resolveSettings(query.settings, outer);
  try {
    return { scope: outer.child(withSettings(outer.settings, changes)), changes };
  } catch (error) {
    throw asGlasshouseError(error, { start: query.settings[0].span.start, end: query.span.end });
  }
}

export function resolveQuery(query: ast.Query, outer: Scope): QueryNode {
  return outer.analysis.nested(query.span, QUERY_STACK_WEIGHT, () => {
    const { scope, changes } = scopeOf(query, outer);
    if (query.with) declareWith(query.with, scope, outer);
    if (query.kind === "select") return resolveSelect(query, scope, changes);
    return fail("NOT_IMPLEMENTED", "Set operations and VALUES are not supported", { span: query.span });
  });
}
