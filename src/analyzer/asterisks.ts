/** What stands for several columns: `*`, COLUMNS and `untuple`. */
import { fail, type Span } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { constant, reference } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { call, identifier, numberLiteral, stringLiteral, withAlias } from "../sql/build.js";
import { substituted } from "../sql/rewrite.js";
import { types } from "../types/data-type.js";
import { applyFunction, checkArgumentCount } from "./calls.js";
import { knownValue, resolveExpression } from "./expressions.js";
import { DUMMY, dotted, findField, tryIdentifier } from "./identifiers.js";
import { byName, type Field, findAliasedTables, findTables, sameName } from "./namespace.js";
import type { Place, Scope } from "./scope.js";

/** An item of a select list. `field` is set if it is a column of FROM under that column's own name. */
export type Output = Readonly<{ name: string; expression: Expression; field?: Field; syntax?: ast.Expression }>;

/** An item of the select list with asterisks expanded. One that is syntax is resolved where it is used. */
export type SelectItem = Output | ast.Expression;

type Matcher = ast.Asterisk | ast.ColumnsMatcher;

/** A matched column on its way through the transformers. */
type Matched = Readonly<{ name: string; syntax: ast.Expression }>;

export function resolveItem(item: SelectItem, place: Place): Expression {
  if ("kind" in item) return resolveExpression(item, place);
  return (place.overSets ? place.scope.groups?.keyFor(item.expression) : undefined) ?? item.expression;
}

const nameAt = (text: string, span: Span): ast.Name => ({ text, quoted: true, span });

/** The `match` function itself decides, so that a pattern means here what it means everywhere. */
function nameMatches(name: string, pattern: string, scope: Scope, span: Span): boolean {
  const args = [name, pattern].map((text) => constant(types.String, text));
  return Boolean(knownValue(applyFunction("match", args, scope, span), scope, span)?.value);
}

function fieldIdentifier(field: Field, { analysis }: Scope, span: Span): ast.Identifier {
  const syntax = identifier(nameAt(field.name, span));
  analysis.boundNames.set(syntax, field);
  return syntax;
}

function tupleElements(tuple: ast.Expression, value: Expression, span: Span): Matched[] {
  const { type } = value;
  if (type.kind === "Map") {
    return ["Keys", "Values"].map((part) => ({ name: part.toLowerCase(), syntax: call(`map${part}`, [tuple], span) }));
  }
  if (type.kind !== "Tuple") fail("UNSUPPORTED_METHOD", "Only a tuple can be taken apart into columns", { span });
  return type.elements.map((_, i) => {
    const name = type.names?.[i];
    const which = name === undefined ? numberLiteral(String(i + 1), span) : stringLiteral(name, span);
    return { name: name ?? String(i + 1), syntax: call("tupleElement", [tuple, which], span) };
  });
}

/** `point.*`, where `point` is not a table. */
function matchedElements({ qualifier, span }: Matcher, place: Place): Matched[] {
  const tuple: ast.Identifier = { kind: "identifier", parts: qualifier, span };
  const value = tryIdentifier(tuple, place);
  if (value) {
    return tupleElements(tuple, value, span).map(({ name, syntax }) => ({
      name,
      syntax: withAlias(syntax, nameAt(place.scope.isStandard ? name : `${dotted(qualifier)}.${name}`, span)),
    }));
  }
  const tables = place.scope.namespace.tables.flatMap(({ alias, name }) => alias ?? name ?? []);
  const hint = didYouMean(dotted(qualifier), tables);
  return fail("UNKNOWN_IDENTIFIER", `There is no table ${dotted(qualifier)} in FROM`, { span, hint });
}

/** Undefined if the qualifier names no table. */
function matchedFields({ qualifier }: Matcher, { namespace }: Scope): readonly Field[] | undefined {
  if (qualifier.length === 0) return namespace.fields.all();
  const [table] = [...findTables(namespace, qualifier), ...findAliasedTables(namespace, qualifier)];
  if (table) return table.fields.all();
  const nested = namespace.fields.withPrefix(`${dotted(qualifier)}.`);
  return nested.length > 0 ? nested : undefined;
}

function applied(applying: ast.Expression, argument: ast.Expression, span: Span): ast.Expression {
  if (applying.kind === "identifier") return call(dotted(applying.parts), [argument], span);
  if (applying.kind === "call") return { ...call(applying.name, [argument], span), parameters: applying.args };
  if (applying.kind !== "lambda" || applying.parameters.length !== 1) {
    fail("BAD_ARGUMENTS", "APPLY takes a function or a lambda of one parameter", { span });
  }
  return substituted(applying, [argument]);
}

