import type { DerivedColumns, QueryNode, RecursiveNode, SetOperationNode } from "../../analyzer/query-tree.js";
import type { Span } from "../../common/errors.js";
import type { Conventions } from "../../common/settings.js";
import type { Column, ColumnId } from "../../expressions/expression.js";
import { type IdAllocator, outputColumns } from "../columns.js";
import type { Plan } from "../plan.js";
import { freshColumns } from "../steps.js";
import type { SharedTables } from "./common-tables.js";
import { lowerSelect } from "./select.js";

export type Lowering = Readonly<{
  ids: IdAllocator;
  shared: SharedTables | undefined;
  /** The columns of each recursive query that has been entered, by its id. */
  recursions: Map<number, readonly Column[]>;
}>;

/** The lowering of one SELECT: what its expressions refer to, and under which conventions they were written. */
export type Level = Readonly<{ lowering: Lowering; derived: DerivedColumns; conventions: Conventions }>;

export const idsOf = (columns: readonly Column[]): ColumnId[] => columns.map(({ id }) => id);

function unionAll(
  inputs: readonly QueryNode[],
  columns: readonly Column[],
  span: Span | undefined,
  lowering: Lowering,
): Plan {
  const sources = inputs.map((input) => idsOf(input.columns));
  return { kind: "unionAll", inputs: inputs.map((input) => lowerNode(input, lowering)), columns, sources, span };
}

/** The depth of the plan grows slowly with the inputs: EXCEPT takes away their union, and INTERSECT is a tree. */
function lowerSetOperation(node: SetOperationNode, lowering: Lowering): Plan {
  const { operator, distinct, inputs, columns, span } = node;
  if (operator === "union") {
    const all = unionAll(inputs, columns, span, lowering);
    return distinct ? { kind: "distinct", inputs: [all], span } : all;
  }
  const lowerSide = (some: readonly QueryNode[]): Plan => {
    if (some.length === 1) return lowerNode(some[0], lowering);
    const own = freshColumns(columns, lowering.ids);
    return operator === "except"
      ? unionAll(some, own, span, lowering)
      : lowerSetOperation({ ...node, inputs: some, columns: own }, lowering);
  };
  const split = operator === "except" ? 1 : inputs.length >> 1;
  const sides = [lowerSide(inputs.slice(0, split)), lowerSide(inputs.slice(split))] as const;
  const sources = sides.map((side) => idsOf(outputColumns(side)));
  return { kind: "setOperation", inputs: sides, operator, all: !distinct, columns, sources, span };
}

function lowerRecursive({ id, name, distinct, start, step, columns, span }: RecursiveNode, lowering: Lowering): Plan {
  lowering.recursions.set(id, columns);
  const inputs = [lowerNode(start, lowering), lowerNode(step, lowering)] as const;
  const sources = [idsOf(start.columns), idsOf(step.columns)];
  return { kind: "recursiveCte", inputs, id, name, distinct, columns, sources, span };
}

/** The plan gives exactly the node's columns. */
export function lowerNode(node: QueryNode, lowering: Lowering): Plan {
  switch (node.kind) {
    case "select":
      return lowerSelect(node, lowering);
    case "values":
      return { kind: "values", inputs: [], columns: node.columns, rows: node.rows, span: node.span };
    case "setOperation":
      return lowerSetOperation(node, lowering);
    case "recursive":
      return lowerRecursive(node, lowering);
  }
}
