import { allOf, anyOf, call, constant, reference, TRUE } from "../../expressions/build.js";
import type { Column, ColumnId, Expression } from "../../expressions/expression.js";
import { nullable, types } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import { outputColumns, passThrough } from "../columns.js";
import { columnsRead, conjoin, isColumn, withFilter } from "../conditions.js";
import type { AggregateCall, AggregateStep, Computed } from "../plan.js";
import { joined, projected } from "../steps.js";
import { expressionsOf, mapExpressions } from "../traverse.js";
import { bound, type Correlation, NOTHING_DELAYED, type Unnested } from "./correlation.js";

/** The aggregation with further keys, which every grouping set has too. */
function alsoGroupedBy(step: AggregateStep, added: readonly Computed[]): AggregateStep {
  const positions = added.map((_, i) => step.keys.length + i);
  const sets = step.grouping?.sets.map((set) => [...set, ...positions]);
  return { ...step, keys: [...step.keys, ...added], grouping: step.grouping && sets && { ...step.grouping, sets } };
}

/** Groups by the outer row as well. It gives nothing for an outer row that has no input. */
function groupedByOuterRow(step: AggregateStep, part: Unnested, correlation: Correlation): Unnested {
  const { input, translate } = correlation.prepare(part, expressionsOf(step), { inPartitions: true });
  const own = { ...(mapExpressions(step, translate) as AggregateStep), inputs: [input.plan] as const };
  if (input.domain) return bound(alsoGroupedBy(own, input.domain.map(passThrough)), input.domain);
  const added: Computed[] = [];
  const pending = input.pending.map((condition) => {
    const key = correlation.asKey(condition);
    if (!key) return condition;
    const column = correlation.context.ids.column(isColumn(key.inner) ? key.inner.name : "key", key.inner.type);
    added.push({ column, expression: key.inner });
    return key.restate(reference(column, key.inner.span));
  });
  return { plan: alsoGroupedBy(own, added), pending, delayed: NOTHING_DELAYED, restricted: input.restricted };
}

/** Whether a missing group can be made up afterwards: its result is NULL, or a count of 0. */
const hasKnownEmptyResult = ({ name, column }: AggregateCall): boolean => column.type.nullable || name === "count";

/** An aggregation without keys has a row for every outer row, so a missing group stands for one of no rows. */
function withMissingGroups(step: AggregateStep, part: Unnested, correlation: Correlation): Unnested {
  const { ids, conventions } = correlation.context;
  const delayed = new Map<ColumnId, Expression>();
  const calls = step.calls.map((aggregate) => {
    const { id, name, type } = aggregate.column;
    if (type.nullable) return aggregate;
    const column = ids.column(name, type);
    const count = reference({ ...column, type: nullable(type) }, aggregate.span);
    delayed.set(id, call("coalesce", [count, constant(type, defaultValue(type))], conventions, aggregate.span));
    return { ...aggregate, column };
  });
  const groups = groupedByOuterRow({ ...step, calls }, part, correlation);
  return { plan: groups.plan, pending: correlation.conditionsOf(groups), delayed, padded: true };
}

/** The general way to give a row for no input: each outer row without one gets a filler, which no call looks at. */
function withFillerRows(step: AggregateStep, part: Unnested, correlation: Correlation): Unnested {
  const { ids, conventions } = correlation.context;
  const input = correlation.bind(part);
  const isReal = ids.column("is real", types.Bool);
  // Computed before the join, so that nothing can fail on a filler.
  const items: Computed[] = [...input.domain.map(passThrough), { column: isReal, expression: TRUE }];
  const computedEarly = (written: Expression): Expression => {
    if (columnsRead(written).length === 0) return written;
    const column = ids.column(isColumn(written) ? written.name : "argument", written.type);
    items.push({ column, expression: correlation.resolve(written, input) });
    return reference(column, written.span);
  };
  const own = mapExpressions(step, computedEarly) as AggregateStep;
  const values = correlation.scanDomain();
  const domain: readonly Column[] = outputColumns(values);
  const condition = conjoin(correlation.sameValues(domain, input.domain), conventions);
  const rows = { ...joined("left", values, projected(input.plan, items), condition), fillsDefaults: true };
  const calls = own.calls.map((aggregate) => {
    const filter = allOf([reference(isReal), ...(aggregate.filter ? [aggregate.filter] : [])], conventions);
    return { ...aggregate, filter };
  });
  const groups = alsoGroupedBy({ ...own, inputs: [rows], calls }, domain.map(passThrough));
  if (!groups.grouping || !step.grouping) return bound(groups, domain);

  // A filler must make a group only in the sets without keys.
  const { sets, column } = step.grouping;
  const realKey = ids.column(isReal.name, isReal.type);
  const keys = [...groups.keys, { column: realKey, expression: reference(isReal) }];
  const told = groups.grouping.sets.map((set, i) => (sets[i].length > 0 ? [...set, keys.length - 1] : set));
  const isTotal = sets.flatMap((set, i) =>
    set.length > 0 ? [] : [call("equals", [reference(column), constant(column.type, i)], conventions)],
  );
  const all = { ...groups, keys, grouping: { ...groups.grouping, sets: told } };
  return bound(withFilter(all, [anyOf([reference(realKey), ...isTotal], conventions)], conventions), domain);
}

export function unnestAggregate(step: AggregateStep, part: Unnested, correlation: Correlation): Unnested {
  const givesRowOfNone = step.grouping?.sets.some((set) => set.length === 0) ?? step.keys.length === 0;
  if (!givesRowOfNone) return groupedByOuterRow(step, part, correlation);
  const isSimple = !step.grouping && step.calls.every(hasKnownEmptyResult);
  return (isSimple ? withMissingGroups : withFillerRows)(step, part, correlation);
}
