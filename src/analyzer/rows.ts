/** Rows such as `(a, b)`, and comparisons of them, which go value by value so that a NULL counts as unknown. */
import { fail, type Span } from "../common/errors.js";
import { cast, constant } from "../expressions/build.js";
import { type Expression, isCall } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { type DataType, types } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import { applyFunction } from "./calls.js";
import { resolveExpression, resolveList } from "./expressions.js";
import type { Place, Scope } from "./scope.js";
import { resolveScalarSubquery } from "./subqueries.js";

/** The strict comparison that decides each order at the first values that differ. */
const ORDERS = new Map([
  ["less", "less"],
  ["lessOrEquals", "less"],
  ["greater", "greater"],
  ["greaterOrEquals", "greater"],
]);

export const isWritten = (syntax: ast.Expression, name: string): syntax is ast.Call =>
  syntax.kind === "call" && syntax.name === name && !syntax.alias;

/** An interval of several units is a tuple too, but it is one value. */
const isRow = (syntax: ast.Expression): syntax is ast.Call =>
  syntax.kind === "call" &&
  !syntax.alias &&
  (syntax.name === "tuple" || syntax.name.toLowerCase() === "row") &&
  !(syntax.args.length > 0 && syntax.args.every((arg) => arg.kind === "call" && arg.name.startsWith("toInterval")));

/** The values of a row such as `(a, b)`, or the one value of anything else. */
export function resolveRow(syntax: ast.Expression, place: Place): Expression[] {
  return isRow(syntax) ? resolveList(syntax.args, place) : [resolveExpression(syntax, place)];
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

/** Compares two rows with the function `name`. Either may also be given as one tuple. */
export function compared(
  name: string,
  left: readonly Expression[],
  right: readonly Expression[],
  scope: Scope,
  span: Span,
): Expression {
  const spread = (row: readonly Expression[], other: readonly Expression[]): readonly Expression[] =>
    row.length === 1 && other.length > 1 ? elementsOf(row[0], scope) : row;
  const [these, those] = [spread(left, right), spread(right, left)];
  if (these.length !== those.length) {
    const message = `The left side has ${these.length} values and the right side has ${those.length}`;
    fail("NUMBER_OF_COLUMNS_DOESNT_MATCH", message, { span });
  }
  const test = (name: string, i: number): Expression => applyFunction(name, [these[i], those[i]], scope, span);
  const strict = ORDERS.get(name);
  if (!strict) {
    const tests = these.map((_, i) => test(name, i));
    return combine(name === "notEquals" ? "or" : "and", tests, scope, span);
  }
  let result = test(name, these.length - 1);
  for (let i = these.length - 2; i >= 0; i--) {
    result = combine("or", [test(strict, i), combine("and", [test("equals", i), result], scope, span)], scope, span);
  }
  return result;
}

/** A tuple named after its arguments, if each has a name of its own. */
export function withElementNames(tuple: Expression, args: readonly ast.Expression[], scope: Scope): Expression {
  const names = args.flatMap(
    (arg) => (arg.alias ?? (arg.kind === "identifier" ? arg.parts.at(-1) : undefined))?.text ?? [],
  );
  const { type } = tuple;
  const isNamed = type.kind === "Tuple" && names.length > 0 && new Set(names).size === type.elements.length;
  return isNamed ? cast(tuple, types.Tuple(type.elements, names), scope.conventions) : tuple;
}

/** The standard's `(a, b) < (c, d)`, `(a, b) = (SELECT ...)` and `(a, b) IS NULL`, or undefined for any other operator. */
export function compareRows({ name, args, span }: ast.Call, place: Place): Expression | undefined {
  const { scope } = place;
  if ((name === "isNull" || name === "isNotNull") && scope.isStandard && isRow(args[0])) {
    const tests = resolveRow(args[0], place).map((value) => applyFunction(name, [value], scope, span));
    return combine("and", tests, scope, span);
  }
  const isComparison = name === "equals" || name === "notEquals" || ORDERS.has(name);
  if (!isComparison || !scope.isStandard || !args.some((arg) => isRow(arg) && arg.args.length > 1)) {
    return undefined;
  }
  const [left, right] = args.map((arg) =>
    arg.kind === "subquery" ? [resolveScalarSubquery(arg, place, true)] : resolveRow(arg, place),
  );
  return compared(name, left, right, scope, span);
}
