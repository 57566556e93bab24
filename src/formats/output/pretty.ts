import { stripVTControlCharacters } from "node:util";
import type { Block } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import type { NamedType } from "../../types/data-type.js";
import {
  alignsRight,
  BOLD,
  GREY,
  numberTip,
  painted,
  printable,
  shownName,
  shownRows,
  widthMeasure,
  withDigitGroups,
} from "./display.js";
import { CELL_MARGIN, cutTo, demandOf, fittedWidths, wrappedTo } from "./fit.js";
import type { FormatWriter, WriterContext } from "./writer.js";

export type PrettyStyle = "grid" | "compact" | "space" | "vertical";

/** From this many rows on, the names are repeated under the table. */
const ROWS_FOR_FOOTER = 50;

type Rows = readonly (readonly string[])[];
type Page = Readonly<{
  columns: readonly NamedType[];
  settings: Settings;
  /** In cells. Infinity if it is not a terminal. */
  width: number;
  widthOf(text: string): number;
}>;
/** Each cell is a list of lines. It may have fewer columns than the result. */
type Table = Readonly<{ names: string[]; rows: string[][][]; widths: number[]; margin: number; isCut?: boolean }>;

function cutValue(text: string, settings: Settings): string {
  const most = settings.output_format_pretty_max_value_width;
  return most > 0 && text.length > most ? `${text.slice(0, most)}⋯` : text;
}

function tableOf(texts: Rows, { columns, settings, width, widthOf }: Page): Table {
  const isAlone = texts.length === 1 && columns.length === 1;
  const rows = texts.map((row) => row.map((text) => printable(isAlone ? text : cutValue(text, settings)).split("\n")));
  const widest = (width: number, lines: string[]): number =>
    lines.reduce((most, line) => Math.max(most, widthOf(line)), width);
  const rooms = columns.map((_, i) => rows.reduce((width, row) => widest(width, row[i]), 0));
  const names = columns.map(({ name }, i) => shownName(name, rooms[i], settings));
  const widths = names.map((name, i) => Math.max(rooms[i], widthOf(name)));
  const margin = settings.output_format_pretty_row_numbers ? String(rows.length).length + 2 : 0;
  if (width === Infinity) return { names, rows, widths, margin };

  const demands = columns.map(({ type }, i) => demandOf(widths[i], rooms[i], !alignsRight(type)));
  const fitted = fittedWidths(demands, width - margin - 1);
  // A lone column is such as a plan or a definition, which is read whole.
  const fit = (lines: string[], room: number): string[] =>
    lines.flatMap((line) => (columns.length === 1 ? wrappedTo : cutTo)(line, room, widthOf));
  return {
    names: fitted.map((room, i) => cutTo(names[i], room, widthOf)),
    rows: rows.map((row) => fitted.map((room, i) => fit(row[i], room))),
    widths: fitted,
    margin,
    isCut: columns.length > 1 && rooms.some((room, i) => !(room <= fitted[i])),
  };
}

function drawTable({ names, rows, widths, margin }: Table, style: PrettyStyle, page: Page): string[] {
  const { columns, settings, widthOf } = page;
  const paint = (text: string, code: number): string =>
    settings.output_format_pretty_color ? painted(text, code) : text;

  const aligned = (i: number, text: string, shown: string, fill: string): string => {
    const padding = fill.repeat(widths[i] - widthOf(text));
    return alignsRight(columns[i].type) ? padding + shown : shown + padding;
  };
  const join = ([left, between, right]: string, cells: string[]): string =>
    style === "space" ? cells.join(" ") : left + cells.join(between) + right;
  const rule = (corners: string, fill: string): string =>
    " ".repeat(margin) +
    join(
      corners,
      widths.map((width) => fill.repeat(width + 2)),
    );
  const heading = (corners: string, fill: string): string =>
    " ".repeat(margin) +
    join(
      corners,
      names.map((name, i) => fill + aligned(i, name, paint(name, BOLD), fill) + fill),
    );
  const line = (row: string[][], depth: number): string => {
    const cell = (lines: string[], i: number): string => {
      const text = lines[depth] ?? "";
      const [before, after] = [depth > 0 && depth < lines.length ? "↳" : " ", depth + 1 < lines.length ? "↴" : " "];
      return before + aligned(i, text, withDigitGroups(text, columns[i].type, settings), " ") + after;
    };
    return join("│││", row.map(cell));
  };

  const gridHeading = (top: string, bottom: string): string[] => [
    rule(top, "━"),
    heading("┃┃┃", " "),
    rule(bottom, "━"),
  ];
  const lines =
    style === "grid"
      ? gridHeading("┏┳┓", "┡╇┩")
      : style === "space"
        ? [heading("", " ").trimEnd(), ""]
        : [heading("┌┬┐", "─")];
  const last = widths.length - 1;
  const spare = widths.reduce((rest, width) => rest - width - CELL_MARGIN, page.width - margin - 1);
  rows.forEach((row, index) => {
    if (style === "grid" && index > 0) lines.push(rule("├┼┤", "─"));
    const label = margin ? paint(`${index + 1}. `.padStart(margin), GREY) : "";
    const tip = numberTip(row[last][0], columns[last].type, settings);
    lines.push(label + line(row, 0) + (stripVTControlCharacters(tip).length <= spare ? tip : ""));
    for (let depth = 1; row.some((cell) => depth < cell.length); depth++)
      lines.push(" ".repeat(margin) + line(row, depth));
  });
  if (rows.length < ROWS_FOR_FOOTER || !settings.output_format_pretty_display_footer_column_names) {
    return style === "space" ? lines : [...lines, rule("└┴┘", "─")];
  }
  if (style === "grid") return [...lines, ...gridHeading("┣╋┫", "┗┻┛")];
  return style === "space" ? [...lines, "", lines[0]] : [...lines, heading("└┴┘", "─")];
}

