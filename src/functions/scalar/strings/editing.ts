/** Strings with some of their characters changed, and tests of their encoding. */
import { isAscii, isUtf8 } from "node:buffer";
import { vectorOf } from "../../../columns/values.js";
import { fail } from "../../../common/errors.js";
import { encodeText } from "../../../common/utf8.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { types } from "../../../types/data-type.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantText, isStandard, truthType } from "../arguments.js";
import { type Sample, scalar } from "../define.js";
import { withUtf8Twin } from "./basics.js";
import { bindCollationKey } from "./collation.js";
import { CHARACTERS, measureOf, spanning } from "./text.js";

/** A function from one string to another, in plain TypeScript. */
export const rewriting = (names: string, summary: string, sample: Sample, evaluate: (text: string) => string) =>
  scalar(names, summary, sample, { takes: ["string"], gives: types.String, evaluate });

function overlaid(site: CallSite, text: Argument, replacement: Argument, from: Argument, length?: Argument): Argument {
  const { compose } = site;
  const suffix = measureOf(site) === CHARACTERS ? "UTF8" : "";
  const [zero, one] = [compose.literal(0), compose.literal(1)];
  const size = compose.call(`length${suffix}`, text);
  const fromEnd = compose.call("plus", size, from);
  const before = compose.call(
    "greatest",
    compose.call("if", compose.call("less", from, zero), fromEnd, compose.call("minus", from, one)),
    zero,
  );
  const own = compose.call(`length${suffix}`, replacement);
  const dropped = length ? compose.call("if", compose.call("less", length, zero), own, length) : own;
  const rest = compose.call(
    `substring${suffix}`,
    text,
    compose.call("plus", compose.call("plus", before, dropped), one),
  );
  return compose.call("concat", compose.call(`left${suffix}`, text, before), replacement, rest);
}

/** Characters of `from` past the end of `to` are dropped. Of two equal ones the first counts. */
function translation(from: string, to: string): Map<string, string> {
  const targets = [...to];
  return new Map([...from].map((character, i) => [character, targets[i] ?? ""] as const).reverse());
}

const DROPPED = 256;

function bindTranslate(site: CallSite): ScalarBinding {
  const [from, to] = site.args.slice(1).map(({ constant }) => constant);
  if (!isStandard(site) && [...(constantText(site, 2) ?? "")].length > [...(constantText(site, 1) ?? "")].length) {
    fail("BAD_ARGUMENTS", `The third argument of ${site.name} cannot be longer than the second`);
  }
  if (typeof from !== "string" || typeof to !== "string" || !isAscii(encodeText(from + to))) {
    if (measureOf(site) !== CHARACTERS)
      fail("BAD_ARGUMENTS", "Function translate is for ASCII", { hint: "use translateUTF8" });
    const evaluate = (text: string, source: string, target: string): string => {
      const table = translation(source, target);
      return text.replace(/./gsu, (character) => table.get(character) ?? character);
    };
    return { type: types.String, evaluate };
  }
  const prepare: ScalarBinding["prepare"] = (region) => {
    const table = translation(from, to);
    const codeOf = (byte: number): number =>
      (table.get(String.fromCharCode(byte)) ?? String.fromCharCode(byte)).codePointAt(0) ?? DROPPED;
    return vectorOf(
      types.UInt16,
      Array.from({ length: 256 }, (_, byte) => codeOf(byte)),
      region,
    ).data;
  };
  const emit = (scope: EmitScope, [{ text }]: readonly SqlValue[]): Text => {
    const start = scope.allocate(text.length);
    const end = scope.fn.variable(start);
    scope.fn.forRange(text.address, text.end, (at) => {
      const code = scope.prepared.pointer("u16").get(at.load("u8"));
      end.get().store("u8", code);
      end.set(end.get().add(code.ne(DROPPED)));
    });
    return spanning(start, end.get());
  };
  return { type: types.String, costly: true, prepare, emit };
}

const capitalized = (text: string, word: RegExp): string =>
  text.replace(word, (_, first: string, rest: string) => first.toUpperCase() + rest.toLowerCase());

const SOUNDS = "01230120022455012623010202";

function soundex(text: string): string {
  const letters = text.toUpperCase().replace(/[^A-Z]/g, "");
  const codes = letters.replace(/(?<=.)[HW]/g, "").replace(/./g, (letter) => SOUNDS[letter.charCodeAt(0) - 65]);
  return (
    letters &&
    (
      letters[0] +
      codes
        .replace(/(.)\1+/g, "$1")
        .slice(1)
        .replaceAll("0", "")
    )
      .padEnd(4, "0")
      .slice(0, 4)
  );
}

