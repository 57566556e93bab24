import { type Address, arena, NONE, uniqueId } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { dictionaryVector, makeVector, mayHoldNull, type Vector } from "../../columns/vector.js";
import type { KernelBuilder } from "../../kernels/builder.js";
import { type Received, runKernel } from "../../kernels/kernel.js";
import { allocateZeroed, fillBytes, growBuffer } from "../../kernels/memory.js";
import type { I32, I64 } from "../../kernels/numbers.js";
import { Text } from "../../kernels/text.js";
import { type DataType, types } from "../../types/data-type.js";
import { SKETCH_BYTES } from "../part-format.js";
import { addToSketch } from "../sketch.js";

/** Strings that are nearly all different gain nothing from a dictionary, but it takes this many rows to tell. */
const ROWS_TO_JUDGE = 250_000;
const MOST_DISTINCT_SHARE = 0.9;
/** Hashes are computed this many rows ahead, so that the cache misses on their slots overlap. */
const STRIP_ROWS = 128;
/** A table from an input dictionary's codes to ours must be cleared, which does not pay for very few rows. */
const MOST_ENTRIES_TO_A_ROW = 64;

/** A slot holds the low half of a hash, then the code plus one. */
type Table = { slots: Address; mask: number; entries: Address; size: number; sketch: Address; region: Address };

/** Emits lookups in a `Table`, which must have room for all that they add. */
function openTable(fn: KernelBuilder, table: Received<Table>, deduplicates: boolean) {
  const size = fn.variable(table.size);
  const entries = table.entries.pointer("i64");
  const slotAt = (index: I32): I32 => table.slots.add(index.and(table.mask).shl(3));
  const add = (text: Text, hash: I64): I32 => {
    const code = size.get();
    entries.set(code, text.copyInto(table.region).pack());
    addToSketch(table.sketch, hash);
    size.set(code.add(1));
    return code;
  };
  const findOrAdd = (text: Text, hash: I64): I32 => {
    const [index, code] = [fn.variable(hash.toI32()), fn.variable(fn.i32(0))];
    fn.loop((exit) => {
      const slot = slotAt(index.get());
      code.set(slot.load("i32", 4).sub(1));
      fn.when(code.get().eq(-1), () => {
        code.set(add(text, hash));
        slot.store("i32", hash.toI32());
        slot.store("i32", size.get(), 4);
        exit.jump();
      });
      fn.when(slot.load("i32").eq(hash.toI32()), () => exit.jumpIf(Text.unpack(entries.get(code.get())).equals(text)));
      index.set(index.get().add(1));
    });
    return code.get();
  };
  return { size, slotAt, intern: deduplicates ? findOrAdd : add };
}

/**
 * Collects a column of strings as codes, keeping each distinct string once. If hardly any repeat, it stops looking
 * them up, and each later row gets an entry of its own.
 */
export class StringBuffer {
  rows = 0;
  private deduplicates = true;
  private rowCapacity = 0;
  private entryCapacity = 0;
  private codes: Address = NONE;
  private nulls: Address = NONE;
  private readonly table: Table;
  /** The hashes of a strip, and a word that keeps the compiler from dropping the early loads. */
  private readonly hashes: Address;
  /** For the dictionary of the latest input, our code plus one for each of its codes that has been met. */
  private translation = { id: 0, address: NONE };

  constructor(
    private readonly type: DataType,
    private readonly region: Region,
  ) {
    const sketch = allocateZeroed(region, SKETCH_BYTES);
    this.table = { slots: NONE, mask: -1, entries: NONE, size: 0, sketch, region: region.address };
    this.hashes = region.allocate(8 * STRIP_ROWS + 8);
  }

  get sketch(): Address {
    return this.table.sketch;
  }

