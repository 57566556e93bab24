import { stripVTControlCharacters } from "node:util";
import { asGlasshouseError, type Span } from "../common/errors.js";
import { positionOf } from "../sql/position.js";

/** Of a long line, this much is shown on each side of the place where the error starts. */
const CONTEXT = 80;

const printable = (text: string): string => stripVTControlCharacters(text).replace(/[^\P{Cc}\n]/gu, " ");

function underline(sql: string, { start, end }: Span, widthOf: (text: string) => number): string {
  const { line, lineStart } = positionOf(sql, start);
  const lineEnd = (sql.indexOf("\n", start) + 1 || sql.length + 1) - 1;
  const [from, to] = [Math.max(lineStart, start - CONTEXT), Math.min(lineEnd, start + CONTEXT)];
  const before = `${line} | ${from > lineStart ? "..." : ""}${printable(sql.slice(from, start))}`;
  const marked = printable(sql.slice(start, Math.min(end, to)));
  const shown = `${before}${printable(sql.slice(start, to))}${to < lineEnd ? "..." : ""}`;
  return `  ${shown}\n  ${" ".repeat(widthOf(before))}${"^".repeat(Math.max(1, widthOf(marked)))}\n`;
}

/** An error as the command prints it: the message, the SQL underlined, and the hint. */
export async function describeError(thrown: unknown, sql?: string): Promise<string> {
  const { code, codeName, message, span, hint } = asGlasshouseError(thrown);
  const place =
    sql !== undefined && span && span.start <= sql.length
      ? underline(sql, span, (await import("string-width")).default)
      : "";
  return `Error ${code} (${codeName}): ${printable(message)}\n${place}${hint ? `Hint: ${printable(hint)}\n` : ""}`;
}
