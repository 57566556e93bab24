import { setImmediate as nextTurn } from "node:timers/promises";
import { fail } from "../../../common/errors.js";
import type { Settings } from "../../../common/settings.js";
import type { DataType, NamedType } from "../../../types/data-type.js";
import { type ParseOptions, parseValue } from "../../../types/parse-value.js";
import { distinctNames } from "../../javascript/rows.js";
import type { HeaderRows } from "../../output/delimited.js";
import type { InputFormat } from "../format.js";
import { findColumn, matchFields } from "../matching.js";
import { readSource, type Source } from "../source.js";
import { importOptions, skipsUnknownFields } from "./decoder.js";
import { isBlank, type SampleRow, sampleRows, usualWidth } from "./delimited-sample.js";
import { guessType } from "./guess.js";
import { CARRIAGE_RETURN, type Dialect, LINE_FEED } from "./separators.js";
import { markLength, SAMPLE_BYTES, type TextSchema, textFile } from "./text-file.js";

export type DelimitedFamily = "csv" | "tsv" | "raw";

const [COMMA, TAB] = Buffer.from(",\t");
/** In the order of preference, where they split a file equally well. Commas are the most likely to be inside values. */
const DELIMITERS = Buffer.from("\t;|,");
const SNIFFED_ROWS = 50;

/** A file and how it is spelled, from where its first line of interest starts. */
type Opened = Readonly<{ source: Source; dialect: Dialect; start: number; settings: Settings }>;

