/** Turns the syntax of an expression into a typed expression, folding constants on the way. */
import { asGlasshouseError, fail, type Span } from "../common/errors.js";
import { constant } from "../expressions/build.js";
import { type Constant, columnsOf, type Expression, rewriteExpression, someNode } from "../expressions/expression.js";
import { evaluateConstant, foldNode } from "../expressions/fold.js";
import { literalConstant } from "../expressions/literals.js";
import type * as ast from "../sql/ast.js";
import { bare, type DataType, isNumber, nullable, typeName, types } from "../types/data-type.js";
import { typeFromSyntax } from "../types/from-syntax.js";
import { resolveAliased } from "./aliases.js";
import { expand, resolveItem } from "./asterisks.js";
import { applyFunction, resolveCall } from "./calls.js";
import { resolveIdentifier } from "./identifiers.js";
import type { Place, Scope } from "./scope.js";
import { resolveQuantified, resolveScalarSubquery } from "./subqueries.js";

export function resolveExpression(syntax: ast.Expression, place: Place): Expression {
  return syntax.alias ? resolveAliased(syntax, place) : resolveUnaliased(syntax, place);
}

export function resolveUnaliased(syntax: ast.Expression, place: Place): Expression {
  const { analysis, conventions, groups } = place.scope;
  const { span } = syntax;
  analysis.size++;
  const key = place.overSets ? groups?.keyWrittenAs(syntax, place) : undefined;
  if (key) return key;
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
      return fail("BAD_ARGUMENTS", "A lambda can only be the argument of a function such as arrayMap", { span });
    case "asterisk":
    case "columns": {
      const [only, ...others] = resolveList([syntax], place);
      if (only && others.length === 0) return only;
      return fail("UNSUPPORTED_METHOD", `A list of columns cannot stand for one value in ${place.clause}`, { span });
    }
    default:
      return literalConstant(syntax, conventions.semantics);
  }
}

/** Resolves a list in which `*` and its kin may stand for several items. */
export function resolveList(list: readonly ast.Expression[], place: Place): Expression[] {
  const resolved: Expression[] = [];
  for (const syntax of list) {
    const items = expand(syntax, place);
    if (items) for (const item of items) resolved.push(resolveItem(item, place));
    else resolved.push(resolveExpression(syntax, place));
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

function resolveParameter(syntax: ast.Parameter, { analysis, conventions }: Scope, wanted?: DataType): Expression {
  const { key, span } = syntax;
  const declared = syntax.type && typeFromSyntax(syntax.type, conventions.semantics);
  const { type, value } = analysis.ask(syntax, () => analysis.environment.parameter(key, declared, span, wanted));
  analysis.parameterValues.set(key, value);
  return type.kind === "Nothing" ? constant(type, null, span) : { kind: "parameter", key, type, span };
}

const isUntyped = (syntax: ast.Expression): syntax is ast.Parameter =>
  syntax.kind === "parameter" && !syntax.type && !syntax.alias;

/** Tells the engine what type the parameters among `list` would have to have. Resolving them then finds its answer. */
export function suggestType(list: readonly ast.Expression[], scope: Scope, wanted: () => DataType | undefined): void {
  const parameters = list.filter(isUntyped);
  const type = parameters.length > 0 ? wanted() : undefined;
  for (const parameter of parameters) resolveParameter(parameter, scope, type);
}

/** The type of a parameter that stands beside `value`. A literal's own type is too narrow to go by. */
export function typeBeside({ kind, type }: Expression): DataType | undefined {
  if (type.kind === "Nothing") return undefined;
  return kind !== "constant" || !isNumber(type) ? bare(type) : type.kind === "Int" ? types.Int64 : types.Float64;
}

/** Resolves operands that are meant to be of one kind, so that a parameter takes its type from the others. */
export function resolveAlike(list: readonly ast.Expression[], place: Place): Expression[] {
  if (!list.some(isUntyped)) return resolveList(list, place);
  const others = list.map((syntax) => (isUntyped(syntax) ? undefined : resolveList([syntax], place)));
  const beside = others.flatMap((values) => values ?? []).map(typeBeside);
  suggestType(list, place.scope, () => beside.findLast(Boolean));
  return others.flatMap((values, i) => values ?? resolveExpression(list[i], place));
}

const isKnowable = (node: Expression, { analysis }: Scope): boolean =>
  node.kind === "parameter" || (node.kind === "column" && analysis.evaluable.has(node.id));

/** Whether it holds a parameter, or a subquery that could be run at once. */
export const hasKnowableValues = (expression: Expression, scope: Scope): boolean =>
  someNode(expression, (node) => isKnowable(node, scope));

/** Puts in the values that parameters and subqueries have in this run, which ties the plan to it. */
export function withKnownValues(expression: Expression, scope: Scope): Expression {
  if (!hasKnowableValues(expression, scope)) return expression;
  const { analysis } = scope;
  analysis.reusable = false;
  return rewriteExpression(expression, (node) => {
    if (node.kind === "column") return analysis.evaluable.get(node.id)?.() ?? node;
    if (node.kind !== "parameter") return foldNode(node);
    return constant(node.type, analysis.parameterValues.get(node.key) ?? null, node.span);
  });
}

/** The value of an expression that must be known before any row is read, or undefined if it reads a column. */
export function knownValue(expression: Expression, scope: Scope, span: Span): Constant | undefined {
  if (expression.kind === "constant") return expression;
  const { analysis } = scope;
  if ([...columnsOf(expression)].some((id) => !analysis.evaluable.has(id))) return undefined;
  analysis.reusable = false;
  const known = withKnownValues(expression, scope);
  try {
    return constant(expression.type, evaluateConstant(known), span);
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
