/** The system tables about parts and merges. Only `parts_columns` reads from the disk. */
import type { KeyDefinition } from "../../catalog/definitions.js";
import { isRecent, liveRows, partitionId, partName, type TablePart } from "../../catalog/table-part.js";
import type { Part } from "../../storage/part.js";
import { chunkSection } from "../../storage/part-format.js";
import { typeName, types } from "../../types/data-type.js";
import { formatValue } from "../../types/format-value.js";
import { defineSystemTable } from "./define.js";
import { visibleStoredTables } from "./listing.js";

const { String: Text, UInt8: Flag, UInt64: Count } = types;

export const storedBytes = ({ data, bytes }: TablePart): number => ("location" in data ? data.location.bytes : bytes);

function partitionText({ partition }: TablePart, key: readonly KeyDefinition[]): string {
  if (key.length === 0) return "tuple()";
  if (key.length === 1) return partition[0] === null ? "NULL" : formatValue(partition[0], key[0].expression.type);
  return formatValue(partition, types.Tuple(key.map(({ expression }) => expression.type)));
}

const partTable = (name: string, detached: boolean) =>
  defineSystemTable(
    name,
    {
      database: Text,
      table: Text,
      engine: Text,
      partition: Text,
      partition_id: Text,
      name: Text,
      part_type: Text,
      active: Flag,
      rows: Count,
      deleted_rows: Count,
      has_lightweight_delete: Flag,
      bytes: Count,
      marks: Count,
      bytes_on_disk: Count,
      data_compressed_bytes: Count,
      data_uncompressed_bytes: Count,
      min_block_number: Count,
      max_block_number: Count,
      level: types.UInt32,
    },
    (context) =>
      visibleStoredTables(context).flatMap(({ database, definition, stored, showsSizes }) => {
        const { partitionKey, engine, granularity } = definition;
        return stored.parts
          .filter((part) => showsSizes && part.detached === detached)
          .map((part) => ({
            database,
            table: definition.name,
            engine: engine.name,
            partition: partitionText(part, partitionKey),
            partition_id: partitionId(part.partition, partitionKey),
            name: partName(part, partitionKey),
            part_type: isRecent(part) ? "Recent" : "Columnar",
            active: !detached,
            rows: liveRows(part),
            deleted_rows: part.deleted.count,
            has_lightweight_delete: part.deleted.count > 0,
            bytes: storedBytes(part),
            marks: Math.ceil(part.rows / granularity),
            bytes_on_disk: storedBytes(part),
            data_compressed_bytes: storedBytes(part),
            data_uncompressed_bytes: part.bytes,
            min_block_number: part.firstBlock,
            max_block_number: part.lastBlock,
            level: part.level,
          }));
      }),
  );

function compressedBytes(part: Part, id: number): number {
  const { chunks } = part.columnIndex(id);
  const pages = part.column(id).dictionary ?? [];
  const lengths = Array.from(
    { length: chunks.length / 3 },
    (_, chunk) => chunkSection(part.columnIndex(id), chunk).bytes,
  );
  return [...lengths, ...pages.map(({ section }) => section.bytes)].reduce((sum, bytes) => sum + bytes, 0);
}

const partColumnsTable = defineSystemTable(
  "parts_columns",
  {
    database: Text,
    table: Text,
    name: Text,
    active: Flag,
    rows: Count,
    column: Text,
    type: Text,
    column_data_compressed_bytes: Count,
    column_data_uncompressed_bytes: Count,
    has_dictionary: Flag,
  },
  (context) =>
    visibleStoredTables(context).flatMap(({ database, definition, stored, showsSizes }) =>
      (showsSizes ? stored.openParts : []).flatMap(({ member, part }) =>
        definition.columns
          .filter(({ id }) => part.has(id))
          .map(({ id, name, type }) => ({
            database,
            table: definition.name,
            name: partName(member, definition.partitionKey),
            active: true,
            rows: liveRows(member),
            column: name,
            type: typeName(type),
            column_data_compressed_bytes: compressedBytes(part, id),
            column_data_uncompressed_bytes: part.column(id).bytes,
            has_dictionary: part.column(id).dictionary !== undefined,
          })),
      ),
    ),
);

const mergesTable = defineSystemTable(
  "merges",
  {
    database: Text,
    table: Text,
    merge_type: Text,
    elapsed: types.Float64,
    num_parts: Count,
    source_part_names: types.Array(Text),
    total_rows: Count,
    rows_read: Count,
    peak_memory_usage: Count,
  },
  (context) =>
    visibleStoredTables(context).flatMap(({ database, definition, stored, showsSizes }) =>
      [...context.session.instance.merges.running]
        .filter(({ table }) => showsSizes && table.id === stored.id)
        .map(({ parts, context: { progress } }) => ({
          database,
          table: definition.name,
          merge_type: parts.length > 0 ? "Regular" : "TTLDelete",
          elapsed: progress.elapsedMs / 1000,
          num_parts: parts.length,
          source_part_names: parts.map((part) => partName(part, definition.partitionKey)),
          total_rows: parts.reduce((sum, part) => sum + liveRows(part), 0),
          rows_read: progress.rowsRead,
          peak_memory_usage: progress.peakMemoryBytes,
        })),
    ),
);

export const partTables = [partTable("parts", false), partTable("detached_parts", true), partColumnsTable, mergesTable];
