/** Values as servers spell them in text. Timestamps are in UTC both ways, whatever zone their type shows. */
import { vectorOf } from "../columns/values.js";
import { fail } from "../common/errors.js";
import { bare, type DataType, isPlainString, isTimestamp, type NamedType, typeName } from "../types/data-type.js";
import { formatValue } from "../types/format-value.js";
import { parseValue } from "../types/parse-value.js";
import type { Value } from "../types/value.js";
import type { Batch } from "./link.js";

const PARSING = { mode: "lossless", timeZone: "UTC" } as const;

const inUtc = (type: DataType): DataType => (isTimestamp(type) ? { ...bare(type), timeZone: "UTC" } : bare(type));

export const textOf = (value: Value, type: DataType): string => formatValue(value, inUtc(type));

export function misfit({ name, type }: NamedType, shown: string): never {
  return fail("CANNOT_CONVERT_TYPE", `column ${name} holds ${shown}, which is not a value of ${typeName(type)}`);
}

export function parseColumn(column: NamedType, texts: readonly (string | null)[]): readonly Value[] {
  if (!column.type.nullable && texts.includes(null)) misfit(column, "NULL");
  if (isPlainString(column.type)) return texts;
  const type = inUtc(column.type);
  return texts.map((text) =>
    text === null ? null : (parseValue(text, type, PARSING) ?? misfit(column, `'${text.slice(0, 80)}'`)),
  );
}

export function textBatch(columns: readonly NamedType[], rows: readonly (readonly (string | null)[])[]): Batch {
  return (region) => ({
    rows: rows.length,
    columns: columns.map((column, i) => {
      const texts = rows.map((row) => row[i]);
      return vectorOf(column.type, parseColumn(column, texts), region);
    }),
  });
}

/** Undefined if it is no value of the other type. */
export const convertedValue = (value: Value, from: DataType, to: DataType): Value | undefined =>
  value === null || (from.kind === "String" && to.kind === "String")
    ? value
    : parseValue(textOf(value, from), inUtc(to), PARSING);
