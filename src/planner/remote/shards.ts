import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import type { Column } from "../../expressions/expression.js";
import { restoreColumns } from "../aggregates.js";
import { type IdAllocator, outputColumns } from "../columns.js";
import { isSplittable, splitCall } from "../partial-aggregates.js";
import type { AggregateStep, Plan } from "../plan.js";
import { branchDefinitions, type Definitions, substitute } from "../substitute.js";
import { expressionsOf, mapColumns, mapExpressions } from "../traverse.js";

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
  if (input.kind !== "unionAll" || step.grouping || !step.calls.every(isSplittable)) return undefined;
  const renewed = ({ name, type }: Column): Column => ids.column(name, type);
  const splits = step.calls.map((call) => splitCall(call, false, ids));
  const keys = step.keys.map(({ column, expression }) => ({ column: renewed(column), expression }));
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
