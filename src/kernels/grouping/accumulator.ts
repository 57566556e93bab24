import type { DataType } from "../../types/data-type.js";
import { layoutOf, type Range } from "../../types/layout.js";
import type { Integer } from "../integer.js";
import type { I32 } from "../numbers.js";
import type { Scalar } from "../sql-value.js";
import type { Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";

/** One value of a state. An integer is stored in as few bytes as its bounds need. */
export type StateField = Readonly<{
  /** Never nullable or nested. It is the type that the value has in a state that is stored or sent. */
  type: DataType;
  /** The argument whose bounds are those of the integer too. Without it, they are the type's. */
  follows?: number;
  /** It is a sum of that argument, which wraps or fails if it is to be stored but does not fit `type`. */
  sums?: "wrapping" | "checked";
}>;

export function sumBounds({ min, max }: Range, rows: bigint): Range {
  return { min: min < 0n ? min * rows : 0n, max: max > 0n ? max * rows : 0n };
}

/** Its bounds after at most `rows` rows, given those of the arguments; undefined unless it is an integer. */
export function fieldBounds(
  { type, follows, sums }: StateField,
  args: readonly Range[],
  rows: bigint,
): Range | undefined {
  const layout = layoutOf(type);
  if (layout.kind !== "integer") return undefined;
  if (follows === undefined) return layout.range;
  return sums ? sumBounds(args[follows], rows) : args[follows];
}

/** What an accumulator knows of `count` rows. */
export type Summary = Readonly<{ count: Integer; fields: readonly Scalar[] }>;

type Common = Readonly<{
  /** Says all that its code depends on, besides the types of its arguments. */
  key: string;
  fields: readonly StateField[];
  /** Which of the call's inputs are its arguments. By default all are. */
  reads?: readonly number[];
  /** The state of one row. */
  lift(args: readonly Scalar[]): readonly Scalar[];
  /**
   * A faster way to the state of `rows` rows (at least one) of flat vectors with no NULLs and no selection. It emits
   * nothing and gives undefined for a form that it does not know.
   */
  reduce?(args: readonly VectorReader[], rows: I32): readonly Scalar[] | undefined;
}>;

/** Computes a new state from two. Its fields are numbers. */
export type Fold = Common &
  Readonly<{
    /** Combining with a state of zeros changes nothing. Otherwise the result is ignored where a count is 0. */
    zeroIsNeutral: boolean;
    combine(earlier: Summary, later: Summary): readonly Scalar[];
  }>;

/** Keeps one of two states whole. */
export type Pick = Common &
  Readonly<{
    prefersLater(earlier: readonly Scalar[], later: readonly Scalar[]): I32;
    /** It has one argument, and needs each of its values only once, in any order. */
    ignoresRepeats?: boolean;
    /** It keeps the least or the greatest of something. */
    isExtreme?: boolean;
  }>;

/** Its one field is a string that it owns and changes in place, in memory from the Region at `heap`. */
export type Growing = Common &
  Readonly<{
    /** Adds what `lift` gave, or another state, which it only reads. `kept` starts as the empty string. */
    absorb(kept: Text, later: Scalar, heap: I32): Text;
    /** If `lift` gives a number of this type, a single row's state is just that, and takes no memory elsewhere. */
    rowType?: DataType;
    /** Makes a state as small as it can be, before it is stored. */
    settle?(kept: Text, heap: I32): Text;
  }>;

/**
 * The running state of an aggregate, as a few scalars and an associative way to combine them. It says nothing of where
 * they are kept, so one definition serves for registers, hash tables, merging lanes and the segment trees of windows.
 */
export type Accumulator = Fold | Pick | Growing;

export const isGrowing = (accumulator: Accumulator): accumulator is Growing => "absorb" in accumulator;
