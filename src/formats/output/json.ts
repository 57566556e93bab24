import { isUtf8 } from "node:buffer";
import type { Settings } from "../../common/settings.js";
import { isJson, isNested, typeName } from "../../types/data-type.js";
import { formatJson, isJsonString, type JsonStyle } from "../../types/json-value.js";
import { type HeaderRows, headerOf } from "./delimited.js";
import { escapings } from "./escaping.js";
import { type CellLayout, type RowLayout, RowWriter } from "./row-writer.js";
import { type ResultSummary, textStyleOf, type WriterContext, type WriterFactory } from "./writer.js";

const jsonString = (text: string): string => `"${escapings.json.escape(text)}"`;

const jsonStyleOf = (settings: Settings): JsonStyle => ({
  ...textStyleOf(settings),
  quotesWideIntegers: settings.output_format_json_quote_64bit_integers,
  quotesDecimals: settings.output_format_json_quote_decimals,
  escapesSlashes: true,
});

/** The punctuation of one row. */
type RowShape = Readonly<{ open: string; between: string; close: string; colon?: string }>;

function jsonRows({ columns, settings }: WriterContext, shape: RowShape): Omit<RowLayout, "header"> {
  const style = jsonStyleOf(settings);
  const cells = columns.map(({ name, type }, i): CellLayout => {
    const before = (i ? shape.between : shape.open) + (shape.colon ? jsonString(name) + shape.colon : "");
    if (isNested(type) || isJson(type)) return { before, quote: "", toText: (value) => formatJson(value, type, style) };
    return { before, quote: isJsonString(type, style) ? '"' : "", escaping: escapings.json };
  });
  const repair = (chunk: Buffer): Buffer => (isUtf8(chunk) ? chunk : Buffer.from(chunk.toString()));
  return { cells, nullText: "null", finiteOnly: true, afterRow: shape.close, repair };
}

export const jsonEachRowWriter: WriterFactory = (context) =>
  new RowWriter(context, { header: "", ...jsonRows(context, { open: "{", between: ",", close: "}\n", colon: ":" }) });

export const jsonCompactEachRowWriter =
  (headerRows: HeaderRows): WriterFactory =>
  (context) =>
    new RowWriter(context, {
      header: headerOf(context.columns, headerRows, (texts) => `[${texts.map(jsonString).join(", ")}]\n`),
      ...jsonRows(context, { open: "[", between: ", ", close: "]\n" }),
    });

function documentFooter(rows: number, summary: ResultSummary, settings: Settings): string {
  const figures = { elapsed: summary.elapsedMs / 1000, rows_read: summary.rowsRead, bytes_read: summary.bytesRead };
  const members = Object.entries(figures).map(([name, figure]) => `\t\t"${name}": ${figure}`);
  const statistics = settings.output_format_write_statistics
    ? `,\n\n\t"statistics":\n\t{\n${members.join(",\n")}\n\t}`
    : "";
  return `\n\t],\n\n\t"rows": ${rows}${statistics}\n}\n`;
}

/** One document, with the columns, the rows and what it cost to get them. */
export const jsonDocumentWriter =
  (compact: boolean): WriterFactory =>
  (context) => {
    const meta = context.columns.map(
      ({ name, type }) =>
        `\t\t{\n\t\t\t"name": ${jsonString(name)},\n\t\t\t"type": ${jsonString(typeName(type))}\n\t\t}`,
    );
    const shape = compact
      ? { open: "\t\t[", between: ", ", close: "]" }
      : { open: "\t\t{\n\t\t\t", between: ",\n\t\t\t", close: "\n\t\t}", colon: ": " };
    return new RowWriter(context, {
      header: `{\n\t"meta":\n\t[\n${meta.join(",\n")}\n\t],\n\n\t"data":\n\t[\n`,
      ...jsonRows(context, shape),
      betweenRows: ",\n",
      footer: (rows, summary) => documentFooter(rows, summary, context.settings),
    });
  };
