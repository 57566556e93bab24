/** Questions about conditions that several rules ask. */
import { weakMemo } from "../common/memo.js";
import type { Conventions } from "../common/settings.js";
import { bindingOf } from "../expressions/binding.js";
import { allOf } from "../expressions/build.js";
import {
  type Call,
  type ColumnId,
  type ColumnReference,
  type Constant,
  childrenOf,
  columnsOf,
  conjunctsOf,
  type Expression,
  expressionKey,
  isCall,
} from "../expressions/expression.js";
import type { Plan } from "./plan.js";

const knownColumns = weakMemo<Expression, readonly ColumnId[]>();

/** The columns that an expression reads. */
export function columnsRead(expression: Expression): readonly ColumnId[] {
  if (expression.kind === "column") return [expression.id];
  let ids = knownColumns.get(expression);
  if (!ids) {
    ids = [...columnsOf(expression)];
    knownColumns.set(expression, ids);
  }
  return ids;
}

export const readsOnly = (expression: Expression, ids: ReadonlySet<ColumnId>): boolean =>
  columnsRead(expression).every((id) => ids.has(id));

export const readsAny = (expression: Expression, ids: ReadonlySet<ColumnId>): boolean =>
  columnsRead(expression).some((id) => ids.has(id));

export const isTrue = (condition: Expression): boolean => condition.kind === "constant" && Boolean(condition.value);
export const isNeverTrue = (condition: Expression): boolean => condition.kind === "constant" && !condition.value;

export const conjuncts = (condition: Expression | undefined): Expression[] =>
  condition && !isTrue(condition) ? conjunctsOf(condition) : [];

export const disjuncts = (condition: Expression): Expression[] =>
  isCall(condition, "or") ? condition.args.flatMap(disjuncts) : [condition];

export const sameItems = <T>(a: readonly T[], b: readonly T[]): boolean =>
  a.length === b.length && a.every((item, i) => item === b[i]);

/** The AND of `parts`, or nothing if there are none. It is `original` if that has just these parts. */
export function conjoin(
  parts: readonly Expression[],
  conventions: Conventions,
  original?: Expression,
): Expression | undefined {
  if (parts.length === 0) return undefined;
  return original && sameItems(parts, conjunctsOf(original)) ? original : allOf(parts, conventions);
}

export function withFilter(input: Plan, parts: readonly Expression[], conventions: Conventions): Plan {
  const condition = conjoin(parts, conventions);
  return condition ? { kind: "filter", inputs: [input], condition, span: condition.span } : input;
}

export function withoutRepeats(expressions: readonly Expression[]): readonly Expression[] {
  if (expressions.length < 2) return expressions;
  const seen = new Set<string>();
  return expressions.filter((expression) => seen.size < seen.add(expressionKey(expression)).size);
}

/** Whether the expression is NULL in a row in which all these columns are. */
export function isNullWithout(expression: Expression, ids: ReadonlySet<ColumnId>): boolean {
  if (expression.kind === "column") return ids.has(expression.id);
  if (expression.kind !== "call") return false;
  const passesNulls = expression.name === "CAST" ? expression.type.nullable : bindingOf(expression).propagatesNulls;
  return passesNulls && expression.args.some((arg) => isNullWithout(arg, ids));
}

/** Whether the condition cannot be true of a row in which all these columns are NULL. */
export function rejectsNulls(condition: Expression, ids: ReadonlySet<ColumnId>): boolean {
  if (condition.kind === "call") {
    const { name, args } = condition;
    if (name === "and") return args.some((arg) => rejectsNulls(arg, ids));
    if (name === "or") return args.every((arg) => rejectsNulls(arg, ids));
    if (name === "isNotNull") return isNullWithout(args[0], ids);
  }
  return isNullWithout(condition, ids);
}

/** Each comparison, and the one that holds with its operands exchanged. */
const MIRRORED = {
  equals: "equals",
  notEquals: "notEquals",
  less: "greater",
  lessOrEquals: "greaterOrEquals",
  greater: "less",
  greaterOrEquals: "lessOrEquals",
} as const;

export type ComparisonName = keyof typeof MIRRORED;
export const isComparisonName = (name: string): name is ComparisonName => Object.hasOwn(MIRRORED, name);

export type Comparison = Readonly<{ name: ComparisonName; subject: Expression; bound: Expression }>;

/** Reads `x < 5` and `5 > x` alike. The bound is the operand that reads no column. */
export function asComparison(condition: Expression): Comparison | undefined {
  if (condition.kind !== "call" || !isComparisonName(condition.name)) return undefined;
  const [a, b] = condition.args;
  if (columnsRead(b).length === 0) return { name: condition.name, subject: a, bound: b };
  return columnsRead(a).length === 0 ? { name: MIRRORED[condition.name], subject: b, bound: a } : undefined;
}

/** `a = b` or `a IS NOT DISTINCT FROM b`. */
export const isEquality = (condition: Expression): condition is Call =>
  isCall(condition, "equals") || isCall(condition, "isNotDistinctFrom");

export const isColumn = (expression: Expression): expression is ColumnReference => expression.kind === "column";
export const isConstant = (expression: Expression): expression is Constant => expression.kind === "constant";

/** Whether the expression has more than `limit` nodes. It stops counting there. */
export function isLargerThan(expression: Expression, limit: number): boolean {
  let left = limit;
  const exceeds = (node: Expression): boolean => --left < 0 || childrenOf(node).some(exceeds);
  return exceeds(expression);
}
