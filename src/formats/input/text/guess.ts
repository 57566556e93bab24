import { type DataType, isNested, MAX_DECIMAL_PRECISION, nullable, typeName, types } from "../../../types/data-type.js";
import { splitNumeral } from "../../../types/parse-number.js";
import { type ParseOptions, parseValue } from "../../../types/parse-value.js";

const INTEGERS = [types.Int64, types.UInt64, types.Int128];
export const TIME_TYPES = [types.Date32, types.DateTime64(6), types.DateTime64(9)];

/** For numbers with more digits than a float keeps. */
function decimalFor(texts: readonly string[], options: ParseOptions): DataType {
  const scale = texts.reduce(
    (most, text) => Math.max(most, splitNumeral(text.trim(), options)?.fraction?.length ?? 0),
    0,
  );
  return types.Decimal(MAX_DECIMAL_PRECISION, Math.min(scale, MAX_DECIMAL_PRECISION));
}

/** The types that text may have, each tried only if those before it would change some value. */
export function* scalarTypes(texts: readonly string[], options: ParseOptions): Iterable<DataType> {
  yield* [...INTEGERS, types.Float64, types.Bool, ...TIME_TYPES];
  if (splitNumeral(texts[0].trim(), options)) yield decimalFor(texts, options);
}

/** The first of the types that holds all the texts as they are; else String. It is nullable, as any row may be NULL. */
export function guessType(
  texts: readonly string[],
  options: ParseOptions,
  candidates = scalarTypes(texts, options),
): DataType {
  if (texts.length === 0) return nullable(types.String);
  for (const type of candidates) {
    if (texts.every((text) => parseValue(text, type, options) !== undefined)) return nullable(type);
  }
  return nullable(types.String);
}

/** The name of a type that would hold `text` beside values of `type`, for a hint. */
export function widerTypeFor(type: DataType, text: string, options: ParseOptions): string {
  const example = { Int: "1", Float: "0.5", Decimal: "0.5", Date32: "2000-01-01", DateTime64: "2000-01-01 12:00" };
  const known = example[type.kind as keyof typeof example];
  return typeName(known && !isNested(type) ? guessType([known, text], options) : nullable(types.String));
}
