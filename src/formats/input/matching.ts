import { setImmediate as nextTurn } from "node:timers/promises";
import { fail } from "../../common/errors.js";
import { checkColumnCount } from "../../common/limits.js";
import { conventionsOf } from "../../common/settings.js";
import { didYouMean } from "../../common/suggest.js";
import { findCommonType } from "../../types/common-type.js";
import { type DataType, type NamedType, nullable, typeName } from "../../types/data-type.js";
import { distinctNames } from "../javascript/rows.js";
import type { InputFile, InputFormat, InputOptions } from "./format.js";
import type { Source } from "./source.js";

/** The column of exactly that name, or else the only one that differs from it in case. */
export function findColumn<Column extends { name: string }>(
  columns: readonly Column[],
  name: string,
): Column | undefined {
  const exact = columns.find((column) => column.name === name);
  const alike = exact ? [exact] : columns.filter((column) => column.name.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}

export const unknownFieldHint = (name: string, known: readonly string[]): string =>
  didYouMean(name, known) ?? "to leave it out, SET input_format_skip_unknown_fields = 1";

/** For each of a file's named fields, the column that it is read into. */
export function matchFields(
  given: readonly string[],
  columns: readonly NamedType[],
  source: Source,
  skipsUnknown: boolean,
): (string | undefined)[] {
  const fields = distinctNames(given);
  const taken = new Set<string>();
  const matched = fields.map((field) => {
    const name = findColumn(columns, field)?.name;
    if (name === undefined || taken.has(name) || (name !== field && fields.includes(name))) return undefined;
    taken.add(name);
    return name;
  });
  const unknown = fields[matched.indexOf(undefined)];
  if (unknown !== undefined && (!skipsUnknown || !matched.some(Boolean))) {
    const hint = unknownFieldHint(
      unknown,
      columns.map(({ name }) => name),
    );
    fail("INCORRECT_DATA", `${source.name} has a field ${unknown}, for which there is no column`, { hint });
  }
  return matched;
}

/** Of a file's own columns, those that are asked for, under the names that they are asked for by. */
export function matchColumns<Column extends { name: string }>(
  own: readonly Column[],
  declared: readonly NamedType[] | undefined,
  source: Source,
): readonly Column[] {
  if (!declared) checkColumnCount(own.length, source.name);
  const matched = declared?.flatMap(({ name }) => {
    const found = findColumn(own, name);
    return found ? [{ ...found, name }] : [];
  });
  if (matched?.length === 0 || own.length === 0) {
    fail("THERE_IS_NO_COLUMN", `${source.name} has none of the columns that are asked for`, {
      hint: `it has ${own.map(({ name }) => name).join(", ") || "no columns"}`,
    });
  }
  return matched ?? own;
}

/** A format whose files have types of their own. Columns are united by name, and one that a file lacks is NULL there. */
export function typedFormat(open: (source: Source, options: InputOptions) => Promise<InputFile>): InputFormat {
  return async (sources, options) => {
    const files: InputFile[] = [];
    for (const source of sources) {
      if (files.length > 0) await nextTurn();
      files.push(await open(source, options));
    }
    if (options.columns || files.length === 1) return { columns: options.columns ?? files[0].columns, files };
    const united = new Map<string, { type: DataType; count: number }>();
    for (const { columns, source } of files) {
      for (const { name, type: own } of columns) {
        const { type: known = own, count = 0 } = united.get(name) ?? {};
        const type = findCommonType([known, own], conventionsOf(options.settings));
        if (!type) {
          const clash = `${name} is ${typeName(own)} in ${source.name}, but ${typeName(known)} in the files before it`;
          fail("NO_COMMON_TYPE", `Column ${clash}`, { hint: "declare the columns in the third argument of file()" });
        }
        united.set(name, { type, count: count + 1 });
      }
    }
    const columns = [...united].map(([name, { type, count }]) => ({
      name,
      type: count < files.length ? nullable(type) : type,
    }));
    return { columns, files };
  };
}
