import { isUtf8 } from "node:buffer";
import type { Settings } from "../../common/settings.js";
import { type DataType, isNested, typeName } from "../../types/data-type.js";
import { formatValue, isQuoted } from "../../types/format-value.js";
import type { Value } from "../../types/value.js";
import { type HeaderRows, headerOf } from "./delimited.js";
import { escapings } from "./escaping.js";
import { type CellLayout, type RowLayout, RowWriter } from "./row-writer.js";
import { type ResultSummary, textStyleOf, type WriterContext, type WriterFactory } from "./writer.js";

const jsonString = (text: string): string => `"${escapings.json.escape(text)}"`;

function isJsonString(type: DataType, settings: Settings): boolean {
  if (type.kind === "Int" && type.bits >= 64) return settings.output_format_json_quote_64bit_integers;
  return type.kind === "Decimal" ? settings.output_format_json_quote_decimals : isQuoted(type);
}

export function formatJson(value: Value, type: DataType, settings: Settings): string {
  if (value === null || (type.kind === "Float" && !Number.isFinite(value))) return "null";
  const items = value as readonly Value[];
  const plain = (item: Value, of: DataType): string => formatValue(item, of, textStyleOf(settings));
  const member = (key: string, item: Value, of: DataType): string =>
    `${jsonString(key)}:${formatJson(item, of, settings)}`;
  switch (type.kind) {
    case "Array":
      return `[${items.map((item) => formatJson(item, type.element, settings))}]`;
    case "Tuple":
      return type.names
        ? `{${type.names.map((name, i) => member(name, items[i], type.elements[i]))}}`
        : `[${items.map((item, i) => formatJson(item, type.elements[i], settings))}]`;
    case "Map":
      return `{${(items as readonly Value[][]).map(([key, item]) => member(plain(key, type.key), item, type.value))}}`;
    default:
      return isJsonString(type, settings) ? jsonString(plain(value, type)) : plain(value, type);
  }
}

/** The punctuation of one row. */
type RowShape = Readonly<{ open: string; between: string; close: string; colon?: string }>;

function jsonRows({ columns, settings }: WriterContext, shape: RowShape): Omit<RowLayout, "header"> {
  const cells = columns.map(({ name, type }, i): CellLayout => {
    const before = (i ? shape.between : shape.open) + (shape.colon ? jsonString(name) + shape.colon : "");
    if (isNested(type)) return { before, quote: "", toText: (value) => formatJson(value, type, settings) };
    return { before, quote: isJsonString(type, settings) ? '"' : "", escaping: escapings.json };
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
