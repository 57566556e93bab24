/** Random numbers of given distributions, and random strings. None is fit for secrets. */
import { fail } from "../../../common/errors.js";
import type { I32, I64 } from "../../../kernels/numbers.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { type DataType, types } from "../../../types/data-type.js";
import { integerValue } from "../../../types/value.js";
import type { EmitScope, ScalarFunction } from "../../definition.js";
import { constantInteger } from "../arguments.js";
import { randomBits } from "../context.js";
import { type Parameter, scalar } from "../define.js";
import { checkedSize } from "../strings/text.js";

const uniform = (): number => 1 - Math.random();
const normal = (): number => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * Math.random());

/** Marsaglia and Tsang's method. */
function gamma(shape: number): number {
  if (shape < 1) return gamma(shape + 1) * uniform() ** (1 / shape);
  const d = shape - 1 / 3;
  for (;;) {
    const x = normal();
    const v = (1 + x / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && Math.log(uniform()) < (x * x) / 2 + d - d * v + d * Math.log(v)) return d * v;
  }
}

const FEW = 16;

/** Large counts are halved by drawing the middle one of the uniform values, as Knuth shows. */
function binomial(trials: number, chance: number): number {
  if (trials <= FEW) return Array.from({ length: trials }).filter(() => Math.random() < chance).length;
  const below = Math.floor(trials / 2) + 1;
  const part = gamma(below);
  const middle = part / (part + gamma(trials + 1 - below));
  return middle >= chance
    ? binomial(below - 1, chance / middle)
    : below + binomial(trials - below, (chance - middle) / (1 - middle));
}

function poisson(mean: number): number {
  const events = mean > FEW ? Math.floor(mean * 0.875) : 1;
  const time = gamma(events);
  return time < mean ? events + poisson(mean - time) : binomial(events - 1, mean / time);
}

const chiSquared = (degrees: number): number => 2 * gamma(degrees / 2);

const LIMITS = {
  real: ["a finite number", Number.isFinite],
  positive: ["positive", (x: number) => x > 0 && x < 2 ** 53],
  chance: ["from 0 to 1", (x: number) => x >= 0 && x <= 1],
} as const;

function distribution(
  name: string,
  what: string,
  type: DataType,
  limits: readonly (keyof typeof LIMITS)[],
  draw: (a: number, b: number) => number,
) {
  const evaluate = (...values: number[]): number | bigint => {
    limits.forEach((limit, i) => {
      if (!LIMITS[limit][1](values[i]))
        fail("BAD_ARGUMENTS", `Argument ${i + 1} of rand${name} must be ${LIMITS[limit][0]}`);
    });
    const drawn = draw(values[0], values[1]);
    return type.kind === "Float" ? drawn : integerValue(type, Math.min(drawn, 2 ** 53));
  };
  const takes: Parameter[] = [...limits.map(() => "float" as const), "any?"];
  const sample = `isFinite(@(${limits.map((limit) => (limit === "chance" ? "0.5" : "5")).join(", ")}))`;
  return scalar(`rand${name}`, `A random ${what}.`, [sample, "true"], {
    takes,
    traits: { deterministic: false },
    gives: type,
    evaluate,
  });
}

/** `write` fills `step` bytes from one random word. */
function randomText(scope: EmitScope, size: I32, step: number, write: (at: I32, bits: I64) => void): Text {
  const text = new Text(scope.allocate(size), size);
  scope.fn.forRange(text.address, text.end, (at) => write(at, randomBits(scope)), step);
  return text;
}

const emitBytes = (scope: EmitScope, [{ integer }]: readonly SqlValue[]): Text =>
  randomText(scope, checkedSize(scope, integer.max(0)), 8, (at, bits) => at.store("i64", bits));

const PRINTABLE = 95;
const varying = { takes: ["integer", "any?"], traits: { deterministic: false }, canFail: true } as const;
const { Float64, UInt64, UInt8 } = types;

export const randomFunctions = (): ScalarFunction[] => [
  distribution(
    "Uniform",
    "float between two bounds",
    Float64,
    ["real", "real"],
    (low, high) => low + Math.random() * (high - low),
  ),
  distribution(
    "Normal",
    "normal value with a mean and a deviation",
    Float64,
    ["real", "real"],
    (mean, sigma) => mean + sigma * normal(),
  ),
  distribution("LogNormal", "value whose logarithm is `randNormal`", Float64, ["real", "real"], (mean, sigma) =>
    Math.exp(mean + sigma * normal()),
  ),
  distribution(
    "Exponential",
    "wait for an event of a given rate",
    Float64,
    ["positive"],
    (rate) => -Math.log(uniform()) / rate,
  ),
  distribution("ChiSquared", "chi-squared value with `n` degrees of freedom", Float64, ["positive"], chiSquared),
  distribution(
    "StudentT",
    "value of Student's t with `n` degrees of freedom",
    Float64,
    ["positive"],
    (n) => normal() / Math.sqrt(chiSquared(n) / n),
  ),
  distribution(
    "FisherF",
    "value of F with `m` and `n` degrees of freedom",
    Float64,
    ["positive", "positive"],
    (m, n) => chiSquared(m) / m / (chiSquared(n) / n),
  ),
  distribution("Bernoulli", "1 with a given chance, or else 0", UInt8, ["chance"], (chance) => binomial(1, chance)),
  distribution(
    "Binomial",
    "count of successes in `n` trials of a given chance",
    UInt64,
    ["positive", "chance"],
    (n, chance) => binomial(Math.floor(n), chance),
  ),
  distribution(
    "NegativeBinomial",
    "count of failures before `n` successes of a given chance",
    UInt64,
    ["positive", "chance"],
    (n, chance) => poisson(Math.min((gamma(n) * (1 - chance)) / chance, 2 ** 53)),
  ),
  distribution("Poisson", "count of events with a given mean", UInt64, ["positive"], poisson),
  scalar("randConstant", "A random UInt32 that is the same in every row.", ["@() >= 0", "true"], {
    takes: ["any?"],
    traits: { perQuery: true, nulls: "custom" },
    bind: () => ({ type: types.UInt32, constant: Math.floor(Math.random() * 2 ** 32) }),
  }),
  scalar("randomString", "`n` random bytes.", ["strlen(@(5))", "5"], {
    ...varying,
    gives: types.String,
    emit: emitBytes,
  }),
  scalar("randomFixedString", "`n` random bytes as a FixedString.", ["strlen(@(5))", "5"], {
    ...varying,
    gives: (site) => types.FixedString(constantInteger(site, 0, 1, 0xffffff) ?? 1),
    emit: emitBytes,
  }),
  scalar("randomPrintableASCII", "`n` random characters from space to tilde.", ["match(@(5), '^[ -~]{5}$')", "true"], {
    ...varying,
    gives: types.String,
    emit: (scope, [{ integer }]) =>
      randomText(scope, checkedSize(scope, integer.max(0)), 1, (at, bits) =>
        at.store("u8", bits.shrU(32).mul(PRINTABLE).shrU(32).toI32().add(32)),
      ),
  }),
];
