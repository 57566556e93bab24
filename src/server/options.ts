import type { IncomingMessage, ServerResponse } from "node:http";
import type { Connection, SettingValues } from "../engine/api.js";

/** Each is also a flag of `glasshouse server`. Past one, the answer is a quick refusal. */
export const limitDefinitions = {
  maxQuerySize: { initial: 4 * 2 ** 20, summary: "the most bytes of SQL in a request, not counting an INSERT's data" },
  maxConnections: { initial: 1024, summary: "the most open connections, on both ports together" },
  maxSessions: { initial: 10_000, summary: "the most HTTP sessions" },
  maxConcurrentQueries: { initial: 100, summary: "the most requests that run at once" },
  maxQueuedQueries: { initial: 1000, summary: "the most requests that wait for their turn" },
  queueTimeout: { initial: 60, summary: "the seconds that a request may wait for its turn" },
  maxExecutionTime: { initial: 600, summary: "the setting max_execution_time that sessions start with; 0 is no limit" },
  idleTimeout: { initial: 600, summary: "the seconds that a client may keep the server waiting" },
  shutdownTimeout: { initial: 30, summary: "the seconds that running requests get to finish when the server stops" },
} as const;

export type Limits = { readonly [Name in keyof typeof limitDefinitions]: number };

/** Answers a GET or HEAD that asks for no query, and tells whether it did. No one has logged in. */
export type PageHandler = (
  path: string,
  request: IncomingMessage,
  response: ServerResponse,
) => boolean | Promise<boolean>;

export type ServerOptions = Partial<Limits> &
  Readonly<{
    /** The database folder. Without it the database is in memory. */
    path?: string;
    /** That of the user `default`. Without it one is made, and kept in the database folder. */
    password?: string;
    host?: string;
    /** 0 picks a free port. */
    httpPort?: number;
    /** 0 picks a free port, and `false` leaves the protocol out. */
    pgPort?: number | false;
    /** In PEM. With them, both ports take encrypted connections only. */
    tls?: Readonly<{ cert: string | Buffer; key: string | Buffer }>;
    /** The only folder in which clients can name files: by default `user_files` in the database folder. */
    filesPath?: string;
    settings?: SettingValues;
    readOnly?: boolean;
    /** In place of the workbench. */
    pages?: PageHandler;
  }>;

export interface Server {
  /** Such as `http://127.0.0.1:8123`. */
  readonly url: string;
  readonly httpPort: number;
  readonly pgPort: number | undefined;
  /** Set if the password was made at this start. */
  readonly newPassword: string | undefined;
  /** A connection in this process, as `open` gives. */
  connect(): Connection;
  /** Stops listening, lets running requests finish for up to `shutdownTimeout`, and closes the database. */
  close(): Promise<void>;
}
