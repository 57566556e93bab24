/** Kernel code that finds where JSON values and SQL literals end. */
import { defineRoutine } from "../../../kernels/builder.js";
import { lookupTable } from "../../../kernels/lookup-table.js";
import type { I32 } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import { BACKSLASH, LINE_FEED, QUOTE } from "./separators.js";

export const [OPEN, CLOSE, APOSTROPHE] = Buffer.from("{}'");

/** Kinds of byte. The text is followed by a line feed and a zero, at which every loop stops. */
export const [BLANK, BETWEEN_OBJECTS, STARTS_SCALAR, BETWEEN_LISTS] = [1, 2, 4, 8];
const kinds = lookupTable(() => {
  const members = {
    [BLANK]: " \t\r\n",
    [BETWEEN_LISTS]: " \t\r\n,;",
    [BETWEEN_OBJECTS]: " \t\r\n,[]",
    [STARTS_SCALAR]: "-0123456789tfnNIi",
  };
  const table = new Uint8Array(256);
  for (const [kind, bytes] of Object.entries(members))
    for (const byte of Buffer.from(bytes)) table[byte] |= Number(kind);
  return table;
});
export const isKind = (at: I32, kind: number): I32 => at.load("u8").add(kinds()).load("u8").and(kind);

export function skip(from: I32, kind: number): I32 {
  const at = from.fn.variable(from);
  from.fn.while(
    () => isKind(at.get(), kind),
    () => at.set(at.get().add(1)),
  );
  return at.get();
}

/** The first of `bytes`, or of the bytes up to `limit`, from `from` on. */
export function findStop(from: I32, bytes: string, limit: number): I32 {
  const { fn } = from;
  const splat = (byte: number) => fn.splat("i8x16", fn.i32(byte));
  const at = fn.variable(from);
  fn.loop((exit) => {
    const strip = at.get().loadSimd("i8x16");
    const found = [...bytes].reduce(
      (all, byte) => all.or(strip.eq(splat(ascii(byte)))),
      strip.lanewise("le_u", splat(limit)),
    );
    const skipped = found
      .bitmask()
      .or(2 ** 16)
      .trailingZeros();
    at.set(at.get().add(skipped));
    exit.jumpIf(skipped.ltU(16));
  });
  return at.get();
}

/** The quote that closes the string at `open`, or the line feed that cuts it short. */
export function stringEnd(open: I32, onEscape: () => void = () => {}): I32 {
  const { fn } = open;
  const at = fn.variable(open);
  fn.loop((exit) => {
    at.set(findStop(at.get().add(1), '"\\', LINE_FEED));
    const byte = at.get().load("u8");
    exit.jumpIf(byte.eq(QUOTE).or(byte.eq(LINE_FEED)));
    at.set(at.get().add(byte.eq(BACKSLASH).and(at.get().load("u8", 1).ne(LINE_FEED))));
    onEscape();
  });
  return at.get();
}

/** Where the array or object that opens at an address ends, and whether it does. */
export const skipNested = defineRoutine(["i32"], ["i32", "i32"], (fn, open) => {
  const [at, depth] = [fn.variable(open), fn.variable(fn.i32(0))];
  fn.loop((exit) => {
    const stop = findStop(at.get(), '"[]{}', 0);
    const byte = stop.load("u8");
    const last = fn.choose(
      byte.eq(QUOTE),
      () => stringEnd(stop),
      () => stop,
    );
    fn.when(last.load("u8").leU(LINE_FEED), () => fn.return(last, fn.i32(0)));
    depth.set(depth.get().add(byte.or(0x20).eq(OPEN)).sub(byte.or(0x20).eq(CLOSE)));
    at.set(last.add(1));
    exit.jumpIf(depth.get().isZero());
  });
  return [at.get(), fn.i32(1)];
});

/** The first comma or closing bracket of SQL that is in no string and no bracket, or an address at or past the end. */
export const skipSql = defineRoutine(["i32", "i32"], ["i32"], (fn, start, end) => {
  const [at, depth, inString] = [fn.variable(start), fn.variable(fn.i32(0)), fn.variable(fn.i32(0))];
  fn.loop((exit) => {
    const stop = fn.choose(
      inString.get(),
      () => findStop(at.get(), "'\\", 0),
      () => findStop(at.get(), "',()[]{}", 0),
    );
    const byte = stop.load("u8");
    const isAny = (bytes: string): I32 => [...bytes].map((one) => byte.eq(ascii(one))).reduce((a, b) => a.or(b));
    const closes = isAny(")]}");
    fn.when(
      stop.geU(end).or(
        depth
          .get()
          .isZero()
          .and(closes.or(isAny(","))),
      ),
      () => fn.return(stop),
    );
    depth.set(depth.get().add(isAny("([{")).sub(closes));
    inString.set(inString.get().xor(byte.eq(APOSTROPHE)));
    at.set(stop.add(1).add(byte.eq(BACKSLASH)));
    exit.jumpIf(at.get().geU(end));
  });
  return [end];
});
