import { rowsOf } from "../../columns/values.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import { isTemporal } from "../../types/common-type.js";
import { type DataType, isNumber, isTime } from "../../types/data-type.js";
import { formatValue } from "../../types/format-value.js";
import { type FormatWriter, textStyleOf, type WriterContext } from "./writer.js";

export type PrettyStyle = "grid" | "compact" | "space";

const NULL_TEXT = "ᴺᵁᴸᴸ";
const ROWS_PER_STEP = 512;
/** From this many rows on, the names are repeated under the table. */
const ROWS_FOR_FOOTER = 50;

/** Control characters become their pictures, so that a value cannot command the terminal. */
export function printable(text: string): string {
  const picture = (control: string): string =>
    control < " " ? String.fromCharCode(0x2400 + control.charCodeAt(0)) : "\ufffd";
  return text
    .toWellFormed()
    .replaceAll("\t", "    ")
    .replace(/[^\P{Cc}\n]/gu, picture);
}

/** Measures text in terminal cells. The tables for that take a while to load, and ASCII needs none. */
export async function widthMeasure(texts: Iterable<string>): Promise<(text: string) => number> {
  const isNarrow = (text: string): boolean => text === NULL_TEXT || !/[^\n -~]/.test(text);
  if ([...texts].every(isNarrow)) return (text) => text.length;
  const { default: stringWidth } = await import("string-width");
  return (text) => (isNarrow(text) ? text.length : stringWidth(text));
}

const alignsRight = (type: DataType): boolean =>
  isNumber(type) || isTemporal(type) || isTime(type) || type.kind === "Interval";

/** A table for people. It holds the first rows back until the end, so that all of them share their column widths. */
export class PrettyWriter implements FormatWriter {
  private readonly shown: string[][] = [];
  private rows = 0;

  constructor(
    private readonly context: WriterContext,
    private readonly style: PrettyStyle,
  ) {}

  *write(block: Block): Iterable<Buffer> {
    const { columns, settings } = this.context;
    const style = textStyleOf(settings);
    const wanted = Math.min(block.rows, settings.output_format_pretty_max_rows - this.shown.length);
    this.rows += block.rows;
    for (let first = 0; first < wanted; first += ROWS_PER_STEP) {
      for (const row of rowsOf(sliceBlock(block, first, Math.min(ROWS_PER_STEP, wanted - first)))) {
        this.shown.push(
          row.map((value, i) => (value === null ? NULL_TEXT : printable(formatValue(value, columns[i].type, style)))),
        );
      }
      yield Buffer.alloc(0);
    }
  }

  async finish(): Promise<Buffer> {
    if (this.rows === 0) return Buffer.alloc(0);
    const names = this.context.columns.map(({ name }) => printable(name).replaceAll("\n", " "));
    const lines = this.draw(names, await widthMeasure([...names, ...this.shown.flat()]));
    if (this.rows > this.shown.length) lines.push(`Showed ${this.shown.length} out of ${this.rows} rows.`);
    return Buffer.from(`${lines.join("\n")}\n`);
  }

  private draw(names: readonly string[], widthOf: (text: string) => number): string[] {
    const { shown, style } = this;
    const { columns, settings } = this.context;
    const rows = shown.map((row) => row.map((text) => text.split("\n")));
    const widest = (width: number, lines: string[]): number =>
      lines.reduce((most, line) => Math.max(most, widthOf(line)), width);
    const widths = names.map((name, i) => rows.reduce((width, row) => widest(width, row[i]), widthOf(name)));
    const cells = (texts: readonly string[], fill: string): string[] =>
      texts.map((text, i) => {
        const padding = fill.repeat(widths[i] - widthOf(text));
        return fill + (alignsRight(columns[i].type) ? padding + text : text + padding) + fill;
      });
    const margin = settings.output_format_pretty_row_numbers ? String(shown.length).length + 2 : 0;
    const line = ([left, fill, between, right]: string, texts = names.map(() => ""), label = ""): string =>
      (margin ? label.padStart(margin) : "") +
      (style === "space" ? cells(texts, " ").join(" ") : left + cells(texts, fill).join(between) + right);

    const heading = [...names];
    const top = {
      grid: [line("┏━┳┓"), line("┃ ┃┃", heading), line("┡━╇┩")],
      compact: [line("┌─┬┐", heading)],
      space: [line("    ", heading), ""],
    };
    const lines = top[style];
    rows.forEach((row, index) => {
      if (style === "grid" && index > 0) lines.push(line("├─┼┤"));
      for (let depth = 0; row.some((cell) => depth < cell.length); depth++) {
        lines.push(
          line(
            "│ ││",
            row.map((cell) => cell[depth] ?? ""),
            depth === 0 ? `${index + 1}. ` : "",
          ),
        );
      }
    });
    if (style !== "space")
      lines.push(line("└─┴┘", style === "compact" && rows.length >= ROWS_FOR_FOOTER ? heading : undefined));
    return lines;
  }
}
