import type { Conventions } from "../../common/settings.js";
import { canFail, isDeterministic } from "../../expressions/binding.js";
import { allOf, anyOf } from "../../expressions/build.js";
import { conjunctsOf, type Expression, expressionKey, isCall } from "../../expressions/expression.js";
import { conjoin, conjuncts, disjuncts } from "../conditions.js";
import { defineStepRule } from "../rule.js";
import { update } from "../traverse.js";

/** The same for `a = b` and `b = a`. */
const keyOf = (part: Expression): string =>
  isCall(part, "equals") ? part.args.map(expressionKey).sort().join("=") : expressionKey(part);

function factor(condition: Expression, conventions: Conventions): Expression[] {
  const branches = disjuncts(condition).map(conjunctsOf);
  if (branches.length < 2 || branches.every((parts) => parts.length === 1)) return [condition];
  const keys = branches.map((parts) => new Set(parts.map(keyOf)));
  const common = branches[0].filter(
    (part) => keys.every((branch) => branch.has(keyOf(part))) && isDeterministic(part) && !canFail(part),
  );
  if (common.length === 0) return [condition];
  const commonKeys = new Set(common.map(keyOf));
  const rests = branches.map((parts) => parts.filter((part) => !commonKeys.has(keyOf(part))));
  if (rests.some((parts) => parts.length === 0)) return common;
  const remainders = rests.map((parts) => allOf(parts, conventions));
  return [...common, anyOf(remainders, conventions)];
}

export const factorDisjunctions = defineStepRule({
  name: "factor_disjunctions",
  summary: "What every branch of an OR requires moves out of it, where it can be a join key or use an index.",
  on: ["filter", "join", "dependentJoin"],
  rewrite(step, { conventions }) {
    const parts = conjuncts(step.condition).flatMap((part) => factor(part, conventions));
    const condition = conjoin(parts, conventions, step.condition);
    return condition ? update(step, { condition }) : step;
  },
});
