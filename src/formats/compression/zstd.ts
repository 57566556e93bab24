import { fail, present } from "../../common/errors.js";

/** Zstandard, which Node 20 lacks. Its WebAssembly is compiled on the caller's thread, and workers are handed the result. */
type Library = {
  instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
  init(): void;
  HEAPU8: Uint8Array;
  _malloc(bytes: number): number;
  _free(address: number): void;
  _ZSTD_compressBound(bytes: number): number;
  _ZSTD_compress(to: number, room: number, from: number, bytes: number, level: number): number;
  _ZSTD_decompress(to: number, room: number, from: number, bytes: number): number;
};

const LEVEL = 3;

let library: Library | undefined;

/** Once on each thread, before the other two. */
export function startZstd(module: WebAssembly.Module): void {
  if (library) return;
  const loaded: Library = require("glasshouse:zstd-loader").Module;
  loaded.instantiateWasm = (imports, receive) => receive(new WebAssembly.Instance(module, imports));
  loaded.init();
  library = loaded;
}

/** `run` gives the length of its output, or an error's code, which is negative. */
function transform<T>(
  input: Uint8Array,
  room: number,
  run: (zstd: Library, to: number, from: number) => number,
  use: (output: Uint8Array) => T,
): T | undefined {
  const zstd = present(library, "zstd library");
  const from = input.length + room < 2 ** 31 ? zstd._malloc(input.length + room + 1) : 0;
  if (!from) return undefined;
  try {
    const to = from + input.length;
    zstd.HEAPU8.set(input, from);
    const length = run(zstd, to, from);
    return length < 0 ? undefined : use(zstd.HEAPU8.subarray(to, to + length));
  } finally {
    zstd._free(from);
  }
}

/** Tells whether the input was sound and filled the output exactly. */
export function expandZstd(input: Uint8Array, output: Uint8Array): boolean {
  const fill = (expanded: Uint8Array): boolean => {
    output.set(expanded);
    return expanded.length === output.length;
  };
  const { length } = output;
  return (
    transform(input, length, (zstd, to, from) => zstd._ZSTD_decompress(to, length, from, input.length), fill) ?? false
  );
}

/** One frame. */
export function compressZstd(input: Uint8Array): Buffer {
  const room = present(library, "zstd library")._ZSTD_compressBound(input.length);
  const run = (zstd: Library, to: number, from: number): number =>
    zstd._ZSTD_compress(to, room, from, input.length, LEVEL);
  return (
    transform(input, room, run, (output) => Buffer.from(output)) ??
    fail("CANNOT_COMPRESS", "Too much to compress at once")
  );
}
