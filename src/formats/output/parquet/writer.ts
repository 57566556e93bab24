import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import type { RowGroup } from "hyparquet";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import type { Region } from "../../../columns/region.js";
import { type Block, sliceBlock } from "../../../columns/vector.js";
import type { Settings } from "../../../common/settings.js";
import { BlockBuilder } from "../../../kernels/column-builder.js";
import type { DataType } from "../../../types/data-type.js";
import { asDeclared } from "../../binary/buffers.js";
import { compressSnappy } from "../../compression/snappy.js";
import { compressZstd } from "../../compression/zstd.js";
import { loadZstd } from "../../compression/zstd-module.js";
import { distinctNames } from "../../javascript/rows.js";
import type { FormatWriter, WriterContext, WriterFactory } from "../writer.js";
import { ChunkWriter, type PageCodec } from "./chunk.js";
import { leavesOf } from "./levels.js";
import { schemaOf } from "./schema.js";

const MAGIC = "PAR1";
const PAGE_ROWS = 16_384;
const MOST_GROUP_BYTES = 128 * 2 ** 20;
const MOST_WAITING_BYTES = 32 * 2 ** 20;

const CODECS: Readonly<Record<Settings["output_format_parquet_compression_method"], PageCodec>> = {
  snappy: { name: "SNAPPY", compress: compressSnappy },
  zstd: { name: "ZSTD", compress: compressZstd },
  gzip: { name: "GZIP", compress: (page) => gzipSync(page, { level: 3 }) },
  brotli: {
    name: "BROTLI",
    compress: (page) => brotliCompressSync(page, { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } }),
  },
  none: { name: "UNCOMPRESSED", compress: (page) => page },
};

/** Rows wait until they fill a page, and pages until they fill a row group. */
class ParquetWriter implements FormatWriter {
  private readonly types: readonly DataType[];
  private readonly schema: ReturnType<typeof schemaOf>;
  private readonly regions: Readonly<Record<"waiting" | "page" | "group", Region>>;
  private readonly groups: RowGroup[] = [];
  private waiting: BlockBuilder | undefined;
  private chunks: ChunkWriter[] | undefined;
  private groupRows = 0;
  private offset = 0;

  constructor(private readonly context: WriterContext) {
    const { columns, settings, openRegion } = context;
    this.types = columns.map(({ type }) => type);
    this.schema = schemaOf(distinctNames(columns.map(({ name }) => name)), this.types, settings);
    this.regions = { waiting: openRegion(), page: openRegion(), group: openRegion() };
  }

  private get groupRoom(): number {
    return Math.max(this.context.settings.output_format_parquet_row_group_size, 1) - this.groupRows;
  }

  *write(block: Block): Iterable<Buffer> {
    for (let first = 0; first < block.rows; ) {
      const pageRows = Math.min(PAGE_ROWS, this.groupRoom);
      const rows = sliceBlock(block, first, Math.min(block.rows - first, pageRows - (this.waiting?.rows ?? 0)));
      first += rows.rows;
      if (rows.rows === pageRows) {
        yield* this.writePages(rows);
        continue;
      }
      this.waiting ??= new BlockBuilder(this.types, this.regions.waiting);
      this.waiting.append(rows);
      if (this.waiting.rows === pageRows || this.regions.waiting.bytesHeld > MOST_WAITING_BYTES)
        yield* this.writeWaiting();
    }
  }

  private *writeWaiting(): Iterable<Buffer> {
    if (this.waiting) yield* this.writePages(this.waiting.block());
    this.waiting = undefined;
    this.regions.waiting.reset();
  }

  private *writePages({ rows, columns }: Block): Iterable<Buffer> {
    const { page, group } = this.regions;
    const codec = CODECS[this.context.settings.output_format_parquet_compression_method];
    this.chunks ??= this.schema.leaves.map((leaf) => new ChunkWriter(leaf, codec, group));
    let leaf = 0;
    for (const [i, column] of columns.entries()) {
      page.reset();
      for (const entries of leavesOf(asDeclared(column, this.types[i]), rows, page))
        this.chunks[leaf++].addPage(entries, page);
      yield Buffer.alloc(0);
    }
    this.groupRows += rows;
    const bytes = this.chunks.reduce((sum, { storedBytes }) => sum + storedBytes, 0);
    if (this.groupRoom === 0 || bytes > MOST_GROUP_BYTES) yield* this.writeGroup();
  }

  private *emit(parts: readonly Uint8Array[]): Iterable<Buffer> {
    const chunk = Buffer.concat(this.offset === 0 ? [Buffer.from(MAGIC), ...parts] : parts);
    this.offset += chunk.length;
    yield chunk;
  }

  private *writeGroup(): Iterable<Buffer> {
    if (!this.chunks) return;
    const group: RowGroup = { columns: [], total_byte_size: 0n, num_rows: BigInt(this.groupRows) };
    for (const chunk of this.chunks) {
      const offset = this.offset || MAGIC.length;
      const { pages, metadata } = chunk.finish(offset, this.regions.page);
      group.columns.push({ file_offset: BigInt(offset), meta_data: metadata });
      group.total_byte_size += metadata.total_uncompressed_size;
      yield* this.emit(pages);
    }
    this.groups.push(group);
    [this.chunks, this.groupRows] = [undefined, 0];
    this.regions.group.reset();
  }

  *finish(): Iterable<Buffer> {
    yield* this.writeWaiting();
    yield* this.writeGroup();
    const footer = new ByteWriter();
    writeMetadata(footer, {
      version: 1,
      created_by: "Glasshouse",
      schema: this.schema.elements,
      num_rows: this.groups.reduce((sum, group) => sum + group.num_rows, 0n),
      row_groups: this.groups,
      metadata_length: 0,
    } as Parameters<typeof writeMetadata>[1]);
    yield* this.emit([footer.getBytes(), Buffer.from(MAGIC)]);
  }
}

export const parquetWriter: WriterFactory = async (context) => {
  if (context.settings.output_format_parquet_compression_method === "zstd") await loadZstd();
  return new ParquetWriter(context);
};
