import { canFail, isDeterministic } from "../../expressions/binding.js";
import { allOf, anyOf, reference } from "../../expressions/build.js";
import { conjunctsOf, type Expression } from "../../expressions/expression.js";
import { columnsRead, conjuncts, withoutRepeats } from "../conditions.js";
import { impliedBy } from "../logic.js";
import type { CteScanStep, Plan } from "../plan.js";
import { pushFilters } from "../push-filters.js";
import { defineRule, type RuleContext } from "../rule.js";
import { scansOf } from "../steps.js";
import { substitute } from "../substitute.js";
import { forEachStep, mapInputs, withInputs } from "../traverse.js";

/** What a reader requires of the rows, in the columns of the table's definition. */
function requiredBy(scan: CteScanStep, condition: Expression): Expression[] {
  const sources = new Map(scan.columns.map((column, i) => [column.id, reference({ ...column, id: scan.sources[i] })]));
  return conjuncts(condition)
    .filter((part) => isDeterministic(part) && !canFail(part))
    .map((part) => substitute(part, sources));
}

function visit(plan: Plan, context: RuleContext): Plan {
  if (plan.kind !== "cte") return mapInputs(plan, (input) => visit(input, context));
  // Later tables go first, since filtering one filters its scans of earlier ones.
  const body = visit(plan.inputs[1], context);
  const requirements: Expression[] = [];
  forEachStep(body, (step) => {
    if (step.kind !== "filter" || step.inputs[0].kind !== "cteScan" || step.inputs[0].id !== plan.id) return;
    const required = requiredBy(step.inputs[0], step.condition);
    if (required.length > 0) requirements.push(allOf(required, context.conventions));
  });
  let [definition] = plan.inputs;
  if (requirements.length === scansOf(plan.id, body).length) {
    const wanted = anyOf(withoutRepeats(requirements), context.conventions);
    // A condition on one column goes further down than the whole, and the readers still apply their own.
    const conditions = columnsRead(wanted).flatMap((id) => impliedBy(wanted, new Set([id]), context.conventions));
    definition = pushFilters(definition, conditions.length > 0 ? conditions : conjunctsOf(wanted), context);
  } else if (requirements.length > 0) context.decline(`some readers of ${plan.name} need all its rows`, plan.span);
  return withInputs(plan, [visit(definition, context), body]);
}

export const filterCommonTables = defineRule({
  name: "filter_common_tables",
  summary: "A common table holds only the rows that the filter of some reader lets through.",
  on: ["cte"],
  apply: visit,
});
