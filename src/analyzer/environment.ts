import type { Table } from "../catalog/table.js";
import type { Span } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { Constant } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";

/** What a name or a call in FROM stands for. */
export type Relation =
  | Readonly<{ kind: "table"; table: Table; database?: string; name: string }>
  | Readonly<{
      kind: "view";
      query: ast.Query;
      name: string;
      /** Where the view's unqualified table names are looked up. */
      database?: string;
      columnNames?: readonly string[];
      /** The `semantics` and zone under which the view was made. */
      settings?: Partial<Settings>;
    }>;

export type TableFunctionCall = Readonly<{
  syntax: ast.Call;
  /** Those of the query that makes the call. */
  settings: Settings;
  /** Folds an argument, or fails if it is not constant. A bare word, as in `file('a', CSV)`, is its own text. */
  constant(argument: ast.Expression): Constant;
}>;

export type ParameterValue = Readonly<{ type: DataType; value: Value }>;

/** What the analyzer needs from the engine. Each method fails with the fitting error if there is no such thing. */
export interface Environment {
  readonly settings: Settings;
  /** `viewDatabase` is set for a name inside a view, and then replaces the connection's current database. */
  table(name: ast.TableName, viewDatabase: string | undefined): Relation;
  /** Asked once for each call in the query. Fold the arguments before the first `await`. */
  tableFunction(call: TableFunctionCall): Relation | Promise<Relation>;
  /** `declared` is the type in `{name:Type}`, to which the value must be converted. */
  parameter(key: number | string, declared: DataType | undefined, span: Span): ParameterValue;
}
