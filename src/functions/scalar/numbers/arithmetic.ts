import { fail } from "../../../common/errors.js";
import { Integer } from "../../../kernels/integer.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { decimalTypeFor, isNumeric, rangeOf, wholeDigits } from "../../../types/common-type.js";
import {
  bare,
  type DataType,
  type IntegerBits,
  intType,
  MAX_DECIMAL_PRECISION,
  nullable,
  scaleOf,
  types,
} from "../../../types/data-type.js";
import { powerOfTen, type Range, rangeContains, rangeOfBits } from "../../../types/layout.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { example, expect, isStandard, named, wrongArguments } from "../arguments.js";
import { asStoredNumbers, reading, scalar } from "../define.js";
import { bindTimeArithmetic } from "../time/arithmetic.js";
import { bindElementwise } from "../tuples.js";
import { asFloat, atScale, bitsOf, fit, isSigned, widened, wraps } from "./numeric.js";

const hasKind = ({ args }: CallSite, kind: DataType["kind"]): boolean => args.some(({ type }) => type.kind === kind);
const commonScale = ({ args }: CallSite): number => Math.max(...args.map(({ type }) => scaleOf(type)));

function decimalResult(site: CallSite, digitsBeforePoint: number, scale: number): DataType {
  if (scale > MAX_DECIMAL_PRECISION) {
    fail("ARGUMENT_OUT_OF_BOUND", `The result of ${site.name} would have ${scale} decimal places, and 38 is the most`, {
      hint: "round an operand, or cast it to Float64",
    });
  }
  // ClickHouse keeps the width of the widest decimal operand.
  const precisions = site.args.map(({ type }) => (type.kind === "Decimal" ? type.precision : 0));
  const digits = isStandard(site) ? digitsBeforePoint + scale : Math.max(...precisions, scale);
  return decimalTypeFor(Math.max(digits, 1), scale, site.conventions);
}

type Operation = Readonly<{
  onFloats(a: F64, b: F64): F64;
  onIntegers(a: Integer, b: Integer): Integer;
  onBounds(a: bigint, b: bigint): bigint;
}>;

const OPERATIONS = {
  plus: { onFloats: (a, b) => a.add(b), onIntegers: (a, b) => a.add(b), onBounds: (a, b) => a + b },
  minus: { onFloats: (a, b) => a.sub(b), onIntegers: (a, b) => a.sub(b), onBounds: (a, b) => a - b },
  multiply: { onFloats: (a, b) => a.mul(b), onIntegers: (a, b) => a.mul(b), onBounds: (a, b) => a * b },
} satisfies Record<string, Operation>;

function directionOf(name: keyof typeof OPERATIONS, { args: [a, b] }: CallSite): ScalarBinding["monotonic"] {
  const constant = (a.constant ?? b.constant) as number | bigint | undefined;
  if (constant === undefined) return undefined;
  const reverses = name === "multiply" ? constant < 0 : name === "minus" && a.constant !== undefined;
  return reverses ? "decreasing" : "increasing";
}

function bindExact(name: keyof typeof OPERATIONS, site: CallSite): ScalarBinding {
  const { onIntegers, onBounds } = OPERATIONS[name] as Operation;
  const [a, b] = site.args.map(({ type }) => type);
  const isProduct = name === "multiply";
  const scale = isProduct ? scaleOf(a) + scaleOf(b) : commonScale(site);
  const digits = isProduct ? wholeDigits(a) + wholeDigits(b) : Math.max(wholeDigits(a), wholeDigits(b)) + 1;
  const type = hasKind(site, "Decimal")
    ? decimalResult(site, digits, scale)
    : widened(Math.max(bitsOf(a), bitsOf(b)), name === "minus" || isSigned(a) || isSigned(b));

  const factorOf = (operand: DataType): bigint => (isProduct ? 1n : powerOfTen(scale - scaleOf(operand)));
  const boundsOf = (operand: DataType): bigint[] =>
    [rangeOf(operand).min, rangeOf(operand).max].map((bound) => bound * factorOf(operand));
  const { min, max } = rangeOf(type);
  const extremes = boundsOf(a).flatMap((x) => boundsOf(b).map((y) => onBounds(x, y)));
  const mayOverflow = extremes.some((extreme) => extreme < min || extreme > max);
  const mayWrap = mayOverflow && wraps(type, site.conventions);
  return {
    type,
    canFail: mayOverflow && !mayWrap,
    monotonic: mayWrap ? undefined : directionOf(name, site),
    emit: (scope, [x, y]) => fit(scope, site, onIntegers(x.integer.mul(factorOf(a)), y.integer.mul(factorOf(b))), type),
  };
}

