import { fail } from "../../common/errors.js";
import { Integer } from "../../kernels/integer.js";
import type { F64, I32 } from "../../kernels/numbers.js";
import { SqlValue, selectScalar } from "../../kernels/sql-value.js";
import { findCommonType, isNumeric, isTemporal } from "../../types/common-type.js";
import {
  bare,
  type DataType,
  isDate,
  isNested,
  isTimestamp,
  nullable,
  sameBareType,
  scaleOf,
  typeName,
  types,
  withNullable,
} from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { compareValues, type Value } from "../../types/value.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { example, isStandard, named, truthType } from "./arguments.js";
import { exactValue, isConstantText, typeForTexts, unifiedType } from "./constants.js";
import { Moment, zoneOf } from "./moment.js";
import { asFloat, atScale } from "./numeric.js";

export const areSameFamily = (a: DataType, b: DataType): boolean =>
  (isNumeric(a) && isNumeric(b)) || (isTemporal(a) && isTemporal(b));

export function cannotCompare(a: DataType, b: DataType): never {
  fail("ILLEGAL_TYPE_OF_ARGUMENT", `Cannot compare ${typeName(a)} with ${typeName(b)}`, {
    hint: "cast one side to the other's type",
  });
}

/** Constants inside a tuple are read as the other side's types too, as in `(day, id) > ('2024-01-01', 5)`. */
function nestedTypeFor(site: CallSite, { type, constant }: Argument, other: DataType): DataType {
  if (constant === undefined || type.kind !== "Tuple" || other.kind !== "Tuple") return type;
  const elements = type.elements.map((element, i) =>
    element.kind === "String" && other.elements[i]
      ? typeForTexts(site, [(constant as readonly Value[])[i]], other.elements[i])
      : element,
  );
  return types.Tuple(elements);
}

/** Columns are never cast, so that filters and indexes see them as they are stored. */
function comparedTypes(site: CallSite): (DataType | undefined)[] {
  const [a, b] = site.args;
  if (a.type.kind === "Nothing" || b.type.kind === "Nothing") return [];
  if (isNested(a.type) && isNested(b.type)) {
    const sides = [nestedTypeFor(site, a, b.type), nestedTypeFor(site, b, a.type)];
    const common = findCommonType(sides, site.conventions) ?? cannotCompare(a.type, b.type);
    return [common, common];
  }
  if (sameBareType(a.type, b.type)) return [];
  const isCounted = (x: DataType, y: DataType): boolean => isTemporal(x) && isNumeric(y) && !isStandard(site);
  if (isCounted(a.type, b.type) || isCounted(b.type, a.type)) return [];
  if (isConstantText(a)) return [typeForTexts(site, [a.constant ?? null], b.type)];
  if (isConstantText(b)) return [undefined, typeForTexts(site, [b.constant ?? null], a.type)];
  if (!areSameFamily(a.type, b.type)) cannotCompare(a.type, b.type);
  const adopted = ({ type, constant }: Argument, other: Argument): DataType | undefined =>
    constant !== undefined &&
    (other.constant === undefined || other.type.kind === "Float") &&
    type.kind !== "Bool" &&
    exactValue(site, constant, type, other.type) !== undefined
      ? bare(other.type)
      : undefined;
  const second = adopted(b, a);
  return second ? [undefined, second] : [adopted(a, b)];
}

function exactOperands(site: CallSite, a: SqlValue, b: SqlValue): [Integer, Integer] {
  const scale = Math.max(scaleOf(a.type), scaleOf(b.type));
  const operand = (value: SqlValue, other: SqlValue): Integer =>
    isDate(value.type) && isTimestamp(other.type)
      ? new Moment(value, zoneOf(other.type, site.conventions)).ticks(scale)
      : atScale(value, scale);
  return [operand(a, b), operand(b, a)];
}

const eitherIsFloat = (a: SqlValue, b: SqlValue): boolean => a.type.kind === "Float" || b.type.kind === "Float";
const floatOperands = (a: SqlValue, b: SqlValue): [F64, F64] => [asFloat(a), asFloat(b)];

export function emitEquals(site: CallSite, a: SqlValue, b: SqlValue): I32 {
  if (a.type.kind === "String") return a.text.equals(b.text);
  if (eitherIsFloat(a, b)) {
    const [x, y] = floatOperands(a, b);
    return isStandard(site) ? x.eq(y).or(x.isNaN().and(y.isNaN())) : x.eq(y);
  }
  const [x, y] = exactOperands(site, a, b);
  return x.eq(y);
}

