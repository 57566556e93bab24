/** Turns bit-packed numbers into words. */
import type { Address } from "../../columns/arena.js";
import type { KernelBuilder } from "../../kernels/builder.js";
import { runKernel } from "../../kernels/kernel.js";
import { type I32, type I64, UNSIGNED } from "../../kernels/numbers.js";
import type { Simd } from "../../kernels/simd.js";

/** Where decoded words go: less `base`, cut to `width` bytes, one every `stride` bytes. */
export type WordTarget = Readonly<{ address: Address; width: 1 | 2 | 4 | 8; stride: number; base: bigint }>;

export const formOf = ({ width, stride }: WordTarget): string => `${width} ${stride}`;

export function storeWord({ width, stride }: WordTarget, address: I32, index: I32, word: I64): void {
  const at = address.add(index.shl(Math.log2(stride)));
  if (width === 8) at.store("i64", word);
  else at.store(UNSIGNED[width], word.toI32());
}

/** Each word is `base + step × n`, where the `n` have `bits` bits each and start at `from`. */
export type Packed = Readonly<{ from: Address; bits: number; base: bigint; step: bigint }>;

/** A number of this many bits lies within four bytes, wherever in a byte it starts. */
const MOST_BITS_IN_A_LANE = 25;
const GROUP = 16;

/** Gives the way to read 4 numbers into 32-bit lanes, for the `half` of 8 numbers, which start on a whole byte. */
function laneReader(fn: KernelBuilder, bits: I32, half: number): (from: I32) => Simd {
  const firstBit = bits.mul(4 * half);
  const starts = [0, 1, 2, 3].map((lane) => bits.mul(lane).add(firstBit.and(7)));
  const lanesOf = (values: I32[]): Simd =>
    values.reduce((lanes, value, i) => lanes.withLane(i, value), fn.splat("i32x4", values[0]));
  const bytes = lanesOf(starts.map((start) => start.shrU(3).mul(0x01010101).add(0x03020100)));
  // SIMD shifts all lanes alike, so a multiplication first lines the numbers up.
  const factors = lanesOf(starts.map((start) => fn.i32(128).shrU(start.and(7))));
  const mask = fn.splat("i32x4", fn.i32(1).shl(bits).sub(1));
  const firstByte = firstBit.shrU(3);
  return (from) =>
    from.add(firstByte).loadSimd("i8x16").swizzle(bytes).as("i32x4").mul(factors).shift("shr_u", 7).and(mask);
}

/** The low halves of the lanes, which are `width` bytes wide, in half as many vectors. */
function halved(vectors: readonly Simd[], width: number): Simd[] {
  const half = width / 2;
  const lows = Array.from({ length: 16 }, (_, i) => Math.floor(i / half) * width + (i % half));
  return vectors.flatMap((vector, i) => (i % 2 ? [] : vector.shuffle(vectors[i + 1], lows)));
}

export function unpackWords({ from, bits, base, step }: Packed, count: number, target: WordTarget): void {
  const { width, stride } = target;
  const usesLanes = bits <= MOST_BITS_IN_A_LANE && width === stride && (width < 8 || step === 1n);
  const mask = (1n << BigInt(bits)) - 1n;
  runKernel({
    key: `unpack-words ${formOf(target)} ${usesLanes}`,
    args: { from, count, bits, mask, step, base: base - target.base, to: target.address },
    emit(fn, args) {
      const done = usesLanes ? args.count.and(-GROUP) : fn.i32(0);
      if (usesLanes) {
        const readers = [0, 1].map((half) => laneReader(fn, args.bits, half));
        const steps = fn.splat("i32x4", args.step.toI32());
        const bases = width === 8 ? fn.splat("i64x2", args.base) : fn.splat("i32x4", args.base.toI32());
        const unpackGroup = (first: I32): void => {
          const start = args.from.add(first.shrU(3).mul(args.bits));
          let words = [start, start.add(args.bits)].flatMap((eight) => readers.map((read) => read(eight)));
          if (width === 8) words = words.flatMap((lanes) => [lanes.widen("low", "u"), lanes.widen("high", "u")]);
          words = words.map((lanes) => (width === 8 ? lanes : lanes.mul(steps)).add(bases));
          for (let wide = 4; wide > width; wide /= 2) words = halved(words, wide);
          const out = args.to.add(first.mul(width));
          for (const [i, lanes] of words.entries()) out.storeSimd(lanes, 16 * i);
        };
        fn.forRange(0, done, unpackGroup, GROUP);
      }
      const bit = fn.variable(done.toU64().mul(args.bits.toU64()));
      fn.forRange(done, args.count, (i) => {
        const at = bit.get();
        const number = args.from.add(at.shrU(3).toI32()).load("i64").shrU(at.and(7)).and(args.mask);
        storeWord(target, args.to, i, number.mul(args.step).add(args.base));
        bit.set(at.add(args.bits.toU64()));
      });
    },
  });
}
