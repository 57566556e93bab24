import { isBlocking, isDeterministic } from "../../expressions/binding.js";
import { defineStepRule } from "../rule.js";
import { definitionsOf, substitute } from "../substitute.js";
import { mapExpressions, withInputs } from "../traverse.js";

export const delayProjections = defineStepRule({
  name: "delay_projections",
  summary: "Expressions that a top-N does not sort by are computed only for the rows that it keeps.",
  on: ["topN"],
  rewrite(topN) {
    const [project] = topN.inputs;
    if (project.kind !== "project") return topN;
    if (project.items.some(({ expression }) => !isDeterministic(expression) || isBlocking(expression))) return topN;
    const definitions = definitionsOf(project.items);
    const below = mapExpressions(topN, (key) => substitute(key, definitions));
    return withInputs(project, [withInputs(below, project.inputs)]);
  },
});
