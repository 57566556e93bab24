/**
 * The query tree: a query with every name and type resolved, as immutable data.
 *
 * Its expressions are ordinary scalar expressions. Whatever is not scalar (an aggregate, a window function, a
 * subquery) is a derived column of its SELECT, to which expressions refer by id.
 */

import type { Table } from "../catalog/table.js";
import type { Span } from "../common/errors.js";
import type { Conventions, Settings } from "../common/settings.js";
import type { Column, ColumnId, Constant, Expression } from "../expressions/expression.js";
import type { TableItem } from "../sql/ast.js";
import type { Value } from "../types/value.js";
import type { TableRelation, ViewRelation } from "./environment.js";

type Node<Kind extends string, Fields> = Readonly<{ kind: Kind; span: Span | undefined } & Fields>;

export type QueryTree = Readonly<{
  root: QueryNode;
  /** The settings given to the analyzer, with the query's own SETTINGS clause applied. */
  settings: Settings;
  /** Every column id in the tree is below this. */
  nextColumnId: ColumnId;
  /** False if the tree holds the value of a parameter or of the clock, and so serves one run only. */
  reusable: boolean;
  /** Whether some common table is used more than once. */
  repeatsCommonTables: boolean;
}>;

/** A column and the expression that gives it. If that is a bare column, the two may share their id. */
export type Computed = Readonly<{ column: Column; expression: Expression }>;

/** WITH FILL. `from` and `to` have the type of the key; the others are numbers or intervals. */
export type Fill = Readonly<{ from?: Constant; to?: Constant; step?: Constant; staleness?: Constant }>;

export type Ordering = Readonly<{ expression: Expression; descending: boolean; nullsFirst: boolean; fill?: Fill }>;

/** A number between 0 and 1 is a share of the rows. A negative one counts from their end. */
export type RowLimit = Readonly<{ count: number | undefined; offset: number; withTies: boolean }>;

type QueryFields = {
  /** The result. No two of them have the same id. */
  columns: readonly Column[];
  conventions: Conventions;
};

export type SelectNode = Node<
  "select",
  QueryFields & {
    /** One for each of `columns`. */
    projection: readonly Expression[];
    from: Source | undefined;
    where: Expression | undefined;
    /** If present, the clauses below read only its keys, aggregates and the columns of outer queries. */
    grouping: Grouping | undefined;
    having: Expression | undefined;
    qualify: Expression | undefined;
    distinct: boolean;
    orderBy: readonly Ordering[];
    /** For rows that WITH FILL adds: the value of one of `columns`, from the `columns` of the row before. */
    interpolate: readonly Computed[] | undefined;
    /** Also what DISTINCT ON becomes. */
    limitBy: Readonly<{ count: number; offset: number; keys: readonly Expression[] }> | undefined;
    limit: RowLimit | undefined;
    derived: DerivedColumns;
    /** Its own SETTINGS clause. */
    settings: Readonly<Record<string, string>>;
  }
>;

export type Grouping = Readonly<{
  keys: readonly Computed[];
  /** Positions in `keys`, for ROLLUP, CUBE and GROUPING SETS. */
  sets: readonly (readonly number[])[] | undefined;
  /** With `sets`: the position of the set that a row belongs to. */
  setColumn: Column | undefined;
  withTotals: boolean;
  /** Set by the planner: it gives the row of totals in place of the groups. */
  onlyTotals?: boolean;
}>;

/** The inputs already have the types of `columns`. ORDER BY and LIMIT over it are a SELECT around it. */
export type SetOperationNode = Node<
  "setOperation",
  QueryFields & { operator: "union" | "intersect" | "except"; distinct: boolean; inputs: readonly QueryNode[] }
>;

/** The rows already have the types of `columns`. */
export type ValuesNode = Node<"values", QueryFields & { rows: readonly (readonly Expression[])[] }>;

/** WITH RECURSIVE: `step` runs on the rows that the last round added, until a round adds none. */
export type RecursiveNode = Node<
  "recursive",
  QueryFields & { id: number; name: string; distinct: boolean; start: QueryNode; step: QueryNode }
>;

export type QueryNode = SelectNode | SetOperationNode | ValuesNode | RecursiveNode;

