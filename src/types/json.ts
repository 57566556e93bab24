import { compareText } from "./value.js";

/** A number or a boolean, kept as it was written: `JSON.parse` would round long numbers. */
export class Bare {
  constructor(readonly text: string) {}
}

export type Json = null | string | Bare | Json[] | Map<string, Json>;

const TOKEN = /[ \t\r\n]*(?:("[^"\\\n]*(?:\\.[^"\\\n]*)*")|([[\]{},:])|([-\dtfnNIi][\w.+-]*))/y;
export const DEEPEST_JSON = 200;

/** Reads JSON values one after another. After a fault, such as a repeated key, `failed` is set and what it gives means nothing. */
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
    if (depth > DEEPEST_JSON || (mark !== "[" && mark !== "{")) return this.fault();
    if (mark === "[") {
      const items: Json[] = [];
      this.list("]", () => items.push(this.value(depth + 1)));
      return items;
    }
    const members = new Map<string, Json>();
    this.list("}", () => {
      const key = this.value(DEEPEST_JSON + 1);
      if (typeof key === "string" && !members.has(key) && this.take(":")) members.set(key, this.value(depth + 1));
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

const SCALAR = /^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/** How the JSON type holds a document: with no blanks and with sorted keys, so that equal ones have equal text. */
export function normalJson(tree: Json): string | undefined {
  if (tree instanceof Bare) return SCALAR.test(tree.text) ? tree.text : undefined;
  if (typeof tree !== "object" || tree === null) return JSON.stringify(tree);
  const keys = tree instanceof Map ? [...tree.keys()].sort(compareText) : [];
  const items = (tree instanceof Map ? keys.map((key) => tree.get(key) as Json) : tree).map(normalJson);
  if (items.includes(undefined)) return undefined;
  return tree instanceof Map ? `{${keys.map((key, i) => `${JSON.stringify(key)}:${items[i]}`)}}` : `[${items}]`;
}
