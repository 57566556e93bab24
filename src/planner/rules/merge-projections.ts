import { isBlocking, isDeterministic } from "../../expressions/binding.js";
import type { Expression } from "../../expressions/expression.js";
import { isLargerThan } from "../conditions.js";
import { defineStepRule } from "../rule.js";
import { definitionsOf, substitute } from "../substitute.js";
import { expressionsOf, mapExpressions, withInputs } from "../traverse.js";

/** Layers that each use a column twice double in size with every merge. */
const LARGEST_MERGED_EXPRESSION = 300;

export const mergeProjections = defineStepRule({
  name: "merge_projections",
  summary: "Expressions are computed in the step that uses them, so that one kernel does all and shares their parts.",
  on: ["project", "aggregate"],
  rewrite(step, context) {
    const [input] = step.inputs;
    if (input.kind !== "project") return step;
    const unstable = input.items.find(({ expression }) => !isDeterministic(expression) || isBlocking(expression));
    if (unstable) {
      context.decline("it must run exactly once for each row", unstable.expression);
      return step;
    }
    const definitions = definitionsOf(input.items);
    const merged = mapExpressions(step, (expression) => substitute(expression, definitions));
    const before = expressionsOf(step);
    const grewTooLarge = (expression: Expression, i: number): boolean =>
      before[i].kind === "call" && expression !== before[i] && isLargerThan(expression, LARGEST_MERGED_EXPRESSION);
    return expressionsOf(merged).some(grewTooLarge) ? step : withInputs(merged, input.inputs);
  },
});
