import { type Address, arena, uniqueId } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { type Dictionary, dictionaryVector, makeVector, type Vector } from "../columns/vector.js";
import { type DataType, nullable, types } from "../types/data-type.js";
import { layoutOf, type Range } from "../types/layout.js";
import { type CacheEntry, contentsOf, pin, unpin } from "./column-cache.js";
import { decodeChunk, type IntegerForm, keep, narrowestForm } from "./encodings/chunk.js";
import { decodeStrings } from "./encodings/strings.js";
import type { Part } from "./part.js";
import { type ColumnFooter, chunkRowsFor, chunkSection, type DictionaryPage } from "./part-format.js";

const { u32, f64 } = arena;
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

const entriesOf = (pages: readonly DictionaryPage[]): number => pages.reduce((sum, page) => sum + page.size, 0);

function cachedFormOf({ type, dictionary, min, max }: ColumnFooter): IntegerForm | undefined {
  if (dictionary) return narrowestForm(CODES, { min: 0n, max: BigInt(entriesOf(dictionary) - 1) });
  if (layoutOf(type).kind !== "integer") return undefined;
  return narrowestForm(type, { min: BigInt((min ?? 0) as number), max: BigInt((max ?? 0) as number) });
}

/** Hands out the chunks of one column of one part, straight from the cache. What it gave last stays pinned. */
export class ColumnReader {
  readonly chunkRows: number;
  private readonly column: ColumnFooter;
  private readonly form: IntegerForm | undefined;
  /** The column's keys in the cache: one for each chunk, then the dictionary's. */
  private readonly firstSlot: number;
  private readonly dictionarySlot: number;
  private current: Readonly<{ chunk: number; entry: CacheEntry; vector: Vector }> | undefined;
  private dictionary: Readonly<{ entry: CacheEntry; dictionary: Dictionary }> | undefined;

  constructor(
    private readonly part: Part,
    columnId: number,
    /** Gives empty memory for decoding. */
    private readonly scratch: () => Region,
  ) {
    this.column = part.column(columnId);
    this.chunkRows = chunkRowsFor(part.footer.granularity);
    this.form = cachedFormOf(this.column);
    const chunks = Math.ceil(part.rows / this.chunkRows);
    this.firstSlot = part.footer.columns.indexOf(this.column) * (chunks + 1);
    this.dictionarySlot = this.firstSlot + chunks;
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

  chunk(chunk: number): Vector {
    if (this.current?.chunk === chunk) return this.current.vector;
    this.releaseChunk();
    const dictionary = this.column.dictionary && this.pinDictionary(this.column.dictionary);
    const entry = pin(this.part.handle.id, this.firstSlot + chunk, (region) => this.loadChunk(chunk, region));
    this.current = { chunk, entry, vector: this.vectorAt(contentsOf(entry), dictionary) };
    return this.current.vector;
  }

  private vectorAt(directory: Address, dictionary: Dictionary | undefined): Vector {
    const { form, column } = this;
    if (!form) return readNested(column.type, directory);
    const data = u32[directory >>> 2];
    const nulls = u32[(directory >>> 2) + 1];
    if (dictionary) return dictionaryVector(column.type, data, form.width, dictionary, nulls);
    return makeVector(column.type, data, { width: form.width, base: form.base, range: form.range, nulls });
  }

  private loadChunk(chunk: number, region: Region): Address {
    const { part, column, chunkRows } = this;
    const scratch = this.scratch();
    const input = part.read(chunkSection(part.columnIndex(column.id), chunk), scratch);
    const rows = Math.min(chunkRows, part.rows - chunk * chunkRows);
    const vector = decodeChunk(input, column.dictionary ? CODES : column.type, rows, region, scratch, this.form);
    return writeDirectory(vector, region);
  }

  private pinDictionary(pages: readonly DictionaryPage[]): Dictionary {
    if (this.dictionary) return this.dictionary.dictionary;
    const entry = pin(this.part.handle.id, this.dictionarySlot, (region) => this.loadDictionary(pages, region));
    const header = contentsOf(entry) >>> 3;
    const [id, values] = [f64[header], makeVector(types.String, f64[header + 1])];
    const dictionary = { id, size: entriesOf(pages), values, unique: true, sorted: false, complete: true };
    this.dictionary = { entry, dictionary };
    return dictionary;
  }

  /** The strings lie one after another, in the order of their codes. The id changes if they are evicted and move. */
  private loadDictionary(pages: readonly DictionaryPage[], region: Region): Address {
    const header = region.allocate(16);
    let pairs = keep(region, 8 * (entriesOf(pages) + 16));
    let text = keep(
      region,
      pages.reduce((sum, page) => sum + page.bytes, 0),
    );
    f64.set([uniqueId(), pairs], header >>> 3);
    for (const { section, size, bytes } of pages) {
      const scratch = this.scratch();
      decodeStrings(this.part.read(section, scratch), size, pairs, () => text, scratch);
      pairs += 8 * size;
      text += bytes;
    }
    return header;
  }

  private releaseChunk(): void {
    if (this.current) unpin(this.current.entry);
    this.current = undefined;
  }

  release(): void {
    this.releaseChunk();
    if (this.dictionary) unpin(this.dictionary.entry);
    this.dictionary = undefined;
  }
}
