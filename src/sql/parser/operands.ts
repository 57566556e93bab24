import type { ColumnTransformer, Expression, Identifier, Name, NumberLiteral, Subquery } from "../ast.js";
import { call, identifier, numberLiteral, operator } from "../build.js";
import { RESERVED } from "../keywords.js";
import { parseCall } from "./calls.js";
import type { Cursor } from "./cursor.js";
import { parseAliased, parseExpression, parseSelectItem } from "./expressions.js";
import { atQuery, atQueryContinuation, atQueryInParentheses, continueQuery, parseQuery } from "./queries.js";
import { parseSpecialForm } from "./special-forms.js";
import { parseTypeName } from "./types.js";

/** Reads an expression that has no operator outside of brackets. */
export function parseOperand(c: Cursor): Expression {
  const { type, key, text, bytes, start, end } = c.token;
  switch (type) {
    case "number":
      return parseNumber(c, start, "");
    case "string":
      c.take();
      return bytes
        ? { kind: "string", value: text, bytes, span: { start, end } }
        : { kind: "string", value: text, span: { start, end } };
    case "placeholder":
      if (Number(text) === 0) c.reject({ start, end }, "parameters count from $1");
      c.take();
      return positionalParameter(c, Number(text) - 1, start);
    case "word":
      return parseSpecialForm(c) ?? parseNamed(c);
    case "quoted":
      return parseNamed(c);
  }
  if (key === "(") return parseParenthesized(c);
  if (c.accept("[")) return parseBracketed(c, start);
  if (c.accept("?")) return positionalParameter(c, c.placeholders++, start);
  if (c.accept("{")) return parseBraced(c, start);
  if (c.accept("*")) return parseAsterisk(c, [], start);
  return c.expected("an expression");
}

function positionalParameter(c: Cursor, key: number, start: number): Expression {
  c.positions.add(key);
  return { kind: "parameter", key, span: c.spanFrom(start) };
}

export function parseNumber(c: Cursor, start: number, sign: "" | "-"): NumberLiteral {
  const digits = c.take().text.replaceAll("_", "");
  const [, whole, fraction = "", power] = /^0x(\w+)(?:\.(\w*))?p(.*)/i.exec(digits) ?? [];
  if (whole) {
    const value = Number(BigInt(`0x${whole}${fraction}`)) * 2 ** (Number(power) - 4 * fraction.length);
    return numberLiteral(sign + (value === Infinity ? "inf" : value.toExponential()), c.spanFrom(start));
  }
  return numberLiteral(sign + (/^0[xb]/i.test(digits) ? BigInt(digits) : digits), c.spanFrom(start));
}

export function parseSubquery(c: Cursor): Subquery {
  const { start } = c.token;
  c.expect("(");
  const query = parseQuery(c);
  c.expect(")");
  return { kind: "subquery", query, span: c.spanFrom(start) };
}

export function parseIdentifier(c: Cursor): Identifier {
  const { start } = c.token;
  const parts = [c.name()];
  while (c.accept(".")) parts.push(c.name());
  return { kind: "identifier", parts, span: c.spanFrom(start) };
}

/** A column's name. That of a nested column, `n.a`, is one name with a dot in it. */
export function parseColumnName(c: Cursor): Name {
  const { parts, span } = parseIdentifier(c);
  return parts.length === 1 ? parts[0] : { text: parts.map((part) => part.text).join("."), quoted: true, span };
}

function parseParenthesized(c: Cursor): Expression {
  if (atQuery(c, 1)) return parseSubquery(c);
  const { start } = c.take();
  if (c.accept(")")) return operator("tuple", [], c.spanFrom(start));
  const first = parseAliased(c);
  if (first.kind === "subquery" && atQueryContinuation(c)) {
    const query = continueQuery(c, first.query, first.span.start);
    c.expect(")");
    return { kind: "subquery", query, span: c.spanFrom(start) };
  }
  if (c.accept(",")) return operator("tuple", [first, ...c.listUntil(")", parseAliased)], c.spanFrom(start));
  c.expect(")");
  return first;
}

/** `[a, b]`, or the comprehension `[x * 2 FOR x IN list IF x > 0]`. */
function parseBracketed(c: Cursor, start: number): Expression {
  const items = c.at("]") ? [] : [parseAliased(c)];
  if (!c.accept("FOR")) {
    if (!c.accept(",") && !c.at("]")) c.expected("`,` or `]`");
    return operator("array", items.concat(c.listUntil("]", parseAliased)), c.spanFrom(start));
  }
  const parameters = [c.name()];
  c.expect("IN");
  const list = parseExpression(c);
  const condition = c.accept("IF") ? parseExpression(c) : undefined;
  c.expect("]");
  const span = c.spanFrom(start);
  const over = (name: string, body: Expression, array: Expression): Expression =>
    call(name, [{ kind: "lambda", parameters, body, span }, array], span);
  return over("arrayMap", items[0], condition ? over("arrayFilter", condition, list) : list);
}

