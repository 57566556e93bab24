/** The analyzer's entry points: syntax in, names and types resolved out. */
import { fail } from "../common/errors.js";
import { withSettings } from "../common/settings.js";
import type { Column, Constant, Expression } from "../expressions/expression.js";
import { isLiteral, literalConstant } from "../expressions/literals.js";
import type * as ast from "../sql/ast.js";
import { declareAliases } from "./aliases.js";
import { Analysis, Suspension } from "./analysis.js";
import type { Environment } from "./environment.js";
import { resolveConstant, resolveExpression, withKnownValues } from "./expressions.js";
import { listedFields, tableNamespace } from "./namespace.js";
import { resolveQuery } from "./queries.js";
import type { QueryTree } from "./query-tree.js";
import { placeIn, Scope } from "./scope.js";
import { resolveSettings } from "./settings-clause.js";

const rootScope = (analysis: Analysis): Scope =>
  new Scope(analysis, undefined, analysis.environment.settings, undefined);

export async function analyzeQuery(query: ast.Query, environment: Environment): Promise<QueryTree> {
  const answers = new Map<object, unknown>();
  let reusable = true;
  for (;;) {
    const analysis = new Analysis(environment, answers);
    analysis.reusable = reusable;
    analysis.canWait = true;
    try {
      const scope = rootScope(analysis);
      const root = resolveQuery(query, scope);
      const settings = query.settings
        ? withSettings(scope.settings, resolveSettings(query.settings, scope))
        : scope.settings;
      return analysis.tree(root, settings);
    } catch (thrown) {
      if (!(thrown instanceof Suspension)) throw thrown;
      await thrown.until;
      reusable = analysis.reusable;
    }
  }
}

/** Runs an analysis that has no plan to put a subquery in. */
function withoutSubqueries<T>(syntax: ast.Expression, scope: Scope, resolve: () => T): T {
  try {
    declareAliases(syntax, scope.aliases);
    const result = resolve();
    if (scope.derived.size === 0) return result;
  } catch (thrown) {
    if (!(thrown instanceof Suspension)) throw thrown;
    thrown.until.catch(() => undefined);
  }
  return fail("BAD_ARGUMENTS", "A subquery or arrayJoin cannot stand here", { span: syntax.span });
}

/** A scalar expression over `columns`, such as a sort key or a default. Parameters become constants. */
export function analyzeExpression(
  syntax: ast.Expression,
  columns: readonly Column[],
  environment: Environment,
): Expression {
  const scope = rootScope(new Analysis(environment));
  scope.analysis.nextId = columns.reduce((next, { id }) => Math.max(next, id + 1), 0);
  const fields = listedFields(columns.map((column) => ({ name: column.name, table: undefined, column })));
  scope.namespace = tableNamespace({ fields });
  return withoutSubqueries(syntax, scope, () =>
    withKnownValues(resolveExpression(syntax, placeIn(scope, "this expression")), scope),
  );
}

/** The value of an expression that reads no column. */
export function analyzeConstant(syntax: ast.Expression, environment: Environment): Constant {
  const { semantics } = environment.settings;
  if (isLiteral(syntax)) return literalConstant(syntax, semantics);
  const scope = rootScope(new Analysis(environment));
  return withoutSubqueries(syntax, scope, () => resolveConstant(syntax, placeIn(scope, "a list of values")));
}

/** The values of SET or SETTINGS as text, for `withSettings`. */
export function settingChanges(settings: readonly ast.Setting[], environment: Environment): Record<string, string> {
  return resolveSettings(settings, rootScope(new Analysis(environment)));
}
