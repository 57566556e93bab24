/** Gets rows in a wanted order without sorting them. */
import { threadLimit } from "../common/settings.js";
import { reference } from "../expressions/build.js";
import { type Expression, sameExpression } from "../expressions/expression.js";
import { orderedScan } from "./access-paths.js";
import { outputColumns } from "./columns.js";
import { isColumn } from "./conditions.js";
import { determinedBy } from "./dependencies.js";
import { costsOf } from "./estimates/step-costs.js";
import type { AggregateStep, Computed, JoinStep, Plan, SortKey } from "./plan.js";
import type { RuleContext } from "./rule.js";
import { definitionsOf, substitute } from "./substitute.js";
import { withInputs } from "./traverse.js";

type Order = readonly SortKey[];

export const ascending = (expression: Expression): SortKey => ({ expression, descending: false, nullsFirst: false });

const sameKey = (a: SortKey, b: SortKey | undefined): boolean =>
  b !== undefined &&
  a.descending === b.descending &&
  (a.nullsFirst === b.nullsFirst || !a.expression.type.nullable) &&
  sameExpression(a.expression, b.expression);

export const isPrefix = (wanted: Order, given: Order): boolean => wanted.every((key, i) => sameKey(key, given[i]));

function translated(order: Order, items: readonly Computed[]): Order {
  const definitions = definitionsOf(items);
  return order.map((key) => ({ ...key, expression: substitute(key.expression, definitions) }));
}

const keepsLeftOrder = ({ algorithm, type }: JoinStep): boolean =>
  algorithm === "merge" && ["inner", "left", "semi", "anti"].includes(type);

/** The order that a plan has, or that its table is stored in. */
function naturalOrder(plan: Plan): Order {
  if (plan.kind === "sort" || plan.kind === "topN") return plan.keys;
  if (plan.kind === "filter" || plan.kind === "limit") return naturalOrder(plan.inputs[0]);
  if (plan.kind !== "scan") return [];
  return (plan.table.sortOrder ?? []).flatMap(({ column: name, descending }) => {
    const column = outputColumns(plan).find((own) => own.name === name);
    return column ? { expression: reference(column), descending, nullsFirst: false } : [];
  });
}

/** An order in which equal `keys` are adjacent: as much as can be that of `first`, and then the plan's own. */
export function groupingOrder(keys: readonly Expression[], plan: Plan, first: Order = []): Order {
  const order = [...first];
  for (const key of [...naturalOrder(plan), ...keys.map(ascending)]) {
    const isIt = (other: Expression): boolean => sameExpression(other, key.expression);
    if (keys.some(isIt) && !order.some(({ expression }) => isIt(expression))) order.push(key);
  }
  return order;
}

export const canStream = ({ keys, grouping }: AggregateStep): boolean => keys.length > 0 && !grouping;

function streamingInOrder(step: AggregateStep, wanted: Order, context: RuleContext): Plan | undefined {
  const isKey = ({ expression }: SortKey): boolean =>
    isColumn(expression) && step.keys.some(({ column }) => column.id === expression.id);
  if (!canStream(step) || !wanted.every(isKey) || context.settings.aggregation_algorithm === "hash") return undefined;
  const keys = step.keys.map(({ expression }) => expression);
  const input = inOrder(step.inputs[0], groupingOrder(keys, step.inputs[0], translated(wanted, step.keys)), context);
  return input && { ...step, algorithm: "streaming", inputs: [input] };
}

/** The plan, changed to give one stream in this order, if it can without a further sort. */
export function inOrder(plan: Plan, wanted: Order, context: RuleContext): Plan | undefined {
  const above = (input: Plan | undefined): Plan | undefined => input && withInputs(plan, [input]);
  switch (plan.kind) {
    case "scan": {
      const fixed = plan.filters.length > 0 ? determinedBy(plan, []) : undefined;
      const varying = wanted.filter(({ expression }) => !isColumn(expression) || !fixed?.has(expression.id));
      return orderedScan(plan, varying.length > 0 ? varying : wanted, context);
    }
    case "sort":
    case "topN":
      return isPrefix(wanted, plan.keys) ? plan : undefined;
    case "filter":
      return above(inOrder(plan.inputs[0], wanted, context));
    case "project":
      return above(inOrder(plan.inputs[0], translated(wanted, plan.items), context));
    case "limit":
      // Another order below it would be other rows.
      return inOrder(plan.inputs[0], wanted, context) === plan.inputs[0] ? plan : undefined;
    case "aggregate":
      return streamingInOrder(plan, wanted, context);
    case "join":
      return keepsLeftOrder(plan) &&
        isPrefix(
          wanted,
          plan.keys.map(({ left }) => ascending(left)),
        )
        ? plan
        : undefined;
    default:
      return undefined;
  }
}

export const sorted = (plan: Plan, keys: Order): Plan => ({ kind: "sort", inputs: [plan], keys, span: plan.span });

/** How many lanes the largest scan of the plan would get. */
function lanesOf(plan: Plan, context: RuleContext): number {
  if (plan.kind !== "scan") return Math.max(1, ...plan.inputs.map((input) => lanesOf(input, context)));
  const { settings, estimator } = context;
  const earned = estimator.rowsRead(plan) / settings.merge_tree_min_rows_for_concurrent_read;
  return Math.max(1, Math.min(threadLimit(settings), earned || 1));
}

/** The cost of a plan that runs on one lane, for comparing it with one that runs on all. */
export const costOnOneLane = (plan: Plan, context: RuleContext): number =>
  costsOf(plan, context.estimator).totalCost * lanesOf(plan, context);
