/** ORDER BY ... WITH FILL, and INTERPOLATE. */
import { fail, type Span } from "../common/errors.js";
import { cast, reference } from "../expressions/build.js";
import { type Column, type Constant, type Expression, sameExpression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { isTemporal } from "../types/common-type.js";
import { bare, isNumber, typeName } from "../types/data-type.js";
import { compareValues } from "../types/value.js";
import { knownValue, resolveConstant, resolveExpression } from "./expressions.js";
import { byName, listedFields, tableNamespace } from "./namespace.js";
import type { Computed, Fill, Ordering } from "./query-tree.js";
import { placeIn, Scope } from "./scope.js";

const reject = (message: string, span: Span): never => fail("INVALID_WITH_FILL_EXPRESSION", message, { span });

export function resolveFill({ fill, descending, span }: ast.OrderItem, { type }: Expression, scope: Scope): Fill {
  if (!isNumber(type) && !isTemporal(type)) reject(`WITH FILL cannot count in ${typeName(type)}`, span);
  const place = placeIn(scope, "WITH FILL");
  const bound = (syntax: ast.Expression | undefined): Constant | undefined => {
    if (!syntax) return undefined;
    const given = resolveConstant(syntax, place);
    const isNegative = isNumber(given.type) && Number(given.value) < 0;
    const fits = isNumber(type) ? isNumber(given.type) : isTemporal(given.type) || given.type.kind !== "Interval";
    if (given.value === null || !fits || (isNegative && type.kind === "Int" && !type.signed)) {
      reject(`This bound of WITH FILL does not fit ${typeName(type)}`, syntax.span);
    }
    return knownValue(cast(given, bare(type), scope.conventions), scope, syntax.span);
  };
  const distance = (syntax: ast.Expression | undefined, clause: string): Constant | undefined => {
    if (!syntax) return undefined;
    const given = resolveConstant(syntax, place);
    if (!isNumber(given.type) && !(given.type.kind === "Interval" && isTemporal(type))) {
      reject(`The ${clause} of WITH FILL must be a number, or an interval for a date or a time`, syntax.span);
    }
    if (!(descending ? Number(given.value) < 0 : Number(given.value) > 0)) {
      reject(`The ${clause} of WITH FILL must be ${descending ? "below" : "above"} zero in this order`, syntax.span);
    }
    return given;
  };
  const [from, to] = [bound(fill?.from), bound(fill?.to)];
  if (from && to && compareValues(from.value, to.value) * (descending ? -1 : 1) > 0) {
    reject("The TO of WITH FILL comes before its FROM in this order", span);
  }
  if (from && fill?.staleness) reject("WITH FILL takes FROM or STALENESS, not both", span);
  return { from, to, step: distance(fill?.step, "STEP"), staleness: distance(fill?.staleness, "STALENESS") };
}

/** The expressions of INTERPOLATE read the result's `columns`. With none listed, every other column repeats. */
export function resolveInterpolate(
  { interpolate, span }: ast.Select,
  columns: readonly Column[],
  projection: readonly Expression[],
  orderBy: readonly Ordering[],
  scope: Scope,
): Computed[] | undefined {
  const filled = orderBy.filter(({ fill }) => fill).map(({ expression }) => expression);
  if (filled.some((key, i) => filled.slice(0, i).some((other) => sameExpression(key, other)))) {
    reject("WITH FILL is given twice for one key", span);
  }
  if (!interpolate) return undefined;
  if (filled.length === 0) reject("INTERPOLATE needs an ORDER BY with WITH FILL", span);
  const isKey = (column: Column): boolean =>
    orderBy.some(({ expression }) => sameExpression(expression, projection[columns.indexOf(column)]));
  if (interpolate.length === 0) {
    return columns.filter((column) => !isKey(column)).map((column) => ({ column, expression: reference(column) }));
  }
  const fields = listedFields(columns.map((column) => ({ name: column.name, table: undefined, column })));
  const result = new Scope(scope.analysis, undefined, scope.settings, scope.viewDatabase);
  result.namespace = tableNamespace({ fields });
  return interpolate.map(({ column: name, value }) => {
    const [field] = byName(name, (exact) => fields.find(name.text, exact));
    const { column } = field ?? fail("UNKNOWN_IDENTIFIER", `The result has no column ${name.text}`, name);
    if (isKey(column)) reject(`${column.name} is a key of ORDER BY, so it cannot be interpolated`, name.span);
    const given = value ? resolveExpression(value, placeIn(result, "INTERPOLATE")) : reference(column, name.span);
    if (result.derived.size > 0) reject("INTERPOLATE can read only the row before", name.span);
    return { column, expression: cast(given, column.type, scope.conventions) };
  });
}
