import { reference } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { groupKeysOf } from "../aggregates.js";
import { outputColumns } from "../columns.js";
import type { Plan, SetOperationStep } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { numbered } from "../steps.js";

function distinct(input: Plan, { ids }: RuleContext): Plan {
  const columns = [...new Map(outputColumns(input).map((column) => [column.id, column])).values()];
  return { kind: "aggregate", inputs: [input], keys: groupKeysOf(columns, ids), calls: [], span: input.span };
}

function setOperation(step: SetOperationStep, context: RuleContext): Plan {
  const [left, right] = step.inputs.map((input, side) => {
    const columns = new Map(outputColumns(input).map((column) => [column.id, column]));
    const row = step.sources[side].map((id, i): Expression => reference(columns.get(id) ?? step.columns[i]));
    if (!step.all) return { plan: input, row };
    // The n-th copy of a row on one side matches only the n-th on the other.
    const plan = numbered(input, "row_number", row, [], context);
    return { plan, row: [...row, reference(plan.calls[0].column)] };
  });
  const keys = left.row.map((value, i) => ({ left: value, right: right.row[i], nullSafe: true }));
  const type = step.operator === "intersect" ? "semi" : "anti";
  const join: Plan = { kind: "join", type, inputs: [left.plan, right.plan], keys, span: step.span };
  const items = step.columns.map((column, i) => ({ column, expression: left.row[i] }));
  const result: Plan = { kind: "project", inputs: [join], items, span: step.span };
  return step.all ? result : distinct(result, context);
}

export const lowerSetOperations = defineStepRule({
  name: "lower_set_operations",
  summary: "DISTINCT is a grouping, INTERSECT a semi join and EXCEPT an anti join.",
  required: true,
  on: ["distinct", "setOperation"],
  rewrite: (step, context) =>
    step.kind === "distinct" ? distinct(step.inputs[0], context) : setOperation(step, context),
});
