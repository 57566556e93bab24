/** The standard's views of the catalog. A database is both a catalog and a schema, as in ClickHouse. */
import { bare, type DataType, nullable, typeName, types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { defineSystemTable } from "./define.js";
import { describedTables, type ListedTable, tablesWithColumns, visibleDatabases, visibleTables } from "./listing.js";

const { String: Text, UInt64: Count } = types;

const defineView: typeof defineSystemTable = (name, columns, rowsOf) =>
  defineSystemTable(name, columns, rowsOf, "information_schema");

const TABLE_COLUMNS = { table_catalog: Text, table_schema: Text, table_name: Text };
const CONSTRAINT_COLUMNS = {
  constraint_catalog: Text,
  constraint_schema: Text,
  constraint_name: Text,
  ...TABLE_COLUMNS,
};

const placeOf = ({ database, definition }: ListedTable): Record<keyof typeof TABLE_COLUMNS, string> => ({
  table_catalog: database,
  table_schema: database,
  table_name: definition.name,
});

function tableType({ stored, definition }: ListedTable): string {
  if (!stored) return "SYSTEM VIEW";
  if (definition.temporary) return "LOCAL TEMPORARY";
  return definition.view ? "VIEW" : "BASE TABLE";
}

function numericFacts(type: DataType): readonly (number | null)[] {
  if (type.kind === "Decimal") return [type.precision, 10, type.scale];
  if (type.kind === "Float") return [type.bits === 32 ? 24 : 53, 2, null];
  return type.kind === "Int" ? [type.bits, 2, 0] : [null, null, null];
}

function constraintsOf(context: StatementContext) {
  return describedTables(context).flatMap((table) => {
    const { database, definition } = table;
    const constraint = (name: string, type: string, keys: readonly string[]) => ({
      constraint_catalog: database,
      constraint_schema: database,
      constraint_name: name,
      ...placeOf(table),
      constraint_type: type,
      keys,
    });
    return [
      ...definition.indexes
        .filter(({ unique }) => unique)
        .map(({ name, unique, keys }) => {
          const columns = keys.map(({ expression, sql }) => (expression.kind === "column" ? expression.name : sql));
          return constraint(name, unique === "primaryKey" ? "PRIMARY KEY" : "UNIQUE", columns);
        }),
      ...definition.checks.map(({ name }) => constraint(name, "CHECK", [])),
    ];
  });
}

export const informationSchema = new Map([
  defineView("schemata", { catalog_name: Text, schema_name: Text }, (context) =>
    visibleDatabases(context).map((name) => ({ catalog_name: name, schema_name: name })),
  ),
  defineView("tables", { ...TABLE_COLUMNS, table_type: Text }, (context) =>
    visibleTables(context).map((table) => ({ ...placeOf(table), table_type: tableType(table) })),
  ),
  defineView("views", { ...TABLE_COLUMNS, view_definition: Text }, (context) =>
    describedTables(context).flatMap((table) =>
      table.definition.view ? { ...placeOf(table), view_definition: table.definition.view.sql } : [],
    ),
  ),
  defineView(
    "columns",
    {
      ...TABLE_COLUMNS,
      column_name: Text,
      ordinal_position: Count,
      column_default: nullable(Text),
      is_nullable: Text,
      data_type: Text,
      character_maximum_length: nullable(Count),
      numeric_precision: nullable(Count),
      numeric_precision_radix: nullable(Count),
      numeric_scale: nullable(Count),
      datetime_precision: nullable(Count),
      column_comment: Text,
    },
    (context) =>
      tablesWithColumns(context).flatMap((table) =>
        table.definition.columns.map(({ name, type, default: initial, comment = "" }, i) => {
          const [precision, radix, scale] = numericFacts(type);
          return {
            ...placeOf(table),
            column_name: name,
            ordinal_position: i + 1,
            column_default: initial?.sql ?? null,
            is_nullable: type.nullable ? "YES" : "NO",
            data_type: typeName(bare(type)),
            character_maximum_length: type.kind === "String" ? (type.fixedBytes ?? null) : null,
            numeric_precision: precision,
            numeric_precision_radix: radix,
            numeric_scale: scale,
            datetime_precision: type.kind === "DateTime64" ? type.scale : type.kind === "DateTime" ? 0 : null,
            column_comment: comment,
          };
        }),
      ),
  ),
  defineView("table_constraints", { ...CONSTRAINT_COLUMNS, constraint_type: Text }, constraintsOf),
  defineView("key_column_usage", { ...CONSTRAINT_COLUMNS, column_name: Text, ordinal_position: Count }, (context) =>
    constraintsOf(context).flatMap((constraint) =>
      constraint.keys.map((name, i) => ({ ...constraint, column_name: name, ordinal_position: i + 1 })),
    ),
  ),
]);
