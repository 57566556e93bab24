import type { Address } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Vector } from "../columns/vector.js";
import type { ErrorCodeName } from "../common/error-codes.js";
import type { Conventions } from "../common/settings.js";
import type { KernelBuilder } from "../kernels/builder.js";
import type { KeyedRows } from "../kernels/join/keyed-rows.js";
import type { I32 } from "../kernels/numbers.js";
import type { Scalar, SqlValue } from "../kernels/sql-value.js";
import type { Text } from "../kernels/text.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";

export type Example = Readonly<{ sql: string /** As TSV. */; result: string }>;

/** What every function says of itself. `system.functions`, the reference and a test of each example derive from it. */
export type FunctionInfo = Readonly<{
  name: string;
  aliases?: readonly string[];
  /** Its heading in the reference. */
  category?: string;
  summary: string;
  examples: readonly Example[];
}>;

/** An argument as it is known before any row is seen. `constant` is undefined unless it is the same in every row. */
export type Argument = Readonly<{
  type: DataType;
  constant?: Value /** Then `type` is its body's. */;
  isLambda?: boolean;
  dictionary?: KeyedRows;
}>;

/** Builds expressions over a call's arguments, for a function that is defined in terms of others. */
export interface Composer {
  call(name: string, ...args: readonly Argument[]): Argument;
  /** A call of a function that has no name in SQL. `label` tells it from every other. */
  apply(label: string, args: readonly Argument[], binding: ScalarBinding, traits?: ScalarTraits): Argument;
  constant(type: DataType, value: Value): Argument;
  /** A string, or a whole number in its narrowest type. */
  literal(value: string | number): Argument;
  cast(value: Argument, type: DataType): Argument;
  lambda(types: readonly DataType[], body: (...parameters: Argument[]) => Argument): Argument;
  /** A lambda with the same parameters, and a body made from this one's. */
  mapBody(lambda: Argument, change: (body: Argument) => Argument): Argument;
  /** The elements of a tuple. */
  fields(tuple: Argument): Argument[];
  /** How many parameters a lambda has. */
  parameterCount(lambda: Argument): number;
}

/** Computes a lambda's body for `count` sets of parameters. `owners` gives the row of the block that each belongs to. */
export type LambdaRunner = (parameters: readonly Vector[], owners: () => Address, count: number) => Vector;

export type CallSite = Readonly<{
  name: string;
  args: readonly Argument[];
  conventions: Conventions;
  compose: Composer;
  /** For `CAST` alone: the type to convert to. */
  target?: DataType;
}>;

/** What a function may use while it emits the code for one row. */
export interface EmitScope {
  readonly fn: KernelBuilder;
  /** The Region that `allocate` takes from. */
  readonly heap: I32;
  /** What the binding's `prepare` gave. */
  readonly prepared: I32;
  /** Stops the query in a row where `condition` holds, unless that row is NULL or does not take this branch. */
  failIf(condition: I32, codeName: ErrorCodeName, message: string, /** Replaces `{}`. */ quoted?: Text): void;
  /** Space for the bytes of a result. It lasts as long as the output block. The latest may be overrun by SLACK. */
  allocate(bytes: I32): I32;
}

/** A function whose arguments have been checked. It has exactly one of the five implementations. */
export type ScalarBinding = Readonly<{
  /** Where NULLs propagate, Nullable is added to this whenever an argument has it. */
  type: DataType;
  /** The types to cast the arguments to, keeping their NULLs. `bind` is then called again with the cast arguments. */
  argumentTypes?: readonly (DataType | undefined)[];
  /** Whether some row may raise an error. Such a call is never run on a row that a condition keeps from it. */
  canFail?: boolean;
  /** Worth a real branch to avoid, as a string search is and an addition is not. */
  costly?: boolean;
  /** The arguments whose constant values `emit` depends on. The others are data, so their kernels are shared. */
  bakedArguments?: readonly number[];
  /** Set if a larger value of the one argument that is not constant never gives a smaller (or larger) result. */
  monotonic?: "increasing" | "decreasing";
  /** For a field of a date: each result lasts for at least this many days or ticks of the argument. */
  steadyFor?: number;

  /** The result is known without looking at any row, as with `toTypeName` and `now`. */
  constant?: Value;
  /**
   * Kernel code for one row. Where NULLs propagate it also runs on NULL rows, with arbitrary valid values, and may
   * return a bare scalar; so it must never trap.
   */
  emit?(scope: EmitScope, args: readonly SqlValue[]): Scalar | SqlValue;
  /** Builds data for `emit` from the constant arguments, such as a hash set, once for each lane. */
  prepare?(region: Region): Address;
  /** Plain TypeScript for one row. Where NULLs propagate it never sees one. */
  evaluate?(...args: never[]): Value | Uint8Array;
  /** `evaluate` is given its string arguments as Buffers, and gives a string result as one. */
  onBytes?: boolean;
  /** A whole vector at a time, allocating from `region`. It deals with NULLs itself. A lambda is not among `args`. */
  execute?(args: readonly Vector[], rows: number, region: Region, lambda: LambdaRunner): Vector;
  /** An expression from the site's `compose` that is computed in the call's place. */
  equivalent?: Argument;
}>;

export type ScalarTraits = Readonly<{
  /** With "propagate", the default, the result is NULL where any argument is. */
  nulls?: "propagate" | "custom";
  /** False if equal arguments may give different results within one query. True by default. */
  deterministic?: boolean;
  /** The result depends on the clock or the connection, so a plan that holds it must not be kept for another run. */
  perQuery?: boolean;
  /** Holds its thread for a long time, so it never runs on the caller's. */
  blocking?: boolean;
  /**
   * Which rows reach each argument. "branches" is `condition, value, ..., otherwise`. With the others, an argument is
   * reached while those before it are not false ("and"), not true ("or") or NULL ("coalesce"). The expression compiler
   * emits the control flow for these, so such a function has no implementation of its own.
   */
  control?: "branches" | "and" | "or" | "coalesce";
}>;

export type ScalarFunction = FunctionInfo &
  Readonly<{
    /** The number of arguments, or the least and the most. */
    arity: number | readonly [number, number];
    traits?: ScalarTraits;
    /** For a higher-order function: the types of its lambda's `count` parameters, given those of the other arguments. */
    lambda?(site: CallSite, count: number): DataType[];
    /** Checks the arguments, failing clearly if they do not fit. It runs on each thread, so it must be pure. */
    bind(site: CallSite): ScalarBinding;
  }>;
