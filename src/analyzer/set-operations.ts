/** UNION, INTERSECT and EXCEPT. */
import { asGlasshouseError, fail, type Span } from "../common/errors.js";
import { coerce, constant, reference } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { numberLiteral, selectAllFrom } from "../sql/build.js";
import { commonType, findCommonType } from "../types/common-type.js";
import { type DataType, type NamedType, sameBareType, sameType, types, withNullable } from "../types/data-type.js";
import { textOf } from "./aliases.js";
import { resolveQuery, selectOver } from "./queries.js";
import type { QueryNode, SetOperationNode } from "./query-tree.js";
import type { Scope } from "./scope.js";

/** One of the values that must share a column. Only a constant needs more than its type. */
type Member = Pick<Expression, "type"> & Partial<Pick<Expression, "kind">>;

/** The type of a column that takes all of `members`. In the standard, a string constant is read as the others are. */
export function columnType(members: readonly Member[], { conventions, isStandard }: Scope, span: Span): DataType {
  const all = members.map(({ type }) => type);
  if (all.every((type) => sameType(type, all[0]))) return all[0];
  const found = findCommonType(all, conventions);
  if (found) return found;
  const isText = ({ kind, type }: Member): boolean => isStandard && kind === "constant" && type.kind === "String";
  const deciding = members.filter((member) => !isText(member)).map(({ type }) => type);
  try {
    const type = commonType(deciding, conventions);
    return withNullable(type, type.nullable || all.some(({ nullable }) => nullable));
  } catch (error) {
    throw asGlasshouseError(error, span);
  }
}

/** The query with its columns converted to the types of `columns`, but for their NULLs. */
export function convertedTo(columns: readonly NamedType[], query: QueryNode, scope: Scope): QueryNode {
  if (query.columns.every(({ type }, i) => sameBareType(type, columns[i].type))) return query;
  const items = query.columns.map((column, i) => {
    const expression = coerce(reference(column, query.span), columns[i].type, scope.conventions);
    return {
      column: expression.kind === "column" ? column : scope.analysis.column(column.name, expression.type),
      expression,
    };
  });
  return selectOver(query, items, scope);
}

export function checkSameWidth(inputs: readonly QueryNode[], operator: string): void {
  const { length } = inputs[0].columns;
  const other = inputs.find(({ columns }) => columns.length !== length);
  if (!other) return;
  const message = `The queries of ${operator.toUpperCase()} have ${length} and ${other.columns.length} columns`;
  fail("UNION_ALL_RESULT_STRUCTURES_MISMATCH", message, { span: other.span });
}

export function isDistinct({ operator, quantifier, span }: ast.SetOperation, { settings, isStandard }: Scope): boolean {
  const mode = quantifier ?? settings[`${operator}_default_mode`].toLowerCase();
  if (mode !== "" || isStandard) return mode !== "all";
  if (operator !== "union") return false;
  return fail("EXPECTED_ALL_OR_DISTINCT", "Under ClickHouse's semantics UNION needs ALL or DISTINCT", {
    span,
    hint: "or set union_default_mode",
  });
}

/** The columns are named by the first input. */
export function combined(
  operator: SetOperationNode["operator"],
  distinct: boolean,
  inputs: readonly QueryNode[],
  scope: Scope,
  span: Span,
): SetOperationNode {
  checkSameWidth(inputs, operator);
  const columns = inputs[0].columns.map(({ name }, i) => {
    const members = inputs.map((input) => ({
      type: input.columns[i].type,
      kind: input.kind === "select" ? input.projection[i].kind : undefined,
    }));
    return scope.analysis.column(name, columnType(members, scope, span));
  });
  const converted = inputs.map((input) => convertedTo(columns, input, scope));
  return { kind: "setOperation", operator, distinct, inputs: converted, columns, conventions: scope.conventions, span };
}

/** UNION BY NAME: each input gets all the names that any of them has, with NULL for those that it lacks. */
function alignedByName(inputs: readonly QueryNode[], scope: Scope): QueryNode[] {
  const keyOf = ({ name }: NamedType): string => name.toLowerCase();
  const names = new Map<string, string>();
  for (const { columns, span } of inputs) {
    if (new Set(columns.map(keyOf)).size < columns.length) {
      fail("AMBIGUOUS_COLUMN_NAME", "UNION BY NAME needs each column of a query to have a name of its own", { span });
    }
    for (const column of columns) if (!names.has(keyOf(column))) names.set(keyOf(column), column.name);
  }
  return inputs.map((input) => {
    const own = new Map(input.columns.map((column) => [keyOf(column), reference(column, input.span)]));
    const items = [...names].map(([key, name]) => {
      const expression = own.get(key) ?? constant(types.Null, null);
      return { column: scope.analysis.column(name, expression.type), expression };
    });
    return selectOver(input, items, scope);
  });
}

export function resolveSetOperation(syntax: ast.SetOperation, scope: Scope): SetOperationNode {
  const distinct = isDistinct(syntax, scope);
  const inputs = syntax.inputs.map((input) => resolveQuery(input, scope));
  return combined(syntax.operator, distinct, syntax.byName ? alignedByName(inputs, scope) : inputs, scope, syntax.span);
}

/** The position of a sort key that repeats an item of one of the select lists, as `t.a` may. */
function positionOf(key: ast.Expression, query: ast.Query): number {
  if (query.kind === "setOperation") return query.inputs.reduce((found, input) => found || positionOf(key, input), 0);
  if (query.kind === "values" || query.columns.some(({ kind }) => kind === "asterisk" || kind === "columns")) return 0;
  const text = textOf(key);
  const named = query.columns.findIndex((item) => item.alias?.text === text);
  return 1 + (named >= 0 ? named : query.columns.findIndex((item) => textOf(item) === text));
}

/** ORDER BY and LIMIT over a set operation or VALUES, as a SELECT around it. */
export function withClosingClauses(query: ast.SetOperation | ast.Values): ast.Select {
  const { orderBy, limit, span } = query;
  const bare = { ...query, with: undefined, orderBy: undefined, limit: undefined, settings: undefined };
  const keys = orderBy?.map((key) => {
    const isPositional = key.expression.kind === "number" || (query.kind === "setOperation" && query.byName);
    const position = isPositional ? 0 : positionOf(key.expression, query);
    return position > 0 ? { ...key, expression: numberLiteral(String(position), key.span) } : key;
  });
  return { ...selectAllFrom({ kind: "derivedTable", query: bare, span }), orderBy: keys, limit };
}
