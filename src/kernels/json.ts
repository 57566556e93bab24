/** Walking JSON text in place. A value is the Text that it spans, and an empty one stands for none. */
import { bytesAt } from "../columns/arena.js";
import { textAt } from "../columns/values.js";
import { encodeText } from "../common/utf8.js";
import { DEEPEST_JSON } from "../types/json.js";
import { defineRoutine, type HostHandler, type Label, type Routine } from "./builder.js";
import type { I32, I64 } from "./numbers.js";
import { ascii, inEachByte } from "./parse-number.js";
import { Text } from "./text.js";
import { liesAt } from "./text-search.js";

const [QUOTE, BACKSLASH] = [0x22, 0x5c];
/** What the routines give in place of an address, where the text is not JSON. */
const INVALID = 0;

const byteAt = (at: I32, end: I32): I32 => at.ltU(end).select(at.load("u8"), at.fn.i32(0));
const isBlank = (byte: I32): I32 =>
  byte
    .leU(32)
    .and(byte.fn.i32(0x80001300).shrU(byte.sub(1)))
    .and(byte.ne(0));
const isDigit = (byte: I32): I32 => byte.sub(ascii("0")).ltU(10);

function skipWhile(start: I32, end: I32, test: (byte: I32) => I32): I32 {
  const at = start.fn.variable(start);
  start.fn.loop((exit) => {
    exit.jumpIf(test(byteAt(at.get(), end)).not());
    at.set(at.get().add(1));
  });
  return at.get();
}

function skipBlanks(start: I32, end: I32): I32 {
  const at = start.fn.variable(start);
  start.fn.when(start.load("u8").leU(32), () => {
    at.set(start.add(start.load("u8").eq(32).and(start.ltU(end))));
    start.fn.when(at.get().load("u8").leU(32), () => at.set(skipWhile(at.get(), end, isBlank)));
  });
  return at.get();
}

/** The first quote or backslash from an address on, or an address from `end` on. Most strings are too short for SIMD. */
function nextSpecial(start: I32, end: I32): I32 {
  const { fn } = start;
  const at = fn.variable(start);
  fn.loop((exit) => {
    const word = at.get().load("i64");
    const zeroBytes = (byte: number): I64 => word.xor(inEachByte(byte)).sub(inEachByte(1));
    const marks = zeroBytes(QUOTE).or(zeroBytes(BACKSLASH)).and(word.xor(-1)).and(inEachByte(0x80));
    at.set(at.get().add(marks.trailingZeros().toI32().shrU(3)));
    exit.jumpIf(marks.ne(0).or(at.get().geU(end)));
  });
  return at.get();
}

/** From an opening quote to past the closing one, or to beyond `end` if the string is not valid. */
function skipString(start: I32, end: I32): I32 {
  const at = start.fn.variable(nextSpecial(start.add(1), end));
  start.fn.while(
    () => at.get().load("u8").ne(QUOTE).and(at.get().ltU(end)),
    () => {
      const escaped = at.get().load("u8", 1);
      const isEscape = [...'"\\/bfnrtu'].map((letter) => escaped.eq(ascii(letter))).reduce((a, b) => a.or(b));
      at.set(nextSpecial(isEscape.select(at.get().add(2), end), end));
    },
  );
  return at.get().add(1);
}

function skipNumber(start: I32, end: I32, invalidIf: (condition: I32) => void): I32 {
  const { fn } = start;
  const at = fn.variable(start.add(start.load("u8").eq(ascii("-"))));
  const digits = (from: I32): void => {
    at.set(skipWhile(from, end, isDigit));
    invalidIf(at.get().eq(from));
  };
  digits(at.get());
  fn.when(byteAt(at.get(), end).eq(ascii(".")), () => digits(at.get().add(1)));
  fn.when(byteAt(at.get(), end).or(0x20).eq(ascii("e")), () => {
    const sign = at.get().load("u8", 1);
    digits(
      at
        .get()
        .add(1)
        .add(sign.eq(ascii("+")).or(sign.eq(ascii("-")))),
    );
  });
  return at.get();
}

