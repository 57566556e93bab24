import { unescapeQuoted } from "../../../types/escapes.js";
import { Bare, DEEPEST_JSON, type Json } from "../../../types/json.js";
import { SampledTuple } from "./guess.js";

const TOKEN = /\s*(?:'([^'\\]*(?:(?:\\.|'')[^'\\]*)*)'|([[\](),])|([\w.+-]+))/sy;

/** Reads the literals of the Values format as `JsonReader` reads JSON, so that their types can be guessed. */
export class LiteralReader {
  at = 0;
  failed = false;

  constructor(private readonly text: string) {}

  private token(): RegExpExecArray | undefined {
    TOKEN.lastIndex = this.at;
    return TOKEN.exec(this.text) ?? undefined;
  }

  take(marks: string): boolean {
    const [whole = "", , mark] = this.token() ?? [];
    const isTaken = mark !== undefined && marks.includes(mark);
    if (isTaken) this.at += whole.length;
    return isTaken;
  }

  value(depth = 0): Json {
    const [whole = "", quoted, mark, bare] = this.token() ?? [];
    this.at += whole.length;
    if (quoted !== undefined) return unescapeQuoted(quoted, "'");
    if (bare) return bare.toUpperCase() === "NULL" ? null : new Bare(bare);
    this.failed ||= (mark !== "(" && mark !== "[") || depth > DEEPEST_JSON;
    const items: Json[] = mark === "(" ? new SampledTuple() : [];
    while (!this.failed && !this.take(mark === "(" ? ")" : "]")) {
      this.failed ||= items.length > 0 && !this.take(",");
      items.push(this.value(depth + 1));
    }
    return items;
  }
}
