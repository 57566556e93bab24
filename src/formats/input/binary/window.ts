import { type Address, arena, bytesAt, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { textAt } from "../../../columns/values.js";
import { expect } from "../../binary/damage.js";
import type { SourceReader } from "../source.js";

/** What is being read goes on past the bytes that are loaded. */
export class Truncated {}

const FIRST_BYTES = 2 ** 19;
const MOST_BYTES = 2 ** 30;

/** A part of a file in the arena, for formats that can only be read in order. */
export class Window {
  at: Address = NONE;
  end: Address = NONE;
  private start: Address = NONE;
  private capacity = 0;

  constructor(
    private readonly reader: SourceReader,
    private readonly region: Region,
    /** Of `start`, in the source. */
    private startOffset: number,
  ) {}

  get offset(): number {
    return this.startOffset + (this.at - this.start);
  }

  get isAtEnd(): boolean {
    return this.offset >= this.reader.source.size;
  }

  /** Runs `read` again from the same place with more bytes, for as long as it throws `Truncated`. */
  whole<T>(read: () => T): T {
    for (;;) {
      const { at } = this;
      try {
        return read();
      } catch (thrown) {
        if (!(thrown instanceof Truncated)) throw thrown;
        this.at = at;
        this.loadMore();
      }
    }
  }

  private loadMore(): void {
    const { offset, reader, region } = this;
    const [held, left] = [this.end - this.at, reader.source.size - offset];
    expect(held < left, "the file ends too early");
    expect(held < MOST_BYTES, "a block or a row is larger than 1 GiB");
    const length = Math.min(Math.max(4 * held, this.capacity, FIRST_BYTES), left, MOST_BYTES);
    if (length > this.capacity) {
      if (this.start) region.freeBuffer(this.start);
      [this.start, this.capacity] = [region.allocateBuffer(length), length];
    }
    reader.readInto(bytesAt(this.start, length), offset);
    [this.startOffset, this.at, this.end] = [offset, this.start, this.start + length];
  }

  /** Checks that so many bytes are there, before anything is allocated for them. */
  need(bytes: number): void {
    if (bytes > this.end - this.at) throw new Truncated();
  }

  take(bytes: number): Address {
    this.need(bytes);
    this.at += bytes;
    return this.at - bytes;
  }

  word(): number {
    return Number(bytesAt(this.take(8), 8).readBigUInt64LE());
  }

  varint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = arena.u8[this.take(1)];
      value += (byte % 128) * scale;
      expect(scale < 2 ** 56, "a length makes no sense");
      if (byte < 128) return value;
    }
  }

  string(): string {
    const length = this.varint();
    return textAt(this.take(length), length);
  }
}
