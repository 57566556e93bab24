import { brotliDecompressSync, crc32, gunzipSync } from "node:zlib";
import type { CompressionCodec } from "hyparquet";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { arena, bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { fail } from "../../../common/errors.js";
import { copyBytes } from "../../../kernels/memory.js";
import { Damage, expect } from "../../binary/damage.js";
import { type Extent, expandBlock, OVERRUN } from "../../compression/lz77.js";
import { expandZstd } from "../../compression/zstd.js";
import type { SourceReader } from "../source.js";
import type { Chunk, Leaf } from "./plan.js";

/** A page, decompressed. The levels of a dictionary page, and those that the leaf has no need of, are empty. */
export type Page = Readonly<{
  isDictionary: boolean;
  entries: number;
  encoding: number;
  repetitions: Extent;
  definitions: Extent;
  values: Extent;
}>;

/** Thrift structures, whose fields are known by number. */
type Numbers = Readonly<Record<string, number>>;
type Header = Readonly<{
  field_1: number;
  field_2: number;
  field_3: number;
  field_4?: number;
  field_5?: Numbers;
  field_7?: Numbers;
  field_8?: Numbers;
}>;

const [DATA_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2] = [0, 2, 3];
const RUN_LENGTH = 3;
const LONGEST_HEADER = 2 ** 24;

/** Whether a structure, if it is there, starts with that many counts or codes. A damaged one can hold any type. */
const startsWithNumbers = (fields: object | undefined, count: number): boolean =>
  fields === undefined ||
  Array.from({ length: count }, (_, i) => (fields as Numbers)[`field_${i + 1}`]).every(
    (value) => Number.isInteger(value) && value >= 0,
  );

const isWellFormed = (header: Header): boolean =>
  startsWithNumbers(header, 3) &&
  Number.isInteger(header.field_4 ?? 0) &&
  startsWithNumbers(header.field_5, 4) &&
  startsWithNumbers(header.field_7, 2) &&
  startsWithNumbers(header.field_8, 6);

const lengthOf = ({ start, end }: Extent): number => end - start;
const viewOf = (extent: Extent): Buffer => bytesAt(extent.start, lengthOf(extent));

/** Hadoop puts the two lengths before each block. Other writers use the same name for one bare block. */
function expandHadoopLz4(input: Extent, output: Extent): boolean {
  let [from, to] = [input.start, output.start];
  while (from + 8 <= input.end) {
    const [expanded, packed] = [0, 4].map((at) => bytesAt(from, 8).readUInt32BE(at));
    const [block, target] = [
      { start: from + 8, end: from + 8 + packed },
      { start: to, end: to + expanded },
    ];
    if (block.end > input.end || target.end > output.end || !expandBlock("lz4", block, target)) break;
    [from, to] = [block.end, target.end];
  }
  return to === output.end || expandBlock("lz4", input, output);
}

const byLibrary =
  (expand: (input: Uint8Array, length: number) => Uint8Array) =>
  (input: Extent, output: Extent): boolean => {
    try {
      const expanded = expand(viewOf(input), lengthOf(output));
      if (expanded.length === lengthOf(output)) arena.u8.set(expanded, output.start);
      return expanded.length === lengthOf(output);
    } catch {
      return false;
    }
  };

const sized = (length: number) => ({ maxOutputLength: length, chunkSize: Math.max(length, 64) });

const CODECS: Partial<Record<CompressionCodec, (input: Extent, output: Extent) => boolean>> = {
  SNAPPY: (input, output) => expandBlock("snappy", input, output),
  LZ4_RAW: (input, output) => expandBlock("lz4", input, output),
  LZ4: expandHadoopLz4,
  GZIP: byLibrary((input, length) => gunzipSync(input, sized(length))),
  BROTLI: byLibrary((input, length) => brotliDecompressSync(input, sized(length))),
  ZSTD: (input, output) => expandZstd(viewOf(input), viewOf(output)),
};

/** The pages of one column chunk, one at a time. */
export class PageReader {
  private offset: number;

  constructor(
    private readonly reader: SourceReader,
    private readonly leaf: Leaf,
    private readonly chunk: Chunk,
    /** Holds a page's compressed bytes, for a moment. */
    private readonly scratch: Region,
  ) {
    this.offset = chunk.offset;
  }

  /** `regionFor` says where to keep the page. */
  next(regionFor: (isDictionary: boolean) => Region): Page {
    for (;;) {
      const header = this.readHeader();
      const { field_1: kind, field_5: data, field_7: dictionary, field_8: second } = header;
      if (kind === DATA_PAGE && data) return this.firstVersion(data, this.readBody(header, regionFor(false), 0));
      if (kind === DATA_PAGE_V2 && second) return this.secondVersion(header, second, regionFor(false));
      if (kind === DICTIONARY_PAGE && dictionary) {
        const values = this.readBody(header, regionFor(true), 0);
        const none = { start: values.start, end: values.start };
        return {
          isDictionary: true,
          entries: dictionary.field_1,
          encoding: 0,
          repetitions: none,
          definitions: none,
          values,
        };
      }
      this.offset += header.field_3;
    }
  }

  private readHeader(): Header {
    for (let length = 256; length <= LONGEST_HEADER; length *= 16) {
      const cursor = { view: new DataView(this.reader.read(this.offset, length).buffer), offset: 0 };
      try {
        const header = deserializeTCompactProtocol(cursor) as Header;
        if (cursor.offset === length) continue;
        if (!isWellFormed(header)) break;
        this.offset += cursor.offset;
        return header;
      } catch {
        // It may be longer than what was read.
      }
    }
    throw new Damage("a page has no readable header");
  }

  /** The first `plainBytes` are not compressed. */
  private readBody(
    { field_2: size, field_3: storedSize, field_4: checksum }: Header,
    region: Region,
    plainBytes: number,
  ): Extent {
    const { codec } = this.chunk;
    const isPlain = codec === "UNCOMPRESSED" || plainBytes === size;
    expect(
      this.offset + storedSize <= this.reader.source.size && plainBytes <= Math.min(size, storedSize),
      "a page's size is wrong",
    );
    const start = region.allocate((isPlain ? storedSize : size) + OVERRUN);
    this.scratch.reset();
    const stored = isPlain ? start : this.scratch.allocate(storedSize);
    const bytes = bytesAt(stored, storedSize);
    this.reader.readInto(bytes, this.offset);
    this.offset += storedSize;
    expect(checksum === undefined || crc32(bytes) === checksum >>> 0, "a page does not match its checksum");
    if (isPlain) return { start, end: start + Math.min(size, storedSize) };
    const expand =
      CODECS[codec] ??
      fail("NOT_IMPLEMENTED", `${this.reader.source.name} is compressed with ${codec}, which is not supported`);
    copyBytes(start, stored, plainBytes);
    const isSound = expand(
      { start: stored + plainBytes, end: stored + storedSize },
      { start: start + plainBytes, end: start + size },
    );
    expect(isSound, `a page cannot be decompressed with ${codec}`);
    return { start, end: start + size };
  }

  private firstVersion(header: Numbers, body: Extent): Page {
    let at = body.start;
    const levels = (most: number, encoding: number): Extent => {
      if (most === 0) return { start: at, end: at };
      expect(encoding === RUN_LENGTH, "its levels are in the retired BIT_PACKED encoding");
      const start = at + 4;
      at = start + bytesAt(at, 4).readUInt32LE();
      expect(at <= body.end, "a page's levels are longer than the page");
      return { start, end: at };
    };
    const [repetitions, definitions] = [
      levels(this.leaf.repeated, header.field_4),
      levels(this.leaf.defined, header.field_3),
    ];
    return {
      isDictionary: false,
      entries: header.field_1,
      encoding: header.field_2,
      repetitions,
      definitions,
      values: { start: at, end: body.end },
    };
  }

  private secondVersion(outer: Header, header: Numbers, region: Region): Page {
    const {
      field_1: entries,
      field_4: encoding,
      field_5: definitionBytes,
      field_6: repetitionBytes,
      field_7: isCompressed = true,
    } = header;
    const { start, end } = this.readBody(
      outer,
      region,
      isCompressed ? repetitionBytes + definitionBytes : outer.field_2,
    );
    const [middle, values] = [start + repetitionBytes, start + repetitionBytes + definitionBytes];
    expect(values <= end, "a page's levels are longer than the page");
    return {
      isDictionary: false,
      entries,
      encoding,
      repetitions: { start, end: middle },
      definitions: { start: middle, end: values },
      values: { start: values, end },
    };
  }
}
