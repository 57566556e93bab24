import type { ColumnId } from "../../expressions/expression.js";
import { outputColumns } from "../columns.js";
import { hasAtMostOneMatch } from "../dependencies.js";
import type { Plan } from "../plan.js";
import { prune } from "../prune.js";
import { defineRule } from "../rule.js";

function reduced(step: Plan, wanted: ReadonlySet<ColumnId>): Plan {
  if (step.kind !== "join" || step.any || step.asof) return step;
  if (step.mark) return wanted.has(step.mark.column.id) ? step : step.inputs[0];
  const side = step.type === "right" ? 0 : 1;
  const applies = step.type === "inner" || step.type === "left" || step.type === "right";
  if (!applies || outputColumns(step.inputs[side]).some(({ id }) => wanted.has(id))) return step;
  if (!hasAtMostOneMatch(step, side)) return step;
  return step.type === "inner" ? { ...step, type: "semi" } : step.inputs[1 - side];
}

export const reduceUnreadJoins = defineRule({
  name: "reduce_unread_joins",
  summary:
    "If nothing reads the unique side of a join, a left join is dropped and an inner join only tests for a match.",
  on: ["join"],
  apply(plan) {
    let hasReduced = false;
    const simplify: typeof reduced = (step, wanted) => {
      const simpler = reduced(step, wanted);
      hasReduced ||= simpler !== step;
      return simpler;
    };
    const pruned = prune(plan, { simplify });
    return hasReduced ? pruned : plan;
  },
});
