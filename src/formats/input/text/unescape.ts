import { defineRoutine, type KernelBuilder, type Routine, type Variable } from "../../../kernels/builder.js";
import { lookupTable } from "../../../kernels/lookup-table.js";
import type { I32 } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import { Text } from "../../../kernels/text.js";
import { escapedCharacter } from "../../../types/escapes.js";
import { BACKSLASH, QUOTE } from "./separators.js";

/** The first of `bytes` from `from` on, or an address at or past `end`. */
function findByte(from: I32, end: I32, bytes: readonly number[]): I32 {
  const { fn } = from;
  const at = fn.variable(from);
  fn.loop((exit) => {
    const strip = at.get().loadSimd("i8x16");
    const found = bytes.map((byte) => strip.eq(fn.splat("i8x16", fn.i32(byte)))).reduce((a, b) => a.or(b));
    const skipped = found
      .bitmask()
      .or(2 ** 16)
      .trailingZeros();
    at.set(at.get().add(skipped));
    exit.jumpIf(skipped.ltU(16).or(at.get().geU(end)));
  });
  return at.get();
}

/** For each byte, what it stands for after a backslash, or -1. */
const meanings = (meaning: (character: string) => string | undefined) =>
  lookupTable(() =>
    Int16Array.from({ length: 256 }, (_, byte) => meaning(String.fromCharCode(byte))?.charCodeAt(0) ?? -1),
  );
const lookUp = (table: () => number, byte: I32): I32 => byte.shl(1).add(table()).load("i16");

const tsvMeanings = meanings(escapedCharacter);
const jsonMeanings = meanings((character) =>
  '"\\/bfnrt'.includes(character) ? JSON.parse(`"\\${character}"`) : undefined,
);
const hexDigits = meanings((digit) =>
  /[\da-f]/i.test(digit) ? String.fromCharCode(Number.parseInt(digit, 16)) : undefined,
);

/** Negative unless all are hexadecimal digits. */
function readHex(at: I32, count: number): I32 {
  const digits = Array.from({ length: count }, (_, i) => lookUp(hexDigits, at.load("u8", i)).shl(4 * (count - 1 - i)));
  return digits.reduce((a, b) => a.or(b));
}

/** The place of an escape, with ways to go on from it. */
type Escape = Readonly<{
  at: I32;
  left: I32;
  put(byte: I32, consumed: I32 | number): void;
  refuseIf(condition: I32): void;
}>;

/** Takes an address, a length and a Region. Gives an address, a length, and 1 unless the text is broken. */
export type Unescaper = Routine<readonly ["i32", "i32", "i32"], readonly ["i32", "i32", "i32"]>;

function defineUnescaper(marks: readonly number[], resolve: (fn: KernelBuilder, found: Escape) => void): Unescaper {
  return defineRoutine(["i32", "i32", "i32"], ["i32", "i32", "i32"], (fn, address, length, region) => {
    const end = address.add(length);
    fn.when(findByte(address, end, marks).geU(end), () => fn.return(address, length, fn.i32(1)));
    const start = fn.allocate(region, length);
    const [from, to]: Variable<I32>[] = [fn.variable(address), fn.variable(start)];
    const put = (byte: I32, consumed: I32 | number): void => {
      to.get().store("u8", byte);
      to.set(to.get().add(1));
      from.set(from.get().add(consumed));
    };
    fn.loop((exit) => {
      const at = findByte(from.get(), end, marks).minU(end);
      to.set(new Text(from.get(), at.sub(from.get())).copyTo(to.get()).end);
      from.set(at);
      exit.jumpIf(at.eq(end));
      const refuseIf = (condition: I32): void => fn.when(condition, () => fn.return(address, length, fn.i32(0)));
      resolve(fn, { at, left: end.sub(at), put, refuseIf });
    });
    return [start, to.get().sub(start), fn.i32(1)];
  });
}

