import type { IndexDefinition, KeyDefinition, StoredSql } from "../storage/part-schema.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";

/** What the manifest keeps of databases and tables. All of it is plain data. */

export type { IndexDefinition, KeyDefinition, StoredSql };

export type DatabaseDefinition = Readonly<{ name: string; comment?: string; engine?: EngineDefinition }>;

export type ColumnDefinition = Readonly<{
  /** Parts know a column by this, so that its name and place can change. It is never used again in the table. */
  id: number;
  name: string;
  type: DataType;
  /** Analyzed anew on each use, since it may read the clock. */
  default?: StoredSql & Readonly<{ mode: "default" | "materialized" | "alias" }>;
  /** Its value in the parts that were written before it was added. */
  fill?: Value;
  /** From this moment on it holds its default. */
  ttl?: StoredSql;
  codec?: string;
  comment?: string;
}>;

export type EngineDefinition = Readonly<{
  name: string;
  /** As SHOW CREATE prints them, so with no password. */
  args?: readonly string[];
  /** Whatever the engine needs to keep. */
  options?: unknown;
  /** The same, but left out of backups. */
  secrets?: unknown;
}>;

/** How rows with equal sort keys become one, in merges and under FINAL. Columns are given by their ids. */
export type Folding = Readonly<
  | { kind: "replacing"; version?: number; isDeleted?: number }
  /** Without `columns`, all numbers outside the keys are summed. */
  | { kind: "summing"; columns?: readonly number[] }
  | { kind: "aggregating" }
  | { kind: "collapsing"; sign: number; version?: number }
>;

export type CheckDefinition = StoredSql & Readonly<{ name: string }>;

/** Rows go once the moment `sql` has passed, if they satisfy `where`. */
export type TtlDefinition = StoredSql & Readonly<{ where?: string }>;

export type QualifiedName = Readonly<{ database: string; name: string }>;

export type ViewDefinition = StoredSql &
  Readonly<{
    /** Where the query's unqualified names are looked up. */
    database: string;
    /** The id of the user who made it. A materialized view reads with that user's rights. */
    definer: string;
    /** The view's own names for the query's columns. */
    columnNames?: readonly string[];
    /** Of a materialized view: the table whose inserts feed it. */
    source?: QualifiedName;
    /** Where a materialized view's rows go, if it does not keep them itself. */
    to?: QualifiedName;
  }>;

/** Anything that has a table's kind of name: a table, a view, a dictionary, a remote table. */
export type TableDefinition = QualifiedName &
  Readonly<{
    engine: EngineDefinition;
    /** Where its rows are. With "none" they are the engine's business, and it has no parts. */
    storage: "disk" | "memory" | "none";
    columns: readonly ColumnDefinition[];
    /** Empty for a table that keeps its rows as they came. */
    sortKey: readonly KeyDefinition[];
    /** How many elements of the sort key a PRIMARY KEY clause named. */
    primaryKeyLength?: number;
    partitionKey: readonly KeyDefinition[];
    sampleKey?: StoredSql;
    indexes: readonly IndexDefinition[];
    checks: readonly CheckDefinition[];
    ttl: readonly TtlDefinition[];
    folding?: Folding;
    view?: ViewDefinition;
    /** Rows to a granule. */
    granularity: number;
    /** Its other SETTINGS, as SQL. */
    settings: Readonly<Record<string, string>>;
    /** For its next column or index. */
    nextId: number;
    comment?: string;
    /** It belongs to one connection, and nothing of it is durable. */
    temporary?: boolean;
    /** It keeps its name and its rows, but cannot be used. */
    detached?: boolean;
  }>;

/** `version` rises with each change that rows written under the old definition would not fit. */
export type TableRecord = Readonly<{ id: number; version: number; definition: TableDefinition }>;

/** A table with no keys, indexes or constraints. Its columns are numbered in order. */
export function plainDefinition(
  head: QualifiedName & Pick<TableDefinition, "engine" | "storage"> & Partial<Omit<TableDefinition, "columns">>,
  columns: readonly Omit<ColumnDefinition, "id">[],
): TableDefinition {
  return {
    columns: columns.map((column, id) => ({ ...column, id })),
    sortKey: [],
    partitionKey: [],
    indexes: [],
    checks: [],
    ttl: [],
    granularity: 8192,
    settings: {},
    nextId: columns.length,
    ...head,
  };
}

/** Later rows hide or cancel earlier ones. An update puts a row last, so it may touch only those that FINAL shows. */
export const foldsByOrder = ({ folding }: TableDefinition): boolean =>
  folding?.kind === "replacing" || folding?.kind === "collapsing";

export const isComputed = (column: ColumnDefinition): boolean => (column.default?.mode ?? "default") !== "default";
