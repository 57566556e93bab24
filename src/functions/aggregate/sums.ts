import { floatSum, integerSum } from "../../kernels/grouping/sums.js";
import type { Integer } from "../../kernels/integer.js";
import type { F64 } from "../../kernels/numbers.js";
import { type DataType, intType, MAX_DECIMAL_PRECISION, scaleOf, typeName, types } from "../../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../../types/layout.js";
import type { AggregateSite } from "../aggregate-call.js";
import { defineAggregate } from "./definition.js";
import { isStandard, nullIfEmpty, refuseArgument } from "./results.js";

const count = defineAggregate({
  name: "count",
  summary: "The number of rows, or of those in which no argument is NULL.",
  examples: [{ sql: "SELECT count(), count(nullIf(number, 2)) FROM numbers(5)", result: "5\t4" }],
  arity: [0, Infinity],
  bind: () => ({ type: types.UInt64, accumulators: [], finish: (_, rows) => rows }),
});

function sumType(site: AggregateSite): DataType {
  const { type } = site.args[0];
  switch (type.kind) {
    case "Bool":
      return types.UInt64;
    case "Int":
      if (type.bits === 64 && isStandard(site)) return types.Int128;
      return type.bits > 64 ? type : intType(64, type.signed);
    case "Decimal":
      return types.Decimal(MAX_DECIMAL_PRECISION, type.scale);
    case "Float":
      return types.Float64;
    case "Nothing":
    case "Interval":
      return type;
    default:
      return refuseArgument(site, 0, "a number");
  }
}

const sum = defineAggregate({
  name: "sum",
  summary: "The sum of the values, in a type that is wider than theirs.",
  examples: [{ sql: "SELECT sum(number) FROM numbers(5)", result: "10" }],
  arity: 1,
  bind(site) {
    const total = sumType(site);
    const type = nullIfEmpty(site, total);
    if (total.kind === "Float") return { type, accumulators: [floatSum], finish: (_, __, [value]) => value };
    const { range, width, signed } = layoutOf(total) as IntegerLayout;
    const isDecimal = total.kind === "Decimal";
    return {
      type,
      accumulators: [integerSum],
      finish(scope, _, fields) {
        const exact = fields[0] as Integer;
        if (!isStandard(site) && !isDecimal) return exact.wrap(8 * width, signed);
        const code = isDecimal ? "DECIMAL_OVERFLOW" : "VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE";
        scope.failIf(exact.isWithin(range).not(), code, `The sum overflows ${typeName({ ...total, nullable: false })}`);
        return exact.assume(range);
      },
    };
  },
});

const avg = defineAggregate({
  name: "avg",
  aliases: ["mean"],
  summary: "The arithmetic mean, as a Float64. Integers and decimals are summed exactly first.",
  examples: [{ sql: "SELECT avg(number) FROM numbers(4)", result: "1.5" }],
  arity: 1,
  bind(site) {
    const total = sumType(site);
    if (total.kind === "Interval") refuseArgument(site, 0, "a number");
    const isFloat = total.kind === "Float";
    const unit = 10 ** scaleOf(total);
    return {
      type: nullIfEmpty(site, types.Float64),
      accumulators: [isFloat ? floatSum : integerSum],
      finish: (_, rows, [value]) =>
        (isFloat ? (value as F64) : (value as Integer).toF64()).div(unit === 1 ? rows.toF64() : rows.toF64().mul(unit)),
    };
  },
});

export const sumFunctions = [count, sum, avg];
