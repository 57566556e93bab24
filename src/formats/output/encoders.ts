/** The formats that large files are written in, whose rows the lanes of a query can encode. */
import { csvWriter, tsvWriter } from "./delimited.js";
import { jsonEachRowWriter } from "./json.js";
import { GroupEncoder } from "./parquet/groups.js";
import type { PartEncoder, WriterContext } from "./writer.js";

/** `mostBytes` bounds a part, where the format lets the encoder choose. */
export const partEncoders = {
  csv: csvWriter(0),
  tsv: tsvWriter(0, false),
  jsonLines: jsonEachRowWriter("typed"),
  parquet: (context, mostBytes) => new GroupEncoder(context, mostBytes),
} satisfies Record<string, (context: WriterContext, mostBytes: number) => PartEncoder>;

export type EncoderName = keyof typeof partEncoders;
