/** Finds that two parts of a plan give the same rows, though under other column ids and not with all the same columns. */
import { isDeterministic } from "../expressions/binding.js";
import { type Column, type ColumnId, type Expression, expressionKey } from "../expressions/expression.js";
import { callKey } from "./aggregates.js";
import { renameColumns } from "./copy.js";
import type { AggregateStep, JoinStep, Plan, ProjectStep, ScanStep } from "./plan.js";
import { expressionsOf, mapExpressions, withInputs } from "./traverse.js";

/** For each column of the second plan that the first has too, its id there. */
export type Renaming = Map<ColumnId, ColumnId>;

const keyOf = ({ expression }: Readonly<{ expression: Expression }>): string => expressionKey(expression);

/** The items of `a`, then those of `b` that it lacks. */
function together<Item>(
  a: readonly Item[],
  b: readonly Item[],
  keyOfItem: (item: Item) => string,
  columnOf: (item: Item) => Column,
  renaming: Renaming,
): Item[] {
  const known = new Map(a.map((item) => [keyOfItem(item), item]));
  const added = b.filter((item) => {
    const same = known.get(keyOfItem(item));
    renaming.set(columnOf(item).id, columnOf(same ?? item).id);
    return !same;
  });
  return [...a, ...added];
}

const columnOf = ({ column }: Readonly<{ column: Column }>): Column => column;

function joinKey({ type, keys, any, asof, fillsDefaults, mark }: JoinStep): string | undefined {
  return any || asof || mark ? undefined : `${type} ${Boolean(fillsDefaults)} ${keys.map(({ nullSafe }) => nullSafe)}`;
}

/** A plan with the rows of `a` and `b` and the columns of both, if their rows are the same. */
export function unify(a: Plan, b: Plan, renaming: Renaming): Plan | undefined {
  if (a.kind !== b.kind || a.inputs.length !== b.inputs.length) return undefined;
  const inputs: Plan[] = [];
  for (const [i, input] of a.inputs.entries()) {
    const both = unify(input, b.inputs[i], renaming);
    if (!both) return undefined;
    inputs.push(both);
  }
  if (![a, b].every((step) => expressionsOf(step).every(isDeterministic))) return undefined;
  const renamed = (): Plan => mapExpressions(b, (one) => renameColumns(one, (id) => renaming.get(id) ?? id));
  const sameExpressions = (): boolean =>
    `${expressionsOf(a).map(expressionKey)}` === `${expressionsOf(renamed()).map(expressionKey)}`;
  const step = withInputs(a, inputs);
  switch (step.kind) {
    case "scan": {
      const other = b as ScanStep;
      if (step.table !== other.table || step.limit !== other.limit) return undefined;
      const columns = together(
        step.columns,
        other.columns,
        ({ name }) => name,
        (column) => column,
        renaming,
      );
      return sameExpressions() ? { ...step, columns } : undefined;
    }
    case "filter":
      return sameExpressions() ? step : undefined;
    case "join":
      return joinKey(step) && joinKey(step) === joinKey(b as JoinStep) && sameExpressions() ? step : undefined;
    case "project":
      return { ...step, items: together(step.items, (renamed() as ProjectStep).items, keyOf, columnOf, renaming) };
    case "aggregate": {
      const other = renamed() as AggregateStep;
      if (step.grouping || other.grouping || step.groupLimit || other.groupLimit) return undefined;
      const keys = together(step.keys, other.keys, keyOf, columnOf, renaming);
      if (keys.length !== step.keys.length || `${keys.map(keyOf)}` !== `${other.keys.map(keyOf)}`) return undefined;
      return { ...step, calls: together(step.calls, other.calls, callKey, columnOf, renaming) };
    }
    default:
      return undefined;
  }
}
