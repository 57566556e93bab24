import type { Vector } from "../../../columns/vector.js";
import type { DataType } from "../../../types/data-type.js";
import type { IndexDefinition, KeyDefinition } from "../../part-schema.js";
import type { ColumnJob } from "../../write/column-writer.js";
import type { Leaf } from "../condition.js";

/** Given what an index holds for one key and the number of a part's blocks, tells whether a block may have a passing row. */
export type BlockTest = (stored: Uint8Array, blocks: number) => (block: number) => boolean;

/** A kind of skip index. It sums up each block of `granularity` granules, for each of its keys apart. */
export type SkipIndexKind = Readonly<{
  /** The least and the greatest value of each parameter, and its default if it has one. */
  parameters: readonly Readonly<{ name: string; least: number; most: number; initial?: number }>[];
  /** What it asks of a key's type, if it does not take this one. */
  objection(type: DataType): string | undefined;
  /** `vector` has a key's values for all of a part's rows, in their order. */
  build(vector: Vector, index: IndexDefinition, job: ColumnJob): Generator<void, Uint8Array>;
  /** Undefined if the index can say nothing of this condition. */
  test(leaf: Leaf, key: KeyDefinition, index: IndexDefinition): BlockTest | undefined;
}>;

/** The first row and the number of rows of each block. */
export function blocksOf({ granularity }: IndexDefinition, job: ColumnJob): [start: number, rows: number][] {
  const size = granularity * job.granularity;
  return Array.from({ length: Math.ceil(job.rows / size) }, (_, i) => [i * size, Math.min(size, job.rows - i * size)]);
}
