/** Sets of positions in a part, such as its deleted rows: bitmaps in pages, which versions of a set share. */

const PAGE_BITS = 16;
const PAGE_ROWS = 1 << PAGE_BITS;
const PAGE_BYTES = PAGE_ROWS / 8;
/** A page with fewer rows is shorter as a list of numbers than in base 64. */
const MOST_LISTED = 1800;

/** Immutable plain data. A page without rows may be missing. */
export type RowSet = Readonly<{ count: number; pages: readonly (Uint8Array | undefined)[] }>;

export const NO_ROWS: RowSet = { count: 0, pages: [] };

export function hasRow({ pages }: RowSet, row: number): boolean {
  const page = pages[row >>> PAGE_BITS];
  return page !== undefined && ((page[(row % PAGE_ROWS) >>> 3] >>> (row & 7)) & 1) === 1;
}

/** Visits the set's rows from `start` up to before `end`, in order. */
export function forEachInSet({ pages }: RowSet, visit: (row: number) => void, start = 0, end = Infinity): void {
  for (let number = start >>> PAGE_BITS; number < pages.length && number * PAGE_ROWS < end; number++) {
    const [page, first] = [pages[number], number * PAGE_ROWS];
    if (!page) continue;
    const lastByte = Math.min(PAGE_BYTES, Math.ceil((end - first) / 8));
    for (let byte = Math.max(0, start - first) >>> 3; byte < lastByte; byte++) {
      for (let bits = page[byte]; bits !== 0; bits &= bits - 1) {
        const row = first + 8 * byte + 31 - Math.clz32(bits & -bits);
        if (row >= start && row < end) visit(row);
      }
    }
  }
}

/** Adds rows to a set, and copies only the pages that change. */
export class RowSetBuilder {
  private count: number;
  private readonly pages: (Uint8Array | undefined)[];
  private readonly ownPages: (Uint8Array | undefined)[] = [];

  constructor(start: RowSet = NO_ROWS) {
    this.count = start.count;
    this.pages = [...start.pages];
  }

  readonly add = (row: number): void => {
    const number = row >>> PAGE_BITS;
    let page = this.ownPages[number];
    if (!page) {
      page = this.pages[number]?.slice() ?? new Uint8Array(PAGE_BYTES);
      this.pages[number] = this.ownPages[number] = page;
    }
    const byte = (row % PAGE_ROWS) >>> 3;
    this.count += 1 ^ ((page[byte] >>> (row & 7)) & 1);
    page[byte] |= 1 << (row & 7);
  };

  /** Ends the adding. */
  build(): RowSet {
    return { count: this.count, pages: this.pages };
  }
}

/** The sets overlap if the result has fewer rows than both together. */
export function unionOfRows(a: RowSet, b: RowSet): RowSet {
  if (a.count < b.count) return unionOfRows(b, a);
  if (b.count === 0) return a;
  const union = new RowSetBuilder(a);
  forEachInSet(b, union.add);
  return union.build();
}

/** For JSON: each page is the rows in it, or its bits in base 64. */
export type EncodedRowSet = readonly (readonly number[] | string)[];

export function encodeRowSet({ pages }: RowSet): EncodedRowSet {
  return Array.from(pages, (page) => {
    const rows: number[] = [];
    forEachInSet({ count: 0, pages: [page] }, (row) => rows.push(row));
    return page && rows.length > MOST_LISTED ? Buffer.from(page).toString("base64") : rows;
  });
}

export function decodeRowSet(encoded: EncodedRowSet): RowSet {
  const set = new RowSetBuilder();
  for (const [number, page] of encoded.entries()) {
    const add = (row: number): void => set.add(number * PAGE_ROWS + row);
    if (typeof page === "string") forEachInSet({ count: 0, pages: [Buffer.from(page, "base64")] }, add);
    else page.forEach(add);
  }
  return set.build();
}
