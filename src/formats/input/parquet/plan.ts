import type { CompressionCodec, ParquetType } from "hyparquet";
import type { DataType } from "../../../types/data-type.js";
import type { FilePlan } from "../format.js";

/** Where a node of the schema stands in Parquet's levels. */
type Levels = Readonly<{
  type: DataType;
  /** The definition level from which it is not NULL. */
  defined: number;
  /** The definition and repetition levels of the innermost list around it, or 0. */
  listed: number;
  repeated: number;
}>;

/** A column of the file. */
export type Leaf = Levels &
  Readonly<{
    index: number;
    physical: ParquetType;
    byteLength: number;
    path: string;
    /** The date or timestamp type of stored values that are given as text. */
    spelled?: DataType;
    /** Set to 1 when a value does not fit `type`. */
    misfit?: Int32Array;
  }>;
export type Branch = Levels & Readonly<{ children: readonly SchemaNode[] }>;
export type SchemaNode = Leaf | Branch;

export const leavesOf = (node: SchemaNode): Leaf[] => ("children" in node ? node.children.flatMap(leavesOf) : [node]);

export type Chunk = Readonly<{ offset: number; length: number; entries: number; codec: CompressionCodec }>;

/** `chunks` has those of the wanted leaves, by their index. */
export type RowGroup = Readonly<{ rows: number; chunks: Readonly<Record<number, Chunk>> }>;

export type ParquetPlan = FilePlan &
  Readonly<{
    /** Undefined stands for an `absenceOf`. */
    columns: readonly (SchemaNode | undefined)[];
    groups: readonly RowGroup[];
  }>;
