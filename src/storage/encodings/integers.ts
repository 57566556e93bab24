/**
 * Encodes a sequence of 64-bit words, to which every column reduces. Runs and differences are themselves sequences,
 * so the three encodings cascade. All arithmetic wraps, so a word's sign is only a matter of how well it packs.
 */
import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { fail } from "../../common/errors.js";
import { runKernel } from "../../kernels/kernel.js";
import type { I32 } from "../../kernels/numbers.js";
import { INTEGER_SHAPES } from "../../kernels/simd.js";
import type { ByteReader, ByteWriter } from "./bytes.js";
import { formOf, storeWord, unpackWords, type WordTarget } from "./unpack.js";

/** Packed: each word is `base + step * n`, with `n` in a fixed number of bits, which may be none. */
const [PACKED, RUNS, DELTAS] = [0, 1, 2];

/** The most bits that one unaligned 64-bit load always covers. Wider numbers are stored whole. */
const MOST_PACKED_BITS = 56;
/** What a nested sequence must save, for its header and its slower decoding. */
const CASCADE_BITS = 256;
const MOST_CASCADES = 2;
const SAMPLE_STRETCHES = 32;
const SAMPLE_STRETCH = 128;
const RARE_CHANGE = 0.01;

function bitsFor(largest: bigint): number {
  const bits = largest === 0n ? 0 : largest.toString(2).length;
  return bits > MOST_PACKED_BITS ? 64 : bits;
}

/** Each word is `min` plus a multiple of `step`, and the largest multiple needs `bits`. */
type Frame = Readonly<{ min: bigint; step: bigint; bits: number }>;

/** The least word, the greatest, and the greatest common divisor of the distances between words. */
function measure(words: Address, count: number, scratch: Region): { min: bigint; max: bigint; step: bigint } {
  const results = scratch.allocate(24);
  runKernel({
    key: "measure-words",
    args: { words, count, results },
    emit(fn, args) {
      const input = args.words.pointer("i64");
      const [min, max] = [0, 1].map(() => fn.variable(input.get(0)));
      const last = args.count.sub(1);
      const takePair = (i: I32): void => {
        const [a, b] = [input.get(i), input.get(last.sub(i))];
        const isLess = a.lt(b);
        min.set(min.get().min(isLess.select(a, b)));
        max.set(max.get().max(isLess.select(b, a)));
      };
      fn.forEachRow(args.count.add(1).shrU(1), takePair);
      const step = fn.variable(max.get().sub(min.get()));
      fn.forEachRow(args.count, (i, exit) => {
        exit.jumpIf(step.get().leU(1));
        const rest = fn.variable(input.get(i).sub(min.get()).remU(step.get()));
        fn.while(
          () => rest.get().ne(0),
          () => {
            const divisor = rest.get();
            rest.set(step.get().remU(divisor));
            step.set(divisor);
          },
        );
      });
      for (const [i, value] of [min.get(), max.get(), step.get().maxU(1)].entries())
        args.results.store("i64", value, 8 * i);
    },
  });
  return { min: arena.i64[results >>> 3], max: arena.i64[(results >>> 3) + 1], step: arena.u64[(results >>> 3) + 2] };
}

function frameOf(words: Address, count: number, scratch: Region): Frame {
  const { min, max, step } = measure(words, count, scratch);
  return { min, step, bits: bitsFor((max - min) / step) };
}

