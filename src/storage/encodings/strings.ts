import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { runKernel } from "../../kernels/kernel.js";
import { copyBytes } from "../../kernels/memory.js";
import { Text } from "../../kernels/text.js";
import { totalLength } from "../../kernels/vectors.js";
import type { ByteReader, ByteWriter } from "./bytes.js";
import { encodeWords, readWords } from "./integers.js";
import { expandSymbols, type Streams, SymbolTable } from "./symbols.js";

const [AS_THEY_ARE, AS_SYMBOLS] = [0, 1];

/** Less text than this does not repay the training and the table. */
const LEAST_BYTES_TO_COMPRESS = 32_768;
const WORST_USEFUL_RATIO = 0.9;
/** How much worse than when it was trained a table may do before it is trained again. */
const DRIFT = 1.15;

/** Writes the lengths of strings or lists. */
export function encodeLengths(pairs: Address, count: number, out: ByteWriter, scratch: Region): void {
  const words = scratch.allocate(8 * count);
  runKernel({
    key: "lengths-as-words",
    args: { pairs, count, words },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (i) => args.words.pointer("i64").set(i, args.pairs.pointer("i64").get(i).shrU(32))),
  });
  encodeWords(words, count, out, scratch);
}

/** Rebuilds strings or lists that lie one after another from `first`. */
export function decodeLengths(input: ByteReader, count: number, pairs: Address, first: number, scratch: Region): void {
  runKernel({
    key: "lengths-as-pairs",
    args: { words: readWords(input, count, scratch), count, pairs, first },
    emit(fn, args) {
      const next = fn.variable(args.first);
      fn.forEachRow(args.count, (i) => {
        const text = new Text(next.get(), args.words.pointer("i64").get(i).toI32());
        args.pairs.pointer("i64").set(i, text.pack());
        next.set(text.end);
      });
    },
  });
}

/** Encodes one column's strings, a batch at a time. Each batch can be decoded alone. */
export class StringEncoder {
  private table: SymbolTable | undefined;
  private trainedRatio = 0;

  constructor(private readonly region: Region) {}

  /** Gives the length of the text. */
  encode(pairs: Address, count: number, out: ByteWriter, scratch: Region): number {
    const bytes = totalLength(pairs, count);
    const text = scratch.allocate(bytes);
    runKernel({
      key: "pack-string-bytes",
      args: { pairs, count, text },
      emit(fn, args) {
        const next = fn.variable(args.text);
        fn.forEachRow(args.count, (i) =>
          next.set(Text.unpack(args.pairs.pointer("i64").get(i)).copyTo(next.get()).end),
        );
      },
    });
    out.u32(bytes);
    encodeLengths(pairs, count, out, scratch);
    const streams = bytes >= LEAST_BYTES_TO_COMPRESS ? this.compress(text, bytes, scratch) : undefined;
    out.u8(streams ? AS_SYMBOLS : AS_THEY_ARE);
    if (streams) this.table?.write(streams, out);
    else out.copy(text, bytes);
    return bytes;
  }

  private compress(text: Address, bytes: number, scratch: Region): Streams | undefined {
    const ratioOf = (streams: Streams): number => streams.reduce((sum, stream) => sum + stream.bytes, 0) / bytes;
    let streams = this.table?.compress(text, bytes, scratch);
    if (!streams || ratioOf(streams) > this.trainedRatio * DRIFT) {
      this.table ??= new SymbolTable(this.region);
      this.table.train(text, bytes, scratch);
      streams = this.table.compress(text, bytes, scratch);
      this.trainedRatio = ratioOf(streams);
    }
    return ratioOf(streams) <= WORST_USEFUL_RATIO ? streams : undefined;
  }
}

/** `place` is asked once for the room for all the text, which must have a region's slack after it. */
export function decodeStrings(
  input: ByteReader,
  count: number,
  pairs: Address,
  place: (bytes: number) => Address,
  scratch: Region,
): void {
  const bytes = input.u32();
  const text = place(bytes);
  decodeLengths(input, count, pairs, text, scratch);
  if (input.u8() === AS_SYMBOLS) expandSymbols(input, text, bytes);
  else copyBytes(text, input.take(bytes), bytes);
}
