import type { WriteStream } from "node:tty";
import stringWidth from "string-width";
import { GREY, painted, printable } from "../../formats/output/display.js";
import { type Draft, graphemesOf } from "./draft.js";

const INVERSE = 7;
const MENU_ROWS = 8;

export type Menu = Readonly<{ choices: readonly string[]; chosen: number }>;

export type View = Readonly<{
  prompt: string;
  draft: Draft;
  /** A code for each unit of the text. */
  colours?: Uint8Array;
  menu?: Menu;
  /** A line under the text. */
  note?: string;
}>;

type Layout = Readonly<{ rows: string[]; row: number; column: number }>;

/** Wraps the text itself, so that it knows where the cursor is whatever the terminal does at its edge. */
function layOut({ prompt, draft: { text, cursor }, colours }: View, width: number): Layout {
  const margin = stringWidth(prompt);
  const rows: string[] = [];
  let place = { row: 0, column: 0 };
  let offset = 0;
  for (const line of text.split("\n")) {
    let [row, column, colour] = [offset === 0 ? prompt : "-> ".padStart(margin), margin, 0];
    const endRow = (): void => void rows.push(colour ? `${row}\x1b[0m` : row);
    for (const grapheme of [...graphemesOf(line), ""]) {
      const isPlain = grapheme.length === 1 && grapheme >= " " && grapheme <= "~";
      const shown = isPlain ? grapheme : printable(grapheme);
      const size = isPlain ? 1 : stringWidth(shown);
      if (column + size > width) {
        endRow();
        [row, column, colour] = ["", 0, 0];
      }
      if (offset <= cursor) place = { row: rows.length, column };
      const wanted = colours?.[offset] ?? 0;
      row += wanted === colour ? shown : `\x1b[${wanted}m${shown}`;
      [column, colour] = [column + size, wanted];
      offset += grapheme.length || 1;
    }
    endRow();
  }
  return { rows, ...place };
}

function clipped(text: string, width: number): string {
  let room = width;
  const fits = (grapheme: string): boolean => {
    room -= stringWidth(grapheme);
    return room >= 0;
  };
  return graphemesOf(printable(text).replaceAll("\n", " ")).filter(fits).join("");
}

/** The page of choices that holds the chosen one. */
function menuRows({ choices, chosen }: Menu, width: number, height: number, hasColours: boolean): string[] {
  const cell = Math.min(width, 2 + choices.reduce((most, choice) => Math.max(most, stringWidth(choice)), 0));
  const across = Math.floor(width / cell);
  const pageSize = across * height;
  const first = Math.max(0, chosen) - (Math.max(0, chosen) % pageSize);
  const cells = choices.slice(first, first + pageSize).map((choice, i) => {
    const shown = clipped(choice, cell - 2);
    return (first + i === chosen ? painted(shown, INVERSE) : shown) + " ".repeat(cell - stringWidth(shown));
  });
  const rows: string[] = [];
  for (let i = 0; i < cells.length; i += across) rows.push(cells.slice(i, i + across).join(""));
  const more = clipped(`${first + 1} to ${first + cells.length} of ${choices.length}`, width);
  return choices.length > pageSize ? [...rows, hasColours ? painted(more, GREY) : more] : rows;
}

/** Draws the text being typed over its last drawing. */
export class Screen {
  /** How far the cursor is below the first row drawn. */
  private depth = 0;
  /** The first row shown of a text that is taller than the terminal. */
  private top = 0;
  private last: Readonly<{ view: View; width: number }> | undefined;

  constructor(private readonly output: WriteStream) {}

  private get width(): number {
    return (this.output.columns || 80) - 1;
  }

  draw(view: View): void {
    const { width } = this;
    const height = this.output.rows || 24;
    const { rows, row, column } = layOut(view, width);
    const menuHeight = Math.max(1, Math.min(MENU_ROWS, height - 3));
    const below = view.menu ? menuRows(view.menu, width, menuHeight, view.colours !== undefined) : [];
    if (view.note) below.push(clipped(view.note, width));
    const room = Math.max(1, height - below.length);
    this.top = Math.max(0, row - room + 1, Math.min(this.top, row, rows.length - room));
    const shown = [...rows.slice(this.top, this.top + room), ...below];
    const back = up(shown.length - 1 - (row - this.top));
    this.output.write(`${this.erasure()}${shown.join("\r\n")}${back}\x1b[${column + 1}G`);
    [this.depth, this.last] = [row - this.top, { view, width }];
  }

  /** Leaves the whole text on the terminal, and the cursor under it. */
  finish(view: View, ending = ""): void {
    this.output.write(`${this.erasure()}${layOut(view, Infinity).rows.join("\r\n")}${ending}\r\n`);
    this.forget();
  }

  clear(): void {
    this.output.write("\x1b[H\x1b[2J");
    this.forget();
  }

  private forget(): void {
    [this.depth, this.top, this.last] = [0, 0, undefined];
  }

  private erasure(): string {
    // Erasing from the top left corner would make some terminals keep each drawing in their scrollback.
    return `${up(this.depth + this.rewrapped())}\r \x1b[J\r`;
  }

  /** A terminal that is made narrower wraps the rows on it. This is how many that adds above the cursor. */
  private rewrapped(): number {
    if (!this.last || this.last.width <= this.width) return 0;
    const columns = this.width + 1;
    const { rows, row, column } = layOut(this.last.view, this.last.width);
    const added = (drawn: string): number => Math.max(0, Math.ceil(stringWidth(drawn) / columns) - 1);
    return rows.slice(this.top, row).reduce((sum, drawn) => sum + added(drawn), Math.floor(column / columns));
  }
}

const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : "");
