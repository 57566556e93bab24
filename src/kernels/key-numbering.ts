import { type Address, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Vector } from "../columns/vector.js";
import { BlockBuilder } from "./column-builder.js";
import { hashKeysOf, joinableForm } from "./join/key-coding.js";
import { runKernel } from "./kernel.js";
import { fillBytes } from "./memory.js";
import type { I32 } from "./numbers.js";
import { emitSameKeys } from "./sort/compare.js";
import { selectRows } from "./vectors.js";

/** A slot is a hash, then one more than the number of its keys. */
const [SLOT_BYTES, SLOT_NUMBER] = [8, 4];

export type Numbered = Readonly<{
  /** A 32-bit number for each row. */
  numbers: Address;
  /** The rows whose keys are new. */
  fresh: Readonly<{ rows: number; selection: Address }>;
}>;

/** Numbers keys from 0 in the order in which they first come, for operators that must answer row by row. */
export class KeyNumbering {
  private known: BlockBuilder | undefined;
  private table: Address = NONE;
  private slots = 0;

  constructor(private readonly region: Region) {}

  get count(): number {
    return this.known?.rows ?? 0;
  }

  /** NULL is a value like any other. The result is in `scratch`. */
  number(given: readonly Vector[], rows: number, scratch: Region): Numbered {
    const keys = given.map((key) => joinableForm(key, rows, scratch));
    this.known ??= new BlockBuilder(
      keys.map(({ type }) => type),
      this.region,
    );
    this.reserve(2 * (this.count + rows));
    const [numbers, selection] = [hashKeysOf(keys, rows, scratch), scratch.allocateRows(rows, 4)];
    const added = runKernel({
      key: "number-keys",
      vectors: [...keys, ...this.known.block().columns],
      args: { rows, numbers, selection, table: this.table, mask: this.slots - 1, known: this.count },
      emit(fn, args, readers) {
        const [incoming, stored] = [readers.slice(0, keys.length), readers.slice(keys.length)];
        const [fresh, count] = [args.selection.pointer("i32"), fn.variable(fn.i32(0))];
        // Keys that are new in this block are not stored yet, and are compared where they first came.
        const hasNumber = (row: I32, number: I32): I32 =>
          fn.choose(
            number.ltU(args.known),
            () => emitSameKeys(incoming, row, stored, number),
            () => emitSameKeys(incoming, row, incoming, fresh.get(number.sub(args.known))),
          );
        fn.forEachRow(args.rows, (row) => {
          const hash = args.numbers.pointer("i32").get(row);
          const slot = fn.variable(hash);
          fn.loop((exit) => {
            const at = args.table.add(slot.get().and(args.mask).shl(3));
            const held = at.load("i32", SLOT_NUMBER);
            fn.when(held.isZero(), () => {
              const number = args.known.add(count.get());
              at.store("i32", hash);
              at.store("i32", number.add(1), SLOT_NUMBER);
              fresh.set(count.get(), row);
              count.set(count.get().add(1));
              args.numbers.pointer("i32").set(row, number);
              exit.jump();
            });
            args.numbers.pointer("i32").set(row, held.sub(1));
            fn.when(at.load("i32").eq(hash), () => exit.jumpIf(hasNumber(row, held.sub(1))));
            slot.set(slot.get().add(1));
          });
        });
        return count.get();
      },
    });
    if (added > 0) this.known.append(selectRows(keys, selection, added, scratch));
    return { numbers, fresh: { rows: added, selection } };
  }

  private reserve(least: number): void {
    if (least <= this.slots) return;
    const [old, oldEnd] = [this.table, this.table + this.slots * SLOT_BYTES];
    this.slots = 2 ** Math.ceil(Math.log2(least));
    this.table = this.region.allocateBuffer(this.slots * SLOT_BYTES);
    fillBytes(this.table, this.slots * SLOT_BYTES);
    if (!old) return;
    runKernel({
      key: "renumber-keys",
      args: { old, oldEnd, table: this.table, mask: this.slots - 1 },
      emit(fn, args) {
        const move = (from: I32): void => {
          const slot = fn.variable(from.load("i32"));
          const target = (): I32 => args.table.add(slot.get().and(args.mask).shl(3));
          fn.while(
            () => target().load("i32", SLOT_NUMBER),
            () => slot.set(slot.get().add(1)),
          );
          target().store("i64", from.load("i64"));
        };
        fn.forRange(
          args.old,
          args.oldEnd,
          (from) => fn.when(from.load("i32", SLOT_NUMBER), () => move(from)),
          SLOT_BYTES,
        );
      },
    });
    this.region.freeBuffer(old);
  }
}

/**
 * Counts rows in the 64-bit `counts` of their numbers. Overwrites `numbers` with a selection of those that have at
 * least `offset` and fewer than `end` before them, and gives how many there are.
 */
export function keepByCount(
  numbers: Address,
  rows: number,
  counts: Address,
  limits: Readonly<{ offset: number; end: number }>,
): number {
  const [offset, end] = [limits.offset, limits.end].map((limit) => BigInt(Math.min(limit, Number.MAX_SAFE_INTEGER)));
  return runKernel({
    key: "keep-by-count",
    args: { numbers, rows, counts, offset, end },
    emit(fn, args) {
      const [list, kept] = [args.numbers.pointer("i32"), fn.variable(fn.i32(0))];
      fn.forEachRow(args.rows, (row) => {
        const count = args.counts.pointer("i64").addressOf(list.get(row));
        const before = count.load("i64");
        count.store("i64", before.add(1));
        list.set(kept.get(), row);
        kept.set(kept.get().add(before.geU(args.offset).and(before.ltU(args.end))));
      });
      return kept.get();
    },
  });
}
