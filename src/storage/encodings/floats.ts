/**
 * Most floats were decimals once. Those that a division by a power of ten gives back exactly are stored as the
 * dividend, and the others as exceptions. If there are too many of those, all are stored as their bits.
 */
import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { runKernel } from "../../kernels/kernel.js";
import type { F64, I64 } from "../../kernels/numbers.js";
import type { ByteReader, ByteWriter } from "./bytes.js";
import { decodeWords, encodeWords, readWords } from "./integers.js";

const AS_BITS = 255;
const SAMPLE_SIZE = 48;
const EXCEPTION_BITS = 80;
/** Parsed, because `**` need not be exact. */
const POWERS = Array.from({ length: 19 }, (_, exponent) => Number(`1e${exponent}`));

const elementOf = (width: 4 | 8): "f32" | "f64" => (width === 4 ? "f32" : "f64");
const bitsOf = (value: number): bigint => new BigInt64Array(Float64Array.of(value).buffer)[0];

function chooseExponent(data: Address, count: number, width: 4 | 8): number {
  if (count < SAMPLE_SIZE) return AS_BITS;
  const view = width === 4 ? arena.f32 : arena.f64;
  const sample = Array.from(
    { length: SAMPLE_SIZE },
    (_, i) => view[data / width + Math.floor((i * count) / SAMPLE_SIZE)],
  );
  let [best, leastBits] = [AS_BITS, SAMPLE_SIZE * (8 * width - 8)];
  for (const [exponent, power] of POWERS.entries()) {
    const digits = sample.flatMap((value) => {
      const scaled = Math.round(value * power);
      const restored = width === 4 ? Math.fround(scaled / power) : scaled / power;
      return Number.isSafeInteger(scaled) && restored === value ? [scaled] : [];
    });
    const span = digits.length > 0 ? Math.max(...digits) - Math.min(...digits) : 0;
    const bits = SAMPLE_SIZE * Math.log2(span + 1) + (SAMPLE_SIZE - digits.length) * EXCEPTION_BITS;
    if (bits < leastBits) [best, leastBits] = [exponent, bits];
    if (digits.length === SAMPLE_SIZE) break;
  }
  return best;
}

function restore(digits: I64, power: F64, width: 4 | 8): F64 {
  const value = digits.toF64().div(power);
  return width === 4 ? value.roundToF32() : value;
}

function encodeBits(data: Address, count: number, width: 4 | 8, out: ByteWriter, scratch: Region): void {
  const words = width === 8 ? data : scratch.allocate(8 * count);
  if (width === 4) {
    runKernel({
      key: "widen-float-bits",
      args: { data, count, words },
      emit: (fn, args) =>
        fn.forEachRow(args.count, (i) => args.words.pointer("i64").set(i, args.data.pointer("i32").get(i).toU64())),
    });
  }
  encodeWords(words, count, out, scratch);
}

export function encodeFloats(data: Address, count: number, width: 4 | 8, out: ByteWriter, scratch: Region): void {
  const exponent = chooseExponent(data, count, width);
  out.u8(exponent);
  if (exponent === AS_BITS) {
    encodeBits(data, count, width, out, scratch);
    return;
  }
  const [digits, places, originals] = [0, 1, 2].map(() => scratch.allocate(8 * count));
  const exceptions = runKernel({
    key: `scale-floats ${width}`,
    args: { data, count, power: bitsOf(POWERS[exponent]), digits, places, originals },
    emit(fn, args) {
      const power = args.power.bitsToF64();
      const found = fn.variable(fn.i32(0));
      const lastExact = fn.variable(fn.i64(0));
      fn.forEachRow(args.count, (i) => {
        const value = args.data.pointer(elementOf(width)).get(i);
        const scaled = value.mul(power).nearest().toI64();
        const isExact = restore(scaled, power, width).bits().eq(value.bits());
        lastExact.set(isExact.select(scaled, lastExact.get()));
        args.digits.pointer("i64").set(i, lastExact.get());
        args.places.pointer("i64").set(found.get(), i.toU64());
        args.originals.pointer("i64").set(found.get(), value.bits());
        found.set(found.get().add(isExact.not()));
      });
      return found.get();
    },
  });
  out.u32(exceptions);
  encodeWords(digits, count, out, scratch);
  encodeWords(places, exceptions, out, scratch);
  encodeWords(originals, exceptions, out, scratch);
}

export function decodeFloats(input: ByteReader, count: number, width: 4 | 8, data: Address, scratch: Region): void {
  const exponent = input.u8();
  if (exponent === AS_BITS) {
    decodeWords(input, count, { address: data, width, stride: width, base: 0n }, scratch);
    return;
  }
  const exceptions = input.u32();
  const [digits, places, originals] = [count, exceptions, exceptions].map((n) => readWords(input, n, scratch));
  runKernel({
    key: `restore-floats ${width}`,
    args: { data, count, power: bitsOf(POWERS[exponent]), digits, exceptions, places, originals },
    emit(fn, args) {
      const power = args.power.bitsToF64();
      const values = args.data.pointer(elementOf(width));
      fn.forEachRow(args.count, (i) => values.set(i, restore(args.digits.pointer("i64").get(i), power, width)));
      fn.forEachRow(args.exceptions, (i) =>
        values.set(args.places.pointer("i64").get(i).toI32(), args.originals.pointer("f64").get(i)),
      );
    },
  });
}
