import type { IncomingMessage } from "node:http";
import type { Readable, Transform } from "node:stream";
import * as zlib from "node:zlib";
import { fail, GlasshouseError } from "../../common/errors.js";

type Coding = Readonly<{ compress(): Transform & zlib.Zlib; expand(): Transform }>;

/** Node has zstd from version 22 on. */
const { createZstdCompress, createZstdDecompress } = zlib as Partial<
  Record<"createZstdCompress" | "createZstdDecompress", Coding["compress"]>
>;

/** The content codings, in the order in which a result prefers them. Speed counts for more than size. */
export const codings = new Map<string, Coding>([
  ...(createZstdCompress && createZstdDecompress
    ? [["zstd", { compress: createZstdCompress, expand: createZstdDecompress }] as const]
    : []),
  ["gzip", { compress: () => zlib.createGzip({ level: 1 }), expand: zlib.createGunzip }],
  [
    "br",
    {
      compress: () => zlib.createBrotliCompress({ params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 1 } }),
      expand: zlib.createBrotliDecompress,
    },
  ],
  ["deflate", { compress: () => zlib.createDeflate({ level: 1 }), expand: zlib.createInflate }],
]);

export function acceptedCoding({ headers }: IncomingMessage): string | undefined {
  const offers = String(headers["accept-encoding"]).toLowerCase().split(",");
  const accepted = offers
    .filter((offer) => !/;\s*q=0(\.0*)?\s*$/.test(offer))
    .map((offer) => offer.split(";")[0].trim());
  return [...codings.keys()].find((name) => accepted.includes(name));
}

/** A request's body, without its content coding. */
export class Body {
  private readonly stream: Readable;

  constructor(private readonly request: IncomingMessage) {
    const name = request.headers["content-encoding"]?.toLowerCase() || "identity";
    if (name === "identity") {
      this.stream = request;
      return;
    }
    const hint = `use one of ${[...codings.keys()].join(", ")}`;
    const coding =
      codings.get(name) ?? fail("UNKNOWN_COMPRESSION_METHOD", `Unknown Content-Encoding ${name}`, { hint });
    // Whoever reads the stream later still finds its error.
    this.stream = request.pipe(coding.expand()).on("error", () => undefined);
    request.once("error", (error) => this.stream.destroy(error));
  }

  /** All of it, or else a little more than `limit` bytes. */
  head(limit: number): Promise<Buffer> {
    const { stream } = this;
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let length = 0;
      const finish = (): void => {
        stream.off("data", add).off("end", finish);
        resolve(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
      };
      const add = (chunk: Buffer): void => {
        chunks.push(chunk);
        length += chunk.length;
        if (length <= limit) return;
        stream.pause();
        finish();
      };
      stream
        .on("data", add)
        .on("end", finish)
        .on("error", (error) => reject(this.explain(error)));
      if (stream.errored) reject(this.explain(stream.errored));
    });
  }

  /** What `head` has not taken, after `first`. */
  async *rest(first?: Buffer): AsyncGenerator<Buffer, void> {
    if (first?.length) yield first;
    try {
      if (!this.stream.readableEnded) yield* this.stream.iterator({ destroyOnReturn: false });
    } catch (error) {
      throw this.explain(error as Error);
    }
  }

  private explain(cause: Error): GlasshouseError {
    return this.request.errored
      ? new GlasshouseError("CANNOT_READ_ALL_DATA", "The client left before it had sent the whole request", { cause })
      : new GlasshouseError("CANNOT_DECOMPRESS", `Cannot decompress the request: ${cause.message}`, { cause });
  }
}

/** Drops what is left of a request, so that a client that sends it all before it reads gets its answer. */
export function discardBody(request: IncomingMessage): void {
  if (!request.readableEnded) request.unpipe().removeAllListeners("readable").resume();
}
