import { bare, type DataType } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { Integer } from "../integer.js";
import { F64, type I32 } from "../numbers.js";
import { emitEqual, emitLess } from "../sort/compare.js";
import type { Direction } from "../sort/normalize.js";
import type { Scalar } from "../sql-value.js";
import { Text } from "../text.js";
import type { Pick, StateField } from "./accumulator.js";
import { emitExtreme } from "./measure.js";

/** A field that holds a value of the argument at `index`. */
export const fieldFor = (type: DataType, index = 0): StateField => ({ type: bare(type), follows: index });

/** Whether `candidate` is strictly nearer to one end of the order than `kept`. */
export function isBetter(which: "min" | "max", candidate: Scalar, kept: Scalar, nan: "wins" | "loses"): I32 {
  const [low, high] = which === "min" ? [candidate, kept] : [kept, candidate];
  if (low instanceof Integer) return low.lt(high as Integer);
  if (!(low instanceof F64)) return low.compare(high as Text).lt(0);
  const [preferred, other] = (nan === "wins" ? [candidate, kept] : [kept, candidate]) as F64[];
  return low.lt(high as F64).or(preferred.isNaN().and(other.isNaN().not()));
}

export function extreme(which: "min" | "max", type: DataType, nan: "wins" | "loses"): Pick {
  return {
    key: `${which} ${nan}`,
    fields: [fieldFor(type)],
    lift: ([value]) => [value],
    prefersLater: ([earlier], [later]) => isBetter(which, later, earlier, nan),
    ignoresRepeats: true,
    isExtreme: true,
    reduce: ([input], rows) =>
      layoutOf(type).kind === "integer" && input.width < 16 ? [emitExtreme(which, input, rows)] : undefined,
  };
}

/** Keeps the first argument of the row whose second is the least or the greatest. */
export function extremeBy(which: "min" | "max", types: readonly DataType[], nan: "wins" | "loses"): Pick {
  return {
    key: `${which}-by ${nan}`,
    fields: types.map((type, index) => fieldFor(type, index)),
    lift: (args) => args,
    prefersLater: (earlier, later) => isBetter(which, later[1], earlier[1], nan),
    isExtreme: true,
  };
}

export function endValue(which: "first" | "last", type: DataType): Pick {
  return {
    key: which,
    fields: [fieldFor(type)],
    lift: ([value]) => [value],
    prefersLater: ([value]) => (value instanceof Text ? value.length : value).fn.i32(Number(which === "last")),
    reduce: ([input], rows) => [input.read(which === "first" ? rows.fn.i32(0) : rows.sub(1)).scalar],
  };
}

/** Its arguments are a value and then keys, each followed by whether it is NULL. Rows that tie stay in their order. */
export function endByOrder(which: "first" | "last", types: readonly DataType[], order: readonly Direction[]): Pick {
  const precedes = (a: readonly Scalar[], b: readonly Scalar[], key = 0): I32 => {
    const [[x, xIsNull], [y, yIsNull]] = [a, b].map(
      (row) => [row[2 * key + 2], (row[2 * key + 3] as Integer).ne(0)] as const,
    );
    const { descending, nullsFirst } = order[key];
    const byNulls = nullsFirst ? xIsNull.gt(yIsNull) : xIsNull.lt(yIsNull);
    const hasNull = xIsNull.or(yIsNull);
    const isBefore = byNulls.or(hasNull.not().and(descending ? emitLess(y, x) : emitLess(x, y)));
    if (key + 1 === order.length) return isBefore;
    const ties = xIsNull.and(yIsNull).or(hasNull.not().and(emitEqual(x, y)));
    return ties.fn.choose(
      ties,
      () => precedes(a, b, key + 1),
      () => isBefore,
    );
  };
  return {
    key: `${which}-in-order ${order.map(({ descending, nullsFirst }) => `${descending} ${nullsFirst}`)}`,
    fields: types.map((type, index) => fieldFor(type, index)),
    lift: (args) => args,
    prefersLater: (earlier, later) => (which === "first" ? precedes(later, earlier) : precedes(later, earlier).not()),
  };
}
