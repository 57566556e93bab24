import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { runKernel } from "../../kernels/kernel.js";
import { allocateZeroed, fillBytes, growBuffer } from "../../kernels/memory.js";
import type { I32, I64 } from "../../kernels/numbers.js";
import { Text } from "../../kernels/text.js";
import { SKETCH_BYTES } from "../part-format.js";
import { addToSketch } from "../sketch.js";

/** A slot is the low half of a hash and the address of a record, or zero. */
const [SLOT_HASH, SLOT_RECORD] = [0, 4];
const [RECORD_CODE, RECORD_LENGTH, RECORD_TEXT] = [0, 4, 8];

/** The slots and records of this many rows are loaded ahead of their use, so that their cache misses overlap. */
const STRIP_ROWS = 64;
const SLOTS_THAT_STAY_CACHED = 1 << 14;

/** Copies of strings, numbered in the order in which they first came. */
export class StringTable {
  size = 0;
  /** A plain vector's data, by code. */
  entries: Address = NONE;
  readonly sketch: Address;
  /** While this holds, equal strings get the same code. */
  deduplicates = true;
  private capacity = 0;
  private slots: Address = NONE;
  private slotCount = 0;
  /** The hashes of a strip, then a word that keeps the compiler from dropping the early loads. */
  private readonly hashes: Address;

  constructor(private readonly region: Region) {
    this.sketch = allocateZeroed(region, SKETCH_BYTES);
    this.hashes = region.allocate(8 * STRIP_ROWS + 8);
  }

  /** Writes a 32-bit code for each row. That of a NULL is 0, which has an entry even if no string has come. */
  intern(vector: Vector, rows: number, codes: Address): void {
    this.reserve(rows);
    const { deduplicates, hashes, slots, entries, size, sketch } = this;
    const loadsAhead = deduplicates && size > SLOTS_THAT_STAY_CACHED / 2;
    this.size = runKernel({
      key: `intern-strings ${deduplicates} ${loadsAhead}`,
      vectors: [vector],
      args: {
        rows,
        codes,
        hashes,
        slots,
        mask: this.slotCount - 1,
        entries,
        size,
        sketch,
        region: this.region.address,
      },
      emit(fn, args, [input]) {
        const [nextCode, touched] = [fn.variable(args.size), fn.variable(fn.i32(0))];
        const slotAt = (index: I32): I32 => args.slots.add(index.and(args.mask).shl(3));
        const addEntry = (text: Text, hash: I64, copy: I32): I32 => {
          const code = nextCode.get();
          args.entries.pointer("i64").set(code, text.copyTo(copy).pack());
          addToSketch(args.sketch, hash);
          nextCode.set(code.add(1));
          return code;
        };
        const addRecord = (text: Text, hash: I64): I32 => {
          const record = fn.allocate(args.region, text.length.add(RECORD_TEXT));
          record.store("i32", text.length, RECORD_LENGTH);
          record.store("i32", addEntry(text, hash, record.add(RECORD_TEXT)), RECORD_CODE);
          return record;
        };
        const findRecord = (text: Text, hash: I64): I32 => {
          const [index, record] = [fn.variable(hash.toI32()), fn.variable(fn.i32(0))];
          fn.loop((exit) => {
            const slot = slotAt(index.get());
            record.set(slot.load("i32", SLOT_RECORD));
            fn.when(record.get().isZero(), () => {
              record.set(addRecord(text, hash));
              slot.store("i32", hash.toI32(), SLOT_HASH);
              slot.store("i32", record.get(), SLOT_RECORD);
              exit.jump();
            });
            fn.when(slot.load("i32", SLOT_HASH).eq(hash.toI32()), () => {
              const stored = new Text(record.get().add(RECORD_TEXT), record.get().load("i32", RECORD_LENGTH));
              exit.jumpIf(stored.equals(text));
            });
            index.set(index.get().add(1));
          });
          return record.get();
        };
        const internStrip = (start: I32): void => {
          const count = args.rows.sub(start).minU(STRIP_ROWS);
          const hashOf = args.hashes.pointer("i64");
          const touch = (load: (slot: I32, hash: I32) => I32): void =>
            fn.forEachRow(count, (i) => {
              const hash = hashOf.get(i).toI32();
              touched.set(touched.get().or(load(slotAt(hash), hash)));
            });
          fn.forEachRow(count, (i) => hashOf.set(i, input.read(start.add(i)).text.hash()));
          if (loadsAhead) {
            touch((slot) => slot.load("i32"));
            touch((slot, hash) => {
              const record = slot.load("i32", SLOT_HASH).eq(hash).select(slot.load("i32", SLOT_RECORD), args.hashes);
              return record.load("u8").or(record.load("u8", 64));
            });
          }
          fn.forEachRow(count, (i) => {
            const { text, isNull } = input.read(start.add(i));
            const codeOf = (): I32 =>
              deduplicates
                ? findRecord(text, hashOf.get(i)).load("i32", RECORD_CODE)
                : addEntry(text, hashOf.get(i), fn.allocate(args.region, text.length));
            args.codes.pointer("i32").set(
              start.add(i),
              fn.choose(isNull, () => fn.i32(0), codeOf),
            );
          });
        };
        fn.forRange(0, args.rows, internStrip, STRIP_ROWS);
        args.hashes.store("i32", touched.get(), 8 * STRIP_ROWS);
        return nextCode.get();
      },
    });
    if (this.size === 0) arena.u64[entries >>> 3] = 0n;
  }

  /** From now on, each string gets an entry of its own. */
  stopDeduplicating(): void {
    this.deduplicates = false;
    if (this.slots) this.region.freeBuffer(this.slots);
    this.slots = NONE;
  }

  private reserve(more: number): void {
    const most = this.size + more + 1;
    if (most > this.capacity) {
      this.capacity = Math.max(most, 2 * this.capacity);
      this.entries = growBuffer(this.region, this.entries, 8 * this.size, 8 * this.capacity);
    }
    if (this.deduplicates && 1.5 * most > this.slotCount) this.rehash(2 ** Math.ceil(Math.log2(2 * most)));
  }

  private rehash(slotCount: number): void {
    const slots = this.region.allocateBuffer(8 * slotCount);
    fillBytes(slots, 8 * slotCount);
    runKernel({
      key: "rehash-strings",
      args: { old: this.slots, oldCount: this.slotCount, slots, mask: slotCount - 1 },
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
    if (this.slots) this.region.freeBuffer(this.slots);
    this.slots = slots;
    this.slotCount = slotCount;
  }
}
