/** Decides what a name means: a column of this query or of one around it, an alias, or a part of a tuple. */

import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { cast, constant, reference } from "../expressions/build.js";
import { columnsOf, type Expression, someNode } from "../expressions/expression.js";
import { isLiteral } from "../expressions/literals.js";
import type * as ast from "../sql/ast.js";
import { call } from "../sql/build.js";
import { types } from "../types/data-type.js";
import { resolveAlias } from "./aliases.js";
import { applyFunction, resolveCall } from "./calls.js";
import { checkReadsNoElement } from "./lambdas.js";
import { byName, type Field, type Fields, findAliasedTables, findTables, type NamedTable } from "./namespace.js";
import { type Place, placeIn, type Scope } from "./scope.js";
import { subcolumn } from "./subcolumns.js";

type Parts = readonly ast.Name[];

/** The standard's functions that are written without parentheses. */
const BARE_FUNCTIONS = new Map([
  ["current_date", "today"],
  ["current_timestamp", "now"],
  ["localtimestamp", "now"],
  ["current_user", "currentUser"],
  ["session_user", "currentUser"],
  ["current_schema", "currentDatabase"],
  ["current_catalog", "currentDatabase"],
]);

/** The one column of `system.one`, which is what a SELECT without FROM reads. */
export const DUMMY = "dummy";

export const dotted = (parts: Parts): string => parts.map(({ text }) => text).join(".");

/** A column's own name may hold dots, as those of a join's result do. */
export function asOneName(parts: Parts): ast.Name {
  if (parts.length === 1) return parts[0];
  const span = { start: parts[0].span.start, end: parts[parts.length - 1].span.end };
  return { text: dotted(parts), quoted: parts.some(({ quoted }) => quoted), span };
}

const fieldsNamed = (fields: Fields, name: ast.Name): readonly Field[] =>
  byName(name, (exact) => fields.find(name.text, exact));

function candidateFields(parts: Parts, scope: Scope, tablesOf: typeof findTables): readonly Field[] {
  const { namespace } = scope;
  for (let length = 1; length < parts.length && length <= 2; length++) {
    const name = asOneName(parts.slice(length));
    const inTable = ({ fields }: NamedTable): readonly Field[] => fieldsNamed(fields, name);
    const found = tablesOf(namespace, parts.slice(0, length)).flatMap(inTable);
    if (found.length > 0) return found;
  }
  return fieldsNamed(namespace.fields, asOneName(parts));
}

/** The column of the scope's own FROM clause that a name means. */
export function findField(parts: Parts, scope: Scope, tablesOf = findTables): Field | undefined {
  const found = candidateFields(parts, scope, tablesOf);
  if (found.length <= 1) return found[0];
  const [first] = found;
  // ClickHouse takes the left one of two tables, and the first of a subquery's columns that share a name.
  const takesFirst =
    !scope.isStandard && scope.settings.single_join_prefer_left_table && scope.namespace.tables.length <= 2;
  const sameSpelling = found.every(({ name }) => name === first.name);
  if ((takesFirst && sameSpelling) || found.every(({ column }) => column.id === first.column.id)) return first;
  const choices = new Set(found.map(({ table, name }) => `\`${table ? `${table}.` : ""}${name}\``));
  return fail("AMBIGUOUS_IDENTIFIER", `The name ${dotted(parts)} fits more than one column`, {
    span: asOneName(parts).span,
    hint: choices.size > 1 ? `write ${[...choices].join(" or ")}` : "give the columns different aliases",
  });
}

/** Notes that `scope` reads the columns of a value that belongs to `owner`. */
function readFrom(owner: Scope, value: Expression, scope: Scope): Expression {
  const free = columnsOf(value);
  someNode(value, (node) => {
    if (node.kind !== "column" || !free.has(node.id)) return false;
    scope.readOuter({ id: node.id, name: node.name, type: node.type }, owner);
    return false;
  });
  return value;
}

function columnOf(parts: Parts, owner: Scope, { scope }: Place, tablesOf = findTables): Expression | undefined {
  const field = findField(parts, owner, tablesOf);
  if (!field) return undefined;
  const value = reference(field.column, asOneName(parts).span);
  if (owner === scope) return value;
  return readFrom(owner, (owner.subqueryPlace?.overSets && owner.groups?.keyFor(value)) || value, scope);
}

