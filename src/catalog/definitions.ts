import type { Conventions } from "../common/settings.js";
import type { KeyDefinition } from "../storage/write/part-builder.js";
import type { DataType } from "../types/data-type.js";

/** SQL text that is analyzed anew on each use, under the conventions that it was written under. */
export type StoredSql = Readonly<{ sql: string; conventions: Conventions }>;

export type ColumnDefinition = Readonly<{
  name: string;
  type: DataType;
  default?: StoredSql & Readonly<{ mode: "default" | "materialized" }>;
  comment?: string;
}>;

export type { KeyDefinition };

/** A merge tree, as CREATE TABLE describes it. */
export type TableDefinition = Readonly<{
  database: string;
  name: string;
  columns: readonly ColumnDefinition[];
  /** Empty for a table that keeps its rows as they came. Its column references are matched by name. */
  sortKey: readonly KeyDefinition[];
  /** Rows to a granule. The setting `index_granularity` gives the default. */
  granularity: number;
  comment?: string;
}>;
