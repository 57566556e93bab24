import { type Address, arena, bytesAt, NONE, uniqueId } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { type Dictionary, dictionaryVector, makeVector, skipRows, type Vector } from "../../../columns/vector.js";
import { ColumnBuilder } from "../../../kernels/column-builder.js";
import { allocateZeroed, copyBytes } from "../../../kernels/memory.js";
import { layoutOf } from "../../../types/layout.js";
import { expect } from "../../binary/damage.js";
import type { Extent } from "../../compression/lz77.js";
import type { SourceReader } from "../source.js";
import { allocateValues, decodeRuns, markNulls, spreadValues } from "./encodings.js";
import { type Page, PageReader } from "./pages.js";
import type { Chunk, Leaf } from "./plan.js";
import { decodeValues } from "./values.js";

const DICTIONARY_ENCODINGS = [2, 8];

/** A page's entries. The vector has a row for each, and is NULL where the leaf or something around it is missing. */
export type DecodedPage = Readonly<{ entries: number; vector: Vector; definitions: Address; repetitions: Address }>;

export type LeafRegions = Readonly<{ chunk: Region; page: Region; block: Region; scratch: Region }>;

const bitsFor = (most: number): number => 32 - Math.clz32(most);

/** Whether the levels are one run of `level`, as they are in every page that has no NULL. */
function isOneRun({ start, end }: Extent, entries: number, level: number): boolean {
  const bytes = bytesAt(start, end - start);
  let header = 0;
  for (let i = bytes.length - 2; i >= 0; i--) header = header * 128 + (bytes[i] & 0x7f);
  const isVarint = bytes.length <= 6 && bytes.subarray(0, -2).every((byte) => byte >= 0x80);
  return isVarint && header === 2 * entries && bytes[bytes.length - 1] === level;
}

/** Reads one column chunk, a page or some rows at a time. */
export class LeafReader {
  private readonly pages: PageReader;
  private dictionary: Dictionary | undefined;
  private current: Vector | undefined;
  private leftInPage = 0;
  private leftInChunk: number;

  constructor(
    reader: SourceReader,
    private readonly leaf: Leaf,
    chunk: Chunk,
    private readonly regions: LeafRegions,
  ) {
    regions.chunk.reset();
    this.pages = new PageReader(reader, leaf, chunk, regions.scratch);
    this.leftInChunk = chunk.entries;
  }

  get hasPages(): boolean {
    return this.leftInChunk > 0;
  }

  /** It is valid until the next one is read. */
  nextPage(): DecodedPage {
    const { regions, leaf } = this;
    regions.page.reset();
    for (;;) {
      const page = this.pages.next((isDictionary) => (isDictionary ? regions.chunk : regions.page));
      const { entries } = page;
      expect(
        entries >= 0 && (page.isDictionary || entries <= this.leftInChunk),
        "a page has more values than its column",
      );
      if (!page.isDictionary) {
        this.leftInChunk -= entries;
        return this.decodePage(page);
      }
      const data = decodeValues({ input: page.values, count: entries, region: regions.chunk }, 0, leaf);
      const values = makeVector(leaf.type, data);
      this.dictionary =
        entries > 0
          ? { id: uniqueId(), size: entries, values, unique: false, sorted: false, complete: true }
          : undefined;
    }
  }

  private decodeLevels(input: Extent, entries: number, most: number): Address {
    if (most === 0) return NONE;
    const levels = allocateValues(this.regions.page, entries, 1);
    decodeRuns(input, bitsFor(most), entries, most + 1, levels, 1);
    return levels;
  }

  private decodePage(page: Page): DecodedPage {
    const { leaf } = this;
    const { page: region } = this.regions;
    const { entries } = page;
    const repetitions = this.decodeLevels(page.repetitions, entries, leaf.repeated);
    const definitions = isOneRun(page.definitions, entries, leaf.defined)
      ? NONE
      : this.decodeLevels(page.definitions, entries, leaf.defined);
    const marks = definitions && allocateValues(region, entries, 1);
    const count = marks ? markNulls(definitions, entries, leaf.defined, marks) : entries;
    const nulls = count < entries ? marks : NONE;
    const spread = (dense: Address, width: number): Address =>
      nulls ? spreadValues(dense, nulls, entries, width, region) : dense;
    const done = (vector: Vector): DecodedPage => ({ entries, vector, definitions, repetitions });
    if (count === 0 || !DICTIONARY_ENCODINGS.includes(page.encoding)) {
      const dense = decodeValues({ input: page.values, count, region }, page.encoding, leaf);
      return done(makeVector(leaf.type, spread(dense, layoutOf(leaf.type).width), { nulls }));
    }
    const { dictionary } = this;
    expect(dictionary, "a page refers to a dictionary that is missing");
    const width = dictionary.size <= 2 ** 8 ? 1 : dictionary.size <= 2 ** 16 ? 2 : 4;
    const codes = allocateValues(region, count, width);
    const { start, end } = page.values;
    decodeRuns({ start: start + 1, end }, arena.u8[start], count, dictionary.size, codes, width);
    return done(dictionaryVector(leaf.type, spread(codes, width), width, dictionary, nulls));
  }

  /** Up to `most` rows, from one page. */
  private slice(most: number): { vector: Vector; rows: number } {
    while (!this.current || this.leftInPage === 0) {
      expect(this.hasPages, "it has fewer values than the row group has rows");
      ({ vector: this.current, entries: this.leftInPage } = this.nextPage());
    }
    const [vector, rows] = [this.current, Math.min(most, this.leftInPage)];
    this.current = skipRows(vector, rows);
    this.leftInPage -= rows;
    return { vector, rows };
  }

  /** The next rows of a leaf that is not nested. They are copied only if they span pages. */
  take(wanted: number): Vector {
    const { block: region } = this.regions;
    let part = this.slice(wanted);
    if (part.rows === wanted) return part.vector;
    const { type, dictionary, width } = part.vector;
    let filled = 0;
    const builder = new ColumnBuilder(type, region);
    if (dictionary) {
      const codes = allocateValues(region, wanted, width);
      let nulls = NONE;
      for (; part.vector.dictionary === dictionary; part = this.slice(wanted - filled)) {
        copyBytes(codes + filled * width, part.vector.data, part.rows * width);
        if (part.vector.nulls) {
          nulls ||= allocateZeroed(region, wanted + 16);
          copyBytes(nulls + filled, part.vector.nulls, part.rows);
        }
        filled += part.rows;
        if (filled === wanted) return dictionaryVector(type, codes, width, dictionary, nulls);
      }
      builder.append(dictionaryVector(type, codes, width, dictionary, nulls), filled);
    }
    builder.reserve(wanted);
    for (; ; part = this.slice(wanted - builder.rows)) {
      builder.append(part.vector, part.rows);
      if (builder.rows === wanted) return builder.vector();
    }
  }
}
