/** GROUP BY: its keys, and the rule that later clauses read nothing but keys and aggregates. */
import { fail, type Span } from "../common/errors.js";
import { cast, constant, reference } from "../expressions/build.js";
import { type Column, type ColumnId, type Expression, expressionKey, someNode } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { columnName } from "../sql/column-name.js";
import { isNested, types, withNullable } from "../types/data-type.js";
import { syntaxChildren } from "./aliases.js";
import { type Output, resolveItem, type SelectItem } from "./asterisks.js";
import { applyFunction } from "./calls.js";
import { resolveList, resolveUnaliased } from "./expressions.js";
import { cube, groupingSets, rollup } from "./grouping-sets.js";
import { itemAt } from "./projection.js";
import type { Computed, Derived, Grouping, Ordering } from "./query-tree.js";
import { type Place, placeIn, placeWithin, type Scope } from "./scope.js";

const MOST_GROUPING_ARGUMENTS = 63;

/** The distinct keys of GROUP BY, as they are found. */
class KeyList {
  readonly items: Readonly<{ expression: Expression; name: string }>[] = [];
  readonly positions = new Map<string, number>();

  add(expression: Expression, name: string): number {
    const key = expressionKey(expression);
    if (!this.positions.has(key)) this.positions.set(key, this.items.push({ expression, name }) - 1);
    return this.positions.get(key) ?? 0;
  }
}

export class Groups {
  readonly sets: Grouping["sets"];
  private readonly keys: readonly Computed[];
  private readonly setColumn: Column | undefined;
  private readonly hasComputedKeys: boolean;
  /** The columns that are known to be there after grouping. */
  private readonly checked = new Set<ColumnId>();

  constructor(
    private readonly scope: Scope,
    private readonly list = new KeyList(),
    sets: Grouping["sets"] = undefined,
  ) {
    const { analysis, outerColumns, settings, isStandard } = scope;
    this.sets = sets && sets.length > 1 ? sets : undefined;
    this.setColumn = this.sets && analysis.column("__grouping_set", types.UInt32);
    const usesNulls = this.sets !== undefined && (settings.group_by_use_nulls ?? isStandard);
    this.keys = list.items.map(({ expression, name }) => {
      const { type } = expression;
      const passes = !this.sets && expression.kind === "column" && !outerColumns.has(expression.id);
      const isNullable = type.nullable || (usesNulls && (isStandard || !isNested(type)));
      const column = passes
        ? { id: expression.id, name: expression.name, type }
        : analysis.column(name, withNullable(type, isNullable));
      this.checked.add(column.id);
      return { column, expression };
    });
    this.hasComputedKeys = this.keys.some(({ expression }) => expression.kind !== "column");
    scope.groups = this;
  }

  grouping(withTotals: boolean): Grouping {
    return { keys: this.keys, sets: this.sets, setColumn: this.setColumn, withTotals };
  }

  /** The column of the key that is `expression`, if one is. */
  keyFor(expression: Expression): Expression | undefined {
    if (expression.kind !== "column" && !this.hasComputedKeys) return undefined;
    const position = this.list.positions.get(expressionKey(expression));
    return position === undefined ? undefined : reference(this.keys[position].column, expression.span);
  }

  /**
   * Under grouping sets a key may be NULL where its expression cannot, which changes the types and the folding of all
   * that holds it. So keys are found from the top down, before what is around them is typed.
   */
  keyWrittenAs(syntax: ast.Expression, place: Place): Expression | undefined {
    const mayBeKey = syntax.kind === "identifier" || syntax.kind === "subquery" || syntax.alias;
    if (!mayBeKey && !(syntax.kind === "call" && !syntax.over)) return undefined;
    const value = resolveUnaliased(syntax, placeWithin(place, { overSets: false }));
    // In ClickHouse a constant keeps its value in the subtotals.
    return value.kind === "constant" && !this.scope.isStandard ? value : this.keyFor(value);
  }

  /** Rewrites an expression over rows into one over groups, or fails if it reads a column that is not a key. */
  over(expression: Expression): Expression {
    if (expression.kind === "constant" || expression.kind === "parameter") return expression;
    const key = this.keyFor(expression);
    if (key) return key;
    if (expression.kind === "column") {
      this.check(expression, expression.span);
      return expression;
    }
    if (expression.kind === "lambda") {
      for (const { id } of expression.parameters) this.checked.add(id);
      const body = this.over(expression.body);
      return body === expression.body ? expression : { ...expression, body };
    }
    const args = expression.args.map((arg) => this.over(arg));
    return args.every((arg, i) => arg === expression.args[i]) ? expression : { ...expression, args };
  }

  overOrdering(key: Ordering): Ordering {
    return { ...key, expression: this.over(key.expression) };
  }

  private overDerived(node: Derived): Derived {
    const over = (expression: Expression): Expression => this.over(expression);
    switch (node.kind) {
      case "aggregate":
        return node;
      case "pinned":
        return { ...node, expression: over(node.expression) };
      case "unnest":
        return { ...node, array: over(node.array) };
      case "window": {
        const { partitionBy, orderBy, frame } = node.window;
        const window = { partitionBy: partitionBy.map(over), orderBy: orderBy.map(this.overOrdering, this), frame };
        return { ...node, args: node.args.map(over), filter: node.filter && over(node.filter), window };
      }
      case "subquery":
        for (const column of node.correlated) this.check(column, node.span);
        if (node.test.kind !== "any") return node;
        for (const column of node.query.columns) this.checked.add(column.id);
        return { ...node, test: { ...node.test, condition: over(node.test.condition) } };
    }
  }

