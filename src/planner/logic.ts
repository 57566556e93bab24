/** Rewrites of AND, OR and NOT. */
import type { Conventions } from "../common/settings.js";
import { canFail, isDeterministic } from "../expressions/binding.js";
import { allOf, anyOf, call, FALSE, TRUE } from "../expressions/build.js";
import { type Call, type ColumnId, conjunctsOf, type Expression } from "../expressions/expression.js";
import { isNested } from "../types/data-type.js";
import { disjuncts, isNeverTrue, isTrue, readsOnly, sameItems, withoutRepeats } from "./conditions.js";

const OPPOSITES = new Map(
  [
    ["equals", "notEquals"],
    ["less", "greaterOrEquals"],
    ["greater", "lessOrEquals"],
    ["isNull", "isNotNull"],
  ].flatMap(([a, b]): [string, string][] => [
    [a, b],
    [b, a],
  ]),
);

/** `NOT operand` without a NOT on top, if there is such a form. */
export function negation({ name, args, conventions, span }: Call): Expression | undefined {
  const negated = (arg: Expression): Expression => call("not", [arg], conventions, arg.span);
  if (name === "not") return args[0].type.kind === "Bool" ? args[0] : undefined;
  if (name === "and" || name === "or") return call(name === "and" ? "or" : "and", args.map(negated), conventions, span);
  const opposite = OPPOSITES.get(name);
  // Under IEEE rules NOT (x < y) is true of NaN, and x >= y is not.
  const ordersNaN = conventions.semantics === "standard";
  const isTotalOrder = args.every(({ type }) => (ordersNaN || type.kind !== "Float") && !isNested(type));
  return opposite && isTotalOrder ? call(opposite, args, conventions, span) : undefined;
}

function simplifyConnective(condition: Call, conventions: Conventions): Expression {
  const isAnd = condition.name === "and";
  const flatten = isAnd ? conjunctsOf : disjuncts;
  const [decides, isNeutral] = isAnd ? [isNeverTrue, isTrue] : [isTrue, isNeverTrue];
  const all = condition.args.flatMap((arg) => flatten(simplify(arg, conventions)));
  if (all.some(decides)) return isAnd ? FALSE : TRUE;
  const needed = all.filter((part) => !isNeutral(part));
  const parts = needed.every(isDeterministic) ? withoutRepeats(needed) : needed;
  return sameItems(parts, flatten(condition)) ? condition : (isAnd ? allOf : anyOf)(parts, conventions);
}

/** A condition that is true of the same rows. It may be false where the original is NULL. */
export function simplify(condition: Expression, conventions: Conventions): Expression {
  if (condition.kind !== "call") return condition;
  const { name, args } = condition;
  if (name === "and" || name === "or") return simplifyConnective(condition, conventions);
  const positive = name === "not" && args[0].kind === "call" && negation(args[0]);
  return positive ? simplify(positive, conventions) : condition;
}

/** What an OR requires of these columns alone, if every branch requires something. */
export function impliedBy(or: Expression, ids: ReadonlySet<ColumnId>, conventions: Conventions): Expression[] {
  const branches: Expression[] = [];
  for (const branch of disjuncts(or)) {
    const parts = conjunctsOf(branch).filter((part) => readsOnly(part, ids) && isDeterministic(part) && !canFail(part));
    if (parts.length === 0) return [];
    branches.push(allOf(parts, conventions));
  }
  return conjunctsOf(anyOf(withoutRepeats(branches), conventions));
}
