import { type Address, arena, NONE } from "../../columns/arena.js";
import { withLock } from "../../columns/lock.js";
import { Region } from "../../columns/region.js";
import type { Dictionary } from "../../columns/vector.js";
import { allocateZeroed, fillBytes } from "../memory.js";

/**
 * For each dictionary that some lane is reading, the id of each of its codes, or 0 where nobody has looked it up yet.
 * Lanes that read the same part share its map. Two may write one entry, but then they write the same id.
 */
export type CodeMaps = Readonly<{ lock: Address; entries: Address; lanes: number; region: Address }>;

/** Word offsets in an entry, after the dictionary's id. */
const [SIZE, IDS, USERS, CLAIMED, FILLED, ENTRY_WORDS] = [2, 3, 4, 5, 6, 16];
const { u32, f64 } = arena;

export function openCodeMaps(lanes: number, region: Region): CodeMaps {
  const [lock, entries] = [allocateZeroed(region, 4), allocateZeroed(region, 4 * ENTRY_WORDS * lanes)];
  return { lock, entries, lanes, region: region.address };
}

/** One lane's hold on a map. A lane has one at a time. */
export class CodeMap {
  readonly ids: Address;
  private readonly entry: number;

  constructor(
    private readonly maps: CodeMaps,
    readonly dictionary: Dictionary,
  ) {
    this.entry = withLock(maps.lock, () => {
      const entries = Array.from({ length: maps.lanes }, (_, i) => (maps.entries >>> 2) + i * ENTRY_WORDS);
      const isSame = (entry: number): boolean =>
        u32[entry + USERS] > 0 && f64[entry / 2] === dictionary.id && u32[entry + SIZE] === dictionary.size;
      const entry = entries.find(isSame) ?? this.start(entries.filter((free) => u32[free + USERS] === 0)[0]);
      u32[entry + USERS]++;
      return entry;
    });
    this.ids = u32[this.entry + IDS];
  }

  get isFilled(): boolean {
    return Atomics.load(u32, this.entry + FILLED) === this.dictionary.size;
  }

  /** Has `fill` do the runs of codes that no other lane has taken on. */
  fillRest(run: number, fill: (first: number, count: number) => void): void {
    const { size } = this.dictionary;
    while (Atomics.load(u32, this.entry + CLAIMED) < size) {
      const first = Atomics.add(u32, this.entry + CLAIMED, run);
      const count = Math.min(run, size - first);
      if (count <= 0) return;
      fill(first, count);
      Atomics.add(u32, this.entry + FILLED, count);
    }
  }

  release(): void {
    withLock(this.maps.lock, () => {
      if (--u32[this.entry + USERS] === 0) Region.at(this.maps.region).freeBuffer(this.ids);
    });
  }

  private start(entry: number): number {
    const { id, size } = this.dictionary;
    u32.fill(NONE, entry, entry + ENTRY_WORDS);
    u32[entry + IDS] = Region.at(this.maps.region).allocateBuffer(4 * size);
    fillBytes(u32[entry + IDS], 4 * size);
    f64[entry / 2] = id;
    u32[entry + SIZE] = size;
    return entry;
  }
}
