import { type ColumnDefinition, isComputed, type StoredSql, type TableDefinition } from "../catalog/definitions.js";
import { asGlasshouseError, fail, GlasshouseError, type Span } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { call, cast, constant, reference } from "../expressions/build.js";
import { type Column, columnsOf, type Expression } from "../expressions/expression.js";
import { type IdAllocator, outputColumns, passThrough } from "../planner/columns.js";
import type { Computed, Plan } from "../planner/plan.js";
import type * as ast from "../sql/ast.js";
import { isKeyword } from "../sql/build.js";
import { quoteName } from "../sql/printer.js";
import { bare, type NamedType, nullable, typeName } from "../types/data-type.js";
import { defaultValue, type Value } from "../types/value.js";
import type { StatementContext } from "./context.js";
import { analyzeStored } from "./definitions/stored-sql.js";
import { matchName } from "./names.js";

/** How the columns that an insert gives become those of its table: casts, and defaults for the rest. */

/** `missing` is a Bool column, true in the rows that ask for the default. */
export type GivenColumn = Readonly<{ target: ColumnDefinition; value: Column; missing?: Column }>;
export type Supply = Readonly<{ plan: Plan; ids: IdAllocator; given: readonly GivenColumn[] }>;

export const insertableColumns = ({ columns }: TableDefinition): ColumnDefinition[] =>
  columns.filter((column) => !isComputed(column));

export function findColumn(name: ast.Name, table: TableDefinition): ColumnDefinition {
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
  return column;
}

export function findTargetColumn(name: ast.Name, table: TableDefinition): ColumnDefinition {
  const column = findColumn(name, table);
  if (isComputed(column)) {
    const mode = column.default?.mode.toUpperCase();
    fail("ILLEGAL_COLUMN", `Column ${column.name} is ${mode}, so it takes no value`, { span: name.span });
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

/** The arrays `n.a` and `n.b` of a Nested have equal lengths, so one that is not given is as long as one that is. */
export function nestedDefault({ name, type }: ColumnDefinition, given: readonly NamedType[]): StoredSql | undefined {
  const prefix = name.slice(0, name.indexOf(".") + 1);
  const sibling =
    prefix &&
    type.kind === "Array" &&
    given.find((other) => other.type.kind === "Array" && other.name.startsWith(prefix));
  if (!sibling) return undefined;
  const sql = `arrayResize(CAST([] AS ${typeName(bare(type))}), length(${quoteName(sibling.name)}))`;
  return { sql, conventions: { semantics: "clickhouse", timeZone: "UTC" } };
}

/** The ids in `changed`, and those of the computed columns that read any of them, directly or through others. */
export function dependentsOf(
  changed: ReadonlySet<number>,
  { columns }: TableDefinition,
  context: StatementContext,
): Set<number> {
  const found = new Set(changed);
  const computed = columns.flatMap((column) =>
    column.default && isComputed(column)
      ? { id: column.id, reads: columnsOf(analyzeStored(column.default, columns, context)) }
      : [],
  );
  for (const id of found) for (const column of computed) if (column.reads.has(id)) found.add(column.id);
  return found;
}

/** What an UPDATE gives each column: an expression, or without one its old value. The rest take their defaults. */
export function updatedColumns(
  assignments: readonly ast.Assignment[],
  table: TableDefinition,
  context: StatementContext,
): Readonly<{ target: ColumnDefinition; syntax?: ast.Expression }>[] {
  const assigned = new Map<number, ast.Expression>();
  for (const { column, value, span } of assignments) {
    const { id, name } = findTargetColumn(column, table);
    if (assigned.has(id)) fail("MULTIPLE_ASSIGNMENTS_TO_COLUMN", `Column ${name} is assigned twice`, { span });
    assigned.set(id, value);
  }
  const changed = dependentsOf(new Set(assigned.keys()), table, context);
  return table.columns.flatMap((target) => {
    const syntax = assigned.get(target.id);
    return changed.has(target.id) && (!syntax || isKeyword(syntax, "DEFAULT")) ? [] : [{ target, syntax }];
  });
}

/** The cast into a column has no place in the SQL, so its span, which a failure brings back, names the column. */
const columnMark = (position: number): Span => ({ start: -1, end: position });

function refusedBy(column: ColumnDefinition, cause: unknown): GlasshouseError {
  const { codeName, message, hint } = asGlasshouseError(cause);
  return new GlasshouseError(codeName, `Cannot store a value in column ${column.name}: ${message}`, { hint, cause });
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

/** A plan that gives exactly the table's columns, in their order and types, and then `carried`. */
export function fitToTable(
  { plan, ids, given }: Supply,
  table: TableDefinition,
  context: StatementContext,
  carried: readonly Column[] = [],
): Plan {
  const columns = table.columns.map(({ name, type }) => ids.column(name, type));
  const givenByName = new Map(given.map((one) => [one.target.name, one]));
  const items = table.columns.map((column, i) => {
    const own = givenByName.get(column.name);
    const implied =
      !own &&
      !column.default &&
      nestedDefault(
        column,
        given.map(({ target }) => target),
      );
    const target = implied ? { ...column, default: { ...implied, mode: "default" as const } } : column;
    return { column: columns[i], expression: columnExpression(target, i, own, columns, context) };
  });
  const groups = inDependencyOrder(items);
  if (groups.length === 1) return { kind: "project", inputs: [plan], items: [...items, ...carried.map(passThrough)] };
  const computed = groups.reduce<Plan>(
    (input, group) => ({
      kind: "project",
      inputs: [input],
      items: [...outputColumns(input).map(passThrough), ...group],
    }),
    plan,
  );
  return { kind: "project", inputs: [computed], items: [...columns, ...carried].map(passThrough) };
}