/** In ASCII a closing bracket or brace is two past its opening one. */
const closerOf = (opener: I32): I32 => opener.add(2);
const isOpener = (byte: I32): I32 => byte.or(0x20).eq(ascii("{"));

/** A string costs no call. If it is not closed, what follows it is found missing. */
const skipMember = (start: I32, end: I32, depth: I32): I32 =>
  start.fn.choose(
    start.load("u8").eq(QUOTE),
    () => skipString(start, end),
    () => start.fn.call(skipValue, start, end, depth)[0],
  );

/** Checks an object or an array, and gives its end. `visit` sees an object's members before the whole is known to be valid. */
function skipContainer(start: I32, end: I32, depth: I32, visit?: (key: Text, value: Text) => void): I32 {
  const { fn } = start;
  const first = visit ? fn.i32(ascii("{")) : start.load("u8");
  const [at, result] = [fn.variable(skipBlanks(start.add(1), end)), fn.variable(fn.i32(INVALID))];
  const skipKey = (invalid: Label): Text => {
    const key = at.get();
    invalid.jumpIf(byteAt(key, end).ne(QUOTE));
    const keyEnd = skipString(key, end);
    const colon = skipBlanks(keyEnd, end);
    invalid.jumpIf(byteAt(colon, end).ne(ascii(":")));
    at.set(skipBlanks(colon.add(1), end));
    return new Text(key, keyEnd.sub(key));
  };
  fn.block((invalid) => {
    fn.when(byteAt(at.get(), end).ne(closerOf(first)), () =>
      fn.loop((exit) => {
        const key = visit ? skipKey(invalid) : fn.when(first.eq(ascii("{")), () => skipKey(invalid));
        const value = at.get();
        const after = skipMember(value, end, depth.add(1));
        invalid.jumpIf(after.eq(INVALID));
        if (key) visit?.(key, new Text(value, after.minU(end).sub(value.minU(end))));
        at.set(skipBlanks(after, end));
        exit.jumpIf(byteAt(at.get(), end).ne(ascii(",")));
        at.set(skipBlanks(at.get().add(1), end));
      }),
    );
    result.set(byteAt(at.get(), end).eq(closerOf(first)).select(at.get().add(1), fn.i32(INVALID)));
  });
  return result.get();
}

/** Checks the value that starts at an address, and gives its end. */
const skipValue: Routine<readonly ["i32", "i32", "i32"], readonly ["i32"]> = defineRoutine(
  ["i32", "i32", "i32"],
  ["i32"],
  (fn, start, end, depth) => {
    const invalidIf = (condition: I32): void => fn.when(condition, () => fn.return(fn.i32(INVALID)));
    const within = (at: I32): I32 => at.leU(end).select(at, fn.i32(INVALID));
    const first = byteAt(start, end);
    fn.when(first.eq(QUOTE), () => fn.return(within(skipString(start, end))));
    fn.when(isOpener(first).not(), () => {
      fn.when(first.ltU(ascii("a")), () => fn.return(skipNumber(start, end, invalidIf)));
      const sizes = ["true", "false", "null"].map((word) =>
        liesAt(start, { bytes: Buffer.from(word) }).mul(word.length),
      );
      const size = sizes.reduce((a, b) => a.or(b));
      fn.return(size.select(within(start.add(size)), fn.i32(INVALID)));
    });
    invalidIf(depth.gtU(DEEPEST_JSON));
    return [skipContainer(start, end, depth)];
  },
);

/** The value that starts a text, whatever follows it. */
export function leadingValue({ address, end }: Text): Text {
  const start = skipBlanks(address, end);
  const [after] = address.fn.call(skipValue, start, end, address.fn.i32(0));
  return new Text(start, after.select(after.sub(start), after));
}

/** The value that a whole text is. Everything below trusts this check. */
export function documentValue(text: Text): Text {
  const value = leadingValue(text);
  const isAll = skipBlanks(value.end, text.end).eq(text.end);
  return new Text(value.address, isAll.select(value.length, isAll));
}

