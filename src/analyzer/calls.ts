/** Calls of scalar functions, and the forms that look like calls but are the analyzer's own. */

import { asGlasshouseError, fail, GlasshouseError, type Span } from "../common/errors.js";
import { bindingOf } from "../expressions/binding.js";
import { call, cast, constant } from "../expressions/build.js";
import type { Call, Expression } from "../expressions/expression.js";
import { foldNode } from "../expressions/fold.js";
import { isAggregate } from "../functions/aggregate/index.js";
import { scalarFunctions } from "../functions/scalar/index.js";
import { isWindowFunction } from "../functions/window/index.js";
import type * as ast from "../sql/ast.js";
import { typeName, types, withNullable } from "../types/data-type.js";
import { typeFromSyntax, typeFromText } from "../types/from-syntax.js";
import { resolveAggregateCall, withoutWithinGroup } from "./aggregates.js";
import { resolveUnnestCall } from "./array-joins.js";
import { connectionFunctions } from "./connection-functions.js";
import { isDictionaryFunction, resolveDictionaryCall } from "./dictionaries.js";
import {
  hasKnowableValues,
  knownValue,
  resolveAlike,
  resolveCondition,
  resolveConstant,
  resolveExpression,
  resolveList,
  suggestType,
  withKnownValues,
} from "./expressions.js";
import { resolveGroupingCall } from "./grouping.js";
import { lambdaIn, namedLambda, resolveHigherOrder, resolveNamedCall } from "./lambdas.js";
import { resolveMembership } from "./membership.js";
import { compareRows, withElementNames } from "./rows.js";
import type { Place, Scope } from "./scope.js";
import { resolveStandardOperator } from "./standard-operators.js";
import { subcolumn } from "./subcolumns.js";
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

/** A number that only a float could hold is cast from its digits, so that `0.1::Decimal(38, 30)` is exact. */
function exactOperand({ args: [operand, target], syntax }: ast.Call, value: Expression): Expression {
  if (syntax !== "castOperator" || operand.kind !== "number" || value.type.kind !== "Float" || target.kind !== "type") {
    return value;
  }
  const takesDigits = operand.form === "integer" ? /^(U?Int\d{3}|Decimal)/i : /^(Decimal|Float32)/i;
  return takesDigits.test(target.name) ? constant(types.String, operand.text, operand.span) : value;
}

function resolveSubcolumnCall(syntax: ast.Call, place: Place): Expression {
  checkArgumentCount(syntax, 2);
  const { args, span } = syntax;
  const path = String(resolveConstant(args[1], place).value);
  const pick = (whole: Expression, text: string): Expression =>
    subcolumn(whole, { text, quoted: true, span }, place.scope, span) ??
    fail("ILLEGAL_COLUMN", `A ${typeName(whole.type)} has no subcolumn ${text}`, { span });
  return path.split(".").reduce(pick, resolveExpression(args[0], place));
}

function resolveCast(syntax: ast.Call, place: Place): Expression {
  checkArgumentCount(syntax, 2);
  const { conventions, isStandard, settings } = place.scope;
  const [operand, target] = syntax.args;
  if (target.kind === "type") suggestType([operand], place.scope, () => typeFromSyntax(target, conventions.semantics));
  const value = exactOperand(syntax, resolveExpression(operand, place));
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
    // `_CAST` gives exactly the type that it names.
    const isExact = syntax.name.toLowerCase() === "_cast";
    const keepsNulls = value.type.nullable && !isExact && (settings.cast_keep_nullable ?? isStandard);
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
  ["getsubcolumn", resolveSubcolumnCall],
  ["grouping", (syntax, place) => resolveGroupingCall(syntax, place)],
  ["grouping_id", (syntax, place) => resolveGroupingCall(syntax, place)],
  ["arrayjoin", (syntax, place) => resolveUnnestCall(syntax, false, place)],
  ["unnest", (syntax, place) => resolveUnnestCall(syntax, true, place)],
]);

