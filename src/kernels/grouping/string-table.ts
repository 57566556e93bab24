import { type Address, arena, NONE } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { runningLane, waitAWhile } from "../../columns/threads.js";
import type { Vector } from "../../columns/vector.js";
import type { KernelBuilder, Label } from "../builder.js";
import { type Received, runKernel } from "../kernel.js";
import { copyBytes, fillBytes } from "../memory.js";
import type { I32 } from "../numbers.js";
import { Text } from "../text.js";
import { DONE } from "./transfer.js";

/**
 * Gives each distinct string a small number, the same on every thread. Lanes insert at once, without locks, and stop
 * only while it grows. A slot holds 32 bits of hash and the address of a record: the id, the length and the bytes.
 */
export type StringTable = Address;

/** 0 is no id, so that a map to ids can start as zeros. */
export const NULL_ID = 1;
export const FIRST_ID = 2;

/** Byte offsets in the header. What lanes write often has a cache line of its own. */
const [SLOTS, TEXTS, CAPACITY, HAS_NULL, REGION, EXPECTED] = [0, 4, 8, 12, 16, 20];
const [USERS, NEXT_ID, HEADER_BYTES] = [64, 128, 192];
const [RECORD_ID, RECORD_LENGTH, RECORD_BYTES] = [0, 4, 8];
const GROWING = 1 << 30;
const SLOTS_PER_ID = 2;
const STRIP = 128;
/** A table of this many fits in the second-level cache, and gains nothing from loading ahead. */
const CACHED_IDS = 2 ** 13;
const MOST_IDS_FORESEEN = 2 ** 22;
/** A lane takes more ids at once as there get to be more, so that few are left unused and lanes seldom contend. */
const [ID_BATCH_SHIFT, LARGEST_ID_BATCH] = [7, 256];

const { u32, i32 } = arena;
const word = (table: StringTable, offset: number): number => (table + offset) >>> 2;

/** One past the largest id so far. */
export const idLimit = (table: StringTable): number =>
  Math.min(Atomics.load(u32, word(table, NEXT_ID)), u32[word(table, CAPACITY)]);

/** The string of each id. An id that was never used has the empty one. */
export const textsOf = (table: StringTable): Address => u32[word(table, TEXTS)];
export const regionOf = (table: StringTable): Region => Region.at(u32[word(table, REGION)]);
export const hasNull = (table: StringTable): boolean => u32[word(table, HAS_NULL)] !== 0;

export function noteNull(table: StringTable): void {
  u32[word(table, HAS_NULL)] = 1;
}

const hashShift = (capacity: number): number => 32 - Math.log2(capacity * SLOTS_PER_ID);

/** Slots are in the order of their hashes' top bits, so this reads and writes in sequence. */
function moveSlots(from: Address, fromCapacity: number, to: Address, capacity: number): void {
  const end = from + 8 * SLOTS_PER_ID * fromCapacity;
  runKernel({
    key: "move-string-slots",
    args: { from, end, to, shift: hashShift(capacity), mask: capacity * SLOTS_PER_ID - 1 },
    emit(fn, args) {
      const slots = args.to.pointer("i64");
      const move = (at: I32): void => {
        const slot = at.load("i64");
        fn.when(slot.ne(0), () => {
          const index = fn.variable(slot.shrU(32).toI32().shrU(args.shift));
          fn.while(
            () => slots.get(index.get()).ne(0),
            () => index.set(index.get().add(1).and(args.mask)),
          );
          slots.set(index.get(), slot);
        });
      };
      fn.forRange(args.from, args.end, move, 8);
    },
  });
}

function resize(table: StringTable, capacity: number): void {
  const [oldSlots, oldCapacity] = [u32[word(table, SLOTS)], u32[word(table, CAPACITY)]];
  const slotBytes = 8 * SLOTS_PER_ID * capacity;
  const region = regionOf(table);
  const slots = region.allocateBuffer(slotBytes + 8 * capacity);
  fillBytes(slots, slotBytes + 8 * capacity);
  if (oldSlots) {
    moveSlots(oldSlots, oldCapacity, slots, capacity);
    copyBytes(slots + slotBytes, textsOf(table), 8 * oldCapacity);
    region.freeBuffer(oldSlots);
  }
  u32[word(table, SLOTS)] = slots;
  u32[word(table, TEXTS)] = slots + slotBytes;
  u32[word(table, CAPACITY)] = capacity;
}

