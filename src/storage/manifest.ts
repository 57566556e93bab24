import { crc32 } from "node:zlib";
import { fail } from "../common/errors.js";
import { type File, type FileSystem, syncAndClose } from "./file-system.js";
import { fromJson, toJson } from "./json.js";

const NAME = "manifest";
const NEXT_NAME = "manifest.next";
const FORMAT = "glasshouse";
const FORMAT_VERSION = 1;
const LEAST_BYTES_TO_CHECKPOINT = 1 << 20;
const NEWLINE = 10;
const CHECKSUM_DIGITS = 8;

type Header = Readonly<{ format: string; version: number }>;

const checksumOf = (json: Buffer | string): string => crc32(json).toString(16).padStart(CHECKSUM_DIGITS, "0");

function encodeLine(content: unknown): Buffer {
  const json = toJson(content);
  return Buffer.from(`${checksumOf(json)} ${json}\n`);
}

type Line = Readonly<{ json: Buffer; end: number; intact: boolean }>;

function splitLines(bytes: Buffer): Line[] {
  const lines: Line[] = [];
  for (let start = 0, end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
    const json = bytes.subarray(start + CHECKSUM_DIGITS + 1, end);
    const intact = bytes.toString("latin1", start, start + CHECKSUM_DIGITS + 1) === `${checksumOf(json)} `;
    lines.push({ json, end: end + 1, intact });
  }
  return lines;
}

/** How many of a manifest's bytes are whole lines, and how many are its header and checkpoint. */
export type ManifestExtent = Readonly<{ size: number; checkpointSize: number }>;

export const hasManifest = (files: FileSystem): boolean => files.list().includes(NAME);

/** Reads a manifest, and then what its writer has added since. Close it in any case. */
export class ManifestReader<Record> implements ManifestExtent {
  size = 0;
  checkpointSize = 0;
  private file: File | undefined;
  private linesRead = 0;

  constructor(private readonly files: FileSystem) {}

  /** The records that are new since the last call. With `anew` they rebuild the whole state. */
  read(): Readonly<{ records: Record[]; anew: boolean }> {
    if (!this.file || !this.files.isNamed(this.file, NAME)) {
      this.close();
      this.file = this.files.open(NAME, "read");
      this.size = this.linesRead = 0;
    }
    const anew = this.size === 0;
    const bytes = Buffer.allocUnsafe(Math.max(0, this.file.size() - this.size));
    const lines = splitLines(bytes.subarray(0, this.file.read(bytes, this.size)));
    if (anew) this.checkHeader(lines[0]);
    // Only the last append can have been torn, and never the checkpoint, which was synced before it got its name.
    const count = Math.max(anew ? 2 : 0, lines.findLastIndex((line) => line.intact) + 1);
    for (let i = 0; i < count; i++) {
      if (!lines[i]?.intact) fail("CORRUPTED_DATA", `${this.description} is damaged at line ${this.linesRead + i + 1}`);
    }
    const records = lines.slice(Number(anew), count).flatMap((line) => fromJson<Record[]>(line.json.toString()));
    if (anew) this.checkpointSize = lines[1].end;
    this.size += lines[count - 1]?.end ?? 0;
    this.linesRead += count;
    return { records, anew };
  }

  private get description(): string {
    return `The manifest of the database in ${this.files.descriptor.path}`;
  }

  private checkHeader(line: Line | undefined): void {
    const header = line?.intact ? fromJson<Header>(line.json.toString()) : undefined;
    if (header?.format !== FORMAT) fail("CORRUPTED_DATA", `${this.description} is damaged, or is not Glasshouse's`);
    if (header.version <= FORMAT_VERSION) return;
    const versions = `has format version ${header.version}, but this Glasshouse reads up to ${FORMAT_VERSION}`;
    fail("UNKNOWN_FORMAT_VERSION", `${this.description} ${versions}`, { hint: "upgrade Glasshouse" });
  }

  close(): void {
    this.file?.close();
    this.file = undefined;
  }
}

/**
 * The log that is a database's one commit point. Each line is a checksum and JSON: first a header, then a checkpoint
 * that rebuilds the whole state, then one line for each group of commits. Calls must not overlap.
 */
export class Manifest<Record> {
  /** An append failed and could not be taken back, so its records may turn out to be committed. */
  isInDoubt = false;
  private file: File | undefined;
  private size = 0;
  private checkpointSize = 0;
  private appended = false;

  private constructor(
    private readonly files: FileSystem,
    /** Records that rebuild what has been committed so far. */
    private readonly describeState: () => readonly Record[],
  ) {}

  /** Continues after `contents`, or starts a new manifest. */
  static async open<Record>(
    files: FileSystem,
    contents: ManifestExtent | undefined,
    describeState: () => readonly Record[],
  ): Promise<Manifest<Record>> {
    const manifest = new Manifest(files, describeState);
    if (contents) await manifest.resume(contents);
    else await manifest.checkpoint();
    return manifest;
  }

  private async resume({ size, checkpointSize }: ManifestExtent): Promise<void> {
    const file = this.files.open(NAME, "write");
    try {
      if (file.size() > size) file.truncate(size);
      // A writer that was killed may have left its last line, or the manifest's name, unsynced. We now act on both.
      await Promise.all([file.sync(), this.files.syncNames()]);
    } catch (error) {
      file.close();
      throw error;
    }
    this.file = file;
    this.size = size;
    this.checkpointSize = checkpointSize;
  }

  /** Once this resolves, the records survive a power cut. They do so all together or not at all. */
  async append(records: readonly Record[]): Promise<void> {
    const isLong = this.size > Math.max(LEAST_BYTES_TO_CHECKPOINT, 2 * this.checkpointSize);
    const file = this.file && !isLong ? this.file : await this.checkpoint();
    const line = encodeLine(records);
    try {
      file.write(line, this.size);
      await file.sync();
    } catch (error) {
      await this.takeBack(file);
      throw error;
    }
    this.size += line.length;
    this.appended = true;
  }

  /** After a failed write or sync the file cannot be trusted, so the next append starts a new one. */
  private async takeBack(file: File): Promise<void> {
    this.file = undefined;
    try {
      file.truncate(this.size);
      await file.sync();
    } catch {
      this.isInDoubt = true;
    } finally {
      file.close();
    }
  }

  private async checkpoint(): Promise<File> {
    this.file?.close();
    this.file = undefined;
    const header: Header = { format: FORMAT, version: FORMAT_VERSION };
    const bytes = Buffer.concat([encodeLine(header), encodeLine(this.describeState())]);
    const file = this.files.open(NEXT_NAME, "create");
    try {
      file.write(bytes, 0);
    } finally {
      await syncAndClose(file);
    }
    this.files.rename(NEXT_NAME, NAME);
    await this.files.syncNames();
    this.isInDoubt = false;
    this.size = this.checkpointSize = bytes.length;
    this.file = this.files.open(NAME, "write");
    return this.file;
  }

  async close(): Promise<void> {
    // With an empty line after it, damage to the last commit cannot pass for a torn write. Nothing is lost without it.
    if (this.file && this.appended) await this.append([]).catch(() => {});
    this.file?.close();
    this.file = undefined;
  }
}
