/** Subqueries in expressions. Each becomes a derived column of the SELECT that holds it, or else a constant. */
import { fail, type Span } from "../common/errors.js";
import { cast, constant, reference } from "../expressions/build.js";
import type { Column, Constant, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { type DataType, isNested, nullable, types, withNullable } from "../types/data-type.js";
import { defaultValue, type Value } from "../types/value.js";
import { textOf } from "./aliases.js";
import { applyFunction, checkArgumentCount } from "./calls.js";
import { checkReadsNoElement } from "./lambdas.js";
import { resolveQuery, selectOver } from "./queries.js";
import type { QueryNode, SubqueryTest } from "./query-tree.js";
import { compared, resolveRow, truthType } from "./rows.js";
import type { Place, Scope } from "./scope.js";

/** The most rows of a subquery that become a list of constants. */
const MOST_EVALUATED_ROWS = 1_000_000;

type Inner = Readonly<{
  query: QueryNode;
  correlated: readonly Column[];
  /** It can run now, by itself. */
  canRun: boolean;
}>;

/** Analyzes a query that may read the columns of the scope of `place` and of those around it. */
function resolveInnerQuery(syntax: ast.Query, place: Place): Inner {
  const { scope } = place;
  const { analysis, subqueryPlace } = scope;
  const { workingTableReads } = analysis;
  const boundary = scope.child();
  scope.subqueryPlace = place;
  try {
    const query = resolveQuery(syntax, boundary);
    const correlated = [...boundary.outerColumns.values()];
    const isIndependent = correlated.length === 0 && analysis.workingTableReads === workingTableReads;
    return { query, correlated, canRun: isIndependent && analysis.canWait };
  } finally {
    scope.subqueryPlace = subqueryPlace;
  }
}

function derive(syntax: ast.Expression, inner: Inner, test: SubqueryTest, type: DataType, scope: Scope): Expression {
  const { span } = syntax;
  const { query, correlated } = inner;
  const column = scope.analysis.column(syntax.alias?.text ?? `_subquery_${scope.derived.size + 1}`, type);
  scope.derived.set(column.id, { kind: "subquery", column, test, query, correlated, span });
  return reference(column, span);
}

/** A subquery that is a key of GROUP BY must be the same column in the select list. */
function sharedWithGroupBy(syntax: ast.Expression, place: Place, resolve: () => Expression): Expression {
  const { groupedSubqueries } = place.scope;
  const isKey = place.clause === "GROUP BY";
  if (!isKey && (groupedSubqueries.size === 0 || !place.allowsAggregates)) return resolve();
  const text = textOf(syntax);
  const value = groupedSubqueries.get(text) ?? resolve();
  if (isKey) groupedSubqueries.set(text, value);
  return value;
}

/** The first `count` rows of a query, which the engine runs once for each `asker`. */
function run(query: QueryNode, count: number, asker: { span: Span }, scope: Scope): readonly (readonly Value[])[] {
  const { analysis, settings } = scope;
  analysis.reusable = false;
  const limited = { ...selectOver(query, undefined, scope), limit: { count, offset: 0, withTies: false } };
  return analysis.ask(asker, () =>
    analysis.environment.evaluate(analysis.tree(limited, settings), analysis.parameterValues),
  );
}

/** The rows of a subquery as constants, for a place where no join can stand. */
export function evaluateRows(syntax: ast.Query, asker: ast.Expression, place: Place): Constant[][] {
  const { span } = asker;
  const { query, canRun } = resolveInnerQuery(syntax, place);
  if (!canRun) fail("NOT_IMPLEMENTED", "A subquery in a lambda cannot read the query around it", { span });
  const rows = run(query, MOST_EVALUATED_ROWS + 1, asker, place.scope);
  if (rows.length > MOST_EVALUATED_ROWS) {
    fail("TOO_MANY_ROWS", `A subquery in a lambda can give at most ${MOST_EVALUATED_ROWS} rows`, { span });
  }
  return rows.map((row) => row.map((value, i) => constant(query.columns[i].type, value, span)));
}

function evaluateScalar(
  query: QueryNode,
  type: DataType,
  { query: asker, span }: ast.Subquery,
  scope: Scope,
): Constant {
  const rows = run(query, 2, asker, scope);
  if (rows.length > 1 || (rows.length === 0 && !type.nullable && type.kind === "Tuple")) {
    const message = `This subquery must give one row, but gives ${rows.length > 1 ? "more" : "none"}`;
    fail("INCORRECT_RESULT_OF_SCALAR_SUBQUERY", message, { span });
  }
  return constant(type, rows.length > 0 ? rows[0][0] : defaultValue(type), span);
}

/** Several columns as one tuple, which keeps their names. */
function asOneColumn(query: QueryNode, scope: Scope): QueryNode {
  const { columns, span } = query;
  if (columns.length === 1) return query;
  const values = columns.map((column) => reference(column, span));
  const names = columns.map(({ name }) => name);
  const elements = columns.map(({ type }) => type);
  const type = types.Tuple(elements, new Set(names).size === names.length ? names : undefined);
  const expression = cast(applyFunction("tuple", values, scope, span), type, scope.conventions);
  return selectOver(query, [{ column: scope.analysis.column("row", type), expression }], scope);
}

/** ClickHouse runs such a subquery first, and takes its value as a constant. The standard's is run if need be. */
export function resolveScalarSubquery(syntax: ast.Subquery, place: Place, asRow = !place.scope.isStandard): Expression {
  const { scope } = place;
  return sharedWithGroupBy(syntax, place, () => {
    const inner = resolveInnerQuery(syntax.query, place);
    const { length } = inner.query.columns;
    if (length > 1 && !asRow) {
      fail("NUMBER_OF_COLUMNS_DOESNT_MATCH", `This subquery must give one column, but gives ${length}`, syntax);
    }
    const query = asOneColumn(inner.query, scope);
    const [{ type }] = query.columns;
    if (inner.canRun && !scope.isStandard) {
      return evaluateScalar(query, isNested(type) ? type : nullable(type), syntax, scope);
    }
    const value = derive(syntax, { ...inner, query }, { kind: "scalar" }, nullable(type), scope);
    if (inner.canRun && value.kind === "column") {
      scope.analysis.evaluable.set(value.id, () => evaluateScalar(query, value.type, syntax, scope));
    }
    return value;
  });
}

const asTruth = (mark: Expression, scope: Scope): Expression =>
  cast(mark, withNullable(truthType(scope), mark.type.nullable), scope.conventions);

export function resolveExists(syntax: ast.Call, place: Place): Expression {
  checkArgumentCount(syntax, 1);
  const { scope } = place;
  const [argument] = syntax.args;
  if (argument.kind !== "subquery") fail("BAD_ARGUMENTS", "EXISTS takes a subquery", { span: argument.span });
  return sharedWithGroupBy(syntax, place, () =>
    asTruth(derive(syntax, resolveInnerQuery(argument.query, place), { kind: "exists" }, types.Bool, scope), scope),
  );
}

/** Whether `test` holds for some row of a query. */
export function resolveAny(
  syntax: ast.Expression,
  query: ast.Query,
  place: Place,
  test: (row: readonly Expression[]) => Expression,
): Expression {
  const { scope } = place;
  return sharedWithGroupBy(syntax, place, () => {
    const inner = resolveInnerQuery(query, place);
    const condition = test(inner.query.columns.map((column) => reference(column, query.span)));
    checkReadsNoElement([condition], "A comparison with a subquery", place, syntax.span);
    const threeValued = scope.isStandard;
    const type = withNullable(types.Bool, threeValued && condition.type.nullable);
    return asTruth(derive(syntax, inner, { kind: "any", condition, threeValued }, type, scope), scope);
  });
}

/** `x > ALL (q)` holds when `x > y` is false for no `y`. */
export function resolveQuantified(syntax: ast.QuantifiedComparison, place: Place): Expression {
  const { scope } = place;
  const { comparison, quantifier, right, span } = syntax;
  const left = resolveRow(syntax.left, place);
  const withSign = (value: Expression): Expression =>
    quantifier === "all" ? applyFunction("not", [value], scope, span) : value;
  const test = (row: readonly Expression[]): Expression => withSign(compared(comparison, left, row, scope, span));
  return withSign(resolveAny(syntax, right.query, place, test));
}
