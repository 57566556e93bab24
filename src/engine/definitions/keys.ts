/** From the syntax of a table's keys, indexes and constraints to their definitions in the catalog. */
import { analyzeConstant, analyzeExpression } from "../../analyzer/analyze.js";
import type { IndexDefinition, KeyDefinition, TableDefinition } from "../../catalog/definitions.js";
import { fail, type Span } from "../../common/errors.js";
import { isDeterministic } from "../../expressions/binding.js";
import { type Column, columnsOf, someNode } from "../../expressions/expression.js";
import type * as ast from "../../sql/ast.js";
import { elementsOf, identifier } from "../../sql/build.js";
import { checkSkipIndex, skipIndexType } from "../../storage/indexes/skip/index.js";
import { withNullable } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { environmentOf, toStored, unsupported, withoutSpans } from "./stored-sql.js";

export function keyItems(key: ast.Expression): ast.OrderItem[] {
  return elementsOf(key).map((expression) => ({ kind: "order", expression, descending: false, span: expression.span }));
}

/** `what` names the key in messages. */
export function defineKey(
  what: string,
  items: readonly ast.OrderItem[],
  columns: readonly Column[],
  context: StatementContext,
): KeyDefinition[] {
  return items.map(({ expression: syntax, descending, nulls, collation, span }) => {
    if (nulls === "first" || collation) unsupported(`NULLS FIRST or COLLATE in ${what}`, span);
    const expression = analyzeExpression(syntax, columns, environmentOf(context, context));
    const looksUp = someNode(expression, (node) => node.kind === "constant" && node.dictionary !== undefined);
    if (looksUp || !isDeterministic(expression))
      fail("BAD_ARGUMENTS", `Only deterministic functions can stand in ${what}`, { span });
    if (columnsOf(expression).size === 0) fail("ILLEGAL_COLUMN", `A constant cannot stand in ${what}`, { span });
    if (expression.type.kind === "AggregateFunction") {
      fail("DATA_TYPE_CANNOT_BE_USED_IN_KEY", `The state of an aggregate cannot stand in ${what}`, { span });
    }
    return { expression: withoutSpans(expression), descending, ...toStored(syntax, context) };
  });
}

export type IndexSyntax = Readonly<{
  name?: ast.Name;
  keys: readonly ast.OrderItem[];
  /** Without one it is a sorted index. */
  type?: ast.Call;
  granularity?: number;
  unique?: IndexDefinition["unique"];
  span: Span;
}>;

function freeName(wanted: string, { indexes, checks }: TableDefinition): string {
  const isTaken = (name: string): boolean => [...indexes, ...checks].some((other) => other.name === name);
  let name = wanted;
  for (let count = 1; isTaken(name); count++) name = `${wanted}${count}`;
  return name;
}

function nameFor(given: ast.Name | undefined, otherwise: string, table: TableDefinition): string {
  const name = freeName(given?.text ?? otherwise, table);
  if (!given || name === given.text) return name;
  return fail("ILLEGAL_COLUMN", `Table ${table.name} already has an index or a constraint named ${given.text}`, given);
}

function indexKindOf(
  { type, span }: IndexSyntax,
  context: StatementContext,
): Pick<IndexDefinition, "type" | "parameters"> {
  if (!type) return { type: "sorted", parameters: [] };
  const given = (): number[] =>
    type.args.map((arg) => Number(analyzeConstant(arg, context.environmentWith({ semantics: "clickhouse" })).value));
  return skipIndexType(type.name, given, span);
}

export function withIndex(table: TableDefinition, syntax: IndexSyntax, context: StatementContext): TableDefinition {
  const { unique, granularity = 1, span } = syntax;
  const isPrimary = unique === "primaryKey";
  if (isPrimary && table.indexes.some((index) => index.unique === unique)) {
    fail("BAD_ARGUMENTS", "A table can have only one primary key", { span });
  }
  if (unique && syntax.type) fail("BAD_ARGUMENTS", "Only a sorted index can be unique", { span });
  if (granularity < 1) fail("BAD_ARGUMENTS", "GRANULARITY must be at least 1", { span });
  const required = new Set(
    isPrimary
      ? defineKey("a key", syntax.keys, table.columns, context).flatMap(({ expression }) => [...columnsOf(expression)])
      : [],
  );
  const columns = table.columns.map((column) =>
    required.has(column.id) ? { ...column, type: withNullable(column.type, false) } : column,
  );
  // A skip index has no order.
  const items = syntax.type ? syntax.keys.map((item) => ({ ...item, descending: false })) : syntax.keys;
  const keys = defineKey("an index", items, columns, context);
  if (keys.length === 0) fail("BAD_ARGUMENTS", "An index needs a key", { span });
  const words = isPrimary ? ["pkey"] : [...keys.map(({ sql }) => sql.replace(/\W+/g, "")), unique ? "key" : "idx"];
  const name = nameFor(syntax.name, [table.name, ...words].join("_"), table);
  const index = { id: table.nextId, name, keys, granularity, unique, ...indexKindOf(syntax, context) };
  checkSkipIndex(index, span);
  return { ...table, columns, indexes: [...table.indexes, index], nextId: table.nextId + 1 };
}

/** The constraints that are written on a column, as if they stood among the columns. */
export function constraintsOn({ name, primaryKey, unique, check, span }: ast.ColumnDefinition): ast.Constraint[] {
  const key = identifier(name);
  return [
    ...(primaryKey ? [{ kind: "primaryKey", key, span } as const] : []),
    ...(unique ? [{ kind: "unique", key, span } as const] : []),
    ...(check ? [{ kind: "check", condition: check, span } as const] : []),
  ];
}

/** Under ClickHouse's semantics a key is only an index. */
export function withElement(
  table: TableDefinition,
  element: Exclude<ast.TableElement, ast.ColumnDefinition>,
  context: StatementContext,
): TableDefinition {
  const { span } = element;
  switch (element.kind) {
    case "index":
      return withIndex(table, { ...element, keys: keyItems(element.expression) }, context);
    case "primaryKey":
    case "unique": {
      const unique = context.settings.semantics === "standard" ? element.kind : undefined;
      return withIndex(table, { name: element.name, keys: keyItems(element.key), unique, span }, context);
    }
    case "check": {
      const { type } = analyzeExpression(element.condition, table.columns, environmentOf(context, context));
      if (type.kind !== "Bool" && type.kind !== "Int")
        fail("ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER", "A constraint must be a condition", { span });
      // ASSUME only allows the optimizer to rely on a condition.
      if (element.assumed) return table;
      const name = nameFor(element.name, `${table.name}_check`, table);
      return { ...table, checks: [...table.checks, { name, ...toStored(element.condition, context) }] };
    }
    default:
      return unsupported(element.kind === "foreignKey" ? "FOREIGN KEY" : "PROJECTION", span);
  }
}
