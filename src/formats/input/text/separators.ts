import { type Address, arena } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32, I64 } from "../../../kernels/numbers.js";
import type { Simd } from "../../../kernels/simd.js";

/** The spelling of a file of delimited fields. Characters are bytes. */
export type Dialect = Readonly<{
  delimiter: number;
  newline: number;
  /** Fields may stand in double quotes, inside which a quote is doubled. */
  quotes: boolean;
  /** A backslash takes away the meaning of the next byte: anywhere, or with `quotes` only inside them. */
  backslashes: boolean;
  /** A blank follows each delimiter, and is no part of the field. */
  isPadded: boolean;
  /** A line of nothing but delimiters is no row. */
  skipsEmptyRows: boolean;
  nullText?: string;
}>;

export const [QUOTE, BACKSLASH, LINE_FEED, CARRIAGE_RETURN, SPACE] = Buffer.from('"\\\n\r ');

const CHUNK = 64;

export const dialectKey = ({ quotes, backslashes, isPadded }: Dialect): string =>
  `${quotes} ${backslashes} ${isPadded}`;

type Bounds = Readonly<{ start: I32; end: I32; delimiter: I32; newline: I32 }>;

/** 64 bytes, with a bit for each that ends a line or a field. `delimiters` is emitted when it is called. */
type Chunk = Readonly<{ at: I32; newlines: I64; delimiters(): I64; stop(condition: I32): void }>;

function bitsOf(matches: readonly Simd[]): I64 {
  const [low, high] = [0, 2].map((i) =>
    matches[i]
      .bitmask()
      .or(matches[i + 1].bitmask().shl(16))
      .toU64(),
  );
  return low.or(high.shl(32));
}

/**
 * Walks the text, leaving out the separators that quotes and backslashes hide. A quote opens only at the start of a
 * field, so that `5" disk` is plain text. Gives whether any field has something to unescape.
 */
function forEachChunk(dialect: Dialect, { start, end, delimiter, newline }: Bounds, body: (chunk: Chunk) => void): I32 {
  const { fn } = start;
  const [delimiters, newlines] = [delimiter, newline].map((byte) => fn.splat("i8x16", byte));
  const marks = [...(dialect.quotes ? [QUOTE] : []), ...(dialect.backslashes ? [BACKSLASH] : [])].map((byte) =>
    fn.splat("i8x16", fn.i32(byte)),
  );
  const [inside, escapedAt, closedAt, hasEscapes] = [0, 0, 0, 0].map((zero) => fn.variable(fn.i32(zero)));

  const hiddenBytes = (at: I32, bytes: readonly Simd[]): I64 => {
    const hidden = fn.variable(dialect.quotes ? inside.get().toU64().neg() : escapedAt.get().eq(at).toU64());
    const found = bytes.map((strip) => marks.map((mark) => strip.eq(mark)).reduce((a, b) => a.or(b)));
    const visit = (place: I64): void => {
      const address = at.add(place.toI32());
      const isLive = dialect.backslashes ? address.ne(escapedAt.get()) : fn.i32(1);
      const isQuote =
        dialect.quotes && dialect.backslashes ? address.load("u8").eq(QUOTE) : fn.i32(Number(dialect.quotes));
      if (dialect.backslashes) {
        const escapes = isLive.and(isQuote.not()).and(dialect.quotes ? inside.get() : 1);
        escapedAt.set(escapes.select(address.add(1), escapedAt.get()));
        hasEscapes.set(hasEscapes.get().or(escapes));
        if (!dialect.quotes) hidden.set(hidden.get().or(escapes.toU64().shl(place).shl(1)));
      }
      if (!dialect.quotes) return;
      const before = address.sub(1).load("u8");
      const followsPadding = dialect.isPadded ? before.eq(SPACE).and(address.sub(2).load("u8").eq(delimiter)) : 0;
      const isUsual = inside.get().or(before.eq(delimiter)).or(before.eq(newline)).or(followsPadding);
      const toggles = isLive.and(isQuote).and(isUsual.or(address.eq(closedAt.get())));
      hasEscapes.set(hasEscapes.get().or(isUsual.not()));
      closedAt.set(toggles.select(address.add(1), closedAt.get()));
      inside.set(inside.get().xor(toggles));
      hidden.set(hidden.get().xor(toggles.toU64().neg().shl(place)));
    };
    fn.when(found.reduce((a, b) => a.or(b)).anyTrue(), () => forEachBit(bitsOf(found), visit));
    return hidden.get();
  };

  fn.forRange(
    start,
    end,
    (at, exit) => {
      const bytes = [0, 16, 32, 48].map((offset) => at.loadSimd("i8x16", offset));
      const left = end.sub(at);
      const inText = left.ltU(CHUNK).select(fn.i64(1).shl(left.toU64()).sub(1), fn.i64(-1));
      const visible = marks.length > 0 ? inText.and(hiddenBytes(at, bytes).xor(-1)) : inText;
      const find = (wanted: Simd): I64 => bitsOf(bytes.map((strip) => strip.eq(wanted))).and(visible);
      body({ at, newlines: find(newlines), delimiters: () => find(delimiters), stop: exit.jumpIf });
    },
    CHUNK,
  );
  return hasEscapes.get();
}

