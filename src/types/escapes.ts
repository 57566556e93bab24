import { decodeText, encodeText } from "../common/utf8.js";

/** Backslash escapes, as in TabSeparated and in quoted strings. */

const LETTERS: Readonly<Record<string, string>> = { "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\0": "0" };

const escaped = (character: string): string => `\\${LETTERS[character] ?? character}`;

export const escapeText = (text: string): string => text.replace(/[\b\f\n\r\t\0\\']/g, escaped);

/** The same, between backticks. */
export const escapeName = (text: string): string => text.replace(/[\b\f\n\r\t\0\\`]/g, escaped);

const CONTROL_ESCAPES: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  e: "\x1b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
  0: "\0",
};

/** What a backslash and `character` stand for. Before an ordinary character the backslash stays, as in `C:\Users`. */
export function escapedCharacter(character: string): string | undefined {
  return CONTROL_ESCAPES[character] ?? ("\\'\"`/=".includes(character) || character < " " ? character : undefined);
}

export function unescapeQuoted(body: string, quote: string): string {
  const resolve = (whole: string, hex?: string, unit?: string, character?: string): string => {
    if (hex) return decodeText(Buffer.from(hex, "hex"));
    if (unit) return String.fromCharCode(Number.parseInt(unit, 16));
    if (character) return escapedCharacter(character) ?? whole;
    return whole[0] === quote ? quote : whole;
  };
  return decodeText(encodeText(body.replace(/\\(?:x([\da-f]{2})|u([\da-f]{4})|(.))|''|""/gis, resolve)));
}
