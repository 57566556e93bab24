import type { Call, Expression, Name, Node, Setting, TypeName } from "./expressions.js";
import type { OrderItem, Query, Select, TableName } from "./queries.js";

export type ColumnDefault = Readonly<{ mode: "default" | "materialized" | "alias" | "ephemeral"; value?: Expression }>;

export type ColumnDefinition = Node<
  "column",
  {
    name: Name;
    type?: TypeName;
    /** True for NULL, false for NOT NULL. */
    nullable?: boolean;
    default?: ColumnDefault;
    primaryKey?: boolean;
    unique?: boolean;
    check?: Expression;
    comment?: string;
    codecs?: readonly Expression[];
    statistics?: readonly Expression[];
    ttl?: Expression;
    collation?: string;
    settings?: readonly Setting[];
  }
>;

/** A skip index: `INDEX name expression TYPE minmax GRANULARITY 4`. */
export type IndexDefinition = Node<"index", { name: Name; expression: Expression; type: Call; granularity?: number }>;

export type ProjectionDefinition = Node<"projection", { name: Name; query: Select }>;

export type Constraint =
  | Node<"primaryKey", { name?: Name; key: Expression }>
  | Node<"unique", { name?: Name; key: Expression }>
  | Node<"check", { name?: Name; condition: Expression; assumed?: boolean }>
  | Node<"foreignKey", { name?: Name; columns: readonly Name[]; target: TableName }>;

export type TableElement = ColumnDefinition | IndexDefinition | ProjectionDefinition | Constraint;

export type Assignment = Node<"assignment", { column: Name; value: Expression }>;

export type TtlRule = Node<
  "ttl",
  {
    expression: Expression;
    action: "delete" | "move" | "recompress" | "groupBy";
    /** For "move" and "recompress": the clause as it was written. */
    how?: string;
    where?: Expression;
    groupBy?: readonly Expression[];
    assignments?: readonly Assignment[];
  }
>;

/** `MergeTree` has no `args`; `MergeTree()` has an empty list. */
export type Engine = Node<"engine", { name: string; args?: readonly Expression[] }>;

/** The clauses from ENGINE to SETTINGS. A key of several columns is a `tuple` call. */
export type StorageClauses = Readonly<{
  engine?: Engine;
  partitionBy?: Expression;
  primaryKey?: Expression;
  orderBy?: SortKey;
  sampleBy?: Expression;
  ttl?: readonly TtlRule[];
  settings?: readonly Setting[];
}>;

/** `ORDER BY (a, b DESC)`: `items` are its columns, none for `tuple()`; `expression` is the key with no directions. */
export type SortKey = Readonly<{ items: readonly OrderItem[]; expression: Expression }>;

export type DictionaryAttribute = Node<
  "attribute",
  {
    name: Name;
    type: TypeName;
    default?: Expression;
    expression?: Expression;
    flags: readonly ("hierarchical" | "bidirectional" | "injective" | "is_object_id")[];
  }
>;

/** `CLICKHOUSE(TABLE 't' DB 'd')` or `HASHED(SHARDS 2)`. Names and keys are in lower case. */
export type KeyValueCall = Node<
  "keyValueCall",
  { name: string; pairs: readonly Readonly<{ key: string; value: Expression | KeyValueCall }>[] }
>;

export type DictionaryClauses = Readonly<{
  primaryKey?: readonly Expression[];
  source?: KeyValueCall;
  layout?: KeyValueCall;
  lifetime?: Readonly<{ min: number; max: number }>;
  range?: Readonly<{ min: Name; max: Name }>;
  settings?: readonly Setting[];
}>;

/** `PARTITION 202401`, `PARTITION ID '202401'`, `PARTITION ALL` or `PART 'name'`. */
export type PartitionReference = Node<"partition", { by: "value" | "id" | "all" | "part"; value?: Expression }>;

type Guarded = Readonly<{ ifExists?: boolean; ifNotExists?: boolean }>;
type Placed = Readonly<{ first?: boolean; after?: Name }>;
type InPartition = Readonly<{ partition?: PartitionReference }>;

/** What a table holds under a name. */
export type TableMember = "column" | "index" | "projection" | "constraint" | "statistics";

export type AlterCommand =
  | Node<"add", Guarded & Placed & { element: TableElement }>
  | Node<
      "modifyColumn",
      Guarded & Placed & { column: ColumnDefinition; remove?: string; resetSettings?: readonly Name[] }
    >
  | Node<"drop" | "clear" | "materialize", Guarded & InPartition & { member: TableMember; name: Name }>
  | Node<"renameColumn", Guarded & { from: Name; to: Name }>
  | Node<"commentColumn", Guarded & { name: Name; comment: string }>
  | Node<"renameTable", { to: TableName }>
  | Node<"modifyOrderBy", { key: SortKey }>
  | Node<"modifySampleBy", { key?: Expression }>
  /** No rules is REMOVE TTL. */
  | Node<"modifyTtl", { rules: readonly TtlRule[] }>
  | Node<"materializeTtl" | "applyDeletedMask", InPartition>
  | Node<"modifySettings", { settings: readonly Setting[] }>
  | Node<"resetSettings", { names: readonly Name[] }>
  | Node<"modifyComment", { comment: string }>
  | Node<"modifyQuery", { query: Query }>
  | Node<"update", InPartition & { assignments: readonly Assignment[]; where: Expression }>
  | Node<"delete", InPartition & { where: Expression }>
  | Node<
      "partitionCommand",
      {
        action: "drop" | "dropDetached" | "detach" | "attach" | "replace" | "move" | "freeze";
        partition?: PartitionReference;
        /** The table after FROM or TO TABLE. */
        table?: TableName;
      }
    >;
