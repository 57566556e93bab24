/**
 * Decoded chunks and dictionaries, shared by all threads and databases. The cache has no size of its own: it takes
 * what memory is free, and gives back its least recently used entries when the allocator runs short.
 */
import { allocate, type Owner, onMemoryPressure, openOwner, PROCESS } from "../columns/allocator.js";
import { type Address, arena, NONE, roots } from "../columns/arena.js";
import { lock, unlock } from "../columns/lock.js";
import { Region } from "../columns/region.js";
import { chargeBytes, chargeTime } from "../common/meter.js";
import { fillBytes } from "../kernels/memory.js";

const { i32, u32 } = arena;

/** An entry is the index of its first word. It lies in the region that holds its contents, and is freed with it. */
export type CacheEntry = number;

const [PART, SLOT, PINS, CONTENTS, REGION, NEXT_IN_BUCKET, NEWER, OLDER, ENTRY_WORDS] = [0, 1, 2, 3, 4, 5, 6, 7, 8];

const LOCK = roots.columnCache;
const [OWNER, BUCKETS, NEWEST, OLDEST, LOADS_ENDED] = [1, 2, 3, 4, 5].map((word) => (LOCK >>> 2) + word);
const BUCKET_BITS = 16;

/** Runs before any other thread can use the cache, since they learn of parts from this one. */
export function cacheOwner(): Owner {
  if (!u32[OWNER]) {
    const buckets = allocate(PROCESS, 4 << BUCKET_BITS);
    fillBytes(buckets, 4 << BUCKET_BITS);
    u32[BUCKETS] = buckets >>> 2;
    u32[OWNER] = openOwner();
  }
  return u32[OWNER];
}

function bucketOf(part: number, slot: number): number {
  return u32[BUCKETS] + (Math.imul(Math.imul(part, 0x85ebca6b) + slot, 0x9e3779b1) >>> (32 - BUCKET_BITS));
}

function leaveOrder(entry: CacheEntry): void {
  const newer = u32[entry + NEWER];
  const older = u32[entry + OLDER];
  u32[newer ? newer + OLDER : NEWEST] = older;
  u32[older ? older + NEWER : OLDEST] = newer;
}

function becomeNewest(entry: CacheEntry): void {
  const older = u32[NEWEST];
  u32[entry + NEWER] = NONE;
  u32[entry + OLDER] = older;
  u32[older ? older + NEWER : OLDEST] = entry;
  u32[NEWEST] = entry;
}

function find(part: number, slot: number): CacheEntry {
  let entry = u32[bucketOf(part, slot)];
  while (entry && (u32[entry + PART] !== part || u32[entry + SLOT] !== slot)) entry = u32[entry + NEXT_IN_BUCKET];
  return entry;
}

/** Gives the bytes freed. */
function remove(entry: CacheEntry): number {
  let link = bucketOf(u32[entry + PART], u32[entry + SLOT]);
  while (u32[link] !== entry) link = u32[link] + NEXT_IN_BUCKET;
  u32[link] = u32[entry + NEXT_IN_BUCKET];
  leaveOrder(entry);
  const region = Region.at(u32[entry + REGION]);
  const bytes = region.bytesHeld;
  region.release();
  return bytes;
}

/** The entry, pinned, if the cache has it. Waits if another thread is loading it. */
export function pinIfCached(part: number, slot: number): CacheEntry | undefined {
  for (;;) {
    lock(LOCK);
    const entry = find(part, slot);
    const isLoaded = entry && u32[entry + CONTENTS];
    const loadsEnded = i32[LOADS_ENDED];
    if (isLoaded) {
      Atomics.add(i32, entry + PINS, 1);
      leaveOrder(entry);
      becomeNewest(entry);
    }
    unlock(LOCK);
    if (isLoaded) chargeBytes("cacheHitBytes", Region.at(u32[entry + REGION]).bytesHeld);
    if (isLoaded || !entry) return entry || undefined;
    Atomics.wait(i32, LOADS_ENDED, loadsEnded);
  }
}

/** Adds a pinned entry without contents, unless another thread has been quicker. */
function claim(part: number, slot: number, region: Region): CacheEntry | undefined {
  const entry = region.allocate(4 * ENTRY_WORDS) >>> 2;
  const bucket = bucketOf(part, slot);
  lock(LOCK);
  const isFirst = !find(part, slot);
  if (isFirst) {
    u32.set([part, slot, 1, NONE, region.address, u32[bucket]], entry);
    u32[bucket] = entry;
    becomeNewest(entry);
  }
  unlock(LOCK);
  return isFirst ? entry : undefined;
}

function endLoad(entry: CacheEntry, contents: Address): void {
  lock(LOCK);
  if (contents) u32[entry + CONTENTS] = contents;
  else remove(entry);
  Atomics.add(i32, LOADS_ENDED, 1);
  unlock(LOCK);
  Atomics.notify(i32, LOADS_ENDED);
}

/** Keeps an entry from being evicted until `unpin`. On a miss, `load` fills a region and gives an address in it. */
export function pin(part: number, slot: number, load: (region: Region) => Address): CacheEntry {
  for (;;) {
    const cached = pinIfCached(part, slot);
    if (cached) return cached;
    const region = Region.open(cacheOwner());
    const entry = claim(part, slot, region);
    if (!entry) {
      region.release();
      continue;
    }
    let contents = NONE;
    try {
      contents = chargeTime("loadMs", () => load(region));
      return entry;
    } finally {
      endLoad(entry, contents);
    }
  }
}

export const contentsOf = (entry: CacheEntry): Address => u32[entry + CONTENTS];

export function unpin(entry: CacheEntry): void {
  Atomics.sub(i32, entry + PINS, 1);
}

/** Frees entries that are not pinned, oldest first, and gives the bytes freed. */
function evict(bytes: number, isWanted: (part: number) => boolean): number {
  let freed = 0;
  lock(LOCK);
  for (let entry = u32[OLDEST]; entry && freed < bytes; ) {
    const newer = u32[entry + NEWER];
    if (Atomics.load(i32, entry + PINS) === 0 && isWanted(u32[entry + PART])) freed += remove(entry);
    entry = newer;
  }
  unlock(LOCK);
  return freed;
}

export function evictParts(parts: ReadonlySet<number>): void {
  if (parts.size > 0) evict(Number.POSITIVE_INFINITY, (part) => parts.has(part));
}

export function emptyCache(): void {
  evict(Number.POSITIVE_INFINITY, () => true);
}

onMemoryPressure((bytes) => evict(Math.max(1, bytes), () => true) > 0);