function bindOperation(name: keyof typeof OPERATIONS, site: CallSite): ScalarBinding {
  if (!site.args.every(({ type }) => isNumeric(type))) {
    const hint = name === "plus" && hasKind(site, "String") ? "join strings with ||" : undefined;
    return bindTimeArithmetic(name, site) ?? bindElementwise(site) ?? wrongArguments(site, hint);
  }
  if (!hasKind(site, "Float")) return bindExact(name, site);
  return { type: types.Float64, emit: (_, [a, b]) => OPERATIONS[name].onFloats(asFloat(a), asFloat(b)) };
}

const isZero = (value: SqlValue): I32 => (value.type.kind === "Float" ? value.float.eq(0) : value.integer.eq(0));

function bindDivide(site: CallSite): ScalarBinding {
  const elementwise = bindElementwise(site);
  if (elementwise) return elementwise;
  expect(site, "a number");
  if (isStandard(site) || hasKind(site, "Float") || !hasKind(site, "Decimal")) {
    return { type: types.Float64, emit: (_, [a, b]) => asFloat(a).div(asFloat(b)) };
  }
  const [a, b] = site.args.map(({ type }) => type);
  const scale = scaleOf(a.kind === "Decimal" ? a : b);
  const type = decimalResult(site, 0, scale);
  return {
    type,
    canFail: true,
    emit: (scope, [x, y]) => {
      scope.failIf(isZero(y), "ILLEGAL_DIVISION", "Division by zero");
      return fit(scope, site, atScale(x, scale + scaleOf(b)).divide(y.integer).quotient, type);
    },
  };
}

/** A constant divisor is baked in, so that V8 turns the division into a multiplication. */
function exactDivision(site: CallSite): Pick<ScalarBinding, "bakedArguments"> & {
  operands(a: SqlValue, b: SqlValue): [Integer, Integer];
} {
  const { type, constant } = site.args[1];
  const scale = commonScale(site);
  const known = constant ? BigInt(constant as number | bigint) * powerOfTen(scale - scaleOf(type)) : undefined;
  return {
    bakedArguments: known ? [1] : undefined,
    operands: (a, b) => [atScale(a, scale), known ? Integer.constant(a.integer.fn, known) : atScale(b, scale)],
  };
}

const hasPositiveDivisor = ({ args }: CallSite): boolean => ((args[1].constant ?? 0) as number | bigint) > 0;

/** These bindings give an arbitrary result for a zero divisor: `onZeroDivisor` decides what becomes of it. */
function bindIntDiv(site: CallSite): ScalarBinding {
  const [a, b] = site.args.map(({ type }) => type);
  const signed = isSigned(a) || isSigned(b);
  const isPlain = !hasKind(site, "Float") && !hasKind(site, "Decimal");
  const bits = isStandard(site) && !isPlain ? (Math.max(64, bitsOf(a)) as IntegerBits) : bitsOf(a);
  const type = isStandard(site) && isSigned(b) ? widened(bits, true) : intType(bits, signed);
  if (hasKind(site, "Float")) {
    const range = rangeOf(type);
    const emit = (scope: EmitScope, [x, y]: readonly SqlValue[]): Integer => {
      const quotient = isZero(y).select(scope.fn.f64(0), asFloat(x).div(asFloat(y)).trunc());
      const fits = quotient.ge(Number(range.min)).and(quotient.lt(Number(range.max + 1n)));
      scope.failIf(fits.not(), "ILLEGAL_DIVISION", "The quotient is not a number or does not fit in an integer");
      return Integer.ofFloat(fits.select(quotient, scope.fn.f64(0)), range);
    };
    return { type, canFail: true, emit };
  }
  const { operands, bakedArguments } = exactDivision(site);
  const isSafe = isPlain && hasPositiveDivisor(site) && rangeContains(rangeOf(type), rangeOf(a));
  return {
    type,
    bakedArguments,
    canFail: !isSafe,
    monotonic: isSafe ? "increasing" : undefined,
    emit: (scope, [x, y]) => {
      const [dividend, divisor] = operands(x, y);
      const { quotient } = dividend.divide(divisor);
      if (isPlain && isSigned(a) && isSigned(b) && !isStandard(site)) {
        scope.failIf(quotient.gt(rangeOf(type).max), "ILLEGAL_DIVISION", "The quotient does not fit in its type");
      }
      return fit(scope, site, quotient, type);
    },
  };
}

