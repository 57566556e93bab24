import type { Span } from "../../common/errors.js";
import type { OrderItem, Query } from "./queries.js";

export type Node<Kind extends string, Fields = unknown> = Readonly<{ kind: Kind; span: Span } & Fields>;

/** One part of a name. Only an unquoted one may fall back on a case-blind match. */
export type Name = Readonly<{ text: string; quoted: boolean; span: Span }>;

/** Any expression may carry an alias, at any depth: `(a + 1 AS b) * b`. The span leaves the alias out. */
type ExpressionNode<Kind extends string, Fields = unknown> = Node<Kind, Fields & { alias?: Name }>;

/**
 * `text` keeps the digits, since `0.06` may be an exact decimal. It has a leading `-` if negative and no `_`;
 * hexadecimal and binary are turned into decimal. `form` is "integer" for digits alone, "decimal" with a point,
 * and "float" with an exponent or for `inf`, `-inf` and `nan`.
 */
export type NumberLiteral = ExpressionNode<"number", { text: string; form: "integer" | "decimal" | "float" }>;

/** `bytes` is there only when escapes made something that is not UTF-8 (`'\xFF'`); it is then the true value. */
export type StringLiteral = ExpressionNode<"string", { value: string; bytes?: Uint8Array }>;
export type BooleanLiteral = ExpressionNode<"boolean", { value: boolean }>;
export type NullLiteral = ExpressionNode<"null">;
export type Literal = NumberLiteral | StringLiteral | BooleanLiteral | NullLiteral;

/** `a`, `t.a`, `db.t.a.field`. Also `current_date` and its kin when written with no parentheses. */
export type Identifier = ExpressionNode<"identifier", { parts: readonly Name[] }>;

/** `?` and `$1` have a zero-based `key`; `{name:Type}` has its name as `key`, and a type. */
export type Parameter = ExpressionNode<"parameter", { key: number | string; type?: TypeName }>;

/**
 * A function call, or an operator under ClickHouse's name for it:
 *
 * - `+ - * / % DIV`: plus, minus, multiply, divide, modulo, intDiv; `-x`: negate; `||`: concat (any number of args)
 * - equals, notEquals, less, greater, lessOrEquals, greaterOrEquals, isDistinctFrom, isNotDistinctFrom
 * - and, or (any number of args), not, isNull, isNotNull; `x IS TRUE`: isNotDistinctFrom(x, true)
 * - like, notLike, ilike, notILike (`ESCAPE e` is a third argument); `REGEXP`: match
 * - in, notIn, globalIn, globalNotIn. The right side is a `tuple` call, a subquery or, for `IN (x)`, the lone `x`
 * - `BETWEEN`: and(greaterOrEquals, lessOrEquals); `NOT BETWEEN`: or(less, greater)
 * - `CASE WHEN`: multiIf(c1, v1, ..., else); `CASE x WHEN`: caseWithExpression(x, w1, v1, ..., else), where a missing
 *   ELSE is a NULL literal; `c ? a : b`: if
 * - `CAST(x AS T)`, `x::T`, `DATE '...'`: CAST(x, TypeName); `TRY_CAST`: accurateCastOrNull(x, TypeName).
 *   The second argument of `CAST(x, 'T')` is an ordinary expression
 * - `(a, b)`: tuple; `[a, b]`: array; `a[i]`: arrayElement; `t.1`: tupleElement; `EXISTS (q)`: exists(subquery)
 * - `INTERVAL 3 DAY`, `INTERVAL '3' DAY`, `INTERVAL '3 days'`: toIntervalDay(3 or '3')
 * - `EXTRACT(YEAR FROM x)`: toYear(x); `SUBSTRING(s FROM a FOR b)`: substring(s, a, b);
 *   `POSITION(a IN b)`: position(b, a); `TRIM(LEADING c FROM s)`: trimLeft(s, c)
 *
 * `count(*)` has one `asterisk` argument.
 */
