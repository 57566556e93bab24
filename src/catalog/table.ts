import type { Span } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { Column, Expression } from "../expressions/expression.js";
import type { Batch } from "../remote/link.js";
import type { Caller } from "../remote/pool.js";
import type { Source } from "../remote/select.js";
import type { Reading, Snapshots } from "../remote/snapshots.js";
import type { IndexReport, Selected } from "../storage/indexes/select-granules.js";
import type { DataType, NamedType } from "../types/data-type.js";
import type { Value } from "../types/value.js";

/** What is known of a column before it is read. A missing field is unknown. */
export type ColumnStatistics = Readonly<{
  /** Bounds of the values that are not NULL, in the order of `compareValues`. Missing if there are none. */
  min?: Value;
  max?: Value;
  nulls?: number;
  /** An estimate, always. NULL does not count. */
  distinct?: number;
  /** Certain, unlike `distinct`: no value repeats, and none is NULL. */
  unique?: boolean;
  /** Its values in some hundreds of rows, the same for every column. Long strings are cut short. It may read a file. */
  sample?(): readonly Value[] | undefined;
  /** Uncompressed bytes to a value. */
  averageBytes?: number;
  /** `min`, `max` and `nulls` are those of exactly the table's rows, so they may answer a query. */
  exact: boolean;
}>;

export interface TableStatistics {
  /** Infinity for an endless table. */
  readonly rows: number;
  /** `rows` may answer `count()`. */
  readonly exact: boolean;
  column(name: string): ColumnStatistics | undefined;
}

/** One element of a sort key. `column` is set if it is a bare column. NULLs come last. */
export type SortColumn = Readonly<{ text: string; column: string | undefined; descending: boolean }>;

export type OrderColumn = Readonly<{ column: string; descending: boolean; nullsFirst: boolean }>;

/** One way to read a table. It gives the right rows whatever values the filters have. */
export type AccessPath = Readonly<{
  kind: "tableScan" | "keyLookup" | "equalityLookup" | "rangeScan" | "fullIndexScan";
  /** A sorted index. Without one it goes by the table's sort key. */
  index?: string;
  /** The index has all the columns, so the table's rows are not read. */
  indexOnly: boolean;
  /** One lane gives all the rows in the order that was asked for, by reading the key in this direction. */
  order?: "forward" | "backward";
  /** How many elements of the key that order takes. */
  orderLength?: number;
  /** The elements of the key that are searched, and the conjuncts that say for what. */
  keys: readonly string[];
  conditions: readonly Expression[];
}>;

/** `rows` are those visited, before the filters. Costs are nanoseconds of one thread, and Infinity if it is `declined`. */
export type AccessOffer = Readonly<{
  path: AccessPath;
  rows: number;
  startupCost: number;
  totalCost: number;
  declined?: string;
}>;

export type ScanRequest = Readonly<{
  /** What each block must hold, in this order, under the table's own names. May be empty. */
  columns: readonly Column[];
  /** Conjuncts over `columns`. A table may use them to skip data; the scan step applies them to what is left. */
  filters: readonly Expression[];
  /** No more than this many rows will be used, after `filters`. */
  limit?: number;
  /** Nothing is likely to stop the scan early, so that larger blocks pay. */
  readsAll?: boolean;
  /** One that `accessPaths` has offered. Without it the table is scanned. */
  path?: AccessPath;
  settings: Settings;
}>;

export type { IndexReport, Selected };

/** Plain data from which any thread builds a reader. `kind` picks the entry in `pipeline/readers.ts`. */
export type ReaderDescriptor = Readonly<{ kind: string }>;

export type FeedCaller = Caller & Readonly<{ snapshots: Snapshots | undefined }>;

/** Rows that come from the network. `run` is called on the caller's thread, and ends early if `take` answers false. */
export type Feed = Readonly<{
  types: readonly DataType[];
  readings: readonly Reading[];
  run(caller: FeedCaller, take: (batch: Batch) => Promise<boolean>): Promise<void>;
  /** The same feed, which may leave out rows that fail a condition on its columns. */
  narrowed?(condition: Expression): Feed;
  /** Asks the server for its own plan, and adds that to the figures of the run. */
  explain?(caller: Caller): Promise<void>;
}>;

