import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { fail, GlasshouseError } from "../../common/errors.js";

export type ByteRange = Readonly<{ offset: number; length: number }>;

/** Bytes that any thread can read at any offset. It is plain data. `name` is what errors call it. */
export type Source = Readonly<
  { name: string; size: number } & (
    | { path: string }
    | { bytes: Uint8Array }
    // In a file that is open already, from `start` on. With `arrivals` only some of the bytes are there: see `ranges.ts`.
    | { descriptor: number; start: number; arrivals?: Int32Array }
  )
>;

/** What the system said, without the path that Node adds, which a server's users are not to see. */
export const reasonOf = (cause: unknown): string => (cause as Error).message.replace(/, \w+( '.*)?$/s, "");

export function failToOpen(path: string, cause: unknown): never {
  const { code } = cause as NodeJS.ErrnoException;
  if (code === "ENOENT") fail("FILE_DOESNT_EXIST", `File ${path} does not exist`, { cause });
  fail("CANNOT_OPEN_FILE", `Cannot open ${path}: ${reasonOf(cause)}`, { cause });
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
    if (!(Number.isInteger(offset) && offset >= 0 && offset + into.length <= source.size)) cutShort();
    if ("bytes" in source) {
      into.set(source.bytes.subarray(offset, offset + into.length));
      return;
    }
    try {
      const { descriptor, start } = "path" in source ? { descriptor: this.open(source.path), start: 0 } : source;
      for (let done = 0; done < into.length; ) {
        const length = Math.min(into.length - done, LARGEST_READ);
        done += readSync(descriptor, into, done, length, start + offset + done) || cutShort();
      }
    } catch (cause) {
      if (cause instanceof GlasshouseError) throw cause;
      failToOpen(source.name, cause);
    }
  }

  private open(path: string): number {
    this.descriptor ??= openSync(path, "r");
    return this.descriptor;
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

const CHUNK_BYTES = 2 ** 18;

/** The bytes in order, with a turn of the event loop between chunks. */
export async function* chunksOf(source: Source): AsyncIterable<Buffer> {
  for (let offset = 0; offset < source.size; offset += CHUNK_BYTES) {
    yield readSource(source, offset, CHUNK_BYTES);
    await nextTurn();
  }
}
