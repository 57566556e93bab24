import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Address, arena, bytesAt } from "../../columns/arena.js";
import { withLock } from "../../columns/lock.js";
import { fail, invariant } from "../../common/errors.js";

/**
 * A query's one temporary file, which all its lanes append to. It is made on first use and loses its name at once, so
 * that nothing is left of it however the query or the process ends. In the arena: a lock, the descriptor, the length.
 */
export type SpillFile = Address;
export const SPILL_FILE_BYTES = 16;
const [DESCRIPTOR, LENGTH] = [4, 8];

export type Extent = Readonly<{ offset: number; bytes: number }>;

/** Descriptor 0 is possible, so the word holds one more. */
const descriptorOf = (file: SpillFile): number => Atomics.load(arena.i32, (file + DESCRIPTOR) >>> 2) - 1;

function create(file: SpillFile): void {
  if (descriptorOf(file) >= 0) return;
  const path = join(tmpdir(), `glasshouse-spill-${crypto.randomUUID()}`);
  Atomics.store(arena.i32, (file + DESCRIPTOR) >>> 2, openSync(path, "wx+", 0o600) + 1);
  unlinkSync(path);
}

export function appendToFile(file: SpillFile, address: Address, bytes: number): Extent {
  const offset = Number(Atomics.add(arena.u64, (file + LENGTH) >>> 3, BigInt(bytes)));
  try {
    if (descriptorOf(file) < 0) withLock(file, () => create(file));
    for (let done = 0; done < bytes; ) {
      done += writeSync(descriptorOf(file), bytesAt(address + done, bytes - done), 0, bytes - done, offset + done);
    }
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    fail(
      code === "ENOSPC" ? "NOT_ENOUGH_SPACE" : "CANNOT_WRITE_TO_FILE_DESCRIPTOR",
      `Cannot spill to a temporary file in ${tmpdir()}: ${message}`,
      { hint: "point TMPDIR at a writable folder with room, or raise max_memory_usage", cause },
    );
  }
  return { offset, bytes };
}

export function readFromFile(file: SpillFile, { offset, bytes }: Extent, to: Address): void {
  for (let done = 0; done < bytes; ) {
    const read = readSync(descriptorOf(file), bytesAt(to + done, bytes - done), 0, bytes - done, offset + done);
    invariant(read > 0, "The temporary file ends too soon");
    done += read;
  }
}

/** No lane may be running. */
export function closeSpillFile(file: SpillFile): void {
  if (descriptorOf(file) >= 0) closeSync(descriptorOf(file));
}
