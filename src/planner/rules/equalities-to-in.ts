import type { Conventions } from "../../common/settings.js";
import { anyOf, call, constant } from "../../expressions/build.js";
import { type Call, type ColumnId, type Expression, isCall } from "../../expressions/expression.js";
import { bare, sameBareType, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import type { Value } from "../../types/value.js";
import { asComparison, conjoin, conjuncts, disjuncts } from "../conditions.js";
import { defineStepRule } from "../rule.js";
import { update } from "../traverse.js";

const FEWEST_MEMBERS = 3;

type Choices = { subject: Expression; branches: Expression[]; values: Value[] };

function asMemberships(or: Call, conventions: Conventions): Expression {
  const branches = disjuncts(or);
  const byColumn = new Map<ColumnId, Choices>();
  for (const branch of branches) {
    const { name, subject, bound } = asComparison(branch) ?? {};
    if (name !== "equals" || subject?.kind !== "column" || bound?.kind !== "constant" || bound.value === null) continue;
    const { kind } = layoutOf(subject.type);
    if ((kind !== "integer" && kind !== "string") || !sameBareType(subject.type, bound.type)) continue;
    const choices = byColumn.get(subject.id) ?? { subject, branches: [], values: [] };
    byColumn.set(subject.id, choices);
    choices.branches.push(branch);
    choices.values.push(bound.value);
  }
  const lists = [...byColumn.values()].filter(({ values }) => values.length >= FEWEST_MEMBERS);
  if (lists.length === 0) return or;
  const replaced = new Set(lists.flatMap((list) => list.branches));
  const memberships = lists.map(({ subject, values }) =>
    call("in", [subject, constant(types.Array(bare(subject.type)), values)], or.conventions, or.span),
  );
  return anyOf([...memberships, ...branches.filter((branch) => !replaced.has(branch))], conventions);
}

export const equalitiesToIn = defineStepRule({
  name: "equalities_to_in",
  summary: "x = 1 OR x = 2 OR x = 3 becomes one look-up in a set.",
  on: ["filter"],
  rewrite(filter, { conventions }) {
    const parts = conjuncts(filter.condition).map((part) =>
      isCall(part, "or") ? asMemberships(part, conventions) : part,
    );
    return update(filter, { condition: conjoin(parts, conventions, filter.condition) ?? filter.condition });
  },
});
