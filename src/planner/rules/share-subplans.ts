import { outputColumns } from "../columns.js";
import { copyPlan } from "../copy.js";
import { copyCost } from "../estimates/costs.js";
import { costsOf } from "../estimates/step-costs.js";
import type { Plan } from "../plan.js";
import { defineRule, type RuleContext } from "../rule.js";
import { commonTableScan, withCommonTables } from "../steps.js";
import { forEachStep, mapInputs } from "../traverse.js";
import { type Renaming, unify } from "../unify.js";

/** Below this there is nothing to gain. */
const LEAST_COST = 1e6;
/** A shared result is out of reach of its readers' run-time filters, so it must be far cheaper to keep than to make. */
const COST_OF_KEEPING = 8;

const shapeOf = (plan: Plan): string =>
  plan.kind === "scan" ? plan.table.name : `${plan.kind}(${plan.inputs.map(shapeOf)})`;

/** The costly joins and groupings that may be the same, outermost first. */
function lookalikes(plan: Plan, { estimator }: RuleContext): Plan[][] {
  const byShape = new Map<string, Plan[]>();
  forEachStep(plan, (step) => {
    if ((step.kind !== "join" && step.kind !== "aggregate") || costsOf(step, estimator).totalCost < LEAST_COST) return;
    const shape = shapeOf(step);
    byShape.set(shape, [...(byShape.get(shape) ?? []), step]);
  });
  return [...byShape.values()].filter((steps) => steps.length > 1);
}

/** The plan with `first` and its equals among `others` computed once, if that pays. */
function sharing(plan: Plan, first: Plan, others: readonly Plan[], context: RuleContext): Plan {
  const { estimator, ids } = context;
  const readers = new Map<Plan, Renaming>([[first, new Map()]]);
  let shared = first;
  for (const other of others) {
    const renaming: Renaming = new Map();
    const both = unify(shared, other, renaming);
    if (both) readers.set(other, renaming);
    shared = both ?? shared;
  }
  if (readers.size === 1) return plan;
  const once = costsOf(shared, estimator).totalCost;
  const keeping = COST_OF_KEEPING * copyCost(estimator.rows(shared), estimator.width(shared));
  const isShared = context.choose("a repeated subplan", first.span, [
    { name: "compute it each time", plan: false, cost: once * readers.size },
    { name: "compute it once", plan: true, cost: once + keeping },
  ]);
  if (!isShared) return plan;
  const { plan: definition, idOf } = copyPlan(shared, ids);
  const table = { id: ids.id(), name: "shared subplan", definition };
  estimator.define(table.id, definition);
  const replace = (step: Plan): Plan => {
    const renaming = readers.get(step);
    if (!renaming) return mapInputs(step, replace);
    const columns = outputColumns(step);
    const sources = columns.map(({ id }) => idOf(renaming.get(id) ?? id));
    return commonTableScan(table, sources, columns);
  };
  return withCommonTables([table], replace(plan));
}

function share(plan: Plan, context: RuleContext): Plan {
  for (const steps of lookalikes(plan, context)) {
    for (const [i, first] of steps.entries()) {
      const changed = sharing(plan, first, steps.slice(i + 1), context);
      if (changed !== plan) return share(changed, context);
    }
  }
  return plan;
}

export const shareSubplans = defineRule({
  name: "share_subplans",
  summary: "Joins and groupings that the query repeats, as it does by reading a view twice, are computed once.",
  on: ["join", "unionAll"],
  apply: share,
});
