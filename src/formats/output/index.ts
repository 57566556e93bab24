import { recordsWriter } from "../binary/records.js";
import { FormatTable, withHeaders } from "../names.js";
import { nativeWriter, rowBinaryWriter } from "./clickhouse-binary.js";
import { csvWriter, markdownWriter, tskvWriter, tsvWriter, valuesWriter } from "./delimited.js";
import type { EncoderName } from "./encoders.js";
import {
  jsonColumnsWriter,
  jsonCompactEachRowWriter,
  jsonDocumentWriter,
  jsonEachRowWriter,
  jsonEventWriter,
  prettyJsonEachRowWriter,
} from "./json.js";
import { type PrettyStyle, PrettyWriter } from "./pretty.js";
import { nullWriter, type WriterContext, type WriterFactory } from "./writer.js";

export type OutputFormat = Readonly<{
  contentType: string;
  open: WriterFactory;
  /** Nothing can be appended to it. */
  isWhole?: boolean;
  /** What makes the parts that its writer can `append`. */
  encoder?: EncoderName;
}>;

const text = (subtype: string, open: WriterFactory): OutputFormat => ({
  contentType: `${subtype}; charset=UTF-8`,
  open,
});

const plain = (open: WriterFactory): OutputFormat => text("text/plain", open);
const jsonLines = (open: WriterFactory): OutputFormat => text("application/x-ndjson", open);
const document = (open: WriterFactory): OutputFormat => ({ ...text("application/json", open), isWhole: true });

const BINARY = "application/octet-stream";

const arrow = (kind: "file" | "stream"): OutputFormat => ({
  contentType: `application/vnd.apache.arrow.${kind}`,
  isWhole: true,
  open: async (context) => new (await import("./arrow.js")).ArrowWriter(context, kind === "file"),
});

/** Tables are drawn whole, so MonoBlock changes nothing. */
function pretty(name: string, style: PrettyStyle): Record<string, OutputFormat> {
  const colourless = (context: WriterContext): WriterContext => ({
    ...context,
    settings: { ...context.settings, output_format_pretty_color: false },
  });
  return {
    [`${name} ${name}MonoBlock`]: plain((context) => new PrettyWriter(context, style)),
    [`${name}NoEscapes ${name}NoEscapesMonoBlock`]: plain((context) => new PrettyWriter(colourless(context), style)),
  };
}

export const outputFormats = new FormatTable<OutputFormat>("output", {
  ...withHeaders("TabSeparated TSV", (rows) => ({
    ...text("text/tab-separated-values", tsvWriter(rows, false)),
    encoder: "tsv" as const,
  })),
  ...withHeaders("TabSeparatedRaw TSVRaw Raw LineAsString", (rows) =>
    text("text/tab-separated-values", tsvWriter(rows, true)),
  ),
  ...withHeaders("CSV", (rows) => ({ ...text("text/csv", csvWriter(rows)), encoder: "csv" as const })),
  TSKV: plain(tskvWriter),
  Values: plain(valuesWriter),
  "Markdown MD": text("text/markdown", markdownWriter),
  ...withHeaders("JSONCompactEachRow", (rows) => jsonLines(jsonCompactEachRowWriter(rows, "typed"))),
  ...withHeaders("JSONCompactStringsEachRow", (rows) => jsonLines(jsonCompactEachRowWriter(rows, "strings"))),
  "JSONEachRow JSONLines NDJSON JSONL": { ...jsonLines(jsonEachRowWriter("typed")), encoder: "jsonLines" },
  JSONStringsEachRow: jsonLines(jsonEachRowWriter("strings")),
  "PrettyJSONEachRow PrettyJSONLines PrettyNDJSON": jsonLines(prettyJsonEachRowWriter),
  JSONEachRowWithProgress: jsonLines(jsonEventWriter),
  JSON: document(jsonDocumentWriter(false, "typed")),
  JSONStrings: document(jsonDocumentWriter(false, "strings")),
  JSONCompact: document(jsonDocumentWriter(true, "typed")),
  JSONCompactStrings: document(jsonDocumentWriter(true, "strings")),
  JSONColumns: document(jsonColumnsWriter(false)),
  JSONCompactColumns: document(jsonColumnsWriter(true)),
  ...pretty("Pretty", "grid"),
  ...pretty("PrettyCompact", "compact"),
  ...pretty("PrettySpace", "space"),
  Vertical: plain((context) => new PrettyWriter(context, "vertical")),
  ...withHeaders("RowBinary", (rows) => ({ contentType: BINARY, open: rowBinaryWriter(rows) })),
  Native: { contentType: BINARY, open: nativeWriter },
  GlasshouseRecords: { contentType: BINARY, open: recordsWriter },
  Parquet: {
    contentType: "application/vnd.apache.parquet",
    isWhole: true,
    encoder: "parquet",
    open: async (context) => (await import("./parquet/writer.js")).parquetWriter(context),
  },
  Arrow: arrow("file"),
  ArrowStream: arrow("stream"),
  Null: plain(nullWriter),
});
