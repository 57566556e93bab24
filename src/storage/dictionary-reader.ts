import { budgetBytes } from "../columns/allocator.js";
import { type Address, arena, NONE, uniqueId } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { valueReader } from "../columns/values.js";
import { type Dictionary, makeVector, type Vector } from "../columns/vector.js";
import { copyBytes } from "../kernels/memory.js";
import { type DataType, types } from "../types/data-type.js";
import { type CacheEntry, contentsOf, pin, pinIfCached, unpin } from "./column-cache.js";
import { keep } from "./encodings/chunk.js";
import { decodeStrings } from "./encodings/strings.js";
import type { Part } from "./part.js";
import type { DictionaryPage } from "./part-format.js";

const { u8, u32, f64 } = arena;

/** Each lane pins a dictionary for each string column that it reads, and all of them must fit. */
const MOST_OF_BUDGET = 1 / 16;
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
  private rowsPicked = 0;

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
    const isTooLarge = pages.length > 1 && this.bytes + 8 * size > budgetBytes() * MOST_OF_BUDGET;
    const isLittleUsed = this.rowsPicked + rows <= pages.length * SHARE_OF_PAGES_WORTH_PICKING;
    const entry =
      isTooLarge || isLittleUsed
        ? pinIfCached(part.handle.id, slot)
        : pin(part.handle.id, slot, (region) => this.load(pages, region));
    if (!entry) return undefined;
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
    const pageSize = this.pages[0].size;
    const codeOf = valueReader(codes);
    const data = region.allocateRows(rows, 8);
    const nulls = codes.nulls ? region.allocateRows(rows, 1) : NONE;
    const rowsByPage = this.pages.map((): number[] => []);
    for (let row = 0; row < rows; row++) {
      const code = codeOf(row) as number | null;
      if (nulls) u8[nulls + row] = Number(code === null);
      if (code === null) arena.u64[(data >>> 3) + row] = 0n;
      else rowsByPage[Math.floor(code / pageSize)].push(row);
    }
    for (const [page, pageRows] of rowsByPage.entries()) {
      if (pageRows.length === 0) continue;
      const entry = pin(this.part.handle.id, this.slot + 1 + page, (into) => this.load([this.pages[page]], into));
      try {
        const pairs = f64[(contentsOf(entry) >>> 3) + 1] >>> 2;
        for (const row of pageRows) {
          const pair = pairs + 2 * ((codeOf(row) as number) % pageSize);
          const copy = region.allocate(u32[pair + 1]);
          copyBytes(copy, u32[pair], u32[pair + 1]);
          u32[(data >>> 2) + 2 * row] = copy;
          u32[(data >>> 2) + 2 * row + 1] = u32[pair + 1];
        }
      } finally {
        unpin(entry);
      }
    }
    this.rowsPicked += rows;
    return makeVector(type, data, { nulls });
  }

  release(): void {
    if (this.whole) unpin(this.whole.entry);
    this.whole = undefined;
  }
}