/** What a table takes for each id that it has room for, besides the strings. */
export const BYTES_TO_AN_ID = 8 * SLOTS_PER_ID + 8;

/** Nothing else may allocate from `region` while lanes use the table. */
export function openStringTable(expected: number, region: Region): StringTable {
  const table = region.allocateBuffer(HEADER_BYTES);
  fillBytes(table, HEADER_BYTES);
  u32[word(table, REGION)] = region.address;
  u32[word(table, NEXT_ID)] = FIRST_ID;
  u32[word(table, EXPECTED)] = 2 ** Math.ceil(Math.log2(Math.min(Math.max(expected, 128), MOST_IDS_FORESEEN)));
  resize(table, Math.min(u32[word(table, EXPECTED)], CACHED_IDS));
  return table;
}

function waitForOtherLanes(users: number, seen: number, round: number): void {
  runningLane.throwIfStopped?.();
  waitAWhile(users, seen, round);
}

/** Adds `amount` to the users, as soon as nobody is growing the table. */
function enter(table: StringTable, amount: number): void {
  const users = word(table, USERS);
  for (let round = 0; ; round++) {
    const seen = Atomics.load(i32, users);
    if (seen & GROWING) waitForOtherLanes(users, seen, round);
    else if (Atomics.compareExchange(i32, users, seen, seen + amount) === seen) return;
  }
}

function asUser<T>(table: StringTable, amount: number, body: () => T): T {
  enter(table, amount);
  try {
    return body();
  } finally {
    if (Atomics.sub(i32, word(table, USERS), amount) & GROWING) Atomics.notify(i32, word(table, USERS));
  }
}

/** Every lane waits while it grows, so once the strings prove to be many it goes straight to the expected size. */
function nextCapacity(table: StringTable, capacity: number): number {
  const expected = capacity > CACHED_IDS ? u32[word(table, EXPECTED)] : 0;
  return Math.max(expected, capacity * (capacity < 2 ** 20 ? 4 : 2));
}

/** What it may have to allocate for `more` strings. */
export function bytesToGrow(table: StringTable, more: number): number {
  const capacity = u32[word(table, CAPACITY)];
  return idLimit(table) + more < capacity ? 0 : nextCapacity(table, capacity) * BYTES_TO_AN_ID;
}

function growFrom(table: StringTable, capacity: number): void {
  const users = word(table, USERS);
  asUser(table, GROWING, () => {
    for (let round = 0, seen = Atomics.load(i32, users); seen !== GROWING; seen = Atomics.load(i32, users)) {
      waitForOtherLanes(users, seen, round++);
    }
    if (u32[word(table, CAPACITY)] === capacity) resize(table, nextCapacity(table, capacity));
  });
}

/** A lane's own: the next id that it holds, the end of those, a word for results that nobody needs, and hashes. */
const [OWN_NEXT, OWN_END, TOUCHED, HASHES] = [0, 4, 8, 16];

type InsertArguments = Record<"table" | "own" | "records" | "ids" | "start" | "rows" | "shift", number>;

/** The id of the string, which is added if it is new. Jumps to `full` if there is no room for that. */
function emitFindOrAdd(fn: KernelBuilder, args: Received<InsertArguments>, text: Text, hash: I32, full: Label): I32 {
  const { table, own } = args;
  const index = fn.variable(hash.shrU(args.shift));
  const id = fn.variable(fn.i32(0));
  fn.loop((found, again) => {
    const slot = table.load("i32", SLOTS).add(index.get().shl(3));
    const content = slot.load("i64");
    fn.when(content.isZero(), () => {
      fn.when(own.load("i32", OWN_NEXT).eq(own.load("i32", OWN_END)), () => {
        const batch = own.load("i32", OWN_END).shrU(ID_BATCH_SHIFT).add(1).minU(LARGEST_ID_BATCH);
        const first = table.add(NEXT_ID).atomic("add", batch);
        own.store("i32", first, OWN_NEXT);
        own.store("i32", first.add(batch), OWN_END);
      });
      const fresh = own.load("i32", OWN_NEXT);
      full.jumpIf(fresh.geU(table.load("i32", CAPACITY)));
      const record = fn.allocate(args.records, text.length.add(RECORD_BYTES));
      record.store("i32", fresh, RECORD_ID);
      record.store("i32", text.length, RECORD_LENGTH);
      const copy = text.copyTo(record.add(RECORD_BYTES));
      // This also makes the record visible to whoever then reads the slot.
      again.jumpIf(slot.atomic("compare_exchange", fn.i64(0), hash.toU64().shl(32).or(record.toU64())).ne(0));
      table.load("i32", TEXTS).pointer("i64").set(fresh, copy.pack());
      own.store("i32", fresh.add(1), OWN_NEXT);
      id.set(fresh);
      found.jump();
    });
    fn.when(content.shrU(32).toI32().eq(hash), () => {
      const record = content.toI32();
      id.set(record.load("i32", RECORD_ID));
      found.jumpIf(text.equals(new Text(record.add(RECORD_BYTES), record.load("i32", RECORD_LENGTH))));
    });
    index.set(index.get().add(1).and(fn.i32(-1).shrU(args.shift)));
  });
  return id.get();
}

