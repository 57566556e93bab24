import { isCall } from "../../expressions/expression.js";
import { outputIds } from "../columns.js";
import { conjuncts } from "../conditions.js";
import { impliedBy } from "../logic.js";
import { dropsUnmatched, pushFilters, relationsOf } from "../push-filters.js";
import { defineStepRule } from "../rule.js";
import { mapInputs } from "../traverse.js";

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
        ors.flatMap((or) => impliedBy(or, outputIds(relation), context.conventions)),
      );
      return pushFilters(input, derived, context);
    });
  },
});
