/** Calls of scalar functions, and the forms that look like calls but are the analyzer's own. */

import { asGlasshouseError, fail, GlasshouseError, type Span } from "../common/errors.js";
import { bindingOf } from "../expressions/binding.js";
import { call, cast } from "../expressions/build.js";
import type { Call, Expression } from "../expressions/expression.js";
import { foldNode } from "../expressions/fold.js";
import { isAggregate } from "../functions/aggregate/index.js";
import { scalarFunctions } from "../functions/scalar/index.js";
import { isWindowFunction } from "../functions/window/index.js";
import type * as ast from "../sql/ast.js";
import { typeName, withNullable } from "../types/data-type.js";
import { typeFromSyntax, typeFromText } from "../types/from-syntax.js";
import { resolveAggregateCall, withoutWithinGroup } from "./aggregates.js";
import { resolveUnnestCall } from "./array-joins.js";
import { connectionFunctions } from "./connection-functions.js";
import {
  hasKnowableValues,
  resolveAlike,
  resolveConstant,
  resolveExpression,
  resolveList,
  suggestType,
  withKnownValues,
} from "./expressions.js";
import { resolveGroupingCall } from "./grouping.js";
import { lambdaIn, namedLambda, resolveHigherOrder, resolveNamedCall } from "./lambdas.js";
import { resolveMembership } from "./membership.js";
import { compareRows } from "./rows.js";
import type { Place, Scope } from "./scope.js";
import { resolveExists } from "./subqueries.js";
import { resolveWindowCall } from "./windows.js";

const TAKE_ALIKE = /^(coalesce|ifnull|nullif|if|greatest|least)$/i;

/** Some functions need an argument's value to know their type. A parameter or a subquery there is replaced by its value. */
function bindCall(name: string, args: readonly Expression[], scope: Scope, span: Span | undefined): Call {
  try {
    return call(name, args, scope.conventions, span);
  } catch (error) {
    if (!(error instanceof GlasshouseError) || !args.some((arg) => hasKnowableValues(arg, scope))) throw error;
    const values = args.map((arg) => withKnownValues(arg, scope));
    return call(name, values, scope.conventions, span);
  }
}

export function applyFunction(
  name: string,
  args: readonly Expression[],
  scope: Scope,
  span: Span | undefined,
): Expression {
  const node = bindCall(name, args, scope, span);
  if (bindingOf(node).definition.traits?.perQuery) scope.analysis.reusable = false;
  return foldNode(node);
}

export function checkArgumentCount({ name, args, span }: ast.Call, count: number): void {
  if (args.length === count) return;
  const message = `Function ${name} takes ${count} argument${count === 1 ? "" : "s"}, but got ${args.length}`;
  fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", message, { span });
}

function resolveCast(syntax: ast.Call, place: Place): Expression {
  checkArgumentCount(syntax, 2);
  const { conventions, isStandard, settings } = place.scope;
  const [operand, target] = syntax.args;
  if (target.kind === "type") suggestType([operand], place.scope, () => typeFromSyntax(target, conventions.semantics));
  const value = resolveExpression(operand, place);
  const text = target.kind === "type" ? "" : resolveConstant(target, { ...place, clause: "the type of a cast" }).value;
  if (typeof text !== "string") fail("ILLEGAL_TYPE_OF_ARGUMENT", "The type of a cast must be a string", target);
  try {
    const type =
      target.kind === "type"
        ? typeFromSyntax(target, conventions.semantics)
        : typeFromText(text, conventions.semantics);
    if (
      !(settings.cast_keep_nullable ?? isStandard) &&
      value.type.kind === "Nothing" &&
      value.type.nullable &&
      !type.nullable
    ) {
      fail("CANNOT_CONVERT_TYPE", `Cannot convert NULL to ${typeName(type)}, which does not allow it`, syntax);
    }
    const keepsNulls = value.type.nullable && (settings.cast_keep_nullable ?? isStandard);
    return cast(value, withNullable(type, type.nullable || keepsNulls), conventions, syntax.span);
  } catch (error) {
    throw asGlasshouseError(error, target.span);
  }
}

