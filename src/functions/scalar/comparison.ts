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
  isPlainString,
  isTimestamp,
  nullable,
  sameBareType,
  scaleOf,
  typeName,
  withNullable,
} from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { compareValues, type Value } from "../../types/value.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { example, isStandard, isText, truthType } from "./arguments.js";
import { exactValue, isConstantText, typeForTexts, unifiedType } from "./constants.js";
import { sameAs } from "./define.js";
import { asFloat, atScale } from "./numbers/numeric.js";
import { areUnlikeDurations, secondsIn } from "./time/durations.js";
import { Moment, zoneOf } from "./time/moment.js";

export const areSameFamily = (a: DataType, b: DataType): boolean =>
  (isNumeric(a) && isNumeric(b)) || (isTemporal(a) && isTemporal(b));

export function cannotCompare(a: DataType, b: DataType): never {
  fail("ILLEGAL_TYPE_OF_ARGUMENT", `Cannot compare ${typeName(a)} with ${typeName(b)}`, {
    hint: "cast one side to the other's type",
  });
}

/** Whether a kernel can compare values of the two types as they are. */
export function areComparable(a: DataType, b: DataType): boolean {
  if (a.kind === "Nothing" || b.kind === "Nothing") return true;
  const [x, y] = [layoutOf(a), layoutOf(b)];
  if (!("children" in x && "children" in y))
    return sameBareType(a, b) || areSameFamily(a, b) || (isText(a) && isText(b));
  const isSameShape = a.kind === b.kind && x.children.length === y.children.length;
  return isSameShape && x.children.every((child, i) => areComparable(child, y.children[i]));
}

/** Columns are never cast, so that filters and indexes see them as they are stored. */
function comparedTypes(site: CallSite): (DataType | undefined)[] {
  const [a, b] = site.args;
  if (a.type.kind === "Nothing" || b.type.kind === "Nothing") return [];
  if (isNested(a.type) && isNested(b.type)) {
    if (areComparable(a.type, b.type)) return [];
    const common = findCommonType([a.type, b.type], site.conventions) ?? cannotCompare(a.type, b.type);
    return [common, common];
  }
  if (sameBareType(a.type, b.type)) return [];
  const isCounted = (x: DataType, y: DataType): boolean => isTemporal(x) && isNumeric(y) && !isStandard(site);
  if (isCounted(a.type, b.type) || isCounted(b.type, a.type)) return [];
  const asCommon = (): DataType[] => {
    const common = findCommonType([a.type, b.type], site.conventions) ?? cannotCompare(a.type, b.type);
    return [common, common];
  };
  if (a.type.kind === "String" && b.type.kind === "String") {
    const fits = ({ type, constant }: Argument, other: DataType): boolean =>
      constant !== undefined && !isPlainString(other) && exactValue(site, constant, type, other) !== undefined;
    if (fits(b, a.type)) return [undefined, bare(a.type)];
    return fits(a, b.type) ? [bare(b.type)] : asCommon();
  }
  if (isConstantText(a)) return [typeForTexts(site, [a.constant ?? null], b.type)];
  if (isConstantText(b)) return [undefined, typeForTexts(site, [b.constant ?? null], a.type)];
  if (!areSameFamily(a.type, b.type)) return asCommon();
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
  if (isNested(a.type)) return nestedOrder(site, a, b, 1).isZero();
  if (isText(a.type)) return a.text.equals(b.text);
  if (eitherIsFloat(a, b)) {
    const [x, y] = floatOperands(a, b);
    return isStandard(site) ? x.eq(y).or(x.isNaN().and(y.isNaN())) : x.eq(y);
  }
  const [x, y] = exactOperands(site, a, b);
  return x.eq(y);
}

function emitLess(site: CallSite, a: SqlValue, b: SqlValue, orEquals: boolean): I32 {
  if (isNested(a.type)) return nestedOrder(site, a, b, 1).lt(orEquals ? 1 : 0);
  if (isText(a.type)) return a.text.compare(b.text).lt(orEquals ? 1 : 0);
  if (eitherIsFloat(a, b)) {
    const [x, y] = floatOperands(a, b);
    if (!isStandard(site)) return orEquals ? x.le(y) : x.lt(y);
    return orEquals ? x.le(y).or(y.isNaN()) : x.ge(y).or(x.isNaN()).not();
  }
  const [x, y] = exactOperands(site, a, b);
  return orEquals ? x.le(y) : x.lt(y);
}

function scalarOrder(site: CallSite, a: SqlValue, b: SqlValue, direction: 1 | -1): I32 {
  const [first, second] = direction > 0 ? [a, b] : [b, a];
  if (isText(a.type)) return first.text.compare(second.text);
  if (eitherIsFloat(a, b)) {
    const [x, y] = floatOperands(first, second);
    return x.gt(y).sub(x.lt(y)).add(asFloat(a).isNaN()).sub(asFloat(b).isNaN());
  }
  const [x, y] = exactOperands(site, first, second);
  return x.gt(y).sub(x.lt(y));
}

