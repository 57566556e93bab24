import { constant } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { sameBareType } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { integerValue, type Value } from "../../types/value.js";
import type { AggregateCall, ScanStep } from "../plan.js";
import { defineStepRule } from "../rule.js";

function knownResult({ name, args, distinct, filter, column }: AggregateCall, scan: ScanStep): Value | undefined {
  const statistics = scan.table.statistics();
  if (filter || !statistics.exact || !Number.isFinite(statistics.rows)) return undefined;
  if (name === "count" && args.length === 0) return integerValue(column.type, statistics.rows);
  const [arg] = args;
  const stored = scan.columns.find(({ id }) => args.length === 1 && arg.kind === "column" && id === arg.id);
  const known = stored && statistics.column(stored.name);
  if (!known?.exact) return undefined;
  if (name === "count" && !distinct && known.nulls !== undefined) {
    return integerValue(column.type, statistics.rows - known.nulls);
  }
  // Whether NaN is the largest float depends on `semantics`.
  const isOrdered = layoutOf(arg.type).kind !== "float" && sameBareType(arg.type, column.type);
  return isOrdered && (name === "min" || name === "max") ? known[name] : undefined;
}

export const answerFromStatistics = defineStepRule({
  name: "answer_from_statistics",
  summary: "count, min and max of a whole table come from its statistics, and no row is read.",
  on: ["aggregate"],
  rewrite(aggregate) {
    const [scan] = aggregate.inputs;
    if (aggregate.keys.length > 0 || aggregate.grouping || scan.kind !== "scan" || scan.filters.length > 0) {
      return aggregate;
    }
    const row: Expression[] = [];
    for (const call of aggregate.calls) {
      const value = knownResult(call, scan);
      if (value === undefined) return aggregate;
      row.push(constant(call.column.type, value, call.span));
    }
    const columns = aggregate.calls.map(({ column }) => column);
    return { kind: "values", inputs: [], columns, rows: [row], span: aggregate.span };
  },
});
