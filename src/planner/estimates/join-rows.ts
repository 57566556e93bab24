import { type ColumnId, type Expression, isCall } from "../../expressions/expression.js";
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

/** A key of one input of a join, and the rows of that input. */
export type KeyColumn = Readonly<{ profile: ColumnProfile; rows: number }>;

/**
 * If one column has far more values than the other, few of its rows have a match, as in a calendar that spans
 * centuries. But a filter on its table more likely picks those rows than any others, so the space is taken as smaller.
 */
function valueSpace(a: KeyColumn, b: KeyColumn): number {
  const [more, fewer] = a.profile.domain >= b.profile.domain ? [a, b] : [b, a];
  const { domain } = more.profile;
  const isCalendarLike = domain >= 0.9 * more.profile.sourceRows && fewer.profile.sourceRows > 4 * fewer.profile.domain;
  return isCalendarLike ? Math.sqrt(domain * Math.max(fewer.profile.domain, Math.min(domain, more.rows))) : domain;
}

/**
 * One pair in this many agrees on all the given pairs of columns. Several columns of one table have no more
 * combinations than the table has rows: they are more often a composite key than independent.
 */
export function keySpace(pairs: readonly (readonly [KeyColumn, KeyColumn])[]): number {
  if (pairs.length <= 1) return pairs.length === 0 ? 1 : valueSpace(pairs[0][0], pairs[0][1]);
  // Beside a group's keys, its extreme picks one of its rows, however many values the column has.
  const groupRowsOf = ([a, b]: (typeof pairs)[number]): number | undefined =>
    a.profile.groupRows ?? b.profile.groupRows;
  const extreme = pairs.find(groupRowsOf);
  if (extreme) return keySpace(pairs.filter((pair) => pair !== extreme)) * (groupRowsOf(extreme) ?? 1);
  const domains = pairs.map(([left, right]) => valueSpace(left, right));
  const product = domains.reduce((all, domain) => all * domain, 1);
  const [leftRows, rightRows] = pairs[0].map(({ profile }) => profile.sourceRows);
  const isOneTableEach = pairs.every(
    ([a, b]) => a.profile.sourceRows === leftRows && b.profile.sourceRows === rightRows,
  );
  return isOneTableEach ? Math.max(...domains, Math.min(product, leftRows, rightRows)) : product;
}

export function residualShare(condition: Expression, pairs: Profile): number {
  const share = selectivity(condition, pairs);
  return isCall(condition, "or") ? Math.max(share, LEAST_RESIDUAL_SHARE) : share;
}

/** The share of one side's rows that find a match, when each would find `matches` on average. */
const matchedShare = (matches: number, keysMet: number): number => Math.min(1, matches, keysMet);

type AnyJoin = JoinStep | DependentJoinStep;

const eitherColumn =
  (left: Profile, right: Profile): Profile["column"] =>
  (id) =>
    left.column(id) ?? right.column(id);

type Matches = Readonly<{
  /** How many pairs match, and how many rows of each side are in one. */
  pairs: number;
  left: number;
  right: number;
  /** For the columns that are keys, the most values that they have among those pairs. */
  values: ReadonlyMap<ColumnId, number>;
}>;

/** How many values of a key occur in its input. */
function valuesOf({ profile, rows }: KeyColumn, space = Infinity): number {
  const { domain, sourceRows, matched = Infinity } = profile;
  return Math.min(
    matched,
    domain >= 0.9 * sourceRows ? Math.min(domain, rows) : valuesSeen(Math.min(domain, space), rows),
  );
}

export function matchedRows(join: AnyJoin, left: Profile, right: Profile): Matches {
  const keys = [...join.keys];
  let share = 1;
  for (const condition of conjuncts(join.condition)) {
    const key = asJoinKey(condition, join.inputs);
    if (key) keys.push(key);
    else share *= residualShare(condition, { rows: left.rows * right.rows, column: eitherColumn(left, right) });
  }
  const columnOf = (key: Expression, input: Profile): KeyColumn => ({
    profile: profileOfExpression(key, input),
    rows: input.rows,
  });
  const sides = keys.map((key) => [columnOf(key.left, left), columnOf(key.right, right)] as const);
  const space = keySpace(sides);
  const pairs = (left.rows * right.rows * share) / space;
  const keysOf = (side: 0 | 1, rows: number): number =>
    sides.reduce((product, pair) => Math.min(rows, product * valuesOf(pair[side], space)), 1);
  const values = new Map<ColumnId, number>();
  keys.forEach((key, i) => {
    const most = Math.min(valuesOf(sides[i][0]), valuesOf(sides[i][1]));
    for (const side of [key.left, key.right]) if (side.kind === "column") values.set(side.id, most);
  });
  return {
    pairs,
    left: left.rows * matchedShare(pairs / left.rows, keysOf(1, right.rows) / space),
    right: right.rows * matchedShare(pairs / right.rows, keysOf(0, left.rows) / space),
    values,
  };
}

export function joinProfile(join: AnyJoin, left: Profile, right: Profile): Profile {
  const { pairs, left: leftMatched, right: rightMatched, values } = matchedRows(join, left, right);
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
  const either = eitherColumn(left, right);
  const keepsOnlyMatches = join.type === "inner" || join.type === "semi" || join.type === "rightSemi";
  const column: Profile["column"] = (id) => {
    const [known, matched] = [either(id), values.get(id)];
    return known && matched !== undefined && keepsOnlyMatches ? Object.assign({}, known, { matched }) : known;
  };
  return { rows: Math.max(1, Math.min(rows, Number.MAX_SAFE_INTEGER)), column };
}
