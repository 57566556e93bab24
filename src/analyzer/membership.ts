/** `x IN (...)`: a set lookup if the list is constant, else a chain of comparisons. */

import { fail, GlasshouseError, type Span } from "../common/errors.js";
import { cast, constant } from "../expressions/build.js";
import type { Constant, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { elementsOf as elementsWritten } from "../sql/build.js";
import { commonType } from "../types/common-type.js";
import { type DataType, nullable, types } from "../types/data-type.js";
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
const MOST_NULLABLE_VALUES = 4;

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
  if (isWritten(syntax, "tuple") || (isWritten(syntax, "array") && (isRow || left[0].type.kind !== "Array"))) {
    if (!isRow) return resolveList(syntax.args, place).map((item) => [item]);
    const rows = syntax.args.map((item) => resolveRow(item, place));
    const lone = rows.flatMap((row) => (row.length === 1 && row[0].type.kind !== "Tuple" ? row : []));
    const isOneRow =
      syntax.name === "tuple" &&
      (lone.some(({ type }) => type.kind !== "Nothing") ||
        (lone.length === rows.length && rows.length === left.length));
    return isOneRow ? [resolveRow(syntax, place)] : rows;
  }
  const value = withArrayValue(resolveExpression(syntax, place), scope);
  const { type } = value;
  if (
    type.kind === "Array" &&
    value.kind === "constant" &&
    (isRow || left[0].type.kind !== "Array" || type.element.kind === "Array")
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

type Row = readonly Expression[];

/** One lookup among constant rows, or undefined if they have no type in common. */
function lookUp(
  name: "in" | "notIn",
  left: Row,
  rows: readonly Row[],
  scope: Scope,
  span: Span,
): Expression | undefined {
  const items = rows.map((row) => {
    if (row.length === 1) return row[0];
    const values = row.map((item) => (item as Constant).value);
    return constant(types.Tuple(row.map(({ type }) => type)), values, span);
  });
  const set = constantSet(items, scope, span);
  return set && applyFunction(name, [asOne(left, scope, span), set], scope, span);
}

/**
 * Whether a row is among constant ones that hold no NULL. Where the row itself does, the standard asks whether its
 * other values match, and then the answer is unknown: that takes a set for each choice of them.
 */
function lookUpRow(left: Row, rows: readonly Row[], scope: Scope, span: Span): Expression | undefined {
  const found = lookUp("in", left, rows, scope, span);
  const nullables = [...left.keys()].filter((i) => left[i].type.nullable);
  if (!found || !scope.isStandard || nullables.length === 0) return found;
  if (nullables.length > MOST_NULLABLE_VALUES) return undefined;
  const maybes = Array.from({ length: 2 ** nullables.length - 1 }, (_, choice) => {
    const missing = nullables.filter((_, bit) => ((choice + 1) >> bit) & 1);
    const rest = (row: Row): Row => row.filter((_, i) => !missing.includes(i));
    const tests = missing.map((i) => applyFunction("isNull", [left[i]], scope, span));
    const matches = missing.length < left.length ? lookUp("in", rest(left), rows.map(rest), scope, span) : undefined;
    return combine("and", [...tests, ...(matches ? [matches] : []), constant(nullable(types.Bool), null)], scope, span);
  });
  return combine("or", [found, ...maybes], scope, span);
}

/** Looks the constant rows up in a set and compares the others, or gives undefined if no set is worth making. */
function amongRows(
  left: Row,
  given: readonly Row[],
  negated: boolean,
  scope: Scope,
  span: Span,
): Expression | undefined {
  const many = given.length > MOST_PARAMETERS_TO_COMPARE;
  const values = left.length === 1 ? elementsOf(left[0], scope) : left;
  const isRow = left.length > 1 || left[0].type.kind === "Tuple";
  if (isRow && (!many || values.length < 2)) return undefined;
  const [listed, others]: Row[][] = [[], []];
  for (const written of given) {
    const known = many ? written.map((item) => withKnownValues(item, scope)) : written;
    const row = isRow && known.length === 1 ? elementsOf(known[0], scope) : known;
    const fits = (item: Expression): boolean => item.kind === "constant" && !(isRow && item.value === null);
    (row.length === (isRow ? values.length : 1) && row.every(fits) ? listed : others).push(row);
  }
  if (others.length > 0 && listed.length <= MOST_PARAMETERS_TO_COMPARE) return undefined;
  if (!isRow && others.length === 0) return lookUp(negated ? "notIn" : "in", left, listed, scope, span);
  const inSet = isRow ? lookUpRow(values, listed, scope, span) : lookUp("in", left, listed, scope, span);
  if (!inSet) return undefined;
  const found =
    others.length > 0 ? combine("or", [inSet, matchesSome(left, others, "equals", scope, span)], scope, span) : inSet;
  return negated ? applyFunction("not", [found], scope, span) : found;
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

/** In this form a filter, to which unknown is as good as false, is left with `found` alone. */
function unknownIfNull(value: Expression, found: Expression, scope: Scope, span: Span): Expression {
  const unknown = [applyFunction("isNull", [value], scope, span), constant(nullable(types.UInt8), null)];
  return combine("or", [found, combine("and", unknown, scope, span)], scope, span);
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
  const isNullSafe = (nullsMatch ?? scope.settings.transform_null_in) && left.some(({ type }) => holdsNull(type));
  // ClickHouse ignores a NULL among the values, but gives NULL for one on the left.
  const keepsNull = !scope.isStandard && !isNullSafe && left.length === 1 && left[0].type.nullable;
  const withSign = (value: Expression): Expression => {
    const found = keepsNull ? unknownIfNull(left[0], value, scope, span) : value;
    return negated ? applyFunction("not", [found], scope, span) : found;
  };
  if (keepsNull && left[0].type.kind === "Nothing") return constant(nullable(types.UInt8), null, span);
  const equality = isNullSafe ? "isNotDistinctFrom" : "equals";

  const query = list.kind === "subquery" ? list.query : tableAsSubquery(list, place);
  if (query && !readsElement(left, place)) {
    return withSign(resolveAny(syntax, query, place, (right) => compared(equality, left, right, scope, span)));
  }
  const rows = query ? evaluateRows(query, list, place) : listedRows(left, list, place);
  const found = isNullSafe ? undefined : amongRows(left, rows, negated, scope, span);
  if (found) return found;
  const [only] = rows.length === 1 && rows[0].length === 1 ? rows[0] : [];
  if (only?.type.kind === "Array" && (left.length > 1 || left[0].type.kind !== "Array")) {
    return withSign(applyFunction("has", [only, asOne(left, scope, span)], scope, span));
  }
  return withSign(matchesSome(left, rows, equality, scope, span));
}
