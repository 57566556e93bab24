import type { Range } from "../../types/layout.js";
import type { Integer } from "../integer.js";
import type { I32 } from "../numbers.js";
import type { Scalar } from "../sql-value.js";
import type { VectorReader } from "../vector-reader.js";

/** One value of a state. An integer is stored in as few bytes as its bounds need. */
export type StateField =
  | Readonly<{
      kind: "integer";
      /** Its bounds after at most `rows` rows, given those of the arguments. */
      bounds(args: readonly Range[], rows: bigint): Range;
    }>
  | Readonly<{ kind: "float" | "text" }>;

/** What an accumulator knows of `count` rows. */
export type Summary = Readonly<{ count: Integer; fields: readonly Scalar[] }>;

type Common = Readonly<{
  /** Says all that its code depends on, besides the types of its arguments. */
  key: string;
  fields: readonly StateField[];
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
export type Pick = Common & Readonly<{ prefersLater(earlier: readonly Scalar[], later: readonly Scalar[]): I32 }>;

/**
 * The running state of an aggregate, as a few scalars and an associative way to combine them. It says nothing of where
 * they are kept, so one definition serves for registers, hash tables, merging lanes and the segment trees of windows.
 */
export type Accumulator = Fold | Pick;
