import type { PinnedNode, SelectNode, SubqueryNode } from "../../analyzer/query-tree.js";
import { reference } from "../../expressions/build.js";
import { type ColumnId, columnsOf, type Expression } from "../../expressions/expression.js";
import { outputColumns, outputIds, passThrough } from "../columns.js";
import type { Computed, DependentJoinStep, Plan } from "../plan.js";
import { type Lowering, lowerNode } from "./queries.js";

/** Adds columns to those that a plan gives. */
export function extend(plan: Plan, items: readonly Computed[]): Plan {
  if (items.length === 0) return plan;
  return { kind: "project", inputs: [plan], items: [...outputColumns(plan).map(passThrough), ...items] };
}

function subqueryJoin(left: Plan, { query, test, column, span }: SubqueryNode, lowering: Lowering): DependentJoinStep {
  const right = lowerNode(query, lowering);
  const join = { kind: "dependentJoin", keys: [], span } as const;
  if (test.kind === "scalar") {
    const [result] = query.columns;
    const items = [{ column: { ...column, type: result.type }, expression: reference(result, span) }];
    return { ...join, type: "single", inputs: [left, { kind: "project", inputs: [right], items }] };
  }
  const marking = { ...join, type: "mark", inputs: [left, right] } as const;
  if (test.kind === "exists") return { ...marking, mark: { column } };
  return test.threeValued
    ? { ...marking, mark: { column, test: test.condition } }
    : { ...marking, mark: { column }, condition: test.condition };
}

/** A derived column that is added to the rows at hand, wherever it is first needed. */
export type RowWise = SubqueryNode | PinnedNode;

/** Those that `expressions` read directly. */
export function derivedIn(expressions: readonly Expression[], { derived }: SelectNode): RowWise[] {
  if (derived.size === 0) return [];
  const read = new Set<ColumnId>();
  for (const expression of expressions) columnsOf(expression, read);
  return [...read].flatMap((id) => {
    const node = derived.get(id);
    return node?.kind === "subquery" || node?.kind === "pinned" ? [node] : [];
  });
}

export function operandsOf(node: RowWise): readonly Expression[] {
  if (node.kind === "pinned") return [node.expression];
  return node.test.kind === "any" ? [node.test.condition] : [];
}

export function withColumn(plan: Plan, node: RowWise, select: SelectNode, lowering: Lowering): Plan {
  if (outputIds(plan).has(node.column.id)) return plan;
  const input = withDerived(plan, operandsOf(node), select, lowering);
  if (node.kind === "subquery") return subqueryJoin(input, node, lowering);
  return extend(input, [{ column: node.column, expression: node.expression }]);
}

/** Makes a plan give the derived columns that `expressions` read, as far as it does not yet. */
export function withDerived(
  plan: Plan,
  expressions: readonly Expression[],
  select: SelectNode,
  lowering: Lowering,
): Plan {
  return derivedIn(expressions, select).reduce((input, node) => withColumn(input, node, select, lowering), plan);
}
