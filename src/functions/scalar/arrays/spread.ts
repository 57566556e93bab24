/** The elements of a block's lists as rows of their own, which is how a lambda's body sees them. */
import { type Address, arena, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { changeVector, mayHoldNull, SELECTION_WIDTH, skipRows, type Vector } from "../../../columns/vector.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32 } from "../../../kernels/numbers.js";
import { Text } from "../../../kernels/text.js";
import type { VectorReader } from "../../../kernels/vector-reader.js";
import { storedOf } from "../../../kernels/vectors.js";

const MOST_BLOCK_ELEMENTS = 500_000_000;

export type Spread = Readonly<{
  /** Each row's list, as consecutive rows of `elements`. It is empty where any of the given lists is NULL. */
  lists: Address;
  nulls: Address;
  count: number;
  /** One vector for each of the given ones. */
  elements: Vector[];
  /** The row that each element belongs to. */
  owners(): Address;
}>;

const SCATTERED = -1;

/** `starts` gets the first element of each vector whose lists follow one another, as stored ones do, and else SCATTERED. */
function numberElements(
  vectors: readonly Vector[],
  rows: number,
  out: Record<"lists" | "nulls" | "starts", Address>,
): number {
  return runKernel({
    key: "number-elements",
    vectors,
    args: { rows, ...out },
    emit(fn, args, readers) {
      const total = fn.variable(fn.i32(0));
      const starts = readers.map(() => fn.variable(fn.i32(SCATTERED)));
      fn.when(args.rows, () => {
        for (const [i, start] of starts.entries()) start.set(readers[i].read(fn.i32(0)).text.address);
      });
      fn.forEachRow(args.rows, (row) => {
        const values = readers.map((reader) => reader.read(row));
        const isNull = values.map((value) => value.isNull).reduce((a, b) => a.or(b));
        const { length } = values[0].text;
        for (const other of values.slice(1)) {
          const differs = other.text.length.ne(length).and(isNull.not());
          fn.failIf(differs, "SIZES_OF_ARRAYS_DONT_MATCH", "The arrays of one row must have the same length");
        }
        if (isNull.constant !== 0) args.nulls.add(row).store("u8", isNull);
        const list = new Text(total.get(), isNull.select(fn.i32(0), length));
        args.lists.pointer("i64").set(row, list.pack());
        for (const [i, start] of starts.entries()) {
          const isApart = values[i].text.address.ne(start.get().add(list.address)).and(list.length.ne(0));
          start.set(start.get().or(isApart.neg()));
        }
        total.set(list.end);
        const message = "The arrays of one block cannot have more than 500 million elements";
        fn.failIf(list.end.gtU(MOST_BLOCK_ELEMENTS), "TOO_LARGE_ARRAY_SIZE", message);
      });
      for (const [i, start] of starts.entries()) args.starts.pointer("i32").set(i, start.get());
      return total.get();
    },
  });
}

/** For each element, what `valueAt` gives for its row and its index there. */
function listElements(
  key: string,
  { lists, rows, count, region }: Readonly<{ lists: Address; rows: number; count: number; region: Region }>,
  vectors: readonly Vector[],
  valueAt: (row: I32, readers: readonly VectorReader[]) => (index: I32) => I32,
): Address {
  const out = region.allocateRows(count, SELECTION_WIDTH);
  runKernel({
    key,
    vectors,
    args: { rows, lists, out },
    emit: (fn, args, readers) =>
      fn.forEachRow(args.rows, (row) => {
        const target = Text.unpack(args.lists.pointer("i64").get(row));
        const value = valueAt(row, readers);
        fn.forEachRow(target.length, (index) => args.out.pointer("i32").set(target.address.add(index), value(index)));
      }),
  });
  return out;
}

/** The lists of one row must have equal lengths. */
export function spread(vectors: readonly Vector[], rows: number, region: Region): Spread {
  const lists = region.allocateRows(rows, 8);
  const nulls = vectors.some(mayHoldNull) ? region.allocateRows(rows, 1) : NONE;
  const starts = region.allocateRows(vectors.length, 4);
  const count = numberElements(vectors, rows, { lists, nulls, starts });
  const numbered = { lists, rows, count, region };
  const elements = vectors.map((vector, i) => {
    const [child] = storedOf(vector).children;
    const start = arena.i32[(starts >>> 2) + i];
    if (start !== SCATTERED || child.encoding === "constant") return skipRows(child, start);
    const selection = listElements("spread-elements", numbered, [vector], (row, [reader]) => {
      const { text, children } = reader.read(row);
      return (index) => children[0].position(text.address.add(index));
    });
    return changeVector(child, { selection });
  });
  return {
    lists,
    nulls,
    count,
    elements,
    owners: () => listElements("spread-owners", numbered, [], (row) => () => row),
  };
}
