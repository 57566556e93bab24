import { isUtf8 } from "node:buffer";

/** `bytes` is present when they are not UTF-8, and `text` is then only a likeness. */
export type DecodedString = Readonly<{ text: string; bytes?: Uint8Array }>;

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
  N: "",
};

/** Before any other character the backslash stays, so that `'\d'` and `'100\%'` reach a pattern whole. */
const SELF_ESCAPES = "\\'\"`/=";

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
      text += CONTROL_ESCAPES[escaped] ?? (SELF_ESCAPES.includes(escaped) || escaped < " " ? escaped : `\\${escaped}`);
    }
  }
  return pieces.length === 0 ? { text } : decodeBytes(Buffer.concat([...pieces, Buffer.from(text)]));
}

const WRITTEN_ESCAPES: Readonly<Record<string, string>> = {
  "\b": "\\b",
  "\f": "\\f",
  "\n": "\\n",
  "\r": "\\r",
  "\t": "\\t",
  "\0": "\\0",
  "\\": "\\\\",
};

/** Quotes text in ClickHouse's way, with backslashes. */
export function quoteWithEscapes(text: string, quote: "'" | "`" = "'"): string {
  const escaped = text.replace(/[\b\f\n\r\t\0\\'`]/g, (char) =>
    char === quote ? `\\${char}` : (WRITTEN_ESCAPES[char] ?? char),
  );
  return quote + escaped + quote;
}
