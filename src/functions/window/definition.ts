import type { KernelBuilder } from "../../kernels/builder.js";
import type { Integer } from "../../kernels/integer.js";
import type { Scalar, SqlValue } from "../../kernels/sql-value.js";
import type { DataType } from "../../types/data-type.js";
import type { AggregateSite } from "../aggregate-call.js";
import type { FunctionInfo } from "../definition.js";

/** Where a row is in its partition. Peers are the rows that tie with it in the ORDER BY. */
export type Measure = "rowsBefore" | "rowsBeforePeers" | "rowsThroughPeers" | "peerGroupsBefore" | "rowsInAll";

export type RowScope<Measures extends string> = Readonly<{
  fn: KernelBuilder;
  measures: Readonly<Record<Measures, Integer>>;
  args: readonly SqlValue[];
}>;

type Signature = Readonly<{ type: DataType; argumentTypes?: readonly (DataType | undefined)[] }>;

/** A function of the row's place. It has no frame. */
export type PlaceBinding = Signature &
  Readonly<{
    kind: "place";
    /** Only these are worked out. */
    reads: readonly Measure[];
    /** `previous` are the arguments in the row before, and are arbitrary in a partition's first. */
    emit(scope: RowScope<Measure>, previous: readonly SqlValue[]): Scalar | SqlValue;
  }>;

/** Gives its first argument as it is in another row. The candidates are the rows of the frame or the partition. */
export type PickBinding = Signature &
  Readonly<{
    kind: "pick";
    among: "frame" | "partition";
    /** What it counts from: an edge of the frame, or the row. */
    countsFrom: "start" | "end" | "row";
    /** Whether rows in which the value is NULL are left out where the call does not say. */
    ignoresNulls?: boolean;
    /**
     * The candidate's number, from 0. `before` counts those before the row, and `through` the row too. `args` holds
     * only the second argument, if there is one. If there is no such candidate the result is the third, or a default.
     */
    choose(scope: RowScope<"count" | "before" | "through">): Integer;
  }>;

export type WindowBinding = PlaceBinding | PickBinding;

export type WindowFunction = FunctionInfo &
  Readonly<{
    /** The least and the most arguments. */
    arity: readonly [number, number];
    /** Checks the arguments, failing clearly if they do not fit. It runs on each thread, so it must be pure. */
    bind(site: AggregateSite): WindowBinding;
  }>;
