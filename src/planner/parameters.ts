import { constant } from "../expressions/build.js";
import type { Expression, Parameter } from "../expressions/expression.js";
import type { Value } from "../types/value.js";
import type { Plan } from "./plan.js";
import { replaceNodes } from "./substitute.js";
import { mapExpressions, rewriteUp } from "./traverse.js";

/** Gives a value of the parameter's type. */
export type ParameterValues = (parameter: Parameter) => Value;

/** Turns each parameter into a constant, and folds what that allows. */
export const bindParameters = (expression: Expression, lookUp: ParameterValues): Expression =>
  replaceNodes(expression, (node) =>
    node.kind === "parameter" ? constant(node.type, lookUp(node), node.span) : undefined,
  );

export const withParameters = (plan: Plan, lookUp: ParameterValues): Plan =>
  rewriteUp(plan, (step) => mapExpressions(step, (expression) => bindParameters(expression, lookUp)));
