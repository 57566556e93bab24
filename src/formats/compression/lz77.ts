import { type Address, bytesAt } from "../../columns/arena.js";
import type { KernelBuilder, Label } from "../../kernels/builder.js";
import { runKernel } from "../../kernels/kernel.js";
import { lookupTable } from "../../kernels/lookup-table.js";
import { copyBytes } from "../../kernels/memory.js";
import type { I32 } from "../../kernels/numbers.js";
import { loadBytes, Text } from "../../kernels/text.js";

/** Snappy and LZ4, which both spell their output as literal bytes and repeats of earlier ones. */

/** How far past its end the output may be overwritten. */
export const OVERRUN = 128;

export type Extent = Readonly<{ start: Address; end: Address }>;

/** Writes `length` bytes from `distance` back, which may include those being written. */
function repeat(to: I32, distance: I32, length: I32): void {
  const { fn } = to;
  const from = to.sub(distance);
  const [done, end] = [fn.variable(to), to.add(length)];
  // A short pattern doubles with each copy, until it fills a register.
  fn.while(
    () => done.get().ltU(end).and(done.get().sub(from).ltU(16)),
    () => {
      done.get().storeSimd(from.loadSimd("i8x16"));
      done.set(done.get().add(done.get().sub(from)));
    },
  );
  const period = done.get().sub(from);
  fn.forRange(done.get(), end, (at) => at.storeSimd(at.sub(period).loadSimd("i8x16")), 16);
}

type Streams = Record<"from" | "fromEnd" | "to" | "toEnd", I32>;

/**
 * For each first byte of an element, its length, and above that what is added to its distance. A short literal has its
 * length for a distance, and a long one has none.
 */
const snappyTags = lookupTable(() =>
  Int32Array.from({ length: 256 }, (_, tag) => {
    const [kind, count] = [tag & 3, tag >> 2];
    if (kind === 1) return ((count & 7) + 4) | ((count >> 3) << 16);
    return (count + 1) | (kind === 0 && count < 60 ? (count + 1) << 8 : 0);
  }),
);

/** Literals and repeats alternate at random, so the usual short ones of both kinds share one path with no branch. */
function emitSnappy(fn: KernelBuilder, { from, fromEnd, to, toEnd }: Streams): I32 {
  const [input, output] = [fn.variable(from), fn.variable(to)];
  const refuseIf = (condition: I32): void => fn.when(condition, () => fn.return(fn.i32(0)));
  fn.loop((exit) => {
    input.set(input.get().add(1));
    exit.jumpIf(input.get().sub(1).load("u8").ltU(0x80).or(input.get().geU(fromEnd)));
  });
  const takeUsual = (exit: Label, unusual: Label): void => {
    const [at, out] = [input.get(), output.get()];
    exit.jumpIf(at.geU(fromEnd));
    exit.jumpIf(out.geU(toEnd));
    const word = at.load("i32");
    const kind = word.and(3);
    const entry = word.and(0xff).shl(2).load("i32", snappyTags());
    const length = entry.and(0xff);
    const distance = word
      .shrU(8)
      .and(fn.i32(-1).shl(kind.shl(3)).xor(-1))
      .add(entry.shr(8));
    unusual.jumpIf(kind.eq(3));
    unusual.jumpIf(distance.ltU(length));
    unusual.jumpIf(distance.gtU(out.sub(to)));
    const [isLiteral, earlier, next] = [kind.sub(1).shr(31), out.sub(distance), at.add(1)];
    const source = earlier.xor(earlier.xor(next).and(isLiteral));
    const copy = (offset: number): void => out.storeSimd(source.loadSimd("i8x16", offset), offset);
    copy(0);
    fn.when(length.gtU(16), () => [16, 32, 48].forEach(copy));
    input.set(next.add(kind).add(word.shrU(2).and(63).add(1).and(isLiteral)));
    output.set(out.add(length));
  };
  fn.loop((exit, again) => {
    fn.block((unusual) => {
      for (let turn = 0; turn < 4; turn++) takeUsual(exit, unusual);
      again.jump();
    });
    const [at, out] = [input.get(), output.get()];
    const tag = at.load("u8");
    const [kind, count, entry] = [tag.and(3), tag.shrU(2), tag.shl(2).load("i32", snappyTags())];
    const length = entry.and(0xff);
    const literal = (): void => {
      const sizeBytes = count.sub(59).max(0);
      const start = at.add(1).add(sizeBytes);
      const size = sizeBytes.select(loadBytes(at.add(1), sizeBytes).toI32(), count).add(1);
      refuseIf(
        start
          .gtU(fromEnd)
          .or(size.gtU(fromEnd.sub(start)))
          .or(size.gtU(toEnd.sub(out))),
      );
      output.set(new Text(start, size).copyTo(out).end);
      input.set(start.add(size));
    };
    fn.when(kind.isZero(), literal, () => {
      const sizeBytes = kind.add(kind.eq(3));
      const far = loadBytes(at.add(1), sizeBytes).toI32().add(entry.shr(8));
      refuseIf(far.sub(1).geU(out.sub(to)));
      repeat(out, far, length);
      output.set(out.add(length));
      input.set(at.add(sizeBytes).add(1));
    });
  });
  return input.get().eq(fromEnd).and(output.get().eq(toEnd));
}

