import { FALSE, TRUE } from "../../expressions/build.js";
import { type ColumnId, type Expression, isCall } from "../../expressions/expression.js";
import { conjoin, conjuncts, withFilter } from "../conditions.js";
import { isNeverNull } from "../nulls.js";
import type { DependentJoinStep, JoinStep, Plan } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { extend } from "../steps.js";

/** What the condition requires the mark to be, if that is all it says. */
function requiredMark(condition: Expression, mark: ColumnId): boolean | undefined {
  if (condition.kind === "column") return condition.id === mark || undefined;
  if (isCall(condition, "CAST") && ["Bool", "Int"].includes(condition.type.kind)) {
    return requiredMark(condition.args[0], mark);
  }
  const operand = isCall(condition, "not") ? requiredMark(condition.args[0], mark) : undefined;
  return operand === undefined ? undefined : !operand;
}

function filtering(join: JoinStep | DependentJoinStep, wanted: boolean, context: RuleContext): Plan | undefined {
  const { mark, ...fields } = join;
  if (!mark) return undefined;
  if (!wanted && mark.test && !isNeverNull(mark.test, ...join.inputs)) {
    context.decline("a NULL on either side of NOT IN or ALL changes the answer, and there may be one", mark.test);
    return undefined;
  }
  const condition = conjoin([...conjuncts(join.condition), ...conjuncts(mark.test)], context.conventions);
  const rows: Plan = { ...fields, type: wanted ? "semi" : "anti", condition };
  return extend(rows, [{ column: mark.column, expression: wanted ? TRUE : FALSE }]);
}

export const marksToSemiJoins = defineStepRule({
  name: "marks_to_semi_joins",
  summary: "EXISTS or IN that only filters is a semi join, and NOT EXISTS an anti join.",
  on: ["filter"],
  rewrite(filter, context) {
    const [join] = filter.inputs;
    if ((join.kind !== "join" && join.kind !== "dependentJoin") || !join.mark) return filter;
    const conditions = conjuncts(filter.condition);
    for (const [i, condition] of conditions.entries()) {
      const wanted = requiredMark(condition, join.mark.column.id);
      const rows = wanted === undefined ? undefined : filtering(join, wanted, context);
      if (rows) return withFilter(rows, conditions.toSpliced(i, 1), context.conventions);
    }
    return filter;
  },
});
