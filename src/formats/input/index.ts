import { FormatTable, withHeaders } from "../names.js";
import type { InputFormat } from "./format.js";
import { parquetFormat } from "./parquet/file.js";
import { delimitedFormat } from "./text/delimited-file.js";
import { jsonEachRowFormat } from "./text/json-file.js";

export const inputFormats = new FormatTable<InputFormat>("input", {
  ...withHeaders("TabSeparated TSV", (rows) => delimitedFormat("tsv", rows)),
  ...withHeaders("TabSeparatedRaw TSVRaw Raw", (rows) => delimitedFormat("raw", rows)),
  ...withHeaders("CSV", (rows) => delimitedFormat("csv", rows)),
  "JSONEachRow JSONLines NDJSON JSONL JSON": jsonEachRowFormat,
  Parquet: parquetFormat,
});
