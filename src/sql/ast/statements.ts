import type { AccessStatement } from "./access.js";
import type {
  AlterCommand,
  Assignment,
  DictionaryAttribute,
  DictionaryClauses,
  Engine,
  PartitionReference,
  StorageClauses,
  TableElement,
} from "./definitions.js";
import type { Call, Expression, Name, Node, Setting } from "./expressions.js";
import type { FromItem, OrderItem, Query, TableItem, TableName } from "./queries.js";
import type { ServerStatement } from "./server.js";

/** What may follow any statement: `INTO OUTFILE 'a.csv' FORMAT CSV SETTINGS x = 1`. */
export type OutputClauses = Readonly<{
  outfile?: Readonly<{ path: string; mode?: "append" | "truncate"; compression?: string }>;
  format?: Name;
  settings?: readonly Setting[];
}>;

export type StatementNode<Kind extends string, Fields = unknown> = Node<
  Kind,
  Fields & { output?: OutputClauses; cluster?: string }
>;

export type QueryStatement = StatementNode<"query", { query: Query }>;

export type ExplainForm =
  | "ast"
  | "syntax"
  | "queryTree"
  | "plan"
  | "pipeline"
  | "estimate"
  | "mapping"
  | "optimizer"
  | "diagnose"
  | "whatif"
  | "verify";

/**
 * `style` is what the spelling asks for; plain EXPLAIN and EXPLAIN ANALYZE have none. Option names are in lower case.
 * ANALYZE and VERBOSE arrive as options with the value true, and `VERBOSITY LEVEL 2` as `verbosity`.
 */
export type Explain = StatementNode<
  "explain",
  {
    form?: ExplainForm;
    style?: "clickhouse" | "ignite" | "postgres";
    options: readonly Setting[];
    statement: Statement;
  }
>;

export type InsertSource =
  /** The keyword DEFAULT in a row is the unquoted identifier `DEFAULT`. */
  | Node<"rows", { rows: readonly (readonly Expression[])[] }>
  | Node<"query", { query: Query }>
  | Node<"infile", { path: Expression; compression?: string; format?: Name }>
  /** `data` is the text after the format's name. It is empty when the data comes from outside the statement. */
  | Node<"inline", { format: Name; data: string }>;

/** With no assignments it is DO NOTHING. */
export type OnConflict = Readonly<{
  columns?: readonly Name[];
  assignments?: readonly Assignment[];
  where?: Expression;
}>;

export type Insert = StatementNode<
  "insert",
  {
    target: TableName | Call;
    /** Identifiers, or matchers such as `* EXCEPT (a)`. */
    columns?: readonly Expression[];
    settings?: readonly Setting[];
    source: InsertSource;
    onConflict?: OnConflict | "replace";
  }
>;

type Creation = Readonly<{ ifNotExists?: boolean; orReplace?: boolean; comment?: string }>;

export type CreateTable = StatementNode<
  "createTable",
  Creation & {
    table: TableName;
    temporary?: boolean;
    elements?: readonly TableElement[];
    storage: StorageClauses;
    /** `AS other` or `AS numbers(10)`. */
    like?: TableName | Call;
    query?: Query;
    /** `EMPTY AS SELECT` takes the columns and no rows. */
    empty?: boolean;
  }
>;

export type CreateView = StatementNode<
  "createView",
  Creation & {
    view: TableName;
    type: "plain" | "materialized" | "live";
    temporary?: boolean;
    /** Columns here may have no type. */
    elements?: readonly TableElement[];
    to?: TableName;
    storage: StorageClauses;
    populate?: boolean;
    query: Query;
  }
>;

export type CreateDatabase = StatementNode<
  "createDatabase",
  Creation & { name: Name; engine?: Engine; settings?: readonly Setting[] }
>;

export type CreateDictionary = StatementNode<
  "createDictionary",
  Creation & DictionaryClauses & { dictionary: TableName; attributes: readonly DictionaryAttribute[] }
>;

/** Each shard lists the URLs of its replicas. */
export type CreateCluster = StatementNode<
  "createCluster",
  Creation & { name: Name; shards: readonly (readonly Expression[])[] }
>;

export type DropCluster = StatementNode<"dropCluster", { name: Name; ifExists?: boolean }>;

export type CreateFunction = StatementNode<"createFunction", Creation & { name: Name; definition: Expression }>;

