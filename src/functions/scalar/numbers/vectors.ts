/** Norms and distances of vectors, which are arrays or tuples of numbers. */
import { fail } from "../../../common/errors.js";
import { elementary } from "../../../kernels/elementary.js";
import { state } from "../../../kernels/hashes/words.js";
import type { F64 } from "../../../kernels/numbers.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { types } from "../../../types/data-type.js";
import { formatValue } from "../../../types/format-value.js";
import type { Argument, CallSite, EmitScope, ScalarFunction } from "../../definition.js";
import { elementOf, expectAt, isInteger, isStandard } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { type Parameter, scalar } from "../define.js";
import { alignedFields } from "../tuples.js";
import { asFloat } from "./numeric.js";

/** Running totals over the elements at each position. `p` is the power of the Lp forms. */
type Measure = Readonly<{
  totals: number;
  step(totals: F64[], elements: F64[], p: F64): F64[];
  result(totals: F64[], p: F64): F64;
}>;

/** Of the one vector, or of the difference of two. */
function norm(add: (total: F64, x: F64, p: F64) => F64, finish = (total: F64, _: F64): F64 => total): Measure {
  return {
    totals: 1,
    step: ([total], [x, y], p) => [add(total, y ? x.sub(y) : x, p)],
    result: ([total], p) => finish(total, p),
  };
}

const addSquare = (total: F64, x: F64): F64 => total.add(x.mul(x));
const PRODUCT: Measure = { totals: 1, step: ([total], [x, y]) => [total.add(x.mul(y))], result: ([total]) => total };
const COSINE: Measure = {
  totals: 3,
  step: ([product, first, second], [x, y]) => [product.add(x.mul(y)), addSquare(first, x), addSquare(second, y)],
  result: ([product, first, second]) => product.div(first.mul(second).sqrt()),
};

function measured(
  site: CallSite,
  vectors: readonly Argument[],
  measure: Measure,
  power = site.compose.literal(2),
): Argument {
  const { compose } = site;
  const isTuple = vectors.every(({ type }) => type.kind === "Tuple");
  if (isTuple) alignedFields(site, vectors);
  else for (const i of vectors.keys()) expectAt(site, i, "an array of numbers");
  const asArray = (tuple: Argument): Argument =>
    compose.call("array", ...compose.fields(tuple).map((field) => compose.call("toFloat64", field)));
  const arrays = isTuple ? vectors.map(asArray) : vectors;
  const isNarrow = arrays.map(elementOf).every((type) => type.kind === "Float" && type.bits === 32);
  const type = {
    ...(isNarrow ? types.Float32 : types.Float64),
    nullable: arrays.some((array) => elementOf(array).nullable),
  };
  if (!(Number(formatValue(power.constant ?? null, power.type)) >= 1))
    fail("ARGUMENT_OUT_OF_BOUND", `The power of ${site.name} must be a constant from 1 on`);
  const emit = ({ fn, failIf }: EmitScope, [given, ...lists]: readonly SqlValue[]): SqlValue => {
    const [size, other = size] = lists.map(({ text }) => text.length);
    failIf(size.ne(other), "SIZES_OF_ARRAYS_DONT_MATCH", `The arrays of ${site.name} must have the same length`);
    const [totals, isNull] = [state(...new Array<F64>(measure.totals).fill(fn.f64(0))), fn.variable(fn.i32(0))];
    fn.forEachRow(size.minU(other), (i) => {
      const elements = lists.map((list) => list.element(i));
      totals.set(measure.step(totals.get(), elements.map(asFloat), asFloat(given)));
      if (type.nullable) isNull.set(elements.reduce((any, element) => any.or(element.isNull), isNull.get()));
    });
    const result = measure.result(totals.get(), asFloat(given));
    return new SqlValue(type, isNarrow ? result.roundToF32() : result, type.nullable ? isNull.get() : fn.i32(0));
  };
  return compose.apply(`${site.name}.step`, [power, ...arrays], {
    type,
    costly: true,
    canFail: arrays.length > 1,
    emit,
  });
}

function normFamily(
  name: string,
  what: string,
  measure: Measure,
  [ofVector, unit]: readonly string[],
  aliases = "",
): ScalarFunction[] {
  const [more, p]: [Parameter[], string] = name === "Lp" ? [["number"], ", 1"] : [[], ""];
  const normOf = (site: CallSite, vector: Argument, power?: Argument): Argument =>
    measured(site, [vector], measure, power);
  const both = [
    scalar(`${name}Norm norm${name}`, `The ${what} of a vector.`, [`[3, -4]${p}`, ofVector], {
      takes: ["any", ...more],
      expand: normOf,
    }),
    scalar(
      `${name}Distance distance${name}${aliases}`,
      `\`${name}Norm\` of the difference of two vectors.`,
      [`(4, 0), (1, 4)${p}`, ofVector],
      {
        takes: ["any", "any", ...more],
        expand: (site, a, b, power) => measured(site, [a, b], measure, power),
      },
    ),
  ];
  if (!unit) return both;
  const normalize = scalar(
    `${name}Normalize normalize${name}`,
    `A vector over its \`${name}Norm\`.`,
    [`(0, -4)${p}`, unit],
    {
      takes: ["any", ...more],
      expand: (site, vector, power) => site.compose.call("divide", vector, normOf(site, vector, power)),
    },
  );
  return [...both, normalize];
}