function resolveBackslash(fn: KernelBuilder, { at, left, put }: Escape): void {
  const next = at.load("u8", 1);
  const hex = readHex(at.add(2), 2);
  const meaning = lookUp(tsvMeanings, next);
  const isEscape = meaning.ge(0).and(left.geU(2));
  fn.when(
    next.eq(ascii("x")).and(left.geU(4)).and(hex.ge(0)),
    () => put(hex, 4),
    () => put(isEscape.select(meaning, fn.i32(BACKSLASH)), isEscape.add(1)),
  );
}

export const unescapeTsv = defineUnescaper([BACKSLASH], resolveBackslash);

/** What stands between the quotes of a string in SQL. */
export const unescapeSql = defineUnescaper([BACKSLASH, ascii("'")], (fn, found) => {
  const mark = found.at.load("u8");
  fn.when(
    mark.eq(BACKSLASH),
    () => resolveBackslash(fn, found),
    () => {
      found.refuseIf(found.left.ltU(2).or(found.at.load("u8", 1).ne(mark)));
      found.put(mark, 2);
    },
  );
});

/** What stands between a field's quotes. */
const quotedUnescaper = (marks: readonly number[]): Unescaper =>
  defineUnescaper(marks, (_, { at, left, put, refuseIf }) => {
    const [mark, next] = [at.load("u8"), at.load("u8", 1)];
    const isPair = left.geU(2).and(next.eq(QUOTE).or(next.eq(mark)));
    refuseIf(isPair.not().and(mark.eq(QUOTE)));
    put(isPair.select(next, mark), isPair.add(1));
  });

export const unescapeCsv = quotedUnescaper([QUOTE]);
export const unescapeCsvWithBackslashes = quotedUnescaper([QUOTE, BACKSLASH]);

function putCodePoint(point: I32, consumed: I32, put: Escape["put"]): void {
  const { fn } = point;
  const more = point.geU(0x80).add(point.geU(0x800)).add(point.geU(0x10000));
  const lead = more.isZero().select(fn.i32(0), fn.i32(0xff80).shrU(more).and(0xff));
  put(point.shrU(more.mul(6)).or(lead), consumed);
  fn.forRange(0, more, (i) => put(point.shrU(more.sub(i).sub(1).mul(6)).and(0x3f).or(0x80), 0));
}

export const unescapeJson = defineUnescaper([BACKSLASH], (fn, { at, left, put, refuseIf }) => {
  const next = at.load("u8", 1);
  fn.when(
    next.ne(ascii("u")),
    () => {
      const meaning = lookUp(jsonMeanings, next);
      refuseIf(meaning.lt(0).or(left.ltU(2)));
      put(meaning, 2);
    },
    () => {
      const [unit, second] = [readHex(at.add(2), 4), readHex(at.add(8), 4)];
      refuseIf(unit.lt(0).or(left.ltU(6)));
      const hasSecond = left.geU(12).and(at.load("u16", 6).eq(BACKSLASH | (ascii("u") << 8)));
      const isPair = hasSecond.and(unit.sub(0xd800).ltU(0x400)).and(second.sub(0xdc00).ltU(0x400));
      const joined = unit
        .sub(0xd800)
        .shl(10)
        .add(second)
        .add(0x10000 - 0xdc00);
      putCodePoint(isPair.select(joined, unit), isPair.add(1).mul(6), put);
    },
  );
});

/** Runs an unescaper where `needed` holds. */
export function unescapeIf(needed: I32, unescaper: Unescaper, text: Text, region: I32): { text: Text; ok: I32 } {
  const { fn } = needed;
  const results = [text.address, text.length, fn.i32(1)].map((value) => fn.variable(value));
  fn.when(needed, () => {
    for (const [i, value] of fn.call(unescaper, text.address, text.length, region).entries()) results[i].set(value);
  });
  const [address, length, ok] = results.map((result) => result.get());
  return { text: new Text(address, length), ok };
}
