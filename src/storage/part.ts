import { crc32 } from "node:zlib";
import { type Address, bytesAt } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { fail } from "../common/errors.js";
import { chargeBytes } from "../common/meter.js";
import type { Value } from "../types/value.js";
import { ByteReader } from "./encodings/bytes.js";
import { type FileSystemDescriptor, openFileSystem } from "./file-system.js";
import { fromJson } from "./json.js";
import {
  type ColumnFooter,
  type ColumnIndex,
  chunkRowsFor,
  chunkSection,
  decodeTrailer,
  type IndexFooter,
  newColumnIndex,
  PART_FORMAT_VERSION,
  PART_MAGIC,
  type PartFooter,
  type PrimaryIndex,
  type RowsFooter,
  type Section,
  TRAILER_BYTES,
} from "./part-format.js";

/** A part's bytes: a file, or an allocation in the arena. With a `handle`, the process keeps the file open. */
export type PartLocation = Readonly<
  { bytes: number } & ({ files: FileSystemDescriptor; name: string; handle?: number } | { address: Address })
>;

/** Plain data from which any thread opens a part. `id` is its key in the column cache, unique in the process. */
export type PartHandle = Readonly<{ id: number; location: PartLocation; rows: number }>;

let lastCacheId = 0;

/** Only for the caller's thread, which gives out all ids. */
export const newCacheId = (): number => ++lastCacheId;

export function newPartHandle({ location, rows }: Omit<PartHandle, "id">): PartHandle {
  return { id: newCacheId(), location, rows };
}

/** `slot` is the first of a column's keys in the cache. */
type PlacedColumn = Readonly<{ column: ColumnFooter; slot: number }>;

const chunksIn = ({ rows, granularity }: RowsFooter): number => Math.ceil(rows / chunkRowsFor(granularity));

/** A column has a key in the cache for each chunk and stripe, one for its dictionary and one for each page of that. */
const slotsOf = (column: ColumnFooter, footer: RowsFooter): number =>
  2 * chunksIn(footer) + 1 + (column.dictionary?.length ?? 0);

const allSlotsOf = (footer: RowsFooter | undefined): number =>
  footer?.columns.reduce((sum, column) => sum + slotsOf(column, footer), 0) ?? 0;

const MOST_PARTS_KEPT_OPEN = 4096;
const opened = new Map<number, Part>();

/** Reads a part's sections and checks them. Its metadata is read on first use, and then kept by each thread. */
export class Part {
  private loadedFooter: PartFooter | undefined;
  private loadedPrimaryIndex: PrimaryIndex | undefined;
  private placedColumns: Map<number, PlacedColumn> | undefined;
  private readonly indexes = new Map<number, ColumnIndex>();
  private readonly samples = new Map<number, readonly Value[]>();
  private readonly sortedIndexes = new Map<number, Part>();
  private readonly skipIndexes = new Map<Section, Uint8Array>();

  private constructor(
    readonly handle: PartHandle,
    private readonly firstSlot = 0,
  ) {}

  static open(handle: PartHandle): Part {
    let part = opened.get(handle.id);
    if (!part) {
      if (opened.size >= MOST_PARTS_KEPT_OPEN) opened.clear();
      part = new Part(handle);
      opened.set(handle.id, part);
    }
    return part;
  }

  /** A part that has read nothing yet, so that it sees what is on the disk now. */
  static openAfresh(handle: PartHandle): Part {
    return new Part(handle);
  }

  /** Drops this thread's metadata of a part that is gone. */
  static forget(id: number): void {
    opened.delete(id);
  }

  get rows(): number {
    return this.handle.rows;
  }

  get granules(): number {
    return Math.ceil(this.rows / this.footer.granularity);
  }

  get footer(): PartFooter {
    this.loadedFooter ??= this.readFooter();
    return this.loadedFooter;
  }

  get primaryIndex(): PrimaryIndex {
    this.loadedPrimaryIndex ??= this.readJson<PrimaryIndex>(this.footer.primaryIndex, "its primary index");
    return this.loadedPrimaryIndex;
  }

  private get columns(): Map<number, PlacedColumn> {
    if (!this.placedColumns) {
      const { footer } = this;
      let slot = this.firstSlot;
      this.placedColumns = new Map();
      for (const column of footer.columns) {
        this.placedColumns.set(column.id, { column, slot });
        slot += slotsOf(column, footer);
      }
    }
    return this.placedColumns;
  }

  /** It lacks the columns that were added to its table after it was written. */
  has(columnId: number): boolean {
    return this.columns.has(columnId);
  }

  placed(id: number): PlacedColumn {
    return this.columns.get(id) ?? this.failAsDamaged("it lacks one of the table's columns");
  }

  sample(id: number): readonly Value[] | undefined {
    const section = this.column(id).sample;
    if (section && !this.samples.has(id)) this.samples.set(id, this.readJson(section, "a column's sample"));
    return this.samples.get(id);
  }

  column(id: number): ColumnFooter {
    return this.placed(id).column;
  }

  private indexFooter(id: number): IndexFooter {
    return this.footer.indexes?.find((index) => index.id === id) ?? this.failAsDamaged("it lacks one of the indexes");
  }

