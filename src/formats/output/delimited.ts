import { isNested, type NamedType, typeName } from "../../types/data-type.js";
import { formatValue, isQuoted } from "../../types/format-value.js";
import type { Value } from "../../types/value.js";
import { escapings } from "./escaping.js";
import { type CellLayout, RowWriter } from "./row-writer.js";
import { textStyleOf, type WriterContext, type WriterFactory } from "./writer.js";

/** The rows before the data: none, the names, or the names and then the types. */
export type HeaderRows = 0 | 1 | 2;

export function headerOf(columns: readonly NamedType[], rows: HeaderRows, line: (texts: string[]) => string): string {
  const lines = [columns.map(({ name }) => name), columns.map(({ type }) => typeName(type))];
  return lines.slice(0, rows).map(line).join("");
}

function nestedText({ type }: NamedType, { settings }: WriterContext): CellLayout["toText"] {
  const style = textStyleOf(settings);
  return isNested(type) ? (value: Value) => formatValue(value, type, style) : undefined;
}

export const tsvWriter =
  (headerRows: HeaderRows, raw: boolean): WriterFactory =>
  (context) => {
    const escaping = raw ? undefined : escapings.backslash;
    const line = (texts: string[]): string => `${texts.map((text) => escaping?.escape(text) ?? text).join("\t")}\n`;
    return new RowWriter(context, {
      header: headerOf(context.columns, headerRows, line),
      cells: context.columns.map((column, i) => ({
        before: i ? "\t" : "",
        quote: "",
        escaping: isNested(column.type) ? undefined : escaping,
        toText: nestedText(column, context),
      })),
      nullText: context.settings.format_tsv_null_representation,
      afterRow: "\n",
    });
  };

export const csvWriter =
  (headerRows: HeaderRows): WriterFactory =>
  (context) => {
    const delimiter = context.settings.format_csv_delimiter || ",";
    const line = (texts: string[]): string =>
      `${texts.map((text) => `"${escapings.csv.escape(text)}"`).join(delimiter)}\n`;
    return new RowWriter(context, {
      header: headerOf(context.columns, headerRows, line),
      cells: context.columns.map((column, i) => ({
        before: i ? delimiter : "",
        quote: isQuoted(column.type) ? '"' : "",
        escaping: escapings.csv,
        toText: nestedText(column, context),
      })),
      nullText: context.settings.format_csv_null_representation,
      afterRow: "\n",
    });
  };
