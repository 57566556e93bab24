/**
 * A part is one immutable file: sections, then a JSON footer that says where they are, then a fixed trailer.
 * docs/storage.md describes the layout.
 */
import { crc32 } from "node:zlib";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";

export const PART_FORMAT_VERSION = 1;
/** "GLHP", as a little-endian number. */
export const PART_MAGIC = 0x50484c47;
/** The footer's length, its checksum, the format version and the magic number. */
export const TRAILER_BYTES = 16;

const USUAL_CHUNK_ROWS = 65_536;

/** A chunk is a whole number of granules of one column: the unit of encoding, checking and caching. */
export const chunkRowsFor = (granularity: number): number =>
  granularity * Math.max(1, Math.floor(USUAL_CHUNK_ROWS / granularity));

/** A stripe is this many chunks, which the cache can hold end to end, so that a long scan takes fewer steps. */
export const CHUNKS_TO_A_STRIPE = 4;

const FEWEST_SAMPLED_ROWS = 64;
export const MOST_SAMPLED_ROWS = 1024;

/** A sample adds at most a sixteenth to a part's rows, so a very small part has none. */
export const sampleSize = (rows: number): number =>
  rows >>> 4 < FEWEST_SAMPLED_ROWS ? 0 : Math.min(MOST_SAMPLED_ROWS, rows >>> 4);

export type Section = Readonly<{ offset: number; bytes: number; checksum: number }>;

/** Strings that are compressed together. `bytes` is their length before compression. */
export type DictionaryPage = Readonly<{ section: Section; size: number; bytes: number }>;

export type ColumnFooter = Readonly<{
  /** The table's id for the column, which a rename does not change. */
  id: number;
  type: DataType;
  /** Uncompressed. */
  bytes: number;
  nulls: number;
  /** Exact bounds of a column of numbers, unless it holds only NULLs. */
  min?: Value;
  max?: Value;
  distinct?: number;
  /** Each value is above the one before it, and none is NULL. */
  increasing?: true;
  /** The values of `sampleSize` rows, as JSON. */
  sample?: Section;
  /** With it, the chunks hold codes. */
  dictionary?: readonly DictionaryPage[];
  /** A `ColumnIndex`. */
  index: Section;
}>;

/** Sorted rows, stored by column: those of the part, or those of one of its sorted indexes. */
export type RowsFooter = Readonly<{
  rows: number;
  granularity: number;
  columns: readonly ColumnFooter[];
  /** The text of each element of the key by which the rows are sorted. */
  sortKey: readonly string[];
  /** A `PrimaryIndex`, as JSON. */
  primaryIndex: Section;
}>;

/** `id` is the table's for the index. A skip index has a section for each of its keys. */
export type IndexFooter = Readonly<{ id: number; rows?: RowsFooter; sections?: readonly Section[] }>;

export type PartFooter = RowsFooter & Readonly<{ indexes?: readonly IndexFooter[] }>;

/** For each element of the sort key, its value in the first row of each granule and then in the part's last row. */
export type PrimaryIndex = readonly (readonly Value[])[];

/**
 * For each granule, bounds of the `zoneKey`s of its values and the number of its NULLs. Without values, `min` is
 * above `max`. NaN bounds mean that nothing is known.
 */
export type Zones = Readonly<{ min: Float64Array; max: Float64Array; nulls: Float64Array }>;

/** `chunks` has an offset, a length and a checksum for each chunk. All four lie in `bytes`. */
export type ColumnIndex = Readonly<{ bytes: Uint8Array; chunks: Float64Array; zones: Zones; sketch: Uint8Array }>;

export const SKETCH_BITS = 10;
export const SKETCH_BYTES = 1 << SKETCH_BITS;

/** An empty index of the right size for a part, to be filled from its file or by its writer. */
export function newColumnIndex(rows: number, granularity: number): ColumnIndex {
  const chunks = Math.ceil(rows / chunkRowsFor(granularity));
  const granules = Math.ceil(rows / granularity);
  const bytes = new Uint8Array(24 * (chunks + granules) + SKETCH_BYTES);
  const zone = (i: number): Float64Array => new Float64Array(bytes.buffer, 24 * chunks + 8 * granules * i, granules);
  return {
    bytes,
    chunks: new Float64Array(bytes.buffer, 0, 3 * chunks),
    zones: { min: zone(0), max: zone(1), nulls: zone(2) },
    sketch: bytes.subarray(-SKETCH_BYTES),
  };
}

export function chunkSection({ chunks }: ColumnIndex, chunk: number): Section {
  return { offset: chunks[3 * chunk], bytes: chunks[3 * chunk + 1], checksum: chunks[3 * chunk + 2] };
}

export function encodeTrailer(footer: Uint8Array): Buffer {
  const trailer = Buffer.alloc(TRAILER_BYTES);
  const fields = [footer.length, crc32(footer), PART_FORMAT_VERSION, PART_MAGIC];
  for (const [i, field] of fields.entries()) trailer.writeUInt32LE(field, 4 * i);
  return trailer;
}

export type Trailer = Readonly<{ footerBytes: number; checksum: number; version: number; magic: number }>;

export function decodeTrailer(trailer: Buffer): Trailer {
  const [footerBytes, checksum, version, magic] = [0, 4, 8, 12].map((at) => trailer.readUInt32LE(at));
  return { footerBytes, checksum, version, magic };
}
