import type { Call, Expression, Name, Node, Setting, WindowSpec } from "./expressions.js";
import type { Explain } from "./statements.js";

export type Query = Select | SetOperation | Values;

/** The clauses that any query may have. On a set operation they cover the whole of it. */
export type QueryClauses = Readonly<{
  with?: With;
  /** `ORDER BY ALL` is one item: the unquoted identifier `ALL`. */
  orderBy?: readonly OrderItem[];
  limit?: Limit;
  settings?: readonly Setting[];
  /** Written inside parentheses of its own. */
  parenthesized?: boolean;
}>;

export type Select = Node<
  "select",
  QueryClauses & {
    distinct?: boolean;
    distinctOn?: readonly Expression[];
    columns: readonly Expression[];
    from?: FromItem;
    prewhere?: Expression;
    where?: Expression;
    groupBy?: GroupBy;
    withTotals?: boolean;
    having?: Expression;
    windows?: readonly Readonly<{ name: Name; spec: WindowSpec }>[];
    qualify?: Expression;
    /** `INTERPOLATE (a AS a + 1, b)`. */
    interpolate?: readonly Readonly<{ column: Name; value?: Expression }>[];
    limitBy?: Readonly<{ count: Expression; offset?: Expression; by: readonly Expression[] }>;
  }
>;

/**
 * A run of one operator, left to right, over two or more inputs. INTERSECT binds tighter than UNION and EXCEPT.
 * `quantifier` is absent when neither ALL nor DISTINCT was written.
 *
 * A closing ORDER BY or LIMIT belongs to the whole operation under standard semantics, and to the last SELECT
 * under ClickHouse's. The parser puts it in the right place.
 */
export type SetOperation = Node<
  "setOperation",
  QueryClauses & {
    operator: "union" | "intersect" | "except";
    quantifier?: "all" | "distinct";
    /** `UNION BY NAME` matches columns by name, not by position. */
    byName?: boolean;
    inputs: readonly Query[];
  }
>;

export type Values = Node<"values", QueryClauses & { rows: readonly (readonly Expression[])[] }>;

export type With = Readonly<{ recursive: boolean; items: readonly WithItem[] }>;

/** `name AS (query)`, or ClickHouse's `expression AS name`, which is an expression with an alias. */
export type WithItem = CommonTable | Expression;

export type CommonTable = Node<
  "commonTable",
  { name: Name; columnNames?: readonly Name[]; query: Query; materialized?: boolean }
>;

/** `GROUP BY a, b WITH ROLLUP` arrives as `GROUP BY ROLLUP (a, b)`. `GROUP BY ALL` has `all` and no items. */
export type GroupBy = Readonly<{ all?: boolean; items: readonly GroupingItem[] }>;

export type GroupingItem =
  | Expression
  | Node<"rollup", { keys: readonly Expression[] }>
  | Node<"cube", { keys: readonly Expression[] }>
  | Node<"groupingSets", { sets: readonly (readonly Expression[])[] }>;

export type OrderItem = Node<
  "order",
  {
    expression: Expression;
    descending: boolean;
    nulls?: "first" | "last";
    collation?: string;
    fill?: Readonly<{ from?: Expression; to?: Expression; step?: Expression; staleness?: Expression }>;
  }
>;

/** LIMIT, OFFSET, FETCH FIRST and TOP. */
export type Limit = Readonly<{ count?: Expression; offset?: Expression; withTies?: boolean; percent?: boolean }>;

/** `t` or `db.t`. */
export type TableName = Node<"tableName", { database?: Name; name: Name }>;

export type TableModifiers = Readonly<{
  alias?: Name;
  /** `AS t (a, b)`. */
  columnNames?: readonly Name[];
  final?: boolean;
  /** Each is a number literal or a `divide` call of two. */
  sample?: Readonly<{ ratio: Expression; offset?: Expression }>;
  lateral?: boolean;
}>;

export type TableReference = Node<"table", TableModifiers & { table: TableName }>;

/** `numbers(10)`. `FROM 'a.csv'` arrives as `file('a.csv')`. */
export type TableFunction = Node<"tableFunction", TableModifiers & { call: Call; ordinality?: boolean }>;
export type DerivedTable = Node<"derivedTable", TableModifiers & { query: Query }>;

/** `FROM (EXPLAIN ...)`. */
export type ExplainTable = Node<"explainTable", TableModifiers & { explain: Explain }>;

/** Joins nest to the left, and a comma is a "cross" join with `comma` set, at the same precedence as JOIN. */
export type Join = Node<
  "join",
  {
    left: FromItem;
    right: FromItem;
    type: "inner" | "left" | "right" | "full" | "cross" | "paste";
    strictness?: "all" | "any" | "asof" | "semi" | "anti";
    comma?: boolean;
    natural?: boolean;
    global?: boolean;
    on?: Expression;
    /** Identifiers, as a rule; ClickHouse also allows `a AS b`. */
    using?: readonly Expression[];
  }
>;

export type ArrayJoin = Node<"arrayJoin", { left: FromItem; outer: boolean; arrays: readonly Expression[] }>;

export type TableItem = TableReference | TableFunction | DerivedTable | ExplainTable;
export type FromItem = TableItem | Join | ArrayJoin;
