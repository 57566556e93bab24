import type { TopNStep } from "../plan.js";
import { defineStepRule } from "../rule.js";
import { withInputs } from "../traverse.js";

export const fuseTopN = defineStepRule({
  name: "fuse_top_n",
  summary: "A sort directly under a limit keeps only its best rows.",
  on: ["limit"],
  rewrite(limit, context) {
    const [sort] = limit.inputs;
    if (sort.kind !== "sort" || limit.count === Infinity) return limit;
    if (limit.ties) {
      context.decline("WITH TIES may keep any number of rows", limit.span);
      return limit;
    }
    // Skipped rows count too: LIMIT 2 OFFSET 3 needs the best five, not the best two.
    const topN: TopNStep = { ...sort, kind: "topN", count: limit.offset + limit.count };
    return limit.offset === 0 ? topN : withInputs(limit, [topN]);
  },
});
