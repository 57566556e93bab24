/** Makes the steps that several rules add. */
import type { Span } from "../common/errors.js";
import type { Conventions } from "../common/settings.js";
import { call } from "../expressions/build.js";
import type { Column, ColumnId, Expression } from "../expressions/expression.js";
import { types } from "../types/data-type.js";
import { type IdAllocator, outputColumns, passThrough } from "./columns.js";
import { conjoin, conjuncts } from "./conditions.js";
import type {
  Computed,
  CteScanStep,
  CteStep,
  DependentJoinStep,
  JoinStep,
  JoinType,
  Plan,
  SortKey,
  WindowStep,
} from "./plan.js";

export const projected = (input: Plan, items: readonly Computed[]): Plan => ({
  kind: "project",
  inputs: [input],
  items,
  span: input.span,
});

/** Adds columns to those that a plan gives. */
export const extend = (plan: Plan, items: readonly Computed[]): Plan =>
  items.length === 0 ? plan : projected(plan, [...outputColumns(plan).map(passThrough), ...items]);

export function joined(type: JoinType, left: Plan, right: Plan, condition?: Expression, span?: Span): JoinStep {
  return { kind: "join", type, inputs: [left, right], keys: [], condition, span: span ?? condition?.span };
}

/** The same join, with its keys as part of its condition. */
export function withoutKeys<Join extends JoinStep | DependentJoinStep>(join: Join, conventions: Conventions): Join {
  // As a key of a set operation, NaN matches NaN under any semantics.
  const standard = { ...conventions, semantics: "standard" } as const;
  const equalities = join.keys.map(({ left, right, nullSafe }) =>
    call(nullSafe ? "isNotDistinctFrom" : "equals", [left, right], nullSafe ? standard : conventions, left.span),
  );
  return { ...join, keys: [], condition: conjoin([...equalities, ...conjuncts(join.condition)], conventions) };
}

export const freshColumns = (columns: readonly Column[], ids: IdAllocator): Column[] =>
  columns.map(({ name, type }) => ids.column(name, type));

export type CommonTable = Pick<CteStep, "id" | "name"> & Readonly<{ definition: Plan }>;

/** Reads `sources`, which are columns of the table's definition, as `columns`. */
export function commonTableScan(
  { id, name, definition }: CommonTable,
  sources: readonly ColumnId[],
  columns: readonly Column[],
): CteScanStep {
  return { kind: "cteScan", inputs: [], id, name, columns, sources, span: definition.span };
}

export function scansOf(id: number, plan: Plan): CteScanStep[] {
  return plan.kind === "cteScan" && plan.id === id ? [plan] : plan.inputs.flatMap((input) => scansOf(id, input));
}

/** A table may read those before it. */
export const withCommonTables = (tables: readonly CommonTable[], body: Plan): Plan =>
  tables.reduceRight<Plan>(
    (inner, { id, name, definition }) => ({
      kind: "cte",
      inputs: [definition, inner],
      id,
      name,
      span: definition.span,
    }),
    body,
  );

/** Adds each row's `row_number()` or `rank()` within its partition, as the step's only call. */
export function numbered(
  input: Plan,
  name: "row_number" | "rank",
  partitionBy: readonly Expression[],
  orderBy: readonly SortKey[],
  { ids, conventions }: Readonly<{ ids: IdAllocator; conventions: Conventions }>,
): WindowStep {
  const column = ids.column(`${name}()`, types.UInt64);
  const frame = { unit: "rows", start: { kind: "unboundedPreceding" }, end: { kind: "currentRow" } } as const;
  const calls = [{ name, parameters: [], args: [], distinct: false, conventions, column, frame }];
  return { kind: "window", inputs: [input], partitionBy, orderBy, calls, span: input.span };
}
