import { canFail } from "../../expressions/binding.js";
import { call, coerce, reference } from "../../expressions/build.js";
import { type ColumnId, type Expression, expressionKey } from "../../expressions/expression.js";
import { aggregateCall, restoreColumns } from "../aggregates.js";
import { unwidened } from "../lineage.js";
import type { AggregateCall } from "../plan.js";
import { defineStepRule } from "../rule.js";

type ShiftedSum = Readonly<{ sum: AggregateCall; operator: string; term: Expression; shift: Expression }>;

/** Integers this narrow are widened by arithmetic, so adding two neither fails nor wraps. */
const isNarrow = ({ type }: Expression): boolean => type.kind === "Int" && type.bits <= 32;

function asShiftedSum(sum: AggregateCall): ShiftedSum | undefined {
  if (sum.name !== "sum" || sum.distinct || sum.filter || sum.column.type.kind !== "Int") return undefined;
  const addend = unwidened(sum.args[0]);
  if (addend.kind !== "call" || (addend.name !== "plus" && addend.name !== "minus") || canFail(addend))
    return undefined;
  const [a, b] = addend.args.map(unwidened);
  const [term, shift] = a.kind === "constant" && addend.name === "plus" ? [b, a] : [a, b];
  const fits = term.kind === "column" && isNarrow(term) && shift.kind === "constant" && shift.value !== null;
  return fits && isNarrow(shift) ? { sum, operator: addend.name, term, shift } : undefined;
}

export const factorSums = defineStepRule({
  name: "factor_sums",
  summary: "Several sums of one integer plus different constants come from one sum and one count.",
  on: ["aggregate"],
  rewrite(aggregate, { ids }) {
    if (aggregate.calls.length < 3) return aggregate;
    const byTerm = new Map<string, ShiftedSum[]>();
    for (const shifted of aggregate.calls.flatMap((one) => asShiftedSum(one) ?? [])) {
      const key = `${expressionKey(shifted.term)} ${shifted.sum.conventions.semantics}`;
      if (!byTerm.get(key)?.push(shifted)) byTerm.set(key, [shifted]);
    }
    const added: AggregateCall[] = [];
    const derived = new Map<ColumnId, Expression>();
    for (const sums of byTerm.values()) {
      if (sums.length < 3) continue;
      const { term, sum: first } = sums[0];
      const { conventions } = first;
      const label = term.kind === "column" ? term.name : "";
      const parts = ["sum", "count"].map((name) => aggregateCall(name, [term], `${name}(${label})`, conventions, ids));
      added.push(...parts);
      for (const { sum, operator, shift } of sums) {
        const wide = (value: Expression): Expression => coerce(value, sum.column.type, conventions);
        const [total, count] = parts.map(({ column }) => wide(reference(column, sum.span)));
        const shifts = call("multiply", [count, wide(shift)], conventions, sum.span);
        derived.set(sum.column.id, wide(call(operator, [total, shifts], conventions, sum.span)));
      }
    }
    if (derived.size === 0) return aggregate;
    const calls = [...aggregate.calls.filter(({ column }) => !derived.has(column.id)), ...added];
    return restoreColumns(aggregate, { ...aggregate, calls }, derived);
  },
});
