/**
 * The steps of a query plan: immutable plain data (but for the `Table` of a scan), tagged by `kind`.
 *
 * Steps name columns by `ColumnId`, never by position. One step defines each id and those above pass it on. A
 * reference may be typed nullable where its column is not (an outer join that became an inner one), never the reverse.
 */
import type { AccessOffer, AccessPath, Table } from "../catalog/table.js";
import type { Span } from "../common/errors.js";
import type { Conventions } from "../common/settings.js";
import type { Column, ColumnId, Constant, Expression } from "../expressions/expression.js";
import type { Value } from "../types/value.js";

/** Costs include those of the inputs, in about nanoseconds of one thread. `width` is bytes to a row. */
export type Estimate = Readonly<{
  rows: number;
  width: number;
  startupCost: number;
  totalCost: number;
  /** Of an aggregation: how many values each string key and DISTINCT argument has, by `expressionKey`. */
  distinct?: ReadonlyMap<string, number>;
  /** Of a window. */
  partitions?: number;
  /** What the step itself holds at its peak, and whether that is more than the query may. */
  memoryBytes: number;
  spills: boolean;
}>;

type Step<Kind extends string, Inputs extends readonly unknown[], Fields> = Readonly<
  {
    kind: Kind;
    inputs: Readonly<Inputs>;
    span?: Span;
    /** On every step of an optimized plan. */
    estimate?: Estimate;
  } & Fields
>;

type Narrowing = {
  /** Input columns that no later step reads, and that this one therefore leaves out. Set by the optimizer. */
  omit?: readonly ColumnId[];
};

/** A column and how to compute it. It passes through if `expression` is a reference to the same id. */
export type Computed = Readonly<{ column: Column; expression: Expression }>;

export type SortKey = Readonly<{ expression: Expression; descending: boolean; nullsFirst: boolean }>;

/** `name` is the column's name in its table. */
export type ScanColumn = Column;

/** A scan may drop rows that sort after the worst row that the top-N step with this `id` keeps so far. */
export type ThresholdHint = Readonly<{
  id: number;
  column: ColumnId;
  descending: boolean;
  nullsFirst: boolean;
  count: number;
}>;

export type ScanStep = Step<
  "scan",
  [],
  Narrowing & {
    table: Table;
    alias?: string;
    /** All that it reads. Those that only `filters` need are in `omit`. */
    columns: readonly ScanColumn[];
    /** Conjuncts, applied exactly. One that can fail sees only the rows that those before it kept. */
    filters: readonly Expression[];
    /** A scan may drop rows whose `column` is NULL or is not among the build keys that a join publishes as `id`. */
    runtimeFilters?: readonly Readonly<{ id: number; column: ColumnId /** Expected to pass. */; share: number }>[];
    threshold?: ThresholdHint;
    /** How the table is read, and what the table expects of that. Without them it is scanned. */
    path?: AccessPath;
    pathEstimate?: Pick<AccessOffer, "rows" | "startupCost" | "totalCost">;
    /** No more than this many rows (after `filters`) will be used. */
    limit?: number;
  }
>;

/** Rows of expressions that read no column. A SELECT without FROM reads one row of no columns. */
export type ValuesStep = Step<"values", [], { columns: readonly Column[]; rows: readonly (readonly Expression[])[] }>;

export type FilterStep = Step<"filter", [Plan], Narrowing & { condition: Expression }>;

/** Gives exactly `items`, in that order. */
export type ProjectStep = Step<"project", [Plan], { items: readonly Computed[] }>;

export type AggregateCall = Readonly<{
  name: string;
  parameters: readonly Value[];
  args: readonly Expression[];
  distinct: boolean;
  filter?: Expression;
  /** The order in which it must see its rows. */
  orderBy?: readonly SortKey[];
  conventions: Conventions;
  column: Column;
  span?: Span;
}>;

export type GroupingSets = Readonly<{
  /** For each set, the positions in `keys` that it groups by. Other keys are NULL if their type allows, else default. */
  sets: readonly (readonly number[])[];
  /** A UInt32: the position in `sets` of the set that made the row. GROUPING() is an expression over it. */
  column: Column;
}>;

