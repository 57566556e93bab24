import type { Conventions } from "../common/settings.js";
import type { Direction } from "../kernels/sort/sort.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { Argument } from "./definition.js";

/** A use of an aggregate function, as the analyzer sees it. `name` may carry combinators, as `sumIf` does. */
export type AggregateSite = Readonly<{
  name: string;
  /** The 0.9 of `quantile(0.9)(x)`. */
  parameters: readonly Value[];
  args: readonly Argument[];
  conventions: Conventions;
  distinct?: boolean;
  /** The last of `args` are not the function's own, but keys that order its rows in these ways. */
  order?: readonly Direction[];
}>;

export type AggregateSignature = Readonly<{
  /** The function's own name, without aliases. */
  name: string;
  type: DataType;
  /** The types to cast the arguments to, keeping their NULLs. */
  argumentTypes?: readonly (DataType | undefined)[];
}>;