/** In evenly spread stretches: the share of words that differ from the one before, and the span of the differences. */
function sampleNeighbors(words: Address, count: number, scratch: Region): { changeShare: number; deltaSpan: bigint } {
  const stretch = Math.min(SAMPLE_STRETCH, count - 1);
  const stretches = Math.min(SAMPLE_STRETCHES, Math.floor((count - 1) / stretch));
  const span = scratch.allocate(8);
  const changes = runKernel({
    key: "sample-neighbors",
    args: { words, stretch, stretches, stride: Math.floor((count - 1) / stretches), span },
    emit(fn, args) {
      const input = args.words.pointer("i64");
      const [least, most] = [0, 1].map(() => fn.variable(input.get(1).sub(input.get(0))));
      const found = fn.variable(fn.i32(0));
      fn.forEachRow(args.stretches, (each) => {
        const start = each.mul(args.stride);
        fn.forRange(start, start.add(args.stretch), (i) => {
          const delta = input.get(i.add(1)).sub(input.get(i));
          least.set(least.get().min(delta));
          most.set(most.get().max(delta));
          found.set(found.get().add(delta.ne(0)));
        });
      });
      args.span.store("i64", most.get().sub(least.get()));
      return found.get();
    },
  });
  return { changeShare: (changes + 1) / (stretch * stretches + 1), deltaSpan: arena.u64[span >>> 3] };
}

function writePacked(words: Address, count: number, { min: base, step, bits }: Frame, out: ByteWriter): void {
  out.u8(PACKED);
  out.u8(bits);
  out.i64(base);
  out.i64(step);
  if (bits === 0) return;
  const bytes = Math.ceil((count * bits) / 8);
  const [whole, divides] = [bits === 64, step !== 1n];
  runKernel({
    key: `pack-words ${whole} ${divides}`,
    args: { words, count, base, step, bits, to: out.reserve(bytes) },
    emit(fn, args) {
      const to = fn.variable(args.to);
      const pending = fn.variable(fn.i64(0));
      const filled = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => {
        const distance = args.words.pointer("i64").get(i).sub(args.base);
        const number = divides ? distance.divU(args.step) : distance;
        if (whole) return args.to.pointer("i64").set(i, number);
        const joined = pending.get().or(number.shl(filled.get().toU64()));
        const total = filled.get().add(args.bits);
        to.get().store("i64", joined);
        to.set(to.get().add(total.shrU(3)));
        pending.set(joined.shrU(total.and(~7).toU64()));
        filled.set(total.and(7));
      });
    },
  });
  out.length += bytes;
}

function writeRuns(words: Address, count: number, out: ByteWriter, scratch: Region, depth: number): void {
  const [values, lengths] = [scratch.allocate(8 * count), scratch.allocate(8 * count)];
  const runs = runKernel({
    key: "split-runs",
    args: { words, count, values, lengths },
    emit(fn, args) {
      const input = args.words.pointer("i64");
      const [run, start] = [0, 1].map(() => fn.variable(fn.i32(0)));
      const previous = fn.variable(input.get(0));
      fn.forEachRow(args.count, (i) => {
        const word = input.get(i);
        const isNew = word.ne(previous.get());
        run.set(run.get().add(isNew));
        start.set(isNew.select(i, start.get()));
        args.values.pointer("i64").set(run.get(), word);
        args.lengths.pointer("i64").set(run.get(), i.sub(start.get()).add(1).toU64());
        previous.set(word);
      });
      return run.get().add(1);
    },
  });
  out.u8(RUNS);
  out.u32(runs);
  encodeWords(values, runs, out, scratch, depth + 1);
  encodeWords(lengths, runs, out, scratch, depth + 1);
}

function writeDeltas(words: Address, count: number, out: ByteWriter, scratch: Region, depth: number): void {
  const deltas = scratch.allocate(8 * count);
  runKernel({
    key: "word-deltas",
    args: { words, count: count - 1, deltas },
    emit(fn, args) {
      const input = args.words.pointer("i64");
      fn.forEachRow(args.count, (i) => args.deltas.pointer("i64").set(i, input.get(i.add(1)).sub(input.get(i))));
    },
  });
  out.u8(DELTAS);
  out.i64(arena.i64[words >>> 3]);
  encodeWords(deltas, count - 1, out, scratch, depth + 1);
}

function chooseEncoding(words: Address, count: number, { step, bits }: Frame, scratch: Region): number {
  if (count * bits <= CASCADE_BITS) return PACKED;
  const { changeShare, deltaSpan } = sampleNeighbors(words, count, scratch);
  const asRuns = changeShare * (bits - Math.log2(changeShare) + 3);
  const asDeltas = bitsFor(deltaSpan / step);
  if (Math.min(asRuns, asDeltas) + CASCADE_BITS / count >= bits) return PACKED;
  // A sample that has no change has missed the few that there are, and each would widen all the differences.
  return asRuns < asDeltas || changeShare < RARE_CHANGE ? RUNS : DELTAS;
}

