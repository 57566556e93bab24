import type { Conventions } from "../../common/settings.js";
import { canFail, isDeterministic } from "../../expressions/binding.js";
import { allOf, anyOf } from "../../expressions/build.js";
import { type ColumnId, conjunctsOf, type Expression, isCall } from "../../expressions/expression.js";
import { outputIds } from "../columns.js";
import { conjuncts, disjuncts, readsOnly, withoutRepeats } from "../conditions.js";
import { dropsUnmatched, pushFilters, relationsOf } from "../push-filters.js";
import { defineStepRule } from "../rule.js";
import { mapInputs } from "../traverse.js";

/** What the OR requires of these columns alone, if every branch requires something. */
function implied(or: Expression, ids: ReadonlySet<ColumnId>, conventions: Conventions): Expression[] {
  const branches: Expression[] = [];
  for (const branch of disjuncts(or)) {
    const parts = conjunctsOf(branch).filter((part) => readsOnly(part, ids) && isDeterministic(part) && !canFail(part));
    if (parts.length === 0) return [];
    branches.push(allOf(parts, conventions));
  }
  return conjunctsOf(anyOf(withoutRepeats(branches), conventions));
}

export const deriveFiltersFromOr = defineStepRule({
  name: "derive_filters_from_or",
  summary: "An OR over several tables also filters each table by what all its branches require of that table.",
  on: ["join"],
  rewrite(join, context) {
    const ors = conjuncts(join.condition).filter((part) => isCall(part, "or"));
    if (ors.length === 0) return join;
    return mapInputs(join, (input, side) => {
      if (!dropsUnmatched(join.type)[side]) return input;
      const derived = relationsOf(input).flatMap((relation) =>
        ors.flatMap((or) => implied(or, outputIds(relation), context.conventions)),
      );
      return pushFilters(input, derived, context);
    });
  },
});
