/** Functions of floats. They follow IEEE 754: outside its domain a function gives NaN or an infinity, not an error. */
import { elementary } from "../../../kernels/elementary.js";
import { byHost, type Formula } from "../../../kernels/float-pairs.js";
import { Integer } from "../../../kernels/integer.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import { trigonometry } from "../../../kernels/trigonometry.js";
import { types } from "../../../types/data-type.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { example, expect, named, truthType } from "../arguments.js";
import { asFloat } from "./numeric.js";

function bindFormula(site: CallSite, formula: Formula): ScalarBinding {
  expect(site, "a number");
  return { type: types.Float64, costly: true, emit: (_, [x, y]) => formula(asFloat(x), y && asFloat(y)) };
}

/** `sample` is the arguments of the example. */
export function formula(
  names: string,
  summary: string,
  sample: string,
  result: string,
  compute: Formula,
): ScalarFunction {
  return {
    ...named(names),
    summary,
    examples: example(`round(${named(names).name}(${sample}), 4)`, result),
    arity: sample.split(",").length,
    bind: (site) => bindFormula(site, compute),
  };
}

function bindPower(site: CallSite): ScalarBinding {
  const { type, constant } = site.args[1];
  if (type.kind === "Decimal" || Number(constant) !== 2) return bindFormula(site, elementary.power);
  return { ...bindFormula(site, (x) => x.mul(x)), costly: false, bakedArguments: [1] };
}

function floatTest(names: string, what: string, result: string, test: (x: F64) => I32): ScalarFunction {
  const { name } = named(names);
  return {
    ...named(names),
    summary: `Whether a number is ${what}.`,
    examples: example(`${name}(1), ${name}(1 / 0), ${name}(0 / 0)`, result),
    arity: 1,
    bind: (site) => {
      expect(site, "a number");
      return { type: truthType(site), emit: (_, [x]) => Integer.ofFlag(test(asFloat(x))) };
    },
  };
}

const constant = (name: string, summary: string, value: number, result: string): ScalarFunction => ({
  name,
  summary,
  examples: example(`round(${name}(), 5)`, result),
  arity: 0,
  bind: () => ({ type: types.Float64, constant: value }),
});

const isFiniteFloat = (x: F64): I32 => x.abs().lt(Infinity);
const logarithm: Formula = (base, x) => elementary.log10(x, x).div(elementary.log10(base, base));

export const mathFunctions = (): ScalarFunction[] => [
  constant("pi", "The ratio of a circle's circumference to its diameter.", Math.PI, "3.14159"),
  constant("e", "The base of the natural logarithm.", Math.E, "2.71828"),
  formula("sqrt", "The square root.", "2", "1.4142", (x) => x.sqrt()),
  formula("cbrt", "The cube root.", "-27", "-3", elementary.cbrt),
  formula("exp", "`e` to the power of `x`.", "1", "2.7183", elementary.exp),
  formula("expm1", "`exp(x) - 1`, precise near zero.", "1", "1.7183", byHost(Math.expm1)),
  formula("exp2", "2 to the power of `x`.", "10", "1024", elementary.exp2),
  formula("exp10", "10 to the power of `x`.", "3", "1000", elementary.exp10),
  formula("log2", "The logarithm to base 2.", "8", "3", elementary.log2),
  formula("log10", "The logarithm to base 10.", "1000", "3", elementary.log10),
  formula("log1p", "`ln(1 + x)`, precise near zero.", "1", "0.6931", byHost(Math.log1p)),
  formula("sin", "The sine of an angle in radians.", "1", "0.8415", trigonometry.sin),
  formula("cos", "The cosine of an angle in radians.", "1", "0.5403", trigonometry.cos),
  formula("tan", "The tangent of an angle in radians.", "1", "1.5574", trigonometry.tan),
  formula("cot", "The cotangent of an angle in radians.", "1", "0.6421", (x) =>
    trigonometry.cos(x, x).div(trigonometry.sin(x, x)),
  ),
  formula("sigmoid", "`1 / (1 + exp(-x))`.", "0", "0.5", (x) => x.fn.f64(1).div(elementary.exp(x.neg(), x).add(1))),
  formula("asin", "The inverse sine.", "1", "1.5708", trigonometry.asin),
  formula("acos", "The inverse cosine.", "-1", "3.1416", trigonometry.acos),
  formula("atan", "The inverse tangent.", "1", "0.7854", trigonometry.atan),
  formula("atan2", "The angle of the point with the coordinates `y` and `x`.", "1, -1", "2.3562", trigonometry.atan2),
  formula("sinh", "The hyperbolic sine.", "1", "1.1752", byHost(Math.sinh)),
  formula("cosh", "The hyperbolic cosine.", "1", "1.5431", byHost(Math.cosh)),
  formula("tanh", "The hyperbolic tangent.", "1", "0.7616", byHost(Math.tanh)),
  formula("asinh", "The inverse hyperbolic sine.", "1", "0.8814", byHost(Math.asinh)),
  formula("acosh", "The inverse hyperbolic cosine.", "2", "1.317", byHost(Math.acosh)),
  formula("atanh", "The inverse hyperbolic tangent.", "0.5", "0.5493", byHost(Math.atanh)),
  formula("hypot", "The length of the hypotenuse.", "3, 4", "5", byHost(Math.hypot)),
  formula("degrees", "Radians as degrees.", "pi()", "180", (x) => x.mul(180 / Math.PI)),
  formula("radians", "Degrees as radians.", "90", "1.5708", (x) => x.mul(Math.PI / 180)),
  formula("ifNotFinite", "`x`, or `y` if `x` is infinite or NaN.", "1 / 0, 42", "42", (x, y) =>
    isFiniteFloat(x).select(x, y),
  ),
  {
    ...named("log ln"),
    summary: "The natural logarithm. With two arguments, the first is the base.",
    examples: example("round(ln(10), 4), log(2, 1024)", "2.3026\t10"),
    arity: [1, 2],
    bind: (site) => bindFormula(site, site.args.length === 1 ? elementary.log : logarithm),
  },
  {
    ...named("pow power"),
    summary: "`x` to the power of `y`.",
    examples: example("pow(2, 10), pow(1.5, 2)", "1024\t2.25"),
    arity: 2,
    bind: bindPower,
  },
  {
    name: "sign",
    summary: "-1, 0 or 1, as the number is negative, zero or positive.",
    examples: example("sign(-0.5), sign(0), sign(7)", "-1\t0\t1"),
    arity: 1,
    bind: (site) => {
      expect(site, "a number");
      return {
        type: types.Int8,
        emit: (_, [{ type, float, integer }]) => {
          const x = type.kind === "Float" ? float : integer;
          return Integer.ofFlag(x.gt(0)).sub(Integer.ofFlag(x.lt(0)));
        },
      };
    },
  },
  floatTest("isFinite", "neither infinite nor NaN", "true\tfalse\tfalse", isFiniteFloat),
  floatTest("isInfinite isinf", "infinite", "false\ttrue\tfalse", (x) => x.abs().eq(Infinity)),
  floatTest("isNaN", "NaN", "false\tfalse\ttrue", (x) => x.isNaN()),
];
