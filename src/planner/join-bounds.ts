import { canFail, isDeterministic } from "../expressions/binding.js";
import { call, coerce, constant } from "../expressions/build.js";
import { type Call, type ColumnId, columnsOf, conjunctsOf, type Expression } from "../expressions/expression.js";
import { favoursSmall, type Inequality } from "../kernels/join/bands.js";
import { isNumeric, isTemporal, wholeDigits } from "../types/common-type.js";
import {
  type DataType,
  isNested,
  isTimestamp,
  MAX_DECIMAL_PRECISION,
  sameBareType,
  scaleOf,
  types,
} from "../types/data-type.js";
import type { AsofCondition, JoinStep } from "./plan.js";

/** Each comparison as it is written, and with its sides swapped. */
const OPERATORS = new Map<string, readonly [Inequality, Inequality]>([
  ["less", ["<", ">"]],
  ["lessOrEquals", ["<=", ">="]],
  ["greater", [">", "<"]],
  ["greaterOrEquals", [">=", "<="]],
]);

/** With fewer build rows than this, trying them all is as fast as searching. */
const FEWEST_ROWS_TO_SORT = 8;

const isExact = ({ kind }: DataType): boolean => kind === "Int" || kind === "Decimal";

/** Whether values of the two types compare as they are stored. */
const areComparable = (a: DataType, b: DataType): boolean =>
  !isNested(a) && (sameBareType(a, b) || (isExact(a) && isExact(b) && scaleOf(a) === scaleOf(b)));

/** As seconds since 1970, which no value overflows. A date is the start of its day in the timestamp's zone. */
function asSeconds({ args, conventions }: Call): Expression[] {
  const given = args.map(({ type }) => type);
  const origin = types.DateTime64(Math.max(1, ...given.map(scaleOf)), given.find(isTimestamp)?.timeZone);
  return args.map((operand) => call("minus", [operand, constant(origin, 0n)], conventions, operand.span));
}

/** A type that holds every value of both, but that numbers beside a float compare as floats. */
function numberTypeFor(a: DataType, b: DataType): DataType | undefined {
  if (!isNumeric(a) || !isNumeric(b)) return undefined;
  if (a.kind === "Float" || b.kind === "Float") return types.Float64;
  const scale = Math.max(scaleOf(a), scaleOf(b));
  const digits = scale + Math.max(wholeDigits(a), wholeDigits(b));
  return digits <= MAX_DECIMAL_PRECISION ? types.Decimal(digits, scale) : undefined;
}

/** The operands in a form that orders them as the comparison does. */
function comparableOperands(comparison: Call): readonly Expression[] | undefined {
  const { args, conventions } = comparison;
  const [a, b] = args.map(({ type }) => type);
  if (areComparable(a, b)) return args;
  if (isTemporal(a) && isTemporal(b)) return asSeconds(comparison);
  const type = numberTypeFor(a, b);
  return type && args.map((operand) => coerce(operand, type, conventions));
}

function asBound(conjunct: Expression, buildIds: ReadonlySet<ColumnId>): AsofCondition | undefined {
  const operators = conjunct.kind === "call" && OPERATORS.get(conjunct.name);
  const operands = operators && isDeterministic(conjunct) && comparableOperands(conjunct);
  if (!operands) return undefined;
  const [a, b] = operands;
  const sidesOf = (operand: Expression): string =>
    [...new Set([...columnsOf(operand)].map((id) => buildIds.has(id)))].join();
  const sides = `${sidesOf(a)} ${sidesOf(b)}`;
  if (sides === "false true") return { left: a, right: b, operator: operators[0] };
  return sides === "true false" ? { left: b, right: a, operator: operators[1] } : undefined;
}

/** A bound is computed for every row of its side. So one that can fail counts only if nothing but bounds precedes it. */
function boundsIn(condition: Expression, buildIds: ReadonlySet<ColumnId>): AsofCondition[] {
  const bounds: AsofCondition[] = [];
  for (const [i, conjunct] of conjunctsOf(condition).entries()) {
    const bound = asBound(conjunct, buildIds);
    if (bound && (bounds.length === i || !canFail(conjunct))) bounds.push(bound);
  }
  return bounds;
}

/** The inequalities by which a join searches its sorted build side: up to two. */
export function searchedBounds(
  {
    keys,
    condition,
    any,
    asof,
    searchesRange,
  }: Pick<JoinStep, "keys" | "condition" | "any" | "asof" | "searchesRange">,
  buildIds: ReadonlySet<ColumnId>,
  buildRows: number,
): AsofCondition[] {
  const isWanted = keys.length > 0 ? searchesRange : buildRows >= FEWEST_ROWS_TO_SORT;
  if (!condition || any || asof || !isWanted) return [];
  const [first, ...others] = boundsIn(condition, buildIds);
  const opposite = others.find(({ operator }) => favoursSmall(operator) !== favoursSmall(first.operator)) ?? others[0];
  return [first, opposite].filter((bound) => bound !== undefined);
}