export type Call = ExpressionNode<
  "call",
  {
    /** As written, for a function; look it up without regard to case if there is no exact match. */
    name: string;
    args: readonly Expression[];
    /** Set when it was not written as `name(args)`. "castOperator" is `::`; "typedLiteral" is `DATE '...'`. */
    syntax?: "operator" | "castOperator" | "typedLiteral";
    /** An `in` or `notIn` that was written `= ANY (array)` or `<> ALL (array)`. */
    overArray?: boolean;
    /** In FROM: the database of a view that is called with its parameters. */
    database?: Name;
    /** The first list of `quantile(0.9)(x)`. */
    parameters?: readonly Expression[];
    distinct?: boolean;
    filter?: Expression;
    /** `f(x ORDER BY y)`. */
    orderBy?: readonly OrderItem[];
    /** `f(0.5) WITHIN GROUP (ORDER BY y)`. */
    withinGroup?: readonly OrderItem[];
    nulls?: "respect" | "ignore";
    over?: WindowSpec;
    /** `mysql(..., SETTINGS a = 1)`, in table functions. */
    settings?: readonly Setting[];
  }
>;

export type Lambda = ExpressionNode<"lambda", { parameters: readonly Name[]; body: Expression }>;

export type Subquery = ExpressionNode<"subquery", { query: Query }>;

/** `x > ALL (q)`, where `comparison` is "greater". `= ANY` and `<> ALL` arrive as `in` and `notIn` calls instead. */
export type QuantifiedComparison = ExpressionNode<
  "quantified",
  { comparison: string; quantifier: "any" | "all"; left: Expression; right: Subquery }
>;

/** `*` or `t.*`. */
export type Asterisk = ExpressionNode<
  "asterisk",
  { qualifier: readonly Name[]; transformers: readonly ColumnTransformer[] }
>;

/** `COLUMNS('regexp')` or `COLUMNS(a, b)`. */
export type ColumnsMatcher = ExpressionNode<
  "columns",
  { qualifier: readonly Name[]; match: string | readonly Identifier[]; transformers: readonly ColumnTransformer[] }
>;

export type ColumnTransformer =
  | Node<"except", { strict: boolean; match: string | readonly Name[] }>
  | Node<"replace", { strict: boolean; replacements: readonly Readonly<{ name: Name; value: Expression }>[] }>
  | Node<"rename", { renamings: readonly Readonly<{ from: Name; to: Name }>[] }>
  /** `function` is a lambda, an identifier, or a call whose arguments are the parameters: `APPLY quantile(0.5)`. */
  | Node<"apply", { function: Expression }>;

/**
 * A type as written: `Decimal(15, 2)`, `Array(String)`. Words are joined by one space: "DOUBLE PRECISION",
 * "TIMESTAMP WITH TIME ZONE". `T[]` arrives as Array(T). As an expression it appears only in a cast.
 */
export type TypeName = ExpressionNode<"type", { name: string; args: readonly TypeArgument[] }>;

/** A nested type, a literal, `name Type` in a tuple, or an `equals` call such as `'a' = 1` in an enum. */
export type TypeArgument = Expression | Node<"field", { name: Name; type: TypeName }>;

export type Expression =
  | Literal
  | Identifier
  | Parameter
  | Call
  | Lambda
  | Subquery
  | QuantifiedComparison
  | Asterisk
  | ColumnsMatcher
  | TypeName;

/** `OVER w` has only `base`, and `bare` set. */
export type WindowSpec = Node<
  "window",
  { base?: Name; bare?: boolean; partitionBy: readonly Expression[]; orderBy: readonly OrderItem[]; frame?: Frame }
>;

export type Frame = Readonly<{
  unit: "rows" | "range" | "groups";
  start: FrameBound;
  end: FrameBound;
  exclude?: "currentRow" | "group" | "ties";
}>;

/** "preceding" or "following" with no offset is UNBOUNDED. */
export type FrameBound = Readonly<{ side: "preceding" | "current" | "following"; offset?: Expression }>;

/** `name = value`. A bare word arrives as a string literal; no value means `= DEFAULT`. */
export type Setting = Node<"setting", { name: string; value?: Expression }>;
