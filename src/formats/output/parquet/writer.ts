import { deserialize } from "node:v8";
import type { ColumnMetaData, RowGroup } from "hyparquet";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import type { Block } from "../../../columns/vector.js";
import { present } from "../../../common/errors.js";
import { loadZstd } from "../../compression/zstd-module.js";
import type { FormatWriter, Part, WriterFactory } from "../writer.js";
import { GroupEncoder } from "./groups.js";

const MAGIC = "PAR1";

/** Puts row groups one after another, and lists them in the footer. */
class ParquetWriter implements FormatWriter {
  private readonly groups: RowGroup[] = [];
  private offset = 0;

  constructor(private readonly encoder: GroupEncoder) {}

  *write(block: Block): Iterable<Buffer> {
    for (const part of this.encoder.encode(block)) yield* this.append(part);
  }

  *append({ rows, bytes, notes }: Part): Iterable<Buffer> {
    if (rows === 0) return yield bytes;
    const start = BigInt(this.offset || MAGIC.length);
    const chunks: ColumnMetaData[] = deserialize(present(notes, "row group's metadata"));
    for (const chunk of chunks) {
      chunk.data_page_offset += start;
      if (chunk.dictionary_page_offset !== undefined) chunk.dictionary_page_offset += start;
    }
    this.groups.push({
      columns: chunks.map((chunk) => ({
        file_offset: chunk.dictionary_page_offset ?? chunk.data_page_offset,
        meta_data: chunk,
      })),
      total_byte_size: chunks.reduce((sum, chunk) => sum + chunk.total_uncompressed_size, 0n),
      num_rows: BigInt(rows),
    });
    yield* this.emit(bytes);
  }

  private emit(bytes: Buffer): Buffer[] {
    const chunks = this.offset === 0 ? [Buffer.from(MAGIC), bytes] : [bytes];
    for (const { length } of chunks) this.offset += length;
    return chunks;
  }

  *finish(): Iterable<Buffer> {
    for (const part of this.encoder.flush()) yield* this.append(part);
    const footer = new ByteWriter();
    writeMetadata(footer, {
      version: 1,
      created_by: "Glasshouse",
      schema: this.encoder.schema.elements,
      num_rows: this.groups.reduce((sum, group) => sum + group.num_rows, 0n),
      row_groups: this.groups,
      metadata_length: 0,
    } as Parameters<typeof writeMetadata>[1]);
    yield* this.emit(Buffer.concat([footer.getBytes(), Buffer.from(MAGIC)]));
  }
}

export const parquetWriter: WriterFactory = async (context) => {
  if (context.settings.output_format_parquet_compression_method === "zstd") await loadZstd();
  return new ParquetWriter(new GroupEncoder(context));
};
