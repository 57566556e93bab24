const NO_ENTRIES: ReadonlyMap<never, never> = new Map<never, never>();

/** An immutable map whose versions share all chunks but the one that changed, so a change or a comparison is cheap. */
export class ChunkedMap<Key, Item> {
  constructor(
    private readonly chunkOf: (key: Key) => number,
    private readonly chunks: ReadonlyMap<number, ReadonlyMap<Key, Item>> = NO_ENTRIES,
  ) {}

  get(key: Key): Item | undefined {
    return this.chunks.get(this.chunkOf(key))?.get(key);
  }

  has(key: Key): boolean {
    return this.get(key) !== undefined;
  }

  /** Without the key, if there is no item. */
  with(key: Key, item: Item | undefined): ChunkedMap<Key, Item> {
    const number = this.chunkOf(key);
    const chunk = withEntry(this.chunks.get(number) ?? NO_ENTRIES, key, item);
    return new ChunkedMap(this.chunkOf, withEntry(this.chunks, number, chunk.size > 0 ? chunk : undefined));
  }

  *keys(): Generator<Key> {
    for (const chunk of this.chunks.values()) yield* chunk.keys();
  }

  *values(): Generator<Item> {
    for (const chunk of this.chunks.values()) yield* chunk.values();
  }

  /** The keys that one of the two lacks, or has another item for. */
  changesFrom(other: ChunkedMap<Key, Item>): Key[] {
    const changed: Key[] = [];
    for (const [number, chunk] of this.chunks) {
      const theirs = other.chunks.get(number);
      if (chunk !== theirs) for (const [key, item] of chunk) if (theirs?.get(key) !== item) changed.push(key);
    }
    for (const [number, theirs] of other.chunks) {
      const chunk = this.chunks.get(number);
      if (chunk !== theirs) for (const key of theirs.keys()) if (!chunk?.has(key)) changed.push(key);
    }
    return changed;
  }
}

/** A copy of the map, with the item or else without the key. */
export function withEntry<Key, Item>(map: ReadonlyMap<Key, Item>, key: Key, item: Item | undefined): Map<Key, Item> {
  const copy = new Map(map);
  if (item === undefined) copy.delete(key);
  else copy.set(key, item);
  return copy;
}
