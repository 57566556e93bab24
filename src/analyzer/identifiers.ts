/** Decides what a name means: a column of this query or of one around it, an alias, or a part of a tuple. */
import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { constant, reference } from "../expressions/build.js";
import { type Expression, someNode } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { types } from "../types/data-type.js";
import { resolveAlias } from "./aliases.js";
import { applyFunction } from "./calls.js";
import { byName, type Field, type Fields, findAliasedTables, findTables, type NamedTable } from "./namespace.js";
import { type Place, placeIn, type Scope } from "./scope.js";

type Parts = readonly ast.Name[];

/** The standard's functions that are written without parentheses. */
const BARE_FUNCTIONS = new Map([
  ["current_date", "today"],
  ["current_timestamp", "now"],
  ["localtimestamp", "now"],
  ["current_user", "currentUser"],
]);

/** The one column of `system.one`, which is what a SELECT without FROM reads. */
export const DUMMY = "dummy";

export const dotted = (parts: Parts): string => parts.map(({ text }) => text).join(".");

/** A column's own name may hold dots, as those of a join's result do. */
function asOneName(parts: Parts): ast.Name {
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
  const takesFirst = !scope.isStandard && scope.namespace.tables.length <= 2;
  const sameSpelling = found.every(({ name }) => name === first.name);
  if ((takesFirst && sameSpelling) || found.every(({ column }) => column.id === first.column.id)) return first;
  const choices = new Set(found.map(({ table, name }) => `\`${table ? `${table}.` : ""}${name}\``));
  return fail("AMBIGUOUS_IDENTIFIER", `The name ${dotted(parts)} fits more than one column`, {
    span: asOneName(parts).span,
    hint: choices.size > 1 ? `write ${[...choices].join(" or ")}` : "give the columns different aliases",
  });
}

function columnOf(parts: Parts, owner: Scope, { scope }: Place, tablesOf = findTables): Expression | undefined {
  const field = findField(parts, owner, tablesOf);
  if (!field) return undefined;
  scope.readOuter(field.column, owner);
  return reference(field.column, asOneName(parts).span);
}

function outerColumn(parts: Parts, place: Place, tablesOf = findTables): Expression | undefined {
  for (let owner = place.scope.parent; owner; owner = owner.parent) {
    const found = columnOf(parts, owner, place, tablesOf);
    if (found) return found;
  }
  return undefined;
}

function ownAlias(name: ast.Name, place: Place, exact?: boolean): Expression | undefined {
  const { aliases, withAliases } = place.scope;
  const find = (index: typeof aliases): readonly ast.Expression[] =>
    exact ? index.find(name.text, true) : index.lookUp(name);
  return resolveAlias(name, find(aliases), place) ?? resolveAlias(name, find(withAliases), place);
}

/** An alias of an outer WITH is resolved where it is used. One of an outer select list is resolved where it stands. */
function outerAlias(name: ast.Name, place: Place): Expression | undefined {
  const { scope } = place;
  for (let owner = scope.parent; owner; owner = owner.parent) {
    const inherited = resolveAlias(name, owner.withAliases.lookUp(name), place);
    if (inherited) return inherited;
    if (owner.namespace.tables.length === 0 && !owner.isStandard) continue;
    const value = resolveAlias(name, owner.aliases.lookUp(name), placeIn(owner, "an alias that a subquery reads"));
    if (!value) continue;
    const { derived } = owner;
    someNode(value, (node) => {
      if (node.kind !== "column") return false;
      if (derived.has(node.id)) {
        fail("NOT_IMPLEMENTED", `A subquery cannot read the alias ${name.text}, which holds a subquery`, {
          span: name.span,
        });
      }
      scope.readOuter({ id: node.id, name: node.name, type: node.type }, owner);
      return false;
    });
    return value;
  }
  return undefined;
}

function aliasComesFirst(name: ast.Name, { prefers, scope }: Place): boolean {
  if (prefers !== "grouped") return prefers === "alias";
  return !fieldsNamed(scope.namespace.fields, name).some(({ column }) => scope.groupedColumns?.has(column.id));
}

function lookUp(parts: Parts, place: Place): Expression | undefined {
  const { scope } = place;
  if (parts.length > 1) {
    return (
      columnOf(parts, scope, place) ??
      outerColumn(parts, place) ??
      columnOf(parts, scope, place, findAliasedTables) ??
      ownAlias(asOneName(parts), place)
    );
  }
  const [name] = parts;
  return (
    (aliasComesFirst(name, place) ? ownAlias(name, place, place.prefers === "alias") : undefined) ??
    columnOf(parts, scope, place) ??
    (scope.isStandard
      ? (outerColumn(parts, place) ?? ownAlias(name, place) ?? outerAlias(name, place))
      : (ownAlias(name, place) ?? outerAlias(name, place) ?? outerColumn(parts, place)))
  );
}

/** `point.x`, where `point` is a tuple. */
function lookUpElement(syntax: ast.Identifier, parts: Parts, place: Place): Expression | undefined {
  if (parts.length < 2) return undefined;
  const prefix = parts.slice(0, -1);
  const whole = lookUp(prefix, place) ?? lookUpElement(syntax, prefix, place);
  const { text, span } = parts[parts.length - 1];
  if (whole?.type.kind !== "Tuple" || !whole.type.names?.includes(text)) return undefined;
  return applyFunction("tupleElement", [whole, constant(types.String, text, span)], place.scope, syntax.span);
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
  const found = lookUp(parts, place) ?? lookUpElement(syntax, parts, place);
  if (found || parts.length > 1) return found;
  if (parts[0].text === DUMMY && place.scope.namespace.tables.length === 0) return constant(types.UInt8, 0, span);
  if (parts[0].quoted) return undefined;
  const bareFunction = BARE_FUNCTIONS.get(parts[0].text.toLowerCase());
  return bareFunction ? applyFunction(bareFunction, [], place.scope, span) : undefined;
}

export function resolveIdentifier(syntax: ast.Identifier, place: Place): Expression {
  return tryIdentifier(syntax, place) ?? failUnknown(syntax, place);
}
