/** VALUES as a query. */
import { fail } from "../common/errors.js";
import { cast } from "../expressions/build.js";
import { columnsOf } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { withAlias } from "../sql/build.js";
import { resolveList } from "./expressions.js";
import { resolveQuery } from "./queries.js";
import type { QueryNode } from "./query-tree.js";
import { placeIn, type Scope } from "./scope.js";
import { columnType, combined } from "./set-operations.js";

const nameAt = (position: number, { isStandard }: Scope): string => `${isStandard ? "column" : "c"}${position + 1}`;

/** Rows that hold subqueries or read the columns of an outer query are each a SELECT. */
function asUnion({ rows, span }: ast.Values, scope: Scope): QueryNode {
  const selects = rows.map((row) => {
    const columns = row.map((value, i) => withAlias(value, { text: nameAt(i, scope), quoted: true, span }));
    return resolveQuery({ kind: "select", columns, span }, scope);
  });
  return selects.length === 1 ? selects[0] : combined("union", false, selects, scope, span);
}

export function resolveValues(syntax: ast.Values, scope: Scope): QueryNode {
  const { span } = syntax;
  const { conventions } = scope;
  const place = placeIn(scope, "VALUES");
  const given = syntax.rows.map((row) => resolveList(row, place));
  const [first] = given;
  if (first.length === 0) fail("EMPTY_LIST_OF_COLUMNS_QUERIED", "A row of VALUES needs a value", { span });
  const other = given.find(({ length }) => length !== first.length);
  if (other) {
    const message = `The rows of VALUES have ${first.length} and ${other.length} values`;
    fail("NUMBER_OF_COLUMNS_DOESNT_MATCH", message, { span: other[0]?.span ?? span });
  }
  const readsColumns = given.some((row) => row.some((value) => value.kind !== "constant" && columnsOf(value).size > 0));
  if (readsColumns) return asUnion(syntax, scope);
  const columns = first.map((_, i) => {
    const members = given.map((row) => row[i]);
    return scope.analysis.column(nameAt(i, scope), columnType(members, scope, span));
  });
  const rows = given.map((row) => row.map((value, i) => cast(value, columns[i].type, conventions)));
  return { kind: "values", rows, columns, conventions, span };
}
