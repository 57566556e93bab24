/** The rows above a file's data: titles, names and types. */
import { asGlasshouseError, fail } from "../../../common/errors.js";
import type { Settings } from "../../../common/settings.js";
import type { NamedType } from "../../../types/data-type.js";
import { typeFromText } from "../../../types/from-syntax.js";
import { parseValue } from "../../../types/parse-value.js";
import { distinctNames } from "../../javascript/rows.js";
import { findColumn } from "../matching.js";
import type { Source } from "../source.js";
import { guessType } from "./guess.js";
import { importOptions } from "./spelling.js";

type Cells = readonly (string | null)[];

const MOST_TITLE_ROWS = 30;
const COMPARED_ROWS = 50;

export const namesIn = (cells: Cells): string[] => distinctNames(cells.map((cell, i) => cell?.trim() || `c${i + 1}`));
export const numberedNames = (count: number): string[] => Array.from({ length: count }, (_, i) => `c${i + 1}`);

export function typedColumns(names: readonly string[], typeNames: Cells, source: Source): NamedType[] {
  try {
    return names.map((name, i) => ({ name, type: typeFromText(typeNames[i] ?? "", "standard") }));
  } catch (cause) {
    const { codeName, message, hint } = asGlasshouseError(cause);
    return fail(codeName, `${source.name}, in the types of its header: ${message}`, { hint, cause });
  }
}

/** A row is a header if it names columns and cannot be mistaken for their values. */
export function namesColumns(cells: Cells, columns: readonly NamedType[], settings: Settings): boolean {
  const options = importOptions(settings, false);
  const named = cells.filter((cell) => cell !== null && findColumn(columns, cell.trim()));
  const isData =
    cells.length === columns.length &&
    cells.every((cell, i) => !cell || parseValue(cell, columns[i].type, options) !== undefined);
  return named.length === cells.length || (named.length > 0 && 2 * named.length >= cells.length && !isData);
}

/** Neither a number, a date nor a Bool, in any spelling. */
export function isWord(cell: string, settings: Settings): boolean {
  const options = { ...importOptions(settings, true), dateOrder: "evident" as const };
  return (
    cell !== "NULL" && !/^[\d\s.,:/+()'\u2212-]+([AP]M)?$/i.test(cell) && guessType([cell], options).kind === "String"
  );
}

/** "sure" if the row has a word where those below have numbers or dates, and "likely" if it has nothing but words. */
export function headerLikeness(
  cells: Cells,
  below: readonly Cells[],
  settings: Settings,
): "sure" | "likely" | undefined {
  const hasNoWords = (i: number): boolean => {
    const values = below.slice(0, COMPARED_ROWS).flatMap((row) => row[i] || []);
    return values.length > 0 && !values.some((value) => isWord(value, settings));
  };
  const words = cells.map((cell) => Boolean(cell) && isWord(cell as string, settings));
  if (words.some((word, i) => word && hasNoWords(i))) return "sure";
  const hasOnlyWords = words.includes(true) && cells.every((cell, i) => !cell || words[i]);
  return hasOnlyWords && settings.semantics !== "clickhouse" ? "likely" : undefined;
}

const filledIn = (cells: Cells): number => cells.filter(Boolean).length;

/**
 * How many rows stand above the header: a title, comments or the details of an export. They are shorter than the rest,
 * or a spreadsheet has padded them with empty fields. None is passed over unless a header follows.
 */
export function titleRows(rows: readonly Cells[], width: number, settings: Settings): number {
  const isPadded = (cells: Cells): boolean => cells.length === width;
  const mayBeTitle = (cells: Cells): boolean => {
    const isSparse = filledIn(cells) <= Math.max(1, width / 2);
    if (isPadded(cells)) return width > 1 && isSparse && !cells[width - 1] && (Boolean(cells[0]) || width > 3);
    return cells[0]?.startsWith("#") || (cells.length < width && (filledIn(cells) === 1 || cells.length < width - 1));
  };
  const count = rows.findIndex((cells) => !mayBeTitle(cells));
  if (count <= 0 || count > MOST_TITLE_ROWS || settings.semantics === "clickhouse") return 0;
  const header = rows[count];
  const likeness = headerLikeness(header, rows.slice(count + 1), settings);
  const isPlainTitle = (cells: Cells): boolean => !isPadded(cells) || (filledIn(cells) === 1 && width > 2);
  const isAllWords = header.every((cell) => !cell || isWord(cell, settings));
  return (likeness === "sure" && isAllWords) || (likeness && rows.slice(0, count).every(isPlainTitle)) ? count : 0;
}