export type TableSource = Node<
  "table",
  {
    relation: TableRelation;
    syntax: TableItem;
    /** What to read: the relation's table or, under FINAL, its merged form. */
    table: Table;
    /** `database.table`, or the name of the table function. */
    name: string;
    alias: string | undefined;
    /** The arguments, if it is a table function. */
    args: readonly Expression[] | undefined;
    /** Those to read, under the table's own names. */
    columns: readonly Column[];
    /** The names of those that the query itself mentions, for privileges. */
    named: ReadonlySet<string>;
    /** The ALIAS columns that it mentions, each after those that it reads. */
    computed: readonly Computed[];
    /** The condition that SAMPLE stands for. */
    sample: Expression | undefined;
    /** What `computed` refers to. */
    derived: DerivedColumns;
    final: boolean;
  }
>;

export type CommonTableUse = Readonly<{
  /** The same for all uses of one common table. */
  id: number;
  name: string;
  materialized: boolean | undefined;
  /**
   * The table with column ids that no use has, for computing it once. Set on the uses of a table that has several, and
   * that reads nothing of the queries around it.
   */
  definition: QueryNode | undefined;
}>;

/** A subquery, a view or a common table. Each use is analyzed on its own, so no two share a column id. */
export type QuerySource = Node<
  "query",
  {
    query: QueryNode;
    alias: string | undefined;
    view?: ViewRelation;
    commonTable?: CommonTableUse;
  }
>;

/** The rows of the last round of the recursive query `id`. */
export type WorkingTableSource = Node<"workingTable", { id: number; name: string; columns: readonly Column[] }>;

export type JoinSource = Node<
  "join",
  {
    type: "inner" | "left" | "right" | "full" | "cross" | "paste";
    strictness: "all" | "any" | "asof" | "semi" | "anti";
    left: Source;
    right: Source;
    condition: Expression | undefined;
    /** Whether a row without a match gets NULLs, rather than each type's default. */
    fillsWithNulls: boolean;
    /** A semi or anti join also gives the other side's columns: those of some match, or filled in. */
    keepsBothSides: boolean;
    /** The columns of `left` that `right` reads, as with LATERAL. */
    correlated: readonly Column[];
    /** The keys of USING that are aliases, computed from `left` before the join. */
    leftKeys: readonly Computed[];
    /** The columns of USING that are neither side's own, computed after the join. */
    merged: readonly Computed[];
  }
>;

/** Each of `arrays` is an element and its array. With `unaligned`, their lengths may differ. */
export type ArrayJoinSource = Node<
  "arrayJoin",
  { left: Source | undefined; outer: boolean; unaligned: boolean; arrays: readonly Computed[] }
>;

export type Source = TableSource | QuerySource | WorkingTableSource | JoinSource | ArrayJoinSource;

export type CallFields = {
  column: Column;
  name: string;
  parameters: readonly Value[];
  args: readonly Expression[];
  distinct: boolean;
  filter: Expression | undefined;
  /** The order in which it must see its rows. */
  orderBy: readonly Ordering[] | undefined;
};

export type AggregateNode = Node<"aggregate", CallFields>;

export type WindowBound = Readonly<{ side: "preceding" | "current" | "following"; offset: Expression | undefined }>;

export type Window = Readonly<{
  partitionBy: readonly Expression[];
  orderBy: readonly Ordering[];
  frame: Readonly<{
    unit: "rows" | "range" | "groups";
    start: WindowBound;
    end: WindowBound;
    exclude: "currentRow" | "group" | "ties" | undefined;
  }>;
}>;

export type WindowNode = Node<"window", CallFields & { ignoreNulls: boolean | undefined; window: Window }>;

export type SubqueryTest =
  /** The value in its one row and column; NULL if there is no row. */
  | Readonly<{ kind: "scalar" }>
  | Readonly<{ kind: "exists" }>
  /** Whether `condition`, which reads the subquery's columns, holds for some row. IN and ALL are built on it. */
  | Readonly<{ kind: "any"; condition: Expression; threeValued: boolean }>;

export type SubqueryNode = Node<
  "subquery",
  {
    column: Column;
    test: SubqueryTest;
    query: QueryNode;
    /** The columns of enclosing queries that `query` reads, at any depth. */
    correlated: readonly Column[];
  }
>;

/** `arrayJoin(array)`: one row for each element. Those that are `zipped` go side by side, as with `unnest`. */
export type UnnestNode = Node<"unnest", { column: Column; array: Expression; zipped: boolean }>;

/** An alias such as `rand() AS r`, which must have one value in a row however often it is read. */
export type PinnedNode = Node<"pinned", Computed>;

export type Derived = AggregateNode | WindowNode | SubqueryNode | UnnestNode | PinnedNode;

export type DerivedColumns = ReadonlyMap<ColumnId, Derived>;
