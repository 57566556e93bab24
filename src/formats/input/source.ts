import { closeSync, openSync, readSync } from "node:fs";
import { stat } from "node:fs/promises";
import { fail } from "../../common/errors.js";

/** Bytes that any thread can read at any offset. It is plain data. `name` is what errors call it. */
export type Source = Readonly<{ name: string; size: number } & ({ path: string } | { bytes: Uint8Array })>;

export function failToOpen(path: string, cause: unknown): never {
  const { code, message } = cause as NodeJS.ErrnoException;
  if (code === "ENOENT") fail("FILE_DOESNT_EXIST", `File ${path} does not exist`, { cause });
  fail("CANNOT_OPEN_FILE", `Cannot open ${path}: ${message}`, { cause });
}

export async function fileSource(path: string): Promise<Source> {
  const found = await stat(path).catch((cause) => failToOpen(path, cause));
  if (!found.isFile()) fail("CANNOT_OPEN_FILE", `${path} is not a regular file`);
  return { name: path, path, size: found.size };
}

export function memorySource(name: string, given: Uint8Array): Source {
  const bytes = new Uint8Array(new SharedArrayBuffer(given.length));
  bytes.set(given);
  return { name, bytes, size: bytes.length };
}

const LARGEST_READ = 2 ** 30;

/** One thread's handle on a source. */
export class SourceReader {
  private descriptor: number | undefined;

  constructor(readonly source: Source) {}

  /** Fills all of `into`. */
  readInto(into: Uint8Array, offset: number): void {
    const { source } = this;
    const cutShort = (): never =>
      fail("CANNOT_READ_ALL_DATA", `${source.name} ends too early: it is cut off, or changed while it was read`);
    if (offset < 0 || offset + into.length > source.size) cutShort();
    if ("bytes" in source) {
      into.set(source.bytes.subarray(offset, offset + into.length));
      return;
    }
    try {
      this.descriptor ??= openSync(source.path, "r");
    } catch (cause) {
      failToOpen(source.name, cause);
    }
    for (let done = 0; done < into.length; ) {
      done +=
        readSync(this.descriptor, into, done, Math.min(into.length - done, LARGEST_READ), offset + done) || cutShort();
    }
  }

  /** Up to `length` bytes: fewer only at the end of the source. */
  read(offset: number, length: number): Buffer<ArrayBuffer> {
    const bytes = Buffer.allocUnsafeSlow(Math.max(0, Math.min(length, this.source.size - offset)));
    this.readInto(bytes, offset);
    return bytes;
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }
}

export function readSource(source: Source, offset: number, length: number): Buffer<ArrayBuffer> {
  const reader = new SourceReader(source);
  try {
    return reader.read(offset, length);
  } finally {
    reader.close();
  }
}
