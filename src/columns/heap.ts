import { type Address, ARENA_BYTES, arena, NONE, ROOTS_END, roots } from "./arena.js";
import { JournaledLock } from "./lock.js";

/**
 * The arena's free space: segregated lists of chunks that merge with their free neighbours, under an untouched top.
 * Touched pages never go back to the system, so the lists are tried first. `heapLock` guards all of it.
 * Sizes and places are in units of 64 bytes, and the first unit of a chunk is its header.
 */
export const UNIT = 64;

export const heapLock = new JournaledLock(roots.allocatorLock);

const { i32 } = arena;
const WORDS_PER_UNIT = UNIT / 4;
const [SIZE, SIZE_BEFORE, OWNER, PREVIOUS, NEXT] = [0, 1, 2, 3, 4];
const TOP = roots.allocator >>> 2;
const [SIZE_BEFORE_TOP, HIGHEST_TOP] = [TOP + 1, TOP + 4];

const CLASS_COUNT = 128;
const FREE_LISTS = ROOTS_END >>> 2;
const FIRST_UNIT = (ROOTS_END + CLASS_COUNT * 4) / UNIT;
/** Kernels may read a little past any buffer, so the arena's last bytes are never given out. */
const END_UNIT = (ARENA_BYTES - 4096) / UNIT;
const FITS_TO_TRY = 8;

const field = (chunk: number, name: number): number => chunk * WORDS_PER_UNIT + name;
const top = (): number => i32[TOP] || FIRST_UNIT;

export const chunkAt = (address: Address): number => address / UNIT - 1;
export const addressOf = (chunk: number): Address => (chunk + 1) * UNIT;
export const unitsOf = (chunk: number): number => i32[field(chunk, SIZE)];
export const ownerOf = (chunk: number): number => i32[field(chunk, OWNER)];
export const touchedBytes = (): number => top() * UNIT;
export const nextInList = (chunk: number): number => i32[field(chunk, NEXT)];

/** Four classes to each power of two. */
function classOf(units: number): number {
  const log = 31 - Math.clz32(units);
  return log < 2 ? units : log * 4 + ((units >>> (log - 2)) & 3);
}

/** Puts a chunk first in the list whose head is the word `list`. */
export function link(chunk: number, list: number, owner: number): void {
  const next = i32[list];
  heapLock.set(field(chunk, OWNER), owner);
  heapLock.set(field(chunk, PREVIOUS), NONE);
  heapLock.set(field(chunk, NEXT), next);
  if (next) heapLock.set(field(next, PREVIOUS), chunk);
  heapLock.set(list, chunk);
}

export function unlink(chunk: number, list: number): void {
  const previous = i32[field(chunk, PREVIOUS)];
  const next = i32[field(chunk, NEXT)];
  heapLock.set(previous ? field(previous, NEXT) : list, next);
  if (next) heapLock.set(field(next, PREVIOUS), previous);
}

function setSize(chunk: number, units: number): void {
  heapLock.set(field(chunk, SIZE), units);
  heapLock.set(chunk + units === top() ? SIZE_BEFORE_TOP : field(chunk + units, SIZE_BEFORE), units);
}

const freeListOf = (chunk: number): number => FREE_LISTS + classOf(unitsOf(chunk));

function findFree(units: number): number {
  const own = classOf(units);
  let chunk = i32[FREE_LISTS + own];
  for (let tried = 0; chunk && tried < FITS_TO_TRY; tried++, chunk = i32[field(chunk, NEXT)]) {
    if (unitsOf(chunk) >= units) return chunk;
  }
  for (let larger = own + 1; larger < CLASS_COUNT; larger++)
    if (i32[FREE_LISTS + larger]) return i32[FREE_LISTS + larger];
  return NONE;
}

/**
 * A chunk of at least `units`, which the caller must `link` to an owner; or NONE if no gap is large enough. It touches
 * no new pages above the byte `ceiling`.
 */
export function takeChunk(units: number, ceiling: number): number {
  const found = findFree(units);
  if (found) {
    unlink(found, freeListOf(found));
    const rest = unitsOf(found) - units;
    if (rest >= 2) {
      setSize(found, units);
      setSize(found + units, rest);
      link(found + units, freeListOf(found + units), NONE);
    }
    return found;
  }
  const fresh = top();
  if (fresh + units > i32[HIGHEST_TOP]) {
    if (fresh + units > Math.min(END_UNIT, ceiling / UNIT)) return NONE;
    heapLock.set(HIGHEST_TOP, fresh + units);
  }
  heapLock.set(field(fresh, SIZE_BEFORE), i32[SIZE_BEFORE_TOP]);
  heapLock.set(TOP, fresh + units);
  setSize(fresh, units);
  return fresh;
}

/** Gives back a chunk that is in no list. */
export function returnChunk(chunk: number): void {
  let start = chunk;
  let end = chunk + unitsOf(chunk);
  heapLock.set(field(chunk, OWNER), NONE);
  const before = chunk - i32[field(chunk, SIZE_BEFORE)];
  if (before !== chunk && ownerOf(before) === NONE) {
    unlink(before, freeListOf(before));
    start = before;
  }
  if (end === top()) {
    heapLock.set(TOP, start);
    heapLock.set(SIZE_BEFORE_TOP, i32[field(start, SIZE_BEFORE)]);
    return;
  }
  if (ownerOf(end) === NONE) {
    unlink(end, freeListOf(end));
    end += unitsOf(end);
  }
  setSize(start, end - start);
  link(start, freeListOf(start), NONE);
}
