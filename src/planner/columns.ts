import { weakMemo } from "../common/memo.js";
import { reference } from "../expressions/build.js";
import type { Column, ColumnId } from "../expressions/expression.js";
import { type DataType, nullable } from "../types/data-type.js";
import type { Computed, DependentJoinStep, JoinStep, JoinType, Plan } from "./plan.js";

/** Hands out the ids of one query: those of columns, CTEs and run-time filters. */
export class IdAllocator {
  #next: number;

  constructor(first = 0) {
    this.#next = first;
  }

  id(): number {
    return this.#next++;
  }

  column(name: string, type: DataType): Column {
    return { id: this.id(), name, type };
  }
}

export const passThrough = (column: Column): Computed => ({ column, expression: reference(column) });

export const isPassThrough = ({ column, expression }: Computed): boolean =>
  expression.kind === "column" && expression.id === column.id;

/** Whether the join gives rows in which that side's columns are filled in for want of a match. */
export const fillsLeft = (type: JoinType): boolean => type === "right" || type === "full";
export const fillsRight = (type: JoinType): boolean => type === "left" || type === "full" || type === "single";

/** Whether the join gives right rows for their own sake, and not only as the match of a left row. */
export const givesRightRows = (type: JoinType): boolean =>
  fillsLeft(type) || type === "rightSemi" || type === "rightAnti";

function joinColumns({ type, inputs, mark, fillsDefaults }: JoinStep | DependentJoinStep): readonly Column[] {
  const side = (input: Plan, filled: boolean): readonly Column[] =>
    filled && !fillsDefaults
      ? outputColumns(input).map((column) => ({ ...column, type: nullable(column.type) }))
      : outputColumns(input);
  if (type === "rightSemi" || type === "rightAnti") return outputColumns(inputs[1]);
  const left = side(inputs[0], fillsLeft(type));
  if (type === "semi" || type === "anti") return left;
  return mark ? [...left, mark.column] : [...left, ...side(inputs[1], fillsRight(type))];
}

function columnsBeforeOmitting(plan: Plan): readonly Column[] {
  switch (plan.kind) {
    case "scan":
    case "values":
    case "unionAll":
    case "setOperation":
    case "recursiveCte":
    case "cteScan":
      return plan.columns;
    case "project":
      return plan.items.map(({ column }) => column);
    case "aggregate":
      return [...plan.keys, ...plan.calls, ...(plan.grouping ? [plan.grouping] : [])].map(({ column }) => column);
    case "join":
    case "dependentJoin":
      return joinColumns(plan);
    case "window":
      return [...outputColumns(plan.inputs[0]), ...plan.calls.map(({ column }) => column)];
    case "arrayJoin":
      return [...outputColumns(plan.inputs[0]), ...plan.arrays.map(({ column }) => column)];
    case "fetch":
      return [...outputColumns(plan.inputs[0]), ...plan.columns];
    case "cte":
      return outputColumns(plan.inputs[1]);
    default:
      return outputColumns(plan.inputs[0]);
  }
}

const knownColumns = weakMemo<Plan, readonly Column[]>();
const knownIds = weakMemo<Plan, ReadonlySet<ColumnId>>();

/** The columns of a step's blocks, in order. */
export function outputColumns(plan: Plan): readonly Column[] {
  let columns = knownColumns.get(plan);
  if (!columns) {
    const omit = "omit" in plan ? plan.omit : undefined;
    columns = columnsBeforeOmitting(plan);
    if (omit?.length) columns = columns.filter(({ id }) => !omit.includes(id));
    knownColumns.set(plan, columns);
  }
  return columns;
}

export function outputIds(plan: Plan): ReadonlySet<ColumnId> {
  let ids = knownIds.get(plan);
  if (!ids) {
    ids = new Set(outputColumns(plan).map(({ id }) => id));
    knownIds.set(plan, ids);
  }
  return ids;
}
