import type { Plan, ScanStep, SortKey } from "./plan.js";
import type { RuleContext } from "./rule.js";

export function orderedScan(_scan: ScanStep, _order: readonly SortKey[], _context: RuleContext): Plan | undefined {
  return undefined;
}
