import { extname } from "node:path";
import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import type { HeaderRows } from "./output/delimited.js";

/** Formats by name. A key may hold several names, separated by spaces. Names are looked up without regard to case. */
export class FormatTable<Format> {
  readonly names: string[] = [];
  private readonly formats = new Map<string, Format>();

  constructor(
    private readonly direction: "input" | "output",
    entries: Readonly<Record<string, Format>>,
  ) {
    for (const [names, format] of Object.entries(entries)) {
      for (const name of names.split(" ")) {
        this.names.push(name);
        this.formats.set(name.toLowerCase(), format);
      }
    }
  }

  has(name: string): boolean {
    return this.formats.has(name.toLowerCase());
  }

  get(name: string): Format {
    return (
      this.formats.get(name.toLowerCase()) ??
      fail("UNKNOWN_FORMAT", `Unknown ${this.direction} format ${name}`, { hint: didYouMean(name, this.names) })
    );
  }
}

/** A format with its WithNames and WithNamesAndTypes forms. */
export function withHeaders<Format>(names: string, make: (headerRows: HeaderRows) => Format): Record<string, Format> {
  const suffixes = ["", "WithNames", "WithNamesAndTypes"];
  return Object.fromEntries(
    suffixes.map((suffix, rows) => [names.replace(/\w+/g, `$&${suffix}`), make(rows as HeaderRows)]),
  );
}

const EXTENSIONS = new Map(
  Object.entries({
    csv: "CSV",
    tbl: "CSV",
    psv: "CSV",
    tsv: "TSV",
    tab: "TSV",
    json: "JSON",
    jsonl: "JSONEachRow",
    ndjson: "JSONEachRow",
    parquet: "Parquet",
    arrow: "Arrow",
    feather: "Arrow",
    arrows: "ArrowStream",
    native: "Native",
    tskv: "TSKV",
    md: "Markdown",
  }),
);

/** The format that a file's name says it has. */
export function formatOfPath(path: string): string | undefined {
  return EXTENSIONS.get(extname(path).slice(1).toLowerCase());
}

/** Whether a statement reads the data that comes with it as a file, as `file('-')` and `COPY FROM STDIN` do. */
export const namesItsInput = (sql: string): boolean => /\bFROM\s+STDIN\b|\b(file\s*\(|FROM|INFILE)\s*'-'/i.test(sql);