/** `documentValue` and the search for a member of its object, in one pass. A key has its quotes. */
export function documentMember(text: Text, matches: (key: Text) => I32): { isValid: I32; member: Text } {
  const { fn } = text.address;
  const found = fn.variable(fn.i64(0));
  const start = skipBlanks(text.address, text.end);
  const isValid = fn.choose(
    byteAt(start, text.end).eq(ascii("{")),
    () => {
      const after = skipContainer(start, text.end, fn.i32(0), (key, value) =>
        fn.when(found.get().isZero(), () => found.set(matches(key).select(value.pack(), fn.i64(0)))),
      );
      return after.ne(INVALID).and(skipBlanks(after.select(after, text.end), text.end).eq(text.end));
    },
    () => documentValue(text).length.ne(0),
  );
  return { isValid, member: Text.unpack(isValid.select(found.get(), fn.i64(0))) };
}

/** The first byte, which tells the kind of a value; 0 for none. */
export const kindOf = ({ address, end }: Text): I32 => byteAt(address, end);
export const isKind = (value: Text, first: string): I32 => kindOf(value).eq(ascii(first));

/** Visits the members of an object or the elements of an array. A key has its quotes, and is empty in an array. */
export function forEachMember(
  container: Text,
  visit: (key: Text, value: Text, stopIf: (done: I32) => void) => void,
): void {
  const { end } = container;
  const { fn } = end;
  const first = kindOf(container);
  const mark = fn.variable(isOpener(first).select(container.address, end));
  fn.loop((exit) => {
    const start = skipBlanks(mark.get().add(1), end);
    exit.jumpIf(start.add(1).geU(end));
    const keyEnd = fn.choose(
      first.eq(ascii("{")),
      () => skipString(start, end),
      () => start,
    );
    const valueStart = fn.choose(
      first.eq(ascii("{")),
      () => skipBlanks(skipBlanks(keyEnd, end).add(1), end),
      () => start,
    );
    const after = skipMember(valueStart, end, fn.i32(0));
    exit.jumpIf(after.eq(INVALID));
    mark.set(skipBlanks(after, end));
    visit(new Text(start, keyEnd.sub(start)), new Text(valueStart, after.sub(valueStart)), exit.jumpIf);
  });
}

/** A string with a wrong escape becomes empty. */
const writeUnescaped: HostHandler = (address, length, target) => {
  try {
    return encodeText(JSON.parse(textAt(address, length))).copy(bytesAt(target, length));
  } catch {
    return 0;
  }
};

/** The text of a string, given with its quotes. */
export function stringContents(quoted: Text, allocate: (bytes: I32) => I32): Text {
  const { fn } = quoted.address;
  const inside = quoted.slice(fn.i32(1), quoted.length.sub(2).max(0));
  const result = fn.variable(inside.pack());
  fn.when(nextSpecial(inside.address, inside.end).ltU(inside.end), () => {
    const target = allocate(quoted.length);
    result.set(new Text(target, fn.callHost(writeUnescaped, quoted.address, quoted.length, target)).pack());
  });
  return Text.unpack(result.get());
}

/** A value without the blanks between its tokens. */
export function minified(value: Text, allocate: (bytes: I32) => I32): Text {
  const { fn } = value.address;
  const result = fn.variable(value.pack());
  fn.when(isOpener(kindOf(value)), () => {
    const target = allocate(value.length);
    const [at, to] = [fn.variable(value.address), fn.variable(target)];
    fn.loop((exit) => {
      const start = skipBlanks(at.get(), value.end);
      exit.jumpIf(start.geU(value.end));
      at.set(
        fn.choose(
          start.load("u8").eq(QUOTE),
          () => skipString(start, value.end).minU(value.end),
          () => start.add(1),
        ),
      );
      to.set(new Text(start, at.get().sub(start)).copyTo(to.get()).end);
    });
    result.set(new Text(target, to.get().sub(target)).pack());
  });
  return Text.unpack(result.get());
}
