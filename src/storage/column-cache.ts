/**
 * Decoded chunks and dictionaries, shared by all threads and databases. The cache has no size of its own: it takes
 * what memory is free, and gives back its least recently used entries when the allocator runs short.
 */
import { allocate, type Owner, onMemoryPressure, openOwner, PROCESS } from "../columns/allocator.js";
import { type Address, arena, NONE, roots } from "../columns/arena.js";
import { JournaledLock } from "../columns/lock.js";
import { Region } from "../columns/region.js";
import { isGone, SEATS, seat, thisThread, waitAWhile } from "../columns/threads.js";
import { chargeBytes, chargeTime } from "../common/meter.js";
import { fillBytes } from "../kernels/memory.js";

const { i32, u16, u32 } = arena;

/** An entry is the index of its first word. It lies in the region that holds its contents, and is freed with it. */
export type CacheEntry = number;

const [PART, SLOT, CONTENTS, REGION, NEXT_IN_BUCKET, NEWER, OLDER, LOADER, PINS] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
/** Each thread counts its own pins, in 16 bits, so that those of one that dies can be dropped. */
const ENTRY_WORDS = PINS + Math.ceil(SEATS / 2);
const pinsOf = (entry: CacheEntry, place: number): number => 2 * (entry + PINS) + place;

const cacheLock = new JournaledLock(roots.columnCacheLock);
const [OWNER, BUCKETS, NEWEST, OLDEST, LOADS_ENDED] = [0, 1, 2, 3, 4].map((word) => (roots.columnCache >>> 2) + word);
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
  cacheLock.set(newer ? newer + OLDER : NEWEST, older);
  cacheLock.set(older ? older + NEWER : OLDEST, newer);
}

function becomeNewest(entry: CacheEntry): void {
  const older = u32[NEWEST];
  cacheLock.set(entry + NEWER, NONE);
  cacheLock.set(entry + OLDER, older);
  cacheLock.set(older ? older + NEWER : OLDEST, entry);
  cacheLock.set(NEWEST, entry);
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
  cacheLock.set(link, u32[entry + NEXT_IN_BUCKET]);
  leaveOrder(entry);
  cacheLock.commit();
  const region = Region.at(u32[entry + REGION]);
  const bytes = region.bytesHeld;
  region.release();
  return bytes;
}

/** The entry, pinned, if the cache has it. Waits if another thread is loading it. */
export function pinIfCached(part: number, slot: number): CacheEntry | undefined {
  for (let round = 0; ; round++) {
    const loadsEnded = Atomics.load(i32, LOADS_ENDED);
    const entry = cacheLock.hold(() => {
      const found = find(part, slot);
      if (!found) return undefined;
      if (!u32[found + CONTENTS]) return isGone(u32[found + LOADER]) ? void remove(found) : "loading";
      u16[pinsOf(found, seat)]++;
      leaveOrder(found);
      becomeNewest(found);
      return found;
    });
    if (entry !== "loading") {
      if (entry) chargeBytes("cacheHitBytes", Region.at(u32[entry + REGION]).bytesHeld);
      return entry;
    }
    waitAWhile(LOADS_ENDED, loadsEnded, round);
  }
}

/** Adds a pinned entry without contents, unless another thread has been quicker. */
function claim(part: number, slot: number, region: Region): CacheEntry | undefined {
  const entry = region.allocate(4 * ENTRY_WORDS) >>> 2;
  const bucket = bucketOf(part, slot);
  u32.fill(0, entry, entry + ENTRY_WORDS);
  u16[pinsOf(entry, seat)] = 1;
  return cacheLock.hold(() => {
    if (find(part, slot)) return undefined;
    u32.set([part, slot, NONE, region.address, u32[bucket], NONE, NONE, thisThread], entry);
    cacheLock.set(bucket, entry);
    becomeNewest(entry);
    return entry;
  });
}

function endLoad(entry: CacheEntry, contents: Address): void {
  cacheLock.hold(() => (contents ? cacheLock.set(entry + CONTENTS, contents) : remove(entry)));
  Atomics.add(i32, LOADS_ENDED, 1);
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
  Atomics.sub(u16, pinsOf(entry, seat), 1);
}

function isPinned(entry: CacheEntry): boolean {
  for (let word = entry + PINS; word < entry + ENTRY_WORDS; word++) if (Atomics.load(u32, word) !== 0) return true;
  return false;
}

/** Frees an entry that another has made needless, unless it is in use. */
export function discard(part: number, slot: number): void {
  cacheLock.hold(() => {
    const entry = find(part, slot);
    if (entry && !isPinned(entry)) remove(entry);
  });
}

/** Frees entries that are not pinned, oldest first, and gives the bytes freed. */
function evict(bytes: number, isWanted: (entry: CacheEntry) => boolean): number {
  return cacheLock.hold(() => {
    let freed = 0;
    for (let entry = u32[OLDEST]; entry && freed < bytes; ) {
      const newer = u32[entry + NEWER];
      if (isWanted(entry) && !isPinned(entry)) freed += remove(entry);
      entry = newer;
    }
    return freed;
  });
}

/** Drops the pins of a thread that has died. */
export function forgetThread(place: number): void {
  cacheLock.hold(() => {
    for (let entry = u32[OLDEST]; entry; entry = u32[entry + NEWER]) u16[pinsOf(entry, place)] = 0;
  });
}

export function evictParts(parts: ReadonlySet<number>): void {
  if (parts.size > 0) evict(Number.POSITIVE_INFINITY, (entry) => parts.has(u32[entry + PART]));
}

export function emptyCache(): void {
  evict(Number.POSITIVE_INFINITY, () => true);
}

onMemoryPressure((bytes) => evict(Math.max(1, bytes), () => true) > 0);