/** Picks the encoding that is likely to be smallest. The count is not stored. */
export function encodeWords(words: Address, count: number, out: ByteWriter, scratch: Region, depth = 0): void {
  if (count === 0) return;
  const frame = frameOf(words, count, scratch);
  const encoding = depth < MOST_CASCADES ? chooseEncoding(words, count, frame, scratch) : PACKED;
  if (encoding === PACKED) writePacked(words, count, frame, out);
  else if (encoding === RUNS) writeRuns(words, count, out, scratch, depth);
  else writeDeltas(words, count, out, scratch, depth);
}

function readPacked(input: ByteReader, count: number, target: WordTarget): void {
  const [bits, base, step] = [input.u8(), input.i64(), input.i64()];
  const from = input.take(Math.ceil((count * bits) / 8));
  unpackWords({ from, bits, base, step }, count, target);
}

/** A run is written in steps of this many bytes, so that the lengths of short ones cause no branch. */
const RUN_STEP_BYTES = 32;

function readRuns(input: ByteReader, count: number, target: WordTarget, scratch: Region): void {
  const runs = input.u32();
  const values = readWords(input, runs, scratch);
  const lengths = readWords(input, runs, scratch);
  const { width, stride } = target;
  runKernel({
    key: `expand-runs ${formOf(target)}`,
    args: { runs, count, values, lengths, base: target.base, to: target.address },
    emit(fn, args) {
      const next = fn.variable(fn.i32(0));
      fn.forEachRow(args.runs, (run) => {
        const word = args.values.pointer("i64").get(run).sub(args.base);
        const end = next.get().add(args.lengths.pointer("i64").get(run).toI32());
        const oneByOne = (): void => fn.forRange(next.get(), end, (i) => storeWord(target, args.to, i, word));
        const inSteps = (): void => {
          const lanes = fn.splat(INTEGER_SHAPES[width], width === 8 ? word : word.toI32());
          const write = (i: I32): void => {
            for (const offset of [0, 16]) args.to.add(i.mul(width)).storeSimd(lanes, offset);
          };
          fn.forRange(next.get(), end, write, RUN_STEP_BYTES / width);
        };
        // What a step writes past its run, the next runs overwrite.
        if (width === stride) fn.when(end.add(RUN_STEP_BYTES / width).leU(args.count), inSteps, oneByOne);
        else oneByOne();
        next.set(end);
      });
    },
  });
}

function readDeltas(input: ByteReader, count: number, target: WordTarget, scratch: Region): void {
  const first = input.i64() - target.base;
  runKernel({
    key: `sum-deltas ${formOf(target)}`,
    args: { first, count, deltas: readWords(input, count - 1, scratch), to: target.address },
    emit(fn, args) {
      const word = fn.variable(args.first);
      fn.forEachRow(args.count, (i) => {
        storeWord(target, args.to, i, word.get());
        word.set(word.get().add(args.deltas.pointer("i64").get(i)));
      });
    },
  });
}

export function decodeWords(input: ByteReader, count: number, target: WordTarget, scratch: Region): void {
  if (count === 0) return;
  const encoding = input.u8();
  if (encoding === PACKED) readPacked(input, count, target);
  else if (encoding === RUNS) readRuns(input, count, target, scratch);
  else if (encoding === DELTAS) readDeltas(input, count, target, scratch);
  else fail("UNKNOWN_FORMAT_VERSION", `Unknown encoding ${encoding} of integers`, { hint: "upgrade Glasshouse" });
}

/** Decodes into new scratch memory, as whole words. */
export function readWords(input: ByteReader, count: number, scratch: Region): Address {
  const address = scratch.allocate(8 * count);
  decodeWords(input, count, { address, width: 8, stride: 8, base: 0n }, scratch);
  return address;
}
