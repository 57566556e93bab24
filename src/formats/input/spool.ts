import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fail } from "../../common/errors.js";
import { formatBytes } from "../../common/units.js";
import { RangeFetcher, type RangeReader } from "./ranges.js";
import { memorySource, reasonOf, type Source } from "./source.js";

const MOST_IN_MEMORY = 8 * 2 ** 20;
const WRITE_BYTES = 2 ** 20;

function failToKeep(cause: unknown): never {
  fail("NOT_ENOUGH_SPACE", `Cannot keep the input in a temporary file: ${reasonOf(cause)}`, {
    hint: "TMPDIR names the folder for it",
    cause,
  });
}

/** It has no name from the start, so that not even a crash leaves it behind. */
async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `glasshouse-input-${crypto.randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  await unlink(path);
  return file;
}

/**
 * Turns what can be read only once, in order, into sources. Lanes can then share a stream or a compressed file, and a
 * statement can start again on it. The first few megabytes are kept in memory, and the rest in one temporary file.
 */
export class Spool {
  private file: Promise<FileHandle> | undefined;
  private inMemory = 0;
  private end = 0;
  /** Streams are appended one at a time. */
  private last: Promise<unknown> = Promise.resolve();
  private readonly fetchers = new Map<Source, RangeFetcher>();

  constructor(
    private readonly mostBytes: number,
    private readonly throwIfCancelled: () => void,
  ) {}

  keep(name: string, chunks: AsyncIterable<Uint8Array>): Promise<Source> {
    return this.inTurn(() => this.append(name, chunks));
  }

  /** A source whose bytes are fetched only when `fetch` or a lane asks for them. */
  mirror(name: string, reader: RangeReader, onError: (error: unknown) => void): Promise<Source> {
    return this.inTurn(async () => {
      const [start, { fd }] = [this.end, await this.opened()];
      this.end += reader.size;
      const fetcher = new RangeFetcher(reader, (bytes, offset) => this.write(bytes, start + offset), onError);
      const source = { name, size: reader.size, descriptor: fd, start, arrivals: fetcher.arrivals };
      this.fetchers.set(source, fetcher);
      return source;
    });
  }

  /** After this the range can be read, whatever the kind of source. */
  async fetch(source: Source, offset: number, length: number): Promise<void> {
    await this.fetchers.get(source)?.fetch({ offset, length });
  }

  /** No thread may be reading its sources. */
  async close(): Promise<void> {
    await Promise.all([...this.fetchers.values()].map((fetcher) => fetcher.close()));
    await (await this.file?.catch(() => undefined))?.close();
  }

  private inTurn(work: () => Promise<Source>): Promise<Source> {
    const done = this.last.then(work);
    this.last = done.catch(() => {});
    return done;
  }

  private opened(): Promise<FileHandle> {
    this.throwIfCancelled();
    this.file ??= openNameless().catch(failToKeep);
    return this.file;
  }

  private async write(bytes: Uint8Array, position: number): Promise<void> {
    const file = await this.opened();
    for (let done = 0; done < bytes.length; ) {
      done += (await file.write(bytes, done, bytes.length - done, position + done).catch(failToKeep)).bytesWritten;
    }
  }

  private async append(name: string, chunks: AsyncIterable<Uint8Array>): Promise<Source> {
    const start = this.end;
    const held: Uint8Array[] = [];
    let heldBytes = 0;
    const flush = async (): Promise<void> => {
      await this.write(held.length === 1 ? held[0] : Buffer.concat(held), this.end);
      this.end += heldBytes;
      held.length = heldBytes = 0;
    };
    for await (const chunk of chunks) {
      this.throwIfCancelled();
      held.push(chunk);
      heldBytes += chunk.length;
      if (this.inMemory + this.end + heldBytes > this.mostBytes) {
        fail("TOO_MANY_BYTES", `${name} unpacks to more than ${formatBytes(this.mostBytes)}`, {
          hint: "raise max_spooled_input_bytes",
        });
      }
      if (heldBytes > (this.end > start ? WRITE_BYTES : MOST_IN_MEMORY - this.inMemory)) await flush();
    }
    if (this.end === start) {
      this.inMemory += heldBytes;
      return memorySource(name, Buffer.concat(held));
    }
    await flush();
    return { name, size: this.end - start, descriptor: (await this.opened()).fd, start };
  }
}