/** The columns that a transformer's name picks. The standard and STRICT want there to be one. */
function picked(name: ast.Name, columns: readonly Matched[], strict: boolean): readonly Matched[] {
  const found = byName(name, (exact) => columns.filter((column) => sameName(name.text, column.name, exact)));
  if (found.length > 0 || !strict) return found;
  const known = columns.map((column) => column.name);
  const hint = didYouMean(name.text, known);
  return fail("BAD_ARGUMENTS", `There is no column ${name.text} among those matched`, { span: name.span, hint });
}

function transform(columns: readonly Matched[], transformer: ast.ColumnTransformer, scope: Scope): Matched[] {
  const { span } = transformer;
  if (transformer.kind === "apply") {
    return columns.map(({ name, syntax }) => ({
      name,
      syntax: applied(transformer.function, syntax.alias ? { ...syntax, alias: undefined } : syntax, span),
    }));
  }
  if (transformer.kind === "rename") {
    const names = new Map(
      transformer.renamings.flatMap(({ from, to }) => picked(from, columns, true).map((column) => [column, to])),
    );
    return columns.map((column) => {
      const name = names.get(column);
      return name ? { name: name.text, syntax: withAlias(column.syntax, name) } : column;
    });
  }
  const strict = transformer.strict || scope.isStandard;
  if (transformer.kind === "except") {
    const { match } = transformer;
    if (typeof match === "string") return columns.filter(({ name }) => !nameMatches(name, match, scope, span));
    const dropped = new Set(match.flatMap((name) => picked(name, columns, strict)));
    return columns.filter((column) => !dropped.has(column));
  }
  const values = new Map<Matched, ast.Expression>();
  for (const { name, value } of transformer.replacements) {
    for (const column of picked(name, columns, strict)) {
      if (values.has(column)) fail("ILLEGAL_TYPE_OF_ARGUMENT", `REPLACE names ${name.text} twice`, name);
      values.set(column, withAlias(value, nameAt(column.name, name.span)));
    }
  }
  return columns.map((column) => ({ name: column.name, syntax: values.get(column) ?? column.syntax }));
}

function expandMatcher(matcher: Matcher, place: Place): readonly SelectItem[] {
  const { scope } = place;
  const { qualifier, transformers, span } = matcher;
  const match = matcher.kind === "columns" ? matcher.match : undefined;
  const takesAll = match === undefined && transformers.length === 0;
  scope.analysis.isMatching = !takesAll;
  let fields: readonly Field[] | undefined;
  try {
    fields = matchedFields(matcher, scope);
  } finally {
    scope.analysis.isMatching = false;
  }
  scope.analysis.size += fields?.length ?? 0;
  const readsDummy = qualifier.length === 0 && scope.namespace.tables.length === 0 && !scope.isStandard;
  if (fields && takesAll && !readsDummy) {
    return fields.map((field) => ({ name: field.name, expression: reference(field.column, span), field }));
  }
  let columns: readonly Matched[];
  if (typeof match === "object") {
    columns = match.map((listed) => {
      const syntax = { ...listed, parts: [...qualifier, ...listed.parts] };
      return { name: findField(syntax.parts, scope)?.name ?? dotted(listed.parts), syntax };
    });
  } else {
    columns = readsDummy
      ? [{ name: DUMMY, syntax: identifier(nameAt(DUMMY, span)) }]
      : (fields?.map((field) => ({ name: field.name, syntax: fieldIdentifier(field, scope, span) })) ??
        matchedElements(matcher, place));
    if (match !== undefined) columns = columns.filter(({ name }) => nameMatches(name, match, scope, span));
  }
  return transformers.reduce((all, next) => transform(all, next, scope), columns).map(({ syntax }) => syntax);
}

function expandUntuple(untuple: ast.Call, place: Place): readonly SelectItem[] {
  checkArgumentCount(untuple, 1);
  const { args, alias, span } = untuple;
  return tupleElements(args[0], resolveExpression(args[0], place), span).map(({ name, syntax }) =>
    alias ? withAlias(syntax, nameAt(`${alias.text}.${name}`, span)) : syntax,
  );
}

/** The items that `syntax` stands for, or undefined if it is one ordinary expression. */
export function expand(syntax: ast.Expression, place: Place): readonly SelectItem[] | undefined {
  if (syntax.kind === "asterisk" || syntax.kind === "columns") return expandMatcher(syntax, place);
  return syntax.kind === "call" && syntax.name === "untuple" ? expandUntuple(syntax, place) : undefined;
}