/** Subtracts the divisor's largest multiples by powers of two, so that no step rounds. */
function floatRemainder(a: F64, b: F64): F64 {
  const { fn } = a;
  const divisor = b.abs();
  const isDefined = a.abs().lt(Infinity).and(divisor.gt(0));
  const rest = fn.variable(isDefined.select(a.abs(), fn.f64(NaN)));
  const step = fn.variable(divisor);
  fn.while(
    () => step.get().mul(2).le(rest.get()),
    () => step.set(step.get().mul(2)),
  );
  fn.while(
    () => rest.get().ge(divisor),
    () => {
      rest.set(rest.get().ge(step.get()).select(rest.get().sub(step.get()), rest.get()));
      step.set(step.get().mul(0.5));
    },
  );
  return rest.get().copySign(a);
}

function bindModulo(site: CallSite, isPositive: boolean): ScalarBinding {
  if (hasKind(site, "Float")) {
    const emit = (_: EmitScope, [a, b]: readonly SqlValue[]): F64 => {
      const remainder = floatRemainder(asFloat(a), asFloat(b));
      return isPositive ? remainder.lt(0).select(remainder.add(asFloat(b).abs()), remainder) : remainder;
    };
    return { type: types.Float64, emit };
  }
  const [a, b] = site.args.map(({ type }) => type);
  const integerType = isSigned(a) && !isPositive ? widened(bitsOf(b), true) : intType(bitsOf(b), false);
  const type = hasKind(site, "Decimal") ? decimalResult(site, wholeDigits(b), commonScale(site)) : integerType;
  const { operands, bakedArguments } = exactDivision(site);
  return {
    type,
    bakedArguments,
    canFail: !hasPositiveDivisor(site),
    emit: (scope, [x, y]) => {
      const [dividend, divisor] = operands(x, y);
      const { remainder } = dividend.divide(divisor);
      if (!isPositive) return fit(scope, site, remainder, type);
      const magnitude = divisor.abs();
      const raised = Integer.select(remainder.isNegative(), remainder.add(magnitude), remainder);
      return fit(scope, site, raised.assume({ min: 0n, max: magnitude.range.max }), type);
    },
  };
}

type ZeroDivisor = "" | "OrZero" | "OrNull";

function onZeroDivisor(suffix: ZeroDivisor, binding: ScalarBinding): ScalarBinding {
  const { type, emit } = binding as Required<ScalarBinding>;
  if (suffix === "" && type.kind === "Float") return binding;
  return {
    ...binding,
    type: suffix === "OrNull" ? nullable(type) : type,
    emit: (scope, args) => {
      const { fn } = scope;
      let byZero = isZero(args[1]);
      if (suffix === "") scope.failIf(byZero, "ILLEGAL_DIVISION", "Division by zero");
      const giveUpIf: EmitScope["failIf"] = (condition) => {
        byZero = byZero.or(condition);
      };
      const result = emit(suffix ? { ...scope, failIf: giveUpIf } : scope, args) as Integer | F64;
      if (suffix === "OrNull") return new SqlValue(nullable(type), result, byZero);
      if (suffix === "") return result;
      return result instanceof Integer
        ? Integer.select(byZero, Integer.constant(fn, 0), result)
        : byZero.select(fn.f64(0), result);
    },
  };
}

function divisionFamily(
  names: string,
  summary: string,
  [dividend, divisor, result]: readonly string[],
  bind: (site: CallSite) => ScalarBinding,
): ScalarFunction[] {
  const { name, aliases } = named(names);
  const variant = (suffix: ZeroDivisor, byZero: string): ScalarFunction => ({
    name: name + suffix,
    aliases: suffix ? [] : aliases,
    summary: suffix
      ? `As \`${name}\`, but a zero divisor or an overflow gives ${byZero === "0" ? "zero" : "NULL"}.`
      : summary,
    examples: example(`${name}${suffix}(${dividend}, ${suffix ? 0 : divisor})`, suffix ? byZero : result),
    arity: 2,
    bind: (site) => {
      const elementwise = bindElementwise(site);
      if (elementwise) return elementwise;
      expect(site, "a number");
      return onZeroDivisor(suffix, bind(site));
    },
  });
  return [variant("", ""), variant("OrZero", "0"), variant("OrNull", "\\N")].map((each) =>
    reading(asStoredNumbers, each),
  );
}

function bindNegate(site: CallSite): ScalarBinding {
  const given = bare(site.args[0].type);
  const elementwise = bindElementwise(site);
  if (elementwise) return elementwise;
  if (given.kind !== "Interval") expect(site, "a number");
  if (given.kind === "Float") return { type: given, emit: (_, [x]) => x.float.neg() };
  const keepsType = given.kind === "Decimal" || given.kind === "Interval" || (isSigned(given) && !isStandard(site));
  const type = keepsType ? given : widened(bitsOf(given), true);
  const negated: Range = { min: -rangeOf(given).max, max: -rangeOf(given).min };
  const isSafe = rangeContains(rangeOf(type), negated);
  return {
    type,
    canFail: !isSafe,
    monotonic: isSafe || isStandard(site) ? "decreasing" : undefined,
    emit: (scope, [x]) => fit(scope, site, x.integer.neg(), type),
  };
}

