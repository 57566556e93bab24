import { fail } from "../common/errors.js";
import { weakMemo } from "../common/memo.js";
import type { Conventions } from "../common/settings.js";
import type { Argument, ScalarBinding, ScalarFunction } from "../functions/definition.js";
import { scalarFunctions } from "../functions/scalar/index.js";
import { type DataType, types } from "../types/data-type.js";
import { composerFor } from "./compose.js";
import { type Call, type Expression, someNode } from "./expression.js";

export type BoundCall = Readonly<{ definition: ScalarFunction; binding: ScalarBinding; propagatesNulls: boolean }>;

/** Functions see only the fields of `Argument`. */
type Handle = Argument & Readonly<{ expression: Expression }>;

export function argumentOf(expression: Expression): Handle {
  const { type, kind } = expression;
  return {
    type,
    constant: kind === "constant" ? expression.value : undefined,
    dictionary: kind === "constant" ? expression.dictionary : undefined,
    isLambda: kind === "lambda",
    expression,
  };
}

export const expressionOf = (argument: Argument): Expression => (argument as Handle).expression;

function checkArity({ name, arity }: ScalarFunction, given: number): void {
  const [least, most] = typeof arity === "number" ? [arity, arity] : arity;
  if (given >= least && given <= most) return;
  const wanted = least === most ? least : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  const noun = wanted === 1 ? "argument" : "arguments";
  fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Function ${name} takes ${wanted} ${noun}, but got ${given}`);
}

function checkTakesLambda(definition: ScalarFunction): asserts definition is Required<ScalarFunction> {
  if (!definition.lambda) fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function ${definition.name} does not take a lambda`);
}

/** The types of the `count` parameters of a lambda that is passed to a function along with `others`. */
export function lambdaParameterTypes(
  name: string,
  others: readonly Expression[],
  count: number,
  conventions: Conventions,
): DataType[] {
  const definition: ScalarFunction = scalarFunctions.get(name);
  checkTakesLambda(definition);
  checkArity(definition, others.length + 1);
  if (others.some(isNullLiteral)) return new Array(count).fill(types.Null);
  const site = { name: definition.name, args: others.map(argumentOf), conventions, compose: composerFor(conventions) };
  const parameters = definition.lambda(site, count);
  if (parameters.length !== count) {
    const message = `The lambda of ${definition.name} must have ${parameters.length} parameters here, not ${count}`;
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", message);
  }
  return parameters;
}

const isNullLiteral = ({ kind, type }: Expression): boolean =>
  kind !== "lambda" && type.kind === "Nothing" && type.nullable;

export function bind(
  name: string,
  args: readonly Expression[],
  conventions: Conventions,
  target?: DataType,
): BoundCall {
  const definition: ScalarFunction = scalarFunctions.get(name);
  checkArity(definition, args.length);
  if (args.some(({ kind }) => kind === "lambda")) checkTakesLambda(definition);
  const propagatesNulls = definition.traits?.nulls !== "custom" && !definition.traits?.control;
  // The literal NULL fits any parameter, so no definition has to allow for it.
  if (propagatesNulls && args.some(isNullLiteral)) {
    return { definition, binding: { type: types.Null, constant: null }, propagatesNulls };
  }
  // An element of the empty array has no value to compute with.
  if (propagatesNulls && args.some(({ kind, type }) => kind !== "lambda" && type.kind === "Nothing")) {
    return { definition, binding: { type: types.Nothing, constant: 0 }, propagatesNulls };
  }
  const compose = composerFor(conventions);
  const binding = definition.bind({ name: definition.name, args: args.map(argumentOf), conventions, compose, target });
  if (!binding.equivalent) return { definition, binding, propagatesNulls };
  const mayFail = canFail(expressionOf(binding.equivalent));
  return { definition, binding: { ...binding, canFail: mayFail, costly: true }, propagatesNulls: false };
}

const boundCalls = weakMemo<Call, BoundCall>();

export function rememberBinding(call: Call, bound: BoundCall): void {
  boundCalls.set(call, bound);
}

/** The implementation behind a call. Calls are plain data, so each thread finds it again by name. */
export function bindingOf(call: Call): BoundCall {
  let bound = boundCalls.get(call);
  if (!bound) {
    bound = bind(call.name, call.args, call.conventions, call.type);
    boundCalls.set(call, bound);
  }
  return bound;
}

function someCall(expression: Expression, test: (bound: BoundCall) => boolean | undefined): boolean {
  return someNode(expression, (node) => node.kind === "call" && Boolean(test(bindingOf(node))));
}

export const canFail = (expression: Expression): boolean => someCall(expression, ({ binding }) => binding.canFail);

export const isDeterministic = (expression: Expression): boolean =>
  !someCall(expression, ({ definition }) => definition.traits?.deterministic === false);

export const isBlocking = (expression: Expression): boolean =>
  someCall(expression, ({ definition }) => definition.traits?.blocking);
