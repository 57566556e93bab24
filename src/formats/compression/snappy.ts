/** Writes Snappy. `lz77.ts` reads it. */
import { arena, bytesAt } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { KernelBuilder } from "../../kernels/builder.js";
import { runKernel } from "../../kernels/kernel.js";
import type { I32 } from "../../kernels/numbers.js";
import { varintBytes } from "../binary/buffers.js";
import { OVERRUN } from "./lz77.js";

const HASH_BITS = 13;
const FARTHEST = 0xffff;
const LONGEST_REPEAT = 64;
const LONGEST_SHORT_LITERAL = 60;

/** Greedy. `table` has, for each hash of four bytes, the address at which it was last seen. Gives the output's end. */
function emitCompression(
  fn: KernelBuilder,
  { from, end, to, table }: Record<"from" | "end" | "to" | "table", I32>,
): I32 {
  const [input, pending, output] = [from, from, to].map((address) => fn.variable(address));
  const writeLiteral = (until: I32): void => {
    const [start, out] = [pending.get(), output.get()];
    const length = until.sub(start);
    fn.when(length.ne(0), () => {
      const isLong = length.gtU(LONGEST_SHORT_LITERAL);
      out.store("u8", isLong.select(fn.i32(63), length.sub(1)).shl(2));
      out.store("i32", length.sub(1), 1);
      const body = out.add(isLong.shl(2)).add(1);
      fn.forRange(0, length, (i) => body.add(i).storeSimd(start.add(i).loadSimd("i8x16")), 16);
      output.set(body.add(length));
    });
  };
  const writeRepeat = (distance: I32, length: I32): void => {
    const out = output.get();
    const isShort = length.ltU(12).and(distance.ltU(2048));
    const short = length.sub(4).shl(2).or(distance.shrU(8).shl(5)).or(1);
    out.store("i32", isShort.select(short, length.sub(1).shl(2).or(2)).or(distance.shl(8)));
    output.set(out.add(3).sub(isShort));
  };
  fn.loop((exit) => {
    const at = input.get();
    exit.jumpIf(at.add(4).gtU(end));
    const word = at.load("i32");
    const slot = table.add(
      word
        .mul(0x1e35a7bd)
        .shrU(32 - HASH_BITS)
        .shl(2),
    );
    const earlier = slot.load("i32");
    slot.store("i32", at);
    const distance = at.sub(earlier);
    const takeRepeat = (): void => {
      const same = fn.variable(fn.i32(4));
      fn.loop((found) => {
        const known = same.get();
        const difference = at.add(known).load("i64").xor(earlier.add(known).load("i64"));
        same.set(known.add(difference.trailingZeros().toI32().shrU(3)));
        found.jumpIf(difference.ne(0).or(same.get().geU(LONGEST_REPEAT)));
      });
      const length = same.get().minU(LONGEST_REPEAT).minU(end.sub(at));
      writeLiteral(at);
      writeRepeat(distance, length);
      input.set(at.add(length));
      pending.set(at.add(length));
    };
    // The longer that nothing has repeated, the more is passed over.
    const skip = (): void => input.set(at.add(at.sub(pending.get()).shrU(5).minU(256)).add(1));
    fn.when(earlier.load("i32").eq(word).and(distance.sub(1).ltU(FARTHEST)), takeRepeat, skip);
  });
  writeLiteral(end);
  return output.get();
}

export function compressSnappy(bytes: Uint8Array, scratch: Region): Buffer {
  const from = scratch.allocate(bytes.length + OVERRUN);
  const to = scratch.allocate(Math.ceil(1.2 * bytes.length) + OVERRUN);
  const table = scratch.allocateRows(2 ** HASH_BITS, 4);
  arena.u8.set(bytes, from);
  arena.u32.fill(from, table >>> 2, (table >>> 2) + 2 ** HASH_BITS);
  const end = runKernel({
    key: "compress-snappy",
    args: { from, end: from + bytes.length, to, table },
    emit: emitCompression,
  });
  return Buffer.concat([varintBytes(bytes.length), bytesAt(to, end - to)]);
}
