import { isUtf8 } from "node:buffer";
import { escapedCharacter, escapeName, escapeText } from "../types/escapes.js";

/** `bytes` is present when they are not UTF-8, and `text` is then only a likeness. */
export type DecodedString = Readonly<{ text: string; bytes?: Uint8Array }>;

export function decodeBytes(bytes: Buffer): DecodedString {
  return isUtf8(bytes) ? { text: bytes.toString() } : { text: bytes.toString(), bytes: new Uint8Array(bytes) };
}

/** Resolves backslash escapes and doubled quotes. `\uXXXX` is an escape only in the standard's `E'...'`. */
export function decodeEscapes(body: string, quote: string, unicode: boolean): DecodedString {
  const pieces: Buffer[] = [];
  let text = "";
  for (let i = 0; i < body.length; i++) {
    const char = body[i];
    if (char !== "\\") {
      text += char;
      if (char === quote) i++;
      continue;
    }
    const escaped = body[++i];
    if (escaped === "x" && /^[\da-f]{2}$/i.test(body.slice(i + 1, i + 3))) {
      pieces.push(Buffer.from(text), Buffer.from(body.slice(i + 1, i + 3), "hex"));
      text = "";
      i += 2;
    } else if (unicode && escaped === "u" && /^[\da-f]{4}$/i.test(body.slice(i + 1, i + 5))) {
      text += String.fromCharCode(Number.parseInt(body.slice(i + 1, i + 5), 16));
      i += 4;
    } else {
      text += escaped === "N" ? "" : (escapedCharacter(escaped) ?? `\\${escaped}`);
    }
  }
  return pieces.length === 0 ? { text } : decodeBytes(Buffer.concat([...pieces, Buffer.from(text)]));
}

/** Quotes text in ClickHouse's way, with backslashes. */
export const quoteWithEscapes = (text: string, quote: "'" | "`" = "'"): string =>
  quote + (quote === "`" ? escapeName(text) : escapeText(text)) + quote;
