import { allocate } from "../columns/allocator.js";
import { bytesAt } from "../columns/arena.js";
import { SLACK } from "../columns/region.js";
import { openFileSystem } from "./file-system.js";
import { Part, type PartHandle, type PartLocation } from "./part.js";
import type { PartDestination } from "./write/part-output.js";

const BYTES_TO_A_STEP = 4 << 20;

/** Copies a part byte for byte, a step at a time. It is checked first, so that damage does not spread unseen. */
export function* copyPart(handle: PartHandle, destination: PartDestination): Generator<void, PartLocation> {
  const part = Part.openAfresh(handle);
  const { bytes } = handle.location;
  yield* part.verify();
  if ("owner" in destination) {
    const address = allocate(destination.owner, bytes + SLACK);
    part.readInto(bytesAt(address, bytes), 0);
    return { address, bytes };
  }
  const buffer = Buffer.allocUnsafe(Math.min(bytes, BYTES_TO_A_STEP));
  const file = openFileSystem(destination.files).open(destination.name, "create");
  try {
    for (let offset = 0; offset < bytes; offset += buffer.length) {
      const piece = buffer.subarray(0, Math.min(buffer.length, bytes - offset));
      part.readInto(piece, offset);
      yield file.write(piece, offset);
    }
  } finally {
    file.close();
  }
  return { ...destination, bytes };
}