function emitLess(site: CallSite, a: SqlValue, b: SqlValue, orEquals: boolean): I32 {
  if (a.type.kind === "String") return a.text.compare(b.text).lt(orEquals ? 1 : 0);
  if (eitherIsFloat(a, b)) {
    const [x, y] = floatOperands(a, b);
    if (!isStandard(site)) return orEquals ? x.le(y) : x.lt(y);
    return orEquals ? x.le(y).or(y.isNaN()) : x.ge(y).or(x.isNaN()).not();
  }
  const [x, y] = exactOperands(site, a, b);
  return orEquals ? x.le(y) : x.lt(y);
}

/** The order of two rows, or null where a NULL leaves it open. For equality, any difference settles it. */
function compareRows(type: DataType, a: Value, b: Value, forEquality: boolean): number | null {
  if (a === null || b === null) return null;
  if (type.kind !== "Tuple") return compareValues(a, b);
  let isOpen = false;
  for (const [i, element] of type.elements.entries()) {
    const order = compareRows(element, (a as readonly Value[])[i], (b as readonly Value[])[i], forEquality);
    if (order === null && forEquality) isOpen = true;
    else if (order !== 0) return order;
  }
  return isOpen ? null : 0;
}

const hasNullableField = (type: DataType): boolean =>
  type.kind === "Tuple" && type.elements.some((element) => element.nullable || hasNullableField(element));

type Emit = (site: CallSite, a: SqlValue, b: SqlValue) => I32;

function comparison(name: string, symbol: string, holds: (order: number) => boolean, emit: Emit): ScalarFunction {
  const forEquality = holds(-1) === holds(1);
  return {
    name,
    summary: `\`a ${symbol} b\`. Numbers of any types compare by value, and strings by their bytes.`,
    examples: example(`-1 ${symbol} 255, 'b' ${symbol} 'b'`, `${holds(-1)}\t${holds(0)}`),
    arity: 2,
    bind: (site) => {
      const argumentTypes = comparedTypes(site);
      const { type } = site.args[0];
      if (!isNested(type)) {
        return { type: truthType(site), argumentTypes, emit: (_, [a, b]) => Integer.ofFlag(emit(site, a, b)) };
      }
      const evaluate = (a: Value, b: Value): Value => {
        const order = compareRows(type, a, b, forEquality);
        return order === null ? null : Number(holds(order));
      };
      return { type: withNullable(truthType(site), hasNullableField(type)), argumentTypes, evaluate };
    },
  };
}

const isNullLiteral = ({ type }: Argument | SqlValue): boolean => type.kind === "Nothing";

/** Whether both are present and equal. */
const emitMatch = (site: CallSite, a: SqlValue, b: SqlValue): I32 =>
  isNullLiteral(a) || isNullLiteral(b) ? a.isNull.fn.i32(0) : emitEquals(site, a, b).and(a.isNull.or(b.isNull).not());

function bindDistinction(site: CallSite, distinct: boolean): ScalarBinding {
  const shared = { type: truthType(site), argumentTypes: comparedTypes(site) };
  if (site.args.some(({ type }) => isNested(type))) {
    return { ...shared, evaluate: (a: Value, b: Value) => Number((compareValues(a, b) !== 0) === distinct) };
  }
  return {
    ...shared,
    emit: (_, [a, b]) => Integer.ofFlag(emitMatch(site, a, b).or(a.isNull.and(b.isNull)).xor(Number(distinct))),
  };
}

function bindNullIf(site: CallSite): ScalarBinding {
  const [first] = site.args;
  const type = nullable(first.type);
  const [forFirst, forSecond] = comparedTypes(site);
  if (isNested(type)) {
    const evaluate = (a: Value, b: Value): Value => (compareValues(a, b) === 0 ? null : a);
    return { type, argumentTypes: [forFirst, forSecond], evaluate };
  }
  return {
    type,
    argumentTypes: [isConstantText(first) ? forFirst : undefined, forSecond],
    emit: (_, [a, b]) => new SqlValue(type, a.scalar, a.isNull.or(emitMatch(site, a, b))),
  };
}

