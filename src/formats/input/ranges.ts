/**
 * Sources that are fetched in parts, such as a Parquet file on a web server. Lanes cannot wait for a promise, so they
 * mark the chunks that they need in shared memory, and the caller's thread fetches them into the spool.
 */
import { isMainThread } from "node:worker_threads";
import { fail } from "../../common/errors.js";
import type { ByteRange, Source } from "./source.js";

export type RangeReader = Readonly<{
  size: number;
  /** Gives exactly that many bytes. Several reads may run at once. */
  read(offset: number, length: number, signal: AbortSignal): Promise<Uint8Array>;
}>;

const CHUNK_BYTES = 2 ** 16;
const MOST_CHUNKS_PER_READ = 128;
const MOST_READS = 8;
const WAIT_MS = 2;

/** `arrivals` holds a count of requests, and then one of these for each chunk. */
const [ABSENT, WANTED, LOADING, ARRIVED] = [0, 1, 2, 3];
const REQUESTS = 0;

function* slotsOf({ offset, length }: ByteRange, arrivals: Int32Array): Iterable<number> {
  const end = Math.min(Math.ceil((offset + length) / CHUNK_BYTES) + 1, arrivals.length);
  for (let slot = Math.max(Math.floor(offset / CHUNK_BYTES), 0) + 1; slot < end; slot++) yield slot;
}

/** Asks for what is missing, and tells whether all is there. Any thread may call it, again and again. */
export function haveArrived(source: Source, ranges: readonly ByteRange[]): boolean {
  const arrivals = "descriptor" in source ? source.arrivals : undefined;
  if (!arrivals) return true;
  const slots = ranges.flatMap((range) => [...slotsOf(range, arrivals)]);
  const asked = slots.filter((slot) => Atomics.compareExchange(arrivals, slot, ABSENT, WANTED) === ABSENT);
  if (asked.length > 0) {
    Atomics.add(arrivals, REQUESTS, 1);
    Atomics.notify(arrivals, REQUESTS);
  }
  const missing = slots.find((slot) => Atomics.load(arrivals, slot) !== ARRIVED);
  if (missing !== undefined && !isMainThread)
    Atomics.wait(arrivals, missing, Math.min(arrivals[missing], LOADING), WAIT_MS);
  return missing === undefined;
}

export class RangeFetcher {
  readonly arrivals: Int32Array;
  private readonly closing = new AbortController();
  private readonly serving: Promise<void>;

  constructor(
    private readonly reader: RangeReader,
    private readonly store: (bytes: Uint8Array, offset: number) => Promise<void>,
    onError: (error: unknown) => void,
  ) {
    this.arrivals = new Int32Array(new SharedArrayBuffer(4 * (Math.ceil(reader.size / CHUNK_BYTES) + 1)));
    this.serving = this.serve()
      .catch((error) => this.closing.signal.aborted || onError(error))
      .then();
  }

  /** For the caller's thread, before any lane has started. */
  async fetch(range: ByteRange): Promise<void> {
    for (const slot of slotsOf(range, this.arrivals)) Atomics.compareExchange(this.arrivals, slot, ABSENT, WANTED);
    await this.loadWanted();
  }

  async close(): Promise<void> {
    this.closing.abort();
    Atomics.add(this.arrivals, REQUESTS, 1);
    Atomics.notify(this.arrivals, REQUESTS);
    await this.serving;
  }

  private async serve(): Promise<void> {
    for (let seen = 0; !this.closing.signal.aborted; ) {
      await Atomics.waitAsync(this.arrivals, REQUESTS, seen).value;
      seen = Atomics.load(this.arrivals, REQUESTS);
      await this.loadWanted();
    }
  }

  private async loadWanted(): Promise<void> {
    const { arrivals, reader } = this;
    const { signal } = this.closing;
    const loadRuns = async (): Promise<void> => {
      for (let first = arrivals.indexOf(WANTED, 1); first > 0 && !signal.aborted; first = arrivals.indexOf(WANTED, 1)) {
        let end = first;
        while (arrivals[end] === WANTED && end - first < MOST_CHUNKS_PER_READ) Atomics.store(arrivals, end++, LOADING);
        const offset = (first - 1) * CHUNK_BYTES;
        const length = Math.min((end - first) * CHUNK_BYTES, reader.size - offset);
        const bytes = await reader.read(offset, length, signal);
        if (bytes.length !== length) fail("CANNOT_READ_ALL_DATA", `A read gave ${bytes.length} bytes, not ${length}`);
        await this.store(bytes, offset);
        for (let slot = first; slot < end; slot++) {
          Atomics.store(arrivals, slot, ARRIVED);
          Atomics.notify(arrivals, slot);
        }
      }
    };
    await Promise.all(Array.from({ length: MOST_READS }, loadRuns));
  }
}
