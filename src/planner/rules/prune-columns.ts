import { prune } from "../prune.js";
import { defineRule } from "../rule.js";

export const pruneColumns = defineRule({
  name: "prune_columns",
  summary: "Columns, expressions and aggregates that nothing reads are neither read nor computed.",
  apply: (plan) => prune(plan),
});
