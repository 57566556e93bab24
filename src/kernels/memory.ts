import { type Address, arena } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { runKernel } from "./kernel.js";

/** JavaScript moves shared memory many times more slowly than WebAssembly does, but is quicker to call. */
const WORTH_A_KERNEL = 1024;

export function fillBytes(to: Address, bytes: number, byte = 0): void {
  if (bytes < WORTH_A_KERNEL) arena.u8.fill(byte, to, to + bytes);
  else
    runKernel({
      key: "fill",
      args: { to, byte, bytes },
      emit: (fn, args) => fn.fillMemory(args.to, args.byte, args.bytes),
    });
}

/** The areas may overlap. */
export function copyBytes(to: Address, from: Address, bytes: number): void {
  if (bytes < WORTH_A_KERNEL) arena.u8.copyWithin(to, from, from + bytes);
  else
    runKernel({
      key: "copy",
      args: { to, from, bytes },
      emit: (fn, args) => fn.copyMemory(args.to, args.from, args.bytes),
    });
}

export function allocateZeroed(region: Region, bytes: number): Address {
  const address = region.allocate(bytes);
  fillBytes(address, bytes);
  return address;
}

/** Moves the first `used` bytes of a region's buffer (or of NONE) to a new one of `bytes`, and frees the old one. */
export function growBuffer(region: Region, buffer: Address, used: number, bytes: number): Address {
  const grown = region.allocateBuffer(bytes);
  if (buffer) {
    copyBytes(grown, buffer, used);
    region.freeBuffer(buffer);
  }
  return grown;
}
