/** What the rules that rewrite aggregations share. */
import type { Conventions } from "../common/settings.js";
import { argumentOf } from "../expressions/binding.js";
import { coerce, constant } from "../expressions/build.js";
import { type Column, type Expression, expressionKey } from "../expressions/expression.js";
import { resolveAggregate } from "../functions/aggregate/index.js";
import { types } from "../types/data-type.js";
import { valueKey } from "../types/value.js";
import { type IdAllocator, outputColumns, passThrough } from "./columns.js";
import type { AggregateCall, AggregateStep, Computed, Plan } from "./plan.js";
import type { Definitions } from "./substitute.js";

/** Text that is equal for calls that compute the same thing. */
export function callKey({ name, parameters, args, distinct, filter, orderBy, conventions }: AggregateCall): string {
  const order = orderBy?.map((key) => `${expressionKey(key.expression)} ${key.descending} ${key.nullsFirst}`) ?? "";
  const rows = `${distinct} ${filter ? expressionKey(filter) : ""} ${order}`;
  return `${name}${valueKey(parameters)}(${args.map(expressionKey).join()}) ${rows} ${conventions.semantics}`;
}

export function aggregateCall(
  name: string,
  args: readonly Expression[],
  label: string,
  conventions: Conventions,
  ids: IdAllocator,
): AggregateCall {
  const { type, argumentTypes = [] } = resolveAggregate({
    name,
    parameters: [],
    args: args.map(argumentOf),
    conventions,
  });
  const converted = args.map((arg, i) => (argumentTypes[i] ? coerce(arg, argumentTypes[i], conventions) : arg));
  return { name, parameters: [], args: converted, distinct: false, conventions, column: ids.column(label, type) };
}

/** The columns of `original`, from a step that lacks those in `derived`. */
export function restoreColumns(original: AggregateStep, reduced: Plan, derived: Definitions): Plan {
  const items = outputColumns(original).map((column) => {
    const expression = derived.get(column.id);
    return expression ? { column, expression } : passThrough(column);
  });
  return { kind: "project", inputs: [reduced], items, span: original.span };
}

/** Keys that group by these columns. Without any there is a constant one, or an empty input would give a row. */
export function groupKeysOf(columns: readonly Column[], ids: IdAllocator): Computed[] {
  if (columns.length > 0) return columns.map(passThrough);
  return [{ column: ids.column("1", types.UInt8), expression: constant(types.UInt8, 1) }];
}
