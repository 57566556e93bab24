/** Joins an unnested subquery to the rows that it was written for. */
import { call, constant, reference, TRUE } from "../../expressions/build.js";
import type { Column, Expression } from "../../expressions/expression.js";
import { nullable, types } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import { fillsRight, outputColumns, outputIds, passThrough } from "../columns.js";
import { conjoin, conjuncts, isColumn } from "../conditions.js";
import type { DependentJoinStep, JoinStep, Plan } from "../plan.js";
import { extend, joined, projected } from "../steps.js";
import { replaceNodes } from "../substitute.js";
import { expressionsOf, mapExpressions } from "../traverse.js";
import type { Correlation, Unnested } from "./correlation.js";

/** The columns that `join` was to give, from `rows`, which lack the delayed ones. */
function withDelayed(
  join: DependentJoinStep,
  rows: Plan,
  { delayed }: Unnested,
  compute = (_: Column, definition: Expression): Expression => definition,
): Plan {
  const columns = outputColumns(join);
  if (!columns.some(({ id }) => delayed.has(id))) return rows;
  const items = columns.map((column) => {
    const definition = delayed.get(column.id);
    return definition ? { column, expression: compute(column, definition) } : passThrough(column);
  });
  return projected(rows, items);
}

/** An outer join after which the delayed columns are computed, for the rows that have a match. */
function withDelayedIfMatched(original: DependentJoinStep, join: JoinStep, part: Unnested, correlation: Correlation) {
  const { ids, conventions } = correlation.context;
  const matched = ids.column("matched", types.Bool);
  const inner = outputIds(part.plan);
  const asFilled = (column: Column): Expression =>
    reference(join.fillsDefaults ? column : { ...column, type: nullable(column.type) });
  const asWritten = (node: Expression): Expression | undefined =>
    isColumn(node) && inner.has(node.id) && !node.type.nullable && !join.fillsDefaults
      ? call("assumeNotNull", [asFilled(node)], conventions, node.span)
      : undefined;
  const rows: Plan = { ...join, inputs: [join.inputs[0], extend(part.plan, [{ column: matched, expression: TRUE }])] };
  return withDelayed(original, rows, part, ({ type }, definition) => {
    const otherwise = constant(type, type.nullable ? null : defaultValue(type));
    return call(
      "if",
      [asFilled(matched), replaceNodes(definition, asWritten), otherwise],
      conventions,
      definition.span,
    );
  });
}

/** Whether the join, given exactly one right row for each left row, only adds its columns. */
export const onlyAddsColumns = (join: DependentJoinStep): boolean =>
  (join.type === "inner" || fillsRight(join.type)) && expressionsOf(join).length === 0;

export function attach(original: DependentJoinStep, left: Plan, part: Unnested, correlation: Correlation): Plan {
  const { conventions } = correlation.context;
  const conditions = correlation.conditionsOf(part);
  if (part.padded) {
    return withDelayed(
      original,
      joined("left", left, part.plan, conjoin(conditions, conventions), original.span),
      part,
    );
  }
  const resolved = part.domain ? original : mapExpressions(original, (one) => correlation.resolve(one, part));
  const { condition: own, ...fields } = resolved as DependentJoinStep;
  const condition = conjoin([...conditions, ...conjuncts(own)], conventions);
  const join: JoinStep = { ...fields, kind: "join", inputs: [left, part.plan], condition };
  if (!fillsRight(join.type) || part.delayed.size === 0) return withDelayed(original, join, part);
  return withDelayedIfMatched(original, join, part, correlation);
}
