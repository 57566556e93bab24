import type { ColumnDefinition, Expression, Query, Statement, TableName, TypeName } from "./ast.js";
import type { ParseOptions } from "./lexer.js";
import { Cursor } from "./parser/cursor.js";
import { parseColumnDefinition } from "./parser/definitions.js";
import { parseAliased } from "./parser/expressions.js";
import { parseQuery as readQuery } from "./parser/queries.js";
import { parseWholeStatement } from "./parser/statements.js";
import { parseTableName as readTableName } from "./parser/tables.js";
import { parseTypeName } from "./parser/types.js";

export type { ParseOptions };

export type ParsedStatement = Readonly<{
  statement: Statement;
  /** Where the next statement may start. */
  end: number;
  /** How many `?` it and the statements before it have. */
  placeholders: number;
  /** The positions of the `?` and `$1` in it and in the statements before it. */
  positions: ReadonlySet<number>;
  /** Nothing but semicolons and comments follows it. */
  isLast: boolean;
}>;

/**
 * Reads the statement after `previous`, or the first; undefined if none is left. A script is read a statement at a
 * time, since `SET semantics` changes how the rest is read.
 */
export function parseNext(sql: string, options: ParseOptions, previous?: ParsedStatement): ParsedStatement | undefined {
  const c = new Cursor(sql, previous?.end ?? 0, options);
  c.placeholders = previous?.placeholders ?? 0;
  while (c.accept(";"));
  if (c.atEnd()) return undefined;
  const statement = parseWholeStatement(c);
  const { end, placeholders, positions } = c;
  for (const position of previous?.positions ?? []) positions.add(position);
  while (c.accept(";"));
  return { statement, end, placeholders, positions, isLast: c.atEnd() };
}

export function parseStatements(sql: string, options: ParseOptions = {}): Statement[] {
  const statements: Statement[] = [];
  for (let next = parseNext(sql, options); next; next = parseNext(sql, options, next)) statements.push(next.statement);
  return statements;
}

function parseAll<T>(sql: string, options: ParseOptions, parse: (c: Cursor) => T): T {
  const c = new Cursor(sql, 0, options);
  const result = parse(c);
  while (c.accept(";"));
  if (!c.atEnd()) c.expected("the end of the text");
  return result;
}

export function parseStatement(sql: string, options: ParseOptions = {}): Statement {
  return parseAll(sql, options, parseWholeStatement);
}

export function parseQuery(sql: string, options: ParseOptions = {}): Query {
  return parseAll(sql, options, readQuery);
}

export function parseExpression(sql: string, options: ParseOptions = {}): Expression {
  return parseAll(sql, options, parseAliased);
}

/** The names of types, as `toTypeName` writes them, always use backslash escapes. */
export function parseType(sql: string, options: ParseOptions = { backslashEscapes: true }): TypeName {
  return parseAll(sql, options, parseTypeName);
}

/** `a UInt8, b String`: the structure argument of a table function. */
export function parseColumnList(sql: string, options: ParseOptions = { backslashEscapes: true }): ColumnDefinition[] {
  return parseAll(sql, options, (c) => c.list(parseColumnDefinition));
}

export function parseTableName(sql: string, options: ParseOptions = {}): TableName {
  return parseAll(sql, options, readTableName);
}
