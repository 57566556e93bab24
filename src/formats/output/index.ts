import { FormatTable, withHeaders } from "../names.js";
import { csvWriter, tsvWriter } from "./delimited.js";
import { jsonCompactEachRowWriter, jsonDocumentWriter, jsonEachRowWriter } from "./json.js";
import { type PrettyStyle, PrettyWriter } from "./pretty.js";
import { nullWriter, type WriterFactory } from "./writer.js";

export type { FormatWriter, ResultSummary, WriterContext } from "./writer.js";

export type OutputFormat = Readonly<{ contentType: string; open: WriterFactory }>;

const text = (subtype: string, open: WriterFactory): OutputFormat => ({
  contentType: `${subtype}; charset=UTF-8`,
  open,
});

/** Tables have no colours and are drawn whole, so these variants are all alike. */
function pretty(name: string, style: PrettyStyle): Record<string, OutputFormat> {
  const names = ["", "NoEscapes", "MonoBlock", "NoEscapesMonoBlock"].map((variant) => name + variant);
  return { [names.join(" ")]: text("text/plain", (context) => new PrettyWriter(context, style)) };
}

export const outputFormats = new FormatTable<OutputFormat>("output", {
  ...withHeaders("TabSeparated TSV", (rows) => text("text/tab-separated-values", tsvWriter(rows, false))),
  ...withHeaders("TabSeparatedRaw TSVRaw Raw", (rows) => text("text/tab-separated-values", tsvWriter(rows, true))),
  ...withHeaders("CSV", (rows) => text("text/csv", csvWriter(rows))),
  ...withHeaders("JSONCompactEachRow", (rows) => text("application/x-ndjson", jsonCompactEachRowWriter(rows))),
  "JSONEachRow JSONLines NDJSON JSONL": text("application/x-ndjson", jsonEachRowWriter),
  JSON: text("application/json", jsonDocumentWriter(false)),
  JSONCompact: text("application/json", jsonDocumentWriter(true)),
  ...pretty("Pretty", "grid"),
  ...pretty("PrettyCompact", "compact"),
  ...pretty("PrettySpace", "space"),
  Null: text("text/plain", nullWriter),
});
