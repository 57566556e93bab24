import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { isWindowFunction } from "../../functions/window/index.js";
import { isNested } from "../../types/data-type.js";
import { outputColumns, passThrough } from "../columns.js";
import { type Copy, copyPlan, renameColumns } from "../copy.js";
import type { AggregateStep, Plan, WindowCall, WindowStep } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { commonTableScan, joined, projected, withCommonTables, withoutKeys } from "../steps.js";
import { expressionsOf, mapExpressions, someStep } from "../traverse.js";
import { isCheapToRepeat } from "./inline-common-tables.js";

/** Below this, the further stages cost more than the sort. */
const FEWEST_ROWS = 100_000;
/** The groups and their join must stay well within the cache's reach, or sorting by buckets is faster. */
const FEWEST_ROWS_TO_A_PARTITION = 16;

function seesWholePartition({ name, frame, ignoreNulls }: WindowCall, { orderBy }: WindowStep): boolean {
  if (isWindowFunction(name) || ignoreNulls !== undefined || frame.exclude || orderBy.length > 0) return false;
  const reaches = (side: "start" | "end"): boolean =>
    frame[side].kind.startsWith("unbounded") || (frame[side].kind === "currentRow" && frame.unit !== "rows");
  return reaches("start") && reaches("end");
}

/** `again` has the same rows as `rows`, under the ids that `idOf` gives. */
function joinedToGroups(window: WindowStep, rows: Plan, again: Copy, context: RuleContext): Plan {
  const { partitionBy, span } = window;
  const keys = partitionBy.map((expression) => ({
    expression,
    column: context.ids.column("partition", expression.type),
  }));
  const calls = window.calls.map(({ frame: _, ...call }) => call);
  const grouping: AggregateStep = { kind: "aggregate", inputs: [again.plan], keys, calls, span };
  const groups = mapExpressions(grouping, (expression) => renameColumns(expression, again.idOf));
  const equalities = keys.map(({ expression, column }) => ({
    left: expression,
    right: reference(column),
    nullSafe: true,
  }));
  const join = withoutKeys(
    { ...joined("inner", rows, groups, undefined, span), keys: equalities },
    context.conventions,
  );
  return projected(join, outputColumns(window).map(passThrough));
}

export const groupWholePartitions = defineStepRule({
  name: "group_whole_partitions",
  summary: "Aggregates over large, whole partitions are found by grouping and joined to the rows, with no sort.",
  on: ["window"],
  rewrite(window, context) {
    const { estimator, ids } = context;
    const [input] = window.inputs;
    if (!window.calls.every((call) => seesWholePartition(call, window))) return window;
    const rows = estimator.rows(input);
    if (rows < FEWEST_ROWS || !expressionsOf(window).every(isDeterministic)) return window;
    if (window.partitionBy.some(({ type }) => isNested(type))) return window;
    if (rows < FEWEST_ROWS_TO_A_PARTITION * estimator.partitions(window)) {
      context.decline("its partitions are small, so sorting them costs less", window.span);
      return window;
    }
    const copy = copyPlan(input, ids);
    if (isCheapToRepeat(input)) return joinedToGroups(window, input, copy, context);
    // Users expect the order of a sorted subquery to last, and the readers of a common table share its rows out.
    if (someStep(input, ({ kind }) => kind === "sort" || kind === "topN")) return window;
    const table = { id: ids.id(), name: "window's input", definition: copy.plan };
    estimator.define(table.id, copy.plan);
    const columns = outputColumns(input);
    const kept = commonTableScan(
      table,
      columns.map(({ id }) => copy.idOf(id)),
      columns,
    );
    return withCommonTables([table], joinedToGroups(window, kept, copyPlan(kept, ids), context));
  },
});
