/** The parts of a value that a dot picks: `point.x`, `list.size0`, `maybe.null`, `pairs.keys`. */
import type { Span } from "../common/errors.js";
import { cast, constant, reference } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { isJson, typeName, types } from "../types/data-type.js";
import { applyFunction } from "./calls.js";
import { byName, sameName } from "./namespace.js";
import type { Scope } from "./scope.js";

const MAP_PARTS: Readonly<Record<string, string>> = { keys: "mapKeys", values: "mapValues", size0: "length" };

/** Undefined if a value of this type has no such part. */
export function subcolumn(whole: Expression, name: ast.Name, scope: Scope, span: Span): Expression | undefined {
  const { type } = whole;
  const { text } = name;
  const apply = (name: string, ...args: Expression[]): Expression => applyFunction(name, [whole, ...args], scope, span);
  if (type.kind === "Tuple") {
    const names = type.names ?? type.elements.map((_, i) => String(i + 1));
    const [found] = byName(name, (exact) => names.filter((own) => sameName(text, own, exact)));
    if (found) return apply("tupleElement", constant(types.UInt32, names.indexOf(found) + 1));
  }
  if (isJson(type)) return apply("json_extract", constant(types.String, `$.${JSON.stringify(text)}`));
  if (type.nullable && text === "null") return apply("isNull");
  if (type.kind === "String" && text === "size") return apply("octet_length");
  if (type.kind === "Map" && Object.hasOwn(MAP_PARTS, text)) return apply(MAP_PARTS[text]);
  if (type.kind === "Map" && text.startsWith("key_")) {
    return apply("arrayElement", cast(constant(types.String, text.slice("key_".length)), type.key, scope.conventions));
  }
  if (type.kind !== "Array") return undefined;
  if (text === "size0") return apply("length");

  // The sizes of the arrays one level down, or that part of each element.
  const level = /^size(\d+)$/.exec(text)?.[1];
  const element = scope.columnFor(`element of ${typeName(type)}`, () => scope.analysis.column("x", type.element));
  const body = subcolumn(reference(element, span), level ? { ...name, text: `size${+level - 1}` } : name, scope, span);
  if (!body) return undefined;
  const lambda: Expression = { kind: "lambda", type: body.type, parameters: [element], body, span };
  return applyFunction("arrayMap", [lambda, whole], scope, span);
}
