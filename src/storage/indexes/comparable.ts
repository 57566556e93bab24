import { type Call, type Constant, type Expression, isCall } from "../../expressions/expression.js";
import { type DataType, isDate, isTimestamp, sameBareType, scaleOf } from "../../types/data-type.js";
import { layoutOf, powerOfTen, rangeContains } from "../../types/layout.js";
import type { Value } from "../../types/value.js";

/** What a value measures, and how many of its stored units make one: a whole number, a day or a second. */
type Measure = Readonly<{ of: "number" | "day" | "second"; units: bigint }>;

const SECONDS_PER_DAY = 86_400n;

function measureOf(type: DataType): Measure | undefined {
  const units = powerOfTen(scaleOf(type));
  if (type.kind === "Int" || type.kind === "Decimal" || type.kind === "Bool") return { of: "number", units };
  if (isDate(type)) return { of: "day", units };
  return isTimestamp(type) ? { of: "second", units } : undefined;
}

const isExactAsDouble = (type: DataType): boolean =>
  type.kind === "Float" || (type.kind === "Int" && type.bits <= 32) || type.kind === "Bool";

/** The factor by which a cast multiplies the stored value, if it does nothing else and never fails. */
function castFactor({ args, type: to, conventions }: Call): bigint | undefined {
  const from = args[0].type;
  if (from.nullable && !to.nullable) return undefined;
  if (to.kind === "String") return sameBareType(from, to) ? 1n : undefined;
  if (to.kind === "Float") return to.bits === 64 && isExactAsDouble(from) ? 1n : undefined;
  const [source, target] = [measureOf(from), measureOf(to)];
  const [sourceLayout, targetLayout] = [layoutOf(from), layoutOf(to)];
  if (!source || !target || sourceLayout.kind !== "integer" || targetLayout.kind !== "integer") return undefined;
  const isMidnight = source.of === "day" && isTimestamp(to) && (to.timeZone ?? conventions.timeZone) === "UTC";
  if ((source.of !== target.of && !isMidnight) || target.units < source.units) return undefined;
  const factor = (target.units / source.units) * (isMidnight ? SECONDS_PER_DAY : 1n);
  const { min, max } = sourceLayout.range;
  return rangeContains(targetLayout.range, { min: min * factor, max: max * factor }) ? factor : undefined;
}

/** One side of a comparison: `subject`, times `factor`, as a value of `type`. */
export type Comparable = Readonly<{ subject: Expression; factor: bigint; type: DataType }>;

/** Looks through the casts that keep both order and value. */
export function comparableOf(expression: Expression): Comparable {
  let subject = expression;
  let factor = 1n;
  while (isCall(subject, "CAST")) {
    const step = castFactor(subject);
    if (step === undefined) break;
    factor *= step;
    subject = subject.args[0];
  }
  return { subject, factor, type: expression.type };
}

/** The nearest values of a subject's type at or below, and at or above, some constant. */
export type Neighbors = Readonly<{ below: Value; above: Value }>;

function quotientNeighbors(dividend: bigint, divisor: bigint): Neighbors {
  const [quotient, rest] = [dividend / divisor, dividend % divisor];
  return { below: rest < 0n ? quotient - 1n : quotient, above: rest > 0n ? quotient + 1n : quotient };
}

/** Places a constant among the values of the subject, if we know exactly how the two compare. */
export function neighborsOf(
  side: Comparable,
  { type, value }: Pick<Constant, "type" | "value">,
): Neighbors | undefined {
  const { subject, factor } = side;
  if (side.type.kind === "String") return type.kind === "String" ? { below: value, above: value } : undefined;
  if (side.type.kind === "Float" || type.kind === "Float") {
    if (!isExactAsDouble(type) || !isExactAsDouble(side.type) || !Number.isFinite(value)) return undefined;
    if (subject.type.kind === "Float") return { below: value, above: value };
    if (factor !== 1n) return undefined;
    return { below: Math.floor(value as number), above: Math.ceil(value as number) };
  }
  const [own, other] = [measureOf(side.type), measureOf(type)];
  if (!own && sameBareType(side.type, type) && layoutOf(type).kind === "integer") return { below: value, above: value };
  if (!own || !other || own.of !== other.of) return undefined;
  return quotientNeighbors(BigInt(value as number | bigint) * own.units, other.units * factor);
}
