import type { Address } from "../columns/arena.js";
import { escapeText } from "../types/escapes.js";
import { lookupTable } from "./lookup-table.js";
import type { I32 } from "./numbers.js";
import type { Text } from "./text.js";

/** A way to keep a string's own characters from being read as a format's. It replaces single ASCII characters only. */
export type Escaping = Readonly<{
  name: string;
  escape(text: string): string;
  /** What it may replace, besides control characters. */
  marks: string;
  /** For each byte, what is written for it and, in the eighth place, how long that is. */
  table(): Address;
}>;

const LONGEST_ESCAPE = 7;

function defineEscaping(name: string, marks: string, replace: (text: string) => string): Escaping {
  const table = lookupTable(() => {
    const entries = Buffer.alloc(256 * 8);
    for (let byte = 0; byte < 256; byte++) {
      entries[8 * byte + LONGEST_ESCAPE] = entries.write(replace(String.fromCharCode(byte)), 8 * byte, "latin1");
    }
    return entries;
  });
  return { name, escape: replace, marks, table };
}

export const escapings = {
  backslash: defineEscaping("backslash", "\\'", escapeText),
  csv: defineEscaping("csv", '"', (text) => text.replaceAll('"', '""')),
  json: defineEscaping("json", '"\\', (text) => JSON.stringify(text).slice(1, -1)),
  jsonAndSlashes: defineEscaping("slashes", '"\\/', (text) => JSON.stringify(text).slice(1, -1).replaceAll("/", "\\/")),
  doubledQuotes: defineEscaping("doubled", "\\'", (text) => text.split("'").map(escapeText).join("''")),
  markdown: defineEscaping("markdown", "\\`*_[]<>|&~", (text) =>
    text.replace(/[\\`*_[\]<>|&~]/g, "\\$&").replace(/[\n\r]/g, (end) => (end === "\n" ? "<br>" : "")),
  ),
} as const;

/** At least the bytes that escaping adds; 0 if it changes nothing. */
export function emitEscapeGrowth({ address, length }: Text, { marks }: Escaping): I32 {
  const { fn } = address;
  const count = fn.variable(fn.i32(0));
  const countStrip = (at: I32): void => {
    const bytes = address.add(at).loadSimd("i8x16");
    const controls = bytes.lanewise("lt_u", fn.splat("i8x16", fn.i32(0x20)));
    const found = [...marks].reduce(
      (all, mark) => all.or(bytes.eq(fn.splat("i8x16", fn.i32(mark.charCodeAt(0))))),
      controls,
    );
    const inText = fn.i32(1).shl(length.sub(at).minU(16)).sub(1);
    count.set(count.get().add(found.bitmask().and(inText).countOnes()));
  };
  fn.forRange(0, length, countStrip, 16);
  return count.get().mul(LONGEST_ESCAPE - 1);
}

/** Gives the end of what it wrote. */
export function emitEscape(text: Text, escaping: Escaping, to: I32): I32 {
  const end = to.fn.variable(to);
  to.fn.forRange(text.address, text.end, (at) => {
    const entry = at.load("u8").shl(3).add(escaping.table()).load("i64");
    end.get().store("i64", entry);
    end.set(end.get().add(entry.shrU(56).toI32()));
  });
  return end.get();
}
