import { type Address, arena } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import type { Block, Dictionary } from "../../columns/vector.js";
import type { CallResults } from "../../functions/aggregate/wiring.js";
import {
  clearHashTable,
  growHashTable,
  type HashTable,
  hashSink,
  hashSource,
  openHashTable,
} from "../../kernels/grouping/hash-table.js";
import { indexedSink, indexedSource, openIndexedTable, slotCount } from "../../kernels/grouping/indexed-table.js";
import { domainUnion, type KeyDomain, packKeys } from "../../kernels/grouping/key-packing.js";
import { GroupOutput, type Results } from "../../kernels/grouping/output.js";
import { openPartitions, type Partitions, partitionSource, scatter } from "../../kernels/grouping/partitions.js";
import { hasGrowing, layOutState, type StateBounds } from "../../kernels/grouping/state-layout.js";
import { DONE, type Format, type Source, transfer } from "../../kernels/grouping/transfer.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { rangeUnion } from "../../types/layout.js";
import { EMPTY_BLOCK, type LaneContext } from "../processor.js";
import type { Reduction } from "./aggregation.js";
import { type Grouping, isSliceable, type LaneGroups, SMALL_TABLE, sizeOf, sourceOf, type Table } from "./groups.js";
import { decodeKey, type ForIds } from "./keys.js";

/** How the groups of all lanes are brought together, in tasks that lanes take from `cursor`. Plain data. */
export type Merge = Readonly<{
  domains: readonly KeyDomain[];
  bounds: StateBounds;
  size: number;
  cursor: Address;
  tasks: number;
  tables: readonly Table[];
  /** If there are any, each task is an equal run of partitions. */
  partitions: readonly Partitions[];
  /** If there are any, each task is the run of the one key's values that starts there. */
  slices: readonly bigint[];
}>;

const SLICE_BITS = 15n;
const SLICE = 1n << SLICE_BITS;
const ROWS_PER_BLOCK = 8192;
const GROUPS_PER_TASK = 2 ** 13;
const MOST_ROWS_IN_ONE_TASK = 2 ** 17;
const MOST_ROWS_AT_FIRST = 2 ** 16;

function boundsUnion(a: StateBounds, b: StateBounds): StateBounds {
  return {
    rows: a.rows + b.rows,
    closed: a.closed.map((flag, i) => flag || b.closed[i]),
    ranges: a.ranges.map((ranges, i) => ranges?.map((r, at) => rangeUnion(r, b.ranges[i]?.[at] ?? r)) ?? b.ranges[i]),
  };
}

function slicesOf(lanes: readonly LaneGroups[]): bigint[] {
  const starts = new Set<bigint>();
  for (const { domains } of lanes) {
    const { min, max } = domains[0].range;
    for (let start = (min >> SLICE_BITS) << SLICE_BITS; start <= max; start += SLICE) starts.add(start);
  }
  return [...starts];
}

export function planMerge({ states, sizing, keyTypes }: Grouping, given: readonly LaneGroups[], region: Region): Merge {
  const used = given.filter(({ size }) => size > 0);
  const lanes = used.length > 0 ? used : given.slice(0, 1);
  const tables = lanes.flatMap(({ table }) => table ?? []);
  const partitions = lanes.flatMap((lane) => lane.partitions);
  const bounds = lanes.map((lane) => lane.bounds).reduce(boundsUnion);
  const merge: Merge = {
    domains: lanes.map(({ domains }) => domains).reduce((a, b) => a.map((domain, i) => domainUnion(domain, b[i]))),
    bounds: { ...bounds, rows: 2 ** Math.ceil(Math.log2(Math.max(bounds.rows, 2 ** 20))) },
    size: Math.max(
      keyTypes.length === 0 ? 1 : 0,
      lanes.reduce((sum, { size }) => sum + size, 0),
    ),
    cursor: allocateZeroed(region, 4),
    tasks: Math.min(tables.length, 1),
    tables,
    partitions,
    slices: [],
  };
  // States that keep their rows take long to finish, however few they are.
  const isHeavy = hasGrowing(states) && keyTypes.length > 0 && sizing.isShared && bounds.rows > MOST_ROWS_IN_ONE_TASK;
  if (partitions.length === 0 && !isHeavy) {
    if (tables.length < 2 || tables.every((table) => sizeOf(table) <= SMALL_TABLE)) return merge;
    if (tables.every(isSliceable)) {
      const slices = slicesOf(lanes);
      return { ...merge, slices, tasks: slices.length };
    }
  }
  for (const table of tables) {
    const split = openPartitions(table.format, sizing.partitions, region);
    scatter(states, sourceOf(table), split, region);
    partitions.push(split);
  }
  const work = Math.max(merge.size / GROUPS_PER_TASK, isHeavy ? bounds.rows / MOST_ROWS_IN_ONE_TASK : 0);
  return {
    ...merge,
    tables: [],
    tasks: Math.min(sizing.partitions, 2 ** Math.ceil(Math.log2(1 + work))),
  };
}

/** One lane's share of a merge. */
class Merger {
  private table: HashTable | undefined;
  /** For the states that grow while one task is merged. */
  private readonly heap: Region;

