/** Subqueries in expressions. Each becomes a derived column of the SELECT that holds it. */
import { fail } from "../common/errors.js";
import { cast, reference } from "../expressions/build.js";
import type { Column, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { type DataType, nullable, types, withNullable } from "../types/data-type.js";
import { applyFunction, checkArgumentCount } from "./calls.js";
import { resolveExpression } from "./expressions.js";
import { truthType } from "./membership.js";
import { resolveQuery } from "./queries.js";
import type { QueryNode, SubqueryTest } from "./query-tree.js";
import type { Place, Scope } from "./scope.js";

type Inner = Readonly<{ query: QueryNode; correlated: readonly Column[] }>;

/** Analyzes a query that may read the columns of `scope` and of those around it. */
export function resolveInnerQuery(syntax: ast.Query, scope: Scope): Inner {
  const boundary = scope.child();
  return { query: resolveQuery(syntax, boundary), correlated: [...boundary.outerColumns.values()] };
}

function derive(syntax: ast.Expression, inner: Inner, test: SubqueryTest, type: DataType, scope: Scope): Expression {
  const { span } = syntax;
  const column = scope.analysis.column(syntax.alias?.text ?? `_subquery_${scope.derived.size + 1}`, type);
  scope.derived.set(column.id, { kind: "subquery", column, test, ...inner, span });
  return reference(column, span);
}

/** A subquery that GROUP BY names by alias or position must be the same column in the select list. */
function sharedWithGroupBy(syntax: ast.Expression, place: Place, resolve: () => Expression): Expression {
  const { groupedSubqueries } = place.scope;
  const value = (place.allowsAggregates ? groupedSubqueries.get(syntax) : undefined) ?? resolve();
  if (place.clause === "GROUP BY") groupedSubqueries.set(syntax, value);
  return value;
}

function onlyColumn<T>(columns: readonly T[], syntax: ast.Expression): T {
  if (columns.length === 1) return columns[0];
  const message = `This subquery must give one column, but gives ${columns.length}`;
  return fail("NUMBER_OF_COLUMNS_DOESNT_MATCH", message, { span: syntax.span });
}

const asTruth = (mark: Expression, scope: Scope): Expression =>
  cast(mark, withNullable(truthType(scope), mark.type.nullable), scope.conventions);

export function resolveScalarSubquery(syntax: ast.Subquery, place: Place): Expression {
  return sharedWithGroupBy(syntax, place, () => {
    const inner = resolveInnerQuery(syntax.query, place.scope);
    const { type } = onlyColumn(inner.query.columns, syntax);
    return derive(syntax, inner, { kind: "scalar" }, nullable(type), place.scope);
  });
}

export function resolveExists(syntax: ast.Call, place: Place): Expression {
  checkArgumentCount(syntax, 1);
  const { scope } = place;
  const [argument] = syntax.args;
  if (argument.kind !== "subquery") fail("BAD_ARGUMENTS", "EXISTS takes a subquery", { span: argument.span });
  return sharedWithGroupBy(syntax, place, () =>
    asTruth(derive(syntax, resolveInnerQuery(argument.query, scope), { kind: "exists" }, types.Bool, scope), scope),
  );
}

/** Whether `test` holds for some row of a query. */
export function resolveAny(
  syntax: ast.Expression,
  query: ast.Query,
  place: Place,
  test: (row: readonly Expression[]) => Expression,
  threeValued = place.scope.isStandard,
): Expression {
  const { scope } = place;
  return sharedWithGroupBy(syntax, place, () => {
    const inner = resolveInnerQuery(query, scope);
    const condition = test(inner.query.columns.map((column) => reference(column, query.span)));
    const type = withNullable(types.Bool, threeValued && condition.type.nullable);
    return asTruth(derive(syntax, inner, { kind: "any", condition, threeValued }, type, scope), scope);
  });
}

/** `x > ALL (q)` holds when `x > y` is false for no `y`. */
export function resolveQuantified(syntax: ast.QuantifiedComparison, place: Place): Expression {
  const { scope } = place;
  const { comparison, quantifier, right, span } = syntax;
  const left = resolveExpression(syntax.left, place);
  const withSign = (value: Expression): Expression =>
    quantifier === "all" ? applyFunction("not", [value], scope, span) : value;
  const test = (row: readonly Expression[]): Expression =>
    withSign(applyFunction(comparison, [left, onlyColumn(row, right)], scope, span));
  return withSign(resolveAny(syntax, right.query, place, test));
}
