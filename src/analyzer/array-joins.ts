/** One row for each element of an array: ARRAY JOIN, `unnest` in FROM, and `arrayJoin` in an expression. */
import { fail, type Span } from "../common/errors.js";
import { cast, reference } from "../expressions/build.js";
import { type Expression, expressionKey } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { columnName } from "../sql/column-name.js";
import { someSyntax } from "../sql/rewrite.js";
import { type DataType, nullable, typeName, types, withNullable } from "../types/data-type.js";
import { declareAliases, syntaxChildren } from "./aliases.js";
import { applyFunction, checkArgumentCount } from "./calls.js";
import { resolveExpression, resolveList } from "./expressions.js";
import { type Input, renamed, resolveInput, seeing, texts } from "./from.js";
import { dotted, findField } from "./identifiers.js";
import { checkReadsNoElement } from "./lambdas.js";
import {
  emptyNamespace,
  type Field,
  type Fields,
  joinedNamespace,
  listedFields,
  mapNamespace,
  tableNamespace,
} from "./namespace.js";
import type { Computed } from "./query-tree.js";
import { type Place, placeIn, type Scope } from "./scope.js";

function elementType({ type }: Expression, span: Span): DataType {
  if (type.kind === "Array") return type.element;
  if (type.kind === "Map") return types.Tuple([type.key, type.value], ["keys", "values"]);
  return fail("TYPE_MISMATCH", `Only an array or a map has elements to join, not ${typeName(type)}`, { span });
}

/** The standard takes NULL as an array of nothing, and pads with NULL. */
function padded(array: Expression, scope: Scope, span: Span): Expression {
  const element = array.type.kind === "Nothing" ? types.Null : elementType(array, span);
  if (array.type.kind === "Map") return array;
  return cast(array, withNullable(types.Array(nullable(element)), array.type.nullable), scope.conventions);
}

