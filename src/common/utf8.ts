import { isUtf8 } from "node:buffer";

/**
 * SQL strings are bytes, and need not be valid UTF-8. So that they survive a trip through JavaScript, each stray byte
 * 0xNN becomes the lone surrogate U+DCNN, and turns back into that byte on the way in.
 */
const STRAY_BYTE_BASE = 0xdc00;
const STRAY_BYTE = /([\udc80-\udcff])/u;

function decodeWithStrayBytes(bytes: Buffer): string {
  let text = "";
  for (let at = 0; at < bytes.length; ) {
    const character = bytes.subarray(at, at + Math.max(1, Math.clz32(~bytes[at] << 24)));
    const valid = isUtf8(character);
    text += valid ? character.toString() : String.fromCharCode(STRAY_BYTE_BASE + bytes[at]);
    at += valid ? character.length : 1;
  }
  return text;
}

export function decodeText(bytes: Buffer, start = 0, end = bytes.length): string {
  const text = bytes.toString("utf8", start, end);
  return text.includes("\ufffd") ? decodeWithStrayBytes(bytes.subarray(start, end)) : text;
}

export function encodeText(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const pieces = text.split(STRAY_BYTE);
  return Buffer.concat(
    pieces.map((piece, i) => (i % 2 ? Buffer.of(piece.charCodeAt(0) - STRAY_BYTE_BASE) : Buffer.from(piece))),
  );
}
