/** Numbers put into steps and buckets, and the smaller functions of whole and decimal numbers. */
import { fail } from "../../../common/errors.js";
import { Integer } from "../../../kernels/integer.js";
import { tenToThe } from "../../../kernels/parse-number.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { isNumeric, rangeOf } from "../../../types/common-type.js";
import { bare, type DataType, scaleOf, types } from "../../../types/data-type.js";
import { layoutOf, powerOfTen, rangeOfBits } from "../../../types/layout.js";
import type { Value } from "../../../types/value.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantInteger, elementOf, truthType, wrongArgument } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { unifiedType } from "../constants.js";
import { type Sample, scalar } from "../define.js";
import { asCount, bitsOf, fit } from "./numeric.js";

function roundedDown(site: CallSite, value: Argument, steps: Argument): Argument {
  const { compose } = site;
  if ((steps.constant as Value[] | undefined)?.length === 0)
    fail("ILLEGAL_COLUMN", `Function ${site.name} needs some steps`);
  const sorted = compose.call("arraySort", steps);
  const passed = compose.call(
    "arrayCount",
    mapped(site, [sorted], (step) => compose.call("lessOrEquals", step, value)),
  );
  const step = compose.call("arrayElement", sorted, compose.call("greatest", passed, compose.literal(1)));
  const known = compose.call("if", compose.call("isNull", value), value, compose.call("assumeNotNull", step));
  return compose.cast(known, unifiedType(site, [value, { type: elementOf(steps) }]));
}

/** The result for the last bound that a value reaches, or 0. */
function stepped(
  name: string,
  summary: string,
  sample: Sample,
  type: DataType,
  bounds: readonly number[],
  results = bounds,
) {
  return scalar(name, `${summary}: ${results.join(", ")}, or 0 below 1.`, sample, {
    takes: ["float"],
    gives: type,
    emit: ({ fn }, [{ float }]) =>
      bounds.reduce(
        (lower, bound, i) => Integer.select(float.ge(bound), Integer.constant(fn, results[i]), lower),
        Integer.constant(fn, 0),
      ),
  });
}

function emitPowerBelow({ fn }: EmitScope, [{ type, integer, float }]: readonly SqlValue[]) {
  if (type.kind === "Float")
    return float
      .bits()
      .and(-(1n << 52n))
      .bitsToF64();
  const limbs = integer.max(0).extend(Math.ceil(bitsOf(type) / 64));
  const highest = limbs.map((limb, i) =>
    limb.and(fn.i64(1n << 63n).shrU(limb.leadingZeros())).mul((limbs[i + 1]?.isZero() ?? fn.i32(1)).toU64()),
  );
  return Integer.of(highest, { min: 0n, max: rangeOf(type).max });
}

/** A negative exponent gives 0, and one that is too large the largest UInt64. */
const wholePower = (base: 2 | 10, most: number, result: string): ScalarFunction =>
  scalar(`intExp${base}`, `${base} to a whole power, as a UInt64.`, ["3", result], {
    takes: ["number"],
    gives: types.UInt64,
    emit: ({ fn }, [value]) => {
      const exponent = value.type.kind === "Float" ? value.float.toI32() : asCount(value);
      const power = base === 2 ? fn.i64(1).shl(exponent.toU64()) : tenToThe(exponent);
      return Integer.of(exponent.leU(most).select(power, exponent.gt(0).toU64().neg()), rangeOfBits(64, false));
    },
  });

function factorial(n: number): bigint {
  if (n > 20) fail("BAD_ARGUMENTS", "The largest factorial that a UInt64 holds is that of 20");
  return n <= 1 ? 1n : BigInt(n) * factorial(n - 1);
}

function bucketOf(value: number, low: number, high: number, count: number): bigint {
  if (!(count > 0) || low === high || Number.isNaN(value) || !Number.isFinite(low - high)) {
    fail("BAD_ARGUMENTS", "Buckets need a value, two different finite bounds and a positive count");
  }
  const share = (value - low) / (high - low);
  return BigInt(share < 0 ? 0 : share >= 1 ? count + 1 : Math.floor((count * (value - low)) / (high - low)) + 1);
}

function middle(site: CallSite, ...values: Argument[]): Argument {
  const { compose } = site;
  const common = bare(unifiedType(site, values));
  const type = site.name === "avg2" && isNumeric(common) && common.kind !== "Decimal" ? types.Float64 : common;
  const operands = values.map((value) => compose.cast(value, { ...type, nullable: value.type.nullable }));
  if (layoutOf(type).kind !== "float" && layoutOf(type).kind !== "integer")
    wrongArgument(site, 0, "a number or a date");
  return compose.apply("midpoint.step", operands, {
    type,
    emit: (_, args) =>
      type.kind === "Float"
        ? args.map(({ float }) => float.div(args.length)).reduce((a, b) => a.add(b))
        : args
            .map(({ integer }) => integer)
            .reduce((a, b) => a.add(b))
            .divide(args.length).quotient,
  });
}

