import { serialize } from "node:v8";
import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import type { Region } from "../../../columns/region.js";
import { type Block, sliceBlock } from "../../../columns/vector.js";
import type { Settings } from "../../../common/settings.js";
import { BlockBuilder } from "../../../kernels/column-builder.js";
import type { DataType } from "../../../types/data-type.js";
import { asDeclared } from "../../binary/buffers.js";
import { compressSnappy } from "../../compression/snappy.js";
import { compressZstd } from "../../compression/zstd.js";
import { distinctNames } from "../../javascript/rows.js";
import type { Part, PartEncoder, WriterContext } from "../writer.js";
import { ChunkWriter, type PageCodec } from "./chunk.js";
import { leavesOf } from "./levels.js";
import { schemaOf } from "./schema.js";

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

/** Rows wait until they fill a page, and pages until they fill a row group, which is a part. Its notes are its
 * columns' metadata, with offsets from its own start. */
export class GroupEncoder implements PartEncoder {
  private readonly types: readonly DataType[];
  readonly schema: ReturnType<typeof schemaOf>;
  private readonly regions: Readonly<Record<"waiting" | "page" | "group", Region>>;
  private waiting: BlockBuilder | undefined;
  private chunks: ChunkWriter[] | undefined;
  private groupRows = 0;

  constructor(
    private readonly context: WriterContext,
    private readonly mostBytes = Infinity,
  ) {
    const { columns, settings, openRegion } = context;
    this.types = columns.map(({ type }) => type);
    this.schema = schemaOf(distinctNames(columns.map(({ name }) => name)), this.types, settings);
    this.regions = { waiting: openRegion(), page: openRegion(), group: openRegion() };
  }

  private get groupRoom(): number {
    return Math.max(this.context.settings.output_format_parquet_row_group_size, 1) - this.groupRows;
  }

  *encode(block: Block): Iterable<Part> {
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

  private *writeWaiting(): Iterable<Part> {
    if (this.waiting) yield* this.writePages(this.waiting.block());
    this.waiting = undefined;
    this.regions.waiting.reset();
  }

  private *writePages({ rows, columns }: Block): Iterable<Part> {
    const { page, group } = this.regions;
    const codec = CODECS[this.context.settings.output_format_parquet_compression_method];
    this.chunks ??= this.schema.leaves.map((leaf) => new ChunkWriter(leaf, codec, group));
    let leaf = 0;
    for (const [i, column] of columns.entries()) {
      page.reset();
      for (const entries of leavesOf(asDeclared(column, this.types[i]), rows, page))
        this.chunks[leaf++].addPage(entries, page);
      yield { rows: 0, bytes: Buffer.alloc(0) };
    }
    this.groupRows += rows;
    const bytes = this.chunks.reduce((sum, { storedBytes }) => sum + storedBytes, 0);
    if (this.groupRoom === 0 || bytes > Math.min(MOST_GROUP_BYTES, this.mostBytes)) yield* this.writeGroup();
  }

  private *writeGroup(): Iterable<Part> {
    if (!this.chunks) return;
    let offset = 0;
    const chunks = this.chunks.map((chunk) => {
      const finished = chunk.finish(offset, this.regions.page);
      offset += chunk.storedBytes;
      return finished;
    });
    const rows = this.groupRows;
    [this.chunks, this.groupRows] = [undefined, 0];
    this.regions.group.reset();
    yield {
      rows,
      bytes: Buffer.concat(chunks.flatMap(({ pages }) => pages)),
      notes: serialize(chunks.map(({ metadata }) => metadata)),
    };
  }

  *flush(): Iterable<Part> {
    yield* this.writeWaiting();
    yield* this.writeGroup();
  }
}
