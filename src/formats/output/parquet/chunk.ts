import type { ColumnMetaData } from "hyparquet";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { type Address, arena, bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { valueReader } from "../../../columns/values.js";
import type { Vector } from "../../../columns/vector.js";
import { encodeText } from "../../../common/utf8.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import type { Scalar } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { flatten } from "../../../kernels/vectors.js";
import { powerOfTen } from "../../../types/layout.js";
import { compareValues, type Value } from "../../../types/value.js";
import { encodeStrings, packBits, varintBytes } from "../../binary/buffers.js";
import { encodeFixed } from "../../binary/fixed.js";
import { DictionaryEncoder } from "./dictionary.js";
import type { LeafEntries } from "./levels.js";
import type { WrittenLeaf } from "./schema.js";

export type PageCodec = Readonly<{
  name: ColumnMetaData["codec"];
  compress(page: Buffer, scratch: Region): Uint8Array;
}>;

const [DATA_PAGE, DICTIONARY_PAGE] = [0, 2];
const [PLAIN, RUN_LENGTH, DICTIONARY_CODES] = [0, 3, 8];

const bitsFor = (most: number): number => 32 - Math.clz32(most);

/** One bit-packed run of the hybrid encoding. */
const packedRun = (data: Address, width: 1 | 2, count: number, bits: number, region: Region): Buffer[] => [
  varintBytes(2 * Math.ceil(count / 8) + 1),
  packBits({ data, width, count }, bits, 0, region),
];

/** Without `levels`, all are `most`. */
function encodeLevels(levels: Address, count: number, most: number, region: Region): Buffer[] {
  if (most === 0) return [];
  const run = levels ? packedRun(levels, 1, count, bitsFor(most), region) : [varintBytes(2 * count), Buffer.of(most)];
  return [Buffer.from(Uint32Array.of(run[0].length + run[1].length).buffer), ...run];
}

/** The least and the greatest of some values, of which there is at least one. */
function extremesOf(vector: Vector, rows: number, region: Region): Value[] {
  const found = region.allocate(8);
  runKernel({
    key: "parquet-extremes",
    vectors: [vector],
    args: { rows, found },
    emit(fn, args, [input]) {
      const isLess = (a: Scalar, b: Scalar): I32 =>
        a instanceof Text ? a.compare(b as Text).lt(0) : (a as F64).lt(b as F64);
      const [least, greatest] = [0, 1].map(() => fn.variable(fn.i32(0)));
      fn.forEachRow(args.rows, (row) => {
        const { scalar } = input.read(row);
        fn.when(isLess(scalar, input.read(least.get()).scalar), () => least.set(row));
        fn.when(isLess(input.read(greatest.get()).scalar, scalar), () => greatest.set(row));
      });
      args.found.store("i32", least.get());
      args.found.store("i32", greatest.get(), 4);
    },
  });
  return [0, 1].map((i) => valueReader(vector)(arena.u32[(found >>> 2) + i]));
}

/** One column of one row group. Its pages are held back, since the dictionary must come before them. */
export class ChunkWriter {
  storedBytes = 0;
  private readonly pages: Uint8Array[] = [];
  private readonly dictionary: DictionaryEncoder | undefined;
  private isCoding: boolean;
  private entries = 0;
  private nulls = 0;
  private plainBytes = 0;
  private extremes: Value[] = [];

  constructor(
    private readonly leaf: WrittenLeaf,
    private readonly codec: PageCodec,
    /** Lasts as long as the row group. */
    region: Region,
  ) {
    const kind = leaf.element.type === "BYTE_ARRAY" ? "string" : leaf.form?.bytes;
    this.dictionary = kind === "string" || kind === 4 || kind === 8 ? new DictionaryEncoder(kind, region) : undefined;
    this.isCoding = this.dictionary !== undefined;
  }

  addPage({ count, definitions, repetitions, values, rows }: LeafEntries, scratch: Region): void {
    const { leaf } = this;
    const plain = flatten(values, rows, scratch);
    const { encoding, parts } = this.encodeValues(plain, rows, scratch);
    const levels = [
      ...encodeLevels(repetitions, count, leaf.repeated, scratch),
      ...encodeLevels(definitions, count, leaf.defined, scratch),
    ];
    const header = { field_1: count, field_2: encoding, field_3: RUN_LENGTH, field_4: RUN_LENGTH };
    this.pages.push(...this.page(DATA_PAGE, { field_5: header }, [...levels, ...parts], scratch));
    this.entries += count;
    this.nulls += count - rows;
    if (rows === 0) return;
    const sorted = [...this.extremes, ...extremesOf(plain, rows, scratch)].sort(compareValues);
    this.extremes = [sorted[0], sorted[sorted.length - 1]];
  }

  private encodeValues(plain: Vector, count: number, scratch: Region): { encoding: number; parts: Buffer[] } {
    const { form, element } = this.leaf;
    const data = form ? encodeFixed(plain, count, form, scratch) : plain.data;
    const { dictionary } = this;
    if (dictionary && this.isCoding && count > 0) {
      const codes = scratch.allocateRows(count, 2);
      this.isCoding = dictionary.encode(data, count, codes, dictionary.size + Math.ceil(count / 2));
      const bits = Math.max(bitsFor(dictionary.size - 1), 1);
      if (this.isCoding)
        return { encoding: DICTIONARY_CODES, parts: [Buffer.of(bits), ...packedRun(codes, 2, count, bits, scratch)] };
    }
    if (form) return { encoding: PLAIN, parts: [bytesAt(data, count * form.bytes)] };
    if (element.type === "BOOLEAN")
      return { encoding: PLAIN, parts: [packBits({ data, width: 1, count }, 1, 0, scratch)] };
    return {
      encoding: PLAIN,
      parts: [encodeStrings(plain, count, element.type === "BYTE_ARRAY" ? "word" : "none", scratch)],
    };
  }

  /** Thrift knows its fields by number. */
  private page(kind: number, details: object, parts: readonly Buffer[], scratch: Region): Uint8Array[] {
    const body = Buffer.concat(parts);
    const stored = this.codec.compress(body, scratch);
    const header = new ByteWriter(64);
    serializeTCompactProtocol(header, { field_1: kind, field_2: body.length, field_3: stored.length, ...details });
    this.plainBytes += header.offset + body.length;
    this.storedBytes += header.offset + stored.length;
    return [header.getBytes(), stored];
  }

  private statistics(): ColumnMetaData["statistics"] {
    const { form, element } = this.leaf;
    const stored = (value: Value, zero: number): bigint | number | Uint8Array => {
      if (typeof value === "string") return encodeText(value);
      if (element.type === "FLOAT" || element.type === "DOUBLE") return (value as number) || zero;
      const integer = BigInt(value as bigint) * powerOfTen(form?.addedDigits ?? 0);
      return element.type === "INT64" || element.converted_type === "DECIMAL" ? integer : Number(integer);
    };
    const [min, max] = this.extremes;
    const isKnown = min !== undefined && !Number.isNaN(max) && (form?.order === undefined || form.isDecimal);
    return {
      null_count: BigInt(this.nulls),
      ...(isKnown && { min_value: stored(min, -0), max_value: stored(max, 0) }),
    };
  }

  /** Its bytes, to be written at `offset`. */
  finish(offset: number, scratch: Region): { pages: Uint8Array[]; metadata: ColumnMetaData } {
    const { leaf, dictionary } = this;
    const dataBytes = this.storedBytes;
    const first = dictionary?.size
      ? this.page(
          DICTIONARY_PAGE,
          { field_7: { field_1: dictionary.size, field_2: PLAIN } },
          [dictionary.plain(scratch)],
          scratch,
        )
      : [];
    const metadata: ColumnMetaData = {
      type: leaf.element.type as ColumnMetaData["type"],
      encodings: first.length > 0 ? ["PLAIN", "RLE", "RLE_DICTIONARY"] : ["PLAIN", "RLE"],
      path_in_schema: leaf.path,
      codec: this.codec.name,
      num_values: BigInt(this.entries),
      total_uncompressed_size: BigInt(this.plainBytes),
      total_compressed_size: BigInt(this.storedBytes),
      dictionary_page_offset: first.length > 0 ? BigInt(offset) : undefined,
      data_page_offset: BigInt(offset + this.storedBytes - dataBytes),
      statistics: this.statistics(),
    };
    return { pages: [...first, ...this.pages], metadata };
  }
}
