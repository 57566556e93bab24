import type { Span } from "../common/errors.js";
import { Lexer, type ParseOptions } from "./lexer.js";

export type Masked = Readonly<{ text: string; place(span: Span): Span }>;

/** Each literal becomes `?`. Comments go, and so do the data of an INSERT and all after what cannot be read as SQL. */
export function maskSql(sql: string, options: ParseOptions = {}): Masked {
  const lexer = new Lexer(sql, 0, options);
  const moves: [old: number, fresh: number][] = [[0, 0]];
  let [text, read] = ["", 0];
  try {
    for (let token = lexer.next(); token.type !== "end"; token = lexer.next()) {
      const gap = sql.slice(read, token.start);
      text += /\S/.test(gap) ? (gap.includes("\n") ? "\n" : " ") : gap;
      moves.push([token.start, text.length]);
      text += token.type === "string" || token.type === "number" ? "?" : sql.slice(token.start, token.end);
      read = token.end;
      moves.push([read, text.length]);
      if (token.key === "FORMAT" && /\bINSERT\b/i.test(text)) break;
    }
  } catch {
    text += " …";
  }
  const moved = (offset: number): number => moves.findLast(([old]) => old <= offset)?.[1] ?? 0;
  return { text, place: ({ start, end }) => ({ start: moved(start), end: moved(end) }) };
}
