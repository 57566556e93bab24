import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { copyPlan } from "../copy.js";
import { COSTLY_CALL, expressionCost } from "../estimates/costs.js";
import type { CteStep, Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { projected, scansOf } from "../steps.js";
import { expressionsOf, rewriteUp, someStep } from "../traverse.js";

/** Whether running it again gives the same rows, for about what it costs to read them back. */
export function isCheapToRepeat(plan: Plan): boolean {
  const isCheap = expressionsOf(plan).every((one) => isDeterministic(one) && expressionCost(one) < COSTLY_CALL);
  if (plan.kind === "scan") return isCheap && plan.table.fetch !== undefined;
  const streams = ["filter", "project", "values", "cteScan"].includes(plan.kind);
  return isCheap && streams && plan.inputs.every(isCheapToRepeat);
}

const isReadInEachRound = ({ id, inputs }: CteStep): boolean =>
  someStep(inputs[1], (step) => step.kind === "recursiveCte" && scansOf(id, step.inputs[1]).length > 0);

export const inlineCommonTables = defineStepRule({
  name: "inline_common_tables",
  summary: "A common table that is read once, or is cheap to compute, is planned as part of what reads it.",
  on: ["cte"],
  rewrite(cte, { ids, decline }) {
    const [definition, body] = cte.inputs;
    const reads = scansOf(cte.id, body).length;
    if (reads === 0) return body;
    if (cte.materialized) return cte;
    if ((reads > 1 || isReadInEachRound(cte)) && !isCheapToRepeat(definition)) {
      decline(`${cte.name} is read more than once, so it is computed once and kept`, cte.span);
      return cte;
    }
    return rewriteUp(body, (scan) => {
      if (scan.kind !== "cteScan" || scan.id !== cte.id) return scan;
      const { plan, idOf } = copyPlan(definition, ids);
      const items = scan.columns.map((column, i) => ({
        column,
        expression: reference({ ...column, id: idOf(scan.sources[i]) }),
      }));
      return projected(plan, items);
    });
  },
});
