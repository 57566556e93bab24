/** SAMPLE and TABLESAMPLE, as a condition on rows. */
import type { Table } from "../catalog/table.js";
import { fail } from "../common/errors.js";
import { constant } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { rangeOf } from "../types/common-type.js";
import { typeName, types } from "../types/data-type.js";
import { integerValue } from "../types/value.js";
import { applyFunction } from "./calls.js";
import { combine } from "./rows.js";
import type { Scope } from "./scope.js";

/** Exact, so that samples at neighbouring offsets share no row and miss none. */
type Ratio = Readonly<{ over: bigint; under: bigint }>;

function ratioOf(syntax: ast.Expression): Ratio {
  if (syntax.kind === "call" && syntax.name === "divide") {
    const [a, b] = syntax.args.map(ratioOf);
    if (b.over > 0n) return { over: a.over * b.under, under: a.under * b.over };
  }
  const written = syntax.kind === "number" ? /^(\d*)\.?(\d*)(?:e([-+]?\d{1,3}))?$/i.exec(syntax.text) : null;
  if (!written)
    fail("BAD_ARGUMENTS", "SAMPLE takes a number or a fraction that is not negative", { span: syntax.span });
  const [, whole, fraction, exponent = 0] = written;
  const shift = BigInt(Number(exponent) - fraction.length);
  const digits = BigInt(whole + fraction);
  return shift < 0n ? { over: digits, under: 10n ** -shift } : { over: digits * 10n ** shift, under: 1n };
}

type Sample = NonNullable<ast.TableModifiers["sample"]>;

/** The share of the rows that a sample takes. Above 1, it was written as about the number of rows that is wanted. */
function shareOf({ ratio }: Sample, table: Table | undefined, scope: Scope): Ratio {
  const { over, under } = ratioOf(ratio);
  if (over <= under) return { over: over === 0n && !scope.isStandard ? under : over, under };
  const rows = table?.statistics().rows ?? Infinity;
  if (rows === Infinity) fail("BAD_ARGUMENTS", "A sample of this table must be given as a share of it", ratio);
  scope.analysis.reusable = false;
  return { over, under: under * BigInt(Math.max(1, Math.round(rows))) };
}

/** `_sample_factor`: how many of the table's rows each row of the sample stands for. */
export function sampleFactor(sample: Sample | undefined, table: Table, scope: Scope): number {
  const { over, under } = sample ? shareOf(sample, table, scope) : { over: 1n, under: 1n };
  return Math.max(1, Number(under) / Number(over));
}

/** The rows whose `key` lies in the sample's share of its range. Without a key, each row has that chance. */
export function sampleCondition(
  sample: Sample,
  key: Expression | undefined,
  table: Table | undefined,
  scope: Scope,
): Expression {
  const { span } = sample.ratio;
  const value = key ?? applyFunction("rand", [], scope, span);
  const { type } = value;
  if (type.kind !== "Int" || type.signed) {
    fail("ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER", `A sample key must be an unsigned integer, not ${typeName(type)}`, {
      span,
    });
  }
  const { over, under } = shareOf(sample, table, scope);
  const offset = sample.offset ? ratioOf(sample.offset) : { over: 0n, under: 1n };
  if (offset.over > offset.under)
    fail("ARGUMENT_OUT_OF_BOUND", "The OFFSET of SAMPLE is a share from 0 to 1", { span });
  const size = rangeOf(type).max + 1n;
  const roundedUp = (a: bigint, b: bigint): bigint => (size * a + b - 1n) / b;
  const lower = roundedUp(offset.over, offset.under);
  const upper = roundedUp(offset.over * under + over * offset.under, offset.under * under);
  const bound = (name: string, limit: bigint): Expression =>
    applyFunction(name, [value, constant(types.UInt128, integerValue(types.UInt128, limit))], scope, span);
  const bounds = [lower > 0n ? bound("greaterOrEquals", lower) : [], upper < size ? bound("less", upper) : []];
  return combine("and", bounds.flat(), scope, span);
}
