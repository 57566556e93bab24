import { allocate, PROCESS } from "../columns/allocator.js";
import { type Address, arena, NONE } from "../columns/arena.js";
import { powerOfTen } from "../types/layout.js";

/** Bytes that a thread puts into the arena when it first needs them. Kernels hold their address as a constant. */
export function lookupTable(make: () => ArrayBufferView): () => Address {
  let address = NONE;
  return () => {
    if (!address) {
      const { buffer, byteOffset, byteLength } = make();
      address = allocate(PROCESS, byteLength);
      arena.u8.set(new Uint8Array(buffer, byteOffset, byteLength), address);
    }
    return address;
  };
}

/** Ten to the 0 to 31, cut to 64 bits. */
export const powersOfTen = lookupTable(() => BigUint64Array.from({ length: 32 }, (_, i) => powerOfTen(i)));

/** Where one value passes between a kernel and the TypeScript that it calls. */
export const hostValue = lookupTable(() => new Uint8Array(16));
