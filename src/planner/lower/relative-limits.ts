/** A LIMIT or OFFSET that is a share of the rows, or counts from their end. The rows are numbered and counted first. */
import type { RowLimit } from "../../analyzer/query-tree.js";
import { STANDARD } from "../../common/settings.js";
import { allOf, call, constant, reference } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { types } from "../../types/data-type.js";
import { type IdAllocator, outputColumns, passThrough } from "../columns.js";
import type { Plan, SortKey } from "../plan.js";
import { numbered, projected } from "../steps.js";

/** A share is taken as a decimal, so that 0.7 of 10 rows is not rounded up to 8. */
const SHARE_DIGITS = 15;

const isPlain = (rows: number): boolean => Number.isInteger(rows) && rows >= 0;

export const isRelative = ({ count = 0, offset }: RowLimit): boolean => !isPlain(count) || !isPlain(offset);

const of = (name: string, ...args: Expression[]): Expression => call(name, args, STANDARD);

export function lowerRelativeLimit(input: Plan, limit: RowLimit, keys: readonly SortKey[], ids: IdAllocator): Plan {
  const [numbers, ranks] = (["row_number", "rank"] as const).map((name) =>
    numbered(input, name, [], keys, { ids, conventions: STANDARD }),
  );
  const [numbering] = numbers.calls;
  const frame = { ...numbering.frame, end: { kind: "unboundedFollowing" } } as const;
  const counting = { ...numbering, name: "count", frame, column: ids.column("count()", types.UInt64) };
  const calls = [numbering, ranks.calls[0], counting];
  const [position, rank, total] = calls.map(({ column }) => reference(column));
  const rows = (amount: number): Expression => {
    if (Number.isInteger(amount)) return constant(types.Int64, BigInt(amount));
    const share = BigInt(Math.round(amount * 10 ** SHARE_DIGITS));
    return of("ceil", of("multiply", total, constant(types.Decimal(SHARE_DIGITS + 1, SHARE_DIGITS), share)));
  };

  const { count, offset, withTies } = limit;
  const skipped = rows(Math.max(offset, 0));
  const last = of("plus", total, rows(Math.min(offset, 0)));
  const tests = [of("greater", position, skipped), of("lessOrEquals", position, last)];
  if (count !== undefined && count < 0) tests.push(of("greater", position, of("plus", last, rows(count))));
  else if (count !== undefined) {
    tests.push(of("lessOrEquals", withTies && count > 0 ? rank : position, of("plus", skipped, rows(count))));
  }
  const kept: Plan = { kind: "filter", inputs: [{ ...numbers, calls }], condition: allOf(tests, STANDARD) };
  const order = [{ expression: position, descending: false, nullsFirst: false }];
  return projected({ kind: "sort", inputs: [kept], keys: order }, outputColumns(input).map(passThrough));
}
