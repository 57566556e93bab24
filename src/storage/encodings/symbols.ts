/**
 * Compresses text with a table of up to 255 symbols of 1 to 8 bytes, each of which becomes one byte. Byte 255 escapes
 * a byte that no symbol covers. The idea, and the way in which a table is grown from a sample, are those of FSST
 * (Boncz, Neumann and Leis, VLDB 2020).
 */
import { type Address, arena, bytesAt } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Variable } from "../../kernels/builder.js";
import { runKernel } from "../../kernels/kernel.js";
import { copyBytes, fillBytes } from "../../kernels/memory.js";
import type { I32 } from "../../kernels/numbers.js";
import type { ByteReader, ByteWriter } from "./bytes.js";

const { u8, u16, u64 } = arena;

const ESCAPE = 255;
const LONGEST_SYMBOL = 8;
const ROUNDS = 6;
const SAMPLE_PIECES = 64;
const PIECE_BYTES = 384;
/** Each step of compression waits for the one before, so several stretches of the text advance in turn. */
const STREAMS = 4;

/** Symbols of three bytes or more are found by a hash of their first three, one to a bucket. */
const BUCKET_BITS = 11;
const BUCKET_BYTES = 16;
const [BUCKET_SYMBOL, BUCKET_MATCH, BUCKET_UNUSED_BITS] = [0, 8, 10];
const HASH_FACTOR = 0x9e3779b1;
/** After the buckets, the best match among the shorter symbols for every two bytes. */
const PAIRS_AT = BUCKET_BYTES << BUCKET_BITS;
const LOOKUP_BYTES = PAIRS_AT + 2 * 65_536;

/** A symbol is a string with one character to a byte. A match is its code, with its length in the upper byte. */
const matchOf = (code: number, length: number): number => code | (length << 8);

function bucketOf(symbol: string): number {
  const start = symbol.charCodeAt(0) | (symbol.charCodeAt(1) << 8) | (symbol.charCodeAt(2) << 16);
  return Math.imul(start, HASH_FACTOR) >>> (32 - BUCKET_BITS);
}

/** The best symbols that can all be found again. */
function pickSymbols(gains: ReadonlyMap<string, number>): string[] {
  const picked: string[] = [];
  const takenBuckets = new Set<number>();
  for (const [symbol] of [...gains].sort((a, b) => b[1] - a[1])) {
    if (symbol.length > 2) {
      if (takenBuckets.has(bucketOf(symbol))) continue;
      takenBuckets.add(bucketOf(symbol));
    }
    if (picked.push(symbol) === ESCAPE) break;
  }
  return picked;
}

/** Compressed text: one stretch of codes for each stream. */
export type Streams = readonly Readonly<{ address: Address; bytes: number }>[];

const streamStart = (bytes: number, stream: number): number => Math.floor((bytes * stream) / STREAMS);

export class SymbolTable {
  private symbols: readonly string[] = [];
  private readonly lookup: Address;

  constructor(region: Region) {
    this.lookup = region.allocate(LOOKUP_BYTES);
  }

  /** Replaces the symbols with ones that suit the text, which must be longer than a piece of the sample. */
  train(text: Address, bytes: number, scratch: Region): void {
    const sampleBytes = SAMPLE_PIECES * PIECE_BYTES;
    const sample = scratch.allocate(sampleBytes);
    for (let piece = 0; piece < SAMPLE_PIECES; piece++) {
      const offset = Math.floor(((bytes - PIECE_BYTES) * piece) / SAMPLE_PIECES);
      copyBytes(sample + piece * PIECE_BYTES, text + offset, PIECE_BYTES);
    }
    this.install([]);
    for (let round = 1; round <= ROUNDS; round++) {
      this.install(pickSymbols(this.gainsIn(this.compress(sample, sampleBytes, scratch), round < ROUNDS)));
    }
  }

  /** The bytes that each symbol, each escaped byte and, if `joins`, each two of them in a row would cover. */
  private gainsIn(streams: Streams, joins: boolean): Map<string, number> {
    const spellings = Array.from({ length: 512 }, (_, i) => (i < 256 ? this.symbols[i] : String.fromCharCode(i - 256)));
    const counts = new Uint32Array(512);
    const pairCounts = new Map<number, number>();
    for (const { address, bytes } of streams) {
      for (let at = address, previous = -1; at < address + bytes; at++) {
        const token = u8[at] === ESCAPE ? 256 + u8[++at] : u8[at];
        counts[token]++;
        const pair = (previous << 9) | token;
        if (joins && previous >= 0) pairCounts.set(pair, (pairCounts.get(pair) ?? 0) + 1);
        previous = token;
      }
    }
    const gains = new Map<string, number>();
    const credit = (symbol: string, count: number): void => {
      // A byte without a symbol costs two, so single bytes are worth more than their length.
      if (count > 1) gains.set(symbol, (gains.get(symbol) ?? 0) + count * (symbol.length === 1 ? 6 : symbol.length));
    };
    for (const [token, count] of counts.entries()) credit(spellings[token], count);
    for (const [pair, count] of pairCounts) {
      const first = spellings[pair >> 9];
      if (count > 2 && first.length < LONGEST_SYMBOL)
        credit((first + spellings[pair & 511]).slice(0, LONGEST_SYMBOL), count);
    }
    return gains;
  }

