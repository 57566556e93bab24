/** Rows that a report has for its readers: units or more names under the header, and totals at the end. Either could also be data. */
import { fail } from "../../../common/errors.js";
import { readSource } from "../source.js";
import { isEmpty, type SampleRow, sampleRows } from "./delimited-sample.js";
import type { Opened } from "./dialect.js";
import { isWord } from "./headers.js";

const TOTAL =
  /^(?:(?:grand |overall )?totals?|sum|summe|gesamt(?:summe|ergebnis)?|total général|totale|totaal|合計|合计|итого) ?:?$/i;
/** A sign, something in brackets, or a symbol such as kg, EUR or m/s. */
const UNIT = /^(?:[([].*[)\]]|[\p{Sc}\p{L}%°/²³]{1,6})$/u;
const NO_VALUE = /^(?:n\/?a|null|nil|none|nan|tbd)$/i;
const AMOUNT = /^[-(\p{Sc}\s]*\d[\d\s.,']*[)%\p{Sc}\s]*$/u;
const TAIL_BYTES = 4096;
const COMPARED_ROWS = 50;

const filledIn = ({ cells }: SampleRow): (readonly [text: string, place: number])[] =>
  cells.flatMap((cell, i) => (cell?.trim() ? [[cell.trim(), i] as const] : []));

/** It has nothing but units, each above a column of numbers. */
function isUnits([first, ...rest]: readonly SampleRow[], { settings }: Opened): boolean {
  if (rest.length < 2 || first.cells.length < 2) return false;
  const isAboveNumbers = (place: number): boolean => {
    const below = rest.slice(0, COMPARED_ROWS).flatMap(({ cells }) => cells[place] || []);
    return below.length > 1 && below.every((cell) => AMOUNT.test(cell));
  };
  const units = filledIn(first).filter(([text]) => text !== "-");
  const isUnit = (text: string): boolean => UNIT.test(text) && !NO_VALUE.test(text) && isWord(text, settings);
  return units.length > 0 && units.every(([text, place]) => isUnit(text) && isAboveNumbers(place));
}

/** It has nothing but different words, and two or more stand above columns that have none. */
function isSecondHeader([first, ...rest]: readonly SampleRow[], { settings }: Opened): boolean {
  const names = filledIn(first);
  const isAboveValues = (place: number): boolean => {
    const below = rest.slice(0, COMPARED_ROWS).flatMap(({ cells }) => cells[place] || []);
    return below.length > 1 && !below.some((cell) => isWord(cell, settings));
  };
  if (!names.every(([text]) => !NO_VALUE.test(text) && isWord(text, settings))) return false;
  return new Set(names.filter(([, place]) => isAboveValues(place)).map(([text]) => text)).size > 1;
}

/** It has a label that no other row has, and nothing else but numbers. */
function isTotals(row: SampleRow, others: readonly SampleRow[]): boolean {
  const [[label, place] = ["", 0], ...sums] = filledIn(row);
  if (!TOTAL.test(label) || sums.length === 0 || !sums.every(([text]) => AMOUNT.test(text))) return false;
  const above = others.filter(({ start }) => start < row.start);
  return above.length > 1 && !above.some(({ cells }) => cells[place]?.trim() === label);
}

/** The end of a file cannot show whether a line end is inside quotes, so a row counts only if it is sound. */
function lastRow({ source, dialect }: Opened, sampled: readonly SampleRow[]): SampleRow | undefined {
  const known = sampled[sampled.length - 1];
  const from = Math.max(known.start, source.size - TAIL_BYTES);
  const tail = readSource(source, from, TAIL_BYTES).toString("latin1");
  const lastFilled = tail.search(/[^\s,;|][\s,;|]*$/);
  const start = from + tail.lastIndexOf(String.fromCharCode(dialect.newline), lastFilled) + 1;
  if (start <= known.end - 1) return known;
  const [row] = start > from ? sampleRows(source, dialect, start, TAIL_BYTES, 1) : [];
  return row && !row.isBroken && !isEmpty(row) ? row : undefined;
}

/** Those of the two that are to be left out. `data` is the first rows under the header. */
export function totalsAndUnits(opened: Opened, data: readonly SampleRow[]): { units?: SampleRow; totals?: SampleRow } {
  const { source, settings } = opened;
  const choice = settings.input_format_csv_totals_and_units;
  if (choice === "keep" || (!choice && settings.semantics !== "standard") || data.length === 0) return {};
  const last = lastRow(opened, data);
  const totals = last && isTotals(last, data) ? last : undefined;
  const hasUnits = isUnits(data, opened);
  const units = hasUnits || isSecondHeader(data, opened) ? data[0] : undefined;
  const found = units ?? totals;
  if (choice === "skip" || !found) return { units, totals };
  const what = units
    ? `the row under the header may hold ${hasUnits ? "units" : "more names"}`
    : "the last row may hold totals";
  const other = units && !hasUnits ? ", or input_format_csv_skip_first_lines = 1 to use those names" : "";
  const shown = filledIn(found)
    .map(([text]) => text)
    .join(", ");
  return fail("INCORRECT_DATA", `${source.name}: ${what} and not data: ${shown.slice(0, 100)}`, {
    hint: `SET input_format_csv_totals_and_units = 'skip' or 'keep'${other}`,
  });
}