/** What a server gave. `ms` leaves out the time in which its rows were not taken. */
export type RemoteRun = {
  node?: string;
  rows: number;
  bytes: number;
  ms: number;
  sql?: string;
  /** How many times it ran, each with a batch of keys. */
  batches?: number;
  /** How the ranges of a table came to be read as of one moment. */
  snapshot?: string;
  plan?: readonly string[];
};

/** What another server is asked. `node` is its host:port, and `refusals` say why it is not asked for more. */
export type RemoteRead = Readonly<{
  node: string;
  sql: string;
  shard?: Source["shard"];
  /** How it serves a join with rows from elsewhere, and why so. */
  join?: string;
  /** Filled in as it runs. Its `node` is the replica that was read, and is missing until one is. */
  run: RemoteRun;
  refusals: readonly Readonly<{ reason: string; span: Span | undefined }>[];
}>;

/** How a table will serve a request. */
export type ScanPlan<Descriptor extends ReaderDescriptor = ReaderDescriptor> = Readonly<{
  /** The name of the step in EXPLAIN, such as `ReadFromMergeTree`. */
  step: string;
  /** The name of its processor, such as `MergeTreeSelect`. */
  processor: string;
  /** The rows and uncompressed bytes to read, which decide the lanes. May be estimates, or Infinity. */
  rows: number;
  bytes: number;
  parts?: Selected;
  granules?: Selected;
  indexes?: readonly IndexReport[];
  /** The conjuncts that no index could use, and why. */
  unused?: readonly Readonly<{ condition: Expression; reason: string }>[];
  /** For each granule, 0 if it is read, else 1 + the position of the index that dropped it. It reads no file. */
  ranges?(): readonly Readonly<{ part: string; granules: number; verdicts: Uint8Array }>[];
  /**
   * The pieces of work that lanes take, each once, from a shared cursor: one number for each run of pieces that one
   * lane had best read together, such as a part. Pieces are numbered from 0 across the runs. The last may be Infinity.
   */
  runs: readonly number[];
  /** Set if something other than the size limits the lanes, such as a compressed file. */
  laneLimit?: Readonly<{ lanes: number; reason: string }>;
  descriptor: Descriptor;
  /** Its one lane's reader gets these blocks from `ReaderContext.received`. */
  feed?: Feed;
  remote?: RemoteRead;
}>;

/** A virtual UInt64 column of a table that has `fetch`. It names a row for as long as the snapshot lasts. */
export const ROW_ID = "_row_id";

/**
 * Anything that rows are read from: a merge tree, a file, `numbers`, a system table, a remote table.
 *
 * A `Table` is immutable, and stands for its data as of one snapshot. It lives on the caller's thread, where its
 * methods run: they are synchronous and cheap, and read no rows. See `reader.ts` for the side that does.
 */
export interface Table {
  /** As EXPLAIN shows it: `database.table`, or the name of the table function. */
  readonly name: string;
  readonly columns: readonly NamedType[];
  /** Columns that can be named, but that `*` leaves out. */
  readonly hiddenColumns?: readonly NamedType[];
  /** The order of the rows within each part, not across the table. */
  readonly sortOrder?: readonly SortColumn[];
  /** Those that are enforced. A key that holds a NULL may repeat. */
  readonly uniqueKeys?: readonly (readonly string[])[];
  /** The rows to a granule, if it is a merge tree. */
  readonly granuleRows?: number;
  /** Another server has its rows. A plan over it is not kept, since what is sent depends on the parameters. */
  readonly isRemote?: boolean;
  /** How many keys of a join it is worth searching it for, if not the usual number. */
  readonly mostLookupKeys?: number;
  statistics(): TableStatistics;
  /** Has no side effects, so EXPLAIN and the optimizer may call it too. */
  scan(request: ScanRequest): ScanPlan;
  /** The table as FINAL reads it, if that differs. */
  final?(): Table;
  /** It has a sorted index, so `accessPaths` may offer more than a scan even if no order is wanted. */
  readonly hasIndexes?: boolean;
  /** The first is the plain scan. Those with an `order` give the one that is asked for. */
  accessPaths?(request: ScanRequest, order?: readonly OrderColumn[]): AccessOffer[];
  /** Present if `scan` can give `ROW_ID`. Describes how to read `columns` of the rows that such values name. */
  fetch?(columns: readonly Column[]): ReaderDescriptor;
}

/** The statistics of a table that knows only its size. */
export function rowStatistics(rows: number, exact: boolean): TableStatistics {
  return { rows, exact, column: () => undefined };
}
