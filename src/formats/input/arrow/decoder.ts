import { type Address, arena, bytesAt, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { constantVector, valuesOf } from "../../../columns/values.js";
import { type Block, makeVector, type Vector } from "../../../columns/vector.js";
import { BlockBuilder } from "../../../kernels/column-builder.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32 } from "../../../kernels/numbers.js";
import { Text } from "../../../kernels/text.js";
import { flatten } from "../../../kernels/vectors.js";
import { types } from "../../../types/data-type.js";
import { decodeCodes, decodeOffsets, evenRuns, tuplesOf, unpackBits } from "../../binary/buffers.js";
import { expect, placingDamage } from "../../binary/damage.js";
import { decodeFixed, ownForm } from "../../binary/fixed.js";
import { type Extent, expandLz4Frame, OVERRUN } from "../../compression/lz77.js";
import { expandZstd } from "../../compression/zstd.js";
import { type DecoderContext, type FileDecoder, inBlocks, neverAbsent } from "../format.js";
import { SourceReader } from "../source.js";
import type { ArrowField, ArrowLayout, ArrowPlan, Batch } from "./plan.js";

const BUFFER_COUNTS: Readonly<Record<ArrowLayout["kind"], number>> = {
  null: 0,
  runs: 0,
  struct: 1,
  evenList: 1,
  bits: 2,
  fixed: 2,
  evenBytes: 2,
  dictionary: 2,
  list: 2,
  views: 2,
  bytes: 3,
};
const NOT_COMPRESSED = -1;
const [VIEW_BYTES, MOST_INLINE_BYTES] = [16, 12];
const SHORT = "a buffer is too short for its values";

type Entries = (field: ArrowField, id: number) => Block;

/** Walks the fields of one batch in order, and loads the buffers of those that are read. */
class BatchReader {
  private node = 0;
  private buffer = 0;
  private viewField = 0;

  constructor(
    private readonly batch: Batch,
    private readonly reader: SourceReader,
    private readonly region: Region,
    private readonly entriesOf: Entries,
  ) {}

  skip({ layout, children }: ArrowField): void {
    this.node++;
    this.buffer += BUFFER_COUNTS[layout.kind] + (layout.kind === "views" ? this.batch.variadic[this.viewField++] : 0);
    for (const child of children) this.skip(child);
  }

  /** The next field as a block of one column, with at least `least` rows. */
  read(field: ArrowField, least: number, isColumn = false): Block {
    const { length: rows, nullCount } = this.batch.nodes[this.node++] ?? {};
    expect(rows >= least && rows < 2 ** 31, "a field has fewer values than it should");
    expect(!isColumn || nullCount === 0 || field.type.nullable, "it holds a NULL, which its schema forbids");
    if (field.layout.kind === "null") return { rows, columns: [constantVector(types.Null, null, this.region)] };
    if (field.layout.kind === "runs") return { rows, columns: [this.readRuns(field, rows)] };
    const validity = this.nextBuffer(nullCount > 0 ? Math.ceil(rows / 8) : 0);
    const nulls = nullCount > 0 ? unpackBits(validity.start, rows, 1, this.region) : NONE;
    return { rows, columns: [this.readValues(field, rows, nulls)] };
  }

  private nextBuffer(least: number): Extent {
    const { batch, region } = this;
    const { offset, length } = batch.regions[this.buffer++] ?? {};
    expect(offset >= 0 && length >= 0 && offset + length <= batch.body.length, "a buffer lies outside its batch");
    const start = region.allocate(length);
    this.reader.readInto(bytesAt(start, length), batch.body.offset + offset);
    const stored = { start, end: start + length };
    const extent = batch.codec && length > 0 ? this.expand(stored) : stored;
    expect(extent.end - extent.start >= least, SHORT);
    return extent;
  }

  private expand(stored: Extent): Extent {
    const input = { start: stored.start + 8, end: stored.end };
    const length = Number(bytesAt(stored.start, 8).readBigInt64LE());
    expect(
      input.start <= input.end && length >= NOT_COMPRESSED && length < 2 ** 31,
      "a buffer's length makes no sense",
    );
    if (length <= 0) return length === 0 ? { start: input.end, end: input.end } : input;
    const start = this.region.allocate(length + OVERRUN);
    const output = { start, end: start + length };
    const isSound =
      this.batch.codec === "lz4"
        ? expandLz4Frame(input, output)
        : expandZstd(bytesAt(input.start, input.end - input.start), bytesAt(start, length));
    expect(isSound, "a buffer cannot be decompressed");
    return output;
  }

  private readValues({ type, layout, children }: ArrowField, count: number, marks: Address): Vector {
    const { region } = this;
    const nulls = type.nullable ? marks : NONE;
    const vector = (data: Address, items?: Block): Vector =>
      makeVector(type, data, { nulls, children: items && [flatten(items.columns[0], items.rows, region)] });
    const values = (bytes: number): Address => this.nextBuffer(Math.ceil(count * bytes)).start;
    switch (layout.kind) {
      case "bits":
        return vector(unpackBits(values(1 / 8), count, 0, region));
      case "fixed":
        return vector(decodeFixed({ data: values(layout.form.bytes), nulls: marks, count }, layout.form, type, region));
      case "dictionary": {
        const stored = { data: values(layout.form.bytes), nulls, count };
        return decodeCodes(type, stored, layout.form, this.entriesOf(layout.entries, layout.id), region);
      }
      case "evenBytes":
        return vector(evenRuns(values(layout.length), layout.length, count, region));
      case "evenList": {
        const items = this.read(children[0], count * layout.length);
        return vector(evenRuns(0, layout.length, count, region), items);
      }
      case "views":
        return vector(this.readViews(count, marks));
      case "bytes":
      case "list": {
        const { width } = layout;
        const offsets = this.nextBuffer(count && (count + 1) * width).start;
        const ends = { data: offsets + width, width, count, first: bytesAt(offsets, 4).readUInt32LE() };
        if (layout.kind === "list") {
          const items = this.read(children[0], 0);
          return vector(decodeOffsets(ends, { base: 0, limit: items.rows }, region), items);
        }
        const { start, end } = this.nextBuffer(0);
        return vector(decodeOffsets(ends, { base: start, limit: end - start }, region));
      }
      default:
        return tuplesOf(
          type,
          children.map((child) => this.read(child, count).columns[0]),
          count,
          nulls,
          region,
        );
    }
  }

  /** A view holds a short string itself, and else the number of a buffer and an offset into it. */
  private readViews(count: number, nulls: Address): Address {
    const { region } = this;
    const views = this.nextBuffer(count * VIEW_BYTES).start;
    const bufferCount = this.batch.variadic[this.viewField++];
    expect(bufferCount >= 0 && bufferCount <= this.batch.regions.length, "a field of views has no buffers");
    const buffers = region.allocateRows(bufferCount + 1, 8);
    for (let i = 0; i < bufferCount; i++) {
      const { start, end } = this.nextBuffer(0);
      arena.u32.set([start, end - start], (buffers >>> 2) + 2 * i);
    }
    const out = region.allocateRows(count, 8);
    const isSound = runKernel({
      key: `arrow-views ${Boolean(nulls)}`,
      args: { views, count, nulls, buffers, bufferCount, out },
      emit(fn, args) {
        fn.forEachRow(args.count, (i) => {
          const view = args.views.add(i.mul(VIEW_BYTES));
          const length = nulls ? args.nulls.add(i).load("u8").select(fn.i32(0), view.load("i32")) : view.load("i32");
          const inBuffer = (): I32 => {
            const [index, offset] = [view.load("i32", 8), view.load("i32", 12)];
            const buffer = Text.load(args.buffers.add(index.minU(args.bufferCount).shl(3)));
            const isOutside = offset.toU64().add(length.toU64()).gtU(buffer.length.toU64());
            fn.when(index.geU(args.bufferCount).or(isOutside), () => fn.return(fn.i32(0)));
            return buffer.address.add(offset);
          };
          const address = fn.choose(length.leU(MOST_INLINE_BYTES), () => view.add(4), inBuffer);
          args.out.pointer("i64").set(i, new Text(address, length).pack());
        });
        return fn.i32(1);
      },
    });
    expect(isSound, "a view lies outside its buffer");
    return out;
  }

  private readRuns({ type, children }: ArrowField, count: number): Vector {
    const ends = this.read(children[0], 0);
    const entries = this.read(children[1], ends.rows);
    const data = this.region.allocateRows(count, 4);
    const codes = arena.u32.subarray(data >>> 2, (data >>> 2) + count);
    let start = 0;
    for (const [run, end] of valuesOf(ends.columns[0], ends.rows).map(Number).entries()) {
      expect(end > start, "its runs are out of order");
      codes.fill(run, start, end);
      start = end;
    }
    expect(start >= count, "its runs end too early");
    return decodeCodes(type, { data, nulls: NONE, count }, ownForm(types.UInt32), entries, this.region);
  }
}

/** Reads record batches, and of each only the wanted columns. */
export class ArrowDecoder implements FileDecoder {
  private readonly reader: SourceReader;
  private readonly batchRegion: Region;
  private readonly dictionaryRegion: Region;
  /** By field, as they stand after the first `dictionariesRead` dictionary batches. */
  private readonly entries = new Map<ArrowField, Block>();
  private dictionariesRead = 0;

  constructor(
    private readonly plan: ArrowPlan,
    private readonly context: DecoderContext,
  ) {
    this.reader = new SourceReader(plan.source);
    [this.batchRegion, this.dictionaryRegion] = [context.openRegion(), context.openRegion()];
  }

  decode(piece: number): Iterable<Block> {
    const { plan, context, batchRegion } = this;
    const { batch, dictionaries } = plan.batches[piece];
    if (dictionaries !== this.dictionariesRead) {
      this.dictionariesRead = dictionaries;
      this.entries.clear();
      this.dictionaryRegion.reset();
    }
    batchRegion.reset();
    const reader = this.open(batch, batchRegion);
    const vectors = plan.fields.map((field, i) => {
      const column = context.columns[plan.places.indexOf(i)];
      if (!column) return void reader.skip(field);
      const place = (): string => `${plan.source.name}, batch ${piece + 1}, column ${column.name}`;
      return placingDamage(place, () => reader.read(field, batch.length, true).columns[0]);
    });
    return inBlocks(
      { rows: batch.length, columns: plan.places.map((i) => vectors[i] ?? neverAbsent(batchRegion)) },
      context,
    );
  }

  private open(batch: Batch, region: Region): BatchReader {
    return new BatchReader(
      batch,
      this.reader,
      region,
      (field, id) => this.entries.get(field) ?? this.readEntries(field, id),
    );
  }

  /** The last whole dictionary, with what has been added to it since. */
  private readEntries(field: ArrowField, id: number): Block {
    const own = this.plan.dictionaries.slice(0, this.dictionariesRead).filter((dictionary) => dictionary.id === id);
    const builder = new BlockBuilder([field.type], this.dictionaryRegion);
    for (const { batch } of own.slice(
      Math.max(
        own.findLastIndex(({ isDelta }) => !isDelta),
        0,
      ),
    )) {
      builder.append(this.open(batch, this.batchRegion).read(field, 0));
    }
    this.entries.set(field, builder.block());
    return builder.block();
  }

  close(): void {
    this.reader.close();
  }
}
