/** A query for another server, built up one step of a plan at a time. */
import type { Conventions } from "../common/settings.js";
import type { Dialect, RemoteColumn, RemoteName, RemoteSchema, Term } from "./dialect.js";
import type { Journal } from "./writes/journal.js";

/** A table that a query reads, with its columns as they were when the query was planned. */
export type Source = Readonly<{
  name: RemoteName;
  columns: readonly RemoteColumn[];
  /** The server has described it for this very statement. */
  isFresh: boolean;
  wantsStatistics?: boolean;
  /** Told what the server says of the table now. */
  onDescribed?(schema: RemoteSchema): void;
  /** Has the writes that a failure left undecided on the server. */
  journal?: Journal;
  /** If it is a shard: which, from 1, and how the rows of the whole table are placed. */
  shard?: Readonly<{ number: number; distribution: string }>;
}>;

/** All but the list of outputs, which is decided last. */
export type Select = Readonly<{
  from: string;
  where: readonly string[];
  /** Set, though perhaps empty, if it aggregates. */
  groupBy?: readonly string[];
  orderBy?: readonly string[];
  limit?: number;
  /** Those that its expressions were printed for. */
  conventions?: Conventions;
  sources: readonly Source[];
}>;

export const tableSql = ({ schema, table }: RemoteName, { quoteName }: Dialect): string =>
  schema === undefined ? quoteName(table) : `${quoteName(schema)}.${quoteName(table)}`;

export function printSelect({ from, where, groupBy, orderBy, limit }: Select, outputs: readonly string[]): string {
  const clause = (words: string, items: readonly string[] = [], between = ", "): string =>
    items.length > 0 ? ` ${words} ${items.join(between)}` : "";
  // An aggregation whose results are all unused still gives one row.
  const list = outputs.length > 0 ? outputs.join(", ") : groupBy ? "count(*)" : "1";
  const rest = clause("WHERE", where, " AND ") + clause("GROUP BY", groupBy) + clause("ORDER BY", orderBy);
  return `SELECT ${list} FROM ${from}${rest}${limit === undefined ? "" : ` LIMIT ${limit}`}`;
}

export const settingsClause = (settings: readonly string[] = []): string =>
  settings.length > 0 ? ` SETTINGS ${settings.join(", ")}` : "";

/** The query as a table in FROM, and its outputs as seen from outside. */
export function asSubquery<Key>(
  select: Select,
  outputs: ReadonlyMap<Key, Term>,
  alias: string,
): Readonly<{ select: Select; terms: Map<Key, Term> }> {
  const named = [...outputs].map(([key, term], i) => ({ key, term, name: `${alias}_${i}` }));
  const inner = printSelect(
    select,
    named.map(({ term, name }) => `${term.sql} AS ${name}`),
  );
  return {
    select: { from: `(${inner}) AS ${alias}`, where: [], sources: select.sources },
    terms: new Map(
      named.map(({ key, term, name }) => [key, { ...term, sql: name, isConstant: false, isStored: false }]),
    ),
  };
}
