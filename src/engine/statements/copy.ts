/** COPY, as the INSERT or the query that it amounts to. */
import { analyzeConstant } from "../../analyzer/analyze.js";
import { fail } from "../../common/errors.js";
import { withSettings } from "../../common/settings.js";
import { compressionOf } from "../../formats/compression/streams.js";
import { formatOfPath } from "../../formats/names.js";
import type * as ast from "../../sql/ast.js";
import { asterisk, identifier, stringLiteral } from "../../sql/build.js";
import { formatValue } from "../../types/format-value.js";
import type { StatementContext } from "../context.js";
import { STANDARD_INPUT } from "../files/inputs.js";
import { writeFile } from "../files/outfile.js";
import { runQuery } from "../planning.js";
import type { Handler } from "../result.js";
import { insert } from "./insert.js";

type Layout = Readonly<{ format: string; compression?: string; settings: Record<string, string> }>;

const SYNONYMS: Readonly<Record<string, string>> = {
  delim: "delimiter",
  sep: "delimiter",
  nullstr: "null",
  codec: "compression",
};
const FORMATS: Readonly<Record<string, string>> = { text: "TSV", json: "JSONEachRow" };

function optionsOf({ options }: ast.Copy, context: StatementContext): Map<string, string> {
  return new Map(
    options.map(({ name, value }) => {
      const key = name.toLowerCase();
      if (value?.kind === "identifier") return [SYNONYMS[key] ?? key, value.parts[0].text];
      const folded = value && analyzeConstant(value, context);
      return [SYNONYMS[key] ?? key, folded ? formatValue(folded.value, folded.type) : "true"];
    }),
  );
}

function layoutOf(statement: ast.Copy, context: StatementContext): Layout {
  const { path, direction, span } = statement;
  const options = optionsOf(statement, context);
  const take = (name: string): string | undefined => {
    const value = options.get(name);
    options.delete(name);
    return value;
  };
  const settings: Record<string, string> = {};
  const pass = (option: string, setting: string): void => {
    const value = take(option);
    if (value !== undefined) settings[setting] = value;
  };
  const named = take("format") ?? (path === undefined ? "text" : formatOfPath(compressionOf(path, "none").innerPath));
  let format = FORMATS[named?.toLowerCase() ?? ""] ?? named ?? "CSV";
  if (options.get("delimiter") === "\t" && /^tsv$/i.test(format)) take("delimiter");
  const family = options.has("delimiter") && /^tsv$/i.test(format) ? "csv" : format.toLowerCase();
  if (direction === "from") {
    pass("encoding", "input_format_encoding");
    if (family === "jsoneachrow") format = "JSON";
  } else if (family === "parquet") {
    if (options.get("compression")?.toLowerCase() === "uncompressed") options.set("compression", "none");
    pass("compression", "output_format_parquet_compression_method");
    pass("row_group_size", "output_format_parquet_row_group_size");
  }
  if (family === "csv" || family === "tsv") {
    pass("delimiter", "format_csv_delimiter");
    if (family === "csv" && direction === "to") settings.format_csv_null_representation = "";
    pass("null", `format_${family}_null_representation`);
    for (const mark of ["quote", "escape"]) if (options.get(mark) === '"') take(mark);
    const header = take("header");
    if (header !== undefined && !/^(true|on|1|match|false|off|0)$/i.test(header))
      fail("BAD_ARGUMENTS", `HEADER takes true or false, not ${header}`, { span });
    const hasHeader = header === undefined ? undefined : /^(true|on|1|match)$/i.test(header);
    const writesNames = direction === "to" && (hasHeader ?? path !== undefined);
    format = family.toUpperCase() + (writesNames || header?.toLowerCase() === "match" ? "WithNames" : "");
    if (direction === "from" && hasHeader !== undefined && !format.endsWith("WithNames")) {
      settings[`input_format_${family}_detect_header`] = "0";
      settings[`input_format_${family}_skip_first_lines`] = String(Number(hasHeader));
    }
  }
  const compression = path === undefined && direction === "to" ? undefined : take("compression");
  for (const name of options.keys())
    fail("NOT_IMPLEMENTED", `This COPY in ${format} does not take this ${name.toUpperCase()} option`, { span });
  return { format, compression, settings };
}

export const copy: Handler<"copy"> = async (statement, context) => {
  const { subject, direction, path, span } = statement;
  const { format, compression, settings } = layoutOf(statement, context);
  context.settings = withSettings(context.settings, settings);
  const columns = statement.columns?.map(identifier);
  if (direction === "from") {
    if (subject.kind !== "tableName") fail("SYNTAX_ERROR", "COPY FROM takes a table", { span });
    const source: ast.InsertSource = {
      kind: "infile",
      path: stringLiteral(path ?? STANDARD_INPUT, span),
      format: { text: format, quoted: false, span },
      compression,
      span,
    };
    await insert({ kind: "insert", target: subject, columns, source, span }, context);
    return undefined;
  }
  const query: ast.Query =
    subject.kind === "tableName"
      ? { kind: "select", columns: columns ?? [asterisk(span)], from: { kind: "table", table: subject, span }, span }
      : subject;
  const result = await runQuery(query, context);
  if (path === undefined) return { ...result, format };
  await writeFile(result, { path, format, compression, mode: "truncate" }, context);
  return undefined;
};
