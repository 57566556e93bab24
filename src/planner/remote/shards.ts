import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { type Column, type Expression, sameExpression } from "../../expressions/expression.js";
import { restoreColumns } from "../aggregates.js";
import { type IdAllocator, outputColumns } from "../columns.js";
import { isSplittable, type SplitCall, splitCall } from "../partial-aggregates.js";
import type { AggregateCall, AggregateStep, Plan } from "../plan.js";
import { branchDefinitions, type Definitions, substitute } from "../substitute.js";
import { expressionsOf, mapColumns, mapExpressions } from "../traverse.js";

/** Repeats change nothing for it, so the branches can group by its argument too. */
const needsOnlyValues = ({ name, distinct, filter, orderBy, args }: AggregateCall): boolean =>
  (name === "uniqExact" || (distinct && name === "count")) &&
  !filter &&
  !orderBy?.length &&
  args.every(isDeterministic);

function over(step: AggregateStep, input: Plan, definitions: Definitions): AggregateStep {
  const rewritten = mapExpressions(step, (expression) => substitute(expression, definitions)) as AggregateStep;
  return { ...rewritten, inputs: [input] };
}

/**
 * An aggregation of a union, as one of each branch and one that merges their groups; or undefined if it is not such, or
 * cannot be split. `place` is given each branch's.
 */
export function aggregateEachBranch(
  step: AggregateStep,
  ids: IdAllocator,
  place: (partial: AggregateStep) => Plan,
): Plan | undefined {
  const [input] = step.inputs;
  if (input.kind === "project" && expressionsOf(input).every(isDeterministic)) {
    const definitions = new Map(input.items.map(({ column, expression }) => [column.id, expression]));
    return aggregateEachBranch(over(step, input.inputs[0], definitions), ids, place);
  }
  if (input.kind !== "unionAll" || step.grouping) return undefined;
  if (!step.calls.every((call) => isSplittable(call) || needsOnlyValues(call))) return undefined;
  const renewed = ({ name, type }: Column): Column => ids.column(name, type);
  const keys = step.keys.map(({ column, expression }) => ({ column: renewed(column), expression }));
  const keyFor = (expression: Expression): Expression => {
    const known = keys.find((key) => sameExpression(key.expression, expression));
    const column = known?.column ?? ids.column("value", expression.type);
    if (!known) keys.push({ column, expression });
    return reference(column);
  };
  const splits = step.calls.map((call): SplitCall => {
    if (isSplittable(call)) return splitCall(call, false, ids);
    const column = renewed(call.column);
    return { partials: [], finals: [{ ...call, column, args: call.args.map(keyFor) }], result: reference(column) };
  });
  const partial: AggregateStep = { ...step, keys, calls: splits.flatMap((split) => split.partials) };
  const partials = input.inputs.map(
    (branch, i) => mapColumns(over(partial, branch, branchDefinitions(input, i)), renewed) as AggregateStep,
  );
  const groups: Plan = {
    ...input,
    inputs: partials.map(place),
    columns: outputColumns(partial),
    sources: partials.map((one) => outputColumns(one).map(({ id }) => id)),
  };
  const merged: AggregateStep = {
    ...step,
    inputs: [groups],
    keys: step.keys.map(({ column }, i) => ({ column, expression: reference(keys[i].column) })),
    calls: splits.flatMap((split) => split.finals),
  };
  return restoreColumns(step, merged, new Map(step.calls.map(({ column }, i) => [column.id, splits[i].result])));
}
