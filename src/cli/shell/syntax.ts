/** What the shell needs to know of SQL that is still being typed. */
import type { GlasshouseError } from "../../common/errors.js";
import type { Semantics } from "../../common/settings.js";
import { COMMON_KEYWORDS } from "../../sql/keywords.js";
import { Lexer, type Token, type TokenType } from "../../sql/lexer.js";

/** "unclosed" is a string, name or comment that runs to the end. "data" follows `INSERT ... FORMAT name`. */
export type Piece = Omit<Token, "type" | "bytes"> & Readonly<{ type: TokenType | "unclosed" | "fault" | "data" }>;

const KEYWORDS = new Set(COMMON_KEYWORDS);
const [RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, GREY] = [31, 32, 33, 94, 35, 36, 90];
const COLOURS: Partial<Record<Piece["type"], number>> = {
  string: GREEN,
  unclosed: GREEN,
  number: YELLOW,
  placeholder: MAGENTA,
  fault: RED,
};

/** The lexer's tokens. It goes on after a fault. */
export function piecesOf(sql: string, semantics: Semantics): Piece[] {
  const lexerAt = (offset: number): Lexer => new Lexer(sql, offset, { semantics, identifierParameter: String });
  const pieces: Piece[] = [];
  const add = (type: Piece["type"], start: number, end: number): void =>
    void pieces.push({ type, text: sql.slice(start, end), key: "", start, end });
  let lexer = lexerAt(0);
  let mayHoldData = false;
  for (;;) {
    try {
      const token = lexer.next();
      if (token.type === "end") return pieces;
      const previous = pieces.at(-1)?.key ?? ";";
      pieces.push(token);
      if (previous === ";") mayHoldData = token.key === "INSERT";
      else if (["SELECT", "FROM", "VALUES"].includes(token.key)) mayHoldData = false;
      else if (mayHoldData && previous === "FORMAT" && token.type === "word" && !/^\s*;/.test(sql.slice(token.end))) {
        add("data", token.end, sql.length);
        return pieces;
      }
    } catch (error) {
      const { span, message } = error as GlasshouseError;
      const isUnclosed = message.endsWith("is not closed");
      const end = isUnclosed || !span ? sql.length : span.end;
      add(isUnclosed ? "unclosed" : "fault", span?.start ?? end, end);
      lexer = lexerAt(end);
    }
  }
}

/** Whether Enter runs the text. A semicolon in rows of CSV would be data, so an empty line ends those. */
export function isComplete(sql: string, semantics: Semantics): boolean {
  const [before, last] = [undefined, undefined, ...piecesOf(sql, semantics)].slice(-2);
  if (last?.type === "data") return /\S\s*\n$/.test(last.text) || /^\s*[[{].*[\]}]\s*;\s*$/s.test(last.text);
  return last === undefined || last.key === ";" || (before?.text === "\\" && last.text === "G");
}

/** A Select Graphic Rendition code for each UTF-16 unit of the text. */
export function coloursOf(sql: string, semantics: Semantics): Uint8Array {
  // What lies between tokens is blank or a comment.
  const colours = new Uint8Array(sql.length).fill(GREY);
  const pieces = piecesOf(sql, semantics);
  for (const [i, { type, key, text, start, end }] of pieces.entries()) {
    let colour = COLOURS[type] ?? 0;
    if (text === "\\" || pieces[i - 1]?.text === "\\") colour = MAGENTA;
    else if (type === "unclosed" && text.startsWith("/*")) colour = GREY;
    else if (KEYWORDS.has(key) && pieces[i - 1]?.key !== ".") colour = BLUE;
    else if (type === "word" && sql[end] === "(") colour = CYAN;
    colours.fill(colour, start, end);
  }
  return colours;
}
