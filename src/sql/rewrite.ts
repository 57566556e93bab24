/** Searches and rewrites that treat syntax as the plain data that it is. */

import type { Span } from "../common/errors.js";
import type { Expression, FromItem, Lambda, Name, Query } from "./ast.js";
import { call, identifier, stringLiteral } from "./build.js";

/** Nodes of other kinds are visited too. */
type Visited = Expression | Query | FromItem;

const isBranch = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !(value instanceof Uint8Array);

export function someSyntax(syntax: unknown, test: (node: Visited) => boolean): boolean {
  if (!isBranch(syntax)) return false;
  if ("kind" in syntax && test(syntax as Visited)) return true;
  return Object.entries(syntax).some(([key, value]) => key !== "span" && someSyntax(value, test));
}

function copy<T>(syntax: T, replace: (value: object, key: string) => unknown, key = ""): T {
  if (!isBranch(syntax)) return syntax;
  const replacement = replace(syntax, key);
  if (replacement) return replacement as T;
  if (Array.isArray(syntax)) return syntax.map((item) => copy(item, replace)) as T;
  return Object.fromEntries(Object.entries(syntax).map(([key, value]) => [key, copy(value, replace, key)])) as T;
}

/** A copy with the nodes that `replace` gives in place of the outermost ones for which it gives any. */
export const replaceSyntax = <T>(syntax: T, replace: (node: Visited) => Visited | undefined): T =>
  copy(syntax, (value) => "kind" in value && replace(value as Visited));

/** Stored text is not the statement's, so everything in it points at the place where it is used. */
export const withSpan = <T>(syntax: T, span: Span): T => copy(syntax, (_, key) => key === "span" && span);

/** The body of a lambda, with `values` in the places of its parameters. */
export function substituted({ parameters, body, span }: Lambda, values: readonly Expression[]): Expression {
  const element = (whole: Expression, { text }: Name): Expression =>
    call("tupleElement", [whole, stringLiteral(text, span)], span);
  return replaceSyntax(body, (node) => {
    if (node.kind === "lambda") {
      // An inner lambda hides the parameters of its own names, and must not catch a name in the values.
      const own = node.parameters.map((name) => {
        const isCaught = someSyntax(values, (used) => used.kind === "identifier" && used.parts[0].text === name.text);
        return isCaught ? { ...name, text: `${name.text}_${node.span.start}` } : name;
      });
      const inner = { ...node, parameters: [...node.parameters, ...parameters] };
      return { ...node, parameters: own, body: substituted(inner, [...own.map(identifier), ...values]) };
    }
    if (node.kind !== "identifier") return undefined;
    const value = values[parameters.findIndex(({ text }) => text === node.parts[0].text)];
    return value && node.parts.slice(1).reduce(element, value);
  });
}