function bindAbs(site: CallSite): ScalarBinding {
  expect(site, "a number");
  const given = bare(site.args[0].type);
  if (given.kind === "Float") return { type: given, emit: (_, [x]) => x.float.abs() };
  return { type: given.kind === "Decimal" ? given : intType(bitsOf(given), false), emit: (_, [x]) => x.integer.abs() };
}

function greatestCommonDivisor(a: Integer, b: Integer): Integer {
  const { fn } = a;
  const [x, y] = [fn.variable(a.abs().toI64()), fn.variable(b.abs().toI64())];
  fn.while(
    () => y.get().ne(0),
    () => {
      const remainder = x.get().remU(y.get());
      x.set(y.get());
      y.set(remainder);
    },
  );
  return Integer.of(x.get(), rangeOfBits(64, false));
}

function bindDivisors(site: CallSite, combine: (a: Integer, b: Integer, divisor: Integer) => Integer): ScalarBinding {
  expect(site, "an integer");
  const [a, b] = site.args.map(({ type }) => type);
  if (bitsOf(a) > 64 || bitsOf(b) > 64) wrongArguments(site, "cast to a 64-bit integer");
  const type = widened(Math.max(bitsOf(a), bitsOf(b)), isSigned(a) || isSigned(b));
  return {
    type,
    canFail: true,
    emit: (scope, [{ integer: x }, { integer: y }]) =>
      fit(scope, site, combine(x, y, greatestCommonDivisor(x, y)), type),
  };
}

export const arithmeticFunctions = (): ScalarFunction[] => [
  {
    name: "plus",
    summary: "`a + b`. Adds numbers, or moves a date or timestamp by an interval, days or seconds.",
    examples: example("200 + 100, 0.1 + 0.25", "300\t0.35"),
    arity: 2,
    bind: (site) => bindOperation("plus", site),
  },
  {
    name: "minus",
    summary: "`a - b`. Between dates it gives days, and between timestamps seconds.",
    examples: example("1 - 2, DATE '2024-03-01' - DATE '2024-02-01'", "-1\t29"),
    arity: 2,
    bind: (site) => bindOperation("minus", site),
  },
  {
    name: "multiply",
    summary: "`a * b`. A product of decimals has the places of both.",
    examples: example("255 * 255, 1.5 * 0.25", "65025\t0.375"),
    arity: 2,
    bind: (site) => bindOperation("multiply", site),
  },
  {
    name: "divide",
    summary: "`a / b`, as a float, also for integers.",
    examples: example("7 / 2", "3.5"),
    arity: 2,
    bind: bindDivide,
  },
  scalar("divideOrNull", "As `divide`, but a zero divisor gives NULL.", ["1, 0", "\\N"], {
    takes: ["number", "number"],
    expand: ({ compose }, a, b) => compose.call("divide", a, compose.call("nullIf", b, compose.literal(0))),
  }),
  ...divisionFamily("intDiv div", "`a DIV b`: the quotient without its fraction.", ["-7", "2", "-3"], bindIntDiv),
  ...divisionFamily(
    "modulo mod moduloLegacy",
    "`a % b`: the remainder, with the sign of `a`.",
    ["-7", "3", "-1"],
    (site) => bindModulo(site, false),
  ),
  ...divisionFamily("positiveModulo pmod positive_modulo", "The remainder, never negative.", ["-7", "3", "2"], (site) =>
    bindModulo(site, true),
  ),
  { name: "negate", summary: "`-x`.", examples: example("negate(255)", "-255"), arity: 1, bind: bindNegate },
  { name: "abs", summary: "The absolute value.", examples: example("abs(-128)", "128"), arity: 1, bind: bindAbs },
  {
    name: "gcd",
    summary: "The greatest common divisor of two integers.",
    examples: example("gcd(12, -18)", "6"),
    arity: 2,
    bind: (site) => bindDivisors(site, (_a, _b, divisor) => divisor),
  },
  {
    name: "lcm",
    summary: "The least common multiple of two integers.",
    examples: example("lcm(4, 6)", "12"),
    arity: 2,
    bind: (site) => bindDivisors(site, (a, b, divisor) => a.abs().divide(divisor).quotient.mul(b.abs())),
  },
];
