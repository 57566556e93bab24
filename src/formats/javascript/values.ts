import { fail } from "../../common/errors.js";
import { encodeText } from "../../common/utf8.js";
import { type DataType, isJson, scaleOf } from "../../types/data-type.js";
import { formatDecimal, formatFloat, formatValue, type TextStyle } from "../../types/format-value.js";
import { Bare, type Json, parseJson } from "../../types/json.js";
import { powerOfTen } from "../../types/layout.js";
import type { Value } from "../../types/value.js";

/** The forms in which results reach JavaScript. The first of each is the default, and loses nothing. */
export type ValueOptions = Readonly<{
  rowMode?: "object" | "array";
  /** Integers of 64 bits or more. "auto" is a `number`, or a `bigint` where a `number` would round it. */
  int64?: "auto" | "bigint" | "number" | "string";
  decimals?: "string" | "number";
  /** "string" is ISO 8601 in UTC. "number" counts milliseconds since 1970. */
  timestamps?: "string" | "date" | "number";
}>;

const CHOICES = {
  rowMode: ["object", "array"],
  int64: ["auto", "bigint", "number", "string"],
  decimals: ["string", "number"],
  timestamps: ["string", "date", "number"],
} as const;

export function checkValueOptions(options: ValueOptions): void {
  for (const [name, choices] of Object.entries<readonly string[]>(CHOICES)) {
    const given = options[name as keyof ValueOptions];
    if (given === undefined || choices.includes(given)) continue;
    fail("BAD_ARGUMENTS", `The option ${name} is one of "${choices.join('", "')}", not "${String(given)}"`);
  }
}

export const JAVASCRIPT_STYLE: TextStyle = { decimalZeros: true, timestamps: "iso" };

type Converter = (value: Value) => unknown;

function wideInteger({ int64 = "auto" }: ValueOptions): Converter {
  if (int64 !== "auto") return { bigint: (value: Value) => value, number: Number, string: String }[int64];
  return (value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);
}

function millisecondsOf(ticks: bigint, scale: number): number {
  const perSecond = powerOfTen(scale);
  const scaled = ticks * 1000n;
  return Number(scaled / perSecond - (scaled % perSecond < 0n ? 1n : 0n));
}

/** As `JSON.parse` would give it, but an integer that a `number` would round is a `bigint`. */
function objectOf(tree: Json): unknown {
  if (tree instanceof Map) return Object.fromEntries([...tree].map(([key, item]) => [key, objectOf(item)]));
  if (!(tree instanceof Bare)) return Array.isArray(tree) ? tree.map(objectOf) : tree;
  const value = JSON.parse(tree.text);
  return /^-?\d+$/.test(tree.text) && !Number.isSafeInteger(value) ? BigInt(tree.text) : value;
}

function nonNullConverter(type: DataType, options: ValueOptions): Converter {
  const asText: Converter = (value) => formatValue(value, type, JAVASCRIPT_STYLE);
  switch (type.kind) {
    case "Bool":
      return Boolean;
    case "Int":
    case "Interval":
      return type.kind === "Int" && type.bits < 64 ? (value) => value : wideInteger(options);
    case "Float":
      // The Float32 nearest to 0.1 is handed over as 0.1, which is also how it prints.
      return (value) => (type.bits === 32 && Number.isFinite(value) ? Number(formatFloat(value as number, 32)) : value);
    case "Nothing":
    case "String":
      return isJson(type) ? (value) => objectOf(parseJson(value as string) ?? null) : (value) => value;
    case "AggregateFunction":
      return (value) => encodeText(value as string);
    case "Decimal":
      return options.decimals === "number" ? (value) => Number(formatDecimal(value as bigint, type.scale)) : asText;
    case "DateTime":
    case "DateTime64": {
      const milliseconds = (value: Value): number => millisecondsOf(BigInt(value as bigint), scaleOf(type));
      if (options.timestamps === "date") return (value) => new Date(milliseconds(value));
      return options.timestamps === "number" ? milliseconds : asText;
    }
    case "Array": {
      const element = converterFor(type.element, options);
      return (value) => (value as Value[]).map(element);
    }
    case "Tuple": {
      const { names } = type;
      const elements = type.elements.map((element) => converterFor(element, options));
      const items = (value: Value): unknown[] => elements.map((convert, i) => convert((value as Value[])[i]));
      return names ? (value) => Object.fromEntries(items(value).map((item, i) => [names[i], item])) : items;
    }
    case "Map": {
      const [key, item] = [converterFor(type.key, options), converterFor(type.value, options)];
      return (value) => new Map((value as Value[][]).map((pair) => [key(pair[0]), item(pair[1])]));
    }
    default:
      return asText;
  }
}

/** Turns the engine's values of one type into what the library hands out. */
export function converterFor(type: DataType, options: ValueOptions): Converter {
  const convert = nonNullConverter(type, options);
  return (value) => (value === null ? null : convert(value));
}
