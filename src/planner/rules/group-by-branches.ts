import { call, constant, reference } from "../../expressions/build.js";
import { type Call, type ColumnId, type Expression, sameExpression } from "../../expressions/expression.js";
import { types } from "../../types/data-type.js";
import { restoreColumns } from "../aggregates.js";
import type { Computed } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";

const FEWEST_ROWS = 10_000;
const MOST_ARGUMENTS = 200;

const isValue = ({ args }: Call, index: number): boolean => index % 2 === 1 || index === args.length - 1;

function choosesLabel(expression: Expression): expression is Call {
  if (expression.kind !== "call" || expression.type.kind !== "String") return false;
  const { name, args } = expression;
  if ((name !== "if" && name !== "multiIf") || args.length > MOST_ARGUMENTS) return false;
  return args.every((arg, i) => !isValue(expression, i) || arg.kind === "constant");
}

/** A key that numbers the labels, and the way back from it to the label. */
function numberedKey(choice: Call, { ids, conventions }: RuleContext): { key: Computed; label: Expression } {
  const labels: Expression[] = [];
  const numberOf = (label: Expression): Expression => {
    const known = labels.findIndex((other) => sameExpression(other, label));
    return constant(types.UInt8, known >= 0 ? known : labels.push(label) - 1);
  };
  const args = choice.args.map((arg, i) => (isValue(choice, i) ? numberOf(arg) : arg));
  const expression = call(choice.name, args, conventions, choice.span);
  const column = ids.column("branch", expression.type);
  const branches = labels.flatMap((label) => [
    call("equals", [reference(column), numberOf(label)], conventions, choice.span),
    label,
  ]);
  return { key: { column, expression }, label: call("multiIf", [...branches, labels[0]], conventions, choice.span) };
}

export const groupByBranches = defineStepRule({
  name: "group_by_branches",
  summary: "A CASE that chooses among constant strings is grouped by the number of its choice.",
  on: ["aggregate"],
  rewrite(aggregate, context) {
    if (aggregate.grouping || !aggregate.keys.some(({ expression }) => choosesLabel(expression))) return aggregate;
    if (context.estimator.rows(aggregate.inputs[0]) < FEWEST_ROWS) return aggregate;
    const labels = new Map<ColumnId, Expression>();
    const keys = aggregate.keys.map((given) => {
      if (!choosesLabel(given.expression)) return given;
      const { key, label } = numberedKey(given.expression, context);
      labels.set(given.column.id, label);
      return key;
    });
    return restoreColumns(aggregate, { ...aggregate, keys }, labels);
  },
});