  private check({ id, name }: Column, span: Span | undefined): void {
    const { derived, outerColumns, readBeforeGrouping } = this.scope;
    if (this.checked.has(id) || outerColumns.has(id) || id === this.setColumn?.id) return;
    const node = derived.get(id);
    if (!node || readBeforeGrouping.has(id)) {
      fail("NOT_AN_AGGREGATE", `Column ${name} is neither in GROUP BY nor inside an aggregate function`, {
        span,
        hint: `add it to GROUP BY, or write any(${name})`,
      });
    }
    derived.set(id, this.overDerived(node));
    this.checked.add(id);
  }

  /** `GROUPING(a, b)`: a bit for each argument, set in the rows that are not grouped by it. */
  groupingMask(args: readonly Expression[], span: Span): Expression {
    const { scope, sets, setColumn } = this;
    const positions = args.map(
      (arg) =>
        this.list.positions.get(expressionKey(arg)) ??
        fail("BAD_ARGUMENTS", "An argument of GROUPING must be a key of GROUP BY", { span: arg.span }),
    );
    const marksGrouped = !scope.settings.force_grouping_standard_compatibility;
    const maskOf = (isGrouped: (position: number) => boolean): bigint =>
      positions.reduce((mask, position) => 2n * mask + BigInt(isGrouped(position) === marksGrouped), 0n);
    if (!sets || !setColumn) return constant(types.UInt64, maskOf(Number.isInteger), span);
    const masks = sets.map((set) => maskOf((position) => set.includes(position)));
    const index = applyFunction("plus", [reference(setColumn), constant(types.UInt8, 1)], scope, span);
    const mask = applyFunction("arrayElement", [constant(types.Array(types.UInt64), masks), index], scope, span);
    return cast(mask, types.UInt64, scope.conventions);
  }
}

export function resolveGroupingCall({ args, span }: ast.Call, place: Place): Expression {
  const { groups } = place.scope;
  if (!place.allowsAggregates) fail("ILLEGAL_AGGREGATION", `GROUPING cannot stand in ${place.clause}`, { span });
  if (!groups) fail("BAD_ARGUMENTS", "GROUPING needs a GROUP BY clause", { span });
  if (args.length === 0 || args.length > MOST_GROUPING_ARGUMENTS) {
    const codeName = args.length === 0 ? "TOO_FEW_ARGUMENTS_FOR_FUNCTION" : "TOO_MANY_ARGUMENTS_FOR_FUNCTION";
    fail(codeName, `GROUPING takes 1 to ${MOST_GROUPING_ARGUMENTS} arguments`, { span });
  }
  return groups.groupingMask(resolveList(args, placeWithin(place, { overSets: false })), span);
}

export const callsGrouping = (syntax: ast.Expression): boolean =>
  (syntax.kind === "call" && /^grouping(_id)?$/i.test(syntax.name)) || syntaxChildren(syntax).some(callsGrouping);

/** What plans call a key that is not a bare column. */
function keyName(key: Expression, item: SelectItem): string {
  if (key.kind === "column") return key.name;
  return "kind" in item ? (item.alias?.text ?? columnName(item)) : item.name;
}

export function resolveGroupBy({ items }: ast.GroupBy, selectList: readonly SelectItem[], scope: Scope): Groups {
  const list = new KeyList();
  const place = placeIn(scope, "GROUP BY");
  const sets = groupingSets(items, (item) => {
    const selected = itemAt(item, selectList, place);
    const isRow = item.kind === "call" && item.name === "tuple" && item.syntax === "operator" && !item.alias;
    const keys = selected ? [resolveItem(selected, place)] : resolveList(isRow ? item.args : [item], place);
    return keys.map((key) => list.add(key, keyName(key, selected ?? item)));
  });
  return new Groups(scope, list, sets);
}

/** GROUP BY ALL groups by the largest parts of the select list that hold no aggregate. */
export function groupByAll({ items }: ast.GroupBy, outputs: readonly Output[], scope: Scope): Groups {
  const list = new KeyList();
  const isLate = (node: Expression): boolean =>
    node.kind === "column" && ["aggregate", "window"].includes(scope.derived.get(node.id)?.kind ?? "");
  const visit = (expression: Expression, name: string): void => {
    if (!someNode(expression, ({ kind }) => kind === "column") || expression.kind === "lambda") return;
    if (!someNode(expression, isLate)) list.add(expression, name);
    else if (expression.kind === "call") for (const arg of expression.args) visit(arg, `part of ${name}`);
  };
  for (const { expression, name } of outputs) visit(expression, name);
  const units = list.items.map((_, position) => [position]);
  const [subtotals] = items;
  return new Groups(
    scope,
    list,
    subtotals && (subtotals.kind === "cube" ? cube(units, subtotals.span) : rollup(units)),
  );
}
