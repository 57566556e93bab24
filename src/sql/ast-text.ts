import type { Statement } from "./ast.js";
import type { TextNode } from "./ast-text/node.js";
import { statementNode } from "./ast-text/statements.js";

/** The rows of EXPLAIN AST, in ClickHouse's layout. `sql` is the text that the statement's spans point into. */
export function astLines(statement: Statement, sql: string): string[] {
  const lines: string[] = [];
  const write = ({ label, children }: TextNode, depth: number): void => {
    lines.push(`${" ".repeat(depth)}${label}${children.length > 0 ? ` (children ${children.length})` : ""}`);
    for (const child of children) write(child, depth + 1);
  };
  write(statementNode(statement, sql), 0);
  return lines;
}