  /** The entries of a sorted index, which are read as the rows of a part are. */
  sortedIndex(id: number): Part {
    let entries = this.sortedIndexes.get(id);
    if (!entries) {
      const { footer } = this;
      const index = this.indexFooter(id);
      const earlier = footer.indexes?.slice(0, footer.indexes.indexOf(index)) ?? [];
      entries = new Part(
        this.handle,
        earlier.reduce((sum, { rows }) => sum + allSlotsOf(rows), allSlotsOf(footer)),
      );
      entries.loadedFooter = index.rows;
      this.sortedIndexes.set(id, entries);
    }
    return entries;
  }

  /** What a skip index holds for one of its keys. */
  skipIndex(id: number, key: number): Uint8Array {
    const section = this.indexFooter(id).sections?.[key] ?? this.failAsDamaged("it lacks one of the indexes");
    let bytes = this.skipIndexes.get(section);
    if (!bytes) {
      bytes = new Uint8Array(section.bytes);
      this.readChecked(section, bytes, "a skip index");
      this.skipIndexes.set(section, bytes);
    }
    return bytes;
  }

  columnIndex(id: number): ColumnIndex {
    let index = this.indexes.get(id);
    if (!index) {
      index = newColumnIndex(this.rows, this.footer.granularity);
      this.readChecked(this.column(id).index, index.bytes, "a column's index");
      this.indexes.set(id, index);
    }
    return index;
  }

  /** The bytes of a section, which last as long as `scratch`. */
  read(section: Section, scratch: Region): ByteReader {
    const { location } = this.handle;
    // Memory is not checked: it has never left the process.
    if ("address" in location) return new ByteReader(location.address + section.offset);
    const address = scratch.allocate(section.bytes);
    this.readChecked(section, bytesAt(address, section.bytes), "its data");
    return new ByteReader(address);
  }

  /** Checks every section against its checksum, a step at a time. */
  *verify(): Generator<void, void> {
    const { columns, primaryIndex, indexes = [] } = this.footer;
    const sections = [primaryIndex, ...indexes.flatMap((index) => index.sections ?? [])];
    for (const { id, index, sample, dictionary = [] } of columns) {
      if (sample) sections.push(sample);
      sections.push(index, ...dictionary.map(({ section }) => section));
      for (let chunk = 0; chunk < chunksIn(this.footer); chunk++)
        sections.push(chunkSection(this.columnIndex(id), chunk));
    }
    for (const section of sections) yield this.readChecked(section, Buffer.allocUnsafe(section.bytes), "its data");
    for (const { id, rows } of indexes) if (rows) yield* this.sortedIndex(id).verify();
  }

  private get description(): string {
    const { location } = this.handle;
    return "name" in location ? `Part ${location.name} in ${location.files.path}` : "A part in memory";
  }

  private failAsDamaged(cause: string): never {
    fail("CORRUPTED_DATA", `${this.description} is damaged: ${cause}`);
  }

  /** Bytes of the file as they are, unchecked. */
  readInto(into: Uint8Array, offset: number): void {
    const { location } = this.handle;
    if ("address" in location) {
      into.set(bytesAt(location.address + offset, into.length));
      return;
    }
    const [files, { name, handle }] = [openFileSystem(location.files), location];
    const file = handle === undefined ? files.open(name, "read") : files.borrow(name, handle);
    try {
      if (file.read(into, offset) < into.length) this.failAsDamaged("its file has been cut short");
    } finally {
      file.close();
    }
  }

  private readChecked({ offset, checksum }: Section, into: Uint8Array, what: string): void {
    this.readInto(into, offset);
    chargeBytes("diskReadBytes", into.length);
    if (crc32(into) !== checksum) {
      fail(
        "CHECKSUM_DOESNT_MATCH",
        `${this.description} is damaged: the checksum of ${what} at byte ${offset} is wrong`,
      );
    }
  }

  private readJson<T>(section: Section, what: string): T {
    const bytes = Buffer.allocUnsafe(section.bytes);
    this.readChecked(section, bytes, what);
    return fromJson(bytes.toString());
  }

  private readFooter(): PartFooter {
    const end = this.handle.location.bytes - TRAILER_BYTES;
    const trailer = Buffer.allocUnsafe(TRAILER_BYTES);
    this.readInto(trailer, end);
    const { footerBytes, checksum, version, magic } = decodeTrailer(trailer);
    if (magic !== PART_MAGIC || footerBytes > end) this.failAsDamaged("it does not end as a part does");
    if (version !== PART_FORMAT_VERSION) {
      const message = `${this.description} has format version ${version}, but this Glasshouse reads ${PART_FORMAT_VERSION}`;
      fail("UNKNOWN_FORMAT_VERSION", message, { hint: "upgrade Glasshouse" });
    }
    const footer = this.readJson<PartFooter>({ offset: end - footerBytes, bytes: footerBytes, checksum }, "its footer");
    return footer.rows === this.rows ? footer : this.failAsDamaged("it is not the part that the manifest names");
  }
}
