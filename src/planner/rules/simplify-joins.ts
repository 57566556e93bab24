import { call } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { isNested } from "../../types/data-type.js";
import { conjoin, conjuncts } from "../conditions.js";
import { hasAtMostOneMatch } from "../dependencies.js";
import { isNeverNull } from "../nulls.js";
import type { JoinStep, Plan } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { mapSame, update } from "../traverse.js";

function hasExactlyOneRow(plan: Plan): boolean {
  if (plan.kind === "project") return hasExactlyOneRow(plan.inputs[0]);
  if (plan.kind === "values") return plan.rows.length === 1;
  return plan.kind === "aggregate" && plan.keys.length === 0 && !plan.grouping;
}

function plainestType(join: JoinStep): JoinStep["type"] {
  if (join.type !== "single" && join.type !== "left") return join.type;
  if (!join.condition && join.keys.length === 0 && !join.asof && hasExactlyOneRow(join.inputs[1])) return "inner";
  return join.type === "single" && hasAtMostOneMatch(join) ? "left" : join.type;
}

/** NULL cannot match NULL if one side has none, and a plain equality can filter scans. */
function withPlainEqualities(join: JoinStep, { conventions }: RuleContext): JoinStep {
  const needsNoNulls = (...sides: readonly Expression[]): boolean =>
    !isNested(sides[0].type) && sides.some((side) => isNeverNull(side, ...join.inputs));
  const keys = mapSame(join.keys, (key) =>
    key.nullSafe && needsNoNulls(key.left, key.right) ? { ...key, nullSafe: false } : key,
  );
  const parts = conjuncts(join.condition).map((part) =>
    part.kind === "call" && part.name === "isNotDistinctFrom" && needsNoNulls(...part.args)
      ? call("equals", part.args, part.conventions, part.span)
      : part,
  );
  return update(join, { keys, condition: conjoin(parts, conventions, join.condition) });
}

export const simplifyJoins = defineStepRule({
  name: "simplify_joins",
  summary: "A join does not check for a second match, a missing match or a NULL key that cannot occur.",
  on: ["join"],
  rewrite: (join, context) =>
    withPlainEqualities(join.any ? join : update(join, { type: plainestType(join) }), context),
});