/** Integers stay exact. */
function dotProduct(site: CallSite, a: Argument, b: Argument): Argument {
  const { compose } = site;
  const times = (...factors: Argument[]): Argument => compose.call("multiply", ...factors);
  if (a.type.kind === "Tuple" && b.type.kind === "Tuple") {
    return alignedFields(site, [a, b])
      .map((pair) => times(...pair))
      .reduce((sum, term) => compose.call("plus", sum, term));
  }
  const areWhole = [a, b].every((array) => array.type.kind === "Array" && isInteger(elementOf(array)));
  if (!areWhole) return measured(site, [a, b], PRODUCT);
  const products = mapped(site, [a, b], times);
  const sum = compose.call("arraySum", products);
  return isStandard(site) ? sum : compose.cast(sum, { ...elementOf(products), nullable: sum.type.nullable });
}

/** The counts of true and false positives after each distinct score, from the highest. */
function confusions(scores: readonly number[], labels: readonly number[]): [number, number][] {
  if (scores.length !== labels.length) fail("BAD_ARGUMENTS", "There must be a label for each score");
  const order = [...scores.keys()].sort((a, b) => scores[b] - scores[a]);
  const points: [number, number][] = [[0, 0]];
  let hits = 0;
  order.forEach((index, i) => {
    hits += Number(labels[index] > 0);
    if (scores[index] !== scores[order[i + 1]]) points.push([hits, i + 1 - hits]);
  });
  return points;
}

function areaUnderRoc(scores: number[], labels: number[], isScaled = 1): number {
  const points = confusions(scores, labels);
  const area = points
    .slice(1)
    .reduce((sum, [hits, misses], i) => sum + ((misses - points[i][1]) * (hits + points[i][0])) / 2, 0);
  const [positives, negatives] = points[points.length - 1];
  return isScaled ? area / (positives * negatives) : area;
}

function areaUnderPrecision(scores: number[], labels: number[]): number {
  const points = confusions(scores, labels);
  const area = points
    .slice(1)
    .reduce((sum, [hits, misses], i) => sum + (hits / (hits + misses)) * (hits - points[i][0]), 0);
  return area && area / points[points.length - 1][0];
}

const SCORED = "[0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]";

export const vectorFunctions = (): ScalarFunction[] => [
  ...normFamily(
    "L1",
    "sum of the magnitudes",
    norm((total, x) => total.add(x.abs())),
    ["7", "(0,-1)"],
  ),
  ...normFamily(
    "L2",
    "length",
    norm(addSquare, (total) => total.sqrt()),
    ["5", "(0,-1)"],
    " list_distance array_distance",
  ),
  ...normFamily("L2Squared", "sum of the squares", norm(addSquare), ["25"]),
  ...normFamily(
    "Linf",
    "largest magnitude",
    norm((total, x) => total.max(x.abs())),
    ["4", "(0,-1)"],
  ),
  ...normFamily(
    "Lp",
    "`p`th root of the sum of the `p`th powers",
    norm(
      (total, x, p) => total.add(elementary.power(x.abs(), p)),
      (total, p) => elementary.power(total, p.fn.f64(1).div(p)),
    ),
    ["7", "(0,-1)"],
  ),
  scalar(
    "dotProduct scalarProduct arrayDotProduct list_dot_product list_inner_product",
    "The dot product of two vectors.",
    ["[1, 2], [3, 4]", "11"],
    {
      takes: ["any", "any"],
      expand: dotProduct,
    },
  ),
  scalar(
    "list_cosine_similarity array_cosine_similarity",
    "The cosine of the angle between two vectors.",
    ["[3, 4], [1, 0]", "0.6"],
    {
      takes: ["any", "any"],
      expand: (site, a, b) => measured(site, [a, b], COSINE),
    },
  ),
  scalar(
    "cosineDistance distanceCosine list_cosine_distance",
    "1 less the cosine of the angle between two vectors.",
    ["[3, 4], [1, 0]", "0.4"],
    {
      takes: ["any", "any"],
      expand: (site, a, b) =>
        measured(site, [a, b], { ...COSINE, result: (totals, p) => COSINE.result(totals, p).neg().add(1) }),
    },
  ),
  scalar(
    "arrayROCAUC arrayAUC",
    "The area under the ROC curve of scores and labels; unscaled after a third argument of 0.",
    [SCORED, "0.75"],
    {
      takes: ["floats", "floats", "count?"],
      gives: types.Float64,
      evaluate: areaUnderRoc,
    },
  ),
  scalar(
    "arrayAUCPR arrayPRAUC",
    "The area under the curve of precision and recall.",
    [`round(@(${SCORED}), 3)`, "0.833"],
    {
      takes: ["floats", "floats"],
      gives: types.Float64,
      evaluate: areaUnderPrecision,
    },
  ),
];
