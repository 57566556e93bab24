import { analyzeExpression } from "../analyzer/analyze.js";
import type { Environment } from "../analyzer/environment.js";
import type { ColumnDefinition, KeyDefinition } from "../catalog/definitions.js";
import { fail, type Span } from "../common/errors.js";
import { isDeterministic } from "../expressions/binding.js";
import { cast } from "../expressions/build.js";
import { type Column, columnsOf, rewriteExpression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { elementsOf } from "../sql/build.js";
import { printExpression } from "../sql/printer.js";
import { type DataType, type NamedType, nullable, types } from "../types/data-type.js";
import { declaredType } from "../types/from-syntax.js";
import type { StatementContext } from "./context.js";
import { inDependencyOrder } from "./insert-columns.js";

/** From the syntax of a table's columns and keys to their definitions in the catalog. */

export function unsupported(what: string, span: Span): never {
  return fail("NOT_IMPLEMENTED", `${what} is not supported`, { span });
}

const numbered = (columns: readonly NamedType[]): Column[] => columns.map(({ name, type }, id) => ({ id, name, type }));

/** What is stored must mean the same in every later statement, so it may hold no parameter. */
function storedEnvironment(context: StatementContext): Environment {
  return {
    ...context.environmentWith({}),
    parameter: (_key, _declared, span) =>
      fail("BAD_ARGUMENTS", "A table's definition cannot hold a parameter", { span }),
  };
}

export function checkDistinctNames(columns: readonly NamedType[], span: Span): void {
  const seen = new Set<string>();
  for (const { name } of columns) {
    if (seen.has(name)) fail("DUPLICATE_COLUMN", `The table would have two columns named ${name}`, { span });
    seen.add(name);
  }
}

function checkColumnOptions(column: ast.ColumnDefinition): void {
  const { span, default: initial } = column;
  if (initial?.mode === "alias" || initial?.mode === "ephemeral") unsupported(initial.mode.toUpperCase(), span);
  if (column.check) unsupported("CHECK", span);
  if (column.ttl) unsupported("TTL", span);
  if (column.collation) unsupported("COLLATE", span);
  if (column.unique) unsupported("UNIQUE", span);
}

export function defineColumns(syntax: readonly ast.ColumnDefinition[], context: StatementContext): ColumnDefinition[] {
  const { conventions } = context;
  const { semantics } = conventions;
  const environment = storedEnvironment(context);
  const columnTypes = syntax.map(({ type, nullable }) => type && declaredType({ type, nullable }, semantics));
  const typed = (): Column[] =>
    syntax.flatMap(({ name }, id) => (columnTypes[id] ? [{ id, name: name.text, type: columnTypes[id] }] : []));

  for (const [i, column] of syntax.entries()) {
    checkColumnOptions(column);
    if (columnTypes[i]) continue;
    const value =
      column.default?.value ?? fail("SYNTAX_ERROR", `Column ${column.name.text} needs a type`, { span: column.span });
    const { type } = analyzeExpression(value, typed(), environment);
    columnTypes[i] = (column.nullable ?? semantics === "standard") ? nullable(type) : type;
  }

  const columns = typed();
  const defaults = syntax.flatMap(({ default: initial }, i) => {
    if (!initial?.value) return [];
    return {
      column: columns[i],
      expression: cast(analyzeExpression(initial.value, columns, environment), columns[i].type, conventions),
    };
  });
  inDependencyOrder(defaults);

  return syntax.map(({ default: initial, comment }, i) => {
    const mode = initial?.mode === "materialized" ? "materialized" : "default";
    const stored = initial?.value && ({ mode, sql: printExpression(initial.value), conventions } as const);
    return { name: columns[i].name, type: columns[i].type, default: stored, comment };
  });
}

/** A query's column as a table stores it. One that holds only NULLs has no type of its own. */
export function storableType(type: DataType): DataType {
  return type.kind === "Nothing" ? nullable(types.String) : type;
}

export function keyItems(key: ast.Expression): ast.OrderItem[] {
  return elementsOf(key).map((expression) => ({ kind: "order", expression, descending: false, span: expression.span }));
}

export function defineSortKey(
  items: readonly ast.OrderItem[],
  columns: readonly NamedType[],
  context: StatementContext,
): KeyDefinition[] {
  return items.map(({ expression: syntax, descending, nulls, collation, span }) => {
    if (nulls === "first" || collation) unsupported("NULLS FIRST or COLLATE in a sort key", span);
    const expression = analyzeExpression(syntax, numbered(columns), storedEnvironment(context));
    if (!isDeterministic(expression)) fail("BAD_ARGUMENTS", "A sort key must be deterministic", { span });
    if (columnsOf(expression).size === 0) fail("ILLEGAL_COLUMN", "A sort key cannot hold a constant", { span });
    const placeless = rewriteExpression(expression, (node) => ({ ...node, span: undefined }));
    return { text: printExpression(syntax), expression: placeless, descending };
  });
}
