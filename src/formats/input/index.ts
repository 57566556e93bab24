import { types } from "../../types/data-type.js";
import { FormatTable, withHeaders } from "../names.js";
import { nativeFormat, rowBinaryFormat } from "./binary/files.js";
import type { InputFormat } from "./format.js";
import { parquetFormat } from "./parquet/file.js";
import { readSource, type Source } from "./source.js";
import { delimitedFormat, lineFormat } from "./text/delimited-file.js";
import { documentFormat, rowsFormat, wholeObjectFormat } from "./text/json-file.js";
import { columnsFormat, tskvFormat } from "./text/rewritten.js";

export const inputFormats = new FormatTable<InputFormat>("input", {
  ...withHeaders("TabSeparated TSV", (rows) => delimitedFormat("tsv", rows)),
  ...withHeaders("TabSeparatedRaw TSVRaw Raw", (rows) => delimitedFormat("raw", rows)),
  ...withHeaders("CSV", (rows) => delimitedFormat("csv", rows)),
  LineAsString: lineFormat,
  TSKV: tskvFormat,
  Values: rowsFormat({ shape: "tuples", isTextual: false }),
  "JSONEachRow JSONLines NDJSON JSONL PrettyJSONEachRow": rowsFormat({ shape: "objects", isTextual: false }),
  JSONStringsEachRow: rowsFormat({ shape: "objects", isTextual: true }),
  ...withHeaders("JSONCompactEachRow", (rows) => rowsFormat({ shape: "arrays", isTextual: false }, rows)),
  ...withHeaders("JSONCompactStringsEachRow", (rows) => rowsFormat({ shape: "arrays", isTextual: true }, rows)),
  "JSON JSONCompact": documentFormat(false),
  "JSONStrings JSONCompactStrings": documentFormat(true),
  JSONColumns: columnsFormat("objects"),
  JSONCompactColumns: columnsFormat("arrays"),
  JSONAsString: wholeObjectFormat(types.String),
  JSONAsObject: wholeObjectFormat(types.JSON),
  ...withHeaders("RowBinary", rowBinaryFormat),
  Native: nativeFormat,
  Parquet: parquetFormat,
  "Arrow ArrowStream": async (sources, options) => (await import("./arrow/file.js")).arrowFormat(sources, options),
});

/** For data whose name says nothing: the format that its first bytes show, or else CSV. */
export function formatOfContent(source: Source): string {
  const start = readSource(source, 0, 64).toString("latin1");
  if (start.startsWith("PAR1")) return "Parquet";
  if (start.startsWith("ARROW1") || start.startsWith("\xff\xff\xff\xff")) return "Arrow";
  return /^(\xef\xbb\xbf)?\s*(\[\s*)?\{/.test(start) ? "JSON" : "CSV";
}
