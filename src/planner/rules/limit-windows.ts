import type { Expression } from "../../expressions/expression.js";
import { asComparison, conjuncts } from "../conditions.js";
import { position } from "../estimates/profile.js";
import type { Plan, WindowStep } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { withInputs } from "../traverse.js";

/** The highest number that the condition lets one of the window's calls have. */
function highestAllowed(condition: Expression, { calls }: WindowStep): number {
  const { name, subject, bound } = asComparison(condition) ?? {};
  if (subject?.kind !== "column" || bound?.kind !== "constant") return Infinity;
  const limit = position(bound.value, bound.type);
  if (limit === undefined || !calls.some(({ column }) => column.id === subject.id)) return Infinity;
  if (name === "less") return Math.ceil(limit) - 1;
  return name === "lessOrEquals" || name === "equals" ? Math.floor(limit) : Infinity;
}

function limited(window: WindowStep, count: number): Plan {
  const { inputs, partitionBy, orderBy, calls, span } = window;
  if (partitionBy.length > 0 || calls.some(({ name }) => name === "rank")) return { ...window, partitionLimit: count };
  const rows: Plan = orderBy.length > 0 ? { kind: "sort", inputs, keys: orderBy, span } : inputs[0];
  return withInputs(window, [{ kind: "limit", inputs: [rows], count, offset: 0, span }]);
}

export const limitWindows = defineStepRule({
  name: "limit_windows",
  summary: "Under row_number() <= n or rank() <= n, a window keeps only the first rows of each partition.",
  on: ["filter"],
  rewrite(filter, { decline }) {
    const [window] = filter.inputs;
    if (window.kind !== "window") return filter;
    const isRanking = ({ name }: { name: string }): boolean => name === "row_number" || name === "rank";
    const ranks = { ...window, calls: window.calls.filter(isRanking) };
    const count = Math.min(...conjuncts(filter.condition).map((condition) => highestAllowed(condition, ranks)));
    if (count > Number.MAX_SAFE_INTEGER || count < 1) return filter;
    if (ranks.calls.length === window.calls.length) return withInputs(filter, [limited(window, count)]);
    decline("another function over the same window needs all its rows", filter.condition);
    return filter;
  },
});
