import { analyzeExpression } from "../analyzer/analyze.js";
import type { ColumnDefinition, StoredSql, TableDefinition } from "../catalog/definitions.js";
import { asGlasshouseError, fail, GlasshouseError, type Span } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { call, cast, constant, reference } from "../expressions/build.js";
import { type Column, columnsOf, type Expression, rewriteExpression } from "../expressions/expression.js";
import { type IdAllocator, outputColumns, passThrough } from "../planner/columns.js";
import type { Computed, Plan } from "../planner/plan.js";
import type * as ast from "../sql/ast.js";
import { parseExpression } from "../sql/parser.js";
import { nullable } from "../types/data-type.js";
import { defaultValue, type Value } from "../types/value.js";
import type { StatementContext } from "./context.js";
import { matchName } from "./names.js";

/** How the columns that an insert gives become those of its table: casts, and defaults for the rest. */

/** `missing` is a Bool column, true in the rows that ask for the default. */
export type GivenColumn = Readonly<{ target: ColumnDefinition; value: Column; missing?: Column }>;
export type Supply = Readonly<{ plan: Plan; ids: IdAllocator; given: readonly GivenColumn[] }>;

export const insertableColumns = ({ columns }: TableDefinition): ColumnDefinition[] =>
  columns.filter((column) => column.default?.mode !== "materialized");

export function findTargetColumn(name: ast.Name, table: TableDefinition): ColumnDefinition {
  const { span, text } = name;
  const names = table.columns.map((column) => column.name);
  const matched = matchName(name, names);
  const column = table.columns.find((candidate) => candidate.name === matched);
  if (!column) {
    fail("NO_SUCH_COLUMN_IN_TABLE", `Table ${table.name} has no column ${text}`, {
      span,
      hint: didYouMean(text, names),
    });
  }
  if (column.default?.mode === "materialized") {
    fail("ILLEGAL_COLUMN", `Column ${column.name} is MATERIALIZED, so it takes no value`, { span });
  }
  return column;
}

/** What a column with no DEFAULT holds in a row that gives it nothing. */
export function implicitDefault({ name, type }: ColumnDefinition, context: StatementContext, span?: Span): Value {
  if (type.nullable || context.settings.semantics === "clickhouse") return defaultValue(type);
  return fail(
    "CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN",
    `Column ${name} needs a value: it is NOT NULL and has no DEFAULT`,
    { span },
  );
}

/** Its spans are left out, as they do not point into the statement that is running. */
export function analyzeStored(
  { sql, conventions }: StoredSql,
  columns: readonly Column[],
  context: StatementContext,
): Expression {
  const { semantics, timeZone } = conventions;
  const environment = context.environmentWith({ semantics, session_timezone: timeZone });
  const expression = analyzeExpression(parseExpression(sql, { semantics }), columns, environment);
  return rewriteExpression(expression, (node) => ({ ...node, span: undefined }));
}

/** The cast into a column has no place in the SQL, so its span, which a failure brings back, names the column. */
const columnMark = (position: number): Span => ({ start: -1, end: position });

function refusedBy(column: ColumnDefinition, cause: unknown): GlasshouseError {
  const { codeName, message, hint } = asGlasshouseError(cause);
  return new GlasshouseError(codeName, `Cannot insert into column ${column.name}: ${message}`, { hint, cause });
}

/** A failure of a plan from `fitToTable`, with the column's name if a cast into one failed. */
export function withColumnNamed(thrown: unknown, table: TableDefinition): unknown {
  const { span } = asGlasshouseError(thrown);
  return span?.start === -1 ? refusedBy(table.columns[span.end], thrown) : thrown;
}

function columnExpression(
  target: ColumnDefinition,
  position: number,
  given: GivenColumn | undefined,
  columns: readonly Column[],
  context: StatementContext,
): Expression {
  const { conventions } = context;
  const { type } = target;
  const fallback = (): Expression =>
    target.default
      ? cast(analyzeStored(target.default, columns, context), type, target.default.conventions)
      : constant(type, implicitDefault(target, context));
  if (!given) return fallback();
  let value: Expression = reference(given.value);
  try {
    if (value.type.nullable && !type.nullable && conventions.semantics === "clickhouse") {
      value = call("ifNull", [cast(value, nullable(type), conventions), fallback()], conventions);
    }
    if (given.missing) value = call("if", [reference(given.missing), fallback(), value], conventions);
    return cast(value, type, conventions, columnMark(position));
  } catch (cause) {
    throw refusedBy(target, cause);
  }
}

/** Groups the columns so that each reads only those of earlier groups, since a default may read other columns. */
export function inDependencyOrder(items: readonly Computed[]): Computed[][] {
  const groups: Computed[][] = [];
  for (let waiting = items; waiting.length > 0; ) {
    const unready = new Set(waiting.map(({ column }) => column.id));
    const ready = new Set(
      waiting.filter(({ expression }) => [...columnsOf(expression)].every((id) => !unready.has(id))),
    );
    if (ready.size === 0) {
      fail(
        "CYCLIC_ALIASES",
        `The defaults of ${waiting.map(({ column }) => column.name).join(", ")} depend on each other`,
      );
    }
    groups.push([...ready]);
    waiting = waiting.filter((item) => !ready.has(item));
  }
  return groups;
}

/** A plan that gives exactly the table's columns, in their order and types. */
export function fitToTable({ plan, ids, given }: Supply, table: TableDefinition, context: StatementContext): Plan {
  const columns = table.columns.map(({ name, type }) => ids.column(name, type));
  const givenByName = new Map(given.map((one) => [one.target.name, one]));
  const items = table.columns.map((target, i) => ({
    column: columns[i],
    expression: columnExpression(target, i, givenByName.get(target.name), columns, context),
  }));
  const groups = inDependencyOrder(items);
  if (groups.length === 1) return { kind: "project", inputs: [plan], items };
  const computed = groups.reduce<Plan>(
    (input, group) => ({
      kind: "project",
      inputs: [input],
      items: [...outputColumns(input).map(passThrough), ...group],
    }),
    plan,
  );
  return { kind: "project", inputs: [computed], items: columns.map(passThrough) };
}
