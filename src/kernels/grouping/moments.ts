import { type DataType, scaleOf, types } from "../../types/data-type.js";
import type { Integer } from "../integer.js";
import { F64 } from "../numbers.js";
import type { Scalar } from "../sql-value.js";
import type { Fold } from "./accumulator.js";

/** A number of any type as a float. */
export function realValue(value: Scalar, type: DataType): F64 {
  if (value instanceof F64) return value;
  const whole = (value as Integer).toF64();
  return scaleOf(type) > 0 ? whole.div(10 ** scaleOf(type)) : whole;
}

/** The power to which each variable is raised in a product. */
export type Powers = readonly number[];

const choose = (n: number, k: number): number => (k === 0 ? 1 : (choose(n - 1, k - 1) * n) / k);

/** Sums of products of powers of `x - origin`. The origin is the first value, so large means cost no precision. */
export class Moments {
  readonly origins: readonly F64[];
  private readonly sums: readonly F64[];

  /** With each product, `products` must hold all that have lower powers. */
  constructor(
    private readonly products: readonly Powers[],
    readonly count: F64,
    fields: readonly Scalar[],
  ) {
    this.origins = fields.slice(0, products[0].length) as F64[];
    this.sums = fields.slice(products[0].length) as F64[];
  }

  sum(...powers: Powers): F64 {
    return this.sums[this.products.findIndex((product) => String(product) === String(powers))] ?? this.count;
  }

  /** A sum as it would be if each value were larger by its part of `shifts`, by the binomial theorem. */
  shifted(powers: Powers, shifts: readonly F64[]): F64 {
    const lowerPowers = [
      powers.map(() => 0),
      ...this.products.filter((lower) => lower.every((k, i) => k <= powers[i])),
    ];
    const terms = lowerPowers.flatMap((lower) => {
      const sum = this.sum(...lower);
      if (sum.constant === 0) return [];
      const weight = powers.reduce((product, n, i) => product * choose(n, lower[i]), 1);
      const factors = [
        sum,
        sum.fn.f64(weight),
        ...shifts.flatMap((shift, i) => Array<F64>(powers[i] - lower[i]).fill(shift)),
      ];
      return factors.filter(({ constant }) => constant !== 1).reduce((product, factor) => product.mul(factor));
    });
    return terms.reduce((total, term) => total.add(term));
  }
}

export function momentSums(argumentTypes: readonly DataType[], products: readonly Powers[]): Fold {
  const momentsOf = (count: Integer, fields: readonly Scalar[]): Moments =>
    new Moments(products, count.range.max === 1n ? count.fn.f64(1) : count.toF64(), fields);
  return {
    key: `moments ${products.join(" ")}`,
    fields: [...argumentTypes, ...products].map(() => ({ type: types.Float64 })),
    zeroIsNeutral: false,
    lift(args) {
      const origins = args.map((arg, i) => realValue(arg, argumentTypes[i]));
      return [...origins, ...products.map(() => origins[0].fn.f64(0))];
    },
    combine(earlier, later) {
      const [kept, added] = [earlier, later].map(({ count, fields }) => momentsOf(count, fields));
      const shifts = added.origins.map((origin, i) => origin.sub(kept.origins[i]));
      return [...kept.origins, ...products.map((powers) => kept.sum(...powers).add(added.shifted(powers, shifts)))];
    },
  };
}
