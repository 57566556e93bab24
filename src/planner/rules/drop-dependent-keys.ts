import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { type ColumnId, childrenOf, type Expression, expressionKey } from "../../expressions/expression.js";
import { restoreColumns } from "../aggregates.js";
import type { Computed } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { replaceNodes } from "../substitute.js";

const sizeOf = (expression: Expression): number =>
  childrenOf(expression).reduce((size, child) => size + sizeOf(child), expression.kind === "column" ? 1 : 2);

export const dropDependentKeys = defineStepRule({
  name: "drop_dependent_keys",
  summary: "A group key that is a constant, or follows from other keys, is computed for each group and not each row.",
  on: ["aggregate"],
  rewrite(aggregate) {
    const { keys, grouping } = aggregate;
    if (grouping || keys.length < 2) return aggregate;
    const basis = new Map<string, Computed>();
    const follows = (node: Expression): boolean =>
      basis.has(expressionKey(node)) || (node.kind !== "column" && childrenOf(node).every(follows));
    const fromBasis = (node: Expression): Expression | undefined => {
      const key = basis.get(expressionKey(node));
      return key && reference(key.column, node.span);
    };
    const derived = new Map<ColumnId, Expression>();
    for (const key of keys.toSorted((a, b) => sizeOf(a.expression) - sizeOf(b.expression))) {
      const { column, expression } = key;
      if (!isDeterministic(expression)) continue;
      if (follows(expression)) derived.set(column.id, replaceNodes(expression, fromBasis));
      // 0 and -0 are one group, but a function may tell them apart.
      else if (column.type.kind !== "Float") basis.set(expressionKey(expression), key);
    }
    // Without any key an empty input would give a row.
    if (derived.size === keys.length) derived.delete(keys[0].column.id);
    if (derived.size === 0) return aggregate;
    const kept = keys.filter(({ column }) => !derived.has(column.id));
    return restoreColumns(aggregate, { ...aggregate, keys: kept }, derived);
  },
});