/** Gives the keys, the calls, then the grouping column. Without keys it gives one row, even from none. */
export type AggregateStep = Step<
  "aggregate",
  [Plan],
  {
    keys: readonly Computed[];
    calls: readonly AggregateCall[];
    grouping?: GroupingSets;
    /** Only without calls. Any this many groups will do, so it may stop reading once it has them. */
    groupLimit?: number;
    /** A hash table by default. Streaming gets one ordered stream in which equal keys are adjacent, and keeps its order. */
    algorithm?: "streaming";
  }
>;

/**
 * Left is `inputs[0]`, which probes; right is `inputs[1]`, which builds.
 *
 * - `semi` and `anti` give the left rows with and without a match; `rightSemi` and `rightAnti` the right rows.
 * - `mark` gives each left row once, with the Bool column `mark`.
 * - `single` is a left join that fails if a left row has two matches.
 */
export type JoinType =
  "inner" | "left" | "right" | "full" | "semi" | "anti" | "rightSemi" | "rightAnti" | "mark" | "single";

/** `bits` is the size of the largest bitmap that its scans would repay, however few keys it has. */
export type OfferedFilter = Readonly<{ id: number; key: number; bits: number }>;

/** Both sides have the same bare type. Under `nullSafe`, NULL matches NULL. */
export type JoinKey = Readonly<{ left: Expression; right: Expression; nullSafe: boolean }>;

/** `left operator right` must hold, and of the right rows for which it does only the closest matches. */
export type AsofCondition = Readonly<{ left: Expression; right: Expression; operator: "<" | "<=" | ">" | ">=" }>;

export type Mark = Readonly<{
  column: Column;
  /**
   * For IN and ANY: a condition on both sides. Over the right rows that match `keys` and `condition`, the mark is true
   * if the test is true for one, else NULL if it is NULL for one, else false. Without it, the mark is whether any match.
   */
  test?: Expression;
  /** The optimizer's form of a `test` that is an AND of equalities, so that they can be hashed. Never with `test`. */
  testKeys?: readonly JoinKey[];
}>;

type JoinFields = Narrowing & {
  type: JoinType;
  /** With none, the join is a nested loop. The analyzer may leave them all in `condition`. */
  keys: readonly JoinKey[];
  /** What a pair must satisfy besides `keys`. */
  condition?: Expression;
  mark?: Mark;
  /** A row without a match is filled with the types' defaults. Otherwise with NULL, and the columns become nullable. */
  fillsDefaults?: boolean;
};

/** Gives the left columns, then the right ones (or the mark), as far as its type has them. */
export type JoinStep = Step<
  "join",
  [Plan, Plan],
  JoinFields & {
    /** ANY: a left row takes at most one of its matches. In an inner join, each right row also takes one left row. */
    any?: boolean;
    asof?: AsofCondition;
    /**
     * By default a hash join, or a nested loop if there are no keys.
     * - `merge`: each input is one stream, ascending in `keys` with NULLs last.
     * - `lookup`: the right input is a scan whose index is searched for the left values of `keys[0]`.
     */
    algorithm?: "merge" | "lookup";
    /** A hash join sorts the build rows of each key, and searches them by the inequalities of its condition. */
    searchesRange?: boolean;
    /** Once built, it publishes the right values of `keys[key]` as `id`, for scans under its left input. */
    runtimeFilters?: readonly OfferedFilter[];
  }
>;

export type SortStep = Step<"sort", [Plan], Narrowing & { keys: readonly SortKey[] }>;

/** The first `count` rows of the sorted input, in order. An offset is a limit step above it. */
export type TopNStep = Step<
  "topN",
  [Plan],
  Narrowing & { keys: readonly SortKey[]; count: number /** See `ThresholdHint`. */; thresholdId?: number }
>;

/** `count` is Infinity for an OFFSET alone. With `ties`, rows that equal the last one in those keys are kept too. */
export type LimitStep = Step<"limit", [Plan], { count: number; offset: number; ties?: readonly SortKey[] }>;

/** LIMIT BY and DISTINCT ON: a limit for each value of `keys`. It keeps the order of its input. */
export type LimitByStep = Step<"limitBy", [Plan], { keys: readonly Expression[]; count: number; offset: number }>;

export type FrameBound =
  | Readonly<{ kind: "unboundedPreceding" | "currentRow" | "unboundedFollowing" }>
  | Readonly<{ kind: "preceding" | "following"; offset: Expression }>;

export type WindowFrame = Readonly<{
  unit: "rows" | "range" | "groups";
  start: FrameBound;
  end: FrameBound;
  exclude?: "currentRow" | "group" | "ties";
}>;

