/** The fields of PostgreSQL's messages, in version 3.0 of its protocol. */
import { fail } from "../../common/errors.js";
import { decodeText, encodeText } from "../../common/utf8.js";

/** For a message that holds values, not SQL. */
export const LONGEST_MESSAGE = 64 * 2 ** 20;

export const violation = (problem: string): never => fail("UNKNOWN_PACKET_FROM_CLIENT", problem);

export class Fields {
  private at = 0;

  constructor(private readonly body: Buffer) {}

  get isAtEnd(): boolean {
    return this.at === this.body.length;
  }

  bytes(length: number): Buffer {
    if (length < 0 || this.at + length > this.body.length) violation("A message is shorter than its fields");
    this.at += length;
    return this.body.subarray(this.at - length, this.at);
  }

  uint16(): number {
    return this.bytes(2).readUInt16BE();
  }

  int32(): number {
    return this.bytes(4).readInt32BE();
  }

  text(): string {
    const end = this.body.indexOf(0, this.at);
    const text = decodeText(this.bytes(end - this.at));
    this.at++;
    return text;
  }

  /** A length and that many bytes, or NULL. */
  cell(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }

  list<T>(item: () => T): T[] {
    return Array.from({ length: this.uint16() }, item);
  }
}

const FIRST_BYTES = 8192;
/** Up to this length, copying characters one at a time beats a call into Node. */
const SHORT_TEXT = 32;

/** Messages that are yet to be sent. */
export class Outbox {
  length = 0;
  private buffer = Buffer.allocUnsafe(FIRST_BYTES);
  private messageStart = 0;

  /** Gives the place of `bytes` more, in a buffer that may be new. */
  private extend(bytes: number): number {
    const at = this.length;
    this.length += bytes;
    if (this.length > this.buffer.length) {
      const larger = Buffer.allocUnsafe(2 * this.length);
      this.buffer.copy(larger, 0, 0, at);
      this.buffer = larger;
    }
    return at;
  }

  begin(type: string): this {
    this.messageStart = this.length;
    return this.byte(type.charCodeAt(0)).int32(0);
  }

  end(): void {
    this.buffer.writeInt32BE(this.length - this.messageStart - 1, this.messageStart + 1);
    this.messageStart = this.length;
  }

  /** Drops a message that an error has left half written. */
  abandon(): void {
    this.length = this.messageStart;
  }

  byte(value: number): this {
    const at = this.extend(1);
    this.buffer[at] = value;
    return this;
  }

  int16(value: number): this {
    return this.byte(value >> 8).byte(value);
  }

  int32(value: number): this {
    const at = this.extend(4);
    this.buffer.writeInt32BE(value | 0, at);
    return this;
  }

  bytes(bytes: Uint8Array): this {
    const at = this.extend(bytes.length);
    this.buffer.set(bytes, at);
    return this;
  }

  characters(text: string): this {
    if (text.length > SHORT_TEXT) return this.bytes(encodeText(text));
    const at = this.extend(text.length);
    let seen = 0;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      this.buffer[at + i] = code;
      seen |= code;
    }
    if (seen < 0x80) return this;
    this.length = at;
    return this.bytes(encodeText(text));
  }

  /** A NUL inside it would end the field early, and let what follows pass for other fields. */
  text(text: string): this {
    return this.characters(text.replaceAll("\0", "\\0")).byte(0);
  }

  /** A length, and then the value. */
  cell(value: string | Uint8Array | null): void {
    const at = this.extend(4);
    if (typeof value === "string") this.characters(value);
    else if (value) this.bytes(value);
    this.buffer.writeInt32BE(value === null ? -1 : this.length - at - 4, at);
  }

  take(): Buffer {
    const taken = Buffer.from(this.buffer.subarray(0, this.length));
    if (this.buffer.length > 64 * FIRST_BYTES) this.buffer = Buffer.allocUnsafe(FIRST_BYTES);
    this.length = 0;
    this.messageStart = 0;
    return taken;
  }
}
