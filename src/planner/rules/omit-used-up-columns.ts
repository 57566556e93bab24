import { prune } from "../prune.js";
import { defineRule } from "../rule.js";

export const omitUsedUpColumns = defineRule({
  name: "omit_used_up_columns",
  summary: "A column goes no further than the last step that reads it.",
  apply: (plan) => prune(plan, { omits: true }),
});
