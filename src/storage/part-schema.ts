import type { Conventions } from "../common/settings.js";
import type { Column, Expression } from "../expressions/expression.js";

/** SQL text, with the conventions that it was written under. */
export type StoredSql = Readonly<{ sql: string; conventions: Conventions }>;

/** One element of a key. It names columns by their ids in its table. NULLs come last in either direction. */
export type KeyDefinition = StoredSql & Readonly<{ expression: Expression; descending: boolean }>;

export type SkipIndexType = "minmax" | "set" | "bloom_filter" | "tokenbf_v1" | "ngrambf_v1";

export type IndexDefinition = Readonly<{
  id: number;
  name: string;
  /** A sorted index lists a part's rows in the order of `keys`. The others sum up blocks of granules. */
  type: "sorted" | SkipIndexType;
  keys: readonly KeyDefinition[];
  parameters: readonly number[];
  /** Granules to a block of a skip index. */
  granularity: number;
  /** No two rows may have the same keys, unless one of them is NULL. */
  unique?: "primaryKey" | "unique";
}>;

/** What a part holds. */
export type PartSchema = Readonly<{
  columns: readonly Column[];
  sortKey: readonly KeyDefinition[];
  granularity: number;
  indexes: readonly IndexDefinition[];
}>;

/** The columns of a sorted index are its keys, numbered from 0, and this one: where the row is in the part. */
export const POSITION_COLUMN = -1;
