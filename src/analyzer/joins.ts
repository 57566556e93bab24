import { fail, GlasshouseError, type Span } from "../common/errors.js";
import { cast, constant, reference } from "../expressions/build.js";
import type { Column, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { commonType } from "../types/common-type.js";
import { withNullable } from "../types/data-type.js";
import { defaultValue } from "../types/value.js";
import { declareAliases } from "./aliases.js";
import { isUnnest, resolveUnnest, withSeriesUnnested } from "./array-joins.js";
import { applyFunction } from "./calls.js";
import { resolveCondition, resolveExpression } from "./expressions.js";
import { type Input, resolveInput, seeing } from "./from.js";
import { asOneName, dotted } from "./identifiers.js";
import {
  byName,
  type Field,
  type Fields,
  joinedNamespace,
  listedFields,
  type Namespace,
  nullableNamespace,
} from "./namespace.js";
import type { Computed, JoinSource } from "./query-tree.js";
import { combine } from "./rows.js";
import { placeIn, type Scope } from "./scope.js";

type Pair = Readonly<{ left: Field; right: Field; span: Span }>;

type Right = Input & Readonly<{ correlated: readonly Column[] }>;

function resolveLateral(right: ast.FromItem, left: Input, scope: Scope): Right {
  const leftScope = scope.child();
  leftScope.namespace = left.namespace;
  const boundary = leftScope.child();
  const input = resolveInput(right, boundary);
  for (const [id, node] of boundary.derived) scope.derived.set(id, node);
  return {
    ...input,
    correlated: [...boundary.outerColumns.values()].filter(({ id }) => !leftScope.outerColumns.has(id)),
  };
}

/** The right side of a join sees the left one under LATERAL, or if it is a subquery that makes no sense otherwise. */
function resolveRight({ right }: ast.Join, left: Input, scope: Scope): Right {
  if ("lateral" in right && right.lateral) return resolveLateral(right, left, scope);
  const { analysis } = scope;
  const { size } = analysis;
  try {
    return { ...resolveInput(right, scope), correlated: [] };
  } catch (error) {
    const isUnknown = error instanceof GlasshouseError && error.codeName === "UNKNOWN_IDENTIFIER";
    if (!isUnknown || right.kind !== "derivedTable" || !scope.isStandard) throw error;
    analysis.expand(analysis.size - size, right.span);
    return resolveLateral(right, left, scope);
  }
}

function usingField(name: ast.Name, { fields }: Namespace, side: string, scope: Scope): Field {
  const { text, span } = name;
  const found = byName(name, (exact) => fields.find(text, exact));
  if (found.length === 0) fail("UNKNOWN_IDENTIFIER", `The ${side} side of the join has no column ${text}`, { span });
  if (found.length > 1 && scope.isStandard) {
    fail("AMBIGUOUS_IDENTIFIER", `The ${side} side of the join has more than one column ${text}`, { span });
  }
  return found[0];
}

/** The names that a key of USING has on the left and on the right. They differ in ClickHouse's `USING (a AS b)`. */
function usingNames({ using = [], natural, span }: ast.Join, left: Namespace, right: Namespace): ast.Name[][] {
  if (natural) {
    const names = [...new Set(left.fields.all().map(({ name }) => name))];
    const shared = names.filter((name) => right.fields.find(name, false).length > 0);
    return shared.map((text) => [0, 1].map(() => ({ text, quoted: false, span })));
  }
  const seen = new Set<string>();
  return using.map((key) => {
    if (key.kind !== "identifier") fail("BAD_ARGUMENTS", "USING takes names of columns", key);
    const name = asOneName(key.parts);
    if (seen.has(name.text)) fail("BAD_ARGUMENTS", `USING names ${name.text} twice`, key);
    seen.add(name.text);
    return [name, key.alias ?? name];
  });
}

/** ClickHouse lets USING name an alias of the select list, which is then computed from the left side. */
function withAliasedKeys(
  join: ast.Join,
  left: Input,
  scope: Scope,
): Readonly<{ namespace: Namespace; keys: Computed[] }> {
  const { analysis, aliases, settings, isStandard } = scope;
  const place = placeIn(scope, "USING");
  const items = (isStandard ? [] : (join.using ?? [])).flatMap((key): Computed[] => {
    const name = key.kind === "identifier" ? dotted(key.parts) : "";
    const [syntax] = aliases.find(name, true);
    const isColumn = left.namespace.fields.find(name, true).length > 0;
    if (!syntax || (isColumn && !settings.analyzer_compatibility_join_using_top_level_identifier)) return [];
    const expression = seeing(left.namespace, scope, () => resolveExpression(syntax, place));
    return [{ column: analysis.column(name, expression.type), expression }];
  });
  if (items.length === 0) return { namespace: left.namespace, keys: [] };
  const keys = listedFields(items.map(({ column }) => ({ name: column.name, table: undefined, column })));
  const { fields, tables } = left.namespace;
  const find: Fields["find"] = (name, exact) => (keys.find(name, exact).length > 0 ? keys : fields).find(name, exact);
  return { namespace: { fields: { ...fields, find }, tables }, keys: items };
}

/** The one column that USING makes of two: that of the side which is always there. */
function mergedValue(
  { left, right, span }: Pair,
  type: JoinSource["type"],
  fillsWithNulls: boolean,
  scope: Scope,
): Expression {
  const { conventions } = scope;
  const common = commonType([left.column.type, right.column.type], conventions);
  const side = ({ column }: Field, filled: boolean): Expression => {
    const isNullable = column.type.nullable || (filled && fillsWithNulls);
    const value = reference({ ...column, type: withNullable(column.type, isNullable) }, span);
    return cast(value, withNullable(common, isNullable), conventions);
  };
  if (type !== "full") return side(type === "right" ? right : left, false);
  const [first, second] = [side(left, true), side(right, true)];
  if (first.type.nullable) return applyFunction("coalesce", [first, second], scope, span);
  const isFilled = applyFunction("equals", [first, constant(first.type, defaultValue(first.type))], scope, span);
  return applyFunction("if", [isFilled, second, first], scope, span);
}

function checkQualifiersDiffer(left: Namespace, right: Namespace, span: Span): void {
  for (const { alias } of right.tables) {
    if (alias && left.tables.some((table) => table.alias === alias)) {
      fail("MULTIPLE_EXPRESSIONS_FOR_ALIAS", `Two tables in FROM have the alias ${alias}`, { span });
    }
  }
}

function resolveOn(on: ast.Expression, both: Namespace, scope: Scope): Expression {
  declareAliases(on, scope.aliases);
  return seeing(both, scope, () => resolveCondition(on, placeIn(scope, "ON")));
}

function strictnessOf({ type, strictness: written, span }: ast.Join, { settings }: Scope): JoinSource["strictness"] {
  if (type === "cross" || type === "paste") return "all";
  const strictness = written ?? (settings.join_default_strictness === "ANY" ? "any" : "all");
  const sides = { all: type, any: "inner left right full", asof: "inner left", semi: "left right", anti: "left right" };
  if (sides[strictness].includes(type)) return strictness;
  return fail("NOT_IMPLEMENTED", `There is no ${strictness.toUpperCase()} ${type.toUpperCase()} JOIN`, { span });
}

/** `t, unnest(t.a)` and `t LEFT JOIN unnest(t.a) ON true` need no join, only the elements of each row. */
function joinsEveryElement({ type, on, strictness }: ast.Join): boolean {
  const isAlways = on?.kind === "boolean" && on.value && !strictness;
  return type === "cross" || (isAlways && (type === "inner" || type === "left"));
}

export function resolveJoin(written: ast.Join, scope: Scope): Input {
  const join = { ...written, right: withSeriesUnnested(written.right) };
  const { span } = join;
  const isOldAny = join.strictness === "any" && scope.settings.any_join_distinct_right_table_keys;
  const strictness = isOldAny && join.type === "inner" ? "semi" : strictnessOf(join, scope);
  const type = strictness === "semi" && join.type === "inner" ? "left" : join.type;
  const left = resolveInput(join.left, scope);
  if (isUnnest(join.right) && joinsEveryElement(join)) return resolveUnnest(left, join.right, type === "left", scope);
  const right = isUnnest(join.right) ? resolveLateral(join.right, left, scope) : resolveRight(join, left, scope);
  checkQualifiersDiffer(left.namespace, right.namespace, join.right.span);
  const fillsWithNulls = scope.settings.join_use_nulls ?? scope.isStandard;

  const keyed = withAliasedKeys(join, left, scope);
  const pairs = usingNames(join, left.namespace, right.namespace).map(([name, rightName]) => ({
    left: usingField(name, keyed.namespace, "left", scope),
    right: usingField(rightName, right.namespace, "right", scope),
    span: name.span,
  }));
  const equalities = pairs.map((pair, i) =>
    applyFunction(
      strictness === "asof" && i === pairs.length - 1 ? "greaterOrEquals" : "equals",
      [reference(pair.left.column, pair.span), reference(pair.right.column, pair.span)],
      scope,
      pair.span,
    ),
  );
  let condition = pairs.length > 0 ? combine("and", equalities, scope, span) : undefined;
  if (join.on) condition = resolveOn(join.on, joinedNamespace(left.namespace, right.namespace), scope);

  const merged: Computed[] = [];
  const { correlated } = right;
  const sides = { left: left.source, right: right.source };
  const source: JoinSource = {
    kind: "join",
    type,
    strictness,
    ...sides,
    condition,
    fillsWithNulls,
    keepsBothSides: !scope.isStandard,
    correlated,
    leftKeys: keyed.keys,
    merged,
    span,
  };
  if ((strictness === "semi" || strictness === "anti") && !source.keepsBothSides) {
    return { source, namespace: (type === "right" ? right : left).namespace };
  }

  const isAliased = ({ left }: Pair): boolean => keyed.keys.some(({ column }) => column === left.column);
  const mergedFields = pairs
    .filter((pair) => !isAliased(pair))
    .map((pair): Field => {
      const { name } = pair.left;
      const expression = mergedValue(pair, type, fillsWithNulls, scope);
      if (expression.kind === "column") return { ...(type === "right" ? pair.right : pair.left), name };
      const column = scope.analysis.column(name, expression.type);
      merged.push({ column, expression });
      return { name, table: undefined, column };
    });
  const visible = ({ namespace }: Input, filled: boolean): Namespace =>
    fillsWithNulls && (filled || type === "full") ? nullableNamespace(namespace) : namespace;
  const replaced = pairs.flatMap((pair) => (isAliased(pair) ? [] : [pair.left, pair.right]));
  const namespace = joinedNamespace(
    visible(left, type === "right"),
    visible(right, type === "left"),
    mergedFields,
    replaced,
  );
  return { source, namespace };
}