  constructor(
    private readonly grouping: Grouping,
    private readonly merge: Merge,
    private readonly region: Region,
  ) {
    this.heap = hasGrowing(grouping.states) ? Region.open(region.owner) : region;
  }

  /** The finished groups, as their keys and then their results. An empty block follows each task. */
  *blocks(results: Results, mostRows: number): Generator<Block, undefined> {
    const { keyTypes, states } = this.grouping;
    const { domains, size, cursor, tasks } = this.merge;
    const nextTask = (): number => Atomics.add(arena.i32, cursor >>> 2, 1);
    let output: GroupOutput | undefined;
    for (let task = nextTask(); task < tasks; task = nextTask()) {
      output ??= new GroupOutput(keyTypes, domains, results, Math.min(size, mostRows, ROWS_PER_BLOCK), this.region);
      for (const source of this.combine(task)) {
        for (
          let at = transfer(states, source, output.sink);
          at !== DONE;
          at = transfer(states, source, output.sink, at)
        ) {
          yield output.take();
        }
      }
      if (this.heap !== this.region) {
        yield output.take();
        this.heap.reset();
      } else if (tasks > 1) {
        yield EMPTY_BLOCK;
      }
    }
    if (output) yield output.take();
    if (this.heap !== this.region) this.heap.release();
  }

  /** Yields the task's groups, each once, and frees them when it is resumed. */
  private *combine(task: number): Generator<Source, undefined> {
    const { tables, partitions, slices, domains } = this.merge;
    if (partitions.length > 0) {
      const run = this.grouping.sizing.partitions / this.merge.tasks;
      yield this.combineHashed(partitions.flatMap((lane) => partitionSource(lane, task * run, (task + 1) * run) ?? []));
    } else if (slices.length > 0) {
      const start = slices[task];
      const sources = tables.filter(isSliceable).flatMap((table) => {
        const first = Number(start - table.format.packing.parts[0].min);
        const [from, to] = [Math.max(0, first), Math.min(slotCount(table.format), first + Number(SLICE))];
        return from < to ? indexedSource(table, from, to) : [];
      });
      yield* this.combineIndexed([{ range: { min: start, max: start + SLICE - 1n }, nullable: false }], sources);
    } else if (tables.length === 1) {
      yield sourceOf(tables[0]);
    } else if (2 ** packKeys(this.grouping.keyTypes, domains, "tight").bits <= 2 * this.merge.size) {
      yield* this.combineIndexed(domains, tables.map(sourceOf));
    } else {
      yield this.combineHashed(tables.map(sourceOf));
    }
  }

  private *combineIndexed(domains: readonly KeyDomain[], sources: readonly Source[]): Generator<Source, undefined> {
    const { keyTypes, states } = this.grouping;
    const state = layOutState(states, this.merge.bounds, "indexed");
    const table = openIndexedTable(
      { packing: packKeys(keyTypes, domains, "tight"), state },
      this.region,
      this.heap.address,
    );
    for (const source of sources) transfer(states, source, indexedSink(table));
    yield indexedSource(table);
    this.region.freeBuffer(table.states);
  }

  private combineHashed(sources: readonly Source[]): Source {
    const { states } = this.grouping;
    const { size, tasks } = this.merge;
    if (this.table) clearHashTable(this.table);
    let table =
      this.table ??
      openHashTable(this.hashedFormat(), Math.min(size / tasks, MOST_ROWS_AT_FIRST), this.region, this.heap.address);
    for (const source of sources) {
      for (
        let at = transfer(states, source, hashSink(table));
        at !== DONE;
        at = transfer(states, source, hashSink(table), at)
      ) {
        table = growHashTable(states, table, 2 * table.capacity, this.region);
      }
    }
    this.table = table;
    return hashSource(table);
  }

  private hashedFormat(): Format {
    const { keyTypes, states } = this.grouping;
    const { domains, bounds } = this.merge;
    return { packing: packKeys(keyTypes, domains, "roomy"), state: layOutState(states, bounds, "hashed") };
  }
}

/** Merged groups that are ready to be read. Plain data. */
export type Merged = Readonly<{ merge: Merge; dictionaries: ForIds<Dictionary> }>;

/** One lane's share of the groups. Their keys are decoded, but for the first `codedKeys`. Some blocks are empty. */
export function* mergedBlocks(
  { keyTypes, grouping }: Reduction,
  results: CallResults,
  { merge, dictionaries }: Merged,
  { owner, settings }: LaneContext,
  codedKeys = 0,
): Generator<Block, undefined> {
  const [region, scratch] = [Region.open(owner), Region.open(owner)];
  try {
    for (const { rows, columns } of new Merger(grouping, merge, region).blocks(results, settings.max_block_size)) {
      if (rows === 0) {
        yield EMPTY_BLOCK;
        continue;
      }
      scratch.reset();
      const keys = keyTypes.map((type, i) =>
        i < codedKeys ? columns[i] : decodeKey(columns[i], type, dictionaries[i], rows, scratch),
      );
      yield { rows, columns: [...keys, ...results.complete(columns.slice(keys.length), rows, scratch)] };
    }
  } finally {
    region.release();
    scratch.release();
  }
}
