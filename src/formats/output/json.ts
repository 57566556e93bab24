import { isUtf8 } from "node:buffer";
import { arena, bytesAt } from "../../columns/arena.js";
import type { Settings } from "../../common/settings.js";
import { escapings } from "../../kernels/escaping.js";
import { isJson, isNested, type NamedType, typeName } from "../../types/data-type.js";
import { formatValue } from "../../types/format-value.js";
import { formatJson, isJsonString, type JsonStyle, jsonString } from "../../types/json-value.js";
import { type HeaderRows, headerOf } from "./delimited.js";
import { NULL_SIGN } from "./display.js";
import { type CellLayout, type RowLayout, RowWriter } from "./row-writer.js";
import { type ResultSummary, textStyleOf, type WriterContext, type WriterFactory } from "./writer.js";

const jsonStyleOf = (settings: Settings): JsonStyle => ({
  ...textStyleOf(settings),
  quotesWideIntegers: settings.output_format_json_quote_64bit_integers,
  quotesDecimals: settings.output_format_json_quote_decimals,
  quotesWideFloats: settings.output_format_json_quote_64bit_floats,
  quotesDenormals: settings.output_format_json_quote_denormals,
  escapesSlashes: settings.output_format_json_escape_forward_slashes,
  tuplesAsArrays: !settings.output_format_json_named_tuples_as_objects,
});

const quoted = (text: string, { settings }: WriterContext): string => jsonString(text, jsonStyleOf(settings));

/** In the Strings formats every value is the text that it has in TabSeparated. */
export type JsonValues = "typed" | "strings";

/** The punctuation of one row. Rows with a `colon` are objects. */
type RowShape = Readonly<{ open: string; between: string; close: string; colon?: string }>;

function jsonRows(context: WriterContext, shape: RowShape, values: JsonValues): RowLayout {
  const style = jsonStyleOf(context.settings);
  const escaping = style.escapesSlashes ? escapings.jsonAndSlashes : escapings.json;
  const cells = context.columns.map(({ name, type }, i): CellLayout => {
    const before = (i ? shape.between : shape.open) + (shape.colon ? quoted(name, context) + shape.colon : "");
    if (values === "strings") {
      const toText: CellLayout["toText"] = isNested(type) ? (value) => formatValue(value, type, style) : undefined;
      return { before, quote: '"', escaping, toText };
    }
    if (isNested(type) || isJson(type) || (type.kind === "Float" && style.quotesDenormals)) {
      return { before, quote: "", toText: (value) => formatJson(value, type, style) };
    }
    return { before, quote: isJsonString(type, style) ? '"' : "", escaping };
  });
  return {
    header: "",
    cells,
    nullText: values === "strings" ? `"${NULL_SIGN}"` : "null",
    finiteOnly: values === "typed",
    afterRow: shape.close,
    repair: (chunk) => (isUtf8(chunk) ? chunk : Buffer.from(chunk.toString())),
  };
}

const OBJECT: RowShape = { open: "{", between: ",", close: "}\n", colon: ":" };

export const jsonEachRowWriter =
  (values: JsonValues) =>
  (context: WriterContext): RowWriter => {
    if (!context.settings.output_format_json_array_of_rows)
      return new RowWriter(context, jsonRows(context, OBJECT, values));
    const rows = jsonRows(context, { ...OBJECT, close: "}" }, values);
    return new RowWriter(context, { ...rows, header: "[\n", betweenRows: ",\n", afterRows: "\n]\n" });
  };

export const prettyJsonEachRowWriter: WriterFactory = (context) =>
  new RowWriter(
    context,
    jsonRows(context, { open: "{\n    ", between: ",\n    ", close: "\n}\n", colon: ": " }, "typed"),
  );

export const jsonCompactEachRowWriter =
  (headerRows: HeaderRows, values: JsonValues): WriterFactory =>
  (context) => {
    const line = (texts: string[]): string => `[${texts.map((text) => quoted(text, context)).join(", ")}]\n`;
    return new RowWriter(context, {
      ...jsonRows(context, { open: "[", between: ", ", close: "]\n" }, values),
      header: headerOf(context.columns, headerRows, line),
      totals: (row) => `\n${row}`,
    });
  };

