/** The sort keys and indexes that might help a filter. Whether they do is found by trying them on a sample. */
import { quoteName } from "../sql/printer.js";
import type { ConditionDescription, StepDescription } from "./description.js";

/** An index with no `type` is a sorted secondary one. */
export type Redesign =
  | Readonly<{ kind: "order"; keys: readonly string[] }>
  | Readonly<{ kind: "index"; name: string; keys: readonly string[]; type?: string; granularity?: number }>;

/** A scan, as far as it decides which granules are read. */
export type Probe = Readonly<{
  conditions: readonly ConditionDescription[];
  /** It reads columns besides those of its conditions. */
  readsMore: boolean;
  granulesNow: number;
}>;

const MOST_SET_VALUES = 100;

export function probeOf({ read, facts }: StepDescription): Probe | undefined {
  if (!read?.granules) return undefined;
  const filtered = read.conditions.flatMap(({ columns }) => columns);
  const readsMore = facts.columns?.some((name) => !filtered.includes(name)) ?? false;
  return { conditions: read.conditions, readsMore, granulesNow: read.granules.selected };
}

/** `database.table`, as a description names it. */
export const tableSql = (table: string): string =>
  table
    .split(/\.(.*)/s, 2)
    .map((part, i) => (i === 0 && part === "default" ? part : quoteName(part)))
    .join(".");

/** `table` is SQL. */
export function redesignSql(change: Redesign, table: string): string {
  const keys = change.keys.join(", ");
  if (change.kind === "order") return `ALTER TABLE ${table} MODIFY ORDER BY (${keys})`;
  const { name, type, granularity = 1 } = change;
  if (!type) return `CREATE INDEX ${quoteName(name)} ON ${table} (${keys})`;
  return `ALTER TABLE ${table} ADD INDEX ${quoteName(name)} (${keys}) TYPE ${type} GRANULARITY ${granularity}`;
}

export function redesignText(change: Redesign): string {
  const keys = `(${change.keys.join(", ")})`;
  if (change.kind === "order") return `the sort key ${keys}`;
  return `${change.type ? `a ${change.type.replace(/\(.*/, "")}` : "a sorted"} index on ${keys}`;
}

type Distinct = (columns: readonly string[]) => number | undefined;

export function indexesFor({ subject, test, columns }: ConditionDescription, distinct: Distinct): Redesign[] {
  if (!subject || !test) return [];
  const isColumn = columns.length === 1 && subject === quoteName(columns[0]);
  const index = (type: string | undefined): Redesign => {
    const name = `${subject}_${type?.replace(/\(.*/, "") ?? "index"}`.replace(/\W+/g, "_").replace(/^_|_(?=_)/g, "");
    return { kind: "index", name: name.toLowerCase(), keys: [subject], type };
  };
  if (test === "substring") return [index("ngrambf_v1(4, 32768, 3, 0)")];
  if (test === "token") return [index("tokenbf_v1(32768, 3, 0)")];
  // Every column has its minimum and maximum already.
  const ofRanges = isColumn ? [index(undefined)] : [index("minmax")];
  if (test === "range") return ofRanges;
  const fitsSet = (distinct(columns) ?? Infinity) <= 10 * MOST_SET_VALUES;
  return [index(fitsSet ? `set(${MOST_SET_VALUES})` : "bloom_filter(0.01)"), ...ofRanges];
}

/** Equalities first, those with the fewest values ahead, then one range. The present key follows. */
export function sortKeyFor(
  conditions: readonly ConditionDescription[],
  present: readonly string[],
  distinct: Distinct,
): Redesign | undefined {
  const valuesOf = ({ columns }: ConditionDescription): number => distinct(columns) ?? Number.MAX_VALUE;
  const equalities = conditions.filter(({ test }) => test === "equality").sort((a, b) => valuesOf(a) - valuesOf(b));
  const leading = [...equalities, conditions.find(({ test }) => test === "range")].flatMap((one) => one?.subject ?? []);
  const keys = [...new Set([...leading, ...present])];
  return keys.every((key, i) => key === present[i]) ? undefined : { kind: "order", keys };
}
