/** Values as people see them on a terminal. */
import { rowsOf } from "../../columns/values.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import { isTemporal } from "../../types/common-type.js";
import { type DataType, isNumber, isTime } from "../../types/data-type.js";
import { formatValue } from "../../types/format-value.js";
import { textStyleOf } from "./writer.js";

export const NULL_SIGN = "ᴺᵁᴸᴸ";
const ROWS_PER_STEP = 512;
/** A name is shortened only if that saves more than this. */
const LEAST_CUT = 4;

/** Control characters become their pictures, so that a value cannot command the terminal. */
export function printable(text: string): string {
  const picture = (control: string): string =>
    control < " " ? String.fromCharCode(0x2400 + control.charCodeAt(0)) : "\ufffd";
  return text
    .toWellFormed()
    .replaceAll("\t", "    ")
    .replace(/[^\P{Cc}\n]/gu, picture);
}

/** The same for the bytes of any other format, whose tabs and line ends stay. */
export function terminalFilter(): (chunk: Buffer) => Buffer {
  const decoder = new TextDecoder();
  return (chunk) =>
    Buffer.from(
      decoder
        .decode(chunk, { stream: true })
        .replaceAll("\r\n", "\n")
        .replace(/[^\P{Cc}\n\t]/gu, printable),
    );
}

/** Measures text in terminal cells. The tables for that take a while to load, and ASCII needs none. */
export async function widthMeasure(texts: Iterable<string>): Promise<(text: string) => number> {
  const isNarrow = (text: string): boolean => text === NULL_SIGN || !/[^\n -~⋯]/.test(text);
  if ([...texts].every(isNarrow)) return (text) => text.length;
  const { default: stringWidth } = await import("string-width");
  return (text) => (isNarrow(text) ? text.length : stringWidth(text));
}

export const alignsRight = (type: DataType): boolean =>
  isNumber(type) || isTemporal(type) || isTime(type) || type.kind === "Interval";

/** Select Graphic Rendition codes. */
export const [BOLD, UNDERLINED, GREY] = [1, 4, 90];
export const painted = (text: string, code: number): string => `\x1b[${code}m${text}\x1b[0m`;

/** A column's name on one line, with its middle left out if it is much wider than `room` and the setting. */
export function shownName(name: string, room: number, settings: Settings): string {
  const cutTo = settings.output_format_pretty_max_column_name_width_cut_to;
  const width = Math.max(room, cutTo);
  const characters = [...printable(name).replaceAll("\n", " ")];
  if (cutTo === 0 || characters.length <= width + LEAST_CUT) return characters.join("");
  const [head, tail] = [Math.floor(width / 2), Math.floor((width - 1) / 2)];
  return `${characters.slice(0, head).join("")}⋯${characters.slice(characters.length - tail).join("")}`;
}

/** The first `count` rows as text, a few at a time. */
export function* shownRows(block: Block, count: number, settings: Settings): Iterable<string[][]> {
  const style = textStyleOf(settings);
  for (let first = 0; first < count; first += ROWS_PER_STEP) {
    yield rowsOf(sliceBlock(block, first, Math.min(ROWS_PER_STEP, count - first))).map((row) =>
      row.map((value, i) => (value === null ? NULL_SIGN : formatValue(value, block.columns[i].type, style))),
    );
  }
}

/** Underlines the digits that count thousands, millions and so on. */
export function withDigitGroups(text: string, type: DataType, settings: Settings): string {
  if (!settings.output_format_pretty_color || !settings.output_format_pretty_highlight_digit_groups) return text;
  const underlined = (digits: string): string =>
    digits.replace(/\d(?=(\d{3})+$)/g, (digit) => painted(digit, UNDERLINED));
  return isNumber(type) && !text.includes("e") ? text.replace(/(?<![.\d])\d{5,}/, underlined) : text;
}

const MAGNITUDES = "thousand million billion trillion quadrillion quintillion sextillion septillion".split(" ");

/** ` -- 1.23 billion`, after a large number. */
export function numberTip(text: string, type: DataType, settings: Settings): string {
  const threshold = settings.output_format_pretty_single_large_number_tip_threshold;
  const size = Math.abs(Number(text));
  const power = Math.floor(Math.log10(size) / 3);
  if (!isNumber(type) || threshold === 0 || !(size > threshold) || !MAGNITUDES[power - 1]) return "";
  const tip = ` -- ${(Number(text) / 1000 ** power).toFixed(2)} ${MAGNITUDES[power - 1]}`;
  return settings.output_format_pretty_color ? painted(tip, GREY) : tip;
}
