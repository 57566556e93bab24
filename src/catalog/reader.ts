import type { Owner } from "../columns/allocator.js";
import type { Address } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Block, Vector } from "../columns/vector.js";
import type { Settings } from "../common/settings.js";
import type { Column } from "../expressions/expression.js";
import type { LiveRows } from "../expressions/filter.js";
import type { Range } from "../types/layout.js";

export type ReaderContext = Readonly<{
  /** Those of the `ScanRequest`. */
  columns: readonly Column[];
  settings: Settings;
  /** The query, which pays for the reader's memory and frees what is left of it. */
  owner: Owner;
  /** A new region that is released when the lane ends. */
  openRegion(): Region;
  lane: number;
  lanes: number;
  /** Takes a piece of `ScanPlan.runs` that no lane has had. A single lane gets them in order. */
  nextPiece(): number | undefined;
  /** The next block of `ScanPlan.feed`: one without rows if none has come yet, and undefined at the end. */
  received?(): Block | undefined;
}>;

/** Rows whose columns are loaded only when asked for, so that a scan does not pay for those that a filter rejects. */
export interface LazyBlock {
  readonly rows: number;
  /** How many granules start in it, and the uncompressed bytes of what has been loaded. For the query's counters. */
  readonly granules: number;
  readonly bytesLoaded: number;
  /** The positions in `ScanRequest.filters` of conjuncts that hold in every row. */
  readonly proven: readonly number[];
  /** Set if some of its rows have been deleted. The scan step leaves those out. */
  readonly live?: LiveRows;
  /** Bounds of a column with an integer layout, if they are known without loading it and it has no NULL here. */
  bounds(column: number): Range | undefined;
  /** `column` is a position in `ScanRequest.columns`. */
  load(column: number): Vector;
  /** Only the rows that `selection` lists, or all of them if it is NONE. */
  loadRows(column: number, rows: number, selection: Address): Vector;
}

/** `granules` are those that it is the first to take rows from. */
export type EagerBlock = Block & Readonly<{ granules?: number }>;

/** Reads one lane's share of a table, on any thread. It need not apply the filters. */
export interface TableReader {
  /**
   * The next rows, with the requested columns in order, without a selection; or undefined at the end. There are at most
   * `max_block_size` of them, unless the request `readsAll`. They stay valid until the next call.
   */
  read(): EagerBlock | LazyBlock | undefined;
  /** Called once, also after an error or a cancel. */
  close?(): void;
}
