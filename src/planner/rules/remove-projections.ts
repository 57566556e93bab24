import type { ColumnId, Expression } from "../../expressions/expression.js";
import { isPassThrough } from "../columns.js";
import { isColumn } from "../conditions.js";
import type { Plan } from "../plan.js";
import { defineRule } from "../rule.js";
import { type Definitions, definitionsOf, substitute } from "../substitute.js";
import { mapExpressions, mapInputs, mapSame, update } from "../traverse.js";

const NONE: Definitions = new Map();

function renameSources(plan: Plan, renamed: readonly Definitions[]): Plan {
  if (plan.kind === "cteScan" || !("sources" in plan)) return plan;
  const rename = (id: ColumnId, input: number): ColumnId => {
    const source = renamed[input].get(id);
    return source?.kind === "column" ? source.id : id;
  };
  return update(plan, { sources: mapSame(plan.sources, (ids, input) => mapSame(ids, (id) => rename(id, input))) });
}

/** The plan without its copying projections, and the columns that now stand in for those that they gave. */
function remove(original: Plan, keepsColumns: boolean): [Plan, Definitions] {
  const renamed: Definitions[] = [];
  let plan = mapInputs(original, (input, i) => {
    const [simpler, names] = remove(input, (original.kind === "cte" && i === 0) || original.kind === "fill");
    renamed.push(names);
    return simpler;
  });
  const given = renamed.filter((names) => names.size > 0);
  const all = given.length < 2 ? (given[0] ?? NONE) : new Map(given.flatMap((names) => [...names]));
  if (all.size > 0) {
    plan = renameSources(
      mapExpressions(plan, (expression: Expression) => substitute(expression, all)),
      renamed,
    );
  }
  if (plan.kind === "project" && !keepsColumns && plan.items.every(({ expression }) => isColumn(expression))) {
    return [plan.inputs[0], definitionsOf(plan.items.filter((item) => !isPassThrough(item)))];
  }
  const definesAllColumns = plan.kind === "project" || plan.kind === "aggregate" || "sources" in plan;
  if (definesAllColumns) return [plan, NONE];
  // Whoever reads this plan knows its columns by their ids, so a renaming must not escape from it.
  return keepsColumns && all.size > 0 ? [original, NONE] : [plan, all];
}

export const removeProjections = defineRule({
  name: "remove_projections",
  summary: "A step that only picks or renames columns is dropped.",
  apply: (plan) => remove(plan, true)[0],
});
