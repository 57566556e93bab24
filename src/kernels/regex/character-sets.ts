/** Tests of characters against a constant set. */
import { defineRoutine, type Routine } from "../builder.js";
import { decodeCharacter, nextCharacter } from "../characters.js";
import type { I32 } from "../numbers.js";
import type { Simd } from "../simd.js";
import { everyByte } from "../text-search.js";
import { type CharacterSet, complement, LAST_POINT } from "./syntax.js";

const FIRST_HIGH = 0x80;
const LAST_BYTE = 0xff;

/** How much of what lies beyond ASCII a set holds. With "none" and "all", single bytes settle every question. */
export function reachOf(set: CharacterSet): "none" | "some" | "all" {
  const [low, high] = set.at(-1) ?? [0, 0];
  if (high < FIRST_HIGH) return "none";
  return low <= FIRST_HIGH && high === LAST_POINT ? "all" : "some";
}

/** The bytes that are surely part of a member. */
function certainBytes(set: CharacterSet): CharacterSet {
  const last = reachOf(set) === "all" ? LAST_BYTE : FIRST_HIGH - 1;
  return set.filter(([low]) => low <= FIRST_HIGH && low <= last).map(([low, high]) => [low, Math.min(high, last)]);
}

/** The bytes that a member may start with, as one bit for each. */
export function firstByteBits(set: CharacterSet): bigint {
  const ranges: CharacterSet = [
    ...certainBytes(set),
    ...(reachOf(set) === "some" ? [[FIRST_HIGH, LAST_BYTE] as const] : []),
  ];
  return ranges.reduce((bits, [low, high]) => bits | ((2n << BigInt(high)) - (1n << BigInt(low))), 0n);
}

export function rangesOfBits(bits: bigint): CharacterSet {
  const lowestFirst = [...bits.toString(2)].reverse().join("");
  return [...lowestFirst.matchAll(/1+/g)].map(({ 0: run, index }) => [index, index + run.length - 1]);
}

export function isAmong(value: I32, ranges: CharacterSet): I32 {
  const tests = ranges.map(([low, high]) => (low === high ? value.eq(low) : value.sub(low).leU(high - low)));
  return tests.reduce((a, b) => a.or(b), value.fn.i32(0));
}

export const MOST_RANGES_INLINE = 16;

function searchRanges(point: I32, set: CharacterSet): I32 {
  if (set.length <= 4) return isAmong(point, set);
  const middle = set.length >> 1;
  return point.fn.choose(
    point.ltU(set[middle][0]),
    () => searchRanges(point, set.slice(0, middle)),
    () => searchRanges(point, set.slice(middle)),
  );
}

const searches = new WeakMap<CharacterSet, Routine<readonly ["i32"], readonly ["i32"]>>();

/** A class such as the letters has hundreds of ranges, which one routine searches for all its uses in a pattern. */
function isMember(point: I32, set: CharacterSet): I32 {
  if (set.length <= MOST_RANGES_INLINE) return isAmong(point, set);
  const search = searches.get(set) ?? defineRoutine(["i32"], ["i32"], (_, given) => [searchRanges(given, set)]);
  searches.set(set, search);
  return point.fn.call(search, point)[0];
}

/** Calls `then` with the address after the character at `at`, if that is a member. `at` lies before `end`. */
export function whenMember(set: CharacterSet, at: I32, end: I32, then: (next: I32) => void): void {
  const { fn } = at;
  const reach = reachOf(set);
  if (reach === "some") {
    const { point, size } = decodeCharacter(at, end);
    fn.when(isMember(point, set), () => then(at.add(size)));
  } else {
    fn.when(isAmong(at.load("u8"), certainBytes(set)), () =>
      then(reach === "all" ? nextCharacter(at, end) : at.add(1)),
    );
  }
}

/** The first address from `start` on whose byte is in none of the ranges, or `end`. */
export function skipBytes(ranges: CharacterSet, start: I32, end: I32): I32 {
  const { fn } = start;
  const others = complement(ranges, LAST_BYTE);
  if (others.length === 0 || ranges.length === 0) return ranges.length ? end : start;
  const tested = others.length <= ranges.length ? others : ranges;
  const inRange = (chunk: Simd, [low, high]: CharacterSet[number]): Simd =>
    low === high
      ? chunk.eq(everyByte(fn, low))
      : chunk.sub(everyByte(fn, low)).lanewise("le_u", everyByte(fn, high - low));
  const at = fn.variable(start);
  fn.loop((exit) => {
    const chunk = at.get().loadSimd("i8x16");
    const marks = tested.map((range) => inRange(chunk, range)).reduce((a, b) => a.or(b));
    const stops = tested === others ? marks : marks.not();
    fn.when(stops.anyTrue(), () => {
      at.set(at.get().add(stops.bitmask().trailingZeros()));
      exit.jump();
    });
    at.set(at.get().add(16));
    exit.jumpIf(at.get().geU(end));
  });
  return at.get().minU(end);
}

/** The end of the run of members that starts at `start`. */
export function skipMembers(set: CharacterSet, start: I32, end: I32): I32 {
  if (reachOf(set) !== "some") return skipBytes(certainBytes(set), start, end);
  const { fn } = start;
  const at = fn.variable(start);
  fn.loop((exit, again) => {
    at.set(skipBytes(certainBytes(set), at.get(), end));
    exit.jumpIf(at.get().geU(end));
    whenMember(set, at.get(), end, (next) => {
      at.set(next);
      again.jump();
    });
    exit.jump();
  });
  return at.get();
}
