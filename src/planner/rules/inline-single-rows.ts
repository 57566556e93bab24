import type { Expression } from "../../expressions/expression.js";
import { conjuncts, isConstant, withFilter } from "../conditions.js";
import type { Computed, Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { extend } from "../steps.js";
import { definitionsOf, substitute } from "../substitute.js";

const isKnown = (expression: Expression): boolean => isConstant(expression) || expression.kind === "parameter";

/** The plan's columns, if it gives one row that is known before it runs. */
function onlyRow(plan: Plan): readonly Computed[] | undefined {
  let items: readonly Computed[] | undefined;
  if (plan.kind === "values" && plan.rows.length === 1) {
    items = plan.columns.map((column, i) => ({ column, expression: plan.rows[0][i] }));
  } else if (plan.kind === "project") {
    const below = onlyRow(plan.inputs[0]);
    const definitions = below && definitionsOf(below);
    items =
      definitions && plan.items.map((item) => ({ ...item, expression: substitute(item.expression, definitions) }));
  }
  return items?.every(({ expression }) => isKnown(expression)) ? items : undefined;
}

export const inlineSingleRows = defineStepRule({
  name: "inline_single_rows",
  summary: "A subquery of one known row becomes constants, which an index can be searched for.",
  on: ["join"],
  rewrite(join, { conventions }) {
    if (join.type !== "inner" || join.any || join.asof || join.keys.length > 0) return join;
    for (const side of [1, 0]) {
      const row = onlyRow(join.inputs[side]);
      if (row) return withFilter(extend(join.inputs[1 - side], row), conjuncts(join.condition), conventions);
    }
    return join;
  },
});
