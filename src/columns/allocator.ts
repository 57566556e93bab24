import { fail, invariant } from "../common/errors.js";
import { formatBytes } from "../common/units.js";
import { type Address, arena, DEFAULT_BUDGET, NONE, roots } from "./arena.js";
import { addressOf, chunkAt, link, ownerOf, returnChunk, takeChunk, UNIT, unitsOf, unlink } from "./heap.js";
import { lock, unlock } from "./lock.js";

/**
 * Thread-safe allocation from the arena. Every allocation belongs to an owner (a query, the cache, an in-memory disk),
 * which counts it, may limit it, and frees whatever is left when it is closed.
 */
export type Owner = number;

const { i32 } = arena;
const [ALLOCATIONS, HELD, PEAK, LIMIT] = [0, 1, 2, 3];
const TOTAL_HELD = (roots.allocator >>> 2) + 2;
const BUDGET = TOTAL_HELD + 1;

/** The owner of the owners' own records, and of whatever lasts as long as the process. */
export const PROCESS: Owner = (roots.allocator >>> 2) + 8;

const toUnits = (bytes: number): number => Math.ceil(bytes / UNIT);

export const budgetBytes = (): number => i32[BUDGET] * UNIT || DEFAULT_BUDGET;
export const totalBytesHeld = (): number => i32[TOTAL_HELD] * UNIT;
export const bytesHeld = (owner: Owner): number => i32[owner + HELD] * UNIT;
export const peakBytes = (owner: Owner): number => i32[owner + PEAK] * UNIT;
export const limitBytes = (owner: Owner): number => Math.min(i32[owner + LIMIT] * UNIT || Infinity, budgetBytes());

/** Sets what all owners together may hold. 0 restores the default. */
export function setBudget(bytes: number): void {
  i32[BUDGET] = toUnits(Math.min(bytes, DEFAULT_BUDGET));
}

/** Frees about `bytes` that can be read again, and says whether it freed anything. It runs with no lock held. */
export type Evictor = (bytes: number) => boolean;

let evict: Evictor = () => false;

export function onMemoryPressure(evictor: Evictor): void {
  evict = evictor;
}

function tryAllocate(owner: Owner, units: number): Address {
  lock(roots.allocatorLock);
  const chunk = (i32[TOTAL_HELD] + units) * UNIT <= budgetBytes() ? takeChunk(units) : NONE;
  if (chunk) {
    link(chunk, owner + ALLOCATIONS, owner);
    i32[TOTAL_HELD] += unitsOf(chunk);
    i32[owner + HELD] += unitsOf(chunk);
    i32[owner + PEAK] = Math.max(i32[owner + PEAK], i32[owner + HELD]);
  }
  unlock(roots.allocatorLock);
  return chunk && addressOf(chunk);
}

function refuse(bytes: number, held: number, limit: number, whose: string, hint: string): never {
  const sizes = `${formatBytes(held)} in use and ${formatBytes(bytes)} more needed, of ${formatBytes(limit)}`;
  return fail("MEMORY_LIMIT_EXCEEDED", `Memory limit for ${whose} exceeded: ${sizes}`, { hint });
}

/** At least `bytes` of arbitrary content, aligned to 64. */
export function allocate(owner: Owner, bytes: number): Address {
  const units = Math.max(1, toUnits(bytes)) + 1;
  if (i32[owner + LIMIT] && i32[owner + HELD] + units > i32[owner + LIMIT]) {
    refuse(bytes, bytesHeld(owner), limitBytes(owner), "the query", "raise max_memory_usage");
  }
  while (bytes <= budgetBytes()) {
    const address = tryAllocate(owner, units);
    if (address) return address;
    if (!evict(bytes)) break;
  }
  return refuse(bytes, totalBytesHeld(), budgetBytes(), "the process", "run fewer queries at once, or smaller ones");
}

function detach(chunk: number): void {
  const owner = ownerOf(chunk);
  unlink(chunk, owner + ALLOCATIONS);
  i32[owner + HELD] -= unitsOf(chunk);
}

function freeChunk(chunk: number): void {
  detach(chunk);
  i32[TOTAL_HELD] -= unitsOf(chunk);
  returnChunk(chunk);
}

export function free(address: Address): void {
  invariant(ownerOf(chunkAt(address)) !== NONE, "Arena memory was freed twice");
  lock(roots.allocatorLock);
  freeChunk(chunkAt(address));
  unlock(roots.allocatorLock);
}

/** Hands an allocation to another owner, as when a query has read something that the cache will keep. */
export function transfer(address: Address, owner: Owner): void {
  const chunk = chunkAt(address);
  lock(roots.allocatorLock);
  detach(chunk);
  link(chunk, owner + ALLOCATIONS, owner);
  i32[owner + HELD] += unitsOf(chunk);
  unlock(roots.allocatorLock);
}

/** The usable size of an allocation. */
export const allocatedBytes = (address: Address): number => (unitsOf(chunkAt(address)) - 1) * UNIT;

/** A limit of 0 means none but the budget. */
export function openOwner(limit = 0): Owner {
  const owner = allocate(PROCESS, 16) >>> 2;
  i32[owner + ALLOCATIONS] = i32[owner + HELD] = i32[owner + PEAK] = 0;
  i32[owner + LIMIT] = limit && toUnits(Math.min(limit, DEFAULT_BUDGET));
  return owner;
}

/** Frees all that `owner` holds. No thread may be using any of it. */
export function closeOwner(owner: Owner): void {
  lock(roots.allocatorLock);
  while (i32[owner + ALLOCATIONS]) freeChunk(i32[owner + ALLOCATIONS]);
  freeChunk(chunkAt(owner * 4));
  unlock(roots.allocatorLock);
}
