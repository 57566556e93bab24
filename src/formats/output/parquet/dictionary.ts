import { type Address, bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { makeVector } from "../../../columns/vector.js";
import { runKernel } from "../../../kernels/kernel.js";
import { allocateZeroed } from "../../../kernels/memory.js";
import type { I32, I64 } from "../../../kernels/numbers.js";
import { mixBits, Text } from "../../../kernels/text.js";
import { types } from "../../../types/data-type.js";
import { encodeStrings } from "../../binary/buffers.js";

const MOST_ENTRIES = 2 ** 14;
const SLOTS = 4 * MOST_ENTRIES;
const MOST_STRING_BYTES = 2 ** 20;
const FULL = 2 ** 32 - 1;

/** The distinct values of one column chunk: numbers of 4 or 8 bytes, or strings. */
export class DictionaryEncoder {
  size = 0;
  private readonly entries: Address;
  /** Each holds one more than a code, or 0. */
  private readonly slots: Address;
  /** One word, which counts the bytes of the strings. */
  private readonly stringBytes: Address;

  constructor(
    private readonly kind: 4 | 8 | "string",
    private readonly region: Region,
  ) {
    this.entries = region.allocateRows(MOST_ENTRIES, 8);
    this.slots = allocateZeroed(region, 2 * SLOTS);
    this.stringBytes = allocateZeroed(region, 4);
  }

  /** Writes a 16-bit code for each value. False, after which it takes no more, if it would grow past `mostEntries`. */
  encode(values: Address, count: number, codes: Address, mostEntries: number): boolean {
    const { kind, entries, slots, stringBytes } = this;
    const limit = Math.min(mostEntries, MOST_ENTRIES);
    const size = runKernel({
      key: `parquet-dictionary ${kind}`,
      args: { values, count, codes, entries, slots, stringBytes, limit, size: this.size, region: this.region.address },
      emit(fn, args) {
        const filled = fn.variable(args.size);
        const wordAt = (list: I32, i: I32): I64 =>
          kind === 4 ? list.pointer("i32").get(i).toU64() : list.pointer("i64").get(i);
        const add = (word: I64): void => {
          const bytes = args.stringBytes.load("i32").add(kind === "string" ? Text.unpack(word).length : 0);
          fn.when(filled.get().geU(args.limit).or(bytes.gtU(MOST_STRING_BYTES)), () => fn.return(fn.i32(FULL)));
          args.stringBytes.store("i32", bytes);
          if (kind === 4) args.entries.pointer("i32").set(filled.get(), word.toI32());
          else
            args.entries
              .pointer("i64")
              .set(filled.get(), kind === 8 ? word : Text.unpack(word).copyInto(args.region).pack());
          filled.set(filled.get().add(1));
        };
        fn.forEachRow(args.count, (i) => {
          const word = wordAt(args.values, i);
          const place = fn.variable((kind === "string" ? Text.unpack(word).hash() : mixBits(word)).toI32());
          fn.loop((exit) => {
            const slot = args.slots.pointer("u16").addressOf(place.get().and(SLOTS - 1));
            fn.when(slot.load("u16").isZero(), () => {
              add(word);
              slot.store("u16", filled.get());
            });
            const code = slot.load("u16").sub(1);
            const entry = wordAt(args.entries, code);
            args.codes.pointer("u16").set(i, code);
            exit.jumpIf(kind === "string" ? Text.unpack(word).equals(Text.unpack(entry)) : word.eq(entry));
            place.set(place.get().add(1));
          });
        });
        return filled.get();
      },
    });
    if (size !== FULL) this.size = size;
    return size !== FULL;
  }

  /** The entries in the PLAIN encoding. */
  plain(scratch: Region): Buffer {
    const { kind, entries, size } = this;
    return kind === "string"
      ? encodeStrings(makeVector(types.String, entries), size, "word", scratch)
      : bytesAt(entries, size * kind);
  }
}
