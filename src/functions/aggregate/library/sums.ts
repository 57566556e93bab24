import type { Fold } from "../../../kernels/grouping/accumulator.js";
import { realValue } from "../../../kernels/grouping/moments.js";
import { floatSum, integerSum } from "../../../kernels/grouping/sums.js";
import { Integer } from "../../../kernels/integer.js";
import type { F64 } from "../../../kernels/numbers.js";
import { tupleVector } from "../../../kernels/runs.js";
import { isTemporal } from "../../../types/common-type.js";
import {
  bare,
  type DataType,
  intType,
  isTime,
  MAX_DECIMAL_PRECISION,
  scaleOf,
  typeName,
  types,
} from "../../../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../../../types/layout.js";
import { expectArgument, expectNumbers, isInteger, isStandard, nullIfEmpty, refuseArgument } from "../arguments.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";
import { resultsOfParts } from "../wiring.js";

function sumType(site: BindSite): DataType {
  const type = bare(site.args[0].type);
  switch (type.kind) {
    case "Bool":
      return types.UInt64;
    case "Enum":
      return types.Int64;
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

function sumAs(site: BindSite, total: DataType, wraps: boolean): AggregateBinding {
  const type = nullIfEmpty(site, total);
  if (total.kind === "Float") return { type, accumulators: [floatSum], finish: (_, __, [value]) => value };
  const { range, width, signed } = layoutOf(total) as IntegerLayout;
  const isDecimal = total.kind === "Decimal";
  return {
    type,
    accumulators: [integerSum(site.args[0].type, wraps && !isDecimal ? "wrapping" : "checked")],
    finish(scope, _, fields) {
      const exact = fields[0] as Integer;
      if (wraps && !isDecimal) return exact.wrap(8 * width, signed);
      const code = isDecimal ? "DECIMAL_OVERFLOW" : "VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE";
      scope.failIf(exact.isWithin(range).not(), code, `The sum overflows ${typeName(total)}`);
      return exact.assume(range);
    },
  };
}

function average(site: BindSite): AggregateBinding {
  const given = site.args[0].type;
  if (isTemporal(given) || isTime(given)) {
    return {
      type: nullIfEmpty(site, given),
      accumulators: [integerSum(given, "checked")],
      finish: (_, rows, [sum]) => (sum as Integer).mul(2).add(rows).divide(rows.mul(2)).quotient,
    };
  }
  const total = sumType(site);
  if (total.kind === "Interval") refuseArgument(site, 0, "a number");
  const isFloat = total.kind === "Float";
  const unit = 10 ** scaleOf(total);
  return {
    type: nullIfEmpty(site, types.Float64),
    accumulators: [isFloat ? floatSum : integerSum(given, "checked")],
    finish: (_, rows, [value]) =>
      (isFloat ? (value as F64) : (value as Integer).toF64()).div(unit === 1 ? rows.toF64() : rows.toF64().mul(unit)),
  };
}

/** Floats that are made of a row's numbers by `lift`, and combined one by one. */
export function floatFold(
  key: string,
  argumentTypes: readonly DataType[],
  width: number,
  lift: (...args: F64[]) => F64[],
  combine?: (earlier: readonly F64[], later: readonly F64[]) => F64[],
): Fold {
  return {
    key,
    fields: Array.from({ length: width }, () => ({ type: types.Float64 })),
    zeroIsNeutral: !combine,
    lift: (args) => lift(...args.map((arg, i) => realValue(arg, argumentTypes[i]))),
    combine({ fields: earlier }, { fields: later }) {
      return combine?.(earlier as F64[], later as F64[]) ?? earlier.map((sum, i) => (sum as F64).add(later[i] as F64));
    },
  };
}

/** Knuth's two-sum keeps what each addition rounds away. */
function compensatedSum(site: BindSite): AggregateBinding {
  if (site.args[0].type.kind !== "Float") return site.bind("sum");
  const accumulator = floatFold(
    "two-sum",
    expectNumbers(site),
    2,
    (x) => [x, x.fn.f64(0)],
    ([a, lostA], [b, lostB]) => {
      const sum = a.add(b);
      const shareOfB = sum.sub(a);
      return [sum, lostA.add(lostB).add(a.sub(sum.sub(shareOfB)).add(b.sub(shareOfB)))];
    },
  );
  return {
    type: nullIfEmpty(site, types.Float64),
    accumulators: [accumulator],
    finish: (_, __, [sum, lost]) => (lost as F64).isNaN().select(sum as F64, (sum as F64).add(lost as F64)),
  };
}

function bitwise(operation: "and" | "or" | "xor", takesTruths: boolean): AggregateFunction["bind"] {
  return (site) => {
    expectArgument(site, 0, takesTruths ? "a condition" : "an integer", isInteger);
    const type = takesTruths ? types.Bool : bare(site.args[0].type);
    const { range, width, signed } = layoutOf(type) as IntegerLayout;
    const accumulator: Fold = {
      key: `bits ${operation} ${takesTruths}`,
      fields: [{ type }],
      zeroIsNeutral: operation !== "and",
      lift: ([value]) => [takesTruths ? Integer.ofFlag((value as Integer).isTrue()) : value],
      combine(...both) {
        const [earlier, later] = both.map(({ fields }) => (fields[0] as Integer).extend(width === 16 ? 2 : 1));
        return [
          Integer.of(
            earlier.map((limb, i) => limb[operation](later[i])),
            range,
          ),
        ];
      },
    };
    const allOnes = signed ? -1n : range.max;
    return {
      type: nullIfEmpty(site, type),
      accumulators: [accumulator],
      finish: ({ fn }, rows, [bits]) =>
        operation === "and" ? Integer.select(rows.eq(0), Integer.constant(fn, allOnes), bits as Integer) : bits,
    };
  };
}

export const sumFunctions = (): AggregateFunction[] => [
  aggregate(
    "count",
    "The number of rows, or of those in which no argument is NULL.",
    ["count(), count(nullIf(number, 2))", "10\t9"],
    {
      arity: [0, Infinity],
      bind: () => ({ type: types.UInt64, accumulators: [], finish: (_, rows) => rows }),
    },
  ),
  aggregate("sum", "The sum of the values, in a type that is wider than theirs.", ["@(number)", "45"], {
    arity: 1,
    bind: (site) => sumAs(site, sumType(site), !isStandard(site)),
  }),
  aggregate(
    "avg mean",
    "The arithmetic mean: a Float64, or a date or time. Integers and decimals are summed exactly first.",
    ["@(number)", "4.5"],
    { arity: 1, bind: average },
  ),
  aggregate("sumWithOverflow", "The sum in the type of the values, wrapping around.", ["@(toUInt8(100))", "232"], {
    arity: 1,
    bind: (site) => sumAs(site, sumType(site).kind === "Decimal" ? sumType(site) : bare(site.args[0].type), true),
  }),
  aggregate(
    "sumKahan fsum kahan_sum",
    "The sum of floats, corrected for the rounding of each addition.",
    ["@(toFloat64(0.1))", "1"],
    { arity: 1, bind: compensatedSum },
  ),
  aggregate("sumCount", "The sum and the number of the values.", ["@(number)", "(45,10)"], {
    arity: 1,
    bind(site) {
      const sum = { ...site.bind("sum"), type: sumType(site) };
      const type = types.Tuple([sum.type, types.UInt64]);
      return {
        type,
        accumulators: sum.accumulators,
        complete: (parts, region) =>
          tupleVector(type, [resultsOfParts(sum, parts, region), parts.counts], parts.rows, region),
      };
    },
  }),
  aggregate(
    "avgWeighted weighted_avg wavg",
    "The mean of the first argument, weighted by the second.",
    ["@(number, number % 2)", "5"],
    {
      arity: 2,
      bind: (site) => ({
        type: nullIfEmpty(site, types.Float64),
        accumulators: [floatFold("weighted-sums", expectNumbers(site), 2, (x, weight) => [x.mul(weight), weight])],
        finish: (_, __, [sum, weights]) => (sum as F64).div(weights as F64),
      }),
    },
  ),
  aggregate("product", "The product of the values, as a Float64.", ["@(number + 1)", "3628800"], {
    arity: 1,
    bind: (site) => ({
      type: nullIfEmpty(site, types.Float64),
      accumulators: [
        floatFold(
          "product",
          expectNumbers(site),
          1,
          (x) => [x],
          ([a], [b]) => [a.mul(b)],
        ),
      ],
      finish: ({ fn }, rows, [product]) => rows.eq(0).select(fn.f64(1), product as F64),
    }),
  }),
  aggregate("groupBitAnd bit_and", "The bits that all values have.", ["@(number * 4 + 3)", "3"], {
    arity: 1,
    bind: bitwise("and", false),
  }),
  aggregate("groupBitOr bit_or", "The bits that any value has.", ["@(number)", "15"], {
    arity: 1,
    bind: bitwise("or", false),
  }),
  aggregate("groupBitXor bit_xor", "The bits that an odd number of the values have.", ["@(number)", "1"], {
    arity: 1,
    bind: bitwise("xor", false),
  }),
  aggregate("bool_and every", "Whether all values are true.", ["@(number < 9)", "false"], {
    arity: 1,
    bind: bitwise("and", true),
  }),
  aggregate("bool_or", "Whether any value is true.", ["@(number < 9)", "true"], {
    arity: 1,
    bind: bitwise("or", true),
  }),
];