/** Each line is an object with one key, which says what it holds. */
export const jsonEventWriter: WriterFactory = (context) => {
  const meta = context.columns.map(({ name, type }) => ({ name, type: typeName(type) }));
  const progress = ({ rowsRead, bytesRead, elapsedMs }: ResultSummary): object => ({
    read_rows: `${rowsRead}`,
    read_bytes: `${bytesRead}`,
    elapsed_ns: `${Math.round(elapsedMs * 1e6)}`,
  });
  return new RowWriter(context, {
    ...jsonRows(context, { ...OBJECT, open: '{"row":{', close: "}}\n" }, "typed"),
    header: `${JSON.stringify({ meta })}\n`,
    totals: (row) => row.replace("row", "totals"),
    footer: (_, summary) => `${JSON.stringify({ progress: progress(summary) })}\n`,
  });
};

function documentFooter(rows: number, summary: ResultSummary, settings: Settings): string {
  const { elapsedMs, rowsRead, bytesRead, rowsBeforeLimit } = summary;
  const figures = { elapsed: elapsedMs / 1000, rows_read: rowsRead, bytes_read: bytesRead };
  const statistics = Object.entries(figures).map(([name, figure]) => `\t\t"${name}": ${figure}`);
  const members = [`"rows": ${rows}`];
  if (rowsBeforeLimit !== undefined) members.push(`"rows_before_limit_at_least": ${rowsBeforeLimit}`);
  if (settings.output_format_write_statistics) members.push(`"statistics":\n\t{\n${statistics.join(",\n")}\n\t}`);
  return `${members.map((member) => `,\n\n\t${member}`).join("")}\n}\n`;
}

/** One document, with the columns, the rows and what it cost to get them. */
export const jsonDocumentWriter =
  (compact: boolean, values: JsonValues): WriterFactory =>
  (context) => {
    const describe = ({ name, type }: NamedType): string =>
      `\t\t{\n\t\t\t"name": ${quoted(name, context)},\n\t\t\t"type": ${quoted(typeName(type), context)}\n\t\t}`;
    const shape = compact
      ? { open: "\t\t[", between: ", ", close: "]" }
      : { open: "\t\t{\n\t\t\t", between: ",\n\t\t\t", close: "\n\t\t}", colon: ": " };
    return new RowWriter(context, {
      ...jsonRows(context, shape, values),
      header: `{\n\t"meta":\n\t[\n${context.columns.map(describe).join(",\n")}\n\t],\n\n\t"data":\n\t[\n`,
      betweenRows: ",\n",
      afterRows: "\n\t]",
      totals: (row) => `,\n\n\t"totals":${compact ? ` ${row.trimStart()}` : `\n${row.replace(/^\t/gm, "")}`}`,
      extremes: (least, greatest) => {
        const member = (name: string, row: string) => `\t\t"${name}":${compact ? ` ${row.trimStart()}` : `\n${row}`}`;
        return `,\n\n\t"extremes":\n\t{\n${member("min", least)},\n${member("max", greatest)}\n\t}`;
      },
      footer: (rows, summary) => documentFooter(rows, summary, context.settings),
    });
  };

/** An array for each column. No column can be written before the last row is known, so the query's memory holds the text. */
export const jsonColumnsWriter =
  (compact: boolean): WriterFactory =>
  (context) => {
    const { columns } = context;
    const [scratch, keep] = [context.openRegion(), context.openRegion()];
    const writers = columns.map((column, i) => {
      const alone = { ...context, columns: [column], openRegion: () => scratch };
      return new RowWriter(alone, {
        ...jsonRows(alone, { open: "", between: "", close: "" }, "typed"),
        header: `\t${compact ? "" : `${quoted(column.name, context)}: `}[`,
        betweenRows: ", ",
        afterRows: i + 1 < columns.length ? "],\n" : "]\n",
      });
    });
    const held = columns.map((): Buffer[] => []);
    return {
      *write({ rows, columns: vectors }) {
        for (const [i, writer] of writers.entries()) {
          for (const chunk of writer.write({ rows, columns: [vectors[i]] })) {
            const address = keep.allocate(chunk.length);
            arena.u8.set(chunk, address);
            held[i].push(bytesAt(address, chunk.length));
            yield Buffer.alloc(0);
          }
        }
      },
      *finish(summary) {
        yield Buffer.from(compact ? "[\n" : "{\n");
        for (const [i, writer] of writers.entries()) {
          for (const chunk of held[i]) yield Buffer.from(chunk);
          yield* writer.finish(summary);
        }
        yield Buffer.from(compact ? "]\n" : "}\n");
      },
    };
  };
