import type { Expression, Name } from "./expressions.js";
import type { TableName } from "./queries.js";
import type { CreateTable, Drop, Rename, StatementNode } from "./statements.js";

/** `where` is over the columns of system.processes. */
export type KillQuery = StatementNode<"killQuery", { where: Expression; mode: "sync" | "async" | "test" }>;

/** `limit` is the number of changes to wait for after the first result. */
export type Watch = StatementNode<"watch", { view: TableName; events: boolean; limit?: number }>;

/**
 * `EXTERNAL DDL FROM MySQL(ours, theirs) ...`, with MySQL's statement read as the one of ours that it amounts to. Its
 * tables still have MySQL's names.
 */
export type ExternalDdl = StatementNode<
  "externalDdl",
  { database: Name; sourceDatabase: Name; statement: CreateTable | Drop | Rename }
>;

export type ServerStatement = KillQuery | StatementNode<"showProcesslist"> | Watch | ExternalDdl;
