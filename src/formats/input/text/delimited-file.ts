import { setImmediate as nextTurn } from "node:timers/promises";
import { fail } from "../../../common/errors.js";
import { checkColumnCount } from "../../../common/limits.js";
import type { Settings } from "../../../common/settings.js";
import { type NamedType, typeName, types } from "../../../types/data-type.js";
import { Bare } from "../../../types/json.js";
import type { HeaderRows } from "../../output/delimited.js";
import type { InputFormat } from "../format.js";
import { matchFields } from "../matching.js";
import { skipsUnknownFields } from "./decoder.js";
import { isBlank, isEmpty, type SampleRow, sampleRows, usualWidth } from "./delimited-sample.js";
import { type DelimitedFamily, type Opened, openDelimited } from "./dialect.js";
import { headerLikeness, namesColumns, namesIn, numberedNames, titleRows, typedColumns } from "./headers.js";
import { markLength } from "./sampling.js";
import { LINE_FEED } from "./separators.js";
import { type Evidence, type TextHead, textFormat } from "./text-file.js";
import { totalsAndUnits } from "./totals.js";

/** The distinct texts of each column that say something about its type. */
function evidenceIn(rows: readonly SampleRow[], fields: readonly (string | undefined)[]): Evidence {
  const whole = rows.filter(({ cells }) => cells.length === fields.length || cells.length === fields.length + 1);
  const valuesAt = (i: number): Bare[] => {
    const texts = new Set<string>();
    for (const { cells } of whole) if (cells[i] && cells[i] !== "NULL") texts.add(cells[i] as string);
    return Array.from(texts, (text) => new Bare(text));
  };
  return new Map(fields.flatMap((name, i) => (name === undefined ? [] : [[name, valuesAt(i)]])));
}

/** Which rows are the header. `known` is how many the format's name or a setting says there are. */
function findHeader(
  rows: readonly SampleRow[],
  known: HeaderRows | undefined,
  columns: readonly NamedType[] | undefined,
  settings: Settings,
): { at: number; count: number } {
  const cells = rows.map((row) => row.cells);
  if (known === 0 || rows.length === 0) return { at: 0, count: 0 };
  const titles = titleRows(cells, usualWidth(rows), settings);
  if (!columns) {
    return {
      at: titles,
      count: known ?? Number(Boolean(headerLikeness(cells[titles], cells.slice(titles + 1), settings))),
    };
  }
  const at = [0, titles].find((row) => namesColumns(cells[row], columns, settings));
  if (at === undefined) return { at: 0, count: known ?? 0 };
  const hasTypes = cells[at + 1]?.every((cell) => columns.some(({ type }) => typeName(type) === cell));
  return { at, count: known ?? (hasTypes ? 2 : 1) };
}

async function readHead(
  opened: Opened,
  family: DelimitedFamily,
  bytes: number,
  known: HeaderRows | undefined,
  columns?: readonly NamedType[],
): Promise<TextHead> {
  const { dialect, start, settings } = opened;
  const sampled = sampleRows(opened.source, dialect, start, bytes);
  await nextTurn();
  const skipped = dialect.skipsEmptyRows && !sampled.every(isEmpty) ? isEmpty : isBlank;
  const rows = sampled.filter((row) => !skipped(row));
  checkColumnCount(usualWidth(rows), opened.source.name);
  const { at, count } = findHeader(rows, known, columns, settings);
  const [header, below] = [rows.slice(at, at + count), rows.slice(at + count)];
  const { units, totals } = family === "csv" && count > 0 ? totalsAndUnits(opened, below) : {};
  const data = below.filter((row) => row !== units && row.start !== totals?.start);
  const source = totals ? { ...opened.source, size: totals.start } : opened.source;
  const cells = header[0]?.cells;
  // A delimiter at the end of every line makes no column.
  const endsInDelimiter =
    cells && cells.length > 1 && !cells.at(-1) && data.every((row) => !row.cells[cells.length - 1]);
  const names = cells
    ? namesIn(endsInDelimiter ? cells.slice(0, -1) : cells)
    : numberedNames(rows[0]?.cells.length ?? 0);
  const matched = (): TextHead["fields"] =>
    cells && columns ? matchFields(names, columns, source, skipsUnknownFields(settings)) : undefined;
  const fields = matched() ?? columns?.map(({ name }) => name) ?? names;
  return {
    source,
    syntax: dialect,
    first: (units ?? header.at(-1))?.end ?? start,
    bytesPerRow: rows.length === 0 ? 1 : (rows[rows.length - 1].end - rows[0].start) / rows.length,
    fields,
    columns: header[1] && !columns ? typedColumns(names, header[1].cells, source) : undefined,
    evidence: evidenceIn(data, fields),
    sample: (offset, length) => evidenceIn(sampleRows(source, dialect, offset, length), fields),
  };
}

export function delimitedFormat(family: DelimitedFamily, headerRows: HeaderRows): InputFormat {
  return textFormat((source, bytes, { columns, settings }) => {
    const opened = openDelimited(source, family, settings, headerRows ? undefined : columns?.length);
    const detects =
      family === "csv" ? settings.input_format_csv_detect_header : settings.input_format_tsv_detect_header;
    return readHead(opened, family, bytes, headerRows === 0 && detects ? undefined : headerRows, columns);
  });
}

/** The one column of a format that gives each row whole. */
export function onlyColumn(
  declared: readonly NamedType[] | undefined,
  own: NamedType,
): Pick<TextHead, "fields" | "columns"> {
  if (declared && declared.length !== 1)
    fail("INCORRECT_QUERY", "This format gives one column, with a whole row in it");
  return { fields: [(declared ?? [own])[0].name], columns: [own] };
}

export const lineFormat: InputFormat = textFormat((source, _, { columns }) => ({
  source,
  syntax: {
    delimiter: LINE_FEED,
    newline: LINE_FEED,
    quotes: false,
    backslashes: false,
    isPadded: false,
    skipsEmptyRows: false,
  },
  first: markLength(source),
  bytesPerRow: 80,
  ...onlyColumn(columns, { name: "line", type: types.String }),
  evidence: new Map(),
  sample: () => new Map(),
}));
