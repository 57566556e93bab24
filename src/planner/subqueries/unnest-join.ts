/** Filters and joins inside a subquery. */
import { canFail } from "../../expressions/binding.js";
import { call, reference, TRUE } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { types } from "../../types/data-type.js";
import { givesRightRows, outputColumns, outputIds } from "../columns.js";
import { conjoin, conjuncts, readsAny, withFilter } from "../conditions.js";
import { hasAtMostOneRow } from "../dependencies.js";
import type { DependentJoinStep, JoinStep, Plan } from "../plan.js";
import { isPlainInnerJoin, relationsOf } from "../push-filters.js";
import { extend, freshColumns, withoutKeys } from "../steps.js";
import { expressionsOf, forEachStep, mapExpressions, rewriteUp, someStep, withInputs } from "../traverse.js";
import { bound, type Correlation, type Unnested } from "./correlation.js";

type AnyJoin = JoinStep | DependentJoinStep;
type Unnest = (plan: Plan) => Unnested;

function filtered(plan: Plan, conditions: readonly Expression[], { context }: Correlation): Plan {
  if (!isPlainInnerJoin(plan) || conditions.length === 0) return withFilter(plan, conditions, context.conventions);
  return { ...plan, condition: conjoin([...conjuncts(plan.condition), ...conditions], context.conventions) };
}

/** Tables that only the outer row connects would be joined as a cross product, unless the domain is among them. */
function spansTables(plan: Plan, conditions: readonly Expression[]): boolean {
  const isRead = (table: Plan): boolean => conditions.some((condition) => readsAny(condition, outputIds(table)));
  return relationsOf(plan).filter(isRead).length > 1;
}

export function filterPart(part: Unnested, written: readonly Expression[], correlation: Correlation): Unnested {
  const conditions = written.map((condition) => correlation.resolve(condition, part));
  const hasJoins = relationsOf(part.plan).length > 1;
  const [now, pending] = [[] as Expression[], [...part.pending]];
  let holdsBack = false;
  for (const condition of conditions) {
    const isGuarded = pending.length > 0 && canFail(condition);
    (isGuarded || correlation.isReadBy(condition) ? pending : now).push(condition);
    holdsBack ||= isGuarded && !correlation.isReadBy(condition);
  }
  if (part.padded || (hasJoins && (holdsBack || spansTables(part.plan, pending)))) {
    return filterPart(correlation.bind(part), written, correlation);
  }
  const restricted = part.restricted && pending.length === part.pending.length;
  return { ...part, pending, restricted, plan: filtered(part.plan, now, correlation) };
}

function unnestInnerJoin(step: JoinStep, unnest: Unnest, correlation: Correlation): Unnested {
  const [left, right] = step.inputs.map(unnest).map((part) => (part.padded ? correlation.bind(part) : part));
  const [first, second] = left.domain || !right.domain ? [left, right] : [right, left];
  const other = first.domain && second.delayed.size > 0 ? correlation.bind(second) : second;
  const links = first.domain && other.domain ? correlation.sameValues(first.domain, other.domain) : other.pending;
  const inputs = first === left ? ([first.plan, other.plan] as const) : ([other.plan, first.plan] as const);
  const pairs: Unnested = {
    plan: { ...step, inputs, condition: undefined },
    pending: [],
    delayed: new Map([...first.delayed, ...other.delayed]),
    domain: first.domain,
  };
  return filterPart(pairs, [...first.pending, ...links, ...conjuncts(step.condition)], correlation);
}

/** A join that treats each left row on its own. What its right side reads of the outer row, it now reads of the left. */
function unnestByLeftRow(step: AnyJoin, unnest: Unnest, correlation: Correlation): Unnested {
  const [left, right] = step.inputs;
  const expressions = expressionsOf(step);
  const part = unnest(left);
  const readsOuter = (expression: Expression): boolean =>
    correlation.isReadBy(expression) || readsAny(expression, new Set(part.delayed.keys()));
  forEachStep(right, (inner) => expressions.push(...expressionsOf(inner).filter(readsOuter)));
  const isDependent = step.kind === "dependentJoin" || correlation.isReadIn(right);
  const mayFail =
    (step.type === "single" && !hasAtMostOneRow(right)) ||
    (isDependent && someStep(right, (inner) => expressionsOf(inner).some(canFail)));
  const { input, translate } = correlation.prepare(part, expressions, { mayFail });
  const inputs = [input.plan, rewriteUp(right, (inner) => mapExpressions(inner, translate))];
  const join = withInputs(mapExpressions(step, translate), inputs);
  if (!isDependent) return { ...input, plan: join };
  return {
    ...input,
    plan: { ...withoutKeys(join as AnyJoin, correlation.context.conventions), kind: "dependentJoin" },
  };
}

/** Both sides get the domain, and only rows for the same outer values meet. */
function unnestBothSides(step: JoinStep, unnest: Unnest, correlation: Correlation): Unnested {
  const { ids, conventions } = correlation.context;
  const [left, right] = step.inputs.map((input) => correlation.bind(unnest(input)));
  const sides = (key: { left: Expression; right: Expression }) => ({
    left: correlation.resolve(key.left, left),
    right: correlation.resolve(key.right, right),
  });
  const conditions = conjuncts(step.condition).map((condition) => correlation.resolve(condition, left));
  const hasLeft = { column: ids.column("has left", types.Bool), expression: TRUE };
  const join: JoinStep = {
    ...step,
    inputs: [step.type === "full" ? extend(left.plan, [hasLeft]) : left.plan, right.plan],
    keys: step.keys.map((key) => ({ ...key, ...sides(key) })),
    asof: step.asof && { ...step.asof, ...sides(step.asof) },
    condition: conjoin([...correlation.sameValues(left.domain, right.domain), ...conditions], conventions),
  };
  if (step.type !== "full") return bound(join, givesRightRows(step.type) ? right.domain : left.domain);

  const given = new Map(outputColumns(join).map((column) => [column.id, reference(column)]));
  const domain = freshColumns(left.domain, ids);
  const items = domain.map((column, i) => {
    const args = [hasLeft.column, left.domain[i], right.domain[i]].flatMap(({ id }) => given.get(id) ?? []);
    const either = call("if", args, conventions);
    return { column, expression: column.type.nullable ? either : call("assumeNotNull", [either], conventions) };
  });
  return bound(extend(join, items), domain);
}

export function unnestJoin(step: AnyJoin, unnest: Unnest, correlation: Correlation): Unnested {
  if (step.kind === "dependentJoin") return unnestByLeftRow(step, unnest, correlation);
  if (givesRightRows(step.type) || step.any || step.asof) return unnestBothSides(step, unnest, correlation);
  const isPlain = step.type === "inner" && step.keys.length === 0;
  return isPlain ? unnestInnerJoin(step, unnest, correlation) : unnestByLeftRow(step, unnest, correlation);
}
