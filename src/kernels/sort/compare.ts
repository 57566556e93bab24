import { Integer } from "../integer.js";
import type { I32 } from "../numbers.js";
import type { Scalar, SqlValue } from "../sql-value.js";
import { Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";
import { orderedBits } from "./normalize.js";

/** Comparisons of values that are not nested, in the order that sorting gives them. */

export function emitLess(a: Scalar, b: Scalar): I32 {
  if (a instanceof Text) return a.compare(b as Text).lt(0);
  return a instanceof Integer ? a.lt(b as Integer) : orderedBits(a).ltU(orderedBits(b as typeof a));
}

export function emitEqual(a: Scalar, b: Scalar): I32 {
  if (a instanceof Text) return a.equals(b as Text);
  return a instanceof Integer ? a.eq(b as Integer) : orderedBits(a).eq(orderedBits(b as typeof a));
}

/** NULL equals NULL. */
function emitSame(a: SqlValue, b: SqlValue): I32 {
  return a.isNull.or(b.isNull).select(a.isNull.and(b.isNull), emitEqual(a.scalar, b.scalar));
}

type Keys = readonly VectorReader[];

export function emitSameKeys(left: Keys, leftRow: I32, right: Keys, rightRow: I32): I32 {
  return left.reduce((all, key, i) => all.and(emitSame(key.read(leftRow), right[i].read(rightRow))), leftRow.fn.i32(1));
}

/** Whether the left row comes strictly first, in ascending order with NULLs last. */
export function emitKeysLess(left: Keys, leftRow: I32, right: Keys, rightRow: I32): I32 {
  const [a, b] = [left[0].read(leftRow), right[0].read(rightRow)];
  const isLess = (): I32 => a.isNull.or(b.isNull).select(a.isNull.not(), emitLess(a.scalar, b.scalar));
  if (left.length === 1) return isLess();
  return leftRow.fn.choose(
    emitSame(a, b),
    () => emitKeysLess(left.slice(1), leftRow, right.slice(1), rightRow),
    isLess,
  );
}

/** The first number from `start` to before `end` for which `holds`, or else `end`. It must hold for all after that. */
export function emitBinarySearch(start: I32, end: I32, holds: (at: I32) => I32): I32 {
  const { fn } = start;
  const [low, high] = [fn.variable(start), fn.variable(end)];
  fn.while(
    () => low.get().ltU(high.get()),
    () => {
      const middle = low.get().add(high.get()).shrU(1);
      const isPast = holds(middle);
      high.set(isPast.select(middle, high.get()));
      low.set(isPast.select(low.get(), middle.add(1)));
    },
  );
  return low.get();
}
