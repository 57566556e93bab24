import type { ColumnId, Expression } from "../../expressions/expression.js";
import { layoutOf } from "../../types/layout.js";
import { outputIds } from "../columns.js";
import { profileOfExpression } from "../estimates/profile.js";
import { equalsOf, sourceOf, unwidened } from "../lineage.js";
import type { JoinKey, JoinStep, Plan } from "../plan.js";
import { commutesWithFilter, dropsUnmatched } from "../push-filters.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { mapInputs } from "../traverse.js";

/** A filter that keeps more than this share of the rows costs more than it saves. */
const MOST_KEPT = 0.6;
const FEWEST_ROWS_WORTH_FILTERING = 1000;

/** The plan, with filter `id` on each scan that `column` comes from. */
function deliver(plan: Plan, column: ColumnId | undefined, id: number): Plan {
  if (column === undefined || !outputIds(plan).has(column)) return plan;
  switch (plan.kind) {
    case "scan":
      if (plan.table.statistics().rows < FEWEST_ROWS_WORTH_FILTERING) return plan;
      return { ...plan, runtimeFilters: [...(plan.runtimeFilters ?? []), { id, column }] };
    case "filter":
    case "sort":
      return mapInputs(plan, (input) => deliver(input, column, id));
    case "project":
      return mapInputs(plan, (input) => deliver(input, sourceOf(plan.items, column), id));
    case "aggregate":
      return plan.grouping ? plan : mapInputs(plan, (input) => deliver(input, sourceOf(plan.keys, column), id));
    case "unionAll": {
      const position = plan.columns.findIndex((own) => own.id === column);
      return mapInputs(plan, (input, i) => deliver(input, plan.sources[i][position], id));
    }
    case "join": {
      const equals = equalsOf(plan, column);
      const within = (input: Plan): ColumnId | undefined => equals.find((equal) => outputIds(input).has(equal));
      return mapInputs(plan, (input, side) =>
        commutesWithFilter(plan)[side] ? deliver(input, within(input), id) : input,
      );
    }
    default:
      return plan;
  }
}

/** Integers of up to 64 bits hash alike whatever their type, so a filter can look through a cast between them. */
const storedForm = (key: Expression): Expression => (layoutOf(key.type).width <= 8 ? unwidened(key) : key);

function whyNot({ left, right, nullSafe }: JoinKey, join: JoinStep, { estimator }: RuleContext): string | undefined {
  if (nullSafe) return "NULL matches NULL in this key";
  if (storedForm(left).kind !== "column") return "the key on the probing side is computed, not a stored column";
  const { kind } = layoutOf(left.type);
  if (kind !== "integer" && kind !== "string") return "only whole numbers, dates and strings can be filtered so";
  const [probe, build] = join.inputs.map((input) => estimator.profile(input));
  const [probed, built] = [profileOfExpression(left, probe), profileOfExpression(right, build)];
  const kept = Math.min(built.domain, build.rows) / probed.domain;
  return kept > MOST_KEPT ? "nearly every row is expected to find a match" : undefined;
}

export const addRuntimeFilters = defineStepRule({
  name: "add_runtime_filters",
  summary: "Once a join has its hash table, the scans on its other side skip the rows that cannot match.",
  on: ["join"],
  rewrite(join, context) {
    if (!dropsUnmatched(join.type)[0]) return join;
    let [probe] = join.inputs;
    const runtimeFilters: { id: number; key: number }[] = [];
    join.keys.forEach((key, position) => {
      const reason = whyNot(key, join, context);
      if (reason) context.decline(reason, key.left);
      const column = storedForm(key.left);
      if (reason || column.kind !== "column") return;
      const id = context.ids.id();
      const filtered = deliver(probe, column.id, id);
      if (filtered === probe) context.decline("no large scan gives this column as it is", key.left);
      else runtimeFilters.push({ id, key: position });
      probe = filtered;
    });
    return runtimeFilters.length > 0 ? { ...join, runtimeFilters, inputs: [probe, join.inputs[1]] } : join;
  },
});
