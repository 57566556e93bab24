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
  /** The server has nothing to do until the client sends more. */
  isListening = false;

  constructor(readonly socket: Socket) {
    this.frames = new FrameReader(socket.iterator({ destroyOnReturn: false }));
  }

  get isFull(): boolean {
    return this.out.length >= PACKET_BYTES;
  }

  /** Undefined once the client has left. */
  async receive(limitOf: (type: string) => number): Promise<Frame | undefined> {
    this.isListening = true;
    try {
      return await this.frames.frame(limitOf);
    } finally {
      this.isListening = false;
    }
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