function nestedOrder(site: CallSite, a: SqlValue, b: SqlValue, direction: 1 | -1): I32 {
  const { fn } = a.isNull;
  const order = fn.variable(fn.i32(0));
  fn.block((done) => {
    const settle = (x: SqlValue, y: SqlValue): void => {
      order.set(emitOrder(site, x, y, direction));
      done.jumpIf(order.get());
    };
    if (a.type.kind === "Tuple") {
      for (const i of a.type.elements.keys()) settle(a.field(i), b.field(i));
    } else {
      fn.forEachRow(a.text.length.minU(b.text.length), (i) => settle(a.element(i), b.element(i)));
      order.set(a.text.length.sub(b.text.length).mul(direction));
    }
  });
  return order.get();
}

/** Negative, zero or positive, in a total order. NaN and then NULL come last in either direction. */
export function emitOrder(site: CallSite, a: SqlValue, b: SqlValue, direction: 1 | -1 = 1): I32 {
  const byNulls = a.isNull.sub(b.isNull);
  if (isNullLiteral(a) || isNullLiteral(b)) return byNulls;
  const order = (isNested(a.type) ? nestedOrder : scalarOrder)(site, a, b, direction);
  return a.isNull.or(b.isNull).select(byNulls, order);
}

/** Tuples compare field by field, so that a NULL leaves the answer open only where it matters. */
function compareTuples(site: CallSite): Argument {
  const { name, compose } = site;
  const [left, right] = site.args.map((tuple) => compose.fields(tuple));
  if (left.length !== right.length) cannotCompare(site.args[0].type, site.args[1].type);
  const at = (test: string, i: number): Argument => compose.call(test, left[i], right[i]);
  if (name === "equals" || name === "notEquals") {
    return left.map((_, i) => at(name, i)).reduce((a, b) => compose.call(name === "equals" ? "and" : "or", a, b));
  }
  const from = (i: number): Argument =>
    i === left.length - 1
      ? at(name, i)
      : compose.call("or", at(name.replace("OrEquals", ""), i), compose.call("and", at("equals", i), from(i + 1)));
  return from(0);
}

type Emit = (site: CallSite, a: SqlValue, b: SqlValue) => I32;

function comparison(name: string, symbol: string, holds: (order: number) => boolean, emit: Emit): ScalarFunction {
  return {
    name,
    summary: `\`a ${symbol} b\`. Numbers of any types compare by value, and strings by their bytes.`,
    examples: example(`-1 ${symbol} 255, 'b' ${symbol} 'b'`, `${holds(-1)}\t${holds(0)}`),
    arity: 2,
    bind: (site) => {
      if (areUnlikeDurations(site.args)) {
        return sameAs(site.compose.call(name, ...site.args.map((arg) => secondsIn(site, arg))));
      }
      if (site.args.every(({ type }) => type.kind === "Tuple" && type.elements.length > 0)) {
        return sameAs(compareTuples(site));
      }
      const argumentTypes = comparedTypes(site);
      return { type: truthType(site), argumentTypes, emit: (_, [a, b]) => Integer.ofFlag(emit(site, a, b)) };
    },
  };
}

const isNullLiteral = ({ type }: Argument | SqlValue): boolean => type.kind === "Nothing";

/** Whether both are present and equal. */
const emitMatch = (site: CallSite, a: SqlValue, b: SqlValue): I32 =>
  isNullLiteral(a) || isNullLiteral(b) ? a.isNull.fn.i32(0) : emitEquals(site, a, b).and(a.isNull.or(b.isNull).not());

/** Equality in which NULL equals NULL. */
export const emitSame = (site: CallSite, a: SqlValue, b: SqlValue): I32 =>
  emitMatch(site, a, b).or(a.isNull.and(b.isNull));

function bindDistinction(site: CallSite, distinct: boolean): ScalarBinding {
  return {
    type: truthType(site),
    argumentTypes: comparedTypes(site),
    emit: (_, [a, b]) => Integer.ofFlag(emitSame(site, a, b).xor(Number(distinct))),
  };
}

function bindNullIf(site: CallSite): ScalarBinding {
  const [first] = site.args;
  const type = nullable(first.type);
  const [forFirst, forSecond] = comparedTypes(site);
  return {
    type,
    argumentTypes: [isConstantText(first) || isNested(type) ? forFirst : undefined, forSecond],
    emit: (_, [a, b]) => a.as(type, a.isNull.or(emitMatch(site, a, b))),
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
    name: "greatest",
    summary: "The largest argument that is not NULL.",
    examples: example("greatest(1, NULL, 2.5)", "2.5"),
    arity: [1, Infinity],
    traits,
    bind: (site) => bindExtreme(site, 1),
  },
  {
    name: "least",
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
