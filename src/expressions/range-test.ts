import type { FloatComparison } from "../kernels/masks.js";
import { type DataType, isDate, isTimestamp, scaleOf } from "../types/data-type.js";
import { layoutOf, type Range } from "../types/layout.js";
import type { Value } from "../types/value.js";
import type { Call, ColumnId, ColumnReference, Constant, Expression } from "./expression.js";

/** A condition that holds where an integer column is in one of `ranges`, or under `negated` in none; never for NULL. */
export type RangeTest = Readonly<{ column: ColumnId; ranges: readonly Range[]; negated: boolean }>;

const MOST_RANGES = 8;
const BEYOND = 1n << 128n;

const MIRRORED = new Map([
  ["equals", "equals"],
  ["notEquals", "notEquals"],
  ["less", "greater"],
  ["lessOrEquals", "greaterOrEquals"],
  ["greater", "less"],
  ["greaterOrEquals", "lessOrEquals"],
]);

const RANGE_FOR: Readonly<Record<string, (value: bigint) => Range>> = {
  equals: (value) => ({ min: value, max: value }),
  notEquals: (value) => ({ min: value, max: value }),
  less: (value) => ({ min: -BEYOND, max: value - 1n }),
  lessOrEquals: (value) => ({ min: -BEYOND, max: value }),
  greater: (value) => ({ min: value + 1n, max: BEYOND }),
  greaterOrEquals: (value) => ({ min: value, max: BEYOND }),
};

const unitOf = (type: DataType): string => (isDate(type) ? "days" : isTimestamp(type) ? "seconds" : "number");

/** Whether two types' stored integers can be compared as they are. */
export function storedAlike(a: DataType, b: DataType): boolean {
  return (
    layoutOf(a).kind === "integer" &&
    layoutOf(b).kind === "integer" &&
    scaleOf(a) === scaleOf(b) &&
    unitOf(a) === unitOf(b)
  );
}

/** A call of a column and a constant that is not NULL, turned so that the column comes first. */
function columnAgainstConstant(
  condition: Expression,
): { name: string; column: ColumnReference; constant: Constant } | undefined {
  if (condition.kind !== "call" || condition.args.length !== 2) return undefined;
  const mirrored = condition.args[0].kind === "constant";
  const [column, constant] = mirrored ? condition.args.toReversed() : condition.args;
  if (column.kind !== "column" || constant.kind !== "constant" || constant.value === null) return undefined;
  const name = mirrored ? MIRRORED.get(condition.name) : condition.name;
  return name === undefined ? undefined : { name, column, constant };
}

export function rangeTestOf(condition: Expression): RangeTest | undefined {
  const found = columnAgainstConstant(condition);
  if (!found) return undefined;
  const { name, column, constant } = found;
  if (Object.hasOwn(RANGE_FOR, name) && storedAlike(column.type, constant.type)) {
    return {
      column: column.id,
      ranges: [RANGE_FOR[name](BigInt(constant.value as bigint))],
      negated: name === "notEquals",
    };
  }
  // Under ClickHouse's semantics NULL NOT IN (...) is true, which a range test cannot say.
  const isList = name === "in" || (name === "notIn" && condition.type.nullable === column.type.nullable);
  if (!isList || constant.type.kind !== "Array" || !storedAlike(column.type, constant.type.element)) return undefined;
  const values = constant.value as readonly Value[];
  if (values.length > MOST_RANGES || values.includes(null)) return undefined;
  return {
    column: column.id,
    ranges: values.map((value) => RANGE_FOR.equals(BigInt(value as bigint))),
    negated: name === "notIn",
  };
}

/** A comparison of two integer columns: it holds where the first less the second is in `range`, or is not. */
export type DifferenceTest = Readonly<{ range: Range; negated: boolean }>;

export function differenceTestOf(condition: Expression): DifferenceTest | undefined {
  if (condition.kind !== "call" || !MIRRORED.has(condition.name)) return undefined;
  const [left, right] = condition.args;
  if (left.kind !== "column" || right.kind !== "column" || left.id === right.id || !storedAlike(left.type, right.type))
    return undefined;
  return { range: RANGE_FOR[condition.name](0n), negated: condition.name === "notEquals" };
}

/** A comparison of a float column with a constant, in IEEE terms. */
export type FloatTest = Readonly<{ comparison: FloatComparison; value: number; negated: boolean }>;

const IEEE_COMPARISONS: Readonly<Record<string, FloatComparison>> = {
  equals: "eq",
  notEquals: "ne",
  less: "lt",
  lessOrEquals: "le",
  greater: "gt",
  greaterOrEquals: "ge",
};

export function floatTestOf(condition: Expression): FloatTest | undefined {
  const found = columnAgainstConstant(condition);
  if (!found || !MIRRORED.has(found.name) || found.column.type.kind !== "Float" || found.constant.type.kind !== "Float")
    return undefined;
  const value = found.constant.value as number;
  // NaN differs from itself, so it is left out here too.
  if (value !== (found.column.type.bits === 32 ? Math.fround(value) : value)) return undefined;
  const comparison = IEEE_COMPARISONS[found.name];
  const nanIsLargest = (condition as Call).conventions.semantics === "standard";
  if (nanIsLargest && comparison[0] === "g")
    return { comparison: comparison === "gt" ? "le" : "lt", value, negated: true };
  return { comparison, value, negated: false };
}

export function intersect(a: Range, b: Range): Range | undefined {
  const [min, max] = [a.min > b.min ? a.min : b.min, a.max < b.max ? a.max : b.max];
  return min <= max ? { min, max } : undefined;
}

/** The parts of `ranges` that lie within `bounds`. */
export function clip(ranges: readonly Range[], bounds: Range): Range[] {
  const clipped: Range[] = [];
  for (const range of ranges) {
    const common = intersect(range, bounds);
    if (common) clipped.push(common);
  }
  return clipped;
}