function insertKernel(strings: Vector, given: InsertArguments, byPosition: boolean, loadsAhead: boolean): number {
  return runKernel({
    key: `string-ids ${byPosition} ${loadsAhead}`,
    vectors: [strings],
    args: given,
    emit(fn, args, [input]) {
      const slots = args.table.load("i32", SLOTS).pointer("i64");
      const next = fn.variable(args.start);
      const strip = (first: I32, full: Label): void => {
        const end = first.add(STRIP).minU(args.rows);
        const hashes = args.own.add(HASHES).sub(first.shl(2)).pointer("i32");
        // Loads that nothing waits for miss the cache together. WebAssembly has no other way to prefetch.
        const touch = (load: (row: I32) => I32): void => {
          if (!loadsAhead) return;
          const sum = fn.variable(fn.i32(0));
          fn.forRange(first, end, (row) => sum.set(sum.get().add(load(row))));
          args.own.store("i32", sum.get(), TOUCHED);
        };
        const bothEnds = ({ address, length }: Text): I32 => address.load("u8").add(address.add(length).load("u8"));
        if (input.selection) touch((row) => bothEnds(input.read(row).text));
        fn.forRange(first, end, (row) => hashes.set(row, input.read(row).text.hash().shrU(32).toI32()));
        touch((row) => slots.get(hashes.get(row).shrU(args.shift)).toI32());
        touch((row) => {
          const hash = hashes.get(row);
          const home = hash.shrU(args.shift);
          const [here, after] = [slots.get(home), slots.get(home.add(1))];
          const recordOf = (slot: typeof here): I32 =>
            slot.shrU(32).toI32().eq(hash).select(slot.toI32(), fn.i32(NONE));
          return bothEnds(new Text(recordOf(here).maxU(recordOf(after)), input.read(row).text.length.minU(127)));
        });
        fn.forRange(first, end, (row) => {
          next.set(row);
          const value = input.read(row);
          const find = (): I32 => emitFindOrAdd(fn, args, value.text, hashes.get(row), full);
          const id = fn.choose(value.isNull, () => fn.i32(NULL_ID), find);
          args.ids.pointer("i32").set(byPosition ? input.position(row) : row, id);
        });
      };
      fn.block((full) => {
        fn.forRange(args.start, args.rows, (first) => strip(first, full), STRIP);
        next.set(fn.i32(DONE));
      });
      return next.get();
    },
  });
}

/** So that a lane that must grow the table does not wait long for the others. */
const ROWS_PER_VISIT = 4096;

/** One lane's way into a table. The strings that it adds are copied to `records`. */
export class StringInserter {
  private readonly own: Address;

  constructor(
    readonly table: StringTable,
    private readonly records: Region,
  ) {
    this.own = records.allocate(HASHES + 4 * STRIP);
    fillBytes(this.own, HASHES);
  }

  /** Writes the 32-bit id of each row to `ids`, at the row's number or at its position in the vector. */
  insert(strings: Vector, rows: number, ids: Address, at: "row" | "position"): void {
    const { table, own, records } = this;
    for (let start = 0; start < rows; ) {
      const end = Math.min(rows, start + ROWS_PER_VISIT);
      let capacity = 0;
      const stoppedAt = asUser(table, 1, () => {
        capacity = u32[word(table, CAPACITY)];
        const args = { table, own, records: records.address, ids, start, rows: end, shift: hashShift(capacity) };
        return insertKernel(strings, args, at === "position", idLimit(table) > CACHED_IDS);
      });
      if (stoppedAt !== DONE) growFrom(table, capacity);
      start = stoppedAt === DONE ? end : stoppedAt;
    }
  }
}
