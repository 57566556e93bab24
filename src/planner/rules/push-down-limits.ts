import { isDeterministic } from "../../expressions/binding.js";
import type { LimitStep, Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { mapInputs, withInputs } from "../traverse.js";

/** The plan, told that only its first `count` rows will be used. */
function capped(plan: Plan, count: number): Plan {
  const limited = (input: Plan): Plan => withLimitSunk({ kind: "limit", inputs: [input], count, offset: 0 });
  switch (plan.kind) {
    case "scan":
      return (plan.limit ?? Infinity) <= count ? plan : { ...plan, limit: count };
    case "unionAll":
      return mapInputs(plan, limited);
    case "join": {
      const keepsEveryLeftRow = plan.type === "left" || plan.type === "mark";
      return keepsEveryLeftRow ? withInputs(plan, [limited(plan.inputs[0]), plan.inputs[1]]) : plan;
    }
    default:
      return plan;
  }
}

export function withLimitSunk(limit: LimitStep): Plan {
  const [input] = limit.inputs;
  if (limit.ties) return limit;
  if (input.kind === "project" && input.items.every(({ expression }) => isDeterministic(expression))) {
    return withInputs(input, [withLimitSunk(withInputs(limit, input.inputs))]);
  }
  if (input.kind === "limit" && !input.ties) {
    const count = Math.max(0, Math.min(limit.count, input.count - limit.offset));
    return withLimitSunk({ ...limit, inputs: input.inputs, count, offset: limit.offset + input.offset });
  }
  return limit.count === Infinity ? limit : withInputs(limit, [capped(input, limit.count + limit.offset)]);
}

export const pushDownLimits = defineStepRule({
  name: "push_down_limits",
  summary: "A limit applies before expressions are computed, and tells scans when to stop.",
  on: ["limit"],
  rewrite: withLimitSunk,
});
