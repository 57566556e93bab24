/** UTF-8 inside kernels. A character is a byte that is no continuation byte, with those that follow it. */
import { arena } from "../columns/arena.js";
import { defineRoutine, type HostHandler, type Routine } from "./builder.js";
import { lookupTable } from "./lookup-table.js";
import type { I32 } from "./numbers.js";
import { Text } from "./text.js";
import { everyByte } from "./text-search.js";

/** As a signed byte, a continuation byte is this or less. */
const LAST_CONTINUATION = -65;

export const isContinuation = (at: I32): I32 => at.load("i8").le(LAST_CONTINUATION);

/** A bit for each of the next 16 bytes that starts a character, as far as `remaining` goes. */
function characterStarts(at: I32, remaining: I32): I32 {
  const starts = at.loadSimd("i8x16").lanewise("gt_s", everyByte(at.fn, LAST_CONTINUATION & 0xff));
  return starts.bitmask().and(at.fn.i32(1).shl(remaining.minU(16)).sub(1));
}

export function countCharacters({ address, length }: Text): I32 {
  const { fn } = address;
  const count = fn.variable(fn.i32(0));
  const step = (offset: I32): void =>
    count.set(count.get().add(characterStarts(address.add(offset), length.sub(offset)).countOnes()));
  fn.forRange(0, length, step, 16);
  return count.get();
}

const skipRoutine = defineRoutine(["i32", "i32", "i32"], ["i32"], (fn, address, length, count) => {
  const left = fn.variable(count);
  const step = (offset: I32): void => {
    const starts = fn.variable(characterStarts(address.add(offset), length.sub(offset)));
    const here = starts.get().countOnes();
    fn.when(left.get().ltU(here), () => {
      fn.forRange(0, left.get(), () => starts.set(starts.get().and(starts.get().sub(1))));
      fn.return(offset.add(starts.get().trailingZeros()));
    });
    left.set(left.get().sub(here));
  };
  fn.forRange(0, length, step, 16);
  return [length];
});

/** How many bytes the first `count` characters take; the whole length if there are fewer. */
export function bytesOfCharacters({ address, length }: Text, count: I32): I32 {
  const { fn } = address;
  const firstNonAscii = address.loadSimd("i8x16").bitmask().or(0x10000).trailingZeros();
  return fn.choose(
    count.leU(firstNonAscii),
    () => count.minU(length),
    () => fn.call(skipRoutine, address, length, count)[0],
  );
}

/** The address of the character after the one at `at`, which lies before `end`. */
export function nextCharacter(at: I32, end: I32): I32 {
  const next = at.fn.variable(at.add(1));
  at.fn.while(
    () => isContinuation(next.get()).and(next.get().ltU(end)),
    () => next.set(next.get().add(1)),
  );
  return next.get();
}

/** The address of the character before `at`, which lies after `start`. */
export function previousCharacter(at: I32, start: I32): I32 {
  const previous = at.fn.variable(at.sub(1));
  at.fn.while(
    () => isContinuation(previous.get()).and(previous.get().gtU(start)),
    () => previous.set(previous.get().sub(1)),
  );
  return previous.get();
}

export const REPLACEMENT_CHARACTER = 0xfffd;

const decodeRoutine = defineRoutine(["i32", "i32"], ["i32", "i32"], (fn, at, end) => {
  const first = at.load("u8");
  const size = first.xor(0xff).shl(24).leadingZeros();
  const invalidIf = (condition: I32): void =>
    fn.when(condition, () => fn.return(fn.i32(REPLACEMENT_CHARACTER), fn.i32(1)));
  invalidIf(
    size
      .sub(2)
      .gtU(2)
      .or(size.gtU(end.sub(at))),
  );
  const point = fn.variable(first.and(fn.i32(0x7f).shrU(size)));
  fn.forRange(1, size, (i) => {
    invalidIf(isContinuation(at.add(i)).not());
    point.set(point.get().shl(6).or(at.add(i).load("u8").and(0x3f)));
  });
  return [point.get(), size];
});

