import { crc32 } from "node:zlib";
import { asGlasshouseError, fail } from "../common/errors.js";
import type { File, FileSystem } from "./file-system.js";
import { fromJson, toJson } from "./json.js";

const NAME = "manifest";
const NEXT_NAME = "manifest.next";
export const MANIFEST_NAMES = [NAME, NEXT_NAME] as const;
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

/** Closing appends this, so that damage to the last commit cannot pass for a torn write. */
const SEAL = encodeLine([]);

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
    // It is shorter if the writer has taken back a commit that it could not sync.
    if (!this.file || !this.files.isNamed(this.file, NAME) || this.file.size() < this.size) {
      this.close();
      this.file = this.files.open(NAME, "read");
      this.size = this.linesRead = 0;
    }
    const anew = this.size === 0;
    const bytes = Buffer.allocUnsafe(Math.max(0, this.file.size() - this.size));
    const lines = splitLines(bytes.subarray(0, this.file.read(bytes, this.size)));
    if (anew) this.checkHeader(lines[0]);
    // Only the last append can have been torn, and never the checkpoint, which was synced before it got its name.
    // A seal counts even if it has run into the line before it.
    const isSealed = ({ end }: Line): boolean => SEAL.equals(bytes.subarray(end - SEAL.length, end));
    const count = Math.max(anew ? 2 : 0, lines.findLastIndex((line) => line.intact || isSealed(line)) + 1);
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
  private isSealed = true;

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
    const file = await this.fileToAppendTo();
    const line = encodeLine(records);
    let isWritten = false;
    try {
      file.write(line, this.size);
      isWritten = true;
      await file.sync();
    } catch (error) {
      await this.takeBack(file, isWritten);
      if (!this.isInDoubt) throw error;
      const { codeName, message } = asGlasshouseError(error);
      fail(codeName, `${message}. The statement may have been committed`, {
        hint: "it is undone by the next commit that succeeds, or by closing the database, but a crash may bring it back",
        cause: error,
      });
    }
    this.size += line.length;
    this.isSealed = records.length === 0;
  }

  private async fileToAppendTo(): Promise<File> {
    if (this.file && this.size <= Math.max(LEAST_BYTES_TO_CHECKPOINT, 2 * this.checkpointSize)) return this.file;
    try {
      return await this.checkpoint();
    } catch (error) {
      // A disk too full for a new manifest may still take the short line that drops a table.
      if (this.file) return this.file;
      throw error;
    }
  }

  /** After a failed sync the file cannot be trusted, so the next append starts a new one. */
  private async takeBack(file: File, isWritten: boolean): Promise<void> {
    try {
      file.truncate(this.size);
      await file.sync();
      if (!isWritten) return;
    } catch {
      this.isInDoubt = isWritten;
    }
    this.closeFile();
  }

  private closeFile(): void {
    const { file } = this;
    this.file = undefined;
    file?.close();
  }

  private async checkpoint(): Promise<File> {
    const { files } = this;
    const header: Header = { format: FORMAT, version: FORMAT_VERSION };
    const bytes = Buffer.concat([encodeLine(header), encodeLine(this.describeState())]);
    const file = files.open(NEXT_NAME, "create");
    try {
      file.write(bytes, 0);
      await file.sync();
    } catch (error) {
      file.close();
      files.remove(NEXT_NAME);
      throw error;
    }
    file.close();
    this.closeFile();
    files.rename(NEXT_NAME, NAME);
    await files.syncNames();
    this.isInDoubt = false;
    this.size = this.checkpointSize = bytes.length;
    this.file = files.open(NAME, "write");
    return this.file;
  }

  async close(): Promise<void> {
    // Nothing that was acknowledged is lost if this fails.
    if (this.isInDoubt || !this.isSealed) await this.append([]).catch(() => {});
    this.closeFile();
  }
}
