import type { Region } from "../columns/region.js";
import type { Block } from "../columns/vector.js";
import type { NamedType } from "../types/data-type.js";

/** Rows as they came from a server. Drivers never touch the arena, so one that outlives its query does no harm. */
export type Batch = (region: Region) => Block;

/** A column of a result. With `isText` the server sends it as text, which must convert to `type` without loss. */
export type WireColumn = NamedType & Readonly<{ isText: boolean; isCount?: boolean }>;

/** A small statement that goes ahead of a query in the same message. If `check` throws, no row of the query is given. */
export type Preamble = Readonly<{ sql: string; check(rows: (string | null)[][]): void }>;

/** `parameters` are bound by the driver's own means. A query has these or `preambles`, never both. */
export type WireQuery = Readonly<{
  sql: string;
  columns: readonly WireColumn[];
  parameters?: readonly unknown[];
  preambles?: readonly Preamble[];
}>;

export const BATCH_BYTES = 2 ** 19;

/** One connection, which does one thing at a time. Its session is in UTC and UTF-8. */
export interface Link {
  /** The server has closed it. */
  readonly isBroken: boolean;
  /** By the last statement that `run` ran, if the server tells. */
  readonly changedRows: number;
  /** Set once a Glasshouse has answered. */
  readonly glasshouseVersion?: string;
  /** Runs a statement with a small result, and gives that as text. */
  run(sql: string): Promise<(string | null)[][]>;
  /** Reads from the socket only as fast as batches are taken. */
  read(query: WireQuery, batchRows: number): AsyncIterable<Batch>;
  /** Whether it keeps the process alive. */
  hold(isHeld: boolean): void;
  /** Asks the server, over a connection of its own, to stop what this one runs. */
  cancel(): Promise<void>;
  destroy(): void;
}
