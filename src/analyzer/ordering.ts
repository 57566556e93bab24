/** ORDER BY, LIMIT and LIMIT BY. */

import { fail } from "../common/errors.js";
import { constant } from "../expressions/build.js";
import { type Expression, expressionKey, sameExpression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { isKeyword } from "../sql/build.js";
import { scaleOf, types } from "../types/data-type.js";
import { powerOfTen } from "../types/layout.js";
import type { Output } from "./asterisks.js";
import { applyFunction } from "./calls.js";
import { knownValue, resolveExpression, resolveList, suggestType } from "./expressions.js";
import { resolveFill } from "./fill.js";
import { NameIndex } from "./namespace.js";
import { itemAt } from "./projection.js";
import type { Ordering, RowLimit } from "./query-tree.js";
import { type Place, placeIn, type Scope } from "./scope.js";

export const orderingKey = ({ expression, descending, nullsFirst }: Ordering): string =>
  `${expressionKey(expression)} ${descending} ${nullsFirst}`;

function ordering(key: Expression, item: ast.OrderItem, scope: Scope): Ordering {
  const { descending, nulls, collation, span } = item;
  const isBinary = collation === undefined || ["c", "posix", "binary"].includes(collation.toLowerCase());
  const expression = isBinary
    ? key
    : applyFunction("collationKey", [key, constant(types.String, collation)], scope, span);
  const nullsFirst = nulls === "first";
  return item.fill
    ? { expression, descending, nullsFirst, fill: resolveFill(item, key, scope) }
    : { expression, descending, nullsFirst };
}

/** ClickHouse sorts NaN next to NULL in either direction. Where that is not as the largest, the opposite does it. */
function withNaNBesideNull(key: Ordering, scope: Scope): Ordering {
  const { expression, descending, nullsFirst, fill } = key;
  if (scope.isStandard || expression.type.kind !== "Float" || descending === nullsFirst || fill) return key;
  return {
    expression: applyFunction("negate", [expression], scope, expression.span),
    descending: !descending,
    nullsFirst,
  };
}

/** The ORDER BY of a window or of an aggregate, where a number is only a number. */
export function resolveOrderings(items: readonly ast.OrderItem[], place: Place): Ordering[] {
  return items.flatMap((item) => {
    if (item.fill) fail("INVALID_WITH_FILL_EXPRESSION", "Only the ORDER BY of a query can have WITH FILL", item);
    return resolveList([item.expression], place).map((key) => ordering(key, item, place.scope));
  });
}

/** Resolves the clauses that may name a column of the result, by its name or its position. */
export class ResultKeys {
  private readonly byName = new NameIndex<Output>();

  constructor(
    private readonly outputs: readonly Output[],
    private readonly place: Place,
    /** For a key that is not simply a column of the result. */
    private readonly resolveOther: (syntax: ast.Expression, clause: string) => readonly Expression[],
  ) {
    for (const output of outputs) this.byName.add(output.name, output);
  }

  private named(syntax: ast.Expression): Output | undefined {
    if (syntax.kind !== "identifier" || syntax.parts.length > 1 || !this.place.scope.isStandard) return undefined;
    const [first, ...others] = this.byName.lookUp(syntax.parts[0]);
    if (others.some(({ expression }) => !sameExpression(expression, first.expression))) {
      fail("AMBIGUOUS_IDENTIFIER", `More than one column of the result is called ${first.name}`, { span: syntax.span });
    }
    return first;
  }

  resolve(syntax: ast.Expression, clause: string): readonly Expression[] {
    const output = itemAt(syntax, this.outputs, { ...this.place, clause }) ?? this.named(syntax);
    return output ? [output.expression] : this.resolveOther(syntax, clause);
  }

  /** The columns of the result, if `keys` are the one word ALL. */
  all(keys: readonly ast.Expression[]): Expression[] | undefined {
    if (keys.length > 1 || !isKeyword(keys[0], "ALL")) return undefined;
    return this.outputs.map(({ expression }) => expression);
  }

  orderBy(items: readonly ast.OrderItem[]): Ordering[] {
    const { scope } = this.place;
    const all = items.length === 1 && scope.settings.enable_order_by_all ? this.all([items[0].expression]) : undefined;
    return items.flatMap((item) =>
      (all ?? this.resolve(item.expression, "ORDER BY")).map((key) =>
        withNaNBesideNull(ordering(key, item, scope), scope),
      ),
    );
  }
}

/** NULL, under standard semantics, is as if the clause were absent. What is not a number gives NaN. */
function amountOf(syntax: ast.Expression | undefined, clause: string, scope: Scope): number | undefined {
  if (!syntax) return undefined;
  const { span } = syntax;
  suggestType([syntax], scope, () => types.Int64);
  const known = knownValue(resolveExpression(syntax, placeIn(scope, clause)), scope, span);
  if (!known) fail("INVALID_LIMIT_EXPRESSION", `${clause} must be a constant`, { span });
  const { type, value } = known;
  if (value === null && scope.isStandard) return undefined;
  // Drivers often send numbers as text.
  const isDigits = syntax.kind === "parameter" && typeof value === "string" && /^\d+$/.test(value);
  const isNumeric = value !== null && (type.kind === "Int" || type.kind === "Float" || type.kind === "Decimal");
  return isNumeric || isDigits ? Number(value) / Number(powerOfTen(scaleOf(type))) : Number.NaN;
}

/** A number of rows. With `mayBeRelative`, it may also be a share of them, or count from their end. */
export function rowCount(
  syntax: ast.Expression | undefined,
  clause: string,
  scope: Scope,
  mayBeRelative = false,
): number | undefined {
  const count = amountOf(syntax, clause, scope);
  if (count === undefined) return undefined;
  const isValid = Number.isInteger(count) ? count >= 0 || mayBeRelative : mayBeRelative && count > 0 && count < 1;
  if (!isValid) {
    const wanted = mayBeRelative ? ", or a share between 0 and 1" : " that is not negative";
    fail("INVALID_LIMIT_EXPRESSION", `${clause} must be a whole number${wanted}`, { span: syntax?.span });
  }
  return Math.max(Number.MIN_SAFE_INTEGER, Math.min(count, Number.MAX_SAFE_INTEGER));
}

function shareOfRows(percent: ast.Expression | undefined, scope: Scope): number | undefined {
  const amount = amountOf(percent, "LIMIT", scope) ?? 100;
  if (amount >= 0 && amount <= 100) return amount === 100 ? undefined : amount / 100;
  return fail("INVALID_LIMIT_EXPRESSION", "PERCENT takes a number from 0 to 100", { span: percent?.span });
}

export function resolveLimit({ limit, orderBy, span }: ast.Query, scope: Scope): RowLimit | undefined {
  if (!limit) return undefined;
  if (limit.withTies && !orderBy) fail("INVALID_LIMIT_EXPRESSION", "WITH TIES needs an ORDER BY", { span });
  const count = limit.percent
    ? shareOfRows(limit.count, scope)
    : rowCount(limit.count, "LIMIT", scope, !scope.isStandard);
  const offset = rowCount(limit.offset, "OFFSET", scope, !scope.isStandard) ?? 0;
  if (limit.withTies && Math.min(count ?? 0, offset) < 0) {
    fail("NOT_IMPLEMENTED", "WITH TIES cannot count from the end of the rows", { span });
  }
  return count === undefined && offset === 0 ? undefined : { count, offset, withTies: Boolean(limit.withTies) };
}
