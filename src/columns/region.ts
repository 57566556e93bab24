import { allocate, allocatedBytes, free, type Owner } from "./allocator.js";
import { type Address, arena, NONE } from "./arena.js";
import { guarding } from "./guards.js";

const { u32 } = arena;

/** Byte offsets in a region's header. Kernels bump the cursor themselves. */
export const REGION_CURSOR = 0;
export const REGION_LIMIT = 4;
const [CURSOR, LIMIT, OWNER, BUFFERS, CURRENT, BYTES] = [0, 1, 2, 3, 4, 5];

/** Each buffer starts with its place in the region's list. This size keeps buffers aligned to cache lines. */
const LINK_BYTES = 64;
const [PREVIOUS, NEXT] = [0, 1];

/** How far a kernel may write past the end of an allocation, so that a SIMD loop needs no tail. */
export const SLACK = 32;

const HEADER_BYTES = 32;
const FIRST_BYTES = 2048;
const LARGEST_STEP = 4 * 2 ** 20;

/**
 * Memory that is freed together. Its state is in the arena, so a kernel can allocate from it and its address can be
 * handed to another thread; but only one thread may use it at a time. Kernels may read past the end of any allocation.
 */
export class Region {
  private readonly header: number;

  private constructor(readonly address: Address) {
    this.header = address >>> 2;
  }

  static open(owner: Owner): Region {
    const region = new Region(allocate(owner, FIRST_BYTES));
    const { header } = region;
    u32[header + OWNER] = owner;
    u32[header + BUFFERS] = u32[header + CURRENT] = u32[header + BYTES] = 0;
    region.rewind();
    return region;
  }

  static at(address: Address): Region {
    return new Region(address);
  }

  get owner(): Owner {
    return u32[this.header + OWNER];
  }

  /** What the region has taken from its owner. */
  get bytesHeld(): number {
    return u32[this.header + BYTES] + FIRST_BYTES;
  }

  /** Arbitrary content, aligned to 16, followed by SLACK. */
  allocate(bytes: number): Address {
    const { header } = this;
    const start = Math.ceil(u32[header + CURSOR] / 16) * 16;
    const end = start + bytes + SLACK;
    if (end > u32[header + LIMIT]) return this.allocateFromNewBuffer(bytes);
    u32[header + CURSOR] = end;
    return start;
  }

  /** Room for `rows` values, rounded up to whole groups of 16 rows. */
  allocateRows(rows: number, width: number): Address {
    return this.allocate(Math.ceil(rows / 16) * 16 * width);
  }

  /** An allocation that can be freed before the region is, for things that grow. Aligned to 64, followed by SLACK. */
  allocateBuffer(bytes: number): Address {
    const { header } = this;
    const buffer = allocate(this.owner, LINK_BYTES + bytes + SLACK);
    const next = u32[header + BUFFERS];
    u32[(buffer >>> 2) + PREVIOUS] = NONE;
    u32[(buffer >>> 2) + NEXT] = next;
    if (next) u32[(next >>> 2) + PREVIOUS] = buffer;
    u32[header + BUFFERS] = buffer;
    u32[header + BYTES] += allocatedBytes(buffer);
    return buffer + LINK_BYTES;
  }

  freeBuffer(address: Address): void {
    const buffer = address - LINK_BYTES;
    const previous = u32[(buffer >>> 2) + PREVIOUS];
    const next = u32[(buffer >>> 2) + NEXT];
    u32[previous ? (previous >>> 2) + NEXT : this.header + BUFFERS] = next;
    if (next) u32[(next >>> 2) + PREVIOUS] = previous;
    u32[this.header + BYTES] -= allocatedBytes(buffer);
    free(buffer);
  }

  /** Frees everything but keeps the latest buffer, so that a region used for block after block stops allocating. */
  reset(): void {
    const kept = u32[this.header + CURRENT];
    for (let buffer = u32[this.header + BUFFERS]; buffer; ) {
      const address = buffer + LINK_BYTES;
      buffer = u32[(buffer >>> 2) + NEXT];
      if (address !== kept) this.freeBuffer(address);
    }
    this.rewind();
  }

  /** Frees every buffer. */
  clear(): void {
    u32[this.header + CURRENT] = NONE;
    this.reset();
  }

  release(): void {
    this.clear();
    free(this.address);
  }

  private rewind(): void {
    const current = u32[this.header + CURRENT];
    const allocation = current ? current - LINK_BYTES : this.address;
    u32[this.header + CURSOR] = current || this.address + HEADER_BYTES;
    // A region without room gives each allocation, a kernel's too, a buffer and so guards of its own.
    u32[this.header + LIMIT] = guarding ? u32[this.header + CURSOR] : allocation + allocatedBytes(allocation) - SLACK;
  }

  private allocateFromNewBuffer(bytes: number): Address {
    const needed = bytes + 2 * SLACK;
    if (needed > LARGEST_STEP || guarding) return this.allocateBuffer(bytes);
    u32[this.header + CURRENT] = this.allocateBuffer(Math.min(needed + this.bytesHeld, LARGEST_STEP));
    this.rewind();
    return this.allocate(bytes);
  }
}
