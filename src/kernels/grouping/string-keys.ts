import { type Address, arena, NONE, uniqueId } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import {
  changeVector,
  type Dictionary,
  dictionaryVector,
  makeVector,
  mayHoldNull,
  type Vector,
} from "../../columns/vector.js";
import { type DataType, types } from "../../types/data-type.js";
import type { Range } from "../../types/layout.js";
import { runKernel } from "../kernel.js";
import { allocateZeroed, fillBytes } from "../memory.js";
import {
  FIRST_ID,
  hasNull,
  idLimit,
  NULL_ID,
  noteNull,
  StringInserter,
  type StringTable,
  textsOf,
} from "./string-table.js";

export const ID_TYPE = types.UInt32;

/** The id of each of a dictionary's codes, or 0 where no row has had that code yet. */
type CodeMap = { dictionary: Dictionary; ids: Address; mapped: number; rowsSeen: number };

/** A dictionary is mapped whole, in order, once the rows read from it are this share of its entries. */
const SHARE_FOR_WHOLE = 1 / 8;

/** Lists the codes that have no id, each once. */
function findUnmapped(strings: Vector, rows: number, ids: Address, found: Address): number {
  return runKernel({
    key: "unmapped-codes",
    vectors: [strings],
    args: { rows, ids, found },
    emit(fn, args, [input]) {
      const count = fn.variable(fn.i32(0));
      fn.forEachRow(args.rows, (row) => {
        const code = input.code(row);
        const id = args.ids.pointer("i32").get(code);
        args.ids.pointer("i32").set(code, id.or(id.isZero()));
        args.found.pointer("i32").set(count.get(), code);
        count.set(count.get().add(id.isZero()));
      });
      return count.get();
    },
  });
}

function lookUpCodes(strings: Vector, rows: number, ids: Address, out: Address): void {
  runKernel({
    key: "ids-of-codes",
    vectors: [strings],
    args: { rows, ids, out },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.rows, (row) => {
        const id = args.ids.pointer("i32").get(input.code(row));
        args.out.pointer("i32").set(row, input.isNull(row).select(fn.i32(NULL_ID), id));
      }),
  });
}

/** Turns one lane's strings into ids. A dictionary's entry is hashed and compared once, however many rows have it. */
export class StringKeys {
  private readonly inserter: StringInserter;
  private map: CodeMap | undefined;

  /** `records` must last as long as the table is used, `maps` as long as this is. */
  constructor(
    private readonly table: StringTable,
    records: Region,
    private readonly maps: Region,
    private readonly expectedRows: number,
  ) {
    this.inserter = new StringInserter(table, records);
  }

  /** The result has no NULLs, as NULL has an id too. */
  encode(strings: Vector, rows: number, scratch: Region): Vector {
    const isNullable = mayHoldNull(strings);
    if (isNullable) noteNull(this.table);
    const range = (): Range => ({
      min: BigInt(isNullable ? NULL_ID : FIRST_ID),
      max: BigInt(Math.max(FIRST_ID, idLimit(this.table) - 1)),
    });
    const { dictionary, encoding } = strings;
    if (!dictionary) {
      const count = encoding === "constant" ? 1 : rows;
      const ids = scratch.allocateRows(count, 4);
      this.inserter.insert(strings, count, ids, "row");
      return makeVector(ID_TYPE, ids, { encoding, range: range() });
    }
    const ids = this.mapCodes(strings, dictionary, rows, scratch);
    if (strings.nulls) {
      const out = scratch.allocateRows(rows, 4);
      lookUpCodes(strings, rows, ids, out);
      return makeVector(ID_TYPE, out, { range: range() });
    }
    const values = makeVector(ID_TYPE, ids, { range: range() });
    const entries = { ...dictionary, values, unique: false, sorted: false, complete: false };
    return changeVector(strings, { type: ID_TYPE, dictionary: entries });
  }

  private mapCodes(strings: Vector, dictionary: Dictionary, rows: number, scratch: Region): Address {
    const { size, values } = dictionary;
    const map = this.mapFor(dictionary);
    if (map.mapped === size) return map.ids;
    const isWholeScan = !strings.selection && this.expectedRows >= 2 * size;
    map.rowsSeen += rows;
    if (dictionary.complete && map.mapped === 0 && isWholeScan && map.rowsSeen >= size * SHARE_FOR_WHOLE) {
      this.inserter.insert(values, size, map.ids, "row");
      map.mapped = size;
      return map.ids;
    }
    const selection = scratch.allocateRows(rows, 4);
    const count = findUnmapped(strings, rows, map.ids, selection);
    this.inserter.insert(changeVector(values, { selection }), count, map.ids, "position");
    map.mapped += count;
    return map.ids;
  }

  private mapFor(dictionary: Dictionary): CodeMap {
    const known = this.map;
    if (known?.dictionary.id === dictionary.id && known.dictionary.size === dictionary.size) return known;
    if (known) this.maps.freeBuffer(known.ids);
    this.map = { dictionary, ids: this.maps.allocateBuffer(4 * dictionary.size), mapped: 0, rowsSeen: 0 };
    fillBytes(this.map.ids, 4 * dictionary.size);
    return this.map;
  }
}

/** The strings of a table that nobody adds to any more, as a dictionary whose codes are the ids. */
export function dictionaryOfIds(table: StringTable, type: DataType, region: Region): Dictionary {
  const size = idLimit(table);
  const nulls = hasNull(table) ? allocateZeroed(region, size) : NONE;
  if (nulls) arena.u8[nulls + NULL_ID] = 1;
  const values = makeVector(type, textsOf(table), { nulls });
  return { id: uniqueId(), size, values, unique: false, sorted: false, complete: true };
}

/** `ids` is a plain vector. */
export function decodeIds(ids: Vector, dictionary: Dictionary): Vector {
  return dictionaryVector(dictionary.values.type, ids.data, 4, dictionary);
}
