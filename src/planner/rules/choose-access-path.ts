import { offersFor, pathName, readBy } from "../access-paths.js";
import type { Plan } from "../plan.js";
import { type Alternative, defineStepRule } from "../rule.js";

export const chooseAccessPath = defineStepRule({
  name: "choose_access_path",
  summary: "A table is scanned, or searched through one of its indexes.",
  on: ["scan"],
  rewrite(scan, context) {
    if (!scan.table.hasIndexes || scan.filters.length === 0) return scan;
    const alternatives = offersFor(scan, scan.filters, context).map((access): Alternative<Plan> => {
      const { path, totalCost, declined } = access;
      if (declined !== undefined) return { name: `index ${path.index}`, impossible: declined };
      const key = path.index === undefined ? "table_scan" : "index";
      return { name: pathName(path), key, plan: readBy(scan, access), cost: totalCost };
    });
    if (alternatives.length === 0) return scan;
    return context.choose(`how to read ${scan.table.name}`, scan.span, alternatives, "access_path");
  },
});
