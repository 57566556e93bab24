/** Computes an aggregate in two steps: over parts of a group, and then over the results of those parts. */
import { call, coerce, constant, reference } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import { isNumber, nullable, scaleOf, types } from "../types/data-type.js";
import { powerOfTen } from "../types/layout.js";
import { integerValue } from "../types/value.js";
import { aggregateCall } from "./aggregates.js";
import type { IdAllocator } from "./columns.js";
import type { AggregateCall } from "./plan.js";

/** A sum of decimals with more digits than this might overflow once it is multiplied by its unit. */
const MOST_DIGITS = 22;

/** `finals` read the columns of `partials`, and `result` those of `finals`. */
export type SplitCall = Readonly<{
  partials: readonly AggregateCall[];
  finals: readonly AggregateCall[];
  result: Expression;
}>;

export function isSplittable({ name, args, distinct, orderBy, conventions }: AggregateCall): boolean {
  if (orderBy?.length) return false;
  // Under ClickHouse's rules a part without rows gives 0, which would count as a value.
  if (name !== "count" && conventions.semantics !== "standard") return false;
  if (name === "min" || name === "max" || name === "any") return true;
  if (distinct || name === "count") return !distinct;
  if (name !== "sum" && name !== "avg") return false;
  const { type } = args[0];
  return isNumber(type) && (name === "sum" || type.kind !== "Decimal" || type.precision + type.scale <= MOST_DIGITS);
}

/** Decimals are divided as whole numbers of their smallest unit, so that the result is rounded only once. */
function mean(sum: Expression, count: Expression, { conventions, span }: AggregateCall): Expression {
  const scale = scaleOf(sum.type);
  const inUnits = (value: Expression): Expression =>
    coerce(
      call("multiply", [value, constant(types.UInt64, powerOfTen(scale))], conventions, span),
      types.Int128,
      conventions,
    );
  return call("divide", scale > 0 ? [sum, count].map(inUnits) : [sum, count], conventions, span);
}

function splitCount(count: AggregateCall, isFilled: boolean, ids: IdAllocator): SplitCall {
  const { column, args, span } = count;
  const conventions = { ...count.conventions, semantics: "standard" } as const;
  const partial = { ...count, column: ids.column(column.name, column.type) };
  const orElse = (value: Expression, otherwise: number): Expression =>
    call("coalesce", [value, constant(column.type, integerValue(column.type, otherwise))], conventions, span);
  const counted = isFilled
    ? orElse(reference({ ...partial.column, type: nullable(column.type) }, span), args.length === 0 ? 1 : 0)
    : reference(partial.column, span);
  const final = { ...aggregateCall("sum", [counted], column.name, conventions, ids), span };
  const total = coerce(reference(final.column, span), column.type, conventions);
  return { partials: [partial], finals: [final], result: orElse(total, 0) };
}

/** With `isFilled`, an outer join between the steps adds rows of NULLs, each of which stands for one such row. */
export function splitCall(whole: AggregateCall, isFilled: boolean, ids: IdAllocator): SplitCall {
  const { name, args, filter, column, conventions, span } = whole;
  if (name === "count") return splitCount(whole, isFilled, ids);
  if (name === "avg") {
    const [sum, count] = ["sum", "count"].map((part) =>
      splitCall({ ...aggregateCall(part, args, column.name, conventions, ids), filter, span }, isFilled, ids),
    );
    return {
      partials: [...sum.partials, ...count.partials],
      finals: [...sum.finals, ...count.finals],
      result: mean(sum.result, count.result, whole),
    };
  }
  const partial = { ...whole, column: ids.column(column.name, column.type) };
  const final = { ...aggregateCall(name, [reference(partial.column, span)], column.name, conventions, ids), span };
  return {
    partials: [partial],
    finals: [final],
    result: coerce(reference(final.column, span), column.type, conventions),
  };
}