/** With a `type` it is a skip index, and with none a sorted secondary index. */
export type CreateIndex = StatementNode<
  "createIndex",
  Creation & {
    name?: Name;
    table: TableName;
    keys: readonly OrderItem[];
    unique?: boolean;
    hypothetical?: boolean;
    type?: Call;
    granularity?: number;
  }
>;

export type CreateHypotheticalOrder = StatementNode<
  "createHypotheticalOrder",
  { table: TableName; keys: readonly OrderItem[] }
>;

/** `DROP HYPOTHETICAL INDEX i ON t`, `DROP HYPOTHETICAL ORDER BY ON t` or `DROP ALL HYPOTHETICAL INDEXES`. */
export type DropHypothetical = StatementNode<
  "dropHypothetical",
  { what: "index" | "order" | "all"; name?: Name; table?: TableName; ifExists?: boolean }
>;

export type ObjectType = "table" | "view" | "dictionary" | "database" | "function" | "index";

/** A database, function or index is named by the `name` of a TableName. `on` is the table of `DROP INDEX i ON t`. */
export type Drop = StatementNode<
  "drop" | "detach" | "attach" | "truncate",
  { object: ObjectType; names: readonly TableName[]; ifExists?: boolean; temporary?: boolean; on?: TableName }
>;

export type Rename = StatementNode<
  "rename" | "exchange",
  { object: ObjectType; pairs: readonly Readonly<{ from: TableName; to: TableName }>[]; ifExists?: boolean }
>;

export type Alter = StatementNode<"alter", { table: TableName; commands: readonly AlterCommand[] }>;

export type Update = StatementNode<
  "update",
  { table: TableName; alias?: Name; assignments: readonly Assignment[]; from?: FromItem; where?: Expression }
>;

export type Delete = StatementNode<
  "delete",
  { table: TableName; alias?: Name; from?: FromItem; partition?: PartitionReference; where?: Expression }
>;

export type Optimize = StatementNode<
  "optimize",
  {
    table: TableName;
    partition?: PartitionReference;
    final?: boolean;
    cleanup?: boolean;
    /** Empty for DEDUPLICATE with no BY. */
    deduplicateBy?: readonly Expression[];
  }
>;

/** `COPY t FROM 'a.csv' (FORMAT csv, HEADER)`. With no `path` it is STDIN or STDOUT. Option names are in lower case. */
export type Copy = StatementNode<
  "copy",
  {
    subject: TableName | Query;
    columns?: readonly Name[];
    direction: "from" | "to";
    path?: string;
    options: readonly Setting[];
  }
>;

export type SetSettings = StatementNode<"set", { settings: readonly Setting[] }>;
export type Use = StatementNode<"use", { database: Name }>;
export type Transaction = StatementNode<"begin" | "commit" | "rollback", { readOnly?: boolean }>;
export type Describe = StatementNode<"describe", { subject: TableItem }>;
export type Inspect = StatementNode<"showCreate" | "exists" | "checkTable", { object: ObjectType; name: TableName }>;

/** `SHOW TABLES FROM db LIKE 'a%'`. `what` is in lower case; `SHOW SETTING x` and `SHOW x` are "setting", with `from`. */
export type Show = StatementNode<
  "show",
  {
    what: string;
    from?: TableName;
    temporary?: boolean;
    changed?: boolean;
    like?: Readonly<{ pattern: string; negated: boolean; caseBlind: boolean }>;
    where?: Expression;
    limit?: Expression;
  }
>;

/** `action` is its keywords in upper case, such as "STOP MERGES". */
export type System = StatementNode<"system", { action: string; target?: TableName }>;

/** With no `name` it covers everything. */
export type Backup = StatementNode<
  "backup" | "restore",
  { object?: ObjectType; name?: TableName; as?: TableName; location: Expression }
>;

export type Statement =
  | QueryStatement
  | Explain
  | Insert
  | CreateTable
  | CreateView
  | CreateDatabase
  | CreateDictionary
  | CreateFunction
  | CreateCluster
  | DropCluster
  | CreateIndex
  | CreateHypotheticalOrder
  | DropHypothetical
  | Drop
  | Rename
  | Alter
  | Update
  | Delete
  | Optimize
  | Copy
  | SetSettings
  | Use
  | Transaction
  | Describe
  | Inspect
  | Show
  | System
  | Backup
  | AccessStatement
  | ServerStatement;
