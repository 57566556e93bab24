import { isDeterministic } from "../../expressions/binding.js";
import { call, constant, reference } from "../../expressions/build.js";
import { sameExpression } from "../../expressions/expression.js";
import { types } from "../../types/data-type.js";
import { outputColumns, passThrough } from "../columns.js";
import type { Plan } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { numbered, projected } from "../steps.js";
import { expressionsOf, withInputs } from "../traverse.js";

/** Below this, one sort costs less than the stages of a window. */
const FEWEST_ROWS = 50_000;

export const limitByBeforeSort = defineStepRule({
  name: "limit_by_before_sort",
  summary: "DISTINCT ON and LIMIT BY pick each key's first rows with a window, so that only those are sorted.",
  on: ["limitBy"],
  rewrite(step, context) {
    const { keys, count, offset, span } = step;
    const [sort] = step.inputs;
    if (sort.kind !== "sort" || offset > 0 || !Number.isSafeInteger(count)) return step;
    const [input] = sort.inputs;
    if (![step, sort].flatMap(expressionsOf).every(isDeterministic)) return step;
    if (context.estimator.rows(input) < FEWEST_ROWS) return step;
    const within = sort.keys.filter(({ expression }) => !keys.some((key) => sameExpression(key, expression)));
    const window = numbered(input, "row_number", keys, within, context);
    const bound = [reference(window.calls[0].column), constant(types.UInt64, BigInt(count))];
    const first: Plan = {
      kind: "filter",
      inputs: [window],
      condition: call("lessOrEquals", bound, context.conventions, span),
      span,
    };
    return withInputs(sort, [projected(first, outputColumns(input).map(passThrough))]);
  },
});
