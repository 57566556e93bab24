import { type Address, arena, memory, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { copyBytes, growBuffer } from "../../kernels/memory.js";

const view = new DataView(memory.buffer);

/** Encoded bytes, growing in the arena. Numbers are little-endian and not aligned. */
export class ByteWriter {
  start: Address = NONE;
  length = 0;
  private capacity = 0;

  constructor(private readonly region: Region) {}

  /** Where the next bytes go, with room for `bytes` of them and the region's slack. Add to `length` afterwards. */
  reserve(bytes: number): Address {
    if (!this.start || this.length + bytes > this.capacity) {
      this.capacity = Math.max(this.length + bytes, 2 * this.capacity, 4096);
      this.start = growBuffer(this.region, this.start, this.length, this.capacity);
    }
    return this.start + this.length;
  }

  private take(bytes: number): Address {
    const address = this.reserve(bytes);
    this.length += bytes;
    return address;
  }

  u8(value: number): void {
    arena.u8[this.take(1)] = value;
  }
  u32(value: number): void {
    view.setUint32(this.take(4), value, true);
  }
  i64(value: bigint): void {
    view.setBigInt64(this.take(8), value, true);
  }
  bytes(bytes: Uint8Array): void {
    arena.u8.set(bytes, this.take(bytes.length));
  }
  copy(from: Address, bytes: number): void {
    copyBytes(this.take(bytes), from, bytes);
  }
}

/** Reads what a `ByteWriter` wrote. The bytes have passed their checksum, so nothing is checked again. */
export class ByteReader {
  constructor(private at: Address) {}

  /** Steps over some bytes, and gives their address. */
  take(bytes: number): Address {
    this.at += bytes;
    return this.at - bytes;
  }

  u8(): number {
    return arena.u8[this.take(1)];
  }
  u32(): number {
    return view.getUint32(this.take(4), true);
  }
  i64(): bigint {
    return view.getBigInt64(this.take(8), true);
  }
}
