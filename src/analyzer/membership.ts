/** `x IN (...)`: a set lookup if the list is constant, else a chain of comparisons. */
import { fail, GlasshouseError, type Span } from "../common/errors.js";
import { cast, constant } from "../expressions/build.js";
import { type Constant, type Expression, isCall } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { commonType } from "../types/common-type.js";
import { type DataType, types } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import { applyFunction, checkArgumentCount } from "./calls.js";
import { resolveExpression, resolveList, withParameterValues } from "./expressions.js";
import { tryIdentifier } from "./identifiers.js";
import type { Place, Scope } from "./scope.js";
import { resolveAny } from "./subqueries.js";

/** With more parameters than this in a list, a set of their values is worth planning for on each run. */
const MOST_PARAMETERS_TO_COMPARE = 8;

const isWritten = (syntax: ast.Expression, name: string): syntax is ast.Call =>
  syntax.kind === "call" && syntax.name === name && !syntax.alias;

/** The values of a row such as `(a, b)`, or the one value of anything else. */
export function resolveRow(syntax: ast.Expression, place: Place): Expression[] {
  return isWritten(syntax, "tuple") ? resolveList(syntax.args, place) : [resolveExpression(syntax, place)];
}

/** The elements of a tuple, however it is computed. */
export function elementsOf(value: Expression, scope: Scope): readonly Expression[] {
  const { type, span } = value;
  if (type.kind !== "Tuple") return [value];
  if (isCall(value, "tuple")) return value.args;
  return type.elements.map((element, i) =>
    value.kind === "constant" && value.value !== null
      ? constant(element, (value.value as readonly Value[])[i], span)
      : applyFunction("tupleElement", [value, constant(types.UInt32, i + 1)], scope, span),
  );
}

export function combine(name: "and" | "or", operands: readonly Expression[], scope: Scope, span: Span): Expression {
  if (operands.length === 0) return constant(truthType(scope), Number(name === "and"), span);
  return operands.length === 1 ? operands[0] : applyFunction(name, operands, scope, span);
}

/** The type of a comparison. */
export const truthType = (scope: Scope): DataType => (scope.isStandard ? types.Bool : types.UInt8);

/** Whether two rows are equal, where either may also be given as one tuple. */
export function rowsEqual(
  left: readonly Expression[],
  right: readonly Expression[],
  scope: Scope,
  span: Span,
): Expression {
  const spread = (row: readonly Expression[], other: readonly Expression[]): readonly Expression[] =>
    row.length === 1 && other.length > 1 ? elementsOf(row[0], scope) : row;
  const [these, those] = [spread(left, right), spread(right, left)];
  if (these.length !== those.length) {
    fail(
      "NUMBER_OF_COLUMNS_DOESNT_MATCH",
      `IN has ${these.length} values on its left and ${those.length} on its right`,
      { span },
    );
  }
  const equalities = these.map((value, i) => applyFunction("equals", [value, those[i]], scope, span));
  return combine("and", equalities, scope, span);
}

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
  value.type.kind === "Array" ? withParameterValues(value, scope) : value;

/** `x IN t` means `x IN (SELECT * FROM t)`. */
function tableAsSubquery(syntax: ast.Expression, place: Place): ast.Query | undefined {
  if (syntax.kind !== "identifier" || syntax.parts.length > 2 || tryIdentifier(syntax, place)) return undefined;
  const { parts, span } = syntax;
  const table: ast.TableName = { kind: "tableName", span, name: parts[parts.length - 1], database: parts.at(-2) };
  const columns: ast.Expression[] = [{ kind: "asterisk", span, qualifier: [], transformers: [] }];
  return { kind: "select", span, columns, from: { kind: "table", span, table } };
}

export function resolveMembership(syntax: ast.Call, negated: boolean, place: Place): Expression {
  checkArgumentCount(syntax, 2);
  const { scope } = place;
  const { span } = syntax;
  const [subject, list] = syntax.args;
  const left = resolveRow(subject, place);
  if (left.length === 0) fail("ILLEGAL_TYPE_OF_ARGUMENT", "IN needs a value on its left", { span });
  const withSign = (found: Expression): Expression => (negated ? applyFunction("not", [found], scope, span) : found);

  const query = list.kind === "subquery" ? list.query : tableAsSubquery(list, place);
  if (query) return withSign(resolveAny(syntax, query, place, (right) => rowsEqual(left, right, scope, span)));

  const rows = listedRows(left, list, place);
  if (left.length === 1 && left[0].type.kind !== "Tuple") {
    const many = rows.length > MOST_PARAMETERS_TO_COMPARE;
    const items = rows.map(([item]) => (many ? withParameterValues(item, scope) : item));
    const set = constantSet(items, scope, list.span);
    if (set) return applyFunction(negated ? "notIn" : "in", [left[0], set], scope, span);
    if (items.length === 1 && items[0].type.kind === "Array" && left[0].type.kind !== "Array") {
      return withSign(applyFunction("has", [items[0], left[0]], scope, span));
    }
  }
  const matches = rows.map((row) =>
    row.length === 1 && row[0].type.kind === "Nothing" ? row[0] : rowsEqual(left, row, scope, span),
  );
  const found = combine("or", matches, scope, span);
  const ignoresNulls = !scope.isStandard && found.type.nullable;
  return withSign(ignoresNulls ? applyFunction("coalesce", [found, constant(types.UInt8, 0)], scope, span) : found);
}
