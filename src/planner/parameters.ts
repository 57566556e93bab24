import { constant } from "../expressions/build.js";
import type { Expression, Parameter } from "../expressions/expression.js";
import type { Value } from "../types/value.js";
import type { Plan } from "./plan.js";
import { replaceNodes } from "./substitute.js";
import { mapExpressions, rewriteUp } from "./traverse.js";

/** Turns each parameter into a constant, and folds what that allows. `lookUp` gives a value of the parameter's type. */
export function withParameters(plan: Plan, lookUp: (parameter: Parameter) => Value): Plan {
  const bind = (node: Expression): Expression | undefined =>
    node.kind === "parameter" ? constant(node.type, lookUp(node), node.span) : undefined;
  return rewriteUp(plan, (step) => mapExpressions(step, (expression) => replaceNodes(expression, bind)));
}
