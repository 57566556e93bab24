import { fail } from "../common/errors.js";
import { constant } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { types } from "../types/data-type.js";
import { applyFunction } from "./calls.js";
import { resolveConstant, resolveList } from "./expressions.js";
import type { Place } from "./scope.js";

export const isDictionaryFunction = (name: string): boolean => /^dict(Get|Has|IsIn)/i.test(name);

function dictionaryName(syntax: ast.Expression, place: Place): string {
  if (syntax.kind === "identifier" && !place.scope.aliases.find(syntax.parts[0].text, true).length) {
    return syntax.parts.map(({ text }) => text).join(".");
  }
  const { value } = resolveConstant(syntax, { ...place, clause: "the name of a dictionary" });
  return typeof value === "string"
    ? value
    : fail("ILLEGAL_TYPE_OF_ARGUMENT", "The name of a dictionary must be a string", syntax);
}

/** `dictGet` and its family. The constant that names the dictionary carries its rows to every thread. */
export function resolveDictionaryCall({ name, args: [first, ...rest], span }: ast.Call, place: Place): Expression {
  const { scope } = place;
  const { analysis, viewDatabase } = scope;
  const text = dictionaryName(first, place);
  const question = { name: text, span: first.span, viewDatabase, canWait: analysis.canWait };
  // The engine keeps its answers by name. One piece of syntax, in a lambda, may name several dictionaries.
  const dictionary = analysis.ask({ span: first.span }, () => analysis.environment.dictionary(question));
  return applyFunction(
    name,
    [{ ...constant(types.String, text, first.span), dictionary }, ...resolveList(rest, place)],
    scope,
    span,
  );
}
