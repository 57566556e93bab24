/** The kernel forms of `types/identifiers.ts`. */
import { rangeOfBits } from "../types/layout.js";
import { Integer } from "./integer.js";
import type { I32, I64 } from "./numbers.js";
import { ascii, inEachByte, type Parsed, readDigits } from "./parse-number.js";
import { Text } from "./text.js";

const UUID_BYTES = 36;
const DASHES = [8, 13, 18, 23];
/** Where each group of four digits stands in a UUID's text. */
const QUADS = [0, 4, 9, 14, 19, 24, 28, 32];

const inEachOfFour = (byte: number): number => Number(BigInt.asIntN(32, inEachByte(byte)));

/** Four lower-case hexadecimal digits, as a word to store, for the low 16 bits. */
function hexQuad(value: I32): I32 {
  const bytes = value.shrU(8).and(0xff).or(value.and(0xff).shl(16));
  const nibbles = bytes.shrU(4).or(bytes.shl(8)).and(inEachOfFour(0x0f));
  const letters = nibbles.add(inEachOfFour(6)).shrU(4).and(inEachOfFour(1));
  return nibbles.add(inEachOfFour(ascii("0"))).add(letters.mul(ascii("a") - ascii("0") - 10));
}

export function printUuid(value: Integer, to: I32): I32 {
  const [low, high] = value.extend(2);
  QUADS.forEach((at, i) => {
    to.store("i32", hexQuad((i < 4 ? high : low).shrU(48 - 16 * (i % 4)).toI32()), at);
  });
  for (const at of DASHES) to.store("u8", ascii("-"), at);
  return to.add(UUID_BYTES);
}

/** Each group is taken to be digits, and is right if it prints as it was written but for the case of letters. */
export function readUuid({ address, length }: Text): Parsed<Integer> {
  let ok = DASHES.reduce((all, at) => all.and(address.load("u8", at).eq(ascii("-"))), length.eq(UUID_BYTES));
  const quads = QUADS.map((at) => {
    const word = address.load("i32", at);
    const letters = word.shrU(6).and(inEachOfFour(1));
    const nibbles = word.and(inEachOfFour(0x0f)).add(letters.mul(9)).and(inEachOfFour(0x0f));
    const bytes = nibbles.shl(4).or(nibbles.shrU(8));
    const quad = bytes.and(0xff).shl(8).or(bytes.shrU(16).and(0xff));
    ok = ok.and(hexQuad(quad).eq(word.or(letters.shl(5))));
    return quad.toU64();
  });
  const join = (four: readonly I64[]): I64 => four.reduce((word, quad) => word.shl(16).or(quad));
  return { value: Integer.of([join(quads.slice(4)), join(quads.slice(0, 4))], rangeOfBits(128, false)), ok };
}

export function readIPv4({ address, length }: Text): Parsed<Integer> {
  const { fn } = address;
  const isShort = length.ltU(16);
  const end = fn.i32(1).shl(length.and(15));
  const dots = address
    .loadSimd("i8x16")
    .eq(fn.splat("i8x16", fn.i32(ascii("."))))
    .bitmask();
  let stops = dots.and(end.sub(1)).or(end);
  let [value, start, ok] = [fn.i32(0), fn.i32(0), isShort.and(stops.countOnes().eq(4))];
  for (let i = 0; i < 4; i++) {
    const stop = stops.trailingZeros();
    const digits = stop.sub(start);
    const part = readDigits(new Text(address.add(start), digits.and(3)));
    ok = ok.and(part.ok).and(digits.sub(1).ltU(3)).and(part.value.ltU(256));
    [value, start, stops] = [value.shl(8).or(part.value.toI32()), stop.add(1), stops.and(stops.sub(1))];
  }
  return { value: Integer.of(value, rangeOfBits(32, false)), ok };
}
