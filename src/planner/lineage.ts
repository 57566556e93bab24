/** Follows columns down a plan, to where their values come from. */
import {
  type Column,
  type ColumnId,
  type ColumnReference,
  type Expression,
  isCall,
} from "../expressions/expression.js";
import { rangeOf } from "../types/common-type.js";
import { type DataType, sameBareType } from "../types/data-type.js";
import { rangeContains } from "../types/layout.js";
import { conjuncts, isColumn } from "./conditions.js";
import type { Computed, JoinStep, Plan, ScanStep } from "./plan.js";

/** The input column that `id` is a plain copy of. */
export function sourceOf(items: readonly Computed[], id: ColumnId): ColumnId | undefined {
  const expression = items.find(({ column }) => column.id === id)?.expression;
  return expression?.kind === "column" ? expression.id : undefined;
}

/** The columns of scans that reach `id` as they are, through no more than projections and unions. */
export function scannedAs(plan: Plan, id: ColumnId | undefined): Readonly<{ scan: ScanStep; column: Column }>[] {
  if (plan.kind === "scan")
    return plan.columns.filter((one) => one.id === id).map((column) => ({ scan: plan, column }));
  if (plan.kind === "project" && id !== undefined) return scannedAs(plan.inputs[0], sourceOf(plan.items, id));
  if (plan.kind !== "unionAll") return [];
  const position = plan.columns.findIndex((column) => column.id === id);
  return plan.inputs.flatMap((input, i) => scannedAs(input, plan.sources[i][position]));
}

/** Looks through casts between integers that keep every value. */
export function unwidened(value: Expression): Expression {
  if (!isCall(value, "CAST") || value.type.kind !== "Int" || value.args[0].type.kind !== "Int") return value;
  return rangeContains(rangeOf(value.type), rangeOf(value.args[0].type)) ? unwidened(value.args[0]) : value;
}

const isExactNumber = ({ kind }: DataType): boolean => kind === "Int" || kind === "Decimal";

/** Whether the values of one type that equal a value of the other are all in one group. Not so of integers and floats. */
export const comparesExactly = (a: DataType, b: DataType): boolean =>
  sameBareType(a, b) || (isExactNumber(a) && isExactNumber(b));

export type EqualColumns = readonly [ColumnReference, ColumnReference];

/** Two columns whose equality is identity of values. That of floats is not: 0 equals -0. */
function interchangeable(a: Expression, b: Expression): EqualColumns | undefined {
  if (!isColumn(a) || !isColumn(b) || a.type.kind !== b.type.kind || a.type.kind === "Float") return undefined;
  return a.type.kind === "Int" || sameBareType(a.type, b.type) ? [a, b] : undefined;
}

export const asEqualColumns = (condition: Expression): EqualColumns | undefined =>
  isCall(condition, "equals") ? interchangeable(condition.args[0], condition.args[1]) : undefined;

/** The columns that are equal, and not NULL, in every pair of rows that match. */
export function equalColumnsOf({ keys, condition }: JoinStep): EqualColumns[] {
  const ofKeys = keys.map(({ left, right, nullSafe }) => (nullSafe ? undefined : interchangeable(left, right)));
  return [...ofKeys, ...conjuncts(condition).map(asEqualColumns)].filter((pair) => pair !== undefined);
}

/** `id` and the columns that an inner join makes equal to it. */
export function equalsOf(join: JoinStep, id: ColumnId): ColumnId[] {
  const found = [id];
  if (join.type !== "inner" && join.type !== "semi" && join.type !== "rightSemi") return found;
  for (const [a, b] of equalColumnsOf(join)) {
    if (a.id === id) found.push(b.id);
    else if (b.id === id) found.push(a.id);
  }
  return found;
}