/** The code point at `at`, and its size in bytes. A stray byte is a replacement character of size 1. */
export function decodeCharacter(at: I32, end: I32): { point: I32; size: I32 } {
  const { fn } = at;
  const [point, size] = [fn.variable(at.load("u8")), fn.variable(fn.i32(1))];
  fn.when(point.get().geU(0x80), () => {
    const decoded = fn.call(decodeRoutine, at, end);
    point.set(decoded[0]);
    size.set(decoded[1]);
  });
  return { point: point.get(), size: size.get() };
}

export type LetterCase = "lower" | "upper";

/** One character for one, whatever stands around it: `ß` has no such upper case, so it stays. */
export function changeCharacterCase(character: string, to: LetterCase): string {
  const changed = [...(to === "lower" ? character.toLowerCase() : character.toUpperCase())];
  return changed.length === 1 || to === "lower" ? changed[0] : character;
}

const PLANE = 0x10000;
type CaseRoutine = Routine<readonly ["i32", "i32", "i32"], readonly ["i32"]>;

function defineCaseRoutine(to: LetterCase, asciiOnly: boolean): CaseRoutine {
  // The bytes of the other case of each character that this thread has met, as a word.
  const known = lookupTable(() => new Uint32Array(PLANE));
  const lookUp: HostHandler = (point) => {
    const bytes = Buffer.alloc(4);
    const isCharacter = point >= 0x80 && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
    bytes.write(changeCharacterCase(String.fromCodePoint(isCharacter ? point : REPLACEMENT_CHARACTER), to));
    if (point < PLANE) arena.i32[known() / 4 + point] = bytes.readInt32LE();
    return bytes.readInt32LE();
  };
  return defineRoutine(["i32", "i32", "i32"], ["i32"], (fn, source, length, target) => {
    const end = source.add(length);
    const [from, into] = [fn.variable(source), fn.variable(target)];
    const advance = (read: I32, written: I32): void => {
      from.set(from.get().add(read));
      into.set(into.get().add(written));
    };
    const changeOne = (): void => {
      const [point, size] = fn.call(decodeRoutine, from.get(), end);
      const word = fn.variable(point.ltU(PLANE).select(point, fn.i32(0)).shl(2).add(known()).load("i32"));
      fn.when(word.get().isZero().or(point.geU(PLANE)), () => word.set(fn.callHost(lookUp, point)));
      const bytes = size.eq(1).select(from.get().load("u8"), word.get());
      into.get().store("i32", bytes);
      advance(size, fn.i32(4).sub(bytes.leadingZeros().shrU(3)));
    };
    const hasMore = (): I32 => from.get().ltU(end);
    fn.while(hasMore, () => {
      const chunk = from.get().loadSimd("i8x16");
      const isLetter = chunk.sub(everyByte(fn, to === "lower" ? 0x41 : 0x61)).lanewise("lt_u", everyByte(fn, 26));
      into.get().storeSimd(chunk.xor(isLetter.and(everyByte(fn, 0x20))));
      const plain = asciiOnly ? fn.i32(16) : chunk.bitmask().or(0x10000).trailingZeros();
      const taken = plain.minU(end.sub(from.get()));
      advance(taken, taken);
      if (!asciiOnly) fn.while(() => hasMore().and(from.get().load("i8").lt(0)), changeOne);
    });
    return [into.get().sub(target)];
  });
}

const caseRoutines = new Map<string, CaseRoutine>();

export function changeCase(text: Text, to: LetterCase, asciiOnly: boolean, allocate: (bytes: I32) => I32): Text {
  const routine = caseRoutines.get(to + asciiOnly) ?? defineCaseRoutine(to, asciiOnly);
  caseRoutines.set(to + asciiOnly, routine);
  // A character of two bytes may become one of three.
  const target = allocate(asciiOnly ? text.length : text.length.add(text.length.shrU(1)));
  return new Text(target, target.fn.call(routine, text.address, text.length, target)[0]);
}
