import { GlasshouseError } from "../common/errors.js";
import type { Value } from "../types/value.js";
import { bindingOf, isDeterministic } from "./binding.js";
import { evaluateOnce } from "./evaluator.js";
import { columnsOf, type Expression, rewriteExpression, someNode } from "./expression.js";

/** Constants lie on the JavaScript heap, outside any query's limit. A call that gives more is run with the query. */
const MOST_FOLDED_BYTES = 64 * 2 ** 20;
const MOST_CONSTANT_BYTES = 512 * 2 ** 20;

/** The value of an expression that reads no column, computed by the same code that would run on rows. */
export function evaluateConstant(expression: Expression): Value {
  return expression.kind === "constant" ? expression.value : evaluateOnce(expression, MOST_CONSTANT_BYTES);
}

function isKnown(argument: Expression): boolean {
  if (argument.kind !== "lambda") return argument.kind === "constant";
  const readsNothing = columnsOf(argument).size === 0 && !someNode(argument, ({ kind }) => kind === "parameter");
  return readsNothing && isDeterministic(argument);
}

/**
 * Turns a call whose arguments are constants into a constant. A call that fails is left as it is: no row may ever
 * reach it, and if one does, it fails then.
 */
export function foldNode(node: Expression): Expression {
  if (node.kind !== "call") return node;
  const { definition, binding } = bindingOf(node);
  const { type, span } = node;
  if (binding.constant !== undefined) return { kind: "constant", type, span, value: binding.constant };
  if (definition.traits?.deterministic === false || !node.args.every(isKnown)) return node;
  try {
    return { kind: "constant", type, span, value: evaluateOnce(node, MOST_FOLDED_BYTES) };
  } catch (error) {
    if (error instanceof GlasshouseError && error.codeName !== "LOGICAL_ERROR") return node;
    throw error;
  }
}

export const foldConstants = (expression: Expression): Expression => rewriteExpression(expression, foldNode);