/** `{name:Type}`, or a map such as `{'a': 1}`. */
function parseBraced(c: Cursor, start: number): Expression {
  if (c.token.type === "word") {
    const key = c.take().text;
    c.expect(":");
    const type = parseTypeName(c);
    c.expect("}");
    return { kind: "parameter", key, type, span: c.spanFrom(start) };
  }
  const entries = c.listUntil("}", () => {
    const key = parseExpression(c);
    c.expect(":");
    return [key, parseExpression(c)];
  });
  return call("map", entries.flat(), c.spanFrom(start));
}

function parseNamed(c: Cursor): Expression {
  const { key, start } = c.token;
  if (c.accept("MAP", "{")) return parseBraced(c, start);
  const following = c.peek().key;
  if (following === "(" && key !== "SELECT" && key !== "FROM" && key !== "WHERE") {
    return key === "COLUMNS" ? parseColumnsMatcher(c, [], start) : parseCall(c);
  }
  if (following === "BY" || (RESERVED.has(key) && following !== ".")) c.expected("an expression");
  const parts = [c.name()];
  while (c.at(".") && c.peek().type !== "number") {
    c.take();
    if (c.accept("*")) return parseAsterisk(c, parts, start);
    if (c.at("COLUMNS", "(")) return parseColumnsMatcher(c, parts, start);
    if (parts.length === 1 && parts[0].text === "pg_catalog" && c.peek().key === "(") return parseCall(c);
    parts.push(c.name());
  }
  return { kind: "identifier", parts, span: c.spanFrom(start) };
}

function parseAsterisk(c: Cursor, qualifier: readonly Name[], start: number): Expression {
  return { kind: "asterisk", qualifier, transformers: parseTransformers(c), span: c.spanFrom(start) };
}

function parseColumnsMatcher(c: Cursor, qualifier: readonly Name[], start: number): Expression {
  c.expect("COLUMNS", "(");
  const match = c.token.type === "string" ? c.string() : c.list(parseIdentifier);
  c.expect(")");
  return { kind: "columns", qualifier, match, transformers: parseTransformers(c), span: c.spanFrom(start) };
}

function parseTransformers(c: Cursor): ColumnTransformer[] {
  const transformers: ColumnTransformer[] = [];
  for (let next = parseTransformer(c); next; next = parseTransformer(c)) transformers.push(next);
  return transformers;
}

function parseTransformer(c: Cursor): ColumnTransformer | undefined {
  const { start } = c.token;
  const oneOrList = <T>(item: (c: Cursor) => T): T[] => (c.at("(") ? c.parenthesizedList(item) : [item(c)]);
  if (c.accept("APPLY")) {
    c.lambdaStart = c.peek(c.at("(") ? 1 : 0).start;
    const applied =
      c.at("(") || c.peek().key === "->" || c.peek().key === "(" ? parseExpression(c) : identifier(c.name());
    return { kind: "apply", function: applied, span: c.spanFrom(start) };
  }
  if (c.at("RENAME", "(") || (c.at("RENAME") && c.peek(2).key === "AS")) {
    c.take();
    const renamings = oneOrList(() => {
      const from = parseColumnName(c);
      c.expect("AS");
      return { from, to: c.name() };
    });
    return { kind: "rename", renamings, span: c.spanFrom(start) };
  }
  if (c.accept("REPLACE")) {
    const strict = c.accept("STRICT");
    const replacements = oneOrList(() => {
      const { alias, ...value } = parseSelectItem(c);
      return { name: alias ?? c.expected("AS"), value };
    });
    return { kind: "replace", strict, replacements, span: c.spanFrom(start) };
  }
  if (!c.at("EXCEPT") && !c.at("EXCLUDE")) return undefined;
  const isSetOperation = atQuery(c, 1) || atQueryInParentheses(c, 1) || ["ALL", "DISTINCT"].includes(c.peek().key);
  if (isSetOperation) return undefined;
  c.take();
  const strict = c.accept("STRICT");
  const isPattern = c.peek(c.at("(") ? 1 : 0).type === "string";
  const match = isPattern ? oneOrList(() => c.string()).join("|") : oneOrList(parseColumnName);
  return { kind: "except", strict, match, span: c.spanFrom(start) };
}
