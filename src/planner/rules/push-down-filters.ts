import { pushAllFilters } from "../push-filters.js";
import { defineRule } from "../rule.js";

export const pushDownFilters = defineRule({
  name: "push_down_filters",
  summary: "Each condition runs as early as it can: in a scan, or in the lowest join that has its columns.",
  on: ["filter", "join"],
  apply: pushAllFilters,
});
