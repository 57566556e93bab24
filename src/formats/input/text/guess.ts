/** The types that hold some sampled values as they are. */
import {
  type DataType,
  MAX_DECIMAL_PRECISION,
  nullable,
  typeName,
  types,
  withNullable,
} from "../../../types/data-type.js";
import { Bare, type Json } from "../../../types/json.js";
import { plainNumeral, splitNumeral } from "../../../types/parse-number.js";
import { type ParseOptions, parseValue } from "../../../types/parse-value.js";

export const TIME_TYPES = [types.Date32, types.DateTime64(6), types.DateTime64(9), types.Time64(6), types.Time64(9)];
export const TEXT = nullable(types.String);

/** Objects with more different keys than this are maps, not records. */
const MOST_TUPLE_FIELDS = 100;

/** A list in parentheses, in the Values format. */
export class SampledTuple extends Array<Json> {}

/** Each is tried only if those before it would change some value. The last is for more digits than a float keeps. */
export function* numberTypes(texts: readonly string[], options: ParseOptions): Iterable<DataType> {
  yield* [types.Int64, types.UInt64, types.Int128, types.Float64];
  const numeralOf = (text: string) => splitNumeral(plainNumeral(text.trim(), options), options);
  if (!numeralOf(texts[0])) return;
  const scale = texts.reduce((most, text) => Math.max(most, numeralOf(text)?.fraction?.length ?? 0), 0);
  yield types.Decimal(MAX_DECIMAL_PRECISION, Math.min(scale, MAX_DECIMAL_PRECISION));
}

/** The first of the types that holds all the texts as they are. It is nullable, as any row may be NULL. */
export function fittingType(
  texts: readonly string[],
  options: ParseOptions,
  candidates: Iterable<DataType>,
): DataType | undefined {
  if (texts.length === 0) return undefined;
  for (const type of candidates) {
    if (texts.every((text) => parseValue(text, type, options) !== undefined)) return nullable(type);
  }
  return undefined;
}

export function guessType(texts: readonly string[], options: ParseOptions, timeTypes = TIME_TYPES): DataType {
  return (
    fittingType(texts, options, numberTypes(texts, options)) ??
    fittingType(texts, options, [types.Bool, ...timeTypes]) ??
    TEXT
  );
}

export function membersOf(objects: readonly ReadonlyMap<string, Json>[]): Map<string, Json[]> {
  const members = new Map<string, Json[]>();
  for (const object of objects) {
    for (const [key, item] of object) members.get(key)?.push(item) ?? members.set(key, [item]);
  }
  return members;
}

export type GuessRules = Readonly<{
  options: ParseOptions;
  timeTypes: DataType[];
  /** ClickHouse has no NULL array, tuple or map. */
  nestedIsNullable: boolean;
}>;

/** Text in quotes is never a number. Values of mixed kinds are kept as text. */
export function guessJsonType(given: readonly Json[], rules: GuessRules): DataType {
  const { options, timeTypes } = rules;
  const nested = (type: DataType): DataType => withNullable(type, rules.nestedIsNullable);
  const inner = (items: readonly Json[]): DataType => guessJsonType(items, rules);
  const values = given.filter((value) => value !== null);
  if (values.every((value) => value instanceof Bare))
    return guessType(
      values.map(({ text }) => text),
      options,
      timeTypes,
    );
  if (values.every((value) => typeof value === "string")) return fittingType(values, options, timeTypes) ?? TEXT;
  if (values.every((value) => value instanceof SampledTuple))
    return nested(types.Tuple(Array.from(values[0], (_, i) => inner(values.map((tuple) => tuple[i] ?? null)))));
  if (values.every((value) => Array.isArray(value))) return nested(types.Array(inner(values.flat(1))));
  if (!values.every((value) => value instanceof Map)) return TEXT;
  const members = membersOf(values);
  const isMap = members.size === 0 || members.size > MOST_TUPLE_FIELDS;
  const items = [...members.values()];
  return nested(
    isMap ? types.Map(types.String, inner(items.flat(1))) : types.Tuple(items.map(inner), [...members.keys()]),
  );
}

/** The name of a type that would hold `text` beside values of `type`, for a hint. */
export function widerTypeFor(type: DataType, text: string, options: ParseOptions): string {
  const example = { Int: "1", Float: "0.5", Decimal: "0.5", Date32: "2000-01-01", DateTime64: "2000-01-01 12:00" };
  const known = example[type.kind as keyof typeof example];
  return typeName(known ? guessType([known, text], options) : TEXT);
}
