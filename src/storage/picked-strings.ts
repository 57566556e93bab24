import { type Address, arena, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { makeVector, type Vector } from "../columns/vector.js";
import { runKernel } from "../kernels/kernel.js";
import { allocateZeroed } from "../kernels/memory.js";
import { Text } from "../kernels/text.js";
import type { DataType } from "../types/data-type.js";

/** The strings that a vector of codes stands for, copied out of a dictionary one page at a time. */
export class PickedStrings {
  readonly vector: Vector;
  /** For each page, one more than its last row, or 0. Until a row has its string, it holds its code and the like link. */
  private readonly lastRows: Address;

  constructor(
    type: DataType,
    codes: Vector,
    rows: number,
    pages: number,
    private readonly pageSize: number,
    private readonly region: Region,
  ) {
    const [data, nulls] = [region.allocateRows(rows, 8), codes.nulls ? region.allocateRows(rows, 1) : NONE];
    this.vector = makeVector(type, data, { nulls });
    this.lastRows = allocateZeroed(region, 4 * pages);
    runKernel({
      key: "link-rows-by-page",
      vectors: [codes],
      args: { rows, data, nulls, lastRows: this.lastRows, pageSize, lastPage: pages - 1 },
      emit(fn, args, [input]) {
        const lastRows = args.lastRows.pointer("i32");
        fn.forEachRow(args.rows, (row) => {
          const code = input.code(row);
          const page = code.divU(args.pageSize).minU(args.lastPage);
          const slot = args.data.add(row.shl(3));
          slot.store("i32", code.sub(page.mul(args.pageSize)));
          slot.store("i32", lastRows.get(page), 4);
          lastRows.set(page, row.add(1));
          if (input.nulls) args.nulls.add(row).store("u8", input.isNull(row));
        });
      },
    });
  }

  needs(page: number): boolean {
    return this.lastRowOf(page) !== 0;
  }

  /** `strings` are those of the page. */
  takeFrom(page: number, strings: Address): void {
    runKernel({
      key: "copy-from-page",
      args: { strings, link: this.lastRowOf(page), data: this.vector.data, region: this.region.address },
      emit(fn, args) {
        const link = fn.variable(args.link);
        fn.while(
          () => link.get().ne(0),
          () => {
            const slot = args.data.add(link.get().sub(1).shl(3));
            const text = Text.load(args.strings.add(slot.load("i32").shl(3)));
            link.set(slot.load("i32", 4));
            slot.store("i64", text.copyInto(args.region).pack());
          },
        );
      },
    });
  }

  private lastRowOf(page: number): number {
    return arena.u32[(this.lastRows >>> 2) + page];
  }
}