  private install(symbols: readonly string[]): void {
    const { lookup } = this;
    this.symbols = symbols;
    // An empty bucket compares one bit with a symbol that has more, so it never matches.
    fillBytes(lookup, PAIRS_AT, 63);
    const pairs = (lookup + PAIRS_AT) >>> 1;
    u16.fill(matchOf(ESCAPE, 1), pairs, pairs + 256);
    for (const [code, symbol] of symbols.entries()) {
      if (symbol.length === 1) u16[pairs + symbol.charCodeAt(0)] = matchOf(code, 1);
    }
    for (let filled = 512; filled < 2 * 65_536; filled *= 2) copyBytes(2 * pairs + filled, 2 * pairs, filled);
    for (const [code, symbol] of symbols.entries()) {
      if (symbol.length === 2) u16[pairs + symbol.charCodeAt(0) + 256 * symbol.charCodeAt(1)] = matchOf(code, 2);
      if (symbol.length <= 2) continue;
      const bucket = lookup + BUCKET_BYTES * bucketOf(symbol);
      u64[(bucket + BUCKET_SYMBOL) >>> 3] = 0n;
      bytesAt(bucket + BUCKET_SYMBOL, LONGEST_SYMBOL).write(symbol, "latin1");
      u16[(bucket + BUCKET_MATCH) >>> 1] = matchOf(code, symbol.length);
      u8[bucket + BUCKET_UNUSED_BITS] = 64 - 8 * symbol.length;
    }
  }

  /** Clears the eight bytes after the text. A stream's last symbol may reach past its end, which decoding allows for. */
  compress(text: Address, bytes: number, scratch: Region): Streams {
    fillBytes(text + bytes, LONGEST_SYMBOL);
    const starts = Array.from({ length: STREAMS + 1 }, (_, stream) => text + streamStart(bytes, stream));
    const outputs = starts.slice(1).map((end, i) => scratch.allocate(2 * (end - starts[i])));
    const lengths = scratch.allocate(4 * STREAMS);
    runKernel({
      key: "compress-text",
      args: { lookup: this.lookup, starts, outputs, lengths },
      emit(fn, args) {
        const step = (from: Variable<I32>, to: Variable<I32>): void => {
          const word = from.get().load("i64");
          const hash = word.toI32().and(0xffffff).mul(HASH_FACTOR);
          const bucket = args.lookup.add(hash.shrU(32 - BUCKET_BITS).mul(BUCKET_BYTES));
          const mask = fn.i64(-1).shrU(bucket.load("u8", BUCKET_UNUSED_BITS).toU64());
          const isLong = word.and(mask).eq(bucket.load("i64", BUCKET_SYMBOL));
          const short = args.lookup.add(word.toI32().and(0xffff).shl(1)).load("u16", PAIRS_AT);
          const match = isLong.select(bucket.load("u16", BUCKET_MATCH), short);
          to.get().store("u16", match.and(255).or(word.toI32().shl(8)));
          to.set(to.get().add(match.and(255).add(257).shrU(8)));
          from.set(from.get().add(match.shrU(8)));
        };
        const streams = args.outputs.map((output, i) => {
          const from = fn.variable(args.starts[i]);
          return { from, to: fn.variable(output), hasMore: () => from.get().ltU(args.starts[i + 1]) };
        });
        fn.while(
          () => streams.map(({ hasMore }) => hasMore()).reduce((all, one) => all.and(one)),
          () => {
            for (const { from, to } of streams) step(from, to);
          },
        );
        for (const [i, { from, to, hasMore }] of streams.entries()) {
          fn.while(hasMore, () => step(from, to));
          args.lengths.store("i32", to.get().sub(args.outputs[i]), 4 * i);
        }
      },
    });
    return outputs.map((address, i) => ({ address, bytes: arena.u32[(lengths >>> 2) + i] }));
  }

  /** Writes the table and then text that it compressed. */
  write(streams: Streams, out: ByteWriter): void {
    out.u8(this.symbols.length);
    out.bytes(Uint8Array.from(this.symbols, (symbol) => symbol.length));
    out.bytes(Buffer.from(this.symbols.map((symbol) => symbol.padEnd(LONGEST_SYMBOL, "\0")).join(""), "latin1"));
    for (const { address, bytes } of streams) {
      out.u32(bytes);
      out.copy(address, bytes);
    }
  }
}

/** Restores `bytes` of text at `to`, and may overwrite 15 more. */
export function expandSymbols(input: ByteReader, to: Address, bytes: number): void {
  const count = input.u8();
  const [lengths, symbols] = [input.take(count), input.take(count * LONGEST_SYMBOL)];
  for (let stream = 0; stream < STREAMS; stream++) {
    const codeBytes = input.u32();
    const codes = input.take(codeBytes);
    runKernel({
      key: "expand-text",
      args: { lengths, symbols, codes, end: codes + codeBytes, to: to + streamStart(bytes, stream) },
      emit(fn, args) {
        const [from, out] = [fn.variable(args.codes), fn.variable(args.to)];
        const expand = (code: I32): void => {
          out.get().store("i64", args.symbols.pointer("i64").get(code));
          out.set(out.get().add(args.lengths.pointer("u8").get(code)));
        };
        const stepOne = (): void => {
          const code = from.get().load("u8");
          const isEscape = code.eq(ESCAPE);
          const copyByte = (): void => {
            out.get().store("u8", from.get().load("u8", 1));
            out.set(out.get().add(1));
          };
          fn.when(isEscape, copyByte, () => expand(code));
          from.set(from.get().add(isEscape).add(1));
        };
        const stepFour = (): void => {
          const four = from.get().load("i32");
          const hasEscape = four.and(0x7f7f7f7f).add(0x01010101).and(four).and(0x80808080);
          fn.when(hasEscape, stepOne, () => {
            for (const shift of [0, 8, 16, 24]) expand(four.shrU(shift).and(255));
            from.set(from.get().add(4));
          });
        };
        fn.while(() => from.get().add(4).leU(args.end), stepFour);
        fn.while(() => from.get().ltU(args.end), stepOne);
      },
    });
  }
}
