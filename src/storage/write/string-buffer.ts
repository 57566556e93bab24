import { type Address, NONE, uniqueId } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import {
  changeVector,
  type Dictionary,
  dictionaryVector,
  makeVector,
  mayHoldNull,
  type Vector,
} from "../../columns/vector.js";
import { runKernel } from "../../kernels/kernel.js";
import { fillBytes, growBuffer } from "../../kernels/memory.js";
import { type DataType, nullable, types } from "../../types/data-type.js";
import { IntegerBuffer } from "./integer-buffer.js";
import { StringTable } from "./string-table.js";

/**
 * Strings that hardly repeat gain nothing from a dictionary, but at first all strings are new. So each stretch of rows
 * is judged by the share of new strings in it, and the first is allowed more.
 */
const ROWS_TO_A_STRETCH = 250_000;
const MOST_NEW_AT_FIRST = 0.95;
const MOST_NEW_LATER = 0.7;
/** A dictionary is stored if it is small, or has at most this share of the rows. */
const SMALL_DICTIONARY = 65_536;
const MOST_DISTINCT_SHARE = 0.9;
/** A table from an input dictionary's codes to ours must be cleared, which does not pay for very few rows. */
const MOST_ENTRIES_TO_A_ROW = 64;
const NOT_MET = -1;
const CODES = nullable(types.UInt32);

/** Collects a column of strings as codes, keeping each distinct string once for as long as that pays. */
export class StringBuffer {
  rows = 0;
  /** The lengths of all the rows' strings together. */
  textBytes = 0;
  private readonly codes: IntegerBuffer;
  private readonly table: StringTable;
  private stretchStart = { rows: 0, size: 0 };
  /** For the dictionary of the latest input, our code for each of its codes. */
  private translation = { id: 0, address: NONE };

  constructor(
    private readonly type: DataType,
    private readonly region: Region,
  ) {
    this.codes = new IntegerBuffer(CODES, region);
    this.table = new StringTable(region);
  }

  get sketch(): Address {
    return this.table.sketch;
  }

  append(vector: Vector, rows: number): void {
    if (rows === 0) return;
    const codes = this.region.allocateBuffer(5 * rows);
    const nulls = mayHoldNull(vector) ? codes + 4 * rows : NONE;
    this.noteNullsAndLengths(vector, rows, nulls);
    const { dictionary } = vector;
    if (dictionary && this.prepareTranslation(dictionary, rows)) this.translate(vector, dictionary, rows, codes);
    else this.table.intern(vector, rows, codes);
    this.codes.append(makeVector(CODES, codes, { nulls }), rows);
    this.region.freeBuffer(codes);
    this.rows += rows;
    this.judgeStretch();
  }

  private noteNullsAndLengths(vector: Vector, rows: number, nulls: Address): void {
    this.textBytes += runKernel({
      key: `string-nulls-and-lengths ${nulls !== NONE}`,
      vectors: [vector],
      args: { rows, nulls },
      emit(fn, args, [input]) {
        const total = fn.variable(fn.i32(0));
        fn.forEachRow(args.rows, (row) => {
          const { text, isNull } = input.read(row);
          total.set(total.get().add(isNull.select(fn.i32(0), text.length)));
          if (nulls) args.nulls.add(row).store("u8", isNull);
        });
        return total.get();
      },
    });
  }

  private prepareTranslation({ id, size }: Dictionary, rows: number): boolean {
    if (id === this.translation.id) return true;
    if (size > MOST_ENTRIES_TO_A_ROW * rows) return false;
    const address = growBuffer(this.region, this.translation.address, 0, 4 * size);
    fillBytes(address, 4 * size, NOT_MET);
    this.translation = { id, address };
    return true;
  }

  /** Looks up only the entries that no earlier row has referred to. Until the last step, `codes` holds their codes. */
  private translate(vector: Vector, { values }: Dictionary, rows: number, codes: Address): void {
    const unmet = this.region.allocateBuffer(4 * rows);
    const translation = this.translation.address;
    const count = runKernel({
      key: "unmet-entries",
      vectors: [vector],
      args: { rows, unmet, translation },
      emit(fn, args, [input]) {
        const found = fn.variable(fn.i32(0));
        fn.forEachRow(args.rows, (row) => {
          const ours = args.translation.pointer("i32").addressOf(input.code(row));
          fn.when(ours.load("i32").eq(NOT_MET).and(input.isNull(row).not()), () => {
            ours.store("i32", 0);
            args.unmet.pointer("i32").set(found.get(), input.code(row));
            found.set(found.get().add(1));
          });
        });
        return found.get();
      },
    });
    this.table.intern(changeVector(values, { selection: unmet }), count, codes);
    runKernel({
      key: "translate-codes",
      vectors: [vector],
      args: { rows, count, unmet, translation, codes },
      emit(fn, args, [input]) {
        const [ours, theirs, out] = [args.translation, args.unmet, args.codes].map((address) => address.pointer("i32"));
        fn.forEachRow(args.count, (i) => ours.set(theirs.get(i), out.get(i)));
        fn.forEachRow(args.rows, (row) => out.set(row, input.isNull(row).select(fn.i32(0), ours.get(input.code(row)))));
      },
    });
    this.region.freeBuffer(unmet);
  }

  private judgeStretch(): void {
    const { rows, table, stretchStart } = this;
    if (rows - stretchStart.rows < ROWS_TO_A_STRETCH) return;
    const share = (table.size - stretchStart.size) / (rows - stretchStart.rows);
    const isMostlyNew = share > (stretchStart.rows === 0 ? MOST_NEW_AT_FIRST : MOST_NEW_LATER);
    if (isMostlyNew && table.size > MOST_NEW_LATER * rows) table.stopDeduplicating();
    this.stretchStart = { rows, size: table.size };
  }

  /** Ends the appending. The dictionary is `unique` if it is worth storing. */
  vector(): Vector {
    const { table, rows } = this;
    const size = Math.max(1, table.size);
    const unique = table.deduplicates && (size < SMALL_DICTIONARY || size <= MOST_DISTINCT_SHARE * rows);
    table.stopDeduplicating();
    const values = makeVector(types.String, table.entries);
    const dictionary = { id: uniqueId(), size, values, unique, sorted: false, complete: true };
    const { data, width, nulls } = this.codes.vector();
    return dictionaryVector(this.type, data, width, dictionary, nulls);
  }
}
