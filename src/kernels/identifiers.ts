/** The kernel forms of `types/identifiers.ts`. */
import { rangeOfBits } from "../types/layout.js";
import { Integer } from "./integer.js";
import type { I32, I64 } from "./numbers.js";
import { ascii, inEachByte, type Parsed, readDigits } from "./parse-number.js";
import { spells, Text } from "./text.js";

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

const IPV6_GROUPS = 8;

/** Groups before a `::` go straight to their places, and those after it are shifted in. It declines a dotted ending. */
export function readIPv6({ address, end }: Text): Parsed<Integer> {
  const { fn } = address;
  const [headHigh, headLow, tailHigh, tailLow] = [0, 0, 0, 0].map((zero) => fn.variable(fn.i64(zero)));
  const isGapAt = (at: I32): I32 => spells(new Text(at, end.sub(at).minU(2)), "::");
  const [hasGap, groups, ok] = [isGapAt(address), fn.i32(0), fn.i32(0)].map((value) => fn.variable(value));
  const at = fn.variable(address.add(hasGap.get().shl(1)));
  const readGroup = (): I64 => {
    const [group, limit] = [fn.variable(fn.i32(0)), end.minU(at.get().add(4))];
    fn.while(
      () => at.get().ltU(limit),
      (exit) => {
        const byte = at.get().load("u8");
        exit.jumpIf(
          byte
            .sub(ascii("0"))
            .ltU(10)
            .or(byte.or(0x20).sub(ascii("a")).ltU(6))
            .not(),
        );
        group.set(
          group
            .get()
            .shl(4)
            .or(byte.and(15).add(byte.shrU(6).mul(9))),
        );
        at.set(at.get().add(1));
      },
    );
    return group.get().toU64();
  };
  fn.block((declined) => {
    fn.while(
      () => at.get().ltU(end),
      (exit) => {
        const [start, place, group] = [at.get(), groups.get(), readGroup()];
        declined.jumpIf(at.get().eq(start).or(place.eq(IPV6_GROUPS)));
        groups.set(place.add(1));
        const placeIn = (half: typeof headHigh) => () =>
          half.set(half.get().or(group.shl(place.xor(3).shl(4).toU64())));
        const shiftIn = (): void => {
          tailHigh.set(tailHigh.get().shl(16).or(tailLow.get().shrU(48)));
          tailLow.set(tailLow.get().shl(16).or(group));
        };
        fn.when(hasGap.get(), shiftIn, () => fn.when(place.ltU(4), placeIn(headHigh), placeIn(headLow)));
        exit.jumpIf(at.get().eq(end));
        const isGap = isGapAt(at.get());
        declined.jumpIf(at.get().load("u8").ne(ascii(":")).or(isGap.and(hasGap.get())).or(at.get().add(1).eq(end)));
        hasGap.set(hasGap.get().or(isGap));
        at.set(at.get().add(1).add(isGap));
      },
    );
    ok.set(groups.get().eq(IPV6_GROUPS).xor(hasGap.get()));
  });
  const halves = [headLow.get().or(tailLow.get()), headHigh.get().or(tailHigh.get())];
  return { value: Integer.of(halves, rangeOfBits(128, false)), ok: ok.get() };
}