function drawRecord(title: string, row: readonly string[], { columns, settings, widthOf }: Page): string[] {
  const labels = columns.map(({ name }) => `${shownName(name, 0, settings)}:`);
  const width = Math.max(...labels.map(widthOf));
  const line = (text: string, i: number): string => {
    const { type } = columns[i];
    const label = settings.output_format_pretty_color ? painted(labels[i], BOLD) : labels[i];
    const value = withDigitGroups(text.split("\t").map(printable).join("\t"), type, settings);
    return label + " ".repeat(width - widthOf(labels[i]) + 1) + value + numberTip(text, type, settings);
  };
  return [title, "─".repeat(title.length), ...row.map(line)];
}

/** A table for people. It holds the first rows back until the end, so that all of them share their column widths. */
export class PrettyWriter implements FormatWriter {
  readonly isSafeOnTerminal = true;
  private readonly shown: string[][] = [];
  private totalsRows: string[][] = [];
  private extremeRows: string[][] = [];
  private rows = 0;

  constructor(
    private readonly context: WriterContext,
    private readonly style: PrettyStyle,
  ) {}

  *write(block: Block): Iterable<Buffer> {
    const { settings } = this.context;
    const wanted = Math.min(block.rows, settings.output_format_pretty_max_rows - this.shown.length);
    this.rows += block.rows;
    for (const rows of shownRows(block, wanted, settings)) {
      this.shown.push(...rows);
      yield Buffer.alloc(0);
    }
  }

  totals(block: Block): Iterable<Buffer> {
    [this.totalsRows] = shownRows(block, 1, this.context.settings);
    return [];
  }

  extremes(block: Block): void {
    [this.extremeRows] = shownRows(block, 2, this.context.settings);
  }

  async *finish(): AsyncIterable<Buffer> {
    const { shown, totalsRows, extremeRows, style } = this;
    const { columns, settings, terminal } = this.context;
    const texts = [columns.map(({ name }) => name), ...shown, ...totalsRows, ...extremeRows].flat();
    const page = { columns, settings, width: terminal?.width ?? Infinity, widthOf: await widthMeasure(texts) };
    const table = style === "vertical" || shown.length === 0 ? undefined : tableOf(shown, page);
    const isVertical = style === "vertical" || (table?.isCut && shown.length === 1);
    const records = (): string[] => shown.flatMap((row, i) => ["", ...drawRecord(`Row ${i + 1}:`, row, page)]).slice(1);
    const lines = table && !isVertical ? drawTable(table, style, page) : records();
    if (this.rows > shown.length) lines.push(`Showed ${shown.length} out of ${this.rows} rows.`);
    if (table && !isVertical && table.widths.length < columns.length) {
      lines.push(`Showed ${table.widths.length} out of ${columns.length} columns. FORMAT Vertical shows them all.`);
    }
    if (terminal && this.rows === 0) lines.push("No rows.");
    if (totalsRows.length > 0) {
      lines.push(
        "",
        ...(isVertical
          ? ["", ...drawRecord("Totals:", totalsRows[0], page)]
          : ["Totals:", ...drawTable(tableOf(totalsRows, page), style, page)]),
      );
    }
    if (extremeRows.length > 0) {
      const record = (row: string[], i: number): string[] => ["", ...drawRecord(i ? "Max:" : "Min:", row, page)];
      lines.push(
        ...(isVertical
          ? extremeRows.flatMap(record)
          : ["", "Extremes:", ...drawTable(tableOf(extremeRows, page), style, page)]),
      );
    }
    yield Buffer.from(lines.map((line) => `${line}\n`).join(""));
  }
}
