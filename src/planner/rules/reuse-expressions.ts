import { bindingOf, canFail } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { type Call, type Expression, sameExpression, someNode } from "../../expressions/expression.js";
import { passThrough } from "../columns.js";
import { withFilter } from "../conditions.js";
import { COSTLY_CALL, expressionCost } from "../estimates/costs.js";
import { tableProfile } from "../estimates/estimator.js";
import { selectivity } from "../estimates/selectivity.js";
import type { Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { replaceNodes } from "../substitute.js";
import { expressionsOf, mapExpressions, withInputs } from "../traverse.js";

/** If the condition keeps fewer rows, computing the expression again for those costs less than leaving the scan. */
const LEAST_SHARE_KEPT = 0.2;

/** The largest costly part of a condition that runs on all its rows, and that one of `later` computes too. */
function sharedPart(node: Expression, later: readonly Expression[]): Call | undefined {
  if (node.kind !== "call" || expressionCost(node) < COSTLY_CALL) return undefined;
  if (later.some((expression) => someNode(expression, (part) => sameExpression(part, node)))) return node;
  const alwaysRun = bindingOf(node).definition.traits?.control ? node.args.slice(0, 1) : node.args;
  return alwaysRun.map((arg) => sharedPart(arg, later)).find(Boolean);
}

export const reuseExpressions = defineStepRule({
  name: "reuse_expressions",
  summary: "A costly expression that a condition and the step after it both use is computed once.",
  on: ["project", "aggregate"],
  rewrite(step, { ids, conventions }) {
    const [scan] = step.inputs;
    if (scan.kind !== "scan") return step;
    for (const [position, condition] of scan.filters.entries()) {
      const shared = sharedPart(condition, expressionsOf(step));
      // The condition moves behind the others, so it must not be the guard of one.
      if (!shared || scan.filters.slice(position + 1).some(canFail)) continue;
      if (selectivity(condition, tableProfile(scan)) < LEAST_SHARE_KEPT) continue;
      const column = ids.column(`${shared.name}(…)`, shared.type);
      const reuse = (expression: Expression): Expression =>
        replaceNodes(expression, (node) => (sameExpression(node, shared) ? reference(column, node.span) : undefined));
      const computed: Plan = {
        kind: "project",
        inputs: [{ ...scan, filters: scan.filters.toSpliced(position, 1) }],
        items: [...scan.columns.map(passThrough), { column, expression: shared }],
        span: shared.span,
      };
      return withInputs(mapExpressions(step, reuse), [withFilter(computed, [reuse(condition)], conventions)]);
    }
    return step;
  },
});
