/** From the syntax of a table's columns to their definitions in the catalog. */

import { analyzeExpression } from "../../analyzer/analyze.js";
import type { ColumnDefinition } from "../../catalog/definitions.js";
import { ROW_ID } from "../../catalog/table.js";
import { fail, type Span } from "../../common/errors.js";
import { checkColumnCount } from "../../common/limits.js";
import { cast } from "../../expressions/build.js";
import type { Column } from "../../expressions/expression.js";
import type * as ast from "../../sql/ast.js";
import { printExpression } from "../../sql/printer.js";
import { type DataType, type NamedType, nullable, types } from "../../types/data-type.js";
import { declaredType } from "../../types/from-syntax.js";
import type { StatementContext } from "../context.js";
import { inDependencyOrder } from "../insert-columns.js";
import { analyzeStored, environmentOf, toStored, unsupported, withIdentifiers } from "./stored-sql.js";

export function checkColumnNames(columns: readonly NamedType[], span: Span): void {
  checkColumnCount(columns.length, "The table", span);
  const seen = new Set<string>();
  for (const { name } of columns) {
    if (seen.has(name)) fail("DUPLICATE_COLUMN", `The table would have two columns named ${name}`, { span });
    if (name === ROW_ID)
      fail("ILLEGAL_COLUMN", `The name ${ROW_ID} is reserved`, { span, hint: "give the column an alias" });
    seen.add(name);
  }
}

/** Each default must fit its column, and none may depend on itself. */
export function checkDefaults(columns: readonly ColumnDefinition[], context: StatementContext): void {
  inDependencyOrder(
    columns.flatMap((column) => {
      const { default: initial, type } = column;
      return initial
        ? { column, expression: cast(analyzeStored(initial, columns, context), type, initial.conventions) }
        : [];
    }),
  );
}

/** Each chunk picks its own encoding, so a codec that only compresses is kept and has no effect. One that encrypts is not among these. */
const COMPRESSING_CODEC = /^(none|default|lz4|lz4hc|zstd|delta|doubledelta|gorilla|fpc|alp|t64|gcd)(\(|$)/i;

function codecText(syntax: ast.Expression): string {
  const text = printExpression(syntax);
  return COMPRESSING_CODEC.test(text)
    ? text
    : fail("UNKNOWN_CODEC", `The codec ${text} is not supported`, { span: syntax.span });
}

/** What a column's syntax says besides its name and type. What it does not say is left out. */
export function columnOptions(column: ast.ColumnDefinition, context: StatementContext): Partial<ColumnDefinition> {
  const { span, default: initial, comment, ttl, codecs } = column;
  if (initial?.mode === "ephemeral") unsupported("EPHEMERAL", span);
  if (column.collation) unsupported("COLLATE", span);
  return {
    ...(initial?.value && { default: { mode: initial.mode, ...toStored(initial.value, context) } }),
    ...(ttl && { ttl: toStored(ttl, context) }),
    ...(codecs && { codec: codecs.map(codecText).join(", ") }),
    ...(comment !== undefined && { comment }),
  };
}

/** ClickHouse's `n Nested(a T, b U)` is the columns `n.a Array(T)` and `n.b Array(U)`. */
function flattened(column: ColumnDefinition): Omit<ColumnDefinition, "id">[] {
  const { name, type } = column;
  if (type.kind !== "Array" || !type.isNestedTable || type.element.kind !== "Tuple") return [column];
  const { elements, names = [] } = type.element;
  return elements.map((element, i) => ({ ...column, name: `${name}.${names[i]}`, type: types.Array(element) }));
}

/** Their ids count from `firstId`. Their defaults may also read `others`. */
export function defineColumns(
  syntax: readonly ast.ColumnDefinition[],
  context: StatementContext,
  others: readonly Column[] = [],
  firstId = 0,
): ColumnDefinition[] {
  checkColumnCount(others.length + syntax.length, "The table", syntax.at(-1)?.span);
  const { semantics, data_type_default_nullable: nullableByDefault } = context.settings;
  const environment = environmentOf(context, context);
  const columnTypes = syntax.map(
    ({ type, nullable }) =>
      type && declaredType({ type, nullable: nullable ?? (nullableByDefault || undefined) }, semantics),
  );
  const typed = (): Column[] =>
    syntax.flatMap(({ name }, i) =>
      columnTypes[i] ? [{ id: firstId + i, name: name.text, type: columnTypes[i] }] : [],
    );

  // A column that takes its type from its default may read others like it, whatever their order.
  const inferring = new Set<number>();
  const infer = (i: number): void => {
    const column = syntax[i];
    if (columnTypes[i]) return;
    const { name, span } = column;
    if (inferring.has(i)) fail("CYCLIC_ALIASES", `The default of ${name.text} depends on itself`, { span });
    inferring.add(i);
    const value = column.default?.value ?? fail("SYNTAX_ERROR", `Column ${name.text} needs a type`, { span });
    withIdentifiers(value, ([first]) => {
      const read = syntax.findIndex((other) => other.name.text === first.text);
      if (read >= 0) infer(read);
      return undefined;
    });
    const type = storableType(analyzeExpression(value, [...others, ...typed()], environment).type);
    columnTypes[i] = (column.nullable ?? semantics === "standard") ? nullable(type) : type;
  };
  for (const i of syntax.keys()) infer(i);
  return typed()
    .flatMap((column, i) => flattened({ ...column, ...columnOptions(syntax[i], context) }))
    .map((column, i) => ({ ...column, id: firstId + i }));
}

/** A query's column as a table stores it. One that holds only NULLs has no type of its own. */
export function storableType(type: DataType): DataType {
  return type.kind === "Nothing" ? nullable(types.String) : type;
}
