/** One SELECT, clause by clause in the order in which they take effect. */

import { fail, GlasshouseError } from "../common/errors.js";
import { checkColumnCount } from "../common/limits.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { withAlias } from "../sql/build.js";
import { checkAliasesAreUnique, declareAliases } from "./aliases.js";
import type { Output } from "./asterisks.js";
import { resolveCondition, resolveList } from "./expressions.js";
import { resolveInterpolate } from "./fill.js";
import { resolveFrom } from "./from.js";
import { callsGrouping, Groups, groupByAll, resolveGroupBy } from "./grouping.js";
import { NameIndex } from "./namespace.js";
import { ResultKeys, resolveLimit, rowCount } from "./ordering.js";
import { expandSelectList, resolveOutput, resultColumns } from "./projection.js";
import type { SelectNode } from "./query-tree.js";
import { combine } from "./rows.js";
import { type Place, placeIn, placeWithin, type Scope } from "./scope.js";

function declareSelectAliases(select: ast.Select, scope: Scope): void {
  const declare = (syntax: ast.Expression | undefined): void => declareAliases(syntax, scope.aliases);
  select.columns.forEach(declare);
  [select.prewhere, select.where, select.having, select.qualify].forEach(declare);
  for (const item of select.groupBy?.items ?? []) {
    if (item.kind === "groupingSets") item.sets.flat().forEach(declare);
    else if (item.kind === "rollup" || item.kind === "cube") item.keys.forEach(declare);
    else declare(item);
  }
  for (const { expression } of select.orderBy ?? []) declare(expression);
  select.limitBy?.by.forEach(declare);
  select.distinctOn?.forEach(declare);
  if (scope.isStandard) return;
  checkAliasesAreUnique(scope);
  for (const item of select.columns) {
    for (const transformer of item.kind === "asterisk" ? item.transformers : []) {
      if (transformer.kind !== "replace") continue;
      scope.replacements ??= new NameIndex();
      for (const { name, value } of transformer.replacements) scope.replacements.add(name.text, withAlias(value, name));
    }
  }
}

function resolveWhere({ prewhere, where, span }: ast.Select, scope: Scope): Expression | undefined {
  const conditions: Expression[] = [];
  if (prewhere) conditions.push(resolveCondition(prewhere, placeIn(scope, "PREWHERE")));
  if (where) conditions.push(resolveCondition(where, placeIn(scope, "WHERE")));
  return conditions.length > 0 ? combine("and", conditions, scope, span) : undefined;
}

const MEANT_THE_ALIAS = new Set([
  "NOT_AN_AGGREGATE",
  "AMBIGUOUS_IDENTIFIER",
  "ILLEGAL_TYPE_OF_ARGUMENT",
  "NO_COMMON_TYPE",
]);

/**
 * In HAVING and ORDER BY the standard reads a name as a column. Where that cannot be meant, as in
 * `SELECT sum(x) AS x ... HAVING x > 1`, it is read as the alias.
 */
function resolveLate(place: Place, resolve: (place: Place) => Expression[]): Expression[] {
  if (!place.scope.isStandard) return resolve(place);
  try {
    const values = resolve(place);
    for (const value of values) place.scope.groups?.over(value);
    return values;
  } catch (error) {
    if (!(error instanceof GlasshouseError && MEANT_THE_ALIAS.has(error.codeName))) throw error;
    return resolve(placeWithin(place, { prefers: "grouped" }));
  }
}

function resolveLimitBy({ limitBy, distinctOn }: ast.Select, keys: ResultKeys, scope: Scope): SelectNode["limitBy"] {
  if (distinctOn) return { count: 1, offset: 0, keys: distinctOn.flatMap((key) => keys.resolve(key, "DISTINCT ON")) };
  return (
    limitBy && {
      count: rowCount(limitBy.count, "LIMIT BY", scope) ?? Infinity,
      offset: rowCount(limitBy.offset, "LIMIT BY", scope) ?? 0,
      keys: keys.all(limitBy.by) ?? limitBy.by.flatMap((key) => keys.resolve(key, "LIMIT BY")),
    }
  );
}

export function resolveSelect(select: ast.Select, scope: Scope, settings: Record<string, string>): SelectNode {
  const { groupBy, span } = select;
  declareSelectAliases(select, scope);
  scope.windows = select.windows;
  const from = resolveFrom(select, scope);
  const where = resolveWhere(select, scope);

  let place = placeIn(scope, "the select list", true);
  const items = expandSelectList(select.columns, place);
  if (items.length === 0) fail("EMPTY_LIST_OF_COLUMNS_QUERIED", "The select list has no columns", select);
  checkColumnCount(items.length, "The select list", select.span);
  const resolveOutputs = (some = items): Output[] => some.map((item) => resolveOutput(item, place));
  // GROUPING asks about the keys, so it cannot be resolved while they are being found.
  const keyItems = groupBy?.all ? items.filter((item) => !("kind" in item && callsGrouping(item))) : undefined;
  let outputs = keyItems && resolveOutputs(keyItems);
  if (groupBy) {
    const { sets } = outputs ? groupByAll(groupBy, outputs, scope) : resolveGroupBy(groupBy, items, scope);
    if (sets) [place, outputs] = [placeIn(scope, place.clause, true), undefined];
  }
  if (outputs?.length !== items.length) outputs = resolveOutputs();
  const groupIfAggregated = (): void => {
    if (scope.hasAggregates || (select.having && scope.isStandard)) scope.groups ??= new Groups(scope);
  };
  groupIfAggregated();

  const lateCondition = (syntax: ast.Expression, at: Place): Expression =>
    resolveLate(at, (at) => [resolveCondition(syntax, at)])[0];
  const having =
    select.having && lateCondition(select.having, placeWithin(place, { clause: "HAVING", allowsWindows: false }));
  const qualify = select.qualify && lateCondition(select.qualify, { ...place, clause: "QUALIFY" });
  let keys: ResultKeys | undefined;
  if (select.orderBy || select.limitBy || select.distinctOn) {
    keys = new ResultKeys(outputs, place, (syntax, clause) =>
      resolveLate({ ...place, clause }, (at) => resolveList([syntax], at)),
    );
  }
  const sortKeys = keys?.orderBy(select.orderBy ?? []) ?? [];
  const limitBy = keys && resolveLimitBy(select, keys, scope);
  groupIfAggregated();

  const { groups } = scope;
  if (select.withTotals && !groups) fail("NOT_IMPLEMENTED", "WITH TOTALS needs GROUP BY or an aggregate", { span });
  const overGroups = (expression: Expression): Expression => groups?.over(expression) ?? expression;
  const projection = outputs.map(({ expression }) => overGroups(expression));
  const columns = resultColumns(outputs, projection, scope);
  const orderBy = groups ? sortKeys.map((key) => groups.overOrdering(key)) : sortKeys;
  return {
    kind: "select",
    span,
    columns,
    conventions: scope.conventions,
    projection,
    from,
    where,
    grouping: groups?.grouping(Boolean(select.withTotals)),
    having: having && overGroups(having),
    qualify: qualify && overGroups(qualify),
    distinct: Boolean(select.distinct) && !select.distinctOn,
    orderBy,
    interpolate: select.orderBy && resolveInterpolate(select, columns, projection, orderBy, scope),
    limitBy: limitBy && { ...limitBy, keys: limitBy.keys.map(overGroups) },
    limit: resolveLimit(select, scope),
    derived: scope.derived,
    settings,
  };
}