/** Repeats may reach back to `history`. Gives the end of the output, or 0. */
function emitLz4(fn: KernelBuilder, { from, fromEnd, to, toEnd, history }: Streams & { history: I32 }): I32 {
  const [input, output] = [fn.variable(from), fn.variable(to)];
  const refuseIf = (condition: I32): void => fn.when(condition, () => fn.return(fn.i32(0)));
  const lengthFrom = (nibble: I32): I32 => {
    const length = fn.variable(nibble);
    fn.when(nibble.eq(15), () =>
      fn.loop((exit) => {
        const more = input.get().load("u8");
        length.set(length.get().add(more));
        input.set(input.get().add(1));
        exit.jumpIf(more.ne(255).or(input.get().geU(fromEnd)));
      }),
    );
    return length.get();
  };
  fn.loop((exit) => {
    const token = input.get().load("u8");
    input.set(input.get().add(1));
    const literals = lengthFrom(token.shrU(4));
    const at = input.get();
    refuseIf(
      at
        .gtU(fromEnd)
        .or(literals.gtU(fromEnd.sub(at)))
        .or(literals.gtU(toEnd.sub(output.get()))),
    );
    const out = new Text(at, literals).copyTo(output.get()).end;
    output.set(out);
    exit.jumpIf(at.add(literals).eq(fromEnd));
    const distance = at.add(literals).load("u16");
    input.set(at.add(literals).add(2));
    const length = lengthFrom(token.and(15)).add(4);
    refuseIf(
      distance
        .sub(1)
        .geU(out.sub(history))
        .or(length.gtU(toEnd.sub(out))),
    );
    repeat(out, distance, length);
    output.set(out.add(length));
  });
  return output.get();
}

const streamsOf = (input: Extent, output: Extent) => ({
  from: input.start,
  fromEnd: input.end,
  to: output.start,
  toEnd: output.end,
});

const expandLz4 = (input: Extent, output: Extent, history: Address): Address =>
  runKernel({ key: "lz4", args: { ...streamsOf(input, output), history }, emit: emitLz4 });

/** Tells whether the input was sound and filled the output exactly. */
export function expandBlock(codec: "snappy" | "lz4", input: Extent, output: Extent): boolean {
  if (codec === "lz4") return expandLz4(input, output, output.start) === output.end;
  return runKernel({ key: codec, args: streamsOf(input, output), emit: emitSnappy }) === 1;
}

const FRAME_MAGIC = 0x184d2204;
const [HAS_DICTIONARY, HAS_SIZE, HAS_BLOCK_CHECKSUMS] = [1, 8, 16];
const IS_STORED = 2 ** 31;

/** The same for LZ4's frame format: a header, and then blocks that each follow their size. */
export function expandLz4Frame(input: Extent, output: Extent): boolean {
  const frame = bytesAt(input.start, input.end - input.start);
  const flags = frame[4];
  if (frame.length < 7 || frame.readUInt32LE() !== FRAME_MAGIC || flags & HAS_DICTIONARY) return false;
  let to = output.start;
  for (let at = flags & HAS_SIZE ? 15 : 7; to && to < output.end && at + 4 <= frame.length; ) {
    const word = frame.readUInt32LE(at);
    const [start, size] = [input.start + at + 4, word % IS_STORED];
    if (start + size > input.end || (word >= IS_STORED && to + size > output.end)) return false;
    if (word >= IS_STORED) copyBytes(to, start, size);
    to =
      word >= IS_STORED
        ? to + size
        : expandLz4({ start, end: start + size }, { start: to, end: output.end }, output.start);
    at += 4 + size + (flags & HAS_BLOCK_CHECKSUMS ? 4 : 0);
  }
  return to === output.end;
}
