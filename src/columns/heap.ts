import { type Address, ARENA_BYTES, arena, NONE, ROOTS_END, roots } from "./arena.js";

/**
 * The arena's free space: segregated lists of chunks that merge with their free neighbours, under an untouched top.
 * Touched pages never go back to the system, so the lists are tried first. The allocator's lock guards all of it.
 * Sizes and places are in units of 64 bytes, and the first unit of a chunk is its header.
 */
export const UNIT = 64;

const { i32 } = arena;
const WORDS_PER_UNIT = UNIT / 4;
const [SIZE, SIZE_BEFORE, OWNER, PREVIOUS, NEXT] = [0, 1, 2, 3, 4];
const TOP = roots.allocator >>> 2;
const SIZE_BEFORE_TOP = TOP + 1;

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

/** Four classes to each power of two. */
function classOf(units: number): number {
  const log = 31 - Math.clz32(units);
  return log < 2 ? units : log * 4 + ((units >>> (log - 2)) & 3);
}

/** Puts a chunk first in the list whose head is the word `list`. */
export function link(chunk: number, list: number, owner: number): void {
  const next = i32[list];
  i32[field(chunk, OWNER)] = owner;
  i32[field(chunk, PREVIOUS)] = NONE;
  i32[field(chunk, NEXT)] = next;
  if (next) i32[field(next, PREVIOUS)] = chunk;
  i32[list] = chunk;
}

export function unlink(chunk: number, list: number): void {
  const previous = i32[field(chunk, PREVIOUS)];
  const next = i32[field(chunk, NEXT)];
  i32[previous ? field(previous, NEXT) : list] = next;
  if (next) i32[field(next, PREVIOUS)] = previous;
}

function setSize(chunk: number, units: number): void {
  i32[field(chunk, SIZE)] = units;
  i32[chunk + units === top() ? SIZE_BEFORE_TOP : field(chunk + units, SIZE_BEFORE)] = units;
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

/** A chunk of at least `units`, which the caller must `link` to an owner; or NONE if no gap is large enough. */
export function takeChunk(units: number): number {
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
  if (fresh + units > END_UNIT) return NONE;
  i32[field(fresh, SIZE_BEFORE)] = i32[SIZE_BEFORE_TOP];
  i32[TOP] = fresh + units;
  setSize(fresh, units);
  return fresh;
}

/** Gives back a chunk that is in no list. */
export function returnChunk(chunk: number): void {
  let start = chunk;
  let end = chunk + unitsOf(chunk);
  i32[field(chunk, OWNER)] = NONE;
  const before = chunk - i32[field(chunk, SIZE_BEFORE)];
  if (before !== chunk && ownerOf(before) === NONE) {
    unlink(before, freeListOf(before));
    start = before;
  }
  if (end === top()) {
    i32[TOP] = start;
    i32[SIZE_BEFORE_TOP] = i32[field(start, SIZE_BEFORE)];
    return;
  }
  if (ownerOf(end) === NONE) {
    unlink(end, freeListOf(end));
    end += unitsOf(end);
  }
  setSize(start, end - start);
  link(start, freeListOf(start), NONE);
}
