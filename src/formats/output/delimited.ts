import { type Escaping, escapings } from "../../kernels/escaping.js";
import { isNested, type NamedType, typeName } from "../../types/data-type.js";
import { formatValue, isQuoted } from "../../types/format-value.js";
import type { Value } from "../../types/value.js";
import { alignsRight } from "./display.js";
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

const afterBlankLine = (...rows: string[]): string => `\n${rows.join("")}`;

function tsvCell(
  column: NamedType,
  before: string,
  escaping: Escaping | undefined,
  context: WriterContext,
): CellLayout {
  return {
    before,
    quote: "",
    escaping: isNested(column.type) ? undefined : escaping,
    toText: nestedText(column, context),
  };
}

export const tsvWriter =
  (headerRows: HeaderRows, raw: boolean) =>
  (context: WriterContext): RowWriter => {
    const { columns, settings } = context;
    const escaping = raw ? undefined : escapings.backslash;
    const afterRow = settings.output_format_tsv_crlf_end_of_line ? "\r\n" : "\n";
    const line = (texts: string[]): string => texts.map((text) => escaping?.escape(text) ?? text).join("\t") + afterRow;
    return new RowWriter(context, {
      header: headerOf(columns, headerRows, line),
      cells: columns.map((column, i) => tsvCell(column, i ? "\t" : "", escaping, context)),
      nullText: settings.format_tsv_null_representation,
      afterRow,
      totals: afterBlankLine,
      extremes: afterBlankLine,
    });
  };

export const tskvWriter: WriterFactory = (context) => {
  const escaping = escapings.backslash;
  const key = ({ name }: NamedType): string => `${escaping.escape(name).replaceAll("=", "\\=")}=`;
  return new RowWriter(context, {
    header: "",
    cells: context.columns.map((column, i) => tsvCell(column, (i ? "\t" : "") + key(column), escaping, context)),
    nullText: context.settings.format_tsv_null_representation,
    afterRow: "\n",
    totals: afterBlankLine,
    extremes: afterBlankLine,
  });
};

/** A spreadsheet runs a cell that starts so, even if it is quoted. */
const withoutFormula = (text: string): string => text.replace(/^[=+\-@\t\r]/, "'$&");

export const csvWriter =
  (headerRows: HeaderRows) =>
  (context: WriterContext): RowWriter => {
    const { columns, settings } = context;
    const delimiter = settings.format_csv_delimiter.replace("\\t", "\t") || ",";
    const afterRow = settings.output_format_csv_crlf_end_of_line ? "\r\n" : "\n";
    const guard = settings.output_format_csv_escape_formulas ? withoutFormula : undefined;
    const line = (texts: string[]): string =>
      texts.map((text) => `"${escapings.csv.escape(guard?.(text) ?? text)}"`).join(delimiter) + afterRow;
    const guarded = ({ type }: NamedType): CellLayout["toText"] =>
      guard && (type.kind === "String" || type.kind === "Enum")
        ? (value) => guard(formatValue(value, type))
        : undefined;
    return new RowWriter(context, {
      header: headerOf(columns, headerRows, line),
      cells: columns.map((column, i) => ({
        before: i ? delimiter : "",
        quote: isQuoted(column.type) ? '"' : "",
        escaping: escapings.csv,
        toText: nestedText(column, context) ?? guarded(column),
      })),
      nullText: settings.format_csv_null_representation,
      afterRow,
      totals: afterBlankLine,
      extremes: afterBlankLine,
    });
  };

export const valuesWriter: WriterFactory = (context) => {
  const { columns, settings } = context;
  const escaping = settings.output_format_values_escape_quote_with_quote
    ? escapings.doubledQuotes
    : escapings.backslash;
  const cells = columns.map((column, i) => ({
    ...tsvCell(column, i ? "," : "(", escaping, context),
    quote: isQuoted(column.type) && !isNested(column.type) ? "'" : "",
  }));
  return new RowWriter(context, { header: "", cells, nullText: "NULL", afterRow: ")", betweenRows: "," });
};

export const markdownWriter: WriterFactory = (context) => {
  const { columns, settings } = context;
  const escaping = settings.semantics === "clickhouse" ? escapings.backslash : escapings.markdown;
  const names = columns.map(({ name }) => escaping.escape(name));
  const alignments = columns.map(({ type }) => (alignsRight(type) ? "-:" : ":-"));
  return new RowWriter(context, {
    header: `| ${names.join(" | ")} |\n|${alignments.join("|")}|\n`,
    cells: columns.map((column, i) => ({
      before: i ? " | " : "| ",
      quote: "",
      escaping,
      toText: nestedText(column, context),
    })),
    nullText: settings.semantics === "clickhouse" ? "\\N" : "NULL",
    afterRow: " |\n",
  });
};