function checkIsPlain({ name, parameters, distinct, filter, orderBy, withinGroup, nulls, span }: ast.Call): void {
  if (parameters && !scalarFunctions.find(name))
    fail("UNKNOWN_FUNCTION", `Unknown aggregate function ${name}`, { span });
  if (parameters) fail("FUNCTION_CANNOT_HAVE_PARAMETERS", `Function ${name} takes one list of arguments`, { span });
  if (distinct || filter || orderBy || withinGroup || nulls) {
    fail("UNKNOWN_AGGREGATE_FUNCTION", `There is no aggregate function ${name}`, { span });
  }
}

/** A call of a lambda that the query or CREATE FUNCTION has named, if it is one. */
function resolveDefined(syntax: ast.Call, place: Place): Expression | undefined {
  const own = namedLambda(syntax.name, place.scope);
  if (own) return resolveNamedCall(syntax, own, place);
  const stored = scalarFunctions.find(syntax.name)
    ? undefined
    : place.scope.analysis.environment.userFunction(syntax.name);
  return stored?.syntax.kind === "lambda" ? resolveNamedCall(syntax, stored.syntax, place, stored.settings) : undefined;
}

/** ClickHouse lets the branch that a constant condition rules out name what is not there. */
function resolveLenientIf({ name, args, span }: ast.Call, place: Place): Expression {
  const { scope } = place;
  const { size } = scope.analysis;
  try {
    return applyFunction(name, resolveAlike(args, place), scope, span);
  } catch (error) {
    if (!(error instanceof GlasshouseError && error.codeName === "UNKNOWN_IDENTIFIER") || args.length !== 3)
      throw error;
    scope.analysis.expand(scope.analysis.size - size, span);
    const condition = knownValue(resolveCondition(args[0], place), scope, span);
    if (!condition) throw error;
    return resolveExpression(args[condition.value ? 1 : 2], place);
  }
}

function resolveOrdinary(syntax: ast.Call, place: Place): Expression {
  const { name, args, span } = syntax;
  if (name === "if" && !place.scope.isStandard) return resolveLenientIf(syntax, place);
  const resolveArguments = syntax.syntax || TAKE_ALIKE.test(name) ? resolveAlike : resolveList;
  const operands = resolveArguments(args, place);
  const value = applyFunction(name, operands, place.scope, span);
  const isNamed = name === "tuple" && place.scope.settings.enable_named_columns_in_function_tuple;
  if (isNamed) return withElementNames(value, args, place.scope);
  const { analysis, conventions } = place.scope;
  return analysis.environment.generalize?.call(syntax, operands, value, conventions) ?? value;
}

export function resolveCall(written: ast.Call, place: Place): Expression {
  const syntax = withoutWithinGroup(written);
  const { name, args, over, span } = syntax;
  if (over) return resolveWindowCall(syntax, over, place);
  if (!syntax.syntax) {
    if (isAggregate(name)) return resolveAggregateCall(syntax, place);
    if (isWindowFunction(name)) fail("BAD_ARGUMENTS", `The window function ${name} needs an OVER clause`, { span });
  }
  checkIsPlain(syntax);
  const special = specialForms.get(name.toLowerCase()) ?? connectionFunctions.get(name.toLowerCase());
  if (special) return special(syntax, place);
  const composed = resolveStandardOperator(syntax, place);
  if (composed) return composed;
  if (syntax.syntax) return compareRows(syntax, place) ?? resolveOrdinary(syntax, place);
  const defined = resolveDefined(syntax, place);
  if (defined) return defined;
  if (isDictionaryFunction(name) && args.length > 0 && scalarFunctions.find(name))
    return resolveDictionaryCall(syntax, place);
  for (const [position, argument] of args.entries()) {
    const lambda = lambdaIn(argument, place);
    if (lambda) return resolveHigherOrder(syntax, position, lambda, place);
  }
  return resolveOrdinary(syntax, place);
}
