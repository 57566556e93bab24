import { encodeText } from "../common/utf8.js";
import { type DataType, type EnumType, isNested, isNumber, type StringType, scaleOf } from "./data-type.js";
import { enumName, enumValue } from "./enums.js";
import { unescapeQuoted } from "./escapes.js";
import { parseIPv4, parseIPv6, parseUuid } from "./identifiers.js";
import { normalJson, parseJson } from "./json.js";
import { type IntegerLayout, layoutOf } from "./layout.js";
import { parseFloatText, parseScaled, plainNumeral } from "./parse-number.js";
import { parseDate, parseTime, parseTimestamp } from "./parse-time.js";
import { defaultValue, integerValue, type Value } from "./value.js";

/**
 * What becomes of digits that the type has no room for, and which spellings count.
 *
 * - "standard", a cast: they are rounded, or cut from a time.
 * - "clickhouse", its casts: they are cut; an integer has no point, and a number no blanks around it.
 * - "lossless", an import: the text is refused.
 * - "inferred", an import into a type that was guessed: so is whatever may be an identifier, such as `007` or `+49`.
 */
export type ParseMode = "standard" | "clickhouse" | "lossless" | "inferred";

export type ParseOptions = Readonly<{
  mode: ParseMode;
  /** For timestamps whose type and text name no zone. */
  timeZone: string;
  /** Admits numbers as spreadsheets show them, with this before the fraction and other marks between thousands. */
  decimalMark?: "." | ",";
  /** Admits dates with the year last. "evident" takes only those with a month's name, or with points: 31.01.2024. */
  dateOrder?: "DMY" | "MDY" | "evident";
  /** Admits years of two digits, which fall in the hundred years from this one. */
  firstYear?: number;
  /** Admits this sign before or after a number. */
  currency?: string;
}>;

const spellings = (words: string, value: number): [string, number][] => words.split(" ").map((word) => [word, value]);
const BOOLEANS = new Map([
  ...spellings("true t yes y on 1 enable enabled", 1),
  ...spellings("false f no n off 0 disable disabled", 0),
]);

function parseBool(text: string, mode: ParseMode): number | undefined {
  const word = text.toLowerCase();
  return mode === "inferred" && word !== "true" && word !== "false" ? undefined : BOOLEANS.get(word);
}

function parseStoredInteger(text: string, type: DataType, options: ParseOptions): number | bigint | undefined {
  switch (type.kind) {
    case "Bool":
      return parseBool(text, options.mode);
    case "Int":
    case "Interval":
      return parseScaled(text, undefined, options);
    case "Decimal":
      return parseScaled(text, type.scale, options);
    case "Date":
    case "Date32":
      return parseDate(text, options);
    case "DateTime":
    case "DateTime64":
      return parseTimestamp(text, type, options);
    case "Time":
    case "Time64":
      return parseTime(text, scaleOf(type), options);
    case "UUID":
      return parseUuid(text);
    case "IPv4":
      return parseIPv4(text);
    case "IPv6":
      return parseIPv6(text);
    default:
      return undefined;
  }
}

function parseString(text: string, { fixedBytes, isJson }: StringType): string | undefined {
  if (isJson) {
    const tree = parseJson(text);
    return tree === undefined ? undefined : normalJson(tree);
  }
  const room = fixedBytes ? fixedBytes - encodeText(text).length : 0;
  return room < 0 ? undefined : text + "\0".repeat(room);
}

/** By its name, or else by its number. */
function parseEnum(text: string, type: EnumType): number | undefined {
  const isNumber = /^-?\d+$/.test(text) && enumName(type, Number(text)) !== undefined;
  return enumValue(type, text) ?? (isNumber ? Number(text) : undefined);
}

/**
 * The value that `text` spells, or undefined if it spells none of `type`. This is the whole grammar: the kernels of
 * `kernels/parse-value.ts` read the usual spellings themselves and come here for the rest.
 */
export function parseValue(text: string, type: DataType, options: ParseOptions): Value | undefined {
  if (type.kind === "String") return parseString(text, type);
  if (type.kind === "AggregateFunction") return text;
  if (type.kind === "Enum") return parseEnum(text, type);
  if (isNested(type)) return new NestedParser(text, options).whole(type);
  let trimmed = options.mode === "clickhouse" ? text : text.trim();
  if (isNumber(type)) trimmed = plainNumeral(trimmed, options);
  if (type.kind === "Float") return parseFloatText(trimmed, type.bits, options);
  const value = parseStoredInteger(trimmed, type, options);
  const { min, max } = (layoutOf(type) as IntegerLayout).range;
  return value !== undefined && value >= min && value <= max ? integerValue(type, value) : undefined;
}

const QUOTED = /\s*(?:'((?:[^'\\]|\\.|'')*)'|"((?:[^"\\]|\\.|"")*)")/sy;
const BARE = /[^,\])}]*/y;
const BARE_KEY = /[^,:\])}]*/y;
const NULL = /\s*null(?=\s*[,\])}])/iy;
const PUNCTUATION = /\s*([[\](){},:])/y;

/** Reads what `formatValue` prints for arrays, tuples and maps. */
class NestedParser {
  private at = 0;
  private failed = false;

  constructor(
    private readonly text: string,
    private readonly options: ParseOptions,
  ) {}

  whole(type: DataType): Value | undefined {
    const value = this.value(type);
    return this.failed || this.text.slice(this.at).trim() ? undefined : value;
  }

  private match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  private take(mark: string): boolean {
    const { at } = this;
    if (this.match(PUNCTUATION)?.[1] === mark) return true;
    this.at = at;
    return false;
  }

  /** PostgreSQL writes an array in braces. */
  private isAtBrace(): boolean {
    PUNCTUATION.lastIndex = this.at;
    return PUNCTUATION.exec(this.text)?.[1] === "{";
  }

  private expect(mark: string): void {
    this.failed ||= !this.take(mark);
  }

  private list([open, close]: string, item: (index: number) => Value): Value[] {
    const items: Value[] = [];
    this.expect(open);
    while (!this.failed && !this.take(close)) {
      if (items.length > 0) this.expect(",");
      items.push(item(items.length));
    }
    return items;
  }

  private value(type: DataType, bare = BARE): Value {
    if (this.match(NULL)) {
      this.failed ||= !type.nullable && this.options.mode !== "clickhouse";
      return defaultValue(type);
    }
    if (type.kind === "Array") return this.list(this.isAtBrace() ? "{}" : "[]", () => this.value(type.element));
    if (type.kind === "Tuple") {
      const { elements } = type;
      const items = this.list("()", (i) => this.value(elements[Math.min(i, elements.length - 1)]));
      this.failed ||= items.length !== elements.length;
      return items;
    }
    if (type.kind === "Map") {
      return this.list("{}", () => {
        const key = this.value(type.key, BARE_KEY);
        this.expect(":");
        return [key, this.value(type.value)];
      });
    }
    const [, single, double] = this.match(QUOTED) ?? [];
    const body = single ?? double;
    const text = body === undefined ? this.match(bare)?.[0].trim() : unescapeQuoted(body, single ? "'" : '"');
    const value = text || body !== undefined ? parseValue(text ?? "", type, this.options) : undefined;
    this.failed ||= value === undefined;
    return value ?? null;
  }
}