/** A parameter of a lambda around this place, or an alias in its body. */
function frameValue(name: ast.Name, place: Place): Expression | undefined {
  for (let { frame } = place; frame; frame = frame.outside) {
    const value =
      frame.parameters.lookUp(name)[0] ?? resolveAlias(name, frame.aliases.lookUp(name), { ...place, frame });
    if (value) return value;
  }
  return undefined;
}

/** The argument of a user's function whose body holds this subquery. */
function outerFrameValue(name: ast.Name, { scope }: Place): Expression | undefined {
  for (let owner = scope.parent; owner; owner = owner.parent) {
    const holder = owner.subqueryPlace;
    const value = holder && frameValue(name, holder);
    if (!value) continue;
    checkReadsNoElement([value], "A subquery", holder, name.span);
    return readFrom(owner, value, scope);
  }
  return undefined;
}

function outerColumn(parts: Parts, place: Place, tablesOf = findTables): Expression | undefined {
  for (let owner = place.scope.parent; owner; owner = owner.parent) {
    const found = columnOf(parts, owner, place, tablesOf);
    if (found) return found;
  }
  return undefined;
}

const outsideFrames = (place: Place): Place => (place.frame ? { ...place, frame: undefined } : place);

function ownAlias(name: ast.Name, at: Place, exact?: boolean): Expression | undefined {
  const place = outsideFrames(at);
  const { aliases, withAliases } = place.scope;
  const find = (index: typeof aliases): readonly ast.Expression[] =>
    exact ? index.find(name.text, true) : index.lookUp(name);
  return resolveAlias(name, find(aliases), place) ?? resolveAlias(name, find(withAliases), place);
}

/** An alias of an outer WITH is resolved where it is used. One of an outer select list is resolved where it stands. */
function outerAlias(name: ast.Name, place: Place): Expression | undefined {
  const { scope } = place;
  for (let owner = scope.parent; owner; owner = owner.parent) {
    const inherited = resolveAlias(name, owner.withAliases.lookUp(name), outsideFrames(place));
    if (inherited) return inherited;
    const home = owner.subqueryPlace ?? placeIn(owner, "an alias that a subquery reads");
    // A subquery in FROM is analyzed before the select list can mean anything but a constant.
    const candidates = owner.aliases.lookUp(name).filter((syntax) => owner.subqueryPlace || isLiteral(syntax));
    const value = resolveAlias(name, candidates, outsideFrames(home));
    if (value) return readFrom(owner, value, scope);
  }
  return undefined;
}

function replacedColumn(name: ast.Name, place: Place): Expression | undefined {
  const { replacements } = place.scope;
  const applies = replacements && ["WHERE", "PREWHERE", "GROUP BY", "HAVING", "ORDER BY"].includes(place.clause);
  return applies ? resolveAlias(name, replacements.find(name.text, true).slice(0, 1), outsideFrames(place)) : undefined;
}

function aliasComesFirst(name: ast.Name, { prefers, scope }: Place): boolean {
  if (prefers !== "grouped") return prefers === "alias";
  return !fieldsNamed(scope.namespace.fields, name).some(({ column }) => scope.groups?.keyFor(reference(column)));
}

function lookUp(parts: Parts, place: Place): Expression | undefined {
  const { scope } = place;
  if (parts.length > 1) {
    if (place.frame && frameValue(parts[0], place)) return undefined;
    return (
      columnOf(parts, scope, place) ??
      outerColumn(parts, place) ??
      columnOf(parts, scope, place, findAliasedTables) ??
      ownAlias(asOneName(parts), place)
    );
  }
  const [name] = parts;
  return (
    frameValue(name, place) ??
    replacedColumn(name, place) ??
    (aliasComesFirst(name, place) ? ownAlias(name, place, place.prefers === "alias") : undefined) ??
    columnOf(parts, scope, place) ??
    outerFrameValue(name, place) ??
    (scope.isStandard
      ? (outerColumn(parts, place) ?? ownAlias(name, place) ?? outerAlias(name, place))
      : (ownAlias(name, place) ?? outerAlias(name, place) ?? outerColumn(parts, place)))
  );
}

