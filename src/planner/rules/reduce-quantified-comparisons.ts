import { canFail, isDeterministic } from "../../expressions/binding.js";
import { call, reference } from "../../expressions/build.js";
import { type Call, type Expression, isCall } from "../../expressions/expression.js";
import { isNested } from "../../types/data-type.js";
import { aggregateCall } from "../aggregates.js";
import { outputIds } from "../columns.js";
import { columnsRead, conjuncts, isComparisonName, readsAny, readsOnly } from "../conditions.js";
import { comparesExactly } from "../lineage.js";
import { negation } from "../logic.js";
import type { JoinStep, Plan } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { replaceNodes } from "../substitute.js";
import { mapExpressions, withInputs } from "../traverse.js";

/** The one comparison through which the join looks at its right rows, and the position of their operand in it. */
function onlyComparison({ inputs, keys, condition, mark }: JoinStep): readonly [Call, number] | undefined {
  const right = outputIds(inputs[1]);
  const tests = [...conjuncts(condition), ...conjuncts(mark?.test)].filter((test) => readsAny(test, right));
  if (keys.length > 0 || tests.length !== 1) return undefined;
  // ALL is written as NOT ANY of the negated comparison.
  const [written] = tests;
  const test = (isCall(written, "not") && written.args[0].kind === "call" && negation(written.args[0])) || written;
  if (test.kind !== "call" || !isComparisonName(test.name)) return undefined;
  const side = test.args.findIndex((arg) => columnsRead(arg).length > 0 && readsOnly(arg, right));
  if (side < 0 || test.name === "equals" || readsAny(test.args[1 - side], right)) return undefined;
  const { type } = test.args[side];
  const isOrdered = !isNested(type) && (type.kind !== "Float" || test.conventions.semantics === "standard");
  return isOrdered && isDeterministic(test) && !canFail(test) ? [test, side] : undefined;
}

/** The few values of `operand` that decide the comparison for every left row, with a NULL if there is one. */
function decisiveRows(rows: Plan, test: Call, side: number, { ids }: RuleContext): [Plan, Expression] {
  const { name, args, conventions, span } = test;
  const operand = args[side];
  if (name === "notEquals") {
    // Whatever a value is, it differs from one of two others.
    const key = { column: ids.column("value", operand.type), expression: operand };
    const values: Plan = { kind: "aggregate", inputs: [rows], keys: [key], calls: [], span };
    return [{ kind: "limit", inputs: [values], count: 3, offset: 0, span }, reference(key.column, operand.span)];
  }
  const extreme = name.startsWith("less") === (side === 1) ? "max" : "min";
  const best = aggregateCall(extreme, [operand], extreme, { ...conventions, semantics: "standard" }, ids);
  const isNull = call("isNull", [operand], conventions, operand.span);
  const keys = [{ column: ids.column("is null", isNull.type), expression: isNull }];
  const value = reference(best.column, operand.span);
  const groups: Plan = { kind: "aggregate", inputs: [rows], keys, calls: [best], span };
  return [groups, operand.type.nullable ? value : call("assumeNotNull", [value], conventions, operand.span)];
}

export const reduceQuantifiedComparisons = defineStepRule({
  name: "reduce_quantified_comparisons",
  summary: "x < ANY (…) and x > ALL (…) compare x with the subquery's largest value, and not with each row.",
  on: ["join"],
  rewrite(join, context) {
    if (join.type !== "semi" && join.type !== "anti" && join.type !== "mark") return join;
    const [test, side = 0] = onlyComparison(join) ?? [];
    if (!test || (test.name === "notEquals" && !comparesExactly(test.args[0].type, test.args[1].type))) return join;
    const [rows, value] = decisiveRows(join.inputs[1], test, side, context);
    const compared = (node: Expression): Expression | undefined => (node === test.args[side] ? value : undefined);
    const reduced = mapExpressions(join, (expression) => replaceNodes(expression, compared));
    return withInputs(reduced, [join.inputs[0], rows]);
  },
});