  append(vector: Vector, rows: number): void {
    if (rows === 0) return;
    this.reserve(rows, mayHoldNull(vector));
    const translates = this.prepareTranslation(vector, rows);
    const { deduplicates, hashes } = this;
    const nulls = this.nulls && this.nulls + this.rows;
    const translation = this.translation.address;
    this.table.size = runKernel({
      key: `intern-strings ${deduplicates} ${translates} ${nulls !== NONE}`,
      vectors: [vector],
      args: { ...this.table, rows, codes: this.codes + 4 * this.rows, nulls, hashes, translation },
      emit(fn, args, [input]) {
        const { size, slotAt, intern } = openTable(fn, args, deduplicates);
        const stripHashes = args.hashes.pointer("i64");
        const touched = fn.variable(fn.i32(0));
        const translate = (row: I32): I32 => {
          const known = args.translation.pointer("i32").addressOf(input.code(row));
          fn.when(known.load("i32").isZero(), () => {
            const { text } = input.read(row);
            known.store("i32", intern(text, text.hash()).add(1));
          });
          return known.load("i32").sub(1);
        };
        const internStrip = (start: I32): void => {
          const end = start.add(STRIP_ROWS).minU(args.rows);
          if (!translates)
            fn.forRange(start, end, (row) => stripHashes.set(row.sub(start), input.read(row).text.hash()));
          if (!translates && deduplicates) {
            const touch = (i: I32): void =>
              touched.set(touched.get().or(slotAt(stripHashes.get(i).toI32()).load("i32")));
            fn.forEachRow(end.sub(start), touch);
          }
          fn.forRange(start, end, (row) => {
            const isNull = input.isNull(row);
            const lookUp = (): I32 =>
              translates ? translate(row) : intern(input.read(row).text, stripHashes.get(row.sub(start)));
            args.codes.pointer("i32").set(
              row,
              fn.choose(isNull, () => fn.i32(0), lookUp),
            );
            if (nulls) args.nulls.add(row).store("u8", isNull);
          });
        };
        fn.forRange(0, args.rows, internStrip, STRIP_ROWS);
        args.hashes.store("i32", touched.get(), 8 * STRIP_ROWS);
        return size.get();
      },
    });
    this.rows += rows;
    if (this.rows >= ROWS_TO_JUDGE && this.table.size > MOST_DISTINCT_SHARE * this.rows) this.stopLookingUp();
  }

  private stopLookingUp(): void {
    this.deduplicates = false;
    if (this.table.slots) this.region.freeBuffer(this.table.slots);
    this.table.slots = NONE;
  }

  private prepareTranslation({ dictionary, encoding }: Vector, rows: number): boolean {
    if (!dictionary || encoding !== "dictionary") return false;
    if (dictionary.id === this.translation.id) return true;
    if (dictionary.size > MOST_ENTRIES_TO_A_ROW * rows) return false;
    const address = growBuffer(this.region, this.translation.address, 0, 4 * dictionary.size);
    fillBytes(address, 4 * dictionary.size);
    this.translation = { id: dictionary.id, address };
    return true;
  }

  private reserve(more: number, needsNulls: boolean): void {
    const { region, table, rows } = this;
    if (rows + more > this.rowCapacity) {
      this.rowCapacity = Math.max(rows + more + 16, 2 * this.rowCapacity);
      this.codes = growBuffer(region, this.codes, 4 * rows, 4 * this.rowCapacity);
      if (this.nulls) this.nulls = growBuffer(region, this.nulls, rows, this.rowCapacity);
    }
    if (needsNulls && !this.nulls) {
      this.nulls = region.allocateBuffer(this.rowCapacity);
      fillBytes(this.nulls, rows);
    }
    const mostEntries = table.size + more;
    if (mostEntries > this.entryCapacity) {
      this.entryCapacity = Math.max(mostEntries, 2 * this.entryCapacity);
      table.entries = growBuffer(region, table.entries, 8 * table.size, 8 * this.entryCapacity);
    }
    if (this.deduplicates && 1.5 * mostEntries > table.mask) this.rehash(2 ** Math.ceil(Math.log2(2 * mostEntries)));
  }

  private rehash(slotCount: number): void {
    const { table, region } = this;
    const slots = region.allocateBuffer(8 * slotCount);
    fillBytes(slots, 8 * slotCount);
    runKernel({
      key: "rehash-strings",
      args: { old: table.slots, oldCount: table.mask + 1, slots, mask: slotCount - 1 },
      emit(fn, args) {
        const target = args.slots.pointer("i64");
        fn.forEachRow(args.oldCount, (i) => {
          const slot = args.old.pointer("i64").get(i);
          fn.when(slot.ne(0), () => {
            const index = fn.variable(slot.toI32().and(args.mask));
            fn.while(
              () => target.get(index.get()).ne(0),
              () => index.set(index.get().add(1).and(args.mask)),
            );
            target.set(index.get(), slot);
          });
        });
      },
    });
    if (table.slots) region.freeBuffer(table.slots);
    table.slots = slots;
    table.mask = slotCount - 1;
  }

  /** Ends the appending. The dictionary is `unique` if it is worth storing. */
  vector(): Vector {
    const { table, rows } = this;
    // Every NULL has code 0, so there must be such an entry.
    if (table.size === 0) arena.u64[table.entries >>> 3] = 0n;
    const size = Math.max(1, table.size);
    const unique = this.deduplicates && (size < 2 ** 16 || size <= MOST_DISTINCT_SHARE * rows);
    this.stopLookingUp();
    const values = makeVector(types.String, table.entries);
    const dictionary = { id: uniqueId(), size, values, unique, sorted: false, complete: true };
    return dictionaryVector(this.type, this.codes, 4, dictionary, this.nulls);
  }
}
