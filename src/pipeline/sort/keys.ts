import type { Region } from "../../columns/region.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import type { Column } from "../../expressions/expression.js";
import { type Direction, type SortVector, sortRows } from "../../kernels/sort/sort.js";
import { selectRows } from "../../kernels/vectors.js";
import type { SortKey } from "../../planner/plan.js";
import { withKeys } from "../collect.js";
import type { Pipe } from "../pipe.js";

/** A sort key that is a column of the blocks at hand. */
export type KeyColumn = Direction & Readonly<{ position: number }>;

/** A pipe whose blocks start with `payload` and hold every key. */
export function withSortKeys(
  input: Pipe,
  payload: readonly Column[],
  keys: readonly SortKey[],
): { pipe: Pipe; keys: KeyColumn[] } {
  const { pipe, positions } = withKeys(
    input,
    payload,
    keys.map(({ expression }) => expression),
  );
  return {
    pipe,
    keys: keys.map(({ descending, nullsFirst }, i) => ({ descending, nullsFirst, position: positions[i] })),
  };
}

export const keyVectors = (keys: readonly KeyColumn[], { columns }: Block): SortVector[] =>
  keys.map(({ descending, nullsFirst, position }) => ({ descending, nullsFirst, vector: columns[position] }));

/** The first `count` rows in order, as a selection. */
export function firstRows(block: Block, keys: readonly KeyColumn[], count: number, region: Region): Block {
  const order = sortRows(keyVectors(keys, block), block.rows, region);
  return selectRows(block.columns, order, Math.min(count, block.rows), region);
}

/** The first `width` columns, at most `size` rows at a time. */
export function* inBlocks({ rows, columns }: Block, width: number, size: number): Generator<Block> {
  const narrowed = { rows, columns: columns.slice(0, width) };
  for (let first = 0; first < rows; first += size) yield sliceBlock(narrowed, first, Math.min(size, rows - first));
}
