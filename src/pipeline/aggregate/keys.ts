import { NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Dictionary, Vector } from "../../columns/vector.js";
import {
  decodeIds,
  dictionaryOfIds,
  ID_TYPE,
  type SharedStrings,
  StringKeys,
} from "../../kernels/grouping/string-keys.js";
import { decodeRecords, encodeRuns } from "../../kernels/record-coding.js";
import { type DataType, isNested, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";

/** Kernels group by numbers. A string is replaced by its id, and a nested value by the id of its bytes. */
export const needsIds = (type: DataType): boolean => isNested(type) || layoutOf(type).kind === "string";
export const numberTypeOf = (type: DataType): DataType => (needsIds(type) ? ID_TYPE : type);

/** For each key that needs ids. */
export type ForIds<T> = readonly (T | undefined)[];

/** Turns one lane's keys into numbers. */
export class KeyEncoder {
  private readonly strings: ForIds<StringKeys>;

  constructor(
    private readonly keyTypes: readonly DataType[],
    tables: ForIds<SharedStrings>,
    region: Region,
    expectedRows: number,
  ) {
    this.strings = tables.map((table) => table && new StringKeys(table, region, expectedRows));
  }

  encode(keys: readonly Vector[], rows: number, scratch: Region): Vector[] {
    return keys.map((key, i) => {
      const type = this.keyTypes[i];
      const flat = isNested(type) ? encodeRuns([type], [key], { count: rows, ranges: NONE }, scratch, true) : key;
      return this.strings[i]?.encode(flat, rows, scratch) ?? key;
    });
  }
}

/** Once no lane adds to the tables any more. */
export function dictionariesOf(
  keyTypes: readonly DataType[],
  tables: ForIds<SharedStrings>,
  region: Region,
): ForIds<Dictionary> {
  return tables.map(
    (shared, i) => shared && dictionaryOfIds(shared.table, isNested(keyTypes[i]) ? types.String : keyTypes[i], region),
  );
}

export function decodeKey(
  numbers: Vector,
  type: DataType,
  dictionary: Dictionary | undefined,
  rows: number,
  scratch: Region,
): Vector {
  if (!dictionary) return numbers;
  const strings = decodeIds(numbers, dictionary);
  return isNested(type) ? decodeRecords([type], strings, rows, scratch)[0] : strings;
}
