import { fail } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import type { NamedType } from "../../types/data-type.js";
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
  fields: readonly string[],
  columns: readonly NamedType[],
  source: Source,
  skipsUnknown: boolean,
): (string | undefined)[] {
  const matched = fields.map((field) => {
    const name = findColumn(columns, field)?.name;
    return name !== field && name !== undefined && fields.includes(name) ? undefined : name;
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
