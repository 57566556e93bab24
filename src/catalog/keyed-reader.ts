import { arena } from "../columns/arena.js";
import { valueReader } from "../columns/values.js";
import { firstFailing } from "../common/search.js";
import { sortRows } from "../kernels/sort/sort.js";
import { LazyMemory } from "../storage/column-reader.js";
import { KeyReader } from "../storage/indexes/key-reader.js";
import { compareInKey, type KeyRange } from "../storage/indexes/primary-index.js";
import { Part } from "../storage/part.js";
import { type KeyDefinition, POSITION_COLUMN } from "../storage/part-schema.js";
import { hasRow } from "../storage/row-set.js";
import { types } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import { FIRST_STEP_ROWS } from "./access-paths.js";
import { fetchRows } from "./fetch-rows.js";
import type { MergeTreeFetch, ReadPart } from "./merge-tree-reader.js";
import { partHolding } from "./open-part.js";
import type { EagerBlock, ReaderContext, TableReader } from "./reader.js";

/** An entry is a row of a sorted index, or of the part itself if there is no `index`. Both are numbered as rows are. */
export type KeyedScan = Omit<MergeTreeFetch, "kind"> &
  Readonly<{
    kind: "keyed";
    keys: readonly KeyDefinition[];
    /** With `positions`, the requested columns are those keys, and the table's rows are not read. */
    index?: Readonly<{ id: number; keyRanges?: readonly KeyRange[]; positions?: readonly number[] }>;
    /** For each part, the start and the end of each range of entries. */
    rowRanges?: readonly (readonly number[])[];
    /** All parts are merged by the first `length` keys. */
    order?: Readonly<{ isBackward: boolean; length: number }>;
  }>;

/** The entries of one part that are left to read. */
class Cursor {
  readonly keys: KeyReader;
  /** The next ones, in the order of reading. */
  readonly ahead: number[] = [];
  private readonly ranges: [start: number, end: number][] = [];

  constructor(
    readonly source: ReadPart,
    private readonly scan: KeyedScan,
    memory: LazyMemory,
  ) {
    const { index, keys } = scan;
    const part = Part.open(source.handle);
    this.keys = new KeyReader(index ? part.sortedIndex(index.id) : part, keys, index !== undefined, memory);
  }

  /** Finds its ranges, and keeps the first to read last. */
  start(position: number): this {
    const { index, rowRanges, order } = this.scan;
    const given = rowRanges?.[position] ?? (index?.keyRanges ? [] : [0, this.source.handle.rows]);
    for (let i = 0; i < given.length; i += 2) this.ranges.push([given[i], given[i + 1]]);
    for (const range of index?.keyRanges ?? []) this.ranges.push(this.keys.rowsIn(range));
    this.ranges.sort(([a], [b]) => (order?.isBackward ? a - b : b - a));
    return this;
  }

  get hasMore(): boolean {
    return this.ranges.length > 0;
  }

  lookAhead(count: number): void {
    const { ranges, ahead } = this;
    const isBackward = this.scan.order?.isBackward;
    while (ranges.length > 0 && ahead.length < count) {
      const range = ranges[ranges.length - 1];
      if (range[0] >= range[1]) ranges.pop();
      else ahead.push(isBackward ? --range[1] : range[0]++);
    }
  }
}

/** Reads rows through a sorted index, or in the order of a key across all parts, a few at first and then more. */
export class KeyedReader implements TableReader {
  private readonly memory: LazyMemory;
  private cursors: Cursor[] = [];
  private step = FIRST_STEP_ROWS;
  /** The first row of each granule that has been read from. */
  private readonly visited = new Set<number>();
  /** The ids of entries that are due next. */
  private due: Float64Array = new Float64Array(0);

  constructor(
    private readonly scan: KeyedScan,
    private readonly context: ReaderContext,
  ) {
    this.memory = new LazyMemory(context);
  }

  read(): EagerBlock | undefined {
    this.memory.startBlock();
    if (this.due.length === 0) {
      if (this.cursors.length === 0 && !this.takePiece()) return undefined;
      this.due = this.nextEntries();
    }
    const entries = this.due.subarray(0, this.context.settings.max_block_size);
    this.due = this.due.subarray(entries.length);
    return this.rowsOf(entries);
  }

  private takePiece(): boolean {
    const { scan, memory } = this;
    const piece = this.context.nextPiece();
    if (piece === undefined) return false;
    for (const position of scan.order ? scan.parts.keys() : [piece]) {
      this.cursors.push(new Cursor(scan.parts[position], scan, memory));
      this.cursors[this.cursors.length - 1].start(position);
    }
    return true;
  }

