import { canFail, isDeterministic } from "../../expressions/binding.js";
import {
  type ColumnId,
  type ColumnReference,
  type Expression,
  expressionKey,
  isCall,
  someNode,
} from "../../expressions/expression.js";
import { sameBareType } from "../../types/data-type.js";
import { fillsLeft, fillsRight, outputIds } from "../columns.js";
import { asComparison, columnsRead, conjuncts, isColumn, withoutRepeats } from "../conditions.js";
import { equalColumnsOf, equalsOf, sourceOf } from "../lineage.js";
import type { Plan } from "../plan.js";
import { dropsUnmatched, pushFilters } from "../push-filters.js";
import { defineRule, type RuleContext } from "../rule.js";
import { replaceNodes } from "../substitute.js";
import { mapInputs } from "../traverse.js";

/** Conditions on one column that hold for column `id` in every row of the plan. They may name another column. */
function knownOf(plan: Plan, id: ColumnId | undefined): Expression[] {
  if (id === undefined) return [];
  const among = (conditions: readonly Expression[]): Expression[] =>
    conditions.filter((condition) => columnsRead(condition).length === 1 && columnsRead(condition)[0] === id);
  switch (plan.kind) {
    case "scan":
      return among(plan.filters);
    case "filter":
      return [...among(conjuncts(plan.condition)), ...knownOf(plan.inputs[0], id)];
    case "project":
      return knownOf(plan.inputs[0], sourceOf(plan.items, id));
    case "aggregate":
      return plan.grouping ? [] : knownOf(plan.inputs[0], sourceOf(plan.keys, id));
    case "sort":
    case "limit":
    case "window":
      return knownOf(plan.inputs[0], id);
    case "join":
      return equalsOf(plan, id).flatMap((equal) => {
        const side = outputIds(plan.inputs[0]).has(equal) ? 0 : 1;
        return (side === 0 ? fillsLeft : fillsRight)(plan.type) ? [] : knownOf(plan.inputs[side], equal);
      });
    default:
      return [];
  }
}

/** The condition said of another column. Only a plain comparison means the same for integers of another type. */
function restated(condition: Expression, column: ColumnReference): Expression[] {
  if (isCall(condition, "isNotNull") || !isDeterministic(condition) || canFail(condition)) return [];
  const changesType = someNode(condition, (node) => isColumn(node) && !sameBareType(node.type, column.type));
  if (changesType && asComparison(condition)?.subject.kind !== "column") return [];
  return [replaceNodes(condition, (node) => (isColumn(node) ? column : undefined))];
}

const knownAs = (plan: Plan, id: ColumnId, column: ColumnReference): Expression[] =>
  knownOf(plan, id).flatMap((condition) => restated(condition, column));

function carry(plan: Plan, context: RuleContext): Plan {
  if (plan.kind !== "join") return mapInputs(plan, (input) => carry(input, context));
  const pairs = equalColumnsOf(plan);
  return mapInputs(plan, (input, side) => {
    if (!dropsUnmatched(plan.type)[side]) return carry(input, context);
    const other = plan.inputs[1 - side];
    const carried = pairs.flatMap(([a, b]) => {
      const [near, far] = outputIds(input).has(a.id) ? [a, b] : [b, a];
      if (!outputIds(input).has(near.id) || !outputIds(other).has(far.id)) return [];
      const offered = knownAs(other, far.id, near);
      if (offered.length === 0) return [];
      const present = new Set(knownAs(input, near.id, near).map(expressionKey));
      return offered.filter((condition) => !present.has(expressionKey(condition)));
    });
    return carry(pushFilters(input, withoutRepeats(carried), context), context);
  });
}

export const carryFiltersAcrossJoins = defineRule({
  name: "carry_filters_across_joins",
  summary: "Where a join has a = b, a condition on a also filters b.",
  on: ["join"],
  apply: carry,
});