function converted(bytes: Buffer, from: Buffer, to: Buffer): Buffer {
  const charset = (name: Buffer): string => {
    try {
      return new TextDecoder(name.toString()).encoding;
    } catch (cause) {
      return fail("BAD_ARGUMENTS", `Unknown character set '${name}'`, { cause });
    }
  };
  const [text, target] = [new TextDecoder(charset(from)).decode(bytes), charset(to)];
  if (target === "utf-8") return Buffer.from(text);
  if (target.startsWith("utf-16"))
    return target.endsWith("be") ? Buffer.from(text, "utf16le").swap16() : Buffer.from(text, "utf16le");
  const characters = new TextDecoder(target).decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));
  if (characters.length !== 256) fail("NOT_IMPLEMENTED", `Text can be read from ${target}, but not written in it`);
  const SUBSTITUTE = 0x1a;
  return Buffer.from(
    [...text].map((character) => (characters.includes(character) ? characters.indexOf(character) : SUBSTITUTE)),
  );
}

function emitBytes(scope: EmitScope, codes: readonly SqlValue[]): Text {
  const size = scope.fn.i32(codes.length);
  const address = scope.allocate(size);
  for (const [i, { type, float, integer }] of codes.entries()) {
    address.store("u8", type.kind === "Float" ? float.toI32() : integer.toI32(), i);
  }
  return new Text(address, size);
}

function characterOf(code: number): string {
  const isCharacter = code >= 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return isCharacter
    ? String.fromCodePoint(code)
    : fail("BAD_ARGUMENTS", `There is no character with the code ${code}`);
}

function comparedParts(a: Buffer, b: Buffer, first: number, second: number, size: number): number {
  return Buffer.compare(a.subarray(first, first + size), b.subarray(second, second + size));
}

function entropy(bytes: Buffer): number {
  const counts = new Uint32Array(256);
  for (const byte of bytes) counts[byte]++;
  return counts.reduce(
    (sum, count) => (count ? sum - (count / bytes.length) * Math.log2(count / bytes.length) : sum),
    0,
  );
}

/** Numbers in the text are written after their number of digits, so that bytes sort them by value. */
const naturalKey = (text: string): string =>
  text.replace(/\d+/g, (digits) => {
    const number = digits.replace(/^0+(?=\d)/, "");
    return `${"9".repeat(Math.floor(number.length / 9))}${number.length % 9}${number}`;
  });

const extracting = (names: string, summary: string, sample: Sample, pattern: string): ScalarFunction =>
  scalar(names, summary, sample, {
    takes: ["string"],
    expand: ({ compose }, text) => compose.call("extract", text, compose.literal(pattern)),
  });

const wellFormed = (text: string): string =>
  text.isWellFormed()
    ? text
    : fail("CANNOT_NORMALIZE_STRING", "Only UTF-8 has normal forms", { hint: "use toValidUTF8" });

const NORMAL_FORMS = ["NFC", "NFD", "NFKC", "NFKD"];
const foldCase = (text: string): string => text.toUpperCase().toLowerCase().replaceAll("ς", "σ");

