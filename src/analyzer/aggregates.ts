/** Calls of aggregate functions, and what window functions share with them. */

import { asGlasshouseError, fail } from "../common/errors.js";
import { argumentOf } from "../expressions/binding.js";
import { coerce, constant, reference } from "../expressions/build.js";
import { type Expression, expressionKey } from "../expressions/expression.js";
import { evaluateConstant } from "../expressions/fold.js";
import { resolveAggregate } from "../functions/aggregate/index.js";
import type { AggregateSignature, AggregateSite } from "../functions/aggregate-call.js";
import type * as ast from "../sql/ast.js";
import { call, numberLiteral, operator } from "../sql/build.js";
import { columnName } from "../sql/column-name.js";
import { type DataType, isNested, types } from "../types/data-type.js";
import { type Value, valueKey } from "../types/value.js";
import { syntaxChildren } from "./aliases.js";
import { applyFunction } from "./calls.js";
import { resolveCondition, resolveConstant, resolveList, withKnownValues } from "./expressions.js";
import { findField } from "./identifiers.js";
import { checkReadsNoElement } from "./lambdas.js";
import { findTables } from "./namespace.js";
import { orderingKey, resolveOrderings } from "./ordering.js";
import type { CallFields } from "./query-tree.js";
import { combine } from "./rows.js";
import { type Place, placeIn, placeWithin, type Scope } from "./scope.js";

export type ResolvedCall = Readonly<{ fields: Omit<CallFields, "column">; type: DataType; key: string }>;

/** The `*` of `count(*)` and `countIf(*, c)` stands for no argument at all. */
function writtenArguments({ name, args, distinct }: ast.Call): readonly ast.Expression[] {
  const [first] = args;
  const isBareAsterisk = first?.kind === "asterisk" && first.transformers.length === 0;
  return isBareAsterisk && !distinct && /^count(?!distinct)/i.test(name) ? args.slice(1) : args;
}

/** `count(t.*)` leaves out the rows that an outer join filled with NULLs for `t`. This is its argument, if it needs one. */
function presenceOfTable(syntax: ast.Call, place: Place): Expression[] | undefined {
  const { name, args, distinct, span } = syntax;
  const [first] = args;
  const { scope } = place;
  if (first?.kind !== "asterisk" || first.qualifier.length === 0 || !scope.isStandard) return undefined;
  if (distinct || args.length > 1 || name.toLowerCase() !== "count") return undefined;
  const columns = resolveList(args, place);
  if (!findTables(scope.namespace, first.qualifier)[0]?.mayBeAbsent) return [];
  const tests = columns.map((column) => applyFunction("isNotNull", [column], scope, span));
  return [applyFunction("nullIf", [combine("or", tests, scope, span), constant(types.Bool, 0)], scope, span)];
}

const ORDERED_SET_FUNCTIONS: Readonly<Record<string, string>> = {
  percentile_cont: "quantile_cont",
  percentile_disc: "quantile_disc",
  mode: "mode",
};

/** `percentile_cont(0.5) WITHIN GROUP (ORDER BY x)` as an ordinary call. For the rest the clause is an ORDER BY. */
export function withoutWithinGroup(syntax: ast.Call): ast.Call {
  const { withinGroup, args, span } = syntax;
  if (!withinGroup) return syntax;
  const name = ORDERED_SET_FUNCTIONS[syntax.name.toLowerCase()];
  if (!name) return { ...syntax, withinGroup: undefined, orderBy: withinGroup };
  if (withinGroup.length > 1) fail("BAD_ARGUMENTS", `WITHIN GROUP of ${syntax.name} takes one key`, { span });
  const [{ expression, descending }] = withinGroup;
  if (descending && name !== "quantile_cont") {
    return {
      ...syntax,
      withinGroup: undefined,
      name,
      args: [expression, ...args.map((arg) => call("negate", [arg], span))],
    };
  }
  const levels = descending ? args.map((level) => operator("minus", [numberLiteral("1", span), level], span)) : args;
  return { ...syntax, withinGroup: undefined, name, args: [expression, ...levels] };
}

const inexact = (type: DataType): DataType =>
  type.kind === "Array" ? types.Array(inexact(type.element)) : type.kind === "Decimal" ? types.Float64 : type;

/** Parameters have no types, so the 0.9 of `quantile(0.9)` must not arrive as the digits of a decimal. */
function parameterValue(syntax: ast.Expression, place: Place): Value {
  const given = resolveConstant(syntax, place);
  return evaluateConstant(coerce(given, inexact(given.type), place.scope.conventions));
}

