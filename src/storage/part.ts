import { crc32 } from "node:zlib";
import { type Address, bytesAt } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { fail } from "../common/errors.js";
import { chargeBytes } from "../common/meter.js";
import { ByteReader } from "./encodings/bytes.js";
import { type FileSystemDescriptor, openFileSystem } from "./file-system.js";
import { fromJson } from "./json.js";
import {
  type ColumnFooter,
  type ColumnIndex,
  decodeTrailer,
  newColumnIndex,
  PART_FORMAT_VERSION,
  PART_MAGIC,
  type PartFooter,
  type PrimaryIndex,
  type Section,
  TRAILER_BYTES,
} from "./part-format.js";

/** A part's bytes: a file, or an allocation in the arena. */
export type PartLocation = Readonly<
  { bytes: number } & ({ files: FileSystemDescriptor; name: string } | { address: Address })
>;

/** Plain data from which any thread opens a part. `id` is its key in the column cache, unique in the process. */
export type PartHandle = Readonly<{ id: number; location: PartLocation; rows: number }>;

let lastPartId = 0;

/** Only for the caller's thread, which gives out all ids. */
export function newPartHandle({ location, rows }: Omit<PartHandle, "id">): PartHandle {
  return { id: ++lastPartId, location, rows };
}

const MOST_PARTS_KEPT_OPEN = 4096;
const opened = new Map<number, Part>();

/** Reads a part's sections and checks them. Its metadata is read on first use, and then kept by each thread. */
export class Part {
  private loadedFooter: PartFooter | undefined;
  private loadedPrimaryIndex: PrimaryIndex | undefined;
  private readonly indexes = new Map<number, ColumnIndex>();

  private constructor(readonly handle: PartHandle) {}

  static open(handle: PartHandle): Part {
    let part = opened.get(handle.id);
    if (!part) {
      if (opened.size >= MOST_PARTS_KEPT_OPEN) opened.clear();
      part = new Part(handle);
      opened.set(handle.id, part);
    }
    return part;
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

  column(id: number): ColumnFooter {
    return (
      this.footer.columns.find((column) => column.id === id) ??
      this.failAsDamaged("it lacks one of the table's columns")
    );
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

  private get description(): string {
    const { location } = this.handle;
    return "name" in location ? `Part ${location.name} in ${location.files.path}` : "A part in memory";
  }

  private failAsDamaged(cause: string): never {
    fail("CORRUPTED_DATA", `${this.description} is damaged: ${cause}`);
  }

  private readInto(into: Uint8Array, offset: number): void {
    const { location } = this.handle;
    if ("address" in location) {
      into.set(bytesAt(location.address + offset, into.length));
      return;
    }
    const file = openFileSystem(location.files).open(location.name, "read");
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
