import { NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { dictionaryVector, makeVector, type Vector } from "../../columns/vector.js";
import { type DataType, types } from "../../types/data-type.js";
import { flatten, selectRows } from "../vectors.js";
import type { JoinIndex } from "./join-index.js";
import { lookUpValues } from "./probe.js";

export type KeyedColumn = Readonly<{
  name: string;
  type: DataType;
  vector: Vector /** From `uniqueId`. */;
  id: number;
}>;

/**
 * What CREATE DICTIONARY loads: a join's build side that outlasts the query. It is plain data, valid until the
 * statement that asked for it ends. Rows count from 1, and row 0 holds what a missing key gives.
 */
export type KeyedRows = Readonly<{
  /** Differs from one load to the next. */
  id: number;
  name: string;
  rows: number;
  index: JoinIndex;
  keys: readonly KeyedColumn[];
  attributes: readonly KeyedColumn[];
  /** The attribute that holds the key of a row's parent. */
  parent: KeyedColumn | undefined;
}>;

/** The row that has each of the keys, or 0. */
export function findRows(
  { index, rows: last }: KeyedRows,
  keys: readonly Vector[],
  rows: number,
  region: Region,
): Vector {
  const found = region.allocateRows(rows, 4);
  lookUpValues(index, keys, rows, { probeRows: NONE, buildRows: found }, region);
  return makeVector(types.UInt32, found, { range: { min: 0n, max: BigInt(last) } });
}

/** No value moves. Few strings become codes, so that grouping and filtering work on each only once. */
export function valuesAt(keyed: KeyedRows, column: KeyedColumn, found: Vector, rows: number, region: Region): Vector {
  const { type, vector, id } = column;
  const { data } = flatten(found, rows, region);
  const size = keyed.rows + 1;
  if (type.kind !== "String" || vector.dictionary || size > rows)
    return selectRows([vector], data, rows, region).columns[0];
  return dictionaryVector(type, data, 4, { id, size, values: vector, unique: false, sorted: false, complete: true });
}
