import { fail } from "../common/errors.js";
import { weakMemo } from "../common/memo.js";
import type { Conventions } from "../common/settings.js";
import type { Argument, ScalarBinding, ScalarFunction } from "../functions/definition.js";
import { scalarFunctions } from "../functions/scalar/index.js";
import type { DataType } from "../types/data-type.js";
import { type Call, type Expression, someNode } from "./expression.js";

export type BoundCall = Readonly<{ definition: ScalarFunction; binding: ScalarBinding; propagatesNulls: boolean }>;

export function argumentOf(expression: Expression): Argument {
  return { type: expression.type, constant: expression.kind === "constant" ? expression.value : undefined };
}

function checkArity({ name, arity }: ScalarFunction, given: number): void {
  const [least, most] = typeof arity === "number" ? [arity, arity] : arity;
  if (given >= least && given <= most) return;
  const wanted = least === most ? least : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  const noun = wanted === 1 ? "argument" : "arguments";
  fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Function ${name} takes ${wanted} ${noun}, but got ${given}`);
}

export function bind(
  name: string,
  args: readonly Expression[],
  conventions: Conventions,
  target?: DataType,
): BoundCall {
  const definition = scalarFunctions.get(name);
  checkArity(definition, args.length);
  const propagatesNulls = definition.traits?.nulls !== "custom" && !definition.traits?.control;
  // The literal NULL fits any parameter, so no definition has to allow for it.
  const nullLiteral = propagatesNulls && args.find(({ type }) => type.kind === "Nothing" && type.nullable);
  const binding = nullLiteral
    ? { type: nullLiteral.type, constant: null }
    : definition.bind({ name: definition.name, args: args.map(argumentOf), conventions, target });
  return { definition, binding, propagatesNulls };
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
