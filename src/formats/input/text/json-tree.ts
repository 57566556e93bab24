import { type DataType, isNested, isNumber } from "../../../types/data-type.js";
import { type ParseOptions, parseValue } from "../../../types/parse-value.js";
import { defaultValue, type Value } from "../../../types/value.js";

/** A number or a boolean, kept as it was written: `JSON.parse` would round long numbers. */
export class Bare {
  constructor(readonly text: string) {}
}

export type Json = null | string | Bare | Json[] | Map<string, Json>;

const TOKEN = /[ \t\r\n]*(?:("[^"\\\n]*(?:\\.[^"\\\n]*)*")|([[\]{},:])|([-\dtfnNIi][\w.+-]*))/y;
const DEEPEST = 200;

/** Reads JSON values one after another. After a fault, `failed` is set and what it gives means nothing. */
export class JsonReader {
  at = 0;
  failed = false;

  constructor(private readonly text: string) {}

  private token(): RegExpExecArray | undefined {
    TOKEN.lastIndex = this.at;
    const found = TOKEN.exec(this.text) ?? undefined;
    if (found) this.at = TOKEN.lastIndex;
    return found;
  }

  /** Steps over the next token if it is one of `marks`. */
  take(marks: string): boolean {
    const { at } = this;
    const mark = this.token()?.[2];
    if (mark !== undefined && marks.includes(mark)) return true;
    this.at = at;
    return false;
  }

  private fault(): null {
    this.failed = true;
    return null;
  }

  private list(close: string, item: () => void): void {
    if (this.take(close)) return;
    do item();
    while (!this.failed && this.take(","));
    if (!this.take(close)) this.fault();
  }

  private unquote(quoted: string): string | null {
    try {
      return quoted.includes("\\") ? JSON.parse(quoted.replaceAll("\t", "\\t")) : quoted.slice(1, -1);
    } catch {
      return this.fault();
    }
  }

  value(depth = 0): Json {
    const [, quoted, mark, bare] = this.token() ?? [];
    if (quoted) return this.unquote(quoted);
    if (bare) return bare === "null" ? null : new Bare(bare);
    if (depth > DEEPEST || (mark !== "[" && mark !== "{")) return this.fault();
    if (mark === "[") {
      const items: Json[] = [];
      this.list("]", () => items.push(this.value(depth + 1)));
      return items;
    }
    const members = new Map<string, Json>();
    this.list("}", () => {
      const key = this.value(DEEPEST + 1);
      if (typeof key === "string" && this.take(":")) members.set(key, this.value(depth + 1));
      else this.fault();
    });
    return members;
  }
}

export function parseJson(text: string): Json | undefined {
  const reader = new JsonReader(text);
  const tree = reader.value();
  return reader.failed || text.slice(reader.at).trim() ? undefined : tree;
}

export function printJson(tree: Json): string {
  if (tree instanceof Bare) return tree.text;
  if (tree instanceof Map) return `{${[...tree].map(([key, item]) => `${JSON.stringify(key)}:${printJson(item)}`)}}`;
  return Array.isArray(tree) ? `[${tree.map(printJson)}]` : JSON.stringify(tree);
}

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
  if (tree === null)
    return type.nullable || isNested(type) || options.mode === "clickhouse" ? defaultValue(type) : undefined;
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
