/** Where an offset lies in a text. `line` and `column` count from 1. */
export type Position = Readonly<{ line: number; column: number; lineStart: number }>;

export function positionOf(text: string, offset: number): Position {
  let line = 1;
  let lineStart = 0;
  for (let end = text.indexOf("\n"); end >= 0 && end < offset; end = text.indexOf("\n", end + 1)) {
    line++;
    lineStart = end + 1;
  }
  return { line, column: offset - lineStart + 1, lineStart };
}