function chosenDelimiter({ format_csv_delimiter: given }: Settings): number | undefined {
  const delimiter = given === "\\t" ? "\t" : given;
  if (!/^[^"\r\n\x80-\uffff]?$/.test(delimiter))
    fail("BAD_ARGUMENTS", `format_csv_delimiter must be one ASCII character, not '${given}'`);
  return delimiter ? delimiter.charCodeAt(0) : undefined;
}

/** Tries each delimiter and way of escaping quotes, and takes the one under which most rows are alike. */
function sniffCsv(
  { source, dialect, start, settings }: Opened,
  head: Buffer,
  expectedWidth: number | undefined,
): Dialect {
  const chosen = chosenDelimiter(settings);
  const present = expectedWidth === 1 ? [] : [...DELIMITERS].filter((delimiter) => head.includes(delimiter));
  const delimiters = chosen ? [chosen] : [...new Set([...present, COMMA])];
  const escapes = head.includes('\\"') ? [false, true] : [false];
  const candidates = escapes.flatMap((backslashes) =>
    delimiters.map((delimiter) => ({ ...dialect, delimiter, backslashes })),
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

function openDelimited(source: Source, family: DelimitedFamily, settings: Settings, expectedWidth?: number): Opened {
  const isCsv = family === "csv";
  const head = readSource(source, 0, SAMPLE_BYTES);
  const newline = head.includes(CARRIAGE_RETURN) && !head.includes(LINE_FEED) ? CARRIAGE_RETURN : LINE_FEED;
  const nullText = isCsv ? settings.format_csv_null_representation : settings.format_tsv_null_representation;
  const plain = { delimiter: TAB, newline, quotes: false, backslashes: false, nullText };
  let start = markLength(source);
  for (
    let left = isCsv ? settings.input_format_csv_skip_first_lines : settings.input_format_tsv_skip_first_lines;
    left > 0;
  ) {
    const lines = sampleRows(source, plain, start, SAMPLE_BYTES, left);
    start = lines.at(-1)?.end ?? source.size;
    left -= lines.length || left;
  }
  const opened = { source, start, settings, dialect: { ...plain, quotes: isCsv, backslashes: family === "tsv" } };
  return isCsv ? { ...opened, dialect: sniffCsv(opened, head, expectedWidth) } : opened;
}

const namesIn = ({ cells }: SampleRow): string[] => distinctNames(cells.map((cell, i) => cell?.trim() || `c${i + 1}`));

function averageBytes(rows: readonly SampleRow[]): number {
  return rows.length === 0 ? 1 : (rows[rows.length - 1].end - rows[0].start) / rows.length;
}

/** A first row is a header if it names columns and cannot be mistaken for their values. */
function namesColumns({ cells }: SampleRow, columns: readonly NamedType[], options: ParseOptions): boolean {
  const named = cells.filter((cell) => cell !== null && findColumn(columns, cell.trim()));
  const isData =
    cells.length === columns.length &&
    cells.every((cell, i) => !cell || parseValue(cell, columns[i].type, options) !== undefined);
  return named.length === cells.length || (2 * named.length >= cells.length && !isData);
}

function declaredSchema(opened: Opened, columns: readonly NamedType[], headerRows: HeaderRows | undefined): TextSchema {
  const { source, dialect, start, settings } = opened;
  const sample = sampleRows(source, dialect, start, SAMPLE_BYTES / 8, SNIFFED_ROWS);
  const rows = columns.length === 1 ? sample : sample.filter((row) => !isBlank(row));
  const detected =
    rows.length > 0 && headerRows === undefined && namesColumns(rows[0], columns, importOptions(settings, false));
  const header = rows.slice(0, headerRows ?? Number(detected));
  const fields =
    header.length > 0
      ? matchFields(namesIn(header[0]), columns, source, skipsUnknownFields(settings))
      : columns.map(({ name }) => name);
  return {
    columns: columns.filter(({ name }) => fields.includes(name)),
    layout: { dialect, fields, inferred: false },
    first: header.at(-1)?.end ?? start,
    bytesPerRow: averageBytes(rows),
  };
}

/** The distinct texts of each column that say something about its type. */
function evidenceIn(rows: readonly SampleRow[], width: number, known: readonly (readonly string[])[] = []): string[][] {
  const whole = rows.filter(({ cells }) => cells.length >= width);
  return Array.from({ length: width }, (_, i) => {
    const texts = new Set(known[i]);
    for (const { cells } of whole) if (cells[i] && cells[i] !== "NULL") texts.add(cells[i] as string);
    return [...texts];
  });
}

async function guessTypes(evidence: readonly string[][], options: ParseOptions): Promise<DataType[]> {
  const guessed: DataType[] = [];
  let work = 0;
  for (const texts of evidence) {
    guessed.push(guessType(texts, options));
    work += texts.length;
    if (work < 2000) continue;
    work = 0;
    await nextTurn();
  }
  return guessed;
}

/** A row is a header if it has words where the others have numbers or dates, or if nothing but words is in it. */
function looksLikeHeader({ cells }: SampleRow, below: readonly DataType[], settings: Settings): boolean {
  const options = importOptions(settings, true);
  const isWord = (cell: string): boolean =>
    guessType([cell], options).kind === "String" && !/^[\d\s.,:/+-]+$/.test(cell) && cell !== "NULL";
  if (cells.some((cell, i) => cell && below[i].kind !== "String" && isWord(cell))) return true;
  const hasOnlyWords = cells.some(Boolean) && cells.every((cell) => !cell || isWord(cell));
  return hasOnlyWords && settings.semantics !== "clickhouse";
}

async function inferredSchema(opened: Opened, headerRows: HeaderRows | undefined): Promise<TextSchema> {
  const { source, dialect, start, settings } = opened;
  const options = importOptions(settings, true);
  const rows = sampleRows(source, dialect, start, SAMPLE_BYTES).filter((row) => !isBlank(row));
  if (rows.length === 0) {
    fail("CANNOT_EXTRACT_TABLE_STRUCTURE", `${source.name} has no whole row from which to find its columns`, {
      hint: "is it empty, or is a quote left open?",
    });
  }
  const width = rows[0].cells.length;
  const below = evidenceIn(rows.slice(headerRows || 1), width);
  const headerCount = headerRows ?? Number(looksLikeHeader(rows[0], await guessTypes(below, options), settings));
  const names = headerCount ? namesIn(rows[0]) : rows[0].cells.map((_, i) => `c${i + 1}`);
  const first = rows.slice(0, headerCount).at(-1)?.end ?? start;
  const schemaFor = async (evidence: string[][]): Promise<TextSchema> => ({
    columns: (await guessTypes(evidence, options)).map((type, i) => ({ name: names[i], type })),
    layout: { dialect, fields: names, inferred: true },
    first,
    bytesPerRow: averageBytes(rows),
    including: (offset) => schemaFor(evidenceIn(sampleRows(source, dialect, offset, SAMPLE_BYTES), width, evidence)),
  });
  return schemaFor(headerCount ? below : evidenceIn([rows[0]], width, below));
}

export function delimitedFormat(family: DelimitedFamily, headerRows: HeaderRows): InputFormat {
  return async (source, { columns, settings }) => {
    const opened = openDelimited(source, family, settings, headerRows ? undefined : columns?.length);
    const detects =
      family === "csv" ? settings.input_format_csv_detect_header : settings.input_format_tsv_detect_header;
    const known = headerRows === 0 && detects ? undefined : headerRows;
    return textFile(
      source,
      columns ? declaredSchema(opened, columns, known) : await inferredSchema(opened, known),
      settings,
    );
  };
}