/** Two `arrayJoin` calls multiply each other's rows unless they are written alike. Those of `unnest` are `zipped`. */
export function resolveUnnestCall(syntax: ast.Call, zipped: boolean, place: Place): Expression {
  checkArgumentCount(syntax, 1);
  const { scope } = place;
  const { span } = syntax;
  const given = resolveExpression(syntax.args[0], place);
  checkReadsNoElement([given], `Function ${syntax.name}`, place, span);
  if (!zipped && given.type.kind !== "Array" && given.type.kind !== "Map") {
    fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function arrayJoin takes an array or a map, not ${typeName(given.type)}`, {
      span,
    });
  }
  const array = zipped ? padded(given, scope, span) : given;
  const alias = given.kind === "constant" ? (syntax.args[0].alias?.text ?? "") : "";
  const column = scope.columnFor(`unnest ${zipped} ${alias} ${expressionKey(array)}`, () => {
    const column = scope.analysis.column(columnName(syntax), elementType(array, span));
    scope.derived.set(column.id, { kind: "unnest", column, array, zipped, span });
    return column;
  });
  if (!place.allowsAggregates) scope.readBeforeGrouping.add(column.id);
  return reference(column, span);
}

/** An array to join. Without a new name, its element takes the place of the column `replaces`. */
type Joined = Readonly<{ name: string; array: Expression; replaces?: Field }>;

function joinedArrays(syntax: ast.Expression, place: Place): Joined[] {
  const { scope } = place;
  const { alias, span } = syntax;
  const ofField = (field: Field, name: string): Joined => {
    const array = reference(field.column, span);
    return alias ? { name, array } : { name: field.name, array, replaces: field };
  };
  if (syntax.kind === "identifier") {
    const field = findField(syntax.parts, scope);
    if (field) return [ofField(field, alias?.text ?? "")];
    // A nested structure stands for each of its arrays.
    for (const parts of [syntax.parts, syntax.parts.slice(1)]) {
      const prefix = `${dotted(parts)}.`;
      const nested = scope.namespace.fields.withPrefix(prefix);
      if (nested.length > 0)
        return nested.map((one) => ofField(one, `${alias?.text}.${one.name.slice(prefix.length)}`));
    }
  }
  for (const child of syntaxChildren(syntax)) declareAliases(child, scope.aliases);
  const arrays = resolveList([{ ...syntax, alias: undefined }], place);
  return arrays.map((array) => {
    const isMatched = (syntax.kind === "asterisk" || syntax.kind === "columns") && array.kind === "column";
    const replaces = isMatched ? scope.namespace.fields.find(array.name, true)[0] : undefined;
    return { name: alias?.text ?? replaces?.name ?? columnName(syntax), array, replaces };
  });
}

export function resolveArrayJoin({ left: from, outer, arrays: written, span }: ast.ArrayJoin, scope: Scope): Input {
  const left = resolveInput(from, scope);
  const inner = left.namespace;
  const place: Place = { ...placeIn(scope, "ARRAY JOIN"), prefers: "column" };
  const joined = seeing(inner, scope, () => written.flatMap((syntax) => joinedArrays(syntax, place)));
  const replacements = new Map<number, Field>();
  const added: Field[] = [];
  const arrays = joined.map(({ name, array, replaces }): Computed => {
    const element = elementType(array, array.span ?? span);
    const expression = outer && scope.isStandard ? padded(array, scope, span) : array;
    const column = scope.analysis.column(name, expression === array ? element : elementType(expression, span));
    if (replaces) replacements.set(replaces.column.id, { ...replaces, column });
    else if (added.some((field) => field.name === name)) {
      fail("MULTIPLE_EXPRESSIONS_FOR_ALIAS", `ARRAY JOIN gives the name ${name} twice`, { span });
    } else added.push({ name, table: undefined, column });
    return { column, expression };
  });
  const rest = mapNamespace(inner, (field) => replacements.get(field.column.id) ?? field);
  const own = listedFields(added);
  // A new name hides a column of that name, and is not among those of `*`.
  const fields: Fields = {
    ...rest.fields,
    find: (name, exact) => (own.find(name, exact).length > 0 ? own : rest.fields).find(name, exact),
    withPrefix: (prefix) => (own.withPrefix(prefix).length > 0 ? own : rest.fields).withPrefix(prefix),
  };
  const unaligned = scope.settings.enable_unaligned_array_join;
  return {
    source: { kind: "arrayJoin", left: left.source, outer, unaligned, arrays, span },
    namespace: { fields, tables: rest.tables },
  };
}

/** A series whose bounds read columns, as in `t, generate_series(1, t.n)`, is the elements of an array for each row. */
export function withSeriesUnnested(item: ast.FromItem): ast.FromItem {
  if (item.kind !== "tableFunction" || item.call.name.toLowerCase() !== "generate_series") return item;
  const { call: series, alias, span } = item;
  if (!someSyntax(series.args, ({ kind }) => kind === "identifier")) return item;
  const name = alias ?? { text: "generate_series", quoted: true, span };
  return { ...item, call: { ...series, name: "unnest", args: [series] }, alias: name };
}

export const isUnnest = (item: ast.FromItem): item is ast.TableFunction & { call: { name: "unnest" } } =>
  item.kind === "tableFunction" && item.call.name.toLowerCase() === "unnest";

/** `unnest(a, b) WITH ORDINALITY AS t (x, y, n)`, for each row of `left`. With `outer`, every such row stays. */
export function resolveUnnest(left: Input | undefined, item: ast.TableFunction, outer: boolean, scope: Scope): Input {
  const { call, ordinality, span } = item;
  const inner = left?.namespace ?? emptyNamespace;
  const given = seeing(inner, scope, () => resolveList(call.args, placeIn(scope, "the arguments of unnest")));
  if (given.length === 0) checkArgumentCount(call, 1);
  const unaligned = given.length > 1;
  if (ordinality) {
    const numbered = given.map((array) => applyFunction("arrayEnumerate", [array], scope, span));
    given.push(unaligned ? applyFunction("greatest", numbered, scope, span) : numbered[0]);
  }
  const alias = item.alias?.text;
  const arrays = given.map((array, i): Computed => {
    const expression = outer || unaligned || array.type.kind === "Nothing" ? padded(array, scope, span) : array;
    const name = i === call.args.length ? "ordinality" : unaligned ? "unnest" : (alias ?? "unnest");
    return { column: scope.analysis.column(name, elementType(expression, span)), expression };
  });
  const own = arrays.map(({ column }) => ({ name: column.name, table: alias ?? "unnest", column }));
  const fields = listedFields(renamed(own, texts(item.columnNames), span));
  return {
    source: { kind: "arrayJoin", left: left?.source, outer, unaligned, arrays, span },
    namespace: joinedNamespace(inner, tableNamespace({ alias, name: "unnest", fields })),
  };
}
