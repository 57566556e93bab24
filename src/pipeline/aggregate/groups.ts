import { groupCount, type HashTable, hashSource } from "../../kernels/grouping/hash-table.js";
import { type IndexedTable, indexedSource, slotCount } from "../../kernels/grouping/indexed-table.js";
import type { KeyDomain } from "../../kernels/grouping/key-packing.js";
import type { Partitions } from "../../kernels/grouping/partitions.js";
import type { StateBounds, StateSpec } from "../../kernels/grouping/state-layout.js";
import type { Source } from "../../kernels/grouping/transfer.js";
import type { DataType } from "../../types/data-type.js";

export type Table = HashTable | IndexedTable;

/** Guesses that size things and choose methods. No result depends on them. */
export type Sizing = Readonly<{
  /** Of each lane. */
  rows: number;
  groups: number;
  /** The same for all whose groups will be merged. */
  partitions: number;
  /** Whether there are others to merge with. */
  isShared: boolean;
  /** The most that one table should take. */
  tableBytes: number;
  /** Groups must come out in the order of their one key, whose range is small. */
  isInOrder?: boolean;
  /** Someone asks for `Grouper.leastGroups`, which only a hash table knows. */
  countsGroups?: boolean;
}>;

/** One way to group rows: by keys of these types, which are numbers, keeping these states. */
export type Grouping = Readonly<{ keyTypes: readonly DataType[]; states: StateSpec; sizing: Sizing }>;

/** What a lane has grouped, as plain data. A group may be in it more than once. */
export type LaneGroups = Readonly<{
  domains: readonly KeyDomain[];
  bounds: StateBounds;
  table: Table | undefined;
  partitions: readonly Partitions[];
  /** At least the number of groups, counting repeats. */
  size: number;
}>;

/** Tables up to this size are merged by one lane, as splitting them would cost more. */
export const SMALL_TABLE = 2 ** 14;

const GROUPS_PER_PARTITION = 2 ** 14;
const [FEWEST_PARTITIONS, MOST_PARTITIONS] = [16, 512];

/** Of what the query may hold, for one table of each lane. */
const SHARE_FOR_TABLES = 1 / 8;
const BYTES_TO_START_A_PARTITION = 2 ** 15;

export function sizingFor(inputRows: number, groups: number, lanes: number, memoryLimit: number): Sizing {
  const tableBytes = (memoryLimit * SHARE_FOR_TABLES) / lanes;
  // Estimates of groups are often far too low, and a partition that outgrows the cache costs more than a small one.
  const wanted = Math.min(
    Math.max(groups, inputRows / 8) / GROUPS_PER_PARTITION,
    tableBytes / BYTES_TO_START_A_PARTITION,
  );
  const partitions =
    2 ** Math.ceil(Math.log2(Math.min(Math.max(wanted, FEWEST_PARTITIONS, 4 * lanes), MOST_PARTITIONS)));
  return { rows: inputRows / lanes, groups, partitions, isShared: lanes > 1, tableBytes };
}

export const sourceOf = (table: Table): Source => (table.kind === "hash" ? hashSource(table) : indexedSource(table));
export const sizeOf = (table: Table): number => (table.kind === "hash" ? groupCount(table) : slotCount(table.format));
export const bufferOf = (table: Table): number => (table.kind === "hash" ? table.header : table.states);

/** Whether a run of its slots holds a run of its one key's values, so that it can be merged slice by slice. */
export const isSliceable = (table: Table): table is IndexedTable =>
  table.kind === "indexed" && table.format.packing.parts.length === 1;
