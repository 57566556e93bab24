import type { TypeArgument, TypeName } from "../ast.js";
import { call, identifier, operator } from "../build.js";
import type { Cursor } from "./cursor.js";
import { parseExpression } from "./expressions.js";
import { parseColumnName, parseIdentifier, parseOperand } from "./operands.js";

const NESTING_COST = 4;

/** The words that may follow one in the name of a type. */
const NEXT_WORDS: Readonly<Record<string, readonly string[]>> = {
  DOUBLE: ["PRECISION"],
  NATIONAL: ["CHAR", "CHARACTER"],
  CHAR: ["VARYING", "LARGE"],
  CHARACTER: ["VARYING", "LARGE"],
  NCHAR: ["VARYING", "LARGE"],
  BINARY: ["VARYING", "LARGE"],
  LARGE: ["OBJECT"],
};

const continuesName = (key: string, next: string): boolean =>
  NEXT_WORDS[key]?.includes(next) || (key.includes("INT") && (next === "SIGNED" || next === "UNSIGNED"));

export function parseTypeName(c: Cursor): TypeName {
  const outer = c.enter(NESTING_COST);
  const { start } = c.token;
  let last = c.token.key;
  let name = c.name("a type").text;
  while (continuesName(last, c.token.key)) {
    last = c.take().key;
    name = `${name.toUpperCase()} ${last}`;
  }
  const args = c.at("(") ? c.parenthesizedList(parseTypeArgument) : [];
  if (continuesName(last, c.token.key)) name = `${name.toUpperCase()} ${c.take().key}`;
  if (last.startsWith("TIME")) {
    if (c.accept("WITH", "TIME", "ZONE")) name = `${last} WITH TIME ZONE`;
    else c.accept("WITHOUT", "TIME", "ZONE");
  }
  let type: TypeName = { kind: "type", name, args, span: c.spanFrom(start) };
  while (c.accept("[", "]")) {
    // As in PostgreSQL, the elements of such an array may be NULL.
    const staysAsIs = c.options.semantics === "clickhouse" || type.name === "Nullable";
    if (!staysAsIs) type = { kind: "type", name: "Nullable", args: [type], span: type.span };
    type = { kind: "type", name: "Array", args: [type], span: c.spanFrom(start) };
    c.grow();
  }
  c.leave(NESTING_COST, outer);
  return type;
}

function parseTypeArgument(c: Cursor): TypeArgument {
  if (!c.atName() || ["NULL", "TRUE", "FALSE"].includes(c.token.key)) return parseExpression(c);
  const { key, start } = c.token;
  const next = c.peek();
  if (next.key === "=") {
    const name = identifier(c.name());
    c.take();
    return operator("equals", [name, parseExpression(c)], c.spanFrom(start));
  }
  // Paths that a JSON column leaves out.
  if (c.accept("SKIP", "REGEXP")) return call("SKIP REGEXP", [parseOperand(c)], c.spanFrom(start));
  if (c.atName(1) && c.accept("SKIP")) return call("SKIP", [parseIdentifier(c)], c.spanFrom(start));
  const isField = next.key === "." || (c.atName(1) && !continuesName(key, next.key) && !next.key.startsWith("WITH"));
  if (!isField) return parseTypeName(c);
  return { kind: "field", name: parseColumnName(c), type: parseTypeName(c), span: c.spanFrom(start) };
}
