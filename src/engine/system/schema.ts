/** The system tables that list definitions. */
import type { KeyDefinition } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import type { TablePart } from "../../catalog/table-part.js";
import { columnsOf } from "../../expressions/expression.js";
import { nullable, typeName, types } from "../../types/data-type.js";
import { createStatements, engineText, indexTypeText, keyText } from "../definitions/create-text.js";
import { tableEngines } from "../table-engines/index.js";
import { defineSystemTable } from "./define.js";
import { tablesWithColumns, visibleDatabases, visibleStoredTables, visibleTables } from "./listing.js";
import { storedBytes } from "./parts.js";

const { String: Text, UInt8: Flag, UInt64: Count } = types;

const databasesTable = defineSystemTable("databases", { name: Text, engine: Text, comment: Text }, (context) =>
  visibleDatabases(context).map((name) => {
    const definition = context.snapshot.databases.get(name);
    return {
      name,
      engine: definition ? (definition.engine?.name ?? "Atomic") : "Memory",
      comment: definition?.comment ?? "",
    };
  }),
);

const sumOver = (table: StoredTable, amountOf: (part: TablePart) => number): number =>
  table.attachedParts.reduce((sum, part) => sum + amountOf(part), 0);

const tablesTable = defineSystemTable(
  "tables",
  {
    database: Text,
    name: Text,
    table: Text,
    engine: Text,
    is_temporary: Flag,
    create_table_query: Text,
    engine_full: Text,
    as_select: Text,
    partition_key: Text,
    sorting_key: Text,
    primary_key: Text,
    sampling_key: Text,
    total_rows: nullable(Count),
    total_bytes: nullable(Count),
    total_bytes_uncompressed: nullable(Count),
    active_parts: nullable(Count),
    last_merge_error: Text,
    comment: Text,
  },
  (context) =>
    visibleTables(context).map(({ database, definition, stored, showsDefinition, showsSizes }) => {
      const { name, engine, view, partitionKey, sortKey, primaryKeyLength, sampleKey, storage } = definition;
      const shown = (textOf: () => string | undefined): string => (stored && showsDefinition && textOf()) || "";
      const sized = showsSizes && storage !== "none" ? stored : undefined;
      return {
        database,
        name,
        table: name,
        engine: view?.source ? "MaterializedView" : engine.name,
        is_temporary: definition.temporary ?? false,
        create_table_query: shown(() => createStatements(definition, context.settings.semantics).join("; ")),
        engine_full: shown(() => engineText(definition)),
        as_select: shown(() => view?.sql),
        partition_key: shown(() => keyText(partitionKey)),
        sorting_key: shown(() => keyText(sortKey)),
        primary_key: shown(() => keyText(sortKey.slice(0, primaryKeyLength))),
        sampling_key: shown(() => sampleKey?.sql),
        total_rows: sized?.statistics().rows ?? null,
        total_bytes: sized ? sumOver(sized, storedBytes) : null,
        total_bytes_uncompressed: sized ? sumOver(sized, ({ bytes }) => bytes) : null,
        active_parts: sized?.attachedParts.length ?? null,
        last_merge_error: (sized && context.session.instance.merges.errorOf(sized.id)?.message) ?? "",
        comment: shown(() => definition.comment),
      };
    }),
);

const columnsTable = defineSystemTable(
  "columns",
  {
    database: Text,
    table: Text,
    name: Text,
    type: Text,
    position: Count,
    default_kind: Text,
    default_expression: Text,
    comment: Text,
    is_in_partition_key: Flag,
    is_in_sorting_key: Flag,
    is_in_primary_key: Flag,
    compression_codec: Text,
  },
  (context) =>
    tablesWithColumns(context).flatMap(({ database, definition }) => {
      const { columns, partitionKey, sortKey, primaryKeyLength } = definition;
      return columns.map(({ id, name, type, default: initial, comment = "", codec }, i) => {
        const isIn = (key: readonly KeyDefinition[]): boolean =>
          key.some(({ expression }) => columnsOf(expression).has(id));
        return {
          database,
          table: definition.name,
          name,
          type: typeName(type),
          position: i + 1,
          default_kind: initial?.mode.toUpperCase() ?? "",
          default_expression: initial?.sql ?? "",
          comment,
          is_in_partition_key: isIn(partitionKey),
          is_in_sorting_key: isIn(sortKey),
          is_in_primary_key: isIn(sortKey.slice(0, primaryKeyLength)),
          compression_codec: codec ? `CODEC(${codec})` : "",
        };
      });
    }),
);

const indexTable = (name: string, withSorted: boolean) =>
  defineSystemTable(
    name,
    {
      database: Text,
      table: Text,
      name: Text,
      type: Text,
      type_full: Text,
      expr: Text,
      granularity: Count,
      is_unique: Flag,
    },
    (context) =>
      visibleStoredTables(context).flatMap(({ database, definition, showsDefinition }) =>
        definition.indexes
          .filter(({ type }) => showsDefinition && (withSorted || type !== "sorted"))
          .map((index) => ({
            database,
            table: definition.name,
            name: index.name,
            type: index.type,
            type_full: indexTypeText(index),
            expr: keyText(index.keys),
            granularity: index.granularity,
            is_unique: index.unique !== undefined,
          })),
      ),
  );

const enginesTable = defineSystemTable(
  "table_engines",
  { name: Text, supports_sort_order: Flag, description: Text },
  () =>
    tableEngines().map(({ name, hasKeys = false, summary }) => ({
      name,
      supports_sort_order: hasKeys,
      description: summary,
    })),
);

export const schemaTables = [
  databasesTable,
  tablesTable,
  columnsTable,
  indexTable("indexes", true),
  indexTable("data_skipping_indices", false),
  enginesTable,
];
