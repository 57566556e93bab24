/** Finds how a file of delimited fields is spelled. */
import { fail } from "../../../common/errors.js";
import type { Settings } from "../../../common/settings.js";
import { readSource, type Source } from "../source.js";
import { isBlank, sampleRows, usualWidth } from "./delimited-sample.js";
import { markLength, SAMPLE_BYTES } from "./sampling.js";
import { CARRIAGE_RETURN, type Dialect, LINE_FEED, QUOTE } from "./separators.js";

export type DelimitedFamily = "csv" | "tsv" | "raw";

const [COMMA, TAB] = Buffer.from(",\t");
/** In the order of preference, where they split a file equally well. Commas are the most likely to be inside values. */
const DELIMITERS = Buffer.from("\t;|,");
const SNIFFED_ROWS = 50;
const PADDING_SAMPLE_BYTES = 8192;

/** A file and how it is spelled, from where its first line of interest starts. */
export type Opened = Readonly<{ source: Source; dialect: Dialect; start: number; settings: Settings }>;

function chosenDelimiter({ format_csv_delimiter: given }: Settings): number | undefined {
  const delimiter = given === "\\t" ? "\t" : given;
  if (!/^[^"\r\n\x80-\uffff]?$/.test(delimiter))
    fail("BAD_ARGUMENTS", `format_csv_delimiter must be one ASCII character, not '${given}'`);
  return delimiter ? delimiter.charCodeAt(0) : undefined;
}

/** Whether a blank or a quote follows every delimiter outside quotes, in more than one line. */
function isPadded(head: Buffer, delimiter: number): boolean {
  const text = head.toString("latin1", 0, PADDING_SAMPLE_BYTES);
  const [, ...fields] = text.replace(/"[^"]*("|$)/g, '"').split(String.fromCharCode(delimiter));
  const isSeveral = fields.slice(0, -1).some((field) => field.includes("\n"));
  return (
    delimiter !== TAB && isSeveral && fields.every((field) => /^[ "\r\n]|^$/.test(field)) && fields[0].startsWith(" ")
  );
}

/** Tries each delimiter and way of escaping quotes, and takes the one under which most rows are alike. A delimiter that `dialect` has is kept. */
function sniffCsv({ source, dialect, start }: Opened, head: Buffer, expectedWidth: number | undefined): Dialect {
  const chosen = dialect.delimiter || undefined;
  const present = expectedWidth === 1 ? [] : [...DELIMITERS].filter((delimiter) => head.includes(delimiter));
  const delimiters = chosen ? [chosen] : [...new Set([...present, COMMA])];
  const escapes = head.includes('\\"') ? [false, true] : [false];
  const candidates = escapes.flatMap((backslashes) =>
    delimiters.map((delimiter) => ({ ...dialect, delimiter, backslashes, isPadded: isPadded(head, delimiter) })),
  );
  if (candidates.length === 1) return candidates[0];
  const scores = candidates.map((candidate) => {
    const rows = sampleRows(source, candidate, start, head.length, escapes.length > 1 ? Infinity : SNIFFED_ROWS).filter(
      (row) => !isBlank(row),
    );
    const width = usualWidth(rows);
    const share =
      rows.filter(({ cells, isBroken }) => cells.length === width && !isBroken).length / Math.max(rows.length, 1);
    if (width <= 1) return candidate.delimiter === (chosen ?? COMMA) ? 0.6 * share : 0;
    return share + (width === expectedWidth ? 1 + Number(candidate.delimiter === COMMA) / 1000 : 0);
  });
  return candidates[scores.indexOf(Math.max(...scores))];
}

/** Files with tabs often have no quoting at all. It shows when many of the fields that start with a quote make no sense. */
function hasStrayQuotes({ source, start, dialect }: Opened, head: Buffer): boolean {
  if ((dialect.delimiter || TAB) !== TAB || !head.includes(TAB) || !head.includes(QUOTE)) return false;
  const rowsWith = (quotes: boolean) =>
    sampleRows(source, { ...dialect, delimiter: TAB, quotes }, start, head.length).filter((row) => !isBlank(row));
  const plain = rowsWith(false);
  const opening = plain.filter(({ cells }) => cells.some((cell) => cell?.startsWith('"')));
  return (
    plain.every(({ cells }) => cells.length > 1 && cells.length === plain[0].cells.length) &&
    rowsWith(true).filter((row) => row.isBroken).length > Math.max(1, opening.length / 20)
  );
}

export function openDelimited(
  source: Source,
  family: DelimitedFamily,
  settings: Settings,
  expectedWidth?: number,
): Opened {
  const isCsv = family === "csv";
  const head = readSource(source, 0, SAMPLE_BYTES);
  const newline = head.includes(CARRIAGE_RETURN) && !head.includes(LINE_FEED) ? CARRIAGE_RETURN : LINE_FEED;
  const nullText = isCsv ? settings.format_csv_null_representation : settings.format_tsv_null_representation;
  const plain = {
    delimiter: TAB,
    newline,
    quotes: false,
    backslashes: false,
    isPadded: false,
    skipsEmptyRows: false,
    nullText,
  };
  let start = markLength(source);
  for (
    let left = isCsv ? settings.input_format_csv_skip_first_lines : settings.input_format_tsv_skip_first_lines;
    left > 0;
  ) {
    const lines = sampleRows(source, plain, start, SAMPLE_BYTES, left);
    start = lines.at(-1)?.end ?? source.size;
    left -= lines.length || left;
  }
  if (!isCsv) return { source, start, settings, dialect: { ...plain, backslashes: family === "tsv" } };
  // Excel takes a first line that names the delimiter.
  const [line = "", named] =
    /^"?sep=([^\r\n"])"?(?:\r\n|\r|\n)/i.exec(head.toString("latin1", start, start + 16)) ?? [];
  const delimiter = chosenDelimiter(settings) ?? named?.charCodeAt(0) ?? 0;
  const skipsEmptyRows = settings.input_format_csv_skip_empty_rows ?? settings.semantics === "standard";
  const opened = {
    source,
    start: start + line.length,
    settings,
    dialect: { ...plain, delimiter, quotes: true, skipsEmptyRows },
  };
  const dialect = sniffCsv(opened, head, expectedWidth);
  const isUnquoted = !dialect.backslashes && hasStrayQuotes(opened, head);
  return { ...opened, dialect: isUnquoted ? { ...opened.dialect, delimiter: TAB, quotes: false } : dialect };
}
