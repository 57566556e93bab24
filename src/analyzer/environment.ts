import type { Table } from "../catalog/table.js";
import type { Span } from "../common/errors.js";
import type { Conventions, Settings } from "../common/settings.js";
import type { Constant, Expression } from "../expressions/expression.js";
import type { KeyedRows } from "../kernels/join/keyed-rows.js";
import type * as ast from "../sql/ast.js";
import type { DataType, NamedType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { QueryNode, QueryTree } from "./query-tree.js";

/** An expression from the catalog, and the `semantics` and zone under which it was made. */
export type StoredExpression = Readonly<{ syntax: ast.Expression; settings?: Partial<Settings> }>;

export type TableRelation = Readonly<{
  kind: "table";
  table: Table;
  database?: string;
  name: string;
  /** The statement has checked the user's rights to it already. */
  isAdmitted?: boolean;
  /** ALIAS columns: they can be named, and are computed from the others as the table is read. */
  computedColumns?: readonly (NamedType & StoredExpression)[];
  /** SAMPLE BY. */
  sampleKey?: StoredExpression;
}>;

export type ViewRelation = Readonly<{
  kind: "view";
  query: ast.Query;
  name: string;
  /** The database that holds it, if it is stored in one. */
  storedIn?: string;
  /** Where the view's unqualified table names are looked up. */
  database?: string;
  columnNames?: readonly string[];
  /** Columns of the query that can be named, but that `*` leaves out. */
  hiddenColumns?: readonly string[];
  /** The `semantics` and zone under which the view was made. */
  settings?: Partial<Settings>;
}>;

/** What a name or a call in FROM stands for. */
export type Relation = TableRelation | ViewRelation;

export type TableFunctionCall = Readonly<{
  syntax: ast.Call;
  /** Set for a call inside a view. */
  viewDatabase?: string;
  /** Those of the query that makes the call. */
  settings: Settings;
  /** Folds an argument, or fails if it is not constant. A bare word, as in `file('a', CSV)`, is its own text. */
  constant(argument: ast.Expression): Constant;
}>;

export type ParameterValue = Readonly<{ type: DataType; value: Value }>;

/** Unless `canWait`, the answer must be no promise. */
export type DictionaryQuestion = Readonly<{ name: string; span: Span; viewDatabase?: string; canWait: boolean }>;

/** What the analyzer needs from the engine. Each method fails with the fitting error if there is no such thing. */
export interface Environment {
  readonly settings: Settings;
  /** `viewDatabase` is set for a name inside a view, and then replaces the connection's current database. */
  table(name: ast.TableName, viewDatabase: string | undefined): Relation;
  /** Asked once for each call in the query. Fold the arguments before the first `await`. */
  tableFunction(call: TableFunctionCall): Relation | Promise<Relation>;
  /**
   * `declared` is the type in `{name:Type}`, to which the value must be converted. `wanted` is the type that its place
   * suggests, for a parameter that comes with neither a type nor a value that has one.
   */
  parameter(key: number | string, declared: DataType | undefined, span: Span, wanted?: DataType): ParameterValue;
  /** Sees each tree before it can run, and fails if the user may not run it. */
  admit(root: QueryNode): void;
  /** Fails if a SETTINGS clause, at any depth, may not make this change. */
  admitSettings?(before: Settings, after: Settings): void;
  connection(): Readonly<{ database: string; user: string }>;
  /** Once a promise has settled, the same question gets its answer at once. */
  dictionary(question: DictionaryQuestion): KeyedRows | Promise<KeyedRows>;
  /** The lambda that CREATE FUNCTION gave this name, if there is one. */
  userFunction(name: string): StoredExpression | undefined;
  /** The rows of a subquery whose value the analysis needs. */
  evaluate(tree: QueryTree, parameters: ReadonlyMap<number | string, Value>): Promise<readonly (readonly Value[])[]>;
  /** The output of EXPLAIN, as a table. */
  explanation(explain: ast.Explain): Promise<Relation>;
  /** May put parameters in the place of literals: in an item of a select list, or among the operands of an operator. */
  readonly generalize?: Readonly<{
    item(syntax: ast.Expression, value: Expression, conventions: Conventions): Expression;
    call(syntax: ast.Call, operands: readonly Expression[], value: Expression, conventions: Conventions): Expression;
  }>;
}
