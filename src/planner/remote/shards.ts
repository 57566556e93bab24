import { GlasshouseError } from "../../common/errors.js";
import { argumentOf, isDeterministic } from "../../expressions/binding.js";
import { cast, reference } from "../../expressions/build.js";
import { type Column, type Expression, sameExpression } from "../../expressions/expression.js";
import { resolveAggregate } from "../../functions/aggregate/index.js";
import { refuse } from "../../remote/dialect.js";
import type { ServerKind } from "../../remote/server.js";
import { sameBareType } from "../../types/data-type.js";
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

/** Undefined for a function that needs the value of an argument, which a state does not keep. */
function bound(call: AggregateCall, ids: IdAllocator): AggregateCall | undefined {
  try {
    const { name, type } = resolveAggregate({ ...call, distinct: false, args: call.args.map(argumentOf) });
    return { ...call, name, column: ids.column(call.column.name, type) };
  } catch (error) {
    if (error instanceof GlasshouseError) return undefined;
    throw error;
  }
}

/** Each part gives the state of the function, and these are merged. */
function splitByStates(whole: AggregateCall, ids: IdAllocator): SplitCall {
  const { column, conventions, span } = whole;
  if (whole.orderBy?.length) refuse(`${whole.name} must see the rows of all shards in order`);
  const givesState = whole.name.endsWith("State");
  const plain = whole.name.replace(/State$/, "");
  const inner = whole.distinct ? `${plain}Distinct` : plain;
  const partial = bound({ ...whole, name: `${inner}State`, distinct: false }, ids);
  const name = `${inner.replace(/Merge(If)?$/, "")}Merge${givesState ? "State" : ""}`;
  const final = partial && bound({ ...partial, name, args: [reference(partial.column, span)], filter: undefined }, ids);
  if (!partial || !final || !sameBareType(final.column.type, column.type))
    return refuse(`the states of this ${whole.name} cannot be merged`);
  return {
    partials: [partial],
    finals: [final],
    result: cast(reference(final.column, span), column.type, conventions),
  };
}

function over(step: AggregateStep, input: Plan, definitions: Definitions): AggregateStep {
  const rewritten = mapExpressions(step, (expression) => substitute(expression, definitions)) as AggregateStep;
  return { ...rewritten, inputs: [input] };
}

/**
 * An aggregation of a union, as one of each branch and one that merges their groups; or undefined if it is not such. It
 * refuses if a call cannot be split for these `servers`. `place` is given each branch's.
 */
export function aggregateEachBranch(
  step: AggregateStep,
  servers: readonly ServerKind[],
  ids: IdAllocator,
  place: (partial: AggregateStep) => Plan,
): Plan | undefined {
  const [input] = step.inputs;
  if (input.kind === "project" && expressionsOf(input).every(isDeterministic)) {
    const definitions = new Map(input.items.map(({ column, expression }) => [column.id, expression]));
    return aggregateEachBranch(over(step, input.inputs[0], definitions), servers, ids, place);
  }
  if (input.kind !== "unionAll" || step.grouping) return undefined;
  const hard = step.calls.find((call) => !isSplittable(call) && !needsOnlyValues(call));
  if (hard && !servers.includes("Glasshouse")) refuse(`only a Glasshouse can give its share of ${hard.name}`);
  const takesStates = hard !== undefined || servers.every((kind) => kind === "Glasshouse");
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
    if (takesStates) return splitByStates(call, ids);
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
