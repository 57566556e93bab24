import { fail, invariant } from "../common/errors.js";
import { formatBytes } from "../common/units.js";
import { type Address, arena, DEFAULT_BUDGET, NONE, roots } from "./arena.js";
import { checkGuards, GUARD_BYTES, guardedBytes, guarding, placeGuards } from "./guards.js";
import {
  addressOf,
  chunkAt,
  heapLock,
  link,
  nextInList,
  ownerOf,
  returnChunk,
  takeChunk,
  UNIT,
  unitsOf,
  unlink,
} from "./heap.js";

/**
 * Thread-safe allocation from the arena. Every allocation belongs to an owner (a query, the cache, an in-memory disk),
 * which counts it, may limit it, and frees whatever is left when it is closed.
 */
export type Owner = number;

const { i32 } = arena;
const [ALLOCATIONS, HELD, PEAK, LIMIT, BORROWED, OWNER_WORDS] = [0, 1, 2, 3, 4, 5];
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

const LEAST_PROCESS_BYTES = 256 * 2 ** 20;

/** A limit for each query is also meant to bound the process, unless that was given a budget of its own. 0 is none. */
export const processBytesFor = (limit: number): number =>
  limit && !i32[BUDGET] ? Math.max(limit, LEAST_PROCESS_BYTES) : Infinity;

/** Of the process's bytes, the most that one query pins in the cache. A larger piece would find no gap to fill. */
const MOST_BORROWED = { inAll: 1 / 2, inOnePiece: 1 / 16 };

/** What a query holds, and as much of its limit as it has borrowed of the process's. Operators make room for both. */
export const bytesInUse = (owner: Owner): number =>
  bytesHeld(owner) + i32[owner + BORROWED] * UNIT * Math.min(1, limitBytes(owner) / LEAST_PROCESS_BYTES);

export function canBorrow(owner: Owner, bytes: number): boolean {
  const room = Math.min(budgetBytes(), processBytesFor(i32[owner + LIMIT] * UNIT));
  return bytes <= MOST_BORROWED.inOnePiece * room && i32[owner + BORROWED] * UNIT + bytes <= MOST_BORROWED.inAll * room;
}

/** Counts `bytes` of the cache as pinned by `owner`. Gives the way to end that. */
export function borrow(owner: Owner, bytes: number): () => void {
  Atomics.add(i32, owner + BORROWED, toUnits(bytes));
  return () => void Atomics.sub(i32, owner + BORROWED, toUnits(bytes));
}

/** Above it, the cache gives way before this thread touches new pages. */
let ceiling = Infinity;

/** Says that this thread now works for a query with this limit. */
export function workUnderLimit(limit: number): void {
  ceiling = processBytesFor(limit);
}

const addTo = (word: number, units: number): void => heapLock.set(word, i32[word] + units);

function tryAllocate(owner: Owner, units: number, highest: number): Address {
  return heapLock.hold(() => {
    const chunk = (i32[TOTAL_HELD] + units) * UNIT <= budgetBytes() ? takeChunk(units, highest) : NONE;
    if (!chunk) return NONE;
    link(chunk, owner + ALLOCATIONS, owner);
    addTo(TOTAL_HELD, unitsOf(chunk));
    addTo(owner + HELD, unitsOf(chunk));
    i32[owner + PEAK] = Math.max(i32[owner + PEAK], i32[owner + HELD]);
    return addressOf(chunk);
  });
}

function refuse(bytes: number, held: number, limit: number, whose: string, hint: string): never {
  const sizes = `${formatBytes(held)} in use and ${formatBytes(bytes)} more needed, of ${formatBytes(limit)}`;
  return fail("MEMORY_LIMIT_EXCEEDED", `Memory limit for ${whose} exceeded: ${sizes}`, { hint });
}

/** At least `bytes` of arbitrary content, aligned to 64. */
export function allocate(owner: Owner, bytes: number): Address {
  const units = Math.max(1, toUnits(guarding ? bytes + GUARD_BYTES : bytes)) + 1;
  if (i32[owner + LIMIT] && i32[owner + HELD] + units > i32[owner + LIMIT]) {
    refuse(bytes, bytesHeld(owner), limitBytes(owner), "the query", "raise max_memory_usage");
  }
  for (let highest = ceiling; bytes <= budgetBytes(); ) {
    const address = tryAllocate(owner, units, highest);
    if (address && guarding) placeGuards(address, bytes);
    if (address) return address;
    if (evict(bytes)) continue;
    if (highest === Infinity) break;
    highest = Infinity;
  }
  return refuse(bytes, totalBytesHeld(), budgetBytes(), "the process", "run fewer queries at once, or smaller ones");
}

function freeChunk(chunk: number): void {
  const owner = ownerOf(chunk);
  unlink(chunk, owner + ALLOCATIONS);
  addTo(owner + HELD, -unitsOf(chunk));
  addTo(TOTAL_HELD, -unitsOf(chunk));
  returnChunk(chunk);
  heapLock.commit();
}

export function free(address: Address): void {
  invariant(ownerOf(chunkAt(address)) !== NONE, "Arena memory was freed twice");
  if (guarding) checkGuards(address);
  heapLock.hold(() => freeChunk(chunkAt(address)));
}

/** Hands an allocation to another owner, as when a query has read something that the cache will keep. */
export function transfer(address: Address, owner: Owner): void {
  const chunk = chunkAt(address);
  heapLock.hold(() => {
    addTo(ownerOf(chunk) + HELD, -unitsOf(chunk));
    unlink(chunk, ownerOf(chunk) + ALLOCATIONS);
    link(chunk, owner + ALLOCATIONS, owner);
    addTo(owner + HELD, unitsOf(chunk));
  });
}

/** The usable size of an allocation. */
export const allocatedBytes = (address: Address): number =>
  guarding ? guardedBytes(address) : (unitsOf(chunkAt(address)) - 1) * UNIT;

/** A limit of 0 means none but the budget. */
export function openOwner(limit = 0): Owner {
  const owner = allocate(PROCESS, 4 * OWNER_WORDS) >>> 2;
  i32.fill(0, owner, owner + OWNER_WORDS);
  i32[owner + LIMIT] = limit && toUnits(Math.min(limit, DEFAULT_BUDGET));
  return owner;
}

/** Frees all that `owner` holds. No thread may be using any of it. */
export function closeOwner(owner: Owner): void {
  if (guarding)
    for (let chunk = i32[owner + ALLOCATIONS]; chunk; chunk = nextInList(chunk)) checkGuards(addressOf(chunk));
  heapLock.hold(() => {
    while (i32[owner + ALLOCATIONS]) freeChunk(i32[owner + ALLOCATIONS]);
    freeChunk(chunkAt(owner * 4));
  });
}
