import { borrow, canBorrow } from "../columns/allocator.js";
import { type Address, arena, uniqueId } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { type Dictionary, makeVector, type Vector } from "../columns/vector.js";
import { type DataType, types } from "../types/data-type.js";
import { type CacheEntry, contentsOf, pin, pinIfCached, unpin } from "./column-cache.js";
import { keep } from "./encodings/chunk.js";
import { decodeStrings } from "./encodings/strings.js";
import type { Part } from "./part.js";
import type { DictionaryPage } from "./part-format.js";
import { PickedStrings } from "./picked-strings.js";

const { f64 } = arena;

/** Each lane pins a dictionary for each string column that it reads. Small ones are not worth counting. */
const LEAST_BYTES_COUNTED = 2 ** 20;
/** A reader that has needed this share of the pages is likely to need the rest. */
const SHARE_OF_PAGES_WORTH_PICKING = 1 / 4;

/**
 * The dictionary of one column of one part. Normally it is cached whole, so that vectors can be codes. To spare a
 * lookup of a few rows from reading all of it, and for when it is too large, strings can also be picked page by page.
 */
export class DictionaryReader {
  readonly size: number;
  private readonly bytes: number;
  private whole: Readonly<{ entry: CacheEntry; dictionary: Dictionary }> | undefined;
  private giveBack: (() => void) | undefined;
  private rowsPicked = 0;
  private goesBackwards = true;

  constructor(
    private readonly part: Part,
    private readonly pages: readonly DictionaryPage[],
    /** The cache's key for the whole; those of the pages follow it. */
    private readonly slot: number,
    private readonly scratch: () => Region,
  ) {
    this.size = pages.reduce((sum, page) => sum + page.size, 0);
    this.bytes = pages.reduce((sum, page) => sum + page.bytes, 0);
  }

  /** The whole dictionary, pinned until `release`; or undefined if that many rows had better use `pick`. */
  wholeFor(rows: number): Dictionary | undefined {
    if (this.whole) return this.whole.dictionary;
    const { pages, part, slot, size } = this;
    const bytes = this.bytes + 8 * size;
    const isLittleUsed = this.rowsPicked + rows <= pages.length * SHARE_OF_PAGES_WORTH_PICKING;
    const owner = bytes >= LEAST_BYTES_COUNTED ? this.scratch().owner : undefined;
    const loads = !isLittleUsed && (!owner || pages.length === 1 || canBorrow(owner, bytes));
    // Before loading, so that other lanes see it at once.
    this.giveBack = owner ? borrow(owner, bytes) : undefined;
    const entry = loads
      ? pin(part.handle.id, slot, (region) => this.load(pages, region))
      : pinIfCached(part.handle.id, slot);
    if (!entry) return void this.release();
    const header = contentsOf(entry) >>> 3;
    const [id, values] = [f64[header], makeVector(types.String, f64[header + 1])];
    this.whole = { entry, dictionary: { id, size, values, unique: true, sorted: false, complete: true } };
    return this.whole.dictionary;
  }

  /**
   * Gives the address of an id and the address of the strings, whose bytes lie one after another. The id changes when
   * they are evicted, since what was computed from them may point into them.
   */
  private load(pages: readonly DictionaryPage[], region: Region): Address {
    const total = (field: "size" | "bytes"): number => pages.reduce((sum, page) => sum + page[field], 0);
    const header = region.allocate(16);
    let pairs = keep(region, 8 * (total("size") + 16));
    let text = keep(region, total("bytes"));
    f64.set([uniqueId(), pairs], header >>> 3);
    for (const { section, size, bytes } of pages) {
      const scratch = this.scratch();
      decodeStrings(this.part.read(section, scratch), size, pairs, () => text, scratch);
      pairs += 8 * size;
      text += bytes;
    }
    return header;
  }

  /** Copies the strings that a vector of codes stands for into a plain vector in `region`. */
  pick(type: DataType, codes: Vector, rows: number, region: Region): Vector {
    const { pages, part, slot } = this;
    const picked = new PickedStrings(type, codes, rows, pages.length, pages[0].size, region);
    // Turning round each time starts with the pages that the cache is likeliest to have kept.
    this.goesBackwards = !this.goesBackwards;
    for (let i = 0; i < pages.length; i++) {
      const page = this.goesBackwards ? pages.length - 1 - i : i;
      if (!picked.needs(page)) continue;
      const entry = pin(part.handle.id, slot + 1 + page, (into) => this.load([pages[page]], into));
      try {
        picked.takeFrom(page, f64[(contentsOf(entry) >>> 3) + 1]);
      } finally {
        unpin(entry);
      }
    }
    this.rowsPicked += rows;
    return picked.vector;
  }

  release(): void {
    if (this.whole) unpin(this.whole.entry);
    this.giveBack?.();
    this.whole = this.giveBack = undefined;
  }
}
