import { type Address, arena, bytesAt, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { fail } from "../../../common/errors.js";
import type { Source, SourceReader } from "../source.js";
import type { Tokenizer } from "./syntax.js";

/**
 * A text file cut for lanes. A piece holds the rows that end in its share of the bytes. Whether a line end is inside
 * quotes depends on all that came before, so each piece's start is worked out from the start of the one before it.
 * That is far quicker than parsing, and lanes share what they find; one that is ahead works it out itself, and never waits.
 */
export type TextPieces = Readonly<{
  pieceBytes: number;
  /** Where the first row starts. */
  first: number;
  /** Shared between threads. One more than the offset at which each piece starts, or 0 while it is unknown. */
  starts: BigInt64Array;
}>;

export const LONGEST_ROW = 128 * 2 ** 20;
const MOST_PIECES = 2 ** 20;
const MARGIN = 64;

export function failLongRow(source: Source, line?: number): never {
  const place = line ? `${source.name}, line ${line}` : source.name;
  return fail("INCORRECT_DATA", `${place}: a row is longer than ${LONGEST_ROW / 2 ** 20} MiB`, {
    hint: "is a quote left open?",
  });
}

export function cutIntoPieces(source: Source, first: number, wantedBytes: number): TextPieces {
  const pieceBytes = Math.max(wantedBytes, Math.ceil(source.size / MOST_PIECES), 1);
  const starts = new BigInt64Array(new SharedArrayBuffer(8 * (Math.ceil((source.size - first) / pieceBytes) + 1)));
  starts[0] = BigInt(first + 1);
  return { pieceBytes, first, starts };
}

/** Counts from 1. It reads the file up to there, so it is for errors only. */
export function lineAt(reader: SourceReader, offset: number, newline: number): number {
  const step = 2 ** 20;
  let line = 1;
  for (let done = 0; done < offset; done += step) {
    const bytes = reader.read(done, Math.min(step, offset - done));
    for (let at = bytes.indexOf(newline); at >= 0; at = bytes.indexOf(newline, at + 1)) line++;
  }
  return line;
}

/** Text in the arena, as a Tokenizer wants it. */
export class TextBuffer {
  start: Address = NONE;
  end: Address = NONE;
  /** Of `start`, in the source. */
  offset = 0;
  private capacity = -1;

  constructor(
    private readonly reader: SourceReader,
    private readonly region: Region,
  ) {}

  /** The last line of the source is given a line end if it has none. */
  load(offset: number, wanted: number, newline: number): void {
    const length = Math.min(wanted, this.reader.source.size - offset);
    if (length > this.capacity) {
      if (this.start) this.region.freeBuffer(this.start - MARGIN);
      this.capacity = length + (length >>> 3);
      this.start = this.region.allocateBuffer(this.capacity + 3 * MARGIN) + MARGIN;
    }
    this.reader.readInto(bytesAt(this.start, length), offset);
    this.offset = offset;
    this.end = this.start + length;
    arena.u8[this.start - 1] = newline;
    if (offset + length === this.reader.source.size && arena.u8[this.end - 1] !== newline)
      arena.u8[this.end++] = newline;
  }

  offsetOf(address: Address): number {
    return this.offset + (address - this.start);
  }
}

/** Loads whole rows into a buffer, piece by piece. */
export class PieceLoader {
  readonly text: TextBuffer;

  constructor(
    private readonly pieces: TextPieces,
    private readonly reader: SourceReader,
    private readonly tokenizer: Tokenizer,
    region: Region,
  ) {
    this.text = new TextBuffer(reader, region);
  }

  load(piece: number): void {
    let known = piece;
    while (Atomics.load(this.pieces.starts, known) === 0n) known--;
    for (; known <= piece; known++) this.loadKnown(known);
  }

  private loadKnown(piece: number): void {
    const { text, tokenizer, reader } = this;
    const { starts, first, pieceBytes } = this.pieces;
    const offset = Number(Atomics.load(starts, piece)) - 1;
    // The last piece that a row from here may end in.
    const furthest = Math.floor((offset - first + LONGEST_ROW) / pieceBytes);
    if (piece > furthest) failLongRow(reader.source, lineAt(reader, offset, tokenizer.newline));
    if (Atomics.load(starts, piece + 1) === BigInt(offset + 1)) text.load(offset, 0, tokenizer.newline);
    else if (!this.loadRows(offset, piece)) this.passLongRow(offset, piece, Math.min(furthest, starts.length - 3));
    else if (piece + 2 < starts.length) Atomics.store(starts, piece + 1, BigInt(text.offsetOf(text.end) + 1));
  }

  /** Loads the rows from `offset` that end by the end of a piece. False if a row goes on past it and there are none. */
  private loadRows(offset: number, piece: number): boolean {
    const { text, tokenizer } = this;
    const { starts, first, pieceBytes } = this.pieces;
    text.load(offset, first + (piece + 1) * pieceBytes - offset, tokenizer.newline);
    if (piece + 2 === starts.length) return true;
    text.end = tokenizer.lastRowEnd(text.start, text.end);
    return text.end > text.start;
  }

  /** Marks the pieces that a row spans as empty. Steps that double keep it from being read again for each one. */
  private passLongRow(offset: number, piece: number, most: number): void {
    let last = piece;
    for (let step = 1; last < most; step *= 2) {
      const next = Math.min(last + step, most);
      if (this.loadRows(offset, next)) break;
      last = next;
    }
    for (let each = piece; each <= last; each++) Atomics.store(this.pieces.starts, each + 1, BigInt(offset + 1));
    this.text.end = this.text.start;
  }
}