  /** Negative if the entry is read before one with this key. */
  private compare({ keys: reader }: Cursor, entry: number, key: readonly Value[]): number {
    const { keys, order } = this.scan;
    let sign = 0;
    for (let i = 0; i < key.length && sign === 0; i++)
      sign = compareInKey(reader.valueAt(i, entry), key[i], keys[i].descending);
    return order?.isBackward ? -sign : sign;
  }

  /** No part has an entry up to this key that its cursor has not looked at, ties apart. Undefined if that holds of any. */
  private safeKey(): Value[] | undefined {
    const length = this.scan.order?.length ?? 0;
    let safe: Value[] | undefined;
    for (const cursor of this.cursors.length > 1 ? this.cursors : []) {
      const last = cursor.ahead[cursor.ahead.length - 1];
      if (!cursor.hasMore || (safe && this.compare(cursor, last, safe) >= 0)) continue;
      safe = Array.from({ length }, (_, element) => cursor.keys.valueAt(element, last));
    }
    return safe;
  }

  private nextEntries(): Float64Array {
    const most = Math.max(FIRST_STEP_ROWS, Math.floor(this.context.settings.max_block_size / this.cursors.length));
    for (const cursor of this.cursors) cursor.lookAhead(this.scan.order ? Math.min(this.step, most) : most);
    this.step *= 4;
    const safe = this.safeKey();
    const entries: number[] = [];
    let sources = 0;
    for (const cursor of this.cursors) {
      const { ahead, source } = cursor;
      const count = safe
        ? firstFailing(0, ahead.length, (i) => this.compare(cursor, ahead[i], safe) <= 0)
        : ahead.length;
      for (const entry of ahead.splice(0, count)) entries.push(source.firstRow + entry);
      if (count > 0) sources++;
      if (ahead.length === 0 && !cursor.hasMore) cursor.keys.release();
    }
    this.cursors = this.cursors.filter(({ ahead, hasMore }) => ahead.length > 0 || hasMore);
    return sources > 1 ? this.merged(Float64Array.from(entries)) : Float64Array.from(entries);
  }

  private merged(entries: Float64Array): Float64Array {
    const { parts, index, order } = this.scan;
    const keys = this.scan.keys.slice(0, order?.length);
    const isBackward = order?.isBackward ?? false;
    const columnIds = keys.map(({ expression }, i) => (index || expression.kind !== "column" ? i : expression.id));
    const stored = parts.map((part) => ({ ...part, constants: [] }));
    const keyTypes = keys.map(({ expression }) => expression.type);
    const vectors = fetchRows({ parts: stored, columnIds }, keyTypes, entries, this.memory, index?.id);
    const by = vectors.map((vector, i) => ({
      vector,
      descending: keys[i].descending !== isBackward,
      nullsFirst: isBackward,
    }));
    const first = sortRows(by, entries.length, this.memory.output()) >>> 2;
    return entries.map((_, i) => entries[arena.u32[first + i]]);
  }

  private rowIdsOf(entries: Float64Array, index: number): Float64Array {
    const { parts } = this.scan;
    const [positions] = fetchRows({ parts, columnIds: [POSITION_COLUMN] }, [types.UInt32], entries, this.memory, index);
    const positionOf = valueReader(positions);
    return entries.map((entry, i) => parts[partHolding(parts, entry)].firstRow + (positionOf(i) as number));
  }

  private rowsOf(entries: Float64Array): EagerBlock {
    const { scan, memory } = this;
    const { parts, index } = scan;
    const columnTypes = this.context.columns.map(({ type }) => type);
    const hasDeleted = parts.some(({ deleted }) => deleted.count > 0);
    const rowIds = index && (hasDeleted || !index.positions) ? this.rowIdsOf(entries, index.id) : entries;
    const isLive = (_: number, i: number): boolean => {
      const { deleted, firstRow } = parts[partHolding(parts, rowIds[i])];
      return !hasRow(deleted, rowIds[i] - firstRow);
    };
    const wanted = index?.positions ? entries : rowIds;
    const live = hasDeleted ? wanted.filter(isLive) : wanted;
    const columns = index?.positions
      ? fetchRows({ parts, columnIds: index.positions }, columnTypes, live, memory, index.id)
      : fetchRows(scan, columnTypes, live, memory);
    return { rows: live.length, columns, granules: this.visit(live) };
  }

  /** The number of granules that these rows are the first to be read from. */
  private visit(rowIds: Float64Array): number {
    const { visited, scan } = this;
    const before = visited.size;
    let [start, end] = [0, 0];
    for (const id of rowIds) {
      if (id >= start && id < end) continue;
      const { firstRow, handle } = scan.parts[partHolding(scan.parts, id)];
      const { granularity } = Part.open(handle).footer;
      start = id - ((id - firstRow) % granularity);
      end = Math.min(start + granularity, firstRow + handle.rows);
      visited.add(start);
    }
    return visited.size - before;
  }

  close(): void {
    for (const { keys } of this.cursors) keys.release();
  }
}
