/** `x IN (...)`: a set lookup if the list is constant, else a chain of comparisons. */

import { fail, GlasshouseError, type Span } from "../common/errors.js";
import { cast, constant } from "../expressions/build.js";
import type { Constant, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { elementsOf as elementsWritten } from "../sql/build.js";
import { commonType } from "../types/common-type.js";
import { type DataType, types } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import { applyFunction, checkArgumentCount } from "./calls.js";
import { resolveExpression, resolveList, suggestType, typeBeside, withKnownValues } from "./expressions.js";
import { tryIdentifier } from "./identifiers.js";
import { readsElement } from "./lambdas.js";
import { combine, compared, elementsOf, isWritten, resolveRow } from "./rows.js";
import type { Place, Scope } from "./scope.js";
import { evaluateRows, resolveAny } from "./subqueries.js";

/** With more parameters than this in a list, a set of their values is worth planning for on each run. */
const MOST_PARAMETERS_TO_COMPARE = 8;

function constantSet(items: readonly Expression[], scope: Scope, span: Span): Constant | undefined {
  if (items.some(({ kind }) => kind !== "constant")) return undefined;
  let type: DataType;
  try {
    type =
      items.length > 0 ? commonType([...new Set(items.map((item) => item.type))], scope.conventions) : types.Nothing;
  } catch (error) {
    if (error instanceof GlasshouseError && error.codeName === "NO_COMMON_TYPE") return undefined;
    throw error;
  }
  const values: Value[] = [];
  for (const item of items) {
    const converted = cast(item, type, scope.conventions);
    if (converted.kind !== "constant") return undefined;
    values.push(converted.value);
  }
  return constant(types.Array(type), values, span);
}

/** The rows that the right side lists. A lone array or tuple stands for its elements, unless the left is one too. */
function listedRows(left: readonly Expression[], syntax: ast.Expression, place: Place): (readonly Expression[])[] {
  const { scope } = place;
  const isRow = left.length > 1 || left[0].type.kind === "Tuple";
  if (isWritten(syntax, "tuple") || (isWritten(syntax, "array") && left[0].type.kind !== "Array")) {
    if (!isRow) return resolveList(syntax.args, place).map((item) => [item]);
    const rows = syntax.args.map((item) => resolveRow(item, place));
    const isOneRow = rows.some((row) => row.length === 1 && !["Tuple", "Nothing"].includes(row[0].type.kind));
    return isOneRow ? [resolveRow(syntax, place)] : rows;
  }
  const value = withArrayValue(resolveExpression(syntax, place), scope);
  const { type } = value;
  if (
    type.kind === "Array" &&
    value.kind === "constant" &&
    (left[0].type.kind !== "Array" || type.element.kind === "Array")
  ) {
    return ((value.value ?? []) as readonly Value[]).map((item) => [constant(type.element, item, value.span)]);
  }
  const listsRows = type.kind === "Tuple" && (!isRow || type.elements.every(({ kind }) => kind === "Tuple"));
  return listsRows ? elementsOf(value, scope).map((item) => [item]) : [[value]];
}

const withArrayValue = (value: Expression, scope: Scope): Expression =>
  value.type.kind === "Array" ? withKnownValues(value, scope) : value;

/** `x IN t` means `x IN (SELECT * FROM t)`. */
function tableAsSubquery(syntax: ast.Expression, place: Place): ast.Query | undefined {
  if (syntax.kind !== "identifier" || syntax.parts.length > 2 || tryIdentifier(syntax, place)) return undefined;
  const { parts, span } = syntax;
  const table: ast.TableName = { kind: "tableName", span, name: parts[parts.length - 1], database: parts.at(-2) };
  const columns: ast.Expression[] = [{ kind: "asterisk", span, qualifier: [], transformers: [] }];
  return { kind: "select", span, columns, from: { kind: "table", span, table } };
}

const asOne = (row: readonly Expression[], scope: Scope, span: Span): Expression =>
  row.length === 1 ? row[0] : applyFunction("tuple", row, scope, span);

const holdsNull = (type: DataType): boolean =>
  type.nullable || (type.kind === "Tuple" && type.elements.some(holdsNull));

/** One lookup in a set, if the rows are constant and NULL needs no comparison value by value. */
function lookUpInSet(
  name: "in" | "notIn",
  left: readonly Expression[],
  rows: readonly (readonly Expression[])[],
  scope: Scope,
  span: Span,
): Expression | undefined {
  const many = rows.length > MOST_PARAMETERS_TO_COMPARE;
  const isRow = left.length > 1 || left[0].type.kind === "Tuple";
  if (isRow && !many) return undefined;
  const subject = asOne(left, scope, span);
  const items = rows.map((row) => {
    const known = many ? row.map((item) => withKnownValues(item, scope)) : row;
    if (known.length === 1 || known.some(({ kind }) => kind !== "constant")) return asOne(known, scope, span);
    const values = known.map((item) => (item as Constant).value);
    return constant(types.Tuple(known.map(({ type }) => type)), values, span);
  });
  if (isRow && items.some(({ type }) => holdsNull(type))) return undefined;
  const set = constantSet(items, scope, span);
  if (!set) return undefined;
  const found = applyFunction(name, [subject, set], scope, span);
  if (!isRow || !holdsNull(subject.type)) return found;
  // A row that holds a NULL is rare, and only it needs the comparisons that may be unknown.
  const nullTests = elementsOf(subject, scope).map((value) => applyFunction("isNull", [value], scope, span));
  const slow = matchesSome(left, rows, "equals", scope, span);
  const otherwise = name === "in" ? slow : applyFunction("not", [slow], scope, span);
  return applyFunction("if", [combine("or", nullTests, scope, span), otherwise, found], scope, span);
}

function matchesSome(
  left: readonly Expression[],
  rows: readonly (readonly Expression[])[],
  equality: string,
  scope: Scope,
  span: Span,
): Expression {
  const matches = rows.map((row) =>
    row.length === 1 && row[0].type.kind === "Nothing" && equality === "equals"
      ? row[0]
      : compared(equality, left, row, scope, span),
  );
  const found = combine("or", matches, scope, span);
  const ignoresNulls = !scope.isStandard && found.type.nullable;
  return ignoresNulls ? applyFunction("coalesce", [found, constant(types.UInt8, 0)], scope, span) : found;
}

/** With `nullsMatch`, which is `transform_null_in` unless given, NULL is a value like any other. */
export function resolveMembership(
  syntax: ast.Call,
  negated: boolean,
  nullsMatch: boolean | undefined,
  place: Place,
): Expression {
  checkArgumentCount(syntax, 2);
  const { scope } = place;
  const { span } = syntax;
  const [subject, list] = syntax.args;
  const left = resolveRow(subject, place);
  if (left.length === 0) fail("ILLEGAL_TYPE_OF_ARGUMENT", "IN needs a value on its left", { span });
  suggestType(elementsWritten(list), scope, () => {
    const type = typeBeside(left[0]);
    return type && list.kind === "parameter" && syntax.overArray ? types.Array(type) : type;
  });
  const withSign = (found: Expression): Expression => (negated ? applyFunction("not", [found], scope, span) : found);
  const isNullSafe = (nullsMatch ?? scope.settings.transform_null_in) && left.some(({ type }) => holdsNull(type));
  const equality = isNullSafe ? "isNotDistinctFrom" : "equals";

  const query = list.kind === "subquery" ? list.query : tableAsSubquery(list, place);
  if (query && !readsElement(left, place)) {
    return withSign(resolveAny(syntax, query, place, (right) => compared(equality, left, right, scope, span)));
  }
  const rows = query ? evaluateRows(query, list, place) : listedRows(left, list, place);
  const found = isNullSafe ? undefined : lookUpInSet(negated ? "notIn" : "in", left, rows, scope, span);
  if (found) return found;
  const [only] = rows.length === 1 && rows[0].length === 1 ? rows[0] : [];
  if (only?.type.kind === "Array" && left[0].type.kind !== "Array") {
    return withSign(applyFunction("has", [only, asOne(left, scope, span)], scope, span));
  }
  return withSign(matchesSome(left, rows, equality, scope, span));
}
