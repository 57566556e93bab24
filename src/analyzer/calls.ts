/** Calls of scalar functions, and the forms that look like calls but are the analyzer's own. */
import { asGlasshouseError, fail, GlasshouseError, type Span } from "../common/errors.js";
import { bindingOf } from "../expressions/binding.js";
import { call, cast } from "../expressions/build.js";
import type { Call, Expression } from "../expressions/expression.js";
import { foldNode } from "../expressions/fold.js";
import { isAggregate } from "../functions/aggregate/index.js";
import type * as ast from "../sql/ast.js";
import { typeName, withNullable } from "../types/data-type.js";
import { typeFromSyntax, typeFromText } from "../types/from-syntax.js";
import { resolveAggregateCall } from "./aggregates.js";
import { hasParameters, resolveConstant, resolveExpression, resolveList, withParameterValues } from "./expressions.js";
import { resolveMembership } from "./membership.js";
import type { Place, Scope } from "./scope.js";
import { resolveExists } from "./subqueries.js";

/** Some functions need an argument's value to know their type. A parameter there is replaced by its value. */
function bindCall(name: string, args: readonly Expression[], scope: Scope, span: Span | undefined): Call {
  try {
    return call(name, args, scope.conventions, span);
  } catch (error) {
    if (!(error instanceof GlasshouseError) || !args.some(hasParameters)) throw error;
    const values = args.map((arg) => withParameterValues(arg, scope));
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
  const { conventions, isStandard } = place.scope;
  const [operand, target] = syntax.args;
  const value = resolveExpression(operand, place);
  const text = target.kind === "type" ? "" : resolveConstant(target, { ...place, clause: "the type of a cast" }).value;
  if (typeof text !== "string") fail("ILLEGAL_TYPE_OF_ARGUMENT", "The type of a cast must be a string", target);
  try {
    const type =
      target.kind === "type"
        ? typeFromSyntax(target, conventions.semantics)
        : typeFromText(text, conventions.semantics);
    if (!isStandard && value.type.kind === "Nothing" && value.type.nullable && !type.nullable) {
      fail("CANNOT_CONVERT_TYPE", `Cannot convert NULL to ${typeName(type)}, which does not allow it`, syntax);
    }
    return cast(
      value,
      withNullable(type, type.nullable || (isStandard && value.type.nullable)),
      conventions,
      syntax.span,
    );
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

const membership =
  (negated: boolean): SpecialForm =>
  (syntax, place) =>
    resolveMembership(syntax, negated, place);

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
]);

function checkIsPlain({ name, parameters, distinct, filter, orderBy, withinGroup, nulls, span }: ast.Call): void {
  if (parameters) fail("FUNCTION_CANNOT_HAVE_PARAMETERS", `Function ${name} takes one list of arguments`, { span });
  if (distinct || filter || orderBy || withinGroup || nulls) {
    fail("UNKNOWN_AGGREGATE_FUNCTION", `There is no aggregate function ${name}`, { span });
  }
}

export function resolveCall(syntax: ast.Call, place: Place): Expression {
  const { name, args, span } = syntax;
  if (syntax.over) fail("NOT_IMPLEMENTED", "Window functions are not supported", { span });
  if (!syntax.syntax && isAggregate(name)) return resolveAggregateCall(syntax, place);
  checkIsPlain(syntax);
  const special = specialForms.get(name.toLowerCase());
  return special ? special(syntax, place) : applyFunction(name, resolveList(args, place), place.scope, span);
}
