/** Turns the syntax of an expression into a typed expression, folding constants on the way. */
import { asGlasshouseError, fail, type Span } from "../common/errors.js";
import { constant } from "../expressions/build.js";
import { type Constant, type Expression, rewriteExpression, someNode } from "../expressions/expression.js";
import { evaluateConstant, foldNode } from "../expressions/fold.js";
import type * as ast from "../sql/ast.js";
import { isNumber, nullable, typeName, types } from "../types/data-type.js";
import { typeFromSyntax } from "../types/from-syntax.js";
import { resolveAliased } from "./aliases.js";
import { expandMatcher } from "./asterisks.js";
import { applyFunction, resolveCall } from "./calls.js";
import { resolveIdentifier } from "./identifiers.js";
import { literalConstant } from "./literals.js";
import type { Place, Scope } from "./scope.js";
import { resolveQuantified, resolveScalarSubquery } from "./subqueries.js";

export function resolveExpression(syntax: ast.Expression, place: Place): Expression {
  return syntax.alias ? resolveAliased(syntax, place) : resolveUnaliased(syntax, place);
}

export function resolveUnaliased(syntax: ast.Expression, place: Place): Expression {
  const { analysis, conventions } = place.scope;
  const { span } = syntax;
  analysis.size++;
  switch (syntax.kind) {
    case "identifier":
      return resolveIdentifier(syntax, place);
    case "call":
      return analysis.nested(span, 1, () => resolveCall(syntax, place));
    case "parameter":
      return resolveParameter(syntax, place.scope);
    case "subquery":
      return resolveScalarSubquery(syntax, place);
    case "quantified":
      return resolveQuantified(syntax, place);
    case "type":
      return constant(types.String, typeName(typeFromSyntax(syntax, conventions.semantics)), span);
    case "lambda":
      return fail("NOT_IMPLEMENTED", "Lambdas are not supported", { span });
    case "asterisk":
    case "columns":
      return fail("UNSUPPORTED_METHOD", `A list of columns cannot stand for one value in ${place.clause}`, { span });
    default:
      return literalConstant(syntax, conventions.semantics);
  }
}

/** Resolves a list in which `*` and its kin may stand for several items. */
export function resolveList(list: readonly ast.Expression[], place: Place): Expression[] {
  const resolved: Expression[] = [];
  for (const syntax of list) {
    if (syntax.kind !== "asterisk" && syntax.kind !== "columns") resolved.push(resolveExpression(syntax, place));
    else for (const { expression } of expandMatcher(syntax, place)) resolved.push(expression);
  }
  return resolved;
}

/** A condition is a Bool, or the UInt8 that ClickHouse's comparisons give. Any other number is true unless it is 0. */
export function resolveCondition(syntax: ast.Expression, place: Place): Expression {
  const value = resolveExpression(syntax, place);
  const { type } = value;
  if (type.kind === "Bool" || (type.kind === "Int" && type.bits === 8 && !type.signed)) return value;
  if (type.kind === "Nothing") return constant(nullable(types.Bool), null, syntax.span);
  if (isNumber(type)) return applyFunction("notEquals", [value, constant(types.UInt8, 0)], place.scope, syntax.span);
  return fail(
    "ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER",
    `${place.clause} needs a condition, but this is a ${typeName(type)}`,
    {
      span: syntax.span,
    },
  );
}

function resolveParameter(syntax: ast.Parameter, { analysis, conventions }: Scope): Expression {
  const { key, span } = syntax;
  const declared = syntax.type && typeFromSyntax(syntax.type, conventions.semantics);
  const { type, value } = analysis.ask(syntax, () => analysis.environment.parameter(key, declared, span));
  analysis.parameterValues.set(key, value);
  return type.kind === "Nothing" ? constant(type, null, span) : { kind: "parameter", key, type, span };
}

export const hasParameters = (expression: Expression): boolean =>
  someNode(expression, ({ kind }) => kind === "parameter");

/** Puts in the values that the parameters have in this run, which ties the plan to it. */
export function withParameterValues(expression: Expression, { analysis }: Scope): Expression {
  if (!hasParameters(expression)) return expression;
  analysis.reusable = false;
  return rewriteExpression(expression, (node) =>
    node.kind === "parameter"
      ? constant(node.type, analysis.parameterValues.get(node.key) ?? null, node.span)
      : foldNode(node),
  );
}

/** The value of an expression that must be known before any row is read, or undefined if it reads a column. */
export function knownValue(expression: Expression, scope: Scope, span: Span): Constant | undefined {
  if (expression.kind === "constant") return expression;
  if (someNode(expression, ({ kind }) => kind === "column")) return undefined;
  scope.analysis.reusable = false;
  try {
    return constant(expression.type, evaluateConstant(withParameterValues(expression, scope)), span);
  } catch (error) {
    throw asGlasshouseError(error, span);
  }
}

export function resolveConstant(syntax: ast.Expression, place: Place): Constant {
  const { span } = syntax;
  return (
    knownValue(resolveExpression(syntax, place), place.scope, span) ??
    fail("BAD_ARGUMENTS", `Only a constant can stand in ${place.clause}`, { span })
  );
}
