import type { Conventions } from "../common/settings.js";
import type { Expression } from "../expressions/expression.js";
import type { DataType, NamedType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { Lease } from "./pool.js";

/** A column as its server has it. `type` holds each of its values without loss. Plain data, kept in the catalog. */
export type RemoteColumn = NamedType &
  Readonly<{
    /** In the server's words. If it changes, what was concluded from it may no longer hold. */
    declared: string;
    distinct?: number;
    /** It leads an index that is in order, and has every row. */
    isIndexed?: boolean;
    /** Of integers that lead an index: rising values, with about as many rows between each two. */
    quantiles?: readonly string[];
  }>;

export type RemoteSchema = Readonly<{
  columns: readonly RemoteColumn[];
  rows: number | undefined;
  /** The server is a Glasshouse of this very version. */
  isGlasshouse?: boolean;
}>;

/** `schema` is PostgreSQL's. Without it the name is looked up in the search path. */
export type RemoteName = Readonly<{ schema?: string; table: string }>;

/** SQL that gives, on the server, exactly the value that an expression has here. */
export type Term = Readonly<{
  sql: string;
  type: DataType;
  /** Why it can be read, but not computed with. */
  opaque?: string;
  /** Though opaque, its sum is exact. */
  isSummable?: boolean;
  /** Why it cannot be a key of a sort or a grouping. */
  unsortable?: string;
  /** It is a column as the server has it, which needs no conversion on its way here. */
  isStored?: boolean;
  /** The server can find its values, and give them in order, by an index. */
  isIndexed?: boolean;
  /** It is a number of rows, and so fits 63 bits. */
  isCount?: boolean;
  /** It is read as text, and converted here. */
  isText?: boolean;
  /** It reads no column. */
  isConstant?: boolean;
}>;

/** Thrown where a server might give another answer. The optimizer records it, and keeps the work local. */
export class Refusal {
  constructor(
    readonly reason: string,
    public subject?: Expression,
  ) {}
}

export function refuse(reason: string): never {
  throw new Refusal(reason);
}

/** Spells a call, or refuses. It gets the SQL of the arguments, and then the terms themselves. */
export type Spelling = (args: readonly string[], terms: readonly Term[]) => string;

/** How a column is searched for a batch of keys that are bound as parameters. */
export type KeyBatches = Readonly<{
  size: number;
  condition(column: Term): string;
  /** `keys` are texts. They are at least one, and at most `size`. */
  parameters(keys: readonly string[]): unknown[];
  /** An output as the driver expects it from a statement with parameters. */
  output(sql: string): string;
}>;

/** A statement, and what its rows say of a table. */
export type Description = Readonly<{ sql: string; schemaOf(rows: readonly (string | null)[][]): RemoteSchema }>;

/** What one kind of server computes exactly as Glasshouse does, and how that is spelled. The rest stays local. */
export type Dialect = Readonly<{
  name: string;
  quoteName(name: string): string;
  /** No columns if there is no such table. Statistics take a server several times as long as the columns do. */
  describe(lease: Lease, name: RemoteName, withStatistics?: boolean): Promise<RemoteSchema>;
  /** The same in one statement, if the driver can send that along with a query. */
  description?(name: RemoteName, withStatistics?: boolean): Description;
  listTables(lease: Lease, schema: string | undefined): Promise<string[]>;
  column(sql: string, column: RemoteColumn): Term;
  /** The term as the driver expects it in a result. */
  output(term: Term, type: DataType): string;
  /** Follows the outputs of every result. */
  endOfRow?: string;
  /** The SETTINGS under which a query means what it does under these conventions. */
  settings?(conventions: Conventions | undefined): string[];
  /** A constant that is not NULL, to compute with. */
  literal(value: Value, type: DataType): string;
  /** A value that is not NULL, for INSERT. */
  stored(value: Value, type: DataType, column: RemoteColumn): string;
  /** A string that compares by its bytes, whatever its collation. */
  bytewise(sql: string): string;
  orderBy(key: Term, descending: boolean, nullsFirst: boolean): string;
  /** An integer of up to 32 bits as a signed one of 64. Without it, no arithmetic is sent. */
  widen?(sql: string): string;
  /** By our names, besides the operators that all servers share. */
  functions: Readonly<Record<string, Spelling>>;
  /** They leave out NULL, and but for the counts give NULL for no rows. */
  aggregates: Readonly<Record<"countDistinct" | "sum" | "min" | "max", Spelling>>;
  /** AND, OR, NOT, IN and CASE treat NULL as the standard says. */
  hasStandardNulls: boolean;
  hasJoins: boolean;
  /** Unless two bare columns are compared, a join may try every pair of rows. */
  hashesOnlyColumns?: boolean;
  keyBatches?: KeyBatches;
  /** The lines of the server's own plan for a query. */
  explain(lease: Lease, sql: string): Promise<string[]>;
}>;

export const called =
  (name: string): Spelling =>
  (args) =>
    `${name}(${args.join(", ")})`;

export const standardOrder = (sql: string, descending: boolean, nullsFirst: boolean): string =>
  `${sql} ${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;

export const standardAggregates: Dialect["aggregates"] = {
  countDistinct: ([value]) => `count(DISTINCT ${value})`,
  sum: called("sum"),
  min: called("min"),
  max: called("max"),
};

/** Parts of a date. Those of a timestamp depend on a zone, whose rules the server may know otherwise. */
export function dateParts(spell: (part: string, date: string) => string): Record<string, Spelling> {
  const part =
    (name: string): Spelling =>
    ([date], [{ type }]) =>
      type.kind === "Date32"
        ? spell(name, date)
        : refuse("the parts of a timestamp depend on the rules of a time zone");
  return { toYear: part("YEAR"), toMonth: part("MONTH"), toDayOfMonth: part("DAY") };
}
