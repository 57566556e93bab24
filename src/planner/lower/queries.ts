import type { DerivedColumns, QueryNode, RecursiveNode, SetOperationNode } from "../../analyzer/query-tree.js";
import type { Conventions } from "../../common/settings.js";
import type { Column, ColumnId } from "../../expressions/expression.js";
import type { IdAllocator } from "../columns.js";
import type { Plan } from "../plan.js";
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

function lowerSetOperation(node: SetOperationNode, lowering: Lowering): Plan {
  const { operator, distinct, inputs, columns, span } = node;
  if (operator === "union") {
    const sources = inputs.map((input) => idsOf(input.columns));
    const plans = inputs.map((input) => lowerNode(input, lowering));
    const all: Plan = { kind: "unionAll", inputs: plans, columns, sources, span };
    return distinct ? { kind: "distinct", inputs: [all], span } : all;
  }
  const [first, ...others] = inputs;
  let [plan, given] = [lowerNode(first, lowering), first.columns];
  for (const input of others) {
    const sources = [idsOf(given), idsOf(input.columns)];
    given = input === others.at(-1) ? columns : columns.map(({ name, type }) => lowering.ids.column(name, type));
    const sides = [plan, lowerNode(input, lowering)] as const;
    plan = { kind: "setOperation", inputs: sides, operator, all: !distinct, columns: given, sources, span };
  }
  return plan;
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
