import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import type { KernelBuilder } from "../../kernels/builder.js";
import { type Accumulator, isGrowing } from "../../kernels/grouping/accumulator.js";
import type { Integer } from "../../kernels/integer.js";
import type { Scalar, SqlValue } from "../../kernels/sql-value.js";
import type { DataType } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { AggregateSite } from "../aggregate-call.js";
import type { EmitScope, FunctionInfo } from "../definition.js";

export type FinishScope = Pick<EmitScope, "failIf"> & Readonly<{ fn: KernelBuilder }>;

/** The states of some groups as columns: how many rows each has seen, and the fields of all accumulators in order. */
export type Parts = Readonly<{ rows: number; counts: Vector; fields: readonly Vector[] }>;

/** Turns a block's arguments into what the accumulators read. It also sees the rows that will be left out. */
export type Preparation = Readonly<{
  /** Says all that `run` depends on, besides its arguments. */
  key: string;
  types: readonly DataType[];
  run(args: readonly Vector[], rows: number, region: Region): readonly Vector[];
}>;

/**
 * An aggregate whose arguments have been checked. It sees the rows that pass the call's FILTER and in which no argument
 * is NULL. Whoever runs it counts those rows, so `count` needs no accumulator and `avg` only a sum. It has either
 * `finish` or `complete`.
 */
export type AggregateBinding = Readonly<{
  /** If it is nullable, the result of no rows is NULL whatever the function gives. */
  type: DataType;
  /** The types to cast the arguments to, keeping their NULLs. `bind` is then called again with the cast arguments. */
  argumentTypes?: readonly (DataType | undefined)[];
  /** Calls that use the same accumulator on the same inputs share its state. */
  accumulators: readonly Accumulator[];
  /** The result, from the fields of all the accumulators in order. With a `count` of 0 they are all zero. */
  finish?(scope: FinishScope, count: Integer, fields: readonly Scalar[]): Scalar | SqlValue;
  /** The same for many groups at once, in TypeScript or in further kernels. */
  complete?(parts: Parts, region: Region): Vector;

  /** Set by `bindAggregate`. Says all that `finish` depends on. */
  key?: string;
  /** How many of the first arguments are inputs. By default all are. */
  inputCount?: number;
  prepare?: Preparation;
  /** The last input says how many rows each row stands for. */
  isWeighted?: boolean;
  /** The arguments whose NULLs leave no row out. */
  keepsNulls?: readonly number[];
  /** The arguments that must be true in a row. */
  conditions?: readonly number[];
  /** The same result from the one input `asFloats`, by rank. A window finds those without gathering each frame. */
  ranking?: Readonly<{
    keepsNaN: boolean;
    result(ranked: Readonly<{ size: number; at(rank: number): number }>): Value;
  }>;
  /** Its result is the first argument of the row at that end. */
  takesEnd?: "first" | "last";
  /** Its result is the state itself, which should therefore be made small. */
  isStored?: boolean;
  /** The result depends on the order of the rows. */
  isOrdered?: boolean;
  /**
   * The same result from each distinct row of arguments once, which a hash table finds faster and can spill. If
   * `counted`, that binding has the number of such rows as a further, first argument.
   */
  perValue?: Readonly<{ counted: boolean; binding: AggregateBinding }>;
}>;

/** Whether its state is a few scalars that come straight from all the arguments, and a kernel gives its result. */
export function isPlainBinding(binding: AggregateBinding): boolean {
  const { finish, prepare, keepsNulls, conditions, inputCount, accumulators } = binding;
  return (
    Boolean(finish) &&
    !(prepare || keepsNulls || conditions || inputCount !== undefined || accumulators.some(isGrowing))
  );
}

/** `name` is properly spelled. */
export type BoundAggregate = AggregateBinding & Readonly<{ name: string }>;

export type BindSite = AggregateSite &
  Readonly<{
    /** Equal only for sites with the same function, parameters, argument types and semantics. */
    key: string;
    /** Another aggregate, by default with the same arguments and with no parameters. */
    bind(name: string, args?: AggregateSite["args"], parameters?: AggregateSite["parameters"]): BoundAggregate;
  }>;

type Count = number | readonly [least: number, most: number];

export type AggregateFunction = FunctionInfo &
  Readonly<{
    arity: Count;
    /** How many parameters it takes, as the 0.9 of `quantile(0.9)(x)` is one. None by default. */
    parameters?: Count;
    /** Checks the arguments, failing clearly if they do not fit. It runs on each thread, so it must be pure. */
    bind(site: BindSite): AggregateBinding;
  }>;

/**
 * `names` are the name and its aliases. The example is what follows SELECT, with `@` for the name; without a FROM it
 * reads the numbers 0 to 9.
 */
export function aggregate(
  names: string,
  summary: string,
  [sql, result]: readonly [sql: string, result: string],
  body: Pick<AggregateFunction, "arity" | "parameters" | "bind">,
): AggregateFunction {
  const [name, ...aliases] = names.split(" ");
  const query = `SELECT ${sql.replaceAll("@", name)}${sql.includes(" FROM ") ? "" : " FROM numbers(10)"}`;
  return { name, aliases, summary, examples: [{ sql: query, result }], ...body };
}
