/**
 * The syntax tree: readonly plain data, tagged by `kind`, with a span into the SQL text on every node.
 * It records grammar only. Names, types and the meaning of a literal are the analyzer's to decide.
 */
export type * from "./ast/access.js";
export type * from "./ast/definitions.js";
export type * from "./ast/expressions.js";
export type * from "./ast/queries.js";
export type * from "./ast/server.js";
export type * from "./ast/statements.js";
