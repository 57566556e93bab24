import { Integer } from "../../../kernels/integer.js";
import { lookupTable } from "../../../kernels/lookup-table.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { wholeDigits } from "../../../types/common-type.js";
import { bare, type DataType, MAX_DECIMAL_PRECISION, scaleOf, types } from "../../../types/data-type.js";
import { powerOfTen } from "../../../types/layout.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantInteger, example, expect, isStandard, named } from "../arguments.js";
import { asCount, fit, roundHalfAway } from "./numeric.js";

type Mode = Readonly<{
  onFloat(value: F64, site: CallSite): F64;
  /** Whether a quotient that was cut toward zero moves one step away from it. */
  movesOut(quotient: Integer, remainder: Integer, divisor: Integer): I32;
}>;

const twice = (remainder: Integer): Integer => remainder.abs().mul(2);

const MODES = {
  round: {
    onFloat: (value, site) => (isStandard(site) ? roundHalfAway(value) : value.nearest()),
    movesOut: (_, remainder, divisor) => twice(remainder).ge(divisor),
  },
  roundBankers: {
    onFloat: (value) => value.nearest(),
    movesOut: (quotient, remainder, divisor) =>
      twice(remainder)
        .add(Integer.ofFlag(quotient.toI32().and(1)))
        .gt(divisor),
  },
  floor: { onFloat: (value) => value.floor(), movesOut: (_, remainder) => remainder.lt(0) },
  ceil: { onFloat: (value) => value.ceil(), movesOut: (_, remainder) => remainder.gt(0) },
  trunc: { onFloat: (value) => value.trunc(), movesOut: ({ fn }) => fn.i32(0) },
} satisfies Record<string, Mode>;

const MOST_FLOAT_PLACES = 308;
const floatPowers = lookupTable(() => Float64Array.from({ length: MOST_FLOAT_PLACES + 1 }, (_, i) => Number(`1e${i}`)));

/** One more than any integer has digits, so that dropping this many leaves nothing. */
const MOST_DROPPED = 40;
const POWER_LIMBS = 3;
const exactPowers = lookupTable(() =>
  BigUint64Array.from(
    { length: POWER_LIMBS * (MOST_DROPPED + 1) },
    (_, i) => powerOfTen(Math.floor(i / POWER_LIMBS)) >> BigInt(64 * (i % POWER_LIMBS)),
  ),
);

function exactPower(exponent: I32): Integer {
  const entry = exponent
    .max(0)
    .min(MOST_DROPPED)
    .mul(8 * POWER_LIMBS)
    .add(exactPowers());
  const limbs = Array.from({ length: POWER_LIMBS }, (_, i) => entry.load("i64", 8 * i));
  return Integer.of(limbs, { min: 1n, max: powerOfTen(MOST_DROPPED) });
}

function roundFloat(value: F64, places: I32, round: (value: F64) => F64, isNarrow: boolean): F64 {
  const isNegative = places.lt(0);
  const factor = places.max(places.neg()).min(MOST_FLOAT_PLACES).shl(3).add(floatPowers()).load("f64");
  const scaled = value.fn.choose(
    isNegative,
    () => value.div(factor),
    () => value.mul(factor),
  );
  const rounded = round(isNarrow ? scaled.roundToF32() : scaled);
  // From 2^52 on a float has no fraction to lose.
  return scaled
    .abs()
    .lt(2 ** 52)
    .select(isNegative.select(rounded.mul(factor), rounded.div(factor)), value);
}

function bindFloat(site: CallSite, type: DataType, mode: Mode): ScalarBinding {
  const isNarrow = type.kind === "Float" && type.bits === 32;
  const round = (value: F64): F64 => mode.onFloat(value, site);
  const emit = (_: unknown, [{ float }, places]: readonly SqlValue[]): F64 => {
    const result = places ? roundFloat(float, asCount(places), round, isNarrow) : round(float);
    return isNarrow ? result.roundToF32() : result;
  };
  return { type, emit };
}

/** The standard's decimal keeps only the places that it was rounded to. */
function resultType(site: CallSite, given: DataType): DataType {
  if (given.kind === "Bool") return types.UInt8;
  if (given.kind !== "Decimal" || !isStandard(site)) return given;
  const scale = Math.max(0, Math.min(constantInteger(site, 1, -1000, 1000) ?? 0, given.scale));
  return types.Decimal(Math.min(wholeDigits(given) + scale + 1, MAX_DECIMAL_PRECISION), scale);
}

function bindRounding(site: CallSite, mode: Mode): ScalarBinding {
  expect(site, "a number", "an integer");
  const given = bare(site.args[0].type);
  if (given.kind === "Float") return bindFloat(site, given, mode);
  const type = resultType(site, given);
  const known = site.args.length === 1 ? 0 : (site.args[1].constant ?? undefined);
  const dropped = known === undefined ? undefined : Math.max(0, Math.min(scaleOf(given) - Number(known), MOST_DROPPED));
  return {
    type,
    canFail: dropped !== 0,
    bakedArguments: site.args.length > 1 && known !== undefined ? [1] : undefined,
    emit: (scope, [{ integer }, places]) => {
      const { fn } = scope;
      if (dropped === 0) return integer;
      const divisor = dropped
        ? Integer.constant(fn, powerOfTen(dropped))
        : exactPower(asCount(places).neg().add(scaleOf(given)));
      const { quotient, remainder } = integer.divide(divisor);
      const rounded = quotient.add(
        Integer.ofFlag(mode.movesOut(quotient, remainder, divisor)).negateIf(integer.isNegative()),
      );
      const unit = dropped ? powerOfTen(dropped - scaleOf(given) + scaleOf(type)) : divisor;
      return fit(scope, site, rounded.mul(unit), type);
    },
  };
}

function rounding(names: string, summary: string, result: string): ScalarFunction {
  const { name, aliases } = named(names);
  return {
    name,
    aliases,
    summary: `${summary}, at a number of decimal places that is 0 unless given and may be negative.`,
    examples: example(`${name}(-2.5), ${name}(3.14159, 3), ${name}(1250, -2)`, result),
    arity: [1, 2],
    bind: (site) => bindRounding(site, MODES[name as keyof typeof MODES]),
  };
}

export const roundingFunctions = (): ScalarFunction[] => [
  rounding("round", "Rounds to the nearest, and a tie away from zero", "-3\t3.142\t1300"),
  rounding("roundBankers round_even", "Rounds to the nearest, and a tie to the even neighbour", "-2\t3.142\t1200"),
  rounding("floor", "Rounds down", "-3\t3.141\t1200"),
  rounding("ceil ceiling", "Rounds up", "-2\t3.142\t1300"),
  rounding("trunc truncate", "Rounds toward zero", "-2\t3.141\t1200"),
];
