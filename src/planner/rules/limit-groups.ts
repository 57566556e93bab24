import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { layoutOf } from "../../types/layout.js";
import type { AggregateStep, Computed, Plan, ScanStep } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { substitute } from "../substitute.js";
import { expressionsOf, withInputs } from "../traverse.js";

/** Picking the keys first pays only if it leaves out nearly all groups. */
const FEWEST_GROUPS_FOR_EACH_KEPT = 1000;

/** Some `count` of the aggregate's keys, from a second scan that stops once it has seen them. */
function firstKeys({ keys }: AggregateStep, scan: ScanStep, count: number, { ids }: RuleContext): [Plan, Computed[]] {
  const columns = scan.columns.map(({ name, type }) => ids.column(name, type));
  const copies = new Map(scan.columns.map(({ id }, i) => [id, reference(columns[i])]));
  const input = { ...scan, columns, filters: scan.filters.map((filter) => substitute(filter, copies)) };
  const picked = keys.map(({ column, expression }) => ({
    column: ids.column(column.name, column.type),
    expression: substitute(expression, copies),
  }));
  const distinct: Plan = { kind: "aggregate", inputs: [input], keys: picked, calls: [], groupLimit: count };
  return [{ kind: "limit", inputs: [distinct], count, offset: 0 }, picked];
}

function mayBeNull({ expression }: Computed, scan: ScanStep): boolean {
  const stored = scan.columns.find(({ id }) => expression.kind === "column" && id === expression.id);
  const known = stored && scan.table.statistics().column(stored.name);
  return expression.type.nullable && !(known?.exact && known.nulls === 0);
}

export const limitGroups = defineStepRule({
  name: "limit_groups",
  summary: "Under a LIMIT with no ORDER BY, only as many groups are computed as will be shown.",
  on: ["limit"],
  rewrite(limit, context) {
    const [aggregate] = limit.inputs;
    const count = limit.offset + limit.count;
    if (aggregate.kind !== "aggregate" || aggregate.keys.length === 0 || aggregate.grouping) return limit;
    if (limit.ties || count === Infinity) return limit;
    if (aggregate.calls.length === 0) return withInputs(limit, [{ ...aggregate, groupLimit: count }]);

    const [scan] = aggregate.inputs;
    // Only a table with row addresses is sure to give the same rows twice.
    if (scan.kind !== "scan" || !scan.table.fetch || !expressionsOf(aggregate).every(isDeterministic)) return limit;
    const joinsAsItGroups = ({ column }: Computed): boolean =>
      ["integer", "string"].includes(layoutOf(column.type).kind);
    if (!aggregate.keys.every(joinsAsItGroups)) return limit;
    if (context.estimator.rows(aggregate) < count * FEWEST_GROUPS_FOR_EACH_KEPT) {
      context.decline("there are too few groups for picking some first to pay", limit.span);
      return limit;
    }
    const [wanted, picked] = firstKeys(aggregate, scan, count, context);
    const keys = aggregate.keys.map((key, i) => ({
      left: key.expression,
      right: reference(picked[i].column),
      nullSafe: mayBeNull(key, scan),
    }));
    const rows: Plan = { kind: "join", type: "semi", inputs: [scan, wanted], keys, span: limit.span };
    return withInputs(limit, [withInputs(aggregate, [rows])]);
  },
});
