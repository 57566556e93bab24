/** The library's public types. docs/library.md describes them. */

export type SettingValues = Readonly<Record<string, string | number | bigint | boolean>>;

/** An array for `?` and `$1`, or an object for `{name:Type}`. */
export type Params = readonly unknown[] | Readonly<Record<string, unknown>>;

/** The JavaScript forms of values that have more than one. The first of each is the default, and loses nothing. */
export type ValueForms = Readonly<{
  /** Integers of 64 bits and more. "auto" is a `number`, or a `bigint` when a `number` would round it. */
  int64?: "auto" | "bigint" | "number" | "string";
  decimals?: "string" | "number";
  /** ISO 8601 text in UTC, a `Date`, or milliseconds since 1970. */
  timestamps?: "string" | "date" | "number";
}>;

export type OpenOptions = ValueForms &
  Readonly<{
    settings?: SettingValues;
    readOnly?: boolean;
    /** For an `https://` server: the certificates to trust, in PEM, in place of the system's. */
    ca?: string | Buffer;
  }>;

export type CallOptions = ValueForms &
  Readonly<{
    signal?: AbortSignal;
    /** For this call only. */
    settings?: SettingValues;
    rowMode?: "object" | "array";
    queryId?: string;
    /** Called about ten times a second while a statement runs, and once at its end. */
    onProgress?: (progress: Progress) => void;
  }>;

export type TextOptions = CallOptions &
  Readonly<{
    /** The output format of statements that have no FORMAT clause. TSV if absent. */
    format?: string;
  }>;

export type Stats = Readonly<{
  queryId: string;
  elapsedMs: number;
  rowsRead: number;
  bytesRead: number;
  granulesRead: number;
  granulesTotal: number;
  rowsWritten: number;
  peakMemoryBytes: number;
  spilledBytes: number;
}>;

/** `rowsToRead` is an estimate, and 0 when there is none. */
export type Progress = Stats & Readonly<{ rowsToRead: number }>;

export type ResultColumn = Readonly<{ name: string; type: string }>;
export type Row = Record<string, unknown>;
export type QueryResult<R = Row> = Readonly<{
  rows: R[];
  columns: ResultColumn[];
  stats: Stats;
  /** Only for a query WITH TOTALS. */
  totals?: R;
}>;

/** A row is an object, or an array with a value for each of the table's columns. */
export type InsertRow = object;
export type InsertData = Iterable<InsertRow> | AsyncIterable<InsertRow> | Readonly<Record<string, ArrayLike<unknown>>>;

export interface PreparedStatement {
  exec(params?: Params, options?: CallOptions): Promise<Stats>;
  query<R = Row>(params?: Params, options?: CallOptions): Promise<QueryResult<R>>;
  stream<R = Row>(params?: Params, options?: CallOptions): AsyncIterableIterator<R>;
  text(params?: Params, options?: TextOptions): Promise<string>;
}

export interface Connection {
  /** Runs one or more statements, and gives the figures of the last. */
  exec(sql: string, params?: Params, options?: CallOptions): Promise<Stats>;
  /** Runs one or more statements, and gives the result of the last. */
  query<R = Row>(sql: string, params?: Params, options?: CallOptions): Promise<QueryResult<R>>;
  /** A template tag for `query`. Values are bound, never spliced. */
  sql<R = Row>(strings: TemplateStringsArray, ...values: unknown[]): Promise<QueryResult<R>>;
  /** Gives rows in bounded memory. Leaving the loop cancels the query. */
  stream<R = Row>(sql: string, params?: Params, options?: CallOptions): AsyncIterableIterator<R>;
  /** What the command would print. */
  text(sql: string, params?: Params, options?: TextOptions): Promise<string>;
  /** The result of the last statement, in Arrow's IPC stream format. */
  arrow(sql: string, params?: Params, options?: CallOptions): Promise<Uint8Array>;
  /** Adds all the rows, or none. Bytes are Arrow IPC. `table` is `name` or `database.name`, as in SQL. */
  insert(table: string, data: InsertData | Uint8Array, options?: CallOptions): Promise<Stats>;
  /** Checks the syntax now. The plan and its kernels are kept from one run to the next. */
  prepare(sql: string): Promise<PreparedStatement>;
  /**
   * Runs `work` in a transaction, on a connection of its own that starts with this one's settings. It commits when
   * `work` resolves and rolls back when it rejects.
   */
  transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T>;
  /** Another connection to the same database, with its own SET and USE. */
  connect(): Connection;
  /** Cancels queries and waits for writes. On the connection that `open` gave, it closes the database. */
  close(): Promise<void>;
}
