import { arena, NONE, uniqueId } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { type Block, changeVector, type Dictionary, makeVector, mayHoldNull, type Vector } from "../columns/vector.js";
import { type DataType, isNested, types } from "../types/data-type.js";
import { layoutOf, type Range, rangeContains, rangeOfBits, rangeUnion, type Width } from "../types/layout.js";
import { ColumnBuilder } from "./column-builder.js";
import { runKernel } from "./kernel.js";
import { fillBytes } from "./memory.js";
import { UNSIGNED } from "./numbers.js";
import { codesOf, storedOf, writePlain } from "./vectors.js";

/**
 * Holds the input of a sort or a join's build side, in two steps that both run on all lanes. Each lane copies its
 * blocks as chunks; then the chunks are placed in one vector for each column, which a selection can address.
 * Integers stay as narrow as their range allows and strings keep their dictionaries, so that gathers stay in the cache.
 */

const INT64 = rangeOfBits(64, true);
const NARROW_WIDTHS = [1, 2, 4, 8] as const;
const NARROW_SPANS = NARROW_WIDTHS.map((width) => rangeOfBits(8 * width, false).max);
/** Fewer rows are kept at their full width, so that small queries share a few kernels. */
const FEWEST_TO_NARROW = 256;

function allocateVector(type: DataType, rows: number, range: Range | undefined, nullable: boolean, region: Region) {
  const full = layoutOf(type).width;
  let width: Width = full;
  if (range && rows >= FEWEST_TO_NARROW && rangeContains(INT64, range)) {
    const span = range.max - range.min;
    width = Math.min(full, NARROW_WIDTHS[NARROW_SPANS.findIndex((most) => span <= most)]) as Width;
  }
  const needsBase = range && width < full && (range.min < 0n || range.max >> BigInt(8 * width) > 0n);
  const nulls = nullable ? region.allocateRows(rows, 1) : NONE;
  return makeVector(type, region.allocateRows(rows, width), { width, base: needsBase ? range.min : 0n, range, nulls });
}

function writeRows(source: Vector, rows: number, target: Vector, firstRow: number, addend = 0n): void {
  const { width } = target;
  const [data, nulls] = [target.data + firstRow * width, target.nulls && target.nulls + firstRow];
  if (width === layoutOf(source.type).width && addend === 0n) {
    writePlain(source, rows, data, nulls);
    return;
  }
  const writesNulls = nulls !== NONE && mayHoldNull(source);
  if (nulls && !writesNulls) fillBytes(nulls, rows);
  runKernel({
    key: `write-narrow ${width} ${writesNulls}`,
    vectors: [source],
    args: { rows, data, nulls, addend: addend - target.base },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.rows, (row) => {
        const value = input.read(row);
        const stored = value.integer.toI64().add(args.addend);
        if (width === 8) args.data.pointer("i64").set(row, stored);
        else args.data.pointer(UNSIGNED[width as 1 | 2 | 4]).set(row, stored.toI32());
        if (writesNulls) args.nulls.add(row).store("u8", value.isNull);
      }),
  });
}

/** The exact bounds of some integers, those under NULLs included; or the known ones where that would not pay. */
function measureRange(vector: Vector, rows: number, region: Region): Range | undefined {
  const layout = layoutOf(vector.type);
  const known = storedOf(vector).range;
  if (layout.kind !== "integer" || (layout.width === 16 && !(known && rangeContains(INT64, known)))) return known;
  const signed = layout.signed || layout.width === 16;
  const bounds = region.allocate(16);
  runKernel({
    key: "range-of-stored-rows",
    vectors: [vector],
    args: { rows, bounds },
    emit(fn, args, [input]) {
      const first = input.read(fn.i32(0)).integer.toI64();
      const [min, max] = [fn.variable(first), fn.variable(first)];
      fn.forEachRow(args.rows, (row) => {
        const value = input.read(row).integer.toI64();
        min.set(signed ? min.get().min(value) : min.get().minU(value));
        max.set(signed ? max.get().max(value) : max.get().maxU(value));
      });
      args.bounds.store("i64", min.get());
      args.bounds.store("i64", max.get(), 8);
    },
  });
  const view = signed ? arena.i64 : arena.u64;
  return { min: view[bounds >>> 3], max: view[(bounds >>> 3) + 1] };
}

function copyDeeply(vector: Vector, rows: number, region: Region): Vector {
  const builder = new ColumnBuilder(vector.type, region);
  builder.append(vector, rows);
  return builder.vector();
}

/** One lane's chunks. Once they are placed, only `heap` must last. The columns at `keys` get exact ranges. */
export class ChunkCollector {
  readonly chunks: Block[] = [];
  rows = 0;
  private readonly copied = new Map<number, Dictionary>();
  /** How many rows have used each dictionary that is not copied yet. */
  private readonly uses = new Map<number, number>();

  constructor(
    private readonly region: Region,
    private readonly heap: Region,
    private readonly keys: readonly number[] = [],
  ) {}

  add({ rows, columns }: Block): void {
    if (rows === 0) return;
    this.chunks.push({ rows, columns: columns.map((vector, i) => this.copy(vector, rows, this.keys.includes(i))) });
    this.rows += rows;
  }