function resolveSimpleCase(syntax: ast.Call, place: Place): Expression {
  const [subject, ...branches] = resolveList(syntax.args, place);
  const args = branches.map((branch, i) =>
    i % 2 === 0 && i < branches.length - 1
      ? applyFunction("equals", [subject, branch], place.scope, branch.span)
      : branch,
  );
  return applyFunction("multiIf", args, place.scope, syntax.span);
}

type SpecialForm = (syntax: ast.Call, place: Place) => Expression;

const membership = (negated: boolean, nullsMatch?: boolean): SpecialForm => {
  return (syntax, place) => resolveMembership(syntax, negated, nullsMatch, place);
};

/** By name in lower case. */
const specialForms = new Map<string, SpecialForm>([
  ["cast", resolveCast],
  ["_cast", resolveCast],
  ["casewithexpression", resolveSimpleCase],
  ["exists", (syntax, place) => resolveExists(syntax, place)],
  ["in", membership(false)],
  ["globalin", membership(false)],
  ["notin", membership(true)],
  ["globalnotin", membership(true)],
  ["nullin", membership(false, true)],
  ["globalnullin", membership(false, true)],
  ["notnullin", membership(true, true)],
  ["globalnotnullin", membership(true, true)],
  ["grouping", (syntax, place) => resolveGroupingCall(syntax, place)],
  ["grouping_id", (syntax, place) => resolveGroupingCall(syntax, place)],
  ["arrayjoin", (syntax, place) => resolveUnnestCall(syntax, false, place)],
  ["unnest", (syntax, place) => resolveUnnestCall(syntax, true, place)],
]);

function checkIsPlain({ name, parameters, distinct, filter, orderBy, withinGroup, nulls, span }: ast.Call): void {
  if (parameters) fail("FUNCTION_CANNOT_HAVE_PARAMETERS", `Function ${name} takes one list of arguments`, { span });
  if (distinct || filter || orderBy || withinGroup || nulls) {
    fail("UNKNOWN_AGGREGATE_FUNCTION", `There is no aggregate function ${name}`, { span });
  }
}

/** The lambda that the query or CREATE FUNCTION has given this name. */
function definedFunction(name: string, scope: Scope): ast.Lambda | undefined {
  const own = namedLambda(name, scope);
  if (own || scalarFunctions.find(name)) return own;
  const stored = scope.analysis.environment.userFunction(name)?.syntax;
  return stored?.kind === "lambda" ? stored : undefined;
}

export function resolveCall(written: ast.Call, place: Place): Expression {
  const syntax = withoutWithinGroup(written);
  const { name, args, over, span } = syntax;
  const { scope } = place;
  if (over) return resolveWindowCall(syntax, over, place);
  if (!syntax.syntax) {
    if (isAggregate(name)) return resolveAggregateCall(syntax, place);
    if (isWindowFunction(name)) fail("BAD_ARGUMENTS", `The window function ${name} needs an OVER clause`, { span });
  }
  checkIsPlain(syntax);
  const special = specialForms.get(name.toLowerCase()) ?? connectionFunctions.get(name.toLowerCase());
  if (special) return special(syntax, place);
  if (syntax.syntax) return compareRows(syntax, place) ?? applyFunction(name, resolveAlike(args, place), scope, span);
  const defined = definedFunction(name, scope);
  if (defined) return resolveNamedCall(syntax, defined, place);
  for (const [position, argument] of args.entries()) {
    const lambda = lambdaIn(argument, place);
    if (lambda) return resolveHigherOrder(syntax, position, lambda, place);
  }
  return applyFunction(name, (TAKE_ALIKE.test(name) ? resolveAlike : resolveList)(args, place), scope, span);
}
