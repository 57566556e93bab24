/** GROUP BY: its keys, and the rule that later clauses read nothing but keys and aggregates. */
import { fail, type Span } from "../common/errors.js";
import { reference } from "../expressions/build.js";
import { type Column, type ColumnId, type Expression, expressionKey, someNode } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { columnName } from "../sql/column-name.js";
import type { Output } from "./asterisks.js";
import { resolveList } from "./expressions.js";
import { itemAt, resolveItem, type SelectItem } from "./projection.js";
import type { Computed, Grouping } from "./query-tree.js";
import { placeIn, type Scope } from "./scope.js";

export class Groups {
  private readonly keys: Computed[] = [];
  private readonly byExpression = new Map<string, Column>();
  private readonly passedColumns = new Set<ColumnId>();
  private hasComputedKeys = false;
  private readonly checked = new Set<ColumnId>();

  constructor(private readonly scope: Scope) {
    scope.groupedColumns = this.passedColumns;
  }

  addKey(expression: Expression, name: string): void {
    const { scope } = this;
    const key = expressionKey(expression);
    if (this.byExpression.has(key)) return;
    const passes = expression.kind === "column" && !scope.outerColumns.has(expression.id);
    const column = passes
      ? { id: expression.id, name: expression.name, type: expression.type }
      : scope.analysis.column(name, expression.type);
    if (passes) this.passedColumns.add(column.id);
    else this.hasComputedKeys = true;
    this.byExpression.set(key, column);
    this.keys.push({ column, expression });
  }

  grouping(): Grouping {
    return { keys: this.keys, sets: undefined, setColumn: undefined, withTotals: false };
  }

  /** Rewrites an expression over rows into one over groups, or fails if it reads a column that is not a key. */
  over(expression: Expression): Expression {
    if (expression.kind === "constant" || expression.kind === "parameter") return expression;
    const key = this.hasComputedKeys ? this.byExpression.get(expressionKey(expression)) : undefined;
    if (key) return reference(key, expression.span);
    if (expression.kind === "column") {
      this.check(expression, expression.span);
      return expression;
    }
    if (expression.kind === "lambda") return expression;
    const args = expression.args.map((arg) => this.over(arg));
    return args.every((arg, i) => arg === expression.args[i]) ? expression : { ...expression, args };
  }

  private check({ id, name }: Column, span: Span | undefined): void {
    const { derived, outerColumns } = this.scope;
    if (this.passedColumns.has(id) || outerColumns.has(id) || this.checked.has(id)) return;
    const node = derived.get(id);
    if (node?.kind === "aggregate") return;
    if (node?.kind === "pinned" && !this.scope.readBeforeGrouping.has(id)) {
      derived.set(id, { ...node, expression: this.over(node.expression) });
      this.checked.add(id);
      return;
    }
    if (node?.kind !== "subquery") {
      fail("NOT_AN_AGGREGATE", `Column ${name} is neither in GROUP BY nor inside an aggregate function`, {
        span,
        hint: `add it to GROUP BY, or write any(${name})`,
      });
    }
    for (const column of node.correlated) this.check(column, node.span);
    if (node.test.kind === "any") {
      for (const column of node.query.columns) this.checked.add(column.id);
      derived.set(id, { ...node, test: { ...node.test, condition: this.over(node.test.condition) } });
    }
    this.checked.add(id);
  }
}

/** What plans call a key that is not a bare column. */
function keyName(key: Expression, item: SelectItem): string {
  if (key.kind === "column") return key.name;
  return "kind" in item ? (item.alias?.text ?? columnName(item)) : item.name;
}

export function resolveGroupBy({ items }: ast.GroupBy, selectList: readonly SelectItem[], scope: Scope): Groups {
  const groups = new Groups(scope);
  const place = placeIn(scope, "GROUP BY");
  for (const item of items) {
    if (item.kind === "rollup" || item.kind === "cube" || item.kind === "groupingSets") {
      fail("NOT_IMPLEMENTED", "ROLLUP, CUBE and GROUPING SETS are not supported", { span: item.span });
    }
    const selected = itemAt(item, selectList, place);
    const isRow = item.kind === "call" && item.name === "tuple" && item.syntax === "operator" && !item.alias;
    const keys = selected ? [resolveItem(selected, place)] : resolveList(isRow ? item.args : [item], place);
    for (const key of keys) groups.addKey(key, keyName(key, selected ?? item));
  }
  return groups;
}

/** GROUP BY ALL groups by the largest parts of the select list that hold no aggregate. */
export function groupByAll(outputs: readonly Output[], scope: Scope): Groups {
  const groups = new Groups(scope);
  const isAggregate = (node: Expression): boolean =>
    node.kind === "column" && scope.derived.get(node.id)?.kind === "aggregate";
  const visit = (expression: Expression, name: string): void => {
    if (!someNode(expression, ({ kind }) => kind === "column")) return;
    if (!someNode(expression, isAggregate)) groups.addKey(expression, name);
    else if (expression.kind === "call") for (const arg of expression.args) visit(arg, `part of ${name}`);
  };
  for (const { expression, name } of outputs) visit(expression, name);
  return groups;
}
