import { reference } from "../../expressions/build.js";
import { type Expression, sameExpression } from "../../expressions/expression.js";
import { asComparison, conjuncts } from "../conditions.js";
import { position } from "../estimates/profile.js";
import { isPrefix } from "../ordering.js";
import type { Plan, TopNStep, WindowStep } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { withInputs } from "../traverse.js";

const RANKS = ["row_number", "rank", "dense_rank"];

/** The highest number that the condition lets one of the window's calls have. */
function highestAllowed(condition: Expression, { calls }: WindowStep): number {
  const { name, subject, bound } = asComparison(condition) ?? {};
  if (subject?.kind !== "column" || bound?.kind !== "constant") return Infinity;
  const limit = position(bound.value, bound.type);
  if (limit === undefined || !calls.some(({ column }) => column.id === subject.id)) return Infinity;
  if (name === "less") return Math.ceil(limit) - 1;
  return name === "lessOrEquals" || name === "equals" ? Math.floor(limit) : Infinity;
}

/** How many rows of each partition can be among the first of a top-N. */
function rowsForTopN({ keys, count }: TopNStep, { calls, partitionBy, orderBy }: WindowStep): number {
  const [first] = keys;
  const isByNumber =
    first && !first.descending && calls.some(({ column }) => sameExpression(reference(column), first.expression));
  const isByItsOrder = partitionBy.length === 0 && keys.length === orderBy.length && isPrefix(keys, orderBy);
  // Further keys choose among equal ranks, which are all kept, and equal row numbers, which are in different partitions.
  return isByNumber || isByItsOrder ? count : Infinity;
}

function limited(window: WindowStep, count: number): Plan {
  const { inputs, partitionBy, orderBy, calls, span } = window;
  if (partitionBy.length > 0 || calls.some(({ name }) => name !== "row_number"))
    return { ...window, partitionLimit: count };
  const first: Plan =
    orderBy.length > 0
      ? { kind: "topN", inputs, keys: orderBy, count, span }
      : { kind: "limit", inputs, count, offset: 0, span };
  return withInputs(window, [first]);
}

export const limitWindows = defineStepRule({
  name: "limit_windows",
  summary: "Under row_number() <= n, or the same of a rank, a window keeps only the first rows of each partition.",
  on: ["filter", "topN"],
  rewrite(step, { decline }) {
    const [window] = step.inputs;
    if (window.kind !== "window") return step;
    const ranks = { ...window, calls: window.calls.filter(({ name }) => RANKS.includes(name)) };
    const count =
      step.kind === "topN"
        ? rowsForTopN(step, ranks)
        : Math.min(...conjuncts(step.condition).map((condition) => highestAllowed(condition, ranks)));
    if (count > Number.MAX_SAFE_INTEGER || count < 1) return step;
    if (ranks.calls.length === window.calls.length) return withInputs(step, [limited(window, count)]);
    decline("another function over the same window needs all its rows", window.span);
    return step;
  },
});
