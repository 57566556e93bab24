import { call, reference } from "../../expressions/build.js";
import type { ColumnId, Expression } from "../../expressions/expression.js";
import { isNested } from "../../types/data-type.js";
import { aggregateCall, restoreColumns } from "../aggregates.js";
import { determinedBy } from "../dependencies.js";
import type { Computed } from "../plan.js";
import { defineStepRule } from "../rule.js";

export const dropDeterminedKeys = defineStepRule({
  name: "drop_determined_keys",
  summary: "A group key that a unique key of its table determines is taken from any row of the group, and not hashed.",
  on: ["aggregate"],
  rewrite(aggregate, { ids, estimator, conventions }) {
    if (aggregate.grouping || aggregate.groupLimit || aggregate.keys.length < 2) return aggregate;
    const bytesOf = ({ column }: Computed): number => estimator.widthOf(aggregate, [column]);
    const [calls, derived] = [[...aggregate.calls], new Map<ColumnId, Expression>()];
    let { keys } = aggregate;
    for (const key of keys.toSorted((a, b) => bytesOf(b) - bytesOf(a))) {
      const { id, name, type } = key.column;
      const others = keys.filter((other) => other !== key);
      const known = others.map(({ column }) => column.id);
      if (others.length === 0 || isNested(type) || !determinedBy(aggregate, known).has(id)) continue;
      const any = aggregateCall("any", [key.expression], name, { ...conventions, semantics: "standard" }, ids);
      const value = reference(any.column, key.expression.span);
      derived.set(id, type.nullable ? value : call("assumeNotNull", [value], conventions, value.span));
      calls.push(any);
      keys = others;
    }
    return derived.size === 0 ? aggregate : restoreColumns(aggregate, { ...aggregate, keys, calls }, derived);
  },
});
