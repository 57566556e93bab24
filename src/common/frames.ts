import { fail } from "./errors.js";

/** A message as PostgreSQL frames them: a letter, a length that counts its own four bytes, and a body. */
export type Frame = Readonly<{ type: string; body: Buffer }>;

const FRAME_HEAD_BYTES = 5;

export function frameOf(type: string, body: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(FRAME_HEAD_BYTES + body.length);
  frame[0] = type.charCodeAt(0);
  frame.writeUInt32BE(body.length + 4, 1);
  frame.set(body, FRAME_HEAD_BYTES);
  return frame;
}

/** Reads a stream by lengths, and no further ahead than it is asked to. */
export class FrameReader {
  private held: Buffer = Buffer.alloc(0);
  private readonly chunks: AsyncIterator<Buffer>;

  constructor(stream: AsyncIterable<Buffer>) {
    this.chunks = stream[Symbol.asyncIterator]();
  }

  get heldBytes(): number {
    return this.held.length;
  }

  /** Undefined if the stream ends first. */
  async take(length: number): Promise<Buffer | undefined> {
    if (this.held.length < length && !(await this.fill(length))) return undefined;
    const bytes = this.held.subarray(0, length);
    this.held = this.held.subarray(length);
    return bytes;
  }

  /** Undefined if the stream ends first. A body that is longer than `limitOf` its type is refused unread. */
  async frame(limitOf: (type: string) => number): Promise<Frame | undefined> {
    if (this.held.length < FRAME_HEAD_BYTES && !(await this.fill(FRAME_HEAD_BYTES))) return undefined;
    const type = String.fromCharCode(this.held[0]);
    const length = this.held.readUInt32BE(1) - 4;
    if (length < 0) fail("UNKNOWN_PACKET_FROM_CLIENT", "A message has an impossible length");
    if (length > limitOf(type)) {
      fail("QUERY_IS_TOO_LARGE", `A message of ${length} bytes is over the limit of ${limitOf(type)}`);
    }
    const end = FRAME_HEAD_BYTES + length;
    if (this.held.length < end && !(await this.fill(end))) return undefined;
    const body = this.held.subarray(FRAME_HEAD_BYTES, end);
    this.held = this.held.subarray(end);
    return { type, body };
  }

  /** Leaves the stream to another reader. */
  async release(): Promise<void> {
    await this.chunks.return?.();
  }

  private async fill(length: number): Promise<boolean> {
    const pieces = this.held.length > 0 ? [this.held] : [];
    for (let total = this.held.length; total < length; ) {
      const { done, value } = await this.chunks.next();
      if (done) return false;
      pieces.push(value);
      total += value.length;
    }
    this.held = pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
    return true;
  }
}
