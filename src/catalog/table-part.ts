import { crc32 } from "node:zlib";
import type { PartHandle } from "../storage/part.js";
import type { RowSet } from "../storage/row-set.js";
import { isDate } from "../types/data-type.js";
import { formatValue } from "../types/format-value.js";
import { layoutOf } from "../types/layout.js";
import { compareValues, type Value, valueKey } from "../types/value.js";
import type { KeyDefinition } from "./definitions.js";
import { RecentRows } from "./recent-rows.js";

export type PartData = PartHandle | RecentRows;

/** A part as a member of its table. `Data` and `Deleted` are how the manifest spells those. */
export type TablePart<Data = PartData, Deleted = RowSet> = Readonly<{
  /** Unique in the catalog. */
  id: number;
  data: Data;
  /** With the deleted ones. */
  rows: number;
  /** Uncompressed. */
  bytes: number;
  /** The value of each element of the partition key. */
  partition: readonly Value[];
  /** The table numbers its inserts. These are the first and the last whose rows the part holds. */
  firstBlock: number;
  lastBlock: number;
  /** How many merges its rows have been through. */
  level: number;
  /** Names the merge that folded its rows. The parts that one merge made hold each key once among them. */
  foldedBy?: string;
  deleted: Deleted;
  /** Queries do not see it. */
  detached: boolean;
}>;

export const isRecent = (part: TablePart): part is TablePart<RecentRows> => part.data instanceof RecentRows;

export const liveRows = ({ rows, deleted }: TablePart): number => rows - deleted.count;

export const inSamePartition = (a: Pick<TablePart, "partition">, b: Pick<TablePart, "partition">): boolean =>
  compareValues(a.partition, b.partition) === 0;

/** The parts that may be merged with each other, each group in the table's order. */
export function byPartition(parts: readonly TablePart[]): TablePart[][] {
  const groups = new Map<string, TablePart[]>();
  for (const part of parts) {
    const key = `${part.detached} ${valueKey(part.partition)}`;
    const group = groups.get(key);
    if (group) group.push(part);
    else groups.set(key, [part]);
  }
  return [...groups.values()];
}

/** As ClickHouse spells it where the key is numbers and dates. Any other value is a digest. */
export function partitionId(partition: readonly Value[], key: readonly KeyDefinition[]): string {
  const spell = (value: Value, i: number): string => {
    const { type } = key[i].expression;
    if (value !== null && isDate(type)) return formatValue(value, type).replaceAll("-", "");
    if (value !== null && layoutOf(type).kind === "integer") return String(value);
    return [0, 1].map((seed) => crc32(`${seed}${valueKey(value)}`.repeat(seed + 1)).toString(16)).join("");
  };
  return partition.map(spell).join("-") || "all";
}

export function partName(part: TablePart, key: readonly KeyDefinition[]): string {
  return `${partitionId(part.partition, key)}_${part.firstBlock}_${part.lastBlock}_${part.level}`;
}
