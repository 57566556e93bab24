import type { Conventions } from "../../common/settings.js";
import { canFail, isDeterministic } from "../../expressions/binding.js";
import { allOf, call, coerce, constant } from "../../expressions/build.js";
import type { ColumnId, Expression } from "../../expressions/expression.js";
import { findCommonType } from "../../types/common-type.js";
import { nullable, sameBareType } from "../../types/data-type.js";
import { outputIds } from "../columns.js";
import { conjoin, conjuncts, readsAny, readsOnly } from "../conditions.js";
import { asJoinKey } from "../estimates/join-rows.js";
import type { JoinKey, JoinStep, Mark } from "../plan.js";
import { defineStepRule } from "../rule.js";

function hashableKey(condition: Expression, join: JoinStep): JoinKey | undefined {
  const key = isDeterministic(condition) && asJoinKey(condition, join.inputs);
  if (!key || condition.kind !== "call") return undefined;
  if (sameBareType(key.left.type, key.right.type)) return key;
  const { conventions } = condition;
  const type = findCommonType([key.left.type, key.right.type], conventions);
  return type && { ...key, left: coerce(key.left, type, conventions), right: coerce(key.right, type, conventions) };
}

/** A key runs on every row of its side. So one that can fail is made NULL where the conditions before it are false. */
function guarded(
  side: Expression,
  ids: ReadonlySet<ColumnId>,
  before: readonly Expression[],
  conventions: Conventions,
): Expression | undefined {
  const guards = canFail(side) ? before.filter((condition) => readsAny(condition, ids)) : [];
  if (guards.length === 0) return side;
  if (!guards.every((guard) => readsOnly(guard, ids))) return undefined;
  return call("if", [allOf(guards, conventions), side, constant(nullable(side.type), null)], conventions, side.span);
}

function withTestKeys(mark: Mark, join: JoinStep): Mark {
  const tests = conjuncts(mark.test);
  const testKeys = tests.flatMap((test) => hashableKey(test, join) ?? []).filter(({ nullSafe }) => !nullSafe);
  return tests.length > 0 && testKeys.length === tests.length ? { column: mark.column, testKeys } : mark;
}

export const findJoinKeys = defineStepRule({
  name: "find_join_keys",
  summary: "The equalities between the two sides of a join become the keys of its hash table.",
  required: true,
  on: ["join"],
  rewrite(join, { conventions, decline }) {
    const [leftIds, rightIds] = join.inputs.map(outputIds);
    const all = conjuncts(join.condition);
    const keys = [...join.keys];
    const rest: Expression[] = [];
    all.forEach((condition, i) => {
      const key = hashableKey(condition, join);
      const left = key && guarded(key.left, leftIds, all.slice(0, i), conventions);
      const right = key && guarded(key.right, rightIds, all.slice(0, i), conventions);
      const isExact = key && (!key.nullSafe || (left === key.left && right === key.right));
      if (left && right && isExact) keys.push({ ...key, left, right });
      else rest.push(condition);
    });
    const mark = join.mark && withTestKeys(join.mark, join);
    if (keys.length === 0 && rest.length > 0 && !mark?.testKeys) {
      decline("no equality has one operand from each side, so nothing can be hashed", join.condition);
    }
    if (keys.length === join.keys.length && mark === join.mark) return join;
    return { ...join, keys, mark, condition: conjoin(rest, conventions) };
  },
});
