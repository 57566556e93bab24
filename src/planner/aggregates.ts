/** What the rules that rewrite aggregations share. */
import { expressionKey } from "../expressions/expression.js";
import { valueKey } from "../types/value.js";
import { outputColumns, passThrough } from "./columns.js";
import type { AggregateCall, AggregateStep, Plan } from "./plan.js";
import type { Definitions } from "./substitute.js";

/** Text that is equal for calls that compute the same thing. */
export function callKey({ name, parameters, args, distinct, filter, conventions }: AggregateCall): string {
  const rows = `${distinct} ${filter ? expressionKey(filter) : ""}`;
  return `${name}${valueKey(parameters)}(${args.map(expressionKey).join()}) ${rows} ${conventions.semantics}`;
}

/** The columns of `original`, from a step that lacks those in `derived`. */
export function restoreColumns(original: AggregateStep, reduced: Plan, derived: Definitions): Plan {
  const items = outputColumns(original).map((column) => {
    const expression = derived.get(column.id);
    return expression ? { column, expression } : passThrough(column);
  });
  return { kind: "project", inputs: [reduced], items, span: original.span };
}
