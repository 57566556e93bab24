import { constant } from "../expressions/build.js";
import { type Expression, type Parameter, rewriteExpression } from "../expressions/expression.js";
import { foldNode } from "../expressions/fold.js";
import type { Value } from "../types/value.js";
import type { Plan } from "./plan.js";
import { mapExpressions, rewriteUp } from "./traverse.js";

/** Turns each parameter into a constant, and folds what that allows. `lookUp` gives a value of the parameter's type. */
export function withParameters(plan: Plan, lookUp: (parameter: Parameter) => Value): Plan {
  const bind = (expression: Expression): Expression => {
    let found = false;
    return rewriteExpression(expression, (node) => {
      if (node.kind !== "parameter") return found ? foldNode(node) : node;
      found = true;
      return constant(node.type, lookUp(node), node.span);
    });
  };
  return rewriteUp(plan, (step) => mapExpressions(step, bind));
}
