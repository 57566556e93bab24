/** Turns a query tree into the first logical plan: correct as it stands, and in no way optimized. */

import type { QueryTree } from "../../analyzer/query-tree.js";
import { IdAllocator } from "../columns.js";
import type { Plan } from "../plan.js";
import { SharedTables } from "./common-tables.js";
import { lowerNode } from "./queries.js";

/** The plan gives exactly `tree.root.columns`. `ids` hands out ids that it does not use. */
export function lowerQuery(tree: QueryTree): Readonly<{ plan: Plan; ids: IdAllocator }> {
  const ids = new IdAllocator(tree.nextColumnId);
  const shared = tree.repeatsCommonTables ? new SharedTables(tree.root) : undefined;
  const plan = lowerNode(tree.root, { ids, shared, recursions: new Map() });
  return { plan: shared?.around(plan) ?? plan, ids };
}
