import { bindingOf } from "../expressions/binding.js";
import type { ColumnId, Expression } from "../expressions/expression.js";
import { isNested } from "../types/data-type.js";
import { fillsLeft, fillsRight, outputIds } from "./columns.js";
import { conjuncts, rejectsNulls } from "./conditions.js";
import type { Computed, Plan } from "./plan.js";

function columnIsNeverNull(plan: Plan, id: ColumnId): boolean {
  const isRejected = (conditions: readonly Expression[]): boolean =>
    conditions.some((condition) => rejectsNulls(condition, new Set([id])));
  const isDefinedSo = (items: readonly Computed[], input: Plan): boolean =>
    items.some(({ column, expression }) => column.id === id && isNeverNull(expression, input));
  switch (plan.kind) {
    case "scan": {
      const column = plan.columns.find((own) => own.id === id);
      if (!column) return false;
      const known = plan.table.statistics().column(column.name);
      return !column.type.nullable || (known?.exact && known.nulls === 0) || known?.unique || isRejected(plan.filters);
    }
    case "filter":
      return isRejected(conjuncts(plan.condition)) || columnIsNeverNull(plan.inputs[0], id);
    case "project":
      return isDefinedSo(plan.items, plan.inputs[0]);
    case "aggregate":
      return !plan.grouping && isDefinedSo(plan.keys, plan.inputs[0]);
    case "join":
    case "dependentJoin": {
      if (plan.type === "inner" && isRejected(conjuncts(plan.condition))) return true;
      const side = outputIds(plan.inputs[0]).has(id) ? 0 : 1;
      return !(side === 0 ? fillsLeft : fillsRight)(plan.type) && columnIsNeverNull(plan.inputs[side], id);
    }
    case "sort":
    case "topN":
    case "limit":
    case "limitBy":
    case "window":
      return columnIsNeverNull(plan.inputs[0], id);
    default:
      return false;
  }
}

/** Whether its type, the statistics or a condition rule out NULL for an expression over the rows of `plans`. */
export function isNeverNull(expression: Expression, ...plans: readonly Plan[]): boolean {
  if (expression.kind === "constant") return expression.value !== null;
  if (!expression.type.nullable) return true;
  if (expression.kind === "column") return plans.some((plan) => columnIsNeverNull(plan, expression.id));
  if (expression.kind !== "call" || expression.args.some(({ type }) => isNested(type))) return false;
  const { binding, propagatesNulls } = bindingOf(expression);
  const addsNone = expression.name === "and" || (propagatesNulls && !binding.type.nullable);
  return addsNone && expression.args.every((arg) => isNeverNull(arg, ...plans));
}
