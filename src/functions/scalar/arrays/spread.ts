/** The elements of a block's lists as rows of their own, which is how a lambda's body sees them. */
import { type Address, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { changeVector, mayHoldNull, SELECTION_WIDTH, type Vector } from "../../../columns/vector.js";
import { runKernel } from "../../../kernels/kernel.js";
import { Text } from "../../../kernels/text.js";
import { storedOf } from "../../../kernels/vectors.js";

export const MOST_BLOCK_ELEMENTS = 500_000_000;

export type Spread = Readonly<{
  /** Each row's list, as consecutive rows of `elements`. It is empty where any of the given lists is NULL. */
  lists: Address;
  nulls: Address;
  count: number;
  /** One vector for each of the given ones. */
  elements: Vector[];
  /** The row that each element belongs to. */
  owners: Address;
}>;

function numberElements(vectors: readonly Vector[], rows: number, lists: Address, nulls: Address): number {
  return runKernel({
    key: "number-elements",
    vectors,
    args: { rows, lists, nulls },
    emit(fn, args, readers) {
      const total = fn.variable(fn.i32(0));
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
        total.set(list.end);
        const message = "The arrays of one block cannot have more than 500 million elements";
        fn.failIf(list.end.gtU(MOST_BLOCK_ELEMENTS), "TOO_LARGE_ARRAY_SIZE", message);
      });
      return total.get();
    },
  });
}

/** The lists of one row must have equal lengths. */
export function spread(vectors: readonly Vector[], rows: number, region: Region): Spread {
  const lists = region.allocateRows(rows, 8);
  const nulls = vectors.some(mayHoldNull) ? region.allocateRows(rows, 1) : NONE;
  const count = numberElements(vectors, rows, lists, nulls);
  const [owners, ...selections] = [0, ...vectors].map(() => region.allocateRows(count, SELECTION_WIDTH));
  runKernel({
    key: "spread-elements",
    vectors,
    args: { rows, lists, owners, selections },
    emit: (fn, args, readers) =>
      fn.forEachRow(args.rows, (row) => {
        const target = Text.unpack(args.lists.pointer("i64").get(row));
        const sources = readers.map((reader) => reader.read(row));
        fn.forEachRow(target.length, (index) => {
          const element = target.address.add(index);
          args.owners.pointer("i32").set(element, row);
          sources.forEach(({ text, children }, i) => {
            args.selections[i].pointer("i32").set(element, children[0].position(text.address.add(index)));
          });
        });
      }),
  });
  const elements = vectors.map((vector, i) => {
    const [child] = storedOf(vector).children;
    return child.encoding === "constant" ? child : changeVector(child, { selection: selections[i] });
  });
  return { lists, nulls, count, elements, owners };
}