export const editingFunctions = (): ScalarFunction[] => [
  ...withUtf8Twin(
    scalar(
      "overlay",
      "Puts a string in place of as many characters, or of `n`, from a position on.",
      ["'größer', 'X', 3, 2", "grXer"],
      {
        takes: ["string", "string", "integer", "integer?"],
        expand: overlaid,
      },
    ),
  ),
  ...withUtf8Twin(
    scalar(
      "translate",
      "Replaces each character of the second string by that at its place in the third.",
      ["'a-b', 'a-', 'A'", "Ab"],
      {
        takes: ["string", "string", "string"],
        bind: bindTranslate,
      },
    ),
  ),
  ...withUtf8Twin(
    scalar("initcap", "Each word with a capital first, and small letters after it.", ["'éCOLE d-day'", "École D-Day"], {
      takes: ["string"],
      bind: (site) => {
        const word = measureOf(site) === CHARACTERS ? /([\p{L}\p{N}])([\p{L}\p{N}]*)/gu : /([a-z\d])([a-z\d]*)/gi;
        return { type: types.String, evaluate: (text: string) => capitalized(text, word) };
      },
    }),
  ),
  scalar("char", "A string of the bytes with these codes.", ["72, 105", "Hi"], {
    takes: ["number", "number*"],
    gives: types.String,
    emit: emitBytes,
  }),
  scalar("chr", "The character with a Unicode code.", ["233", "é"], {
    takes: ["count"],
    gives: types.String,
    evaluate: characterOf,
  }),
  scalar("space", "A string of `n` spaces.", ["'[' || @(2) || ']'", "[  ]"], {
    takes: ["integer"],
    expand: ({ compose }, count) => compose.call("repeat", compose.literal(" "), count),
  }),
  scalar("bit_length", "The bits in a string.", ["'é'", "16"], {
    takes: ["string"],
    expand: ({ compose }, text) => compose.call("multiply", compose.call("octet_length", text), compose.literal(8)),
  }),
  scalar(
    "appendTrailingCharIfAbsent",
    "Adds a character to a text that is not empty and does not end in it.",
    ["'a', '/'", "a/"],
    {
      takes: ["string", "string"],
      expand: ({ compose }, text, end) => {
        const stays = compose.call("or", compose.call("empty", text), compose.call("endsWith", text, end));
        return compose.call("if", stays, text, compose.call("concat", text, end));
      },
    },
  ),
  extracting("firstLine", "The text before the first line break.", ["'a' || char(10) || 'b'", "a"], "^[^\\r\\n]*"),
  extracting(
    "basename",
    "What follows the last slash or backslash.",
    ["'/usr/bin/env'", "env"],
    "(?s)^(?:.*[/\\\\])?(.*)",
  ),
  extracting("toStringCutToZero", "The text before the first zero byte.", ["'a' || char(0) || 'b'", "a"], "^[^\\x00]*"),
  scalar(
    "reverseBySeparator",
    "The parts between separators, or dots, last first.",
    ["'www.example.com'", "com.example.www"],
    {
      takes: ["string", "string?"],
      expand: ({ compose }, text, separator = compose.literal(".")) =>
        compose.call(
          "arrayStringConcat",
          compose.call("arrayReverse", compose.call("splitByString", separator, text)),
          separator,
        ),
    },
  ),
  scalar("isValidUTF8", "Whether a string's bytes are UTF-8.", ["@('é'), @(char(195))", "true\tfalse"], {
    takes: ["string"],
    gives: truthType,
    onBytes: true,
    evaluate: (bytes: Buffer) => Number(isUtf8(bytes)),
  }),
  scalar("isValidASCII isASCII", "Whether a string's bytes are ASCII.", ["'é'", "false"], {
    takes: ["string"],
    gives: truthType,
    onBytes: true,
    evaluate: (bytes: Buffer) => Number(isAscii(bytes)),
  }),
  rewriting(
    "toValidUTF8",
    "Replaces each run of bytes that are not UTF-8 by `\ufffd`.",
    ["char(97, 255, 255)", "a\ufffd"],
    (text) => text.replace(/\p{Surrogate}+/gu, "\ufffd"),
  ),
  ...NORMAL_FORMS.map((form) =>
    rewriting(
      `normalizeUTF8${form}${form === "NFC" ? " nfc_normalize" : ""}`,
      `The text in Unicode's normal form ${form}.`,
      ["strlen(@('é'))", form.endsWith("C") ? "2" : "3"],
      (text) => wellFormed(text).normalize(form),
    ),
  ),
  rewriting("caseFoldUTF8", "The text in a form that is equal for all its cases.", ["'Straße'", "strasse"], (text) =>
    foldCase(text).normalize("NFC"),
  ),
  rewriting("normalizeUTF8NFKCCasefold", "`caseFoldUTF8` of the normal form NFKC.", ["'Ⅳ'", "iv"], (text) =>
    foldCase(wellFormed(text).normalize("NFKC"))
      .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
      .normalize("NFKC"),
  ),
  rewriting(
    "removeDiacriticsUTF8 removeAccentsUTF8 strip_accents unaccent",
    "The text without its accents.",
    ["'café'", "cafe"],
    (text) =>
      text
        .normalize("NFD")
        .replace(/\p{Mn}/gu, "")
        .normalize("NFC"),
  ),
  scalar(
    "collationKey",
    "Bytes that sort as a text does in a locale, for `ORDER BY ... COLLATE`.",
    ["@('ä', 'de') < @('b', 'de')", "true"],
    {
      takes: ["any", "string"],
      bind: bindCollationKey,
    },
  ),
  rewriting("soundex", "The code of how an English name sounds.", ["'Ashcraft'", "A261"], soundex),
  rewriting(
    "naturalSortKey natural_sort_key",
    "A key that sorts the numbers in a text by value.",
    ["@('a9') < @('a10')", "true"],
    naturalKey,
  ),
  rewriting(
    "quote_literal",
    "The text as a string in SQL.",
    ["length(@('it''s'))", "7"],
    (text) => `'${text.replaceAll("'", "''")}'`,
  ),
  scalar("convertCharset", "Converts bytes from one character set to another.", ["char(233), 'latin1', 'utf-8'", "é"], {
    takes: ["string", "string", "string"],
    gives: types.String,
    onBytes: true,
    evaluate: converted,
  }),
  scalar(
    "compareSubstrings",
    "-1, 0 or 1 for the order of `n` bytes at an offset of each string.",
    ["'ab', 'xab', 0, 1, 2", "0"],
    {
      takes: ["string", "string", "count", "count", "count"],
      gives: types.Int8,
      onBytes: true,
      evaluate: comparedParts,
    },
  ),
  scalar("stringBytesUniq", "How many distinct bytes a string has.", ["'hello'", "4"], {
    takes: ["string"],
    gives: types.UInt16,
    onBytes: true,
    evaluate: (bytes: Buffer) => new Set(bytes).size,
  }),
  scalar("stringBytesEntropy", "The entropy of a string's bytes, in bits.", ["'abcd'", "2"], {
    takes: ["string"],
    gives: types.Float64,
    onBytes: true,
    evaluate: entropy,
  }),
];
