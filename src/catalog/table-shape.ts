import type { Owner } from "../columns/allocator.js";
import { sameExpression } from "../expressions/expression.js";
import type { TableIndexes } from "../storage/indexes/select-granules.js";
import type { PartSchema } from "../storage/part-schema.js";
import { type NamedType, types } from "../types/data-type.js";
import {
  type ColumnDefinition,
  type IndexDefinition,
  isComputed,
  type KeyDefinition,
  type TableDefinition,
  type TableRecord,
} from "./definitions.js";
import { ROW_ID, type SortColumn } from "./table.js";

/** All that a thread needs to write a table's rows. */
export type TableSchema = PartSchema & Readonly<{ name: string; partitionKey: readonly KeyDefinition[] }>;

/** What all the versions of a table share until its definition changes. */
export type TableShape = Readonly<{
  record: TableRecord;
  schema: TableSchema;
  indexed: TableIndexes;
  columnsByName: ReadonlyMap<string, ColumnDefinition>;
  shownColumns: readonly NamedType[];
  hiddenColumns: readonly NamedType[];
  sortOrder: readonly SortColumn[];
  uniqueIndexes: readonly IndexDefinition[];
  /** Holds the parts that recent rows are read as. */
  owner: Owner;
}>;

const VIRTUAL_COLUMNS: readonly NamedType[] = [
  { name: ROW_ID, type: types.UInt64 },
  { name: "_part", type: types.String },
  { name: "_part_offset", type: types.UInt64 },
  { name: "_partition_id", type: types.String },
  { name: "_table", type: types.String },
  { name: "_database", type: types.String },
];

/** Whether the parts' own order does the work of a sorted index, so that it need not be stored. */
export function isServedBySortKey({ type, keys }: IndexDefinition, { sortKey }: TableDefinition): boolean {
  const matches = ({ expression, descending }: KeyDefinition, i: number): boolean =>
    expression.kind === "column" &&
    descending === sortKey[i]?.descending &&
    sameExpression(expression, sortKey[i].expression);
  return type === "sorted" && keys.every(matches);
}

/** ClickHouse leaves computed columns out of `*`, and the standard does not. */
const isHidden = (column: ColumnDefinition): boolean =>
  isComputed(column) && column.default?.conventions.semantics === "clickhouse";

export function shapeOf(record: TableRecord, owner: Owner): TableShape {
  const { definition } = record;
  const { columns, sortKey, partitionKey, granularity, indexes, database, name } = definition;
  const columnsByName = new Map(columns.map((column) => [column.name, column]));
  return {
    record,
    schema: {
      name: definition.temporary ? name : `${database}.${name}`,
      columns: columns.map(({ id, name, type }) => ({ id, name, type })),
      sortKey,
      granularity,
      indexes: indexes.filter((index) => !isServedBySortKey(index, definition)),
      partitionKey,
    },
    indexed: { sortKey, partitionKey, indexes, columnIdOf: (column) => columnsByName.get(column)?.id },
    columnsByName,
    shownColumns: columns.filter((column) => !isHidden(column)),
    hiddenColumns: [...columns.filter(isHidden), ...VIRTUAL_COLUMNS.filter(({ name }) => !columnsByName.has(name))],
    sortOrder: sortKey.map(({ sql, expression, descending }) => {
      return { text: sql, column: expression.kind === "column" ? expression.name : undefined, descending };
    }),
    uniqueIndexes: indexes.filter(({ unique }) => unique),
    owner,
  };
}
