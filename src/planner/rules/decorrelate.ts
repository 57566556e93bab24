import { fail } from "../../common/errors.js";
import { outputIds } from "../columns.js";
import { readsAny } from "../conditions.js";
import { defineStepRule } from "../rule.js";
import { expressionsOf, someStep } from "../traverse.js";

export const decorrelate = defineStepRule({
  name: "decorrelate",
  summary: "A subquery becomes a join.",
  required: true,
  on: ["dependentJoin"],
  rewrite(join) {
    const outer = outputIds(join.inputs[0]);
    if (someStep(join.inputs[1], (step) => expressionsOf(step).some((expression) => readsAny(expression, outer)))) {
      fail("NOT_IMPLEMENTED", "A subquery cannot read columns of the query around it", { span: join.span });
    }
    return { ...join, kind: "join" };
  },
});
