import { canFail } from "../../expressions/binding.js";
import type { Expression } from "../../expressions/expression.js";
import { columnsRead, sameItems, withoutRepeats } from "../conditions.js";
import { expressionCost } from "../estimates/costs.js";
import { tableProfile } from "../estimates/estimator.js";
import { selectivity } from "../estimates/selectivity.js";
import { defineStepRule } from "../rule.js";

export const orderFilters = defineStepRule({
  name: "order_filters",
  summary: "A scan tries first the conditions that remove the most rows for the least work.",
  on: ["scan"],
  rewrite(scan) {
    if (scan.filters.length < 2) return scan;
    const table = tableProfile(scan);
    const workPerRemovedRow = (filter: Expression): number => {
      const bytes = columnsRead(filter).reduce((sum, id) => sum + (table.column(id)?.bytes ?? 0), 0);
      return (expressionCost(filter) + bytes / 8) / (1.001 - selectivity(filter, table));
    };
    const unique = withoutRepeats(scan.filters);
    const safe = unique
      .filter((filter) => !canFail(filter))
      .map((filter) => [filter, workPerRemovedRow(filter)] as const);
    // Those that can fail go last and keep their order, so each still runs after all that guarded it.
    const filters = [...safe.sort((a, b) => a[1] - b[1]).map(([filter]) => filter), ...unique.filter(canFail)];
    return sameItems(filters, scan.filters) ? scan : { ...scan, filters };
  },
});
