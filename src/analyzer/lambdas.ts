/** Lambdas: as the arguments of higher-order functions, and as functions that WITH or CREATE FUNCTION names. */

import { asGlasshouseError, fail, type Span } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import { lambdaParameterTypes } from "../expressions/binding.js";
import { reference } from "../expressions/build.js";
import { type Column, columnsOf, type Expression, type Lambda, someNode } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { withSpan } from "../sql/rewrite.js";
import { type DataType, typeName } from "../types/data-type.js";
import { declareAliases, textOf } from "./aliases.js";
import { applyFunction } from "./calls.js";
import { resolveExpression, resolveList } from "./expressions.js";
import { NameIndex } from "./namespace.js";
import type { Place, Scope } from "./scope.js";

const LAMBDA_STACK_WEIGHT = 4;

/** The lambda that an alias of this query, or of the WITH of one around it, names. */
export function namedLambda(name: string, from: Scope): ast.Lambda | undefined {
  for (let scope: Scope | undefined = from; scope; scope = scope.parent) {
    const [syntax] = scope.withAliases.find(name, true);
    const [own] = scope === from ? scope.aliases.find(name, true) : [];
    const found = own?.kind === "lambda" ? own : syntax;
    if (found?.kind === "lambda") return found;
  }
  return undefined;
}

export function lambdaIn(argument: ast.Expression, { scope, frame }: Place): ast.Lambda | undefined {
  if (argument.kind === "lambda") return argument;
  if (argument.kind !== "identifier" || argument.parts.length > 1) return undefined;
  const [{ text }] = argument.parts;
  return frame?.parameters.find(text, true).length ? undefined : namedLambda(text, scope);
}

function resolveBody(
  lambda: ast.Lambda,
  values: readonly Expression[],
  elements: readonly Column[],
  place: Place,
): Expression {
  const parameters = new NameIndex<Expression>();
  lambda.parameters.forEach(({ text, span }, i) => {
    if (parameters.find(text, true).length > 0) fail("BAD_ARGUMENTS", `The parameter ${text} is named twice`, { span });
    parameters.add(text, values[i]);
  });
  const outside = place.frame;
  const aliases = new NameIndex<ast.Expression>();
  declareAliases(lambda.body, aliases);
  const ids = [...(outside?.elements ?? []), ...elements.map(({ id }) => id)];
  const frame = { parameters, elements: ids, aliases, resolvedAliases: new Map(), outside };
  return place.scope.analysis.nested(lambda.span, LAMBDA_STACK_WEIGHT, () =>
    resolveExpression(lambda.body, { ...place, frame }),
  );
}

function resolveLambda(lambda: ast.Lambda, types: readonly DataType[], place: Place): Lambda {
  const { scope, frame } = place;
  // Lambdas that are written alike get the same parameters, so that GROUP BY knows them again.
  const key = `lambda ${frame?.elements.length ?? 0} ${textOf(lambda)}`;
  const parameters = lambda.parameters.map(({ text }, i) =>
    scope.columnFor(`${key} ${i} ${typeName(types[i])}`, () => scope.analysis.column(text, types[i])),
  );
  const values = parameters.map((column, i) => reference(column, lambda.parameters[i].span));
  const body = resolveBody(lambda, values, parameters, place);
  return { kind: "lambda", type: body.type, parameters, body, span: lambda.span };
}

/** A call such as `arrayMap(x -> x + 1, a)`, whose argument at `position` is `lambda`. */
export function resolveHigherOrder(syntax: ast.Call, position: number, lambda: ast.Lambda, place: Place): Expression {
  const { name, args, span } = syntax;
  const { scope } = place;
  const [before, after] = [args.slice(0, position), args.slice(position + 1)].map((list) => resolveList(list, place));
  let types: readonly DataType[];
  try {
    types = lambdaParameterTypes(name, [...before, ...after], lambda.parameters.length, scope.conventions);
  } catch (error) {
    throw asGlasshouseError(error, span);
  }
  return applyFunction(name, [...before, resolveLambda(lambda, types, place), ...after], scope, span);
}

/** A call of a lambda by its name: its body, over the arguments. */
export function resolveNamedCall(
  syntax: ast.Call,
  lambda: ast.Lambda,
  place: Place,
  settings?: Partial<Settings>,
): Expression {
  const { name, span } = syntax;
  const { analysis, expanding } = place.scope;
  const sizeBefore = analysis.size;
  const args = resolveList(syntax.args, place);
  const argumentsSize = analysis.size - sizeBefore;
  const wanted = lambda.parameters.length;
  if (args.length !== wanted) {
    fail("BAD_ARGUMENTS", `Function ${name} takes ${wanted} argument${wanted === 1 ? "" : "s"}, not ${args.length}`, {
      span,
    });
  }
  if (expanding.has(lambda)) fail("UNSUPPORTED_METHOD", `Function ${name} is defined in terms of itself`, { span });
  // Each call has a body of its own, since a subquery in it may give another value for other arguments.
  const own = analysis.ask(syntax, () => withSpan(lambda, span));
  expanding.add(lambda);
  try {
    const body = place.scope.under(settings, () => resolveBody(own, args, [], place));
    // A body may read an argument several times, so calls within calls can grow exponentially.
    const size = (analysis.size - sizeBefore - argumentsSize) * Math.max(1, argumentsSize);
    analysis.size = sizeBefore + Math.min(size, sizeOf(body, size));
    analysis.expand(analysis.size - sizeBefore, span);
    return body;
  } finally {
    expanding.delete(lambda);
  }
}

/** The nodes of an expression, counted no further than about `most`. */
function sizeOf(expression: Expression, most: number): number {
  let size = 0;
  someNode(expression, () => ++size > most);
  return size;
}

/** What is computed once for a row or a group cannot depend on an element of the array that a lambda goes through. */
export function checkReadsNoElement(operands: readonly Expression[], what: string, place: Place, span: Span): void {
  if (readsElement(operands, place)) fail("BAD_ARGUMENTS", `${what} cannot read the parameter of a lambda`, { span });
}

export function readsElement(operands: readonly Expression[], { frame }: Place): boolean {
  if (!frame || frame.elements.length === 0) return false;
  return operands.some((operand) => {
    const read = columnsOf(operand);
    return frame.elements.some((id) => read.has(id));
  });
}
