import type { Lease } from "../pool.js";
import type { Server } from "../server.js";

/** Something on a server that outlasts its connection: a prepared transaction, or a table of staged rows. */
export type Pending = Readonly<{ id: string; server: Server; isCommitted: boolean }>;

/** Keeps what is pending on other servers, and what was decided of it, through a crash. */
export interface Journal {
  /** Durably, and all or none. They are the caller's business until it releases them. */
  record(entries: readonly Pending[]): Promise<void>;
  /** Those that are `settled` are forgotten. The others are left for `settle`. It does not fail. */
  release(ids: readonly string[], settled: readonly string[]): Promise<void>;
  /** Carries out the decisions that were left for the lease's server. */
  settle(lease: Lease): Promise<void>;
}
