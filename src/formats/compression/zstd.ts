import * as zlib from "node:zlib";
import { decompress } from "fzstd";

type NativeZstd = { zstdDecompressSync?(input: Uint8Array, options: { maxOutputLength: number }): Buffer };

/** Node has zstd from version 22 on. */
export function expandZstd(input: Uint8Array, length: number): Uint8Array {
  return (
    (zlib as NativeZstd).zstdDecompressSync?.(input, { maxOutputLength: length }) ??
    decompress(input, new Uint8Array(length))
  );
}