function forEachBit(bits: I64, body: (place: I64) => void): void {
  const left = bits.fn.variable(bits);
  bits.fn.while(
    () => left.get().ne(0),
    () => {
      const rest = left.get();
      body(rest.trailingZeros());
      left.set(rest.and(rest.sub(1)));
    },
  );
}

/** The byte after the last line end that is not hidden, or `start`. */
export function lastLineEnd(dialect: Dialect, start: Address, end: Address): Address {
  return runKernel({
    key: `last-line-end ${dialectKey(dialect)}`,
    args: { start, end, delimiter: dialect.delimiter, newline: dialect.newline },
    emit(fn, args) {
      const last = fn.variable(args.start);
      forEachChunk(dialect, args, ({ at, newlines }) => {
        last.set(newlines.isZero().select(last.get(), at.add(CHUNK).sub(newlines.leadingZeros().toI32())));
      });
      return last.get();
    },
  });
}

/** Where the fields and lines of some text end. */
export class Separators {
  /** The address of each separator, after that of the line end before the text. */
  readonly ends: Address;
  /** For each line, the place in `ends` of its last separator, after a 0. */
  readonly lineEnds: Address;
  hasEscapes = false;

  /** A search stops once it has found `capacity` separators. */
  constructor(
    readonly dialect: Dialect,
    readonly capacity: number,
    region: Region,
  ) {
    [this.ends, this.lineEnds] = [0, 1].map(() => region.allocateRows(capacity + 2 * CHUNK, 4));
  }

  end(place: number): Address {
    return arena.u32[(this.ends >>> 2) + place];
  }

  /** The place in `ends` of the separator before a line. */
  lineStart(line: number): number {
    return arena.u32[(this.lineEnds >>> 2) + line];
  }

  /** Gives the number of whole lines that it found. */
  find(start: Address, end: Address, mostLines: number): number {
    const { dialect, ends, lineEnds, capacity } = this;
    arena.u32[ends >>> 2] = start - 1;
    arena.u32[lineEnds >>> 2] = 0;
    const result = runKernel({
      key: `find-separators ${dialectKey(dialect)}`,
      args: { start, end, delimiter: dialect.delimiter, newline: dialect.newline, ends, lineEnds, capacity, mostLines },
      emit(fn, args) {
        const [count, lines] = [0, 0].map((zero) => fn.variable(fn.i32(zero)));
        const hasEscapes = forEachChunk(dialect, args, ({ at, newlines, delimiters, stop }) => {
          const [all, before] = [newlines.or(delimiters()), count.get()];
          forEachBit(newlines, (place) => {
            lines.set(lines.get().add(1));
            args.lineEnds.pointer("i32").set(lines.get(), before.add(all.shl(place.xor(63)).countOnes().toI32()));
          });
          const after = before.add(all.countOnes().toI32());
          const left = fn.variable(all);
          // Eight at a time, whether or not there are that many: a loop of irregular length would be mispredicted.
          fn.forRange(
            before,
            after,
            (place) => {
              const to = args.ends.pointer("i32").addressOf(place);
              for (let i = 1; i <= 8; i++) {
                const rest = left.get();
                to.store("i32", at.add(rest.trailingZeros().toI32()), 4 * i);
                left.set(rest.and(rest.sub(1)));
              }
            },
            8,
          );
          count.set(after);
          stop(after.geU(args.capacity).or(lines.get().geU(args.mostLines)));
        });
        return lines.get().minU(args.mostLines).shl(1).or(hasEscapes);
      },
    });
    this.hasEscapes = Boolean(result & 1);
    return result >>> 1;
  }
}