function bindExtreme(site: CallSite, sign: 1 | -1): ScalarBinding {
  const common = unifiedType(site, site.args);
  const type = isStandard(site)
    ? withNullable(
        common,
        site.args.every((arg) => arg.type.nullable),
      )
    : common;
  const argumentTypes = site.args.map(() => common);
  if ("children" in layoutOf(type)) {
    const pick = (best: Value, next: Value): Value =>
      best === null || (next !== null && sign * compareValues(next, best) > 0) ? next : best;
    return { type, argumentTypes, evaluate: (...values: Value[]) => values.reduce(pick) };
  }
  const pick = (best: SqlValue, next: SqlValue): SqlValue => {
    const beats = sign > 0 ? emitLess(site, best, next, false) : emitLess(site, next, best, false);
    const isBetter = best.isNull.or(beats.and(next.isNull.not()));
    return new SqlValue(type, selectScalar(isBetter, next.scalar, best.scalar), best.isNull.and(next.isNull));
  };
  return { type, argumentTypes, emit: (_, values) => values.reduce(pick) };
}

function bindClamp(site: CallSite): ScalarBinding {
  const type = unifiedType(site, site.args);
  if (isNested(type)) cannotCompare(type, type);
  return {
    type,
    argumentTypes: [type, type, type],
    canFail: true,
    emit: (scope, [x, low, high]) => {
      scope.failIf(emitLess(site, high, low, false), "BAD_ARGUMENTS", "The lower bound of clamp is above the upper");
      const raised = selectScalar(emitLess(site, x, low, false), low.scalar, x.scalar);
      return selectScalar(emitLess(site, high, x, false), high.scalar, raised);
    },
  };
}

const traits = { nulls: "custom" } as const;

export const comparisonFunctions = (): ScalarFunction[] => [
  comparison("equals", "=", (order) => order === 0, emitEquals),
  comparison(
    "notEquals",
    "<>",
    (order) => order !== 0,
    (site, a, b) => emitEquals(site, a, b).not(),
  ),
  comparison(
    "less",
    "<",
    (order) => order < 0,
    (site, a, b) => emitLess(site, a, b, false),
  ),
  comparison(
    "lessOrEquals",
    "<=",
    (order) => order <= 0,
    (site, a, b) => emitLess(site, a, b, true),
  ),
  comparison(
    "greater",
    ">",
    (order) => order > 0,
    (site, a, b) => emitLess(site, b, a, false),
  ),
  comparison(
    "greaterOrEquals",
    ">=",
    (order) => order >= 0,
    (site, a, b) => emitLess(site, b, a, true),
  ),
  {
    name: "isNotDistinctFrom",
    summary: "`a IS NOT DISTINCT FROM b`: equality in which NULL equals NULL.",
    examples: example("NULL IS NOT DISTINCT FROM NULL, 1 IS NOT DISTINCT FROM NULL", "true\tfalse"),
    arity: 2,
    traits,
    bind: (site) => bindDistinction(site, false),
  },
  {
    name: "isDistinctFrom",
    summary: "`a IS DISTINCT FROM b`: inequality in which NULL equals NULL.",
    examples: example("1 IS DISTINCT FROM NULL, 1 IS DISTINCT FROM 1", "true\tfalse"),
    arity: 2,
    traits,
    bind: (site) => bindDistinction(site, true),
  },
  {
    name: "nullIf",
    summary: "NULL if `a` equals `b`, else `a`.",
    examples: example("nullIf(1, 1), nullIf(1, 2)", "\\N\t1"),
    arity: 2,
    traits,
    bind: bindNullIf,
  },
  {
    ...named("greatest max2"),
    summary: "The largest argument that is not NULL.",
    examples: example("greatest(1, NULL, 2.5)", "2.5"),
    arity: [1, Infinity],
    traits,
    bind: (site) => bindExtreme(site, 1),
  },
  {
    ...named("least min2"),
    summary: "The smallest argument that is not NULL.",
    examples: example("least('pear', 'apple', NULL)", "apple"),
    arity: [1, Infinity],
    traits,
    bind: (site) => bindExtreme(site, -1),
  },
  {
    name: "clamp",
    summary: "Pulls `x` into the range from `low` to `high`.",
    examples: example("clamp(12, 0, 10)", "10"),
    arity: 3,
    bind: bindClamp,
  },
];
