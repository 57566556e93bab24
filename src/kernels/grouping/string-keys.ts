import { limitBytes } from "../../columns/allocator.js";
import { type Address, arena, NONE, uniqueId } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import {
  changeVector,
  type Dictionary,
  dictionaryVector,
  makeVector,
  mayHoldNull,
  skipRows,
  type Vector,
} from "../../columns/vector.js";
import { type DataType, types } from "../../types/data-type.js";
import type { Range } from "../../types/layout.js";
import { runKernel } from "../kernel.js";
import { allocateZeroed, fillBytes } from "../memory.js";
import { totalLength } from "../vectors.js";
import { CodeMap, type CodeMaps } from "./code-maps.js";
import {
  BYTES_TO_AN_ID,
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

/** What the lanes of one aggregation share for one string key. */
export type SharedStrings = Readonly<{ table: StringTable; maps: CodeMaps }>;

/** A lane's work on one dictionary. `seen` has a byte for each code, set once this lane knows that it has an id. */
type Mapping = { map: CodeMap; seen: Address; seenCount: number; rows: number; fitsWhole?: boolean };

const CODES_PER_RUN = 4096;
/** A dictionary is mapped whole, in order, once the rows read from it are this share of its entries. */
const SHARE_FOR_WHOLE = 1 / 8;
/** Of the query's limit. Nothing can spill in the middle of a dictionary, so a larger one is mapped block by block. */
const MOST_SHARE_IN_ONE_STEP = 1 / 32;

/** Lists the codes that were not seen before, each once. */
function findUnseen(strings: Vector, rows: number, seen: Address, found: Address): number {
  return runKernel({
    key: "unseen-codes",
    vectors: [strings],
    args: { rows, seen, found },
    emit(fn, args, [input]) {
      const next = fn.variable(args.found);
      fn.forEachRow(args.rows, (row) => {
        const code = input.code(row);
        const isNew = args.seen.add(code).load("u8").xor(1);
        args.seen.add(code).store("u8", 1);
        next.get().store("i32", code);
        next.set(next.get().add(isNew.shl(2)));
      });
      return next.get().sub(args.found).shrU(2);
    },
  });
}

/** Keeps those of the codes that have no id yet. */
function keepUnmapped(codes: Address, count: number, ids: Address): number {
  return runKernel({
    key: "unmapped-codes",
    args: { codes, count, ids },
    emit(fn, args) {
      const list = args.codes.pointer("i32");
      const kept = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => {
        const code = list.get(i);
        list.set(kept.get(), code);
        kept.set(kept.get().add(args.ids.pointer("i32").get(code).isZero()));
      });
      return kept.get();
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
  private mapping: Mapping | undefined;

  /** `region` must last as long as the table is used. */
  constructor(
    private readonly shared: SharedStrings,
    private readonly region: Region,
    private readonly expectedRows: number,
  ) {
    this.inserter = new StringInserter(shared.table, region);
  }

  /** The result has no NULLs, as NULL has an id too. */
  encode(strings: Vector, rows: number, scratch: Region): Vector {
    const isNullable = mayHoldNull(strings);
    if (isNullable) noteNull(this.shared.table);
    const range = (): Range => ({
      min: BigInt(isNullable ? NULL_ID : FIRST_ID),
      max: BigInt(Math.max(FIRST_ID, idLimit(this.shared.table) - 1)),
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
    const mapping = this.mappingFor(dictionary);
    const { map } = mapping;
    const isWholeScan = !strings.selection && this.expectedRows >= 2 * size;
    mapping.rows += rows;
    if (dictionary.complete && isWholeScan && mapping.rows >= size * SHARE_FOR_WHOLE && this.fitsWhole(mapping)) {
      map.fillRest(CODES_PER_RUN, (first, count) =>
        this.inserter.insert(skipRows(values, first), count, map.ids + 4 * first, "row"),
      );
    }
    if (map.isFilled || mapping.seenCount === size) return map.ids;
    if (!mapping.seen) {
      mapping.seen = this.region.allocateBuffer(size);
      fillBytes(mapping.seen, size);
    }
    const selection = scratch.allocateRows(rows, 4);
    const unseen = findUnseen(strings, rows, mapping.seen, selection);
    mapping.seenCount += unseen;
    this.inserter.insert(
      changeVector(values, { selection }),
      keepUnmapped(selection, unseen, map.ids),
      map.ids,
      "position",
    );
    return map.ids;
  }

  private fitsWhole(mapping: Mapping): boolean {
    const { size, values } = mapping.map.dictionary;
    mapping.fitsWhole ??=
      totalLength(values.data, size) + size * BYTES_TO_AN_ID <= limitBytes(this.region.owner) * MOST_SHARE_IN_ONE_STEP;
    return mapping.fitsWhole;
  }

  private mappingFor(dictionary: Dictionary): Mapping {
    const known = this.mapping;
    if (known?.map.dictionary.id === dictionary.id && known.map.dictionary.size === dictionary.size) return known;
    known?.map.release();
    if (known?.seen) this.region.freeBuffer(known.seen);
    this.mapping = { map: new CodeMap(this.shared.maps, dictionary), seen: NONE, seenCount: 0, rows: 0 };
    return this.mapping;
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
