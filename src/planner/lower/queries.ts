import type { QueryNode } from "../../analyzer/query-tree.js";
import { fail } from "../../common/errors.js";
import type { IdAllocator } from "../columns.js";
import type { Plan } from "../plan.js";
import { lowerSelect } from "./select.js";

export type Lowering = Readonly<{ ids: IdAllocator }>;

export function lowerNode(node: QueryNode, lowering: Lowering): Plan {
  if (node.kind === "select") return lowerSelect(node, lowering);
  return fail("NOT_IMPLEMENTED", "Set operations and VALUES are not supported", { span: node.span });
}
