import { type Owner, transfer } from "../columns/allocator.js";
import { weakMemo } from "../common/memo.js";
import { forgetParts, RecentRows } from "./recent-rows.js";
import type { Relocation } from "./relocation.js";
import type { Store } from "./store.js";
import type { PartData } from "./table-part.js";

/** The first version of the catalog that had some data. Until it has one, the data is its writer's to discard. */
const births = weakMemo<PartData, number>();

export const isAdopted = (data: PartData): boolean => births.get(data) !== undefined;

/** Frees data that nothing reads, and removes its files. */
export function discard(all: readonly PartData[], store: Store | undefined): void {
  const handles = all.flatMap((data) => (data instanceof RecentRows ? (data.releasePart() ?? []) : data));
  forgetParts(handles);
  for (const { location } of handles) if ("name" in location) store?.discard(location);
}

/** Keeps what the catalog has let go of for as long as a snapshot may need it. */
export class Garbage {
  /** The number of open snapshots of each version, oldest first. */
  private readonly readers = new Map<number, number>();
  /** `last` is the last version that had the data, or the parts that a merge took in. */
  private waiting: Readonly<{ data: PartData; last: number }>[] = [];
  private relocations: Readonly<{ relocation: Relocation; last: number }>[] = [];

  constructor(
    private readonly owner: Owner,
    private readonly store: Store | undefined,
  ) {}

  /** Gives the function that ends the reading. */
  read(version: number): () => void {
    const { readers } = this;
    readers.set(version, (readers.get(version) ?? 0) + 1);
    let isOpen = true;
    return () => {
      if (!isOpen) return;
      isOpen = false;
      const left = (readers.get(version) ?? 0) - 1;
      if (left > 0) readers.set(version, left);
      else if (readers.delete(version)) this.collect();
    };
  }

  adopt(all: readonly PartData[], version: number): void {
    for (const data of all) {
      births.set(data, version);
      if ("location" in data && "address" in data.location) transfer(data.location.address, this.owner);
    }
  }

  retire(all: readonly PartData[], relocations: readonly Relocation[], last: number): void {
    for (const data of all) this.waiting.push({ data, last });
    for (const relocation of relocations) this.relocations.push({ relocation, last });
    this.collect();
  }

  relocationOf(part: number): Relocation | undefined {
    return this.relocations.find(({ relocation }) => relocation.tookIn(part))?.relocation;
  }

  private collect(): void {
    if (this.waiting.length + this.relocations.length === 0) return;
    const versions = [...this.readers.keys()];
    // A transaction reads the files that it wrote under a version from before they were committed.
    const isRead = ({ data, last }: (typeof this.waiting)[number]): boolean => {
      const first = data instanceof RecentRows ? (births.get(data) ?? 0) : 0;
      return versions.some((version) => first <= version && version <= last);
    };
    const unread = this.waiting.filter((each) => !isRead(each));
    this.waiting = this.waiting.filter(isRead);
    this.relocations = this.relocations.filter(({ last }) => versions[0] <= last);
    discard(
      unread.map(({ data }) => data),
      this.store,
    );
  }

  /** No query may still be running. */
  clear(): void {
    this.readers.clear();
    this.collect();
  }
}
