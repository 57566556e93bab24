import { type Address, arena, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { valueReader } from "../columns/values.js";
import { changeVector, makeVector, skipRows, type Vector } from "../columns/vector.js";
import { type DataType, nullable, types } from "../types/data-type.js";
import { layoutOf, type Range } from "../types/layout.js";
import type { Value } from "../types/value.js";
import { type CacheEntry, contentsOf, discard, pin, pinIfCached, unpin } from "./column-cache.js";
import { DictionaryReader } from "./dictionary-reader.js";
import { decodeChunk, decodeStripe, type IntegerForm, narrowestForm } from "./encodings/chunk.js";
import type { Part } from "./part.js";
import { CHUNKS_TO_A_STRIPE, type ColumnFooter, chunkRowsFor, chunkSection } from "./part-format.js";

const { u32 } = arena;
const CODES = nullable(types.UInt32);

/** A cached chunk is a directory: the addresses of the data and the NULLs of its vector, then of each child's. */
function writeDirectory(vector: Vector, region: Region): Address {
  const addresses = (each: Vector): number[] => [each.data, each.nulls, ...each.children.flatMap(addresses)];
  const words = addresses(vector);
  const directory = region.allocate(4 * words.length);
  u32.set(words, directory >>> 2);
  return directory;
}

function readNested(type: DataType, directory: Address): Vector {
  let word = directory >>> 2;
  const read = (each: DataType): Vector => {
    const layout = layoutOf(each);
    const [data, nulls] = [u32[word++], u32[word++]];
    return makeVector(each, data, { nulls, children: "children" in layout ? layout.children.map(read) : undefined });
  };
  return read(type);
}

function cachedFormOf(
  { type, min, max }: ColumnFooter,
  dictionary: DictionaryReader | undefined,
): IntegerForm | undefined {
  if (dictionary) return narrowestForm(CODES, { min: 0n, max: BigInt(dictionary.size - 1) });
  if (layoutOf(type).kind !== "integer") return undefined;
  return narrowestForm(type, { min: BigInt((min ?? 0) as number), max: BigInt((max ?? 0) as number) });
}

/** Memory that a reader needs only on a miss. `scratch` is emptied by each call; `output` lasts as the rows must. */
export type ReaderMemory = Readonly<{ scratch(): Region; output(): Region }>;

/** Opens its regions on first use, as a warm scan never needs them. */
export class LazyMemory implements ReaderMemory {
  private scratchRegion: Region | undefined;
  private outputRegion: Region | undefined;

  constructor(private readonly source: Readonly<{ openRegion(): Region }>) {}

  readonly scratch = (): Region => {
    this.scratchRegion ??= this.source.openRegion();
    this.scratchRegion.reset();
    return this.scratchRegion;
  };

  output(): Region {
    this.outputRegion ??= this.source.openRegion();
    return this.outputRegion;
  }

  startBlock(): void {
    this.outputRegion?.reset();
  }
}

type Held = Readonly<{ start: number; end: number; entry: CacheEntry; vector: Vector }>;

/** Hands out the rows of one column of one part, straight from the cache. The chunk that it read last stays pinned. */
export class ColumnReader {
  readonly chunkRows: number;
  private readonly column: ColumnFooter;
  private readonly dictionary: DictionaryReader | undefined;
  private readonly form: IntegerForm | undefined;
  private readonly chunks: number;
  private readonly firstSlot: number;
  private current: Held | undefined;
  private values: Readonly<{ start: number; read(row: number): Value }> | undefined;

  constructor(
    private readonly part: Part,
    columnId: number,
    private readonly memory: ReaderMemory,
  ) {
    const { column, slot } = part.placed(columnId);
    this.column = column;
    this.chunkRows = chunkRowsFor(part.footer.granularity);
    this.chunks = Math.ceil(part.rows / this.chunkRows);
    this.firstSlot = slot;
    this.dictionary =
      column.dictionary && new DictionaryReader(part, column.dictionary, slot + 2 * this.chunks, memory.scratch);
    this.form = cachedFormOf(column, this.dictionary);
  }

  /** Uncompressed. */
  get bytesToARow(): number {
    return this.column.bytes / this.part.rows;
  }

  /** Bounds of a column of integers over some of the part's rows, if none of them is NULL. */
  bounds(start: number, end: number): Range | undefined {
    if (this.column.dictionary || !this.form) return undefined;
    const { zones } = this.part.columnIndex(this.column.id);
    const { granularity } = this.part.footer;
    let [min, max] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    for (let granule = Math.floor(start / granularity); granule * granularity < end; granule++) {
      if (zones.nulls[granule] > 0) return undefined;
      min = Math.min(min, zones.min[granule]);
      max = Math.max(max, zones.max[granule]);
    }
    // Beyond 53 bits a zone's bounds have been rounded.
    const margin = (bound: number): bigint => BigInt(Math.floor(Math.abs(bound) * Number.EPSILON));
    return { min: BigInt(min) - margin(min), max: BigInt(max) + margin(max) };
  }

  /**
   * `rows` rows from `start` on, or at the positions from there that `selection` lists. All lie in one chunk, or in the
   * `span` rows of one stripe.
   */
  read(start: number, rows: number, selection: Address = NONE, span = selection ? 1 : rows): Vector {
    const { column } = this;
    const held = this.holding(start, span);
    const all = skipRows(held.vector, start - held.start);
    const stored = selection ? changeVector(all, { selection }) : all;
    if (!this.dictionary) return stored;
    const dictionary = this.dictionary.wholeFor(rows);
    if (!dictionary) return this.dictionary.pick(column.type, stored, rows, this.memory.output());
    const { data, width, nulls } = stored;
    return makeVector(column.type, data, { encoding: "dictionary", width, nulls, selection, dictionary });
  }

  /** One row's value, for a binary search. */
  valueAt(row: number): Value {
    const start = row - (row % this.chunkRows);
    if (this.dictionary && !this.dictionary.wholeFor(1)) return valueReader(this.read(row, 1))(0);
    if (this.values?.start !== start) {
      const read = valueReader(this.read(start, Math.min(this.chunkRows, this.part.rows - start)));
      this.values = { start, read };
    }
    return this.values.read(row - start);
  }

  /** The chunk or stripe with these rows. With a dictionary, it holds the codes. */
  private holding(start: number, rows: number): Held {
    const { current, chunkRows } = this;
    if (current && start >= current.start && start + rows <= current.end) return current;
    this.releaseChunk();
    const { id } = this.part.handle;
    const chunk = Math.floor(start / chunkRows);
    const first = chunk - (chunk % CHUNKS_TO_A_STRIPE);
    const slot = this.firstSlot + this.chunks + first;
    const stripe =
      start + rows > (chunk + 1) * chunkRows
        ? pin(id, slot, (region) => this.loadStripe(first, region))
        : pinIfCached(id, slot);
    const entry = stripe ?? pin(id, this.firstSlot + chunk, (region) => this.loadChunk(chunk, region));
    this.current = {
      start: (stripe ? first : chunk) * chunkRows,
      end: (stripe ? first + CHUNKS_TO_A_STRIPE : chunk + 1) * chunkRows,
      entry,
      vector: this.vectorAt(contentsOf(entry)),
    };
    return this.current;
  }

  private get storedType(): DataType {
    return this.dictionary ? CODES : this.column.type;
  }

  private vectorAt(directory: Address): Vector {
    const { form, storedType } = this;
    if (!form) return readNested(storedType, directory);
    const nulls = u32[(directory >>> 2) + 1];
    return makeVector(storedType, u32[directory >>> 2], {
      width: form.width,
      base: form.base,
      range: form.range,
      nulls,
    });
  }

  private openChunk(chunk: number) {
    const { part, column, chunkRows } = this;
    const scratch = this.memory.scratch();
    const input = part.read(chunkSection(part.columnIndex(column.id), chunk), scratch);
    return { input, rows: Math.min(chunkRows, part.rows - chunk * chunkRows), scratch };
  }

  private loadChunk(chunk: number, region: Region): Address {
    const { input, rows, scratch } = this.openChunk(chunk);
    return writeDirectory(decodeChunk(input, this.storedType, rows, region, scratch, this.form), region);
  }

  private loadStripe(firstChunk: number, region: Region): Address {
    const { part, chunkRows } = this;
    const open = (row: number) => {
      const chunk = firstChunk + row / chunkRows;
      discard(part.handle.id, this.firstSlot + chunk);
      return this.openChunk(chunk);
    };
    const rows = Math.min(CHUNKS_TO_A_STRIPE * chunkRows, part.rows - firstChunk * chunkRows);
    return writeDirectory(decodeStripe(open, this.storedType, rows, region, this.form), region);
  }

  private releaseChunk(): void {
    if (this.current) unpin(this.current.entry);
    this.current = this.values = undefined;
  }

  release(): void {
    this.releaseChunk();
    this.dictionary?.release();
  }
}
