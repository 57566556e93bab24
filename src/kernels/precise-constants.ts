/** Constants to about twice a float's precision, computed in fixed point, for the tables of `elementary.ts`. */

const BITS = 128n;
export const ONE = 1n << BITS;

export const times = (a: bigint, b: bigint): bigint => (a * b) / ONE;
export const over = (a: bigint, b: bigint): bigint => (a * ONE) / b;

/** `x + x^3/3 + ...`, or with alternating signs: the inverse hyperbolic or the inverse tangent. */
function oddSeries(x: bigint, sign: 1n | -1n): bigint {
  const step = sign * times(x, x);
  let sum = 0n;
  for (let power = x, n = 1n; power !== 0n; power = times(power, step), n += 2n) sum += power / n;
  return sum;
}

/** The natural logarithm of `a / b`. */
export const logOfRatio = (a: number, b: number): bigint => 2n * oddSeries(over(BigInt(a - b), BigInt(a + b)), 1n);

/** Of `a / b`, from 0 to 1. Halving the range makes the series quick. */
export function arcTangent(a: number, b: number): bigint {
  if (2 * a <= b) return oddSeries(over(BigInt(a), BigInt(b)), -1n);
  return pi() / 4n - arcTangent(b - a, b + a);
}

/** Of `a / b`, which is at most a half. */
export function arcSine(a: number, b: number): bigint {
  const x = over(BigInt(a), BigInt(b));
  let sum = 0n;
  for (let [term, n] = [x, 1n]; term > 0n; n += 2n) {
    sum += term / n;
    term = (times(term, times(x, x)) * n) / (n + 1n);
  }
  return sum;
}

export const pi = (): bigint => 16n * oddSeries(ONE / 5n, -1n) - 4n * oddSeries(ONE / 239n, -1n);

/** The terms of the exponential series, summed separately by their number modulo 4. */
function exponentialTerms(x: bigint): bigint[] {
  const sums = [0n, 0n, 0n, 0n];
  for (let term = ONE, n = 0; term !== 0n; term = times(term, x) / BigInt(++n)) sums[n % 4] += term;
  return sums;
}

export const exponential = (x: bigint): bigint => exponentialTerms(x).reduce((a, b) => a + b);

export function sine(x: bigint): bigint {
  const sums = exponentialTerms(x);
  return sums[1] - sums[3];
}

export const toFloat = (value: bigint): number => Number(value) / Number(ONE);

/** Floats that add up to the value. Each but the last is a multiple of 2 to the minus the next of `places`. */
export function inParts(value: bigint, ...places: number[]): number[] {
  let rest = value;
  const parts = places.map((count) => {
    const unit = ONE >> BigInt(count);
    const part = ((2n * rest + (rest < 0n ? -unit : unit)) / (2n * unit)) * unit;
    rest -= part;
    return toFloat(part);
  });
  return [...parts, toFloat(rest)];
}