function bindAtScale(site: CallSite, isProduct: boolean): ScalarBinding {
  const [a, b] = site.args
    .slice(0, 2)
    .map(({ type }, i) => (type.kind === "Decimal" ? type.scale : wrongArgument(site, i, "a decimal")));
  const type = types.Decimal(38, constantInteger(site, 2, 0, 38) ?? Math.max(a, b));
  const gained = type.scale - (isProduct ? a + b : a - b);
  const [up, down] = [gained, -gained].map((digits) => powerOfTen(Math.max(0, digits)));
  const emit = (scope: EmitScope, [{ integer: x }, { integer: y }]: readonly SqlValue[]): Integer => {
    if (!isProduct) scope.failIf(y.eq(0), "ILLEGAL_DIVISION", "Division by zero");
    const result = isProduct ? x.mul(y).mul(up).divide(down) : x.mul(up).divide(y.mul(down));
    return fit(scope, site, result.quotient, type);
  };
  return { type, canFail: true, emit };
}

function digitCount(site: CallSite, value: Argument): Argument {
  const { compose } = site;
  if (value.type.kind === "Float") wrongArgument(site, 0, "an integer or a decimal");
  const whole = scaleOf(value.type)
    ? compose.apply("unscaled", [value], { type: types.Int128, emit: (_, [x]) => x.integer })
    : value;
  return compose.call("toUInt8", compose.call("length", compose.call("toString", compose.call("abs", whole))));
}

const ofTwo = (name: string, which: string, result: string, operation: "min" | "max"): ScalarFunction =>
  scalar(name, `The ${which} of two numbers, as a float.`, ["-1, 2", result], {
    takes: ["float", "float"],
    gives: types.Float64,
    emit: (_, [a, b]) => a.float[operation](b.float),
  });

const DURATIONS = [1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, 3600, 7200, 18_000, 36_000];

export const stepFunctions = (): ScalarFunction[] => [
  ofTwo("min2", "smaller", "-1", "min"),
  ofTwo("max2", "larger", "2", "max"),
  scalar("avg2", "The mean of two numbers, dates or timestamps.", ["1, 2", "1.5"], {
    takes: ["any", "any"],
    expand: middle,
  }),
  scalar("midpoint", "The mean of the arguments, in their common type.", ["1, 4", "2"], {
    takes: ["any", "any*"],
    expand: middle,
  }),
  scalar("roundDown", "The largest of some steps that is at most `x`, or else the smallest.", ["7, [1, 5, 10]", "5"], {
    takes: ["any", "array"],
    expand: roundedDown,
  }),
  stepped("roundDuration", "Seconds, rounded down to one of", ["100", "60"], types.UInt16, DURATIONS),
  stepped(
    "roundAge",
    "The group of an age",
    ["31", "25"],
    types.UInt8,
    [1, 18, 25, 35, 45, 55],
    [17, 18, 25, 35, 45, 55],
  ),
  scalar("roundToExp2", "The largest power of two that is at most `x`, or 0.", ["100", "64"], {
    takes: ["number"],
    gives: (site) =>
      site.args[0].type.kind === "Decimal" ? wrongArgument(site, 0, "an integer or a float") : bare(site.args[0].type),
    emit: emitPowerBelow,
  }),
  wholePower(2, 63, "8"),
  wholePower(10, 19, "1000"),
  scalar("factorial", "The product of the numbers from 1 to `n`.", ["5", "120"], {
    takes: ["count"],
    gives: types.UInt64,
    evaluate: factorial,
  }),
  scalar(
    "widthBucket width_bucket",
    "Which of `n` equal buckets between two bounds holds `x`; 0 or `n + 1` outside.",
    ["5.5, 0, 10, 5", "3"],
    {
      takes: ["float", "float", "float", "count"],
      gives: types.UInt64,
      evaluate: bucketOf,
    },
  ),
  scalar(
    "multiplyDecimal",
    "The product of two decimals, cut to `n` places or to the most that either has.",
    ["1.5, 0.25", "0.37"],
    {
      takes: ["number", "number", "integer?"],
      bind: (site) => bindAtScale(site, true),
    },
  ),
  scalar(
    "divideDecimal",
    "The quotient of two decimals, cut to `n` places or to the most that either has.",
    ["2.0, 3.0, 4", "0.6666"],
    {
      takes: ["number", "number", "integer?"],
      bind: (site) => bindAtScale(site, false),
    },
  ),
  scalar("countDigits", "The digits of an integer, or of a decimal at its full scale.", ["-12.50", "4"], {
    takes: ["number"],
    expand: digitCount,
  }),
  scalar(
    "isDecimalOverflow",
    "Whether a decimal has more digits than `n`, or than its type allows.",
    ["12.5, 2", "true"],
    {
      takes: ["number", "integer?"],
      expand: (site, value, most) => {
        if (value.type.kind !== "Decimal") wrongArgument(site, 0, "a decimal");
        return site.compose.call(
          "greater",
          digitCount(site, value),
          most ?? site.compose.literal(value.type.precision),
        );
      },
    },
  ),
  scalar("signbit", "Whether a float is negative, or is -0.", ["-1", "true"], {
    takes: ["float"],
    gives: truthType,
    emit: (_, [{ float }]) => Integer.ofFlag(float.bits().lt(0)),
  }),
];
