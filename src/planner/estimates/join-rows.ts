import { type Expression, isCall } from "../../expressions/expression.js";
import { outputIds } from "../columns.js";
import { columnsRead, conjuncts, readsOnly } from "../conditions.js";
import type { DependentJoinStep, JoinKey, JoinStep, Plan } from "../plan.js";
import { type ColumnProfile, type Profile, profileOfExpression, valuesSeen } from "./profile.js";
import { selectivity } from "./selectivity.js";

/** Much of what such a condition removes, the filters that were derived from it have removed already. */
const LEAST_RESIDUAL_SHARE = 0.1;

/** The condition as a join key, if it is an equality with one operand from each side. */
export function asJoinKey(condition: Expression, [left, right]: readonly Plan[]): JoinKey | undefined {
  const nullSafe = isCall(condition, "isNotDistinctFrom");
  if (condition.kind !== "call" || (condition.name !== "equals" && !nullSafe)) return undefined;
  const [a, b] = condition.args;
  if (columnsRead(a).length === 0 || columnsRead(b).length === 0) return undefined;
  const [leftIds, rightIds] = [outputIds(left), outputIds(right)];
  if (readsOnly(a, leftIds) && readsOnly(b, rightIds)) return { left: a, right: b, nullSafe };
  return readsOnly(b, leftIds) && readsOnly(a, rightIds) ? { left: b, right: a, nullSafe } : undefined;
}

/**
 * One pair in this many agrees on all the given pairs of columns. Several columns of one table have no more
 * combinations than the table has rows: they are more often a composite key than independent.
 */
export function keySpace(pairs: readonly (readonly [ColumnProfile, ColumnProfile])[]): number {
  const domains = pairs.map(([left, right]) => Math.max(left.domain, right.domain));
  const product = domains.reduce((all, domain) => all * domain, 1);
  const isOneTable = (side: 0 | 1): boolean =>
    pairs.every((pair) => pair[side].sourceRows === pairs[0][side].sourceRows);
  if (pairs.length < 2 || !isOneTable(0) || !isOneTable(1)) return product;
  return Math.max(...domains, Math.min(product, pairs[0][0].sourceRows, pairs[0][1].sourceRows));
}

export function residualShare(condition: Expression, pairs: Profile): number {
  const share = selectivity(condition, pairs);
  return isCall(condition, "or") ? Math.max(share, LEAST_RESIDUAL_SHARE) : share;
}

/** The share of one side's rows that find a match, when each would find `matches` on average. */
const matchedShare = (matches: number, keysMet: number): number => Math.min(1, matches, keysMet);

export function joinProfile(join: JoinStep | DependentJoinStep, left: Profile, right: Profile): Profile {
  const either = (id: number): ColumnProfile | undefined => left.column(id) ?? right.column(id);
  const keys = [...join.keys];
  let share = 1;
  for (const condition of conjuncts(join.condition)) {
    const key = asJoinKey(condition, join.inputs);
    if (key) keys.push(key);
    else share *= residualShare(condition, { rows: left.rows * right.rows, column: either });
  }
  const sides = keys.map(
    (key) => [profileOfExpression(key.left, left), profileOfExpression(key.right, right)] as const,
  );
  const space = keySpace(sides);
  const pairs = (left.rows * right.rows * share) / space;
  const keysOf = (side: 0 | 1, rows: number): number => {
    const domain = sides.reduce((product, pair) => product * pair[side].domain, 1);
    const isKeyOfItsTable = sides.some((pair) => pair[side].domain >= 0.9 * pair[side].sourceRows);
    return isKeyOfItsTable ? Math.min(domain, rows) : valuesSeen(Math.min(domain, space), rows);
  };
  const leftMatched = left.rows * matchedShare(pairs / left.rows, keysOf(1, right.rows) / space);
  const rightMatched = right.rows * matchedShare(pairs / right.rows, keysOf(0, left.rows) / space);
  const matches = join.kind === "join" && (join.any || join.asof) ? leftMatched : pairs;
  // An anti join is written because some rows are expected to lack a match.
  const unmatched = (all: number, matched: number): number => Math.max(all - matched, 0.1 * all);
  const rows = {
    inner: matches,
    left: matches + left.rows - leftMatched,
    right: matches + right.rows - rightMatched,
    full: matches + left.rows - leftMatched + right.rows - rightMatched,
    semi: leftMatched,
    anti: unmatched(left.rows, leftMatched),
    rightSemi: rightMatched,
    rightAnti: unmatched(right.rows, rightMatched),
    mark: left.rows,
    single: left.rows,
  }[join.type];
  return { rows: Math.max(1, Math.min(rows, Number.MAX_SAFE_INTEGER)), column: either };
}