  private copy(vector: Vector, rows: number, isKey: boolean): Vector {
    const { region } = this;
    const { kind } = layoutOf(vector.type);
    if (kind === "integer" || kind === "float") {
      const range = isKey ? measureRange(vector, rows, region) : storedOf(vector).range;
      const copy = allocateVector(vector.type, rows, range, mayHoldNull(vector), region);
      writeRows(vector, rows, copy, 0);
      return copy;
    }
    const dictionary = kind === "string" && vector.dictionary && this.keep(vector.dictionary, rows);
    if (!dictionary) return copyDeeply(vector, rows, this.heap);
    const [data, nulls] = [region.allocateRows(rows, vector.width), vector.nulls && region.allocateRows(rows, 1)];
    writePlain(codesOf(vector), rows, data, nulls);
    return changeVector(vector, { data, nulls, selection: NONE, dictionary });
  }

  /** A dictionary is copied once it has served as many rows as it has entries. */
  private keep(dictionary: Dictionary, rows: number): Dictionary | undefined {
    const { id, size, complete, values } = dictionary;
    if (!complete || this.copied.has(id)) return this.copied.get(id);
    const uses = (this.uses.get(id) ?? 0) + rows;
    this.uses.set(id, uses);
    if (uses >= size) this.copied.set(id, { ...dictionary, values: copyDeeply(values, size, this.heap) });
    return this.copied.get(id);
  }
}

/** Where chunks go. It is plain data; `block` is valid once every chunk has been placed. */
export type Placement = Readonly<{
  block: Block;
  chunks: readonly Block[];
  firstRows: readonly number[];
  /** For a column that stays dictionary-coded: where each chunk's entries start, and whether it is to write them. */
  entries: readonly (readonly EntryPlace[] | undefined)[];
}>;
type EntryPlace = Readonly<{ first: number; writes: boolean }>;

export function rangeOfChunks(chunks: readonly Block[], column: number): Range | undefined {
  const ranges = chunks.map(({ columns }) => columns[column].range);
  return ranges.length > 0 ? ranges.reduce((a, b) => a && b && rangeUnion(a, b)) : undefined;
}

/** The chunks' dictionaries end to end. A chunk without one adds an entry for each of its rows. */
function joinDictionaries(type: DataType, chunks: readonly Block[], column: number, rows: number, region: Region) {
  const starts = new Map<number, number>();
  let size = 0;
  const places = chunks.map((chunk): EntryPlace => {
    const { dictionary } = chunk.columns[column];
    const known = dictionary && starts.get(dictionary.id);
    if (known !== undefined) return { first: known, writes: false };
    const first = size;
    if (dictionary) starts.set(dictionary.id, first);
    size += dictionary?.size ?? chunk.rows;
    return { first, writes: true };
  });
  const sources = chunks.map(({ columns }) => columns[column]);
  const nullEntries = sources.some((source) => storedOf(source).nulls);
  const values = allocateVector(type, size, undefined, nullEntries, region);
  const only = sources.every((source) => source.dictionary) && starts.size === 1 ? sources[0].dictionary : undefined;
  const dictionary = { id: uniqueId(), size, unique: false, sorted: false, complete: true, ...only, values };
  const nullCodes = sources.some((source) => source.dictionary && source.nulls);
  const codes = allocateVector(types.UInt32, rows, { min: 0n, max: BigInt(size - 1) }, nullCodes, region);
  return { vector: changeVector(codes, { type, encoding: "dictionary", range: undefined, dictionary }), places };
}

/** Allocates the whole columns for the first `types.length` of the chunks'. Nested ones are filled in at once. */
export function planPlacement(columnTypes: readonly DataType[], chunks: readonly Block[], region: Region): Placement {
  let rows = 0;
  const firstRows = chunks.map((chunk) => {
    rows += chunk.rows;
    return rows - chunk.rows;
  });
  const entries: (EntryPlace[] | undefined)[] = [];
  const columns = columnTypes.map((type, column) => {
    if (isNested(type)) {
      const builder = new ColumnBuilder(type, region);
      for (const chunk of chunks) builder.append(chunk.columns[column], chunk.rows);
      return builder.vector();
    }
    const coded = chunks.reduce((sum, chunk) => sum + (chunk.columns[column].dictionary ? chunk.rows : 0), 0);
    if (2 * coded > rows) {
      const { vector, places } = joinDictionaries(type, chunks, column, rows, region);
      entries[column] = places;
      return vector;
    }
    const nullable = chunks.some((chunk) => mayHoldNull(chunk.columns[column]));
    return allocateVector(type, rows, rangeOfChunks(chunks, column), nullable, region);
  });
  return { block: { rows, columns }, chunks, firstRows, entries };
}

function numberEntries({ data, width, nulls }: Vector, firstRow: number, rows: number, first: number): void {
  if (nulls) fillBytes(nulls + firstRow, rows);
  runKernel({
    key: `number-entries ${width}`,
    args: { codes: data + firstRow * width, rows, first },
    emit(fn, args) {
      const codes = args.codes.pointer(UNSIGNED[width as 1 | 2 | 4]);
      fn.forEachRow(args.rows, (row) => codes.set(row, row.add(args.first)));
    },
  });
}

/** Any thread may place any chunk. Strings go on pointing into the collector's heap. */
export function placeChunk({ block, chunks, firstRows, entries }: Placement, index: number): void {
  const [{ rows, columns }, firstRow] = [chunks[index], firstRows[index]];
  block.columns.forEach((target, column) => {
    const [source, place] = [columns[column], entries[column]?.[index]];
    if (!place) {
      if (!isNested(target.type)) writeRows(source, rows, target, firstRow);
      return;
    }
    if (place.writes) writeRows(storedOf(source), source.dictionary?.size ?? rows, storedOf(target), place.first);
    if (source.dictionary) writeRows(codesOf(source), rows, target, firstRow, BigInt(place.first));
    else numberEntries(target, firstRow, rows, place.first);
  });
}
