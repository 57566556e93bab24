import { type Address, arena } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Vector } from "../columns/vector.js";
import { runKernel } from "./kernel.js";
import { allocateZeroed } from "./memory.js";
import type { I32 } from "./numbers.js";
import { NO_ROW } from "./pick-rows.js";
import type { VectorReader } from "./vector-reader.js";

export type Unnesting = Readonly<{ outer: boolean; unaligned: boolean }>;

/** Output rows: the input row of each, and for each array the row of its elements, or NO_ROW. */
export type Elements = Readonly<{ rows: number; parents: Address; positions: readonly Address[] }>;

function lengthOf(array: VectorReader, row: I32): I32 {
  const { text, isNull } = array.read(row);
  return isNull.select(row.fn.i32(0), text.length);
}

/** Lists the elements of zipped arrays, at most `room` at a time. Each batch is valid until the next. */
export function* listElements(
  arrays: readonly Vector[],
  rows: number,
  { outer, unaligned }: Unnesting,
  room: number,
  region: Region,
): Generator<Elements> {
  /** The row to go on with, and its next element. */
  const cursor = allocateZeroed(region, 8);
  const [parents, ...positions] = [undefined, ...arrays].map(() => region.allocateRows(room, 4));
  while (arena.u32[cursor >>> 2] < rows) {
    const count = runKernel({
      key: `list-elements ${outer} ${unaligned}`,
      vectors: arrays,
      args: { rows, room, cursor, parents, positions },
      emit(fn, args, readers) {
        const [written, first] = [fn.variable(fn.i32(0)), fn.variable(args.cursor.load("i32", 4))];
        fn.forRange(args.cursor.load("i32"), args.rows, (row) => {
          const lengths = readers.map((array) => lengthOf(array, row));
          for (const length of unaligned ? [] : lengths.slice(1)) {
            fn.failIf(
              length.ne(lengths[0]),
              "SIZES_OF_ARRAYS_DONT_MATCH",
              "The arrays of an ARRAY JOIN differ in length",
            );
          }
          const starts = readers.map((array) => array.read(row).text.address);
          const longest = lengths.reduce((a, b) => a.maxU(b), fn.i32(Number(outer)));
          fn.forRange(first.get(), longest, (element) => {
            fn.when(written.get().eq(args.room), () => {
              args.cursor.store("i32", row);
              args.cursor.store("i32", element, 4);
              fn.return(args.room);
            });
            args.parents.pointer("i32").set(written.get(), row);
            args.positions.forEach((list, i) => {
              const isThere = outer || unaligned ? element.ltU(lengths[i]) : fn.i32(1);
              list.pointer("i32").set(written.get(), isThere.select(starts[i].add(element), fn.i32(NO_ROW)));
            });
            written.set(written.get().add(1));
          });
          first.set(fn.i32(0));
        });
        args.cursor.store("i32", args.rows);
        return written.get();
      },
    });
    yield { rows: count, parents, positions };
  }
}
