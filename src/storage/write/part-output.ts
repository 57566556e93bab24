import { crc32 } from "node:zlib";
import { allocate, type Owner } from "../../columns/allocator.js";
import { bytesAt } from "../../columns/arena.js";
import { type Region, SLACK } from "../../columns/region.js";
import { copyBytes } from "../../kernels/memory.js";
import { ByteWriter } from "../encodings/bytes.js";
import { type File, type FileSystemDescriptor, openFileSystem } from "../file-system.js";
import { toJson } from "../json.js";
import type { PartLocation } from "../part.js";
import { encodeTrailer, type PartFooter, type Section } from "../part-format.js";

/** Where a new part goes: to a file of that name, or into memory that `owner` holds. */
export type PartDestination = Readonly<{ files: FileSystemDescriptor; name: string } | { owner: Owner }>;

const BYTES_TO_A_WRITE = 1 << 20;

/** The bytes of a part, as they are made. A file is not synced here, but when it is committed. */
export class PartOutput {
  private readonly buffer: ByteWriter;
  private readonly file: File | undefined;
  private written = 0;

  constructor(
    private readonly destination: PartDestination,
    region: Region,
  ) {
    this.buffer = new ByteWriter(region);
    this.file = "files" in destination ? openFileSystem(destination.files).open(destination.name, "create") : undefined;
  }

  section(fill: (out: ByteWriter) => void): Section {
    const { buffer } = this;
    const start = buffer.length;
    fill(buffer);
    const bytes = buffer.length - start;
    const section = { offset: this.written + start, bytes, checksum: crc32(bytesAt(buffer.start + start, bytes)) };
    if (buffer.length >= BYTES_TO_A_WRITE) this.flush();
    return section;
  }

  private flush(): void {
    if (!this.file) return;
    this.file.write(bytesAt(this.buffer.start, this.buffer.length), this.written);
    this.written += this.buffer.length;
    this.buffer.length = 0;
  }

  finish(footer: PartFooter): PartLocation {
    const { buffer, destination } = this;
    const json = Buffer.from(toJson(footer));
    buffer.bytes(json);
    buffer.bytes(encodeTrailer(json));
    const bytes = this.written + buffer.length;
    this.flush();
    if ("files" in destination) return { ...destination, bytes };
    const address = allocate(destination.owner, bytes + SLACK);
    copyBytes(address, buffer.start, bytes);
    return { address, bytes };
  }

  close(): void {
    this.file?.close();
  }
}
