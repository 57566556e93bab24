import { startZstd } from "./zstd.js";

let compiled: Promise<WebAssembly.Module> | undefined;

/** Makes Zstandard ready on this thread, and gives what `startZstd` needs on another. */
export async function loadZstd(): Promise<WebAssembly.Module> {
  compiled ??= import("glasshouse:zstd-binary").then(({ default: bytes }) => new WebAssembly.Module(bytes));
  startZstd(await compiled);
  return compiled;
}
