/** What share of its rows a condition keeps. */
import { type Call, type ColumnId, conjunctsOf, type Expression, isCall } from "../../expressions/expression.js";
import { asComparison, type Comparison, columnsRead } from "../conditions.js";
import { type ColumnProfile, type Profile, position, profileOfExpression } from "./profile.js";

const UNKNOWN_SHARE = 0.25;
const INEQUALITY_SHARE = 1 / 3;
const PATTERN_SHARE = 0.05;
/** The rows that a filter is taken to keep when all that is known of its column is that it may be unique. */
const LEAST_SHARE = 1e-9;

const uncast = (expression: Expression): Expression =>
  isCall(expression, "CAST") ? uncast(expression.args[0]) : expression;

const placeOf = (bound: Expression): number | undefined =>
  bound.kind === "constant" ? position(bound.value, bound.type) : undefined;

function equalShare({ domain, min, max }: ColumnProfile, bound: Expression): number {
  const place = placeOf(bound);
  const isOutside = place !== undefined && min !== undefined && max !== undefined && (place < min || place > max);
  return isOutside ? 0 : 1 / domain;
}

function rangeShare({ domain, min, max }: ColumnProfile, { name, bound }: Comparison): number {
  const place = placeOf(bound);
  if (place === undefined || min === undefined || max === undefined) return INEQUALITY_SHARE;
  const one = 1 / domain;
  const below = place <= min ? 0 : place > max ? 1 : ((place - min) / (max - min)) * (1 - one);
  const upTo = place < min ? 0 : Math.min(1, below + one);
  if (name === "less") return below;
  if (name === "lessOrEquals") return upTo;
  return 1 - (name === "greater" ? upTo : below);
}

function comparisonShare(comparison: Comparison, input: Profile): number {
  const column = profileOfExpression(comparison.subject, input);
  const present = 1 - column.nullShare;
  if (comparison.name === "equals") return present * equalShare(column, comparison.bound);
  if (comparison.name === "notEquals") return present * (1 - equalShare(column, comparison.bound));
  return present * rangeShare(column, comparison);
}

function membershipShare({ args }: Call, input: Profile): number {
  const { domain, nullShare } = profileOfExpression(args[0], input);
  const [, list] = args;
  const isOneList = args.length === 2 && list.kind === "constant" && Array.isArray(list.value);
  const members = isOneList ? list.value.length : args.length - 1;
  return (1 - nullShare) * Math.min(1, members / domain);
}

export function selectivity(condition: Expression, input: Profile): number {
  if (condition.kind === "constant") return condition.value ? 1 : 0;
  if (condition.kind !== "call") return 0.5;
  const comparison = asComparison(condition);
  if (comparison) return comparisonShare(comparison, input);
  const { name, args } = condition;
  switch (name) {
    case "and":
      return filtered(input, conjunctsOf(condition)).share;
    case "or":
      return 1 - args.reduce((missed, arg) => missed * (1 - selectivity(arg, input)), 1);
    case "not":
      return 1 - selectivity(args[0], input);
    case "isNull":
      return profileOfExpression(args[0], input).nullShare;
    case "isNotNull":
      return 1 - profileOfExpression(args[0], input).nullShare;
    case "in":
      return membershipShare(condition, input);
    case "notIn":
      return 1 - membershipShare(condition, input);
    case "equals":
    case "isNotDistinctFrom":
      return 1 / Math.max(...args.map((arg) => profileOfExpression(arg, input).domain));
    case "notEquals":
      return 0.9;
    case "like":
    case "ilike":
    case "match":
    case "startsWith":
    case "endsWith":
      return Math.max(PATTERN_SHARE, 1 / profileOfExpression(args[0], input).domain);
    case "notLike":
    case "notILike":
      return 1 - PATTERN_SHARE;
    default:
      return name.startsWith("less") || name.startsWith("greater") ? INEQUALITY_SHARE : UNKNOWN_SHARE;
  }
}

/** The shares that the conditions on one column keep: its lower bounds, its upper bounds and the rest. */
type Shares = { from: number; to: number; rest: number };

function addCondition(shares: Shares, condition: Expression, column: ColumnProfile | undefined, input: Profile): void {
  const comparison = asComparison(condition);
  const isBound =
    comparison &&
    column?.min !== undefined &&
    comparison.name !== "equals" &&
    comparison.name !== "notEquals" &&
    uncast(comparison.subject).kind === "column" &&
    placeOf(comparison.bound) !== undefined;
  if (!isBound) shares.rest *= selectivity(condition, input);
  else if (comparison.name.startsWith("less")) shares.to = Math.min(shares.to, rangeShare(column, comparison));
  else shares.from = Math.min(shares.from, rangeShare(column, comparison));
}

/** The profile of the rows that pass all `conditions`, and their share. Different columns count as independent. */
export function filtered(input: Profile, conditions: readonly Expression[]): Profile & { share: number } {
  const byColumn = new Map<ColumnId, Shares>();
  let share = 1;
  for (const condition of conditions) {
    const ids = columnsRead(condition);
    if (ids.length !== 1) {
      share *= selectivity(condition, input);
      continue;
    }
    const shares = byColumn.get(ids[0]) ?? { from: 1, to: 1, rest: 1 };
    byColumn.set(ids[0], shares);
    addCondition(shares, condition, input.column(ids[0]), input);
  }
  const keptOf = ({ from, to, rest }: Shares): number => Math.max(LEAST_SHARE, (from + to - 1) * rest);
  for (const shares of byColumn.values()) share *= keptOf(shares);
  const column = (id: ColumnId): ColumnProfile | undefined => {
    const [before, shares] = [input.column(id), byColumn.get(id)];
    if (!before || !shares) return before;
    return { ...before, domain: Math.max(1, before.domain * keptOf(shares)), nullShare: 0 };
  };
  return { rows: Math.max(1, input.rows * share), share, column };
}
