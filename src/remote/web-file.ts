import { unescape as percentDecode } from "node:querystring";
import { fail, GlasshouseError } from "../common/errors.js";
import type { RangeReader } from "../formats/input/ranges.js";

const PARTIAL_CONTENT = 206;

/** Gives the headers that prove who asks for an address. */
export type Signer = (address: URL) => Record<string, string>;

/** A file behind an HTTP address. */
export class WebFile {
  /** The address without its login and its query, either of which may be a secret. */
  readonly name: string;
  readonly hasLogin: boolean;
  readonly #address: string;
  readonly #headers: Record<string, string> = { "accept-encoding": "identity" };

  constructor(
    address: string,
    private readonly signal: AbortSignal,
    private readonly sign?: Signer,
  ) {
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol))
      fail("BAD_ARGUMENTS", "The address of a file starts with http:// or https://");
    this.name = url.origin + url.pathname;
    this.#address = this.name + url.search;
    this.hasLogin = url.username !== "" || url.password !== "";
    const login = percentDecode(`${url.username}:${url.password}`);
    if (this.hasLogin) this.#headers.authorization = `Basic ${Buffer.from(login).toString("base64")}`;
  }

  async *stream(): AsyncIterable<Uint8Array> {
    const { body } = await this.get({}, this.signal);
    try {
      if (body) yield* body;
    } catch (error) {
      this.failWith(error);
    }
  }

  /** Undefined if the server sends only whole files. */
  async ranges(): Promise<RangeReader | undefined> {
    const probe = await this.get({ range: "bytes=0-0" }, this.signal);
    await probe.body?.cancel();
    const sizeOf = ({ headers }: Response): number => Number(headers.get("content-range")?.split("/")[1]);
    const versionOf = (response: Response): string =>
      [sizeOf(response), response.headers.get("etag"), response.headers.get("last-modified")].join();
    const size = sizeOf(probe);
    if (probe.status !== PARTIAL_CONTENT || !Number.isSafeInteger(size)) return undefined;
    const read: RangeReader["read"] = async (offset, length, signal) => {
      const range = `bytes=${offset}-${offset + length - 1}`;
      const response = await this.get({ range }, AbortSignal.any([signal, this.signal]));
      const bytes = new Uint8Array(await response.arrayBuffer().catch((error) => this.failWith(error)));
      if (versionOf(response) === versionOf(probe) && bytes.length === length) return bytes;
      return fail("RECEIVED_ERROR_FROM_REMOTE_IO_SERVER", `${this.name} changed while it was being read`);
    };
    return { size, read };
  }

  private async get(headers: Record<string, string>, signal: AbortSignal): Promise<Response> {
    const signature = this.sign?.(new URL(this.#address));
    // A signature holds for one address, and its token is not for another to see.
    const redirect = signature ? "manual" : "follow";
    const request = { headers: { ...this.#headers, ...headers, ...signature }, redirect, signal } as const;
    const response = await fetch(this.#address, request).catch((error) => this.failWith(error));
    if (response.ok) return response;
    await response.body?.cancel();
    return fail("RECEIVED_ERROR_FROM_REMOTE_IO_SERVER", `${this.name} answered with status ${response.status}`);
  }

  private failWith(error: unknown): never {
    if (error instanceof GlasshouseError) throw error;
    const { message, cause } = error as Error & { cause?: Error };
    return fail("NETWORK_ERROR", `Cannot read ${this.name}: ${cause?.message || message}`);
  }
}
