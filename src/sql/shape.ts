/**
 * Texts have one **shape** if they differ only in the digits of numbers and the characters of strings. Such texts are
 * equally long, token by token, so every span of one holds for the others.
 */

import type * as ast from "./ast.js";
import { COMPARISONS } from "./operators.js";
import { someSyntax } from "./rewrite.js";

export type PlainLiteral = ast.NumberLiteral | ast.StringLiteral;

const [QUOTE, BACKSLASH, ZERO] = [39, 92, 48];
const PLAIN_NUMBER = /^-?\d+(\.\d+)?$/;
const CONNECTIVES = new Set(["and", "or", "not"]);

const isDigit = (code: number): boolean => code >= ZERO && code <= ZERO + 9;

/** Equal for texts of one shape. It only narrows the search, so it need not know comments or escapes. */
export function shapeHash(sql: string): number {
  let [hash, isQuoted] = [0, false];
  for (let i = 0; i < sql.length; i++) {
    const code = sql.charCodeAt(i);
    if (code === QUOTE) isQuoted = !isQuoted;
    hash = (Math.imul(hash, 31) + (isQuoted || isDigit(code) ? ZERO : code)) | 0;
  }
  return hash >> 2;
}

/** Whether `other` is `sql` with nothing changed but the values of these literals of it, which are in text order. */
export function differsOnlyIn(literals: readonly PlainLiteral[], sql: string, other: string): boolean {
  if (sql.length !== other.length) return false;
  let at = 0;
  for (const { kind, span } of literals) {
    const [start, end] = kind === "string" ? [span.start + 1, span.end - 1] : [span.start, span.end];
    for (; at < start; at++) if (sql.charCodeAt(at) !== other.charCodeAt(at)) return false;
    for (; at < end; at++) {
      const [was, now] = [sql.charCodeAt(at), other.charCodeAt(at)];
      const fits = kind === "string" ? now !== QUOTE && now !== BACKSLASH : isDigit(was) ? isDigit(now) : now === was;
      if (!fits) return false;
    }
  }
  for (; at < sql.length; at++) if (sql.charCodeAt(at) !== other.charCodeAt(at)) return false;
  return true;
}

/** The literal that stands in this one's place in another text of the same shape. */
export function literalIn(sql: string, literal: PlainLiteral): PlainLiteral {
  const { span } = literal;
  return literal.kind === "string"
    ? { kind: "string", value: sql.slice(span.start + 1, span.end - 1), span }
    : { kind: "number", text: sql.slice(span.start, span.end), form: literal.form, span };
}

function isPlain(syntax: ast.Expression, sql: string): syntax is PlainLiteral {
  const written = sql.slice(syntax.span.start, syntax.span.end);
  if (syntax.kind === "number") return written === syntax.text && PLAIN_NUMBER.test(written);
  return syntax.kind === "string" && written === `'${syntax.value}'` && !/['\\]/.test(syntax.value);
}

/** An alias could carry a comparison to a place where its text or its being constant matters. */
function comparedIn(condition: ast.Expression | undefined): readonly ast.Expression[] {
  if (condition?.kind !== "call" || condition.syntax !== "operator" || condition.alias) return [];
  if (CONNECTIVES.has(condition.name)) return condition.args.flatMap(comparedIn);
  return COMPARISONS.has(condition.name) ? condition.args.filter(({ alias }) => !alias) : [];
}

function comparedInSource(source: ast.FromItem | undefined): readonly ast.Expression[] {
  if (source?.kind === "derivedTable") return comparedInQuery(source.query);
  if (source?.kind === "arrayJoin") return comparedInSource(source.left);
  return source?.kind === "join" ? [source.left, source.right].flatMap(comparedInSource) : [];
}

function comparedInQuery(query: ast.Query): readonly ast.Expression[] {
  const common = query.with?.items.flatMap((item) => (item.kind === "commonTable" ? comparedInQuery(item.query) : []));
  if (query.kind === "values") return [];
  const own =
    query.kind === "setOperation"
      ? query.inputs.flatMap(comparedInQuery)
      : [...comparedInSource(query.from), ...comparedIn(query.prewhere), ...comparedIn(query.where)];
  return [...(common ?? []), ...own];
}

/** The items of a select list that nothing else in the query can refer to, by name or by position. */
function unreferencedItems(query: ast.Query): readonly ast.Expression[] {
  if (query.kind !== "select" || query.groupBy || query.orderBy || query.limitBy || query.distinctOn) return [];
  // After a matcher, an item's place in the list is not its place in the result.
  if (someSyntax(query.columns, ({ kind }) => kind === "asterisk" || kind === "columns")) return [];
  const isUsed = (alias: string): boolean =>
    someSyntax(query, (node) => node.kind === "identifier" && node.parts[0].text.toLowerCase() === alias);
  return query.columns.filter(
    ({ kind, alias }) => (kind === "number" || kind === "string") && !(alias && isUsed(alias.text.toLowerCase())),
  );
}

/**
 * The literals whose values cannot bear on how the rest of a query is understood, in text order: those that a WHERE
 * compares something with, and those that are a whole column of the result.
 */
export function replaceableLiterals(query: ast.Query, sql: string): PlainLiteral[] {
  const found = new Set([...comparedInQuery(query), ...unreferencedItems(query)]);
  return [...found].filter((syntax) => isPlain(syntax, sql)).sort((a, b) => a.span.start - b.span.start);
}
