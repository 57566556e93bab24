import type { Expression } from "../../expressions/expression.js";
import { foldNode } from "../../expressions/fold.js";
import { defineRule } from "../rule.js";
import { withArguments } from "../substitute.js";
import { mapExpressions, mapSame, rewriteUp } from "../traverse.js";

function fold(node: Expression): Expression {
  if (node.kind !== "call") return node;
  const args = mapSame(node.args, fold);
  return args === node.args ? foldNode(node) : withArguments(node, args);
}

export const foldConstants = defineRule({
  name: "fold_constants",
  summary: "An expression that reads no column is computed once, while planning.",
  apply: (plan) => rewriteUp(plan, (step) => mapExpressions(step, fold)),
});
