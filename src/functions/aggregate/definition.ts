import type { KernelBuilder } from "../../kernels/builder.js";
import type { Accumulator } from "../../kernels/grouping/accumulator.js";
import type { Integer } from "../../kernels/integer.js";
import type { Scalar, SqlValue } from "../../kernels/sql-value.js";
import type { DataType } from "../../types/data-type.js";
import type { AggregateSite } from "../aggregate-call.js";
import type { EmitScope, FunctionInfo } from "../definition.js";

export type FinishScope = Pick<EmitScope, "failIf"> & Readonly<{ fn: KernelBuilder }>;

/**
 * An aggregate whose arguments have been checked. It sees the rows that pass the call's FILTER and in which no argument
 * is NULL. Whoever runs it counts those rows, so `count` needs no accumulator and `avg` only a sum.
 */
export type AggregateBinding = Readonly<{
  /** If it is nullable, the result of no rows is NULL whatever `finish` gives. */
  type: DataType;
  /** The types to cast the arguments to, keeping their NULLs. `bind` is then called again with the cast arguments. */
  argumentTypes?: readonly (DataType | undefined)[];
  /** Calls that use the same accumulator on the same arguments share its state. */
  accumulators: readonly Accumulator[];
  /** The result, from the fields of all the accumulators in order. With a `count` of 0 they are all zero. */
  finish(scope: FinishScope, count: Integer, fields: readonly Scalar[]): Scalar | SqlValue;
}>;

export type AggregateFunction = FunctionInfo &
  Readonly<{
    /** The number of arguments, or the least and the most. */
    arity: number | readonly [number, number];
    /** The most parameters that it takes, as the 0.9 of `quantile(0.9)(x)` is one. None by default. */
    parameters?: number;
    /** Checks the arguments, failing clearly if they do not fit. It runs on each thread, so it must be pure. */
    bind(site: AggregateSite): AggregateBinding;
  }>;

export const defineAggregate = (definition: AggregateFunction): AggregateFunction => definition;
