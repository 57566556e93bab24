import { once } from "node:events";
import type { Socket } from "node:net";
import { type Frame, FrameReader } from "../../common/frames.js";
import { Outbox } from "./messages.js";

/** Messages are gathered up to this size before they are sent. */
const PACKET_BYTES = 64 * 1024;

/** Both directions of a client's connection. */
export class Link {
  readonly out = new Outbox();
  readonly frames: FrameReader;
  private awaited: Promise<Frame | undefined> | undefined;

  constructor(readonly socket: Socket) {
    this.frames = new FrameReader(socket.iterator({ destroyOnReturn: false }));
  }

  /** The server has nothing to do until the client sends more. */
  get isListening(): boolean {
    return this.awaited !== undefined;
  }

  get isFull(): boolean {
    return this.out.length >= PACKET_BYTES;
  }

  /** Undefined once the client has left. A reader whose `signal` has fired leaves the message for the next. */
  async receive(limitOf: (type: string) => number, signal?: AbortSignal): Promise<Frame | undefined> {
    this.awaited ??= this.frames.frame(limitOf);
    const frame = await this.awaited;
    signal?.throwIfAborted();
    this.awaited = undefined;
    return frame;
  }

  /** Waits while the client is behind, until `waiter.signal` fires. */
  async flush(waiter: Readonly<{ signal: AbortSignal }>): Promise<void> {
    if (this.out.length === 0 || this.socket.write(this.out.take())) return;
    const { signal } = waiter;
    await once(this.socket, "drain", { signal }).catch((error) =>
      Promise.reject(signal.aborted ? signal.reason : error),
    );
  }
}
