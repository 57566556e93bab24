import type { Span } from "../common/errors.js";
import type {
  Asterisk,
  Call,
  Expression,
  FromItem,
  Identifier,
  Name,
  NumberLiteral,
  Select,
  StringLiteral,
} from "./ast.js";

/** Shorthands for making syntax nodes. */

export function call(name: string, args: readonly Expression[], span: Span): Call {
  return { kind: "call", name, args, span };
}

export function operator(name: string, args: readonly Expression[], span: Span): Call {
  return { kind: "call", name, args, span, syntax: "operator" };
}

export function identifier(name: Name): Identifier {
  return { kind: "identifier", parts: [name], span: name.span };
}

export function stringLiteral(value: string, span: Span): StringLiteral {
  return { kind: "string", value, span };
}

/** `text` is in decimal. */
export function numberLiteral(text: string, span: Span): NumberLiteral {
  const form = /[ein]/i.test(text) ? "float" : text.includes(".") ? "decimal" : "integer";
  return { kind: "number", text, form, span };
}

/** A leading spread that gains a key would give each node a hidden class of its own in V8. */
export function withAlias(expression: Expression, alias: Name): Expression {
  return Object.assign({}, expression, { alias });
}

export function asterisk(span: Span): Asterisk {
  return { kind: "asterisk", qualifier: [], transformers: [], span };
}

export function selectAllFrom(from: FromItem): Select {
  return { kind: "select", columns: [asterisk(from.span)], from, span: from.span };
}

/** The elements of a tuple, or else the expression alone. */
export function elementsOf(expression: Expression): readonly Expression[] {
  return expression.kind === "call" && expression.name === "tuple" ? expression.args : [expression];
}

/** Whether this is the unquoted word `keyword`, such as DEFAULT in a row of VALUES. */
export function isKeyword(expression: Expression, keyword: string): boolean {
  if (expression.kind !== "identifier" || expression.parts.length > 1) return false;
  return !expression.parts[0].quoted && expression.parts[0].text.toUpperCase() === keyword;
}
