import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createReadStream, createWriteStream, type WriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Transform, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import type { Zlib } from "node:zlib";
import type { GlasshouseError } from "../../common/errors.js";
import { LazyTimer } from "../../common/lazy-timer.js";
import { codings } from "./body.js";
import { exceptionHeaders, exceptionText, exceptionTrailer, statusOf } from "./errors.js";

/** A result is held back up to this size and time, so that most errors can still be given a status. */
const HELD_BYTES = 2 ** 20;
const HELD_MS = 1000;
/** Node's client drops what it has not yet read of a broken response, so it is given time to find the error. */
const TRAILER_MS = 300;

export type ReplyOptions = Readonly<{ coding?: string; waitsForEnd?: boolean }>;

/** Node sends a response's headers all at once. Progress goes out as it happens, so that response is written by hand. */
function chunkedBody(socket: Socket): Writable {
  return new Writable({
    write: (chunk: Buffer, _, done) =>
      socket.write(Buffer.concat([Buffer.from(`${chunk.length.toString(16)}\r\n`), chunk, Buffer.from("\r\n")]), () =>
        done(),
      ),
    final: (done) => socket.end("0\r\n\r\n", done),
  });
}

/** The answer to one query, in bounded memory however slowly the client reads. */
export class Reply {
  readonly headers: Record<string, string> = { "X-Content-Type-Options": "nosniff" };
  /** Gives the last headers, at the moment when they are sent. */
  summarize: () => Record<string, string> = () => ({});
  /** Marks an error that comes after the headers. */
  private tag = "";
  private held: Buffer[] = [];
  private heldBytes = 0;
  private timer: LazyTimer | undefined;
  private spool: WriteStream | undefined;
  private rawSocket: Socket | undefined;
  private wire: Writable | undefined;
  private compressor: (Transform & Zlib) | undefined;

  constructor(
    private readonly response: ServerResponse,
    public options: ReplyOptions = {},
  ) {}

  /** Sends one header ahead of the others, which makes the status 200. */
  sendEarly(name: string, value: string): void {
    const { socket } = this.response;
    if (this.wire || !socket?.writable || socket.writableNeedDrain) return;
    if (!this.rawSocket) socket.write("HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n");
    this.rawSocket = socket;
    socket.write(`${name}: ${value}\r\n`);
  }

  get isBackedUp(): boolean {
    return (this.spool ?? this.compressor ?? this.wire)?.writableNeedDrain ?? false;
  }

  /** For a few bytes, which go in however slow the client is. */
  add(chunk: Buffer): void {
    const out = this.spool ?? this.compressor ?? this.wire;
    if (out?.errored) throw out.errored;
    if (out) return void out.write(chunk);
    this.held.push(chunk);
    this.heldBytes += chunk.length;
    if (this.heldBytes > HELD_BYTES) this.options.waitsForEnd ? this.startSpool() : this.flush();
    else if (!this.options.waitsForEnd) this.timer ??= new LazyTimer(performance.now() + HELD_MS, () => this.flush());
  }

  /** While its promise is pending, nothing more may be written. `waiter.signal` ends the wait. */
  write(chunk: Buffer, waiter: Readonly<{ signal: AbortSignal }>): Promise<void> | undefined {
    this.add(chunk);
    return this.isBackedUp ? drained(this.spool ?? this.out(), waiter.signal) : undefined;
  }

  /** Sends the headers and all that is held. */
  flush(): void {
    const out = this.out();
    for (const chunk of this.held.splice(0)) out.write(chunk);
    this.compressor?.flush();
  }

  async end(waiter: Readonly<{ signal: AbortSignal }>): Promise<void> {
    const { spool, held, response } = this;
    if (spool) {
      await finished(spool.end());
      const out = this.out();
      for await (const chunk of createReadStream(spool.path)) if (!out.write(chunk)) await drained(out, waiter.signal);
      await this.dropSpool();
    } else if (!this.wire && !this.rawSocket && !this.options.coding) {
      this.timer?.cancel();
      this.headers["Content-Length"] = String(this.heldBytes);
      response
        .writeHead(200, Object.assign(this.headers, this.summarize()))
        .end(held.length === 1 ? held[0] : Buffer.concat(held));
      return;
    }
    this.flush();
    this.out().end();
  }

  async fail(error: GlasshouseError): Promise<void> {
    this.timer?.cancel();
    const { wire, response } = this;
    if (wire) this.breakOff(wire, exceptionTrailer(error, this.tag));
    else {
      const headers = Object.assign(this.headers, this.summarize(), exceptionHeaders(error));
      if (this.rawSocket) this.openRaw(this.rawSocket, headers).end(exceptionText(error));
      else response.writeHead(statusOf(error.codeName), headers).end(exceptionText(error));
    }
    await this.dropSpool();
  }

  /** Without its last chunk, the response is seen to be broken even by a client that does not look for the trailer. */
  private breakOff(wire: Writable, trailer: string): void {
    const { socket } = this.response;
    const hangUp = (last: string | Buffer): void =>
      void wire.write(last, () => setTimeout(() => socket?.end(), TRAILER_MS));
    if (this.compressor) buffer(this.compressor.unpipe(wire).end(trailer)).then(hangUp, () => socket?.destroy());
    else hangUp(trailer);
  }

  private out(): Writable {
    if (!this.wire) {
      this.timer?.cancel();
      const { coding } = this.options;
      this.tag = randomUUID().replaceAll("-", "").slice(-16);
      const headers = Object.assign(this.headers, this.summarize(), { "X-ClickHouse-Exception-Tag": this.tag });
      if (coding) this.headers["Content-Encoding"] = coding;
      this.wire = this.rawSocket ? this.openRaw(this.rawSocket, headers) : this.response.writeHead(200, headers);
      if (!this.rawSocket) this.response.flushHeaders();
      this.compressor = codings.get(coding ?? "")?.compress();
      this.compressor?.pipe(this.wire);
    }
    return this.compressor ?? this.wire;
  }

  private openRaw(socket: Socket, headers: Readonly<Record<string, string>>): Writable {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.write(`${lines.join("")}\r\n`);
    return chunkedBody(socket).on("error", () => socket.destroy());
  }

  private startSpool(): void {
    const path = join(tmpdir(), `glasshouse-result-${randomUUID()}`);
    // An error is found by the next write, or at the end.
    this.spool = createWriteStream(path, { flags: "wx", mode: 0o600 }).on("error", () => undefined);
    for (const chunk of this.held.splice(0)) this.spool.write(chunk);
  }

  private async dropSpool(): Promise<void> {
    const { spool } = this;
    if (!spool) return;
    await finished(spool.destroy()).catch(() => undefined);
    await rm(spool.path, { force: true });
  }
}

async function drained(stream: Writable, signal: AbortSignal): Promise<void> {
  try {
    await once(stream, "drain", { signal });
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  }
}
