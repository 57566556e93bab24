/** Compression of whole files and streams. */
import { pipeline, type Transform } from "node:stream";
import * as zlib from "node:zlib";
import { fail, GlasshouseError } from "../../common/errors.js";
import { compressZstd } from "./zstd.js";
import { loadZstd } from "./zstd-module.js";

type Chunks = AsyncIterable<Uint8Array>;
type Codec = Readonly<{ expand(chunks: Chunks): Chunks; compress(chunks: Chunks): Chunks }>;

const chunkSize = 2 ** 20;
const BROTLI_QUALITY = 4;
/** A few bytes can stand for a great many, so the decoder gets little at a time. */
const ZSTD_STEP = 4096;

/** An error reaches whoever reads the result, so the callback has nothing to do. */
const through = (transform: () => Transform) => (chunks: Chunks) => pipeline(chunks, transform(), () => {});

async function* expandZstdStream(chunks: Chunks): Chunks {
  const { Decompress } = await import("fzstd");
  const expanded: Uint8Array[] = [];
  const decoder = new Decompress((chunk) => void expanded.push(chunk));
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += ZSTD_STEP) {
      decoder.push(chunk.subarray(at, at + ZSTD_STEP));
      yield* expanded.splice(0);
    }
  }
  decoder.push(new Uint8Array(0), true);
  yield* expanded;
}

/** A frame for each megabyte. */
async function* compressZstdStream(chunks: Chunks): Chunks {
  await loadZstd();
  const held: Uint8Array[] = [];
  let heldBytes = 0;
  for await (const chunk of chunks) {
    held.push(chunk);
    heldBytes += chunk.length;
    if (heldBytes < chunkSize) continue;
    heldBytes = 0;
    yield compressZstd(Buffer.concat(held.splice(0)));
  }
  yield compressZstd(Buffer.concat(held));
}

const CODECS = {
  gzip: {
    expand: through(() => zlib.createGunzip({ chunkSize })),
    compress: through(() => zlib.createGzip({ level: 3 })),
  },
  deflate: { expand: through(() => zlib.createInflate({ chunkSize })), compress: through(zlib.createDeflate) },
  br: {
    expand: through(() => zlib.createBrotliDecompress({ chunkSize })),
    compress: through(() =>
      zlib.createBrotliCompress({ params: { [zlib.constants.BROTLI_PARAM_QUALITY]: BROTLI_QUALITY } }),
    ),
  },
  zstd: { expand: expandZstdStream, compress: compressZstdStream },
} satisfies Record<string, Codec>;

export type Compression = keyof typeof CODECS;

const NAMES = new Map<string, Compression>(
  Object.entries({
    gzip: "gzip",
    gz: "gzip",
    deflate: "deflate",
    br: "br",
    brotli: "br",
    zstd: "zstd",
    zst: "zstd",
  } as const),
);
const UNSUPPORTED = ["bz2", "xz", "lz4", "zip", "7z", "xlsx"];

/** The compression that is named, or else that of a path's extension; and the path without that extension. */
export function compressionOf(path: string, named = "auto"): { compression?: Compression; innerPath: string } {
  const extension = /\.(\w+)$/.exec(path)?.[1].toLowerCase() ?? "";
  const innerPath = NAMES.has(extension) ? path.slice(0, -extension.length - 1) : path;
  const name = named === "auto" ? extension : named.toLowerCase();
  if (NAMES.has(name) || name === "none" || (named === "auto" && !UNSUPPORTED.includes(name))) {
    return { compression: NAMES.get(name), innerPath };
  }
  return fail("NOT_IMPLEMENTED", `${path}: ${name} is not supported`, {
    hint: "unpack it, or use gzip, zstd, br or deflate",
  });
}

export const compressed = (chunks: Chunks, compression: Compression): Chunks => CODECS[compression].compress(chunks);

/** `name` is what errors call the stream. */
export async function* expanded(chunks: Chunks, compression: Compression, name: string): Chunks {
  try {
    yield* CODECS[compression].expand(chunks);
  } catch (cause) {
    if (cause instanceof GlasshouseError) throw cause;
    fail("CANNOT_DECOMPRESS", `Cannot unpack ${name} as ${compression}: ${(cause as Error).message}`, { cause });
  }
}