/** `point.x`, where `point` is a tuple, and its kin. */
function lookUpPart(syntax: ast.Identifier, parts: Parts, place: Place): Expression | undefined {
  if (parts.length < 2) return undefined;
  const prefix = parts.slice(0, -1);
  const whole = lookUp(prefix, place) ?? lookUpPart(syntax, prefix, place);
  return whole && subcolumn(whole, parts[parts.length - 1], place.scope, syntax.span);
}

/** A name with dots in one pair of quotes may mean what it means without them. */
function withDotsRead(parts: Parts): Parts | undefined {
  if (!parts.some(({ text }) => text.includes("."))) return undefined;
  return parts.flatMap((part) => part.text.split(".").map((text) => ({ ...part, text })));
}

/** A table's name stands for its row, and that of a nested structure for its arrays as one array of tuples. */
function lookUpRow({ parts, span }: ast.Identifier, { scope }: Place): Expression | undefined {
  const [table] = scope.isStandard ? findTables(scope.namespace, parts) : [];
  const prefix = `${dotted(parts)}.`;
  const fields = table ? table.fields.all() : scope.namespace.fields.withPrefix(prefix);
  if (fields.length === 0) return undefined;
  // After ARRAY JOIN its columns are those of one element.
  const isOneRow = table || !fields.every(({ column }) => column.type.kind === "Array");
  const values = fields.map(({ column }) => reference(column, span));
  const names = fields.map(({ name }) => (table ? name : name.slice(prefix.length)));
  const row = applyFunction(isOneRow ? "tuple" : "arrayZip", values, scope, span);
  const elements = values.map(({ type }) => (isOneRow || type.kind !== "Array" ? type : type.element));
  const named = types.Tuple(elements, names);
  return cast(row, isOneRow ? named : types.Array(named), scope.conventions);
}

function knownNames(scope: Scope | undefined, qualified: boolean): string[] {
  if (!scope) return [];
  const fields = scope.namespace.tables.flatMap((table) => table.fields.all());
  const names = fields.map(({ table, name }) => (qualified && table ? `${table}.${name}` : name));
  return [...names, ...scope.aliases.names(), ...scope.withAliases.names(), ...knownNames(scope.parent, qualified)];
}

function failUnknown({ parts, span }: ast.Identifier, { scope, clause }: Place): never {
  const text = dotted(parts);
  const expanding = [...scope.expanding];
  if (expanding.slice(0, -1).some(({ alias }) => alias?.text === text)) {
    fail("CYCLIC_ALIASES", `The alias ${text} is defined in terms of itself`, { span });
  }
  const others = knownNames(scope, parts.length > 1).filter((name) => name !== text);
  const quotesHint = parts.length === 1 && parts[0].quoted ? "a string goes in single quotes" : undefined;
  fail("UNKNOWN_IDENTIFIER", `Unknown column ${text} in ${clause}`, {
    span,
    hint: didYouMean(text, others) ?? quotesHint,
  });
}

export function tryIdentifier(syntax: ast.Identifier, place: Place): Expression | undefined {
  const { parts, span } = syntax;
  const bound = place.scope.analysis.boundNames.get(syntax);
  bound?.mention?.();
  if (bound) return reference(bound.column, span);
  const found = lookUp(parts, place) ?? lookUpPart(syntax, parts, place);
  if (found) return found;
  const split = withDotsRead(parts);
  const other = (split && (lookUp(split, place) ?? lookUpPart(syntax, split, place))) ?? lookUpRow(syntax, place);
  if (other || parts.length > 1) return other;
  if (parts[0].text === DUMMY && place.scope.namespace.tables.length === 0) return constant(types.UInt8, 0, span);
  if (parts[0].quoted) return undefined;
  const bareFunction = BARE_FUNCTIONS.get(parts[0].text.toLowerCase());
  return bareFunction ? resolveCall(call(bareFunction, [], span), place) : undefined;
}

export function resolveIdentifier(syntax: ast.Identifier, place: Place): Expression {
  return tryIdentifier(syntax, place) ?? failUnknown(syntax, place);
}
