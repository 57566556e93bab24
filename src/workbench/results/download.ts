import type { Table } from "../server.js";
import { isNumeric, jsonOf, textOf } from "./cells.js";

export function download(name: string, type: string, pieces: readonly string[]): void {
  const href = URL.createObjectURL(new Blob([...pieces], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would take text that starts like a formula for one, unless an apostrophe leads it. */
const csvText = (text: string): string =>
  `"${text.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'").replaceAll('"', '""')}"`;

export function downloadCsv({ columns, rows }: Table): void {
  const numeric = columns.map(isNumeric);
  const lines = rows.map((row) =>
    row.map((cell, i) =>
      cell === null ? "" : numeric[i] && !/inf/i.test(textOf(cell)) ? textOf(cell) : csvText(textOf(cell)),
    ),
  );
  const header = columns.map(({ name }) => csvText(name));
  // Without a byte-order mark, Excel does not read the file as UTF-8.
  download("result.csv", "text/csv", ["\ufeff", ...[header, ...lines].map((cells) => `${cells.join(",")}\r\n`)]);
}

export function downloadJsonLines({ columns, rows }: Table): void {
  const keys = columns.map(({ name }) => JSON.stringify(name));
  const lines = rows.map((row) => `{${row.map((cell, i) => `${keys[i]}:${jsonOf(cell)}`).join(",")}}\n`);
  download("result.jsonl", "application/jsonl", lines);
}
