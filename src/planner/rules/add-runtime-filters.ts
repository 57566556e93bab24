import type { ColumnId, Expression } from "../../expressions/expression.js";
import { layoutOf } from "../../types/layout.js";
import { outputIds } from "../columns.js";
import { isColumn } from "../conditions.js";
import { matchedRows } from "../estimates/join-rows.js";
import { equalsOf, sourceOf, unwidened } from "../lineage.js";
import type { JoinKey, JoinStep, OfferedFilter, Plan } from "../plan.js";
import { commutesWithFilter, dropsUnmatched } from "../push-filters.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { forEachStep, mapInputs, someStep } from "../traverse.js";

/** A filter that keeps more than this share of the rows costs more than it saves. */
const MOST_KEPT = 0.6;
const PROBES_FOR_A_TRY = 100;
const FEWEST_ROWS_WORTH_FILTERING = 1000;

type RuntimeFilter = Readonly<{ id: number; share: number }>;

/** The plan, with the filter on each scan that `column` comes from. */
function deliver(plan: Plan, column: ColumnId | undefined, filter: RuntimeFilter): Plan {
  if (column === undefined || !outputIds(plan).has(column)) return plan;
  const below = (...columns: readonly (ColumnId | undefined)[]): Plan =>
    mapInputs(plan, (input, i) => deliver(input, columns[i], filter));
  const isAmong = (keys: readonly Expression[]): boolean => keys.some((key) => isColumn(key) && key.id === column);
  switch (plan.kind) {
    case "scan": {
      if (plan.table.statistics().rows < FEWEST_ROWS_WORTH_FILTERING) return plan;
      const all = [...(plan.runtimeFilters ?? []), { column, ...filter }];
      return { ...plan, runtimeFilters: all.sort((a, b) => a.share - b.share) };
    }
    case "filter":
    case "sort":
    case "arrayJoin":
      return below(column);
    case "project":
      return below(sourceOf(plan.items, column));
    case "aggregate":
      return plan.grouping || plan.groupLimit ? plan : below(sourceOf(plan.keys, column));
    case "window":
      return isAmong(plan.partitionBy) ? below(column) : plan;
    case "limitBy":
      return isAmong(plan.keys) ? below(column) : plan;
    case "cte":
      return below(undefined, column);
    case "unionAll": {
      const position = plan.columns.findIndex((own) => own.id === column);
      return below(...plan.sources.map((sources) => sources[position]));
    }
    case "join": {
      const equals = equalsOf(plan, column);
      const within = (input: Plan, side: number): ColumnId | undefined =>
        commutesWithFilter(plan)[side] ? equals.find((equal) => outputIds(input).has(equal)) : undefined;
      return below(...plan.inputs.map(within));
    }
    default:
      return plan;
  }
}

/** Integers of up to 64 bits hash alike whatever their type, so a filter can look through a cast between them. */
const storedForm = (key: Expression): Expression => (layoutOf(key.type).width <= 8 ? unwidened(key) : key);

function keptShare({ left, right }: JoinKey, join: JoinStep, { estimator }: RuleContext): number {
  const [probe, build] = join.inputs.map((input) => estimator.profile(input));
  const alone: JoinStep = { ...join, keys: [{ left, right, nullSafe: false }], condition: undefined };
  return matchedRows(alone, probe, build).left / probe.rows;
}

/** A condition on the build side may keep fewer rows than expected, and a scan rests a filter that does not pay. */
function isWorthTrying({ inputs: [probe, build] }: JoinStep, { estimator }: RuleContext): boolean {
  const isFiltered = (step: Plan): boolean =>
    step.kind === "filter" || (step.kind === "scan" && step.filters.length > 0);
  return estimator.rows(build) * PROBES_FOR_A_TRY < estimator.rows(probe) && someStep(build, isFiltered);
}

/** Clearing this many bits costs far less than hashing a row for a Bloom filter does. */
const BITS_TO_A_TESTED_ROW = 8;
/** A scan in the key's order walks through a bitmap. Any other needs all of it in the processor's cache. */
const MOST_BITS = { inOrder: 2 ** 28, scattered: 2 ** 23 };

function bitsRepaid(probe: Plan, id: number, { estimator, settings }: RuleContext): number {
  let bits = 0;
  forEachStep(probe, (step) => {
    const filter = step.kind === "scan" && step.runtimeFilters?.find((each) => each.id === id);
    if (!filter) return;
    const { name } = step.columns.find((column) => column.id === filter.column) ?? {};
    const most = MOST_BITS[step.table.sortOrder?.[0]?.column === name ? "inOrder" : "scattered"];
    bits = Math.max(bits, Math.min(most, BITS_TO_A_TESTED_ROW * estimator.rowsRead(step)));
  });
  return Math.min(bits, (settings.max_memory_usage || Infinity) / 8);
}

function whyNot({ left, nullSafe }: JoinKey, isPromising: boolean): string | undefined {
  if (nullSafe) return "NULL matches NULL in this key";
  if (storedForm(left).kind !== "column") return "the key on the probing side is computed, not a stored column";
  const { kind } = layoutOf(left.type);
  if (kind !== "integer" && kind !== "string") return "only whole numbers, dates and strings can be filtered so";
  return isPromising ? undefined : "nearly every row is expected to find a match";
}

export const addRuntimeFilters = defineStepRule({
  name: "add_runtime_filters",
  summary: "Once a join has its hash table, the scans on its other side skip the rows that cannot match.",
  on: ["join"],
  rewrite(join, context) {
    if (join.algorithm || !dropsUnmatched(join.type)[0]) return join;
    let [probe] = join.inputs;
    const runtimeFilters: OfferedFilter[] = [];
    join.keys.forEach((key, position) => {
      const share = keptShare(key, join, context);
      const reason = whyNot(key, share <= MOST_KEPT || isWorthTrying(join, context));
      if (reason) context.decline(reason, key.left);
      const column = storedForm(key.left);
      if (reason || column.kind !== "column") return;
      const id = context.ids.id();
      const filtered = deliver(probe, column.id, { id, share });
      if (filtered === probe) context.decline("no large scan gives this column as it is", key.left);
      else runtimeFilters.push({ id, key: position, bits: bitsRepaid(filtered, id, context) });
      probe = filtered;
    });
    return runtimeFilters.length > 0 ? { ...join, runtimeFilters, inputs: [probe, join.inputs[1]] } : join;
  },
});
