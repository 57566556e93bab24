import type { Span } from "../common/errors.js";
import type { Statement } from "./ast.js";
import type { TextNode } from "./ast-text/node.js";
import { statementNode } from "./ast-text/statements.js";

/** A line of EXPLAIN, and the part of the statement that it stands for. */
export type PlacedLine = Readonly<{ text: string; span?: Span }>;

/** The rows of EXPLAIN AST, in ClickHouse's layout. `sql` is the text that the statement's spans point into. */
export function astLines(statement: Statement, sql: string): PlacedLine[] {
  const lines: PlacedLine[] = [];
  const write = ({ label, children, span }: TextNode, depth: number): void => {
    lines.push({
      text: `${" ".repeat(depth)}${label}${children.length > 0 ? ` (children ${children.length})` : ""}`,
      span,
    });
    for (const child of children) write(child, depth + 1);
  };
  write(statementNode(statement, sql), 0);
  return lines;
}
