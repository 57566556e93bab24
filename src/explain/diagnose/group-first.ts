/**
 * The rewrite for a costly function in GROUP BY: group by its arguments first, and call it once for each group.
 *
 *     SELECT f(k) AS name, count() FROM t GROUP BY name
 *     SELECT f(k) AS name, sum(part_1) FROM (SELECT k, count() AS part_1 FROM t GROUP BY k) GROUP BY name
 */
import type { Span } from "../../common/errors.js";
import { aggregateFunctions } from "../../functions/aggregate/index.js";
import type * as ast from "../../sql/ast.js";
import { someSyntax } from "../../sql/rewrite.js";
import { type Edit, edited, keepingNames, nodesIn, selectAround, textAt } from "./edits.js";
import { type Case, contains } from "./finding.js";

const MERGES = new Map(Object.entries({ count: "sum", sum: "sum", min: "min", max: "max", any: "any" }));

const aggregateName = (call: ast.Call): string | undefined =>
  call.over ? undefined : aggregateFunctions.find(call.name)?.name;

class Rewrite {
  readonly edits: Edit[] = [];
  /** The inner query's columns: the text of each, and its name. */
  readonly keys = new Map<string, string>();
  readonly partials = new Map<string, string>();

  constructor(private readonly sql: string) {}

  key(column: ast.Expression): void {
    const text = textAt(this.sql, column.span);
    const isBare = column.kind === "identifier" && column.parts.length === 1;
    const name = this.keys.get(text) ?? (isBare ? text : `key_${this.keys.size + 1}`);
    this.keys.set(text, name);
    if (!isBare) this.edits.push({ span: column.span, text: name });
  }

  /** False if the call cannot be computed in two steps. */
  aggregate(call: ast.Call): boolean {
    const name = aggregateName(call) ?? "";
    const text = textAt(this.sql, call.span);
    const merge = MERGES.get(name.replace(/If$/, ""));
    if (call.distinct || call.orderBy || (!merge && name !== "avg")) return false;
    const under = (other: string): string => this.partial(other + text.slice(call.name.length));
    this.edits.push({
      span: call.span,
      text: merge ? `${merge}(${this.partial(text)})` : `(sum(${under("sum")}) / sum(${under("count")}))`,
    });
    return true;
  }

  private partial(text: string): string {
    const name = this.partials.get(text) ?? `part_${this.partials.size + 1}`;
    this.partials.set(text, name);
    return name;
  }
}

export function groupFirst(subject: Case, call: Span): string | undefined {
  const { sql } = subject.description;
  const select = selectAround(subject, call);
  if (!select?.from || !select.groupBy || select.windows) return undefined;
  const { columns, from, where, prewhere, groupBy, having, qualify, orderBy } = select;
  const outer = [columns, groupBy, having, qualify, orderBy, select.limitBy];
  if (someSyntax(outer, ({ kind }) => kind === "subquery" || kind === "lambda" || kind === "columns")) return undefined;
  const aliases = columns.flatMap(({ alias }) => alias?.text ?? []);
  const isAlias = (node: ast.Identifier): boolean => node.parts.length === 1 && aliases.includes(node.parts[0].text);
  const aggregates = nodesIn(outer, "call").filter(aggregateName);
  const isAggregated = (span: Span): boolean => aggregates.some((aggregate) => contains(aggregate.span, span));
  const rowsEnd = Math.max(...[from, prewhere, where].map((clause) => clause?.span.end ?? 0));
  // A closing bracket or an alias may follow the last clause's own span.
  const groupAt = rowsEnd + sql.slice(rowsEnd).search(/\bGROUP\s+BY\b/i);
  const fromAt = sql.slice(0, from.span.start).search(/\bFROM\s*\(*\s*$/i);
  const rows = { start: fromAt, end: groupAt };
  const isMisplaced = fromAt < 0 || groupAt < rowsEnd || contains(rows, call) || isAggregated(call);
  if (isMisplaced || nodesIn([prewhere, where, aggregates], "identifier").some(isAlias)) return undefined;

  const rewrite = new Rewrite(sql);
  for (const column of nodesIn(outer, "identifier"))
    if (!isAlias(column) && !isAggregated(column.span)) rewrite.key(column);
  if (rewrite.keys.size === 0 || !aggregates.every((aggregate) => rewrite.aggregate(aggregate))) return undefined;
  const items = [...rewrite.keys, ...rewrite.partials].map(([text, name]) =>
    text === name ? text : `${text} AS ${name}`,
  );
  const inner = `SELECT ${items.join(", ")} ${textAt(sql, rows)}GROUP BY ${[...rewrite.keys.keys()].join(", ")}`;
  return edited(sql, [...keepingNames(select, rewrite.edits), { span: rows, text: `FROM (${inner}) ` }]);
}