/** The arguments and clauses of an aggregate or window function. `inside` is the place of its arguments. */
export function resolveCallFields(
  syntax: ast.Call,
  inside: Place,
  signatureOf: (site: AggregateSite) => AggregateSignature,
): ResolvedCall {
  const { scope } = inside;
  const { conventions } = scope;
  const parameters = (syntax.parameters ?? []).map((parameter) => parameterValue(parameter, inside));
  // An argument that reads no column may be one that the function needs to know in advance.
  const given = (presenceOfTable(syntax, inside) ?? resolveList(writtenArguments(syntax), inside)).map((arg) =>
    arg.kind === "parameter" ? withKnownValues(arg, scope) : arg,
  );
  let signature: AggregateSignature;
  try {
    signature = signatureOf({ name: syntax.name, parameters, args: given.map(argumentOf), conventions });
  } catch (error) {
    throw asGlasshouseError(error, syntax.span);
  }
  const { name, type, argumentTypes = [] } = signature;
  const args = given.map((arg, i) => (argumentTypes[i] ? coerce(arg, argumentTypes[i], conventions) : arg));
  const filter = syntax.filter && resolveCondition(syntax.filter, { ...inside, clause: "FILTER" });
  checkReadsNoElement(filter ? [...args, filter] : args, `Function ${syntax.name}`, inside, syntax.span);
  const orderBy = syntax.orderBy && resolveOrderings(syntax.orderBy, inside);
  const distinct = Boolean(syntax.distinct);
  const clauses = `${filter && expressionKey(filter)} ${orderBy?.map(orderingKey)}`;
  const key = `${name}${valueKey(parameters)}${distinct}(${args.map(expressionKey)})${clauses}`;
  return { fields: { name, parameters, args, distinct, filter, orderBy }, type, key };
}

/** An aggregate with the combinators that its clauses and the settings ask for. */
export function aggregateSignature(
  site: AggregateSite,
  { nulls }: ast.Call,
  { settings, isStandard }: Scope,
): AggregateSignature {
  const name = nulls === "respect" ? `${site.name}RespectNulls` : site.name;
  const plain = resolveAggregate(name === site.name ? site : { ...site, name });
  if (!settings.aggregate_functions_null_for_empty || isStandard) return plain;
  const hasValueForNone = /^(count|uniq)|State$/.test(plain.name) || plain.type.nullable || isNested(plain.type);
  return hasValueForNone ? plain : resolveAggregate({ ...site, name: `${plain.name}OrNull` });
}

/** An aggregate that reads only the columns of queries further out belongs to the nearest of them. */
function ownerOf(syntax: ast.Call, scope: Scope): Scope {
  const chain: Scope[] = [];
  for (let next: Scope | undefined = scope; next; next = next.parent) {
    if (next === scope || next.subqueryPlace) chain.push(next);
  }
  if (chain.length === 1 || !scope.isStandard) return scope;
  const nearest = (node: ast.Expression): number => {
    if (node.kind === "subquery" || node.kind === "asterisk" || node.kind === "lambda") return 0;
    if (node.kind !== "identifier") return syntaxChildren(node).reduce((a, b) => Math.min(a, nearest(b)), Infinity);
    const level = chain.findIndex((owner) => findField(node.parts, owner));
    return Math.max(0, level);
  };
  return chain[nearest(syntax)] ?? scope;
}

/** Makes an aggregate a derived column of its SELECT, and gives the reference to it. */
export function resolveAggregateCall(written: ast.Call, place: Place): Expression {
  const counter = place.scope.settings.count_distinct_implementation;
  const isEstimated = counter !== "uniqExact" && written.distinct && written.name.toLowerCase() === "count";
  const syntax = isEstimated ? { ...written, name: counter, distinct: false } : written;
  const { span } = syntax;
  const scope = place.frame ? place.scope : ownerOf(syntax, place.scope);
  const home = scope === place.scope ? place : (scope.subqueryPlace ?? place);
  if (!home.allowsAggregates) {
    const { clause } = home;
    const hint = clause === "WHERE" ? "filter on an aggregate with HAVING" : undefined;
    fail("ILLEGAL_AGGREGATION", `The aggregate function ${syntax.name} cannot stand in ${clause}`, { span, hint });
  }
  const rows = placeIn(scope, "the arguments of an aggregate function");
  const inside = home.frame ? placeWithin({ ...rows, frame: home.frame }, {}) : rows;
  const { fields, type, key } = resolveCallFields(syntax, inside, (site) => aggregateSignature(site, syntax, scope));
  const column = scope.columnFor(key, () => {
    const column = scope.analysis.column(columnName(written), type);
    scope.derived.set(column.id, { kind: "aggregate", column, span, ...fields });
    return column;
  });
  scope.hasAggregates = true;
  place.scope.readOuter(column, scope);
  return reference(column, span);
}
