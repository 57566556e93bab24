import type { SelectNode, SubqueryNode } from "../../analyzer/query-tree.js";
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

/** The subqueries that `expressions` read directly. */
export function subqueriesOf(expressions: readonly Expression[], { derived }: SelectNode): SubqueryNode[] {
  if (derived.size === 0) return [];
  const read = new Set<ColumnId>();
  for (const expression of expressions) columnsOf(expression, read);
  return [...read].flatMap((id) => {
    const node = derived.get(id);
    return node?.kind === "subquery" ? [node] : [];
  });
}

export function withSubquery(plan: Plan, node: SubqueryNode, select: SelectNode, lowering: Lowering): Plan {
  if (outputIds(plan).has(node.column.id)) return plan;
  const left = node.test.kind === "any" ? withDerived(plan, [node.test.condition], select, lowering) : plan;
  return subqueryJoin(left, node, lowering);
}

/** Makes a plan give the derived columns that `expressions` read, as far as it does not yet. */
export function withDerived(
  plan: Plan,
  expressions: readonly Expression[],
  select: SelectNode,
  lowering: Lowering,
): Plan {
  return subqueriesOf(expressions, select).reduce((input, node) => withSubquery(input, node, select, lowering), plan);
}
