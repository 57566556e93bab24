import { type Column, type ColumnId, type Expression, rewriteExpression } from "../expressions/expression.js";
import type { IdAllocator } from "./columns.js";
import type { Plan } from "./plan.js";
import { forEachStep, mapColumns, mapExpressions, rewriteUp } from "./traverse.js";

export type Copy = Readonly<{ plan: Plan; idOf(original: ColumnId): ColumnId }>;

export const renameColumns = (expression: Expression, idOf: Copy["idOf"]): Expression =>
  rewriteExpression(expression, (node) => (node.kind === "column" ? { ...node, id: idOf(node.id) } : node));

function withSources(step: Plan, idOf: Copy["idOf"], tableOf: (id: number) => number): Plan {
  switch (step.kind) {
    case "cte":
      return { ...step, id: tableOf(step.id) };
    case "cteScan":
      return { ...step, id: tableOf(step.id), sources: step.sources.map(idOf) };
    case "recursiveCte":
      return { ...step, id: tableOf(step.id), sources: step.sources.map((row) => row.map(idOf)) };
    case "unionAll":
    case "setOperation":
      return { ...step, sources: step.sources.map((row) => row.map(idOf)) };
    case "fill": {
      const renamed = <T extends { column: ColumnId }>(item: T): T => ({ ...item, column: idOf(item.column) });
      return { ...step, keys: step.keys.map(renamed), interpolate: step.interpolate.map(renamed) };
    }
    default:
      return step;
  }
}

/** The same logical plan with new ids for the columns and common tables that it defines. */
export function copyPlan(plan: Plan, ids: IdAllocator): Copy {
  const [columns, tables] = [new Map<ColumnId, ColumnId>(), new Map<number, number>()];
  forEachStep(plan, (step) => {
    if (step.kind === "cte" || step.kind === "recursiveCte") tables.set(step.id, ids.id());
    mapColumns(step, (column) => {
      if (!columns.has(column.id)) columns.set(column.id, ids.id());
      return column;
    });
  });
  const idOf = (id: ColumnId): ColumnId => columns.get(id) ?? id;
  const column = ({ id, name, type }: Column): Column => ({ id: idOf(id), name, type });
  const copy = (step: Plan): Plan => {
    const renamed = mapExpressions(mapColumns(step, column), (expression) => renameColumns(expression, idOf));
    return withSources(renamed, idOf, (id) => tables.get(id) ?? id);
  };
  return { plan: rewriteUp(plan, copy), idOf };
}
