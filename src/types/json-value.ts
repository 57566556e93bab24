/** Between JSON and the values of SQL types. */
import { type DataType, isJson, isNested, isNumber } from "./data-type.js";
import { formatValue, isQuoted, type TextStyle } from "./format-value.js";
import { type Json, normalJson, printJson } from "./json.js";
import { type ParseOptions, parseValue } from "./parse-value.js";
import { defaultValue, type Value } from "./value.js";

const allOf = (values: (Value | undefined)[]): Value | undefined =>
  values.includes(undefined) ? undefined : (values as Value[]);

/** What a JSON value is as a value of `type`, or undefined if it is none. A String takes any, as its text. */
export function valueOfJson(
  tree: Json,
  type: DataType,
  options: ParseOptions,
  skipsUnknown: boolean,
): Value | undefined {
  const convert = (item: Json, to: DataType): Value | undefined => valueOfJson(item, to, options, skipsUnknown);
  if (isJson(type) && (tree !== null || !type.nullable)) return normalJson(tree);
  if (tree === null)
    return type.nullable || isNested(type) || options.mode === "clickhouse" ? defaultValue(type) : undefined;
  if (typeof tree === "string" && isNested(type))
    return options.mode === "inferred" ? undefined : parseValue(tree, type, options);
  if (type.kind === "Array")
    return Array.isArray(tree) ? allOf(tree.map((item) => convert(item, type.element))) : undefined;
  if (type.kind === "Map") {
    const pair = ([key, item]: [string, Json]): Value | undefined =>
      allOf([parseValue(key, type.key, options), convert(item, type.value)]);
    return tree instanceof Map ? allOf([...tree].map(pair)) : undefined;
  }
  if (type.kind === "Tuple") {
    const { names, elements } = type;
    const hasNames =
      names && tree instanceof Map && (skipsUnknown || [...tree.keys()].every((key) => names.includes(key)));
    const items = hasNames ? names.map((name) => tree.get(name) ?? null) : tree;
    return Array.isArray(items) && items.length === elements.length
      ? allOf(items.map((item, i) => convert(item, elements[i])))
      : undefined;
  }
  if (typeof tree !== "string") return parseValue(printJson(tree), type, options);
  return options.mode === "inferred" && (isNumber(type) || type.kind === "Bool")
    ? undefined
    : parseValue(tree, type, options);
}

export type JsonStyle = TextStyle &
  Readonly<{
    quotesWideIntegers?: boolean;
    quotesDecimals?: boolean;
    quotesWideFloats?: boolean;
    /** Infinities and NaN are strings, not null. */
    quotesDenormals?: boolean;
    escapesSlashes?: boolean;
    tuplesAsArrays?: boolean;
  }>;

export function jsonString(text: string, { escapesSlashes }: JsonStyle): string {
  return escapesSlashes ? JSON.stringify(text).replaceAll("/", "\\/") : JSON.stringify(text);
}

/** Whether a type that is not nested is written in quotes. */
export function isJsonString(type: DataType, style: JsonStyle): boolean {
  if (type.kind === "Int" && type.bits >= 64) return Boolean(style.quotesWideIntegers);
  if (type.kind === "Float" && type.bits === 64) return Boolean(style.quotesWideFloats);
  return type.kind === "Decimal" ? Boolean(style.quotesDecimals) : isQuoted(type) && !isJson(type);
}

export function formatJson(value: Value, type: DataType, style: JsonStyle): string {
  if (value === null) return "null";
  if (type.kind === "Float" && !Number.isFinite(value))
    return style.quotesDenormals ? `"${formatValue(value, type)}"` : "null";
  const items = value as readonly Value[];
  const member = (key: string, item: Value, of: DataType): string =>
    `${jsonString(key, style)}:${formatJson(item, of, style)}`;
  switch (type.kind) {
    case "Array":
      return `[${items.map((item) => formatJson(item, type.element, style))}]`;
    case "Tuple":
      return type.names && !style.tuplesAsArrays
        ? `{${type.names.map((name, i) => member(name, items[i], type.elements[i]))}}`
        : `[${items.map((item, i) => formatJson(item, type.elements[i], style))}]`;
    case "Map": {
      const pairs = items as readonly Value[][];
      return `{${pairs.map(([key, item]) => member(formatValue(key, type.key, style), item, type.value))}}`;
    }
    default: {
      const text = formatValue(value, type, style);
      return isJsonString(type, style) ? jsonString(text, style) : text;
    }
  }
}
