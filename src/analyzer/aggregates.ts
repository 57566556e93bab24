import { asGlasshouseError, fail } from "../common/errors.js";
import { argumentOf } from "../expressions/binding.js";
import { coerce, reference } from "../expressions/build.js";
import { type Expression, expressionKey } from "../expressions/expression.js";
import { resolveAggregate } from "../functions/aggregate/index.js";
import type { AggregateSignature, AggregateSite } from "../functions/aggregate-call.js";
import type * as ast from "../sql/ast.js";
import { columnName } from "../sql/column-name.js";
import { valueKey } from "../types/value.js";
import { resolveCondition, resolveConstant, resolveList, withParameterValues } from "./expressions.js";
import { type Place, placeIn } from "./scope.js";

function signatureOf(site: AggregateSite, syntax: ast.Call): AggregateSignature {
  try {
    return resolveAggregate(site);
  } catch (error) {
    throw asGlasshouseError(error, syntax.span);
  }
}

/** The `*` of `count(*)` and `countIf(*, c)` stands for no argument at all. */
function writtenArguments({ name, args, distinct }: ast.Call): readonly ast.Expression[] {
  const isBareAsterisk = args[0]?.kind === "asterisk" && args[0].transformers.length === 0;
  return isBareAsterisk && !distinct && /^count(?!distinct)/i.test(name) ? args.slice(1) : args;
}

/** Makes an aggregate a derived column of its SELECT, and gives the reference to it. */
export function resolveAggregateCall(syntax: ast.Call, place: Place): Expression {
  const { scope, clause } = place;
  const { conventions } = scope;
  const { span } = syntax;
  if (!place.allowsAggregates) {
    const hint = clause === "WHERE" ? "filter on an aggregate with HAVING" : undefined;
    fail("ILLEGAL_AGGREGATION", `The aggregate function ${syntax.name} cannot stand in ${clause}`, { span, hint });
  }
  if (syntax.orderBy || syntax.withinGroup || syntax.nulls) {
    fail("NOT_IMPLEMENTED", `Function ${syntax.name} takes no ORDER BY, WITHIN GROUP or NULLS clause`, { span });
  }
  const inside = placeIn(scope, "the arguments of an aggregate function");
  const parameters = (syntax.parameters ?? []).map((parameter) => resolveConstant(parameter, inside).value);
  // An argument that reads no column may be one that the function needs to know in advance.
  const given = resolveList(writtenArguments(syntax), inside).map((arg) =>
    arg.kind === "parameter" ? withParameterValues(arg, scope) : arg,
  );
  const site = { name: syntax.name, parameters, args: given.map(argumentOf), conventions };
  const { name, type, argumentTypes = [] } = signatureOf(site, syntax);
  const args = given.map((arg, i) => (argumentTypes[i] ? coerce(arg, argumentTypes[i], conventions) : arg));
  const filter = syntax.filter && resolveCondition(syntax.filter, { ...inside, clause: "FILTER" });
  const distinct = Boolean(syntax.distinct);

  const key = `${name}${valueKey(parameters)}${distinct}(${args.map(expressionKey)})${filter && expressionKey(filter)}`;
  let column = scope.derivedByKey.get(key);
  if (!column) {
    column = scope.analysis.column(columnName({ ...syntax, alias: undefined }), type);
    scope.derivedByKey.set(key, column);
    scope.derived.set(column.id, { kind: "aggregate", column, name, parameters, args, distinct, filter, span });
  }
  scope.hasAggregates = true;
  return reference(column, span);
}