export type WindowCall = AggregateCall & Readonly<{ frame: WindowFrame; ignoreNulls?: boolean }>;

/** Gives its input's columns, then one for each call. It sorts for itself. */
export type WindowStep = Step<
  "window",
  [Plan],
  Narrowing & {
    partitionBy: readonly Expression[];
    orderBy: readonly SortKey[];
    calls: readonly WindowCall[];
    /** Rows that one of the calls numbers above this will not be used. All are `row_number`, `rank` or `dense_rank`. */
    partitionLimit?: number;
    /** The input is one stream that is in order already. */
    presorted?: boolean;
  }
>;

/** Gives each input row once for each element of its arrays (or maps), which are zipped. `column` is the element. */
export type ArrayJoinStep = Step<
  "arrayJoin",
  [Plan],
  Narrowing & {
    arrays: readonly Computed[];
    /** A row without elements gives one, of the elements' defaults. */
    outer: boolean;
    /** Shorter arrays are padded with defaults. Otherwise lengths that differ are an error. */
    unaligned?: boolean;
  }
>;

/** `from` and `to` have the key's type. `step` and `staleness` are numbers or intervals, negative when descending. */
export type FillRange = Readonly<{ from?: Constant; to?: Constant; step?: Constant; staleness?: Constant }>;
export type FillKey = Readonly<{ column: ColumnId; descending: boolean; nullsFirst: boolean; fill?: FillRange }>;

/** WITH FILL: adds rows for the gaps in an input that is sorted by `keys`. Their other columns have defaults. */
export type FillStep = Step<
  "fill",
  [Plan],
  {
    keys: readonly FillKey[];
    /** In an added row, `column` is this expression of the row before it. */
    interpolate: readonly Readonly<{ column: ColumnId; expression: Expression }>[];
  }
>;

type Combining = {
  columns: readonly Column[];
  /** `sources[i][j]` is the column of input `i` that feeds `columns[j]`. It has the same bare type. */
  sources: readonly (readonly ColumnId[])[];
};

export type UnionAllStep = Step<"unionAll", Plan[], Combining>;

/** Computes `inputs[0]` once, then gives the rows of `inputs[1]`, in which `cteScan` steps with this `id` read it. */
export type CteStep = Step<
  "cte",
  [Plan, Plan],
  { id: number; name: string /** The query asks for it, so it is never inlined. */; materialized?: boolean }
>;

/**
 * Gives the rows of `inputs[0]`, then those of `inputs[1]` again and again until it gives none. There a `cteScan` with
 * this `id` reads the rows of the round before. Under `distinct`, a row that was given already is dropped.
 */
export type RecursiveCteStep = Step<
  "recursiveCte",
  [Plan, Plan],
  Combining & { id: number; name: string; distinct: boolean }
>;

/** `sources[j]` feeds `columns[j]`: a column of the cte step's first input, or of the recursive step itself. */
export type CteScanStep = Step<
  "cteScan",
  [],
  { id: number; name: string; columns: readonly Column[]; sources: readonly ColumnId[] }
>;

/** Adds `columns` of the rows of `table` that `rowId` names, keeping the order of its input. */
export type FetchStep = Step<
  "fetch",
  [Plan],
  Narrowing & { table: Table; rowId: ColumnId; columns: readonly ScanColumn[] }
>;

/** A join whose right input reads columns of the left: a subquery or LATERAL. Types: inner, left, semi, anti, mark, single. */
export type DependentJoinStep = Step<"dependentJoin", [Plan, Plan], JoinFields>;

/** One of each row. */
export type DistinctStep = Step<"distinct", [Plan], unknown>;

export type SetOperationStep = Step<
  "setOperation",
  [Plan, Plan],
  Combining & { operator: "intersect" | "except"; all: boolean }
>;

/** The analyzer may emit these. The optimizer always replaces them, so no pipeline is built from one. */
export type LogicalOnlyStep = DependentJoinStep | DistinctStep | SetOperationStep;

export type Plan =
  | ScanStep
  | ValuesStep
  | FilterStep
  | ProjectStep
  | AggregateStep
  | JoinStep
  | SortStep
  | TopNStep
  | LimitStep
  | LimitByStep
  | WindowStep
  | ArrayJoinStep
  | FillStep
  | UnionAllStep
  | CteStep
  | RecursiveCteStep
  | CteScanStep
  | FetchStep
  | LogicalOnlyStep;
