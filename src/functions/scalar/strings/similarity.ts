/** How alike two strings or arrays are. */
import { isAscii } from "node:buffer";
import { fail } from "../../../common/errors.js";
import { decodeText } from "../../../common/utf8.js";
import { F64, type I32 } from "../../../kernels/numbers.js";
import * as kernels from "../../../kernels/similarity.js";
import { type DataType, types } from "../../../types/data-type.js";
import { integerValue, type Value } from "../../../types/value.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { keyOf } from "../arrays/sets.js";
import { unifiedType } from "../constants.js";
import { type Parameter, type Sample, scalar } from "../define.js";
import { withUtf8Twin } from "./basics.js";
import { inVariants } from "./searching.js";
import { asLength, CHARACTERS, firstBytes, measureOf } from "./text.js";

type Units = ArrayLike<unknown>;

/** These take time in proportion to the product of the lengths. */
const MOST_CELLS = 2 ** 28;

function checkSizes(a: Units, b: Units): void {
  if (a.length * b.length <= MOST_CELLS) return;
  fail(
    "TOO_LARGE_STRING_SIZE",
    `Lengths of ${a.length} and ${b.length} are too large to compare: the product may be 2^28`,
  );
}

/** Inserting or dropping costs an item's weight, and replacing it the weights of both, or 1 without weights. */
function editDistance(a: Units, b: Units, weights?: readonly [readonly number[], readonly number[]]): number {
  checkSizes(a, b);
  const costs = [0];
  for (let j = 0; j < b.length; j++) costs.push(costs[j] + (weights ? weights[1][j] : 1));
  for (let i = 0; i < a.length; i++) {
    const drop = weights ? weights[0][i] : 1;
    let diagonal = costs[0];
    costs[0] += drop;
    for (let j = 0; j < b.length; j++) {
      const insert = weights ? weights[1][j] : 1;
      const replaced = a[i] === b[j] ? diagonal : diagonal + (weights ? drop + insert : 1);
      diagonal = costs[j + 1];
      costs[j + 1] = Math.min(replaced, diagonal + drop, costs[j] + insert);
    }
  }
  return costs[b.length];
}

function editDistanceWithSwaps(a: Units, b: Units): number {
  checkSizes(a, b);
  let [older, before]: number[][] = [[], Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 0; i < a.length; i++) {
    const costs = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const swapped = i && j && a[i] === b[j - 1] && a[i - 1] === b[j] ? older[j - 1] + 1 : Infinity;
      costs.push(Math.min(before[j] + Number(a[i] !== b[j]), before[j + 1] + 1, costs[j] + 1, swapped));
    }
    [older, before] = [before, costs];
  }
  return before[b.length];
}

function mismatches(a: Units, b: Units): number {
  let count = 0;
  for (let i = 0; i < a.length || i < b.length; i++) if (a[i] !== b[i]) count++;
  return count;
}

function jaccard(a: Units, b: Units): number {
  const [first, second] = [new Set(Array.from(a)), new Set(Array.from(b))];
  const shared = [...first].filter((unit) => second.has(unit)).length;
  return shared && shared / (first.size + second.size - shared);
}

const unitsOf = (bytes: Buffer, byCharacters: boolean): Units =>
  byCharacters && !isAscii(bytes) ? Array.from(decodeText(bytes), (c) => c.codePointAt(0)) : bytes;

function measure(
  names: string,
  summary: string,
  sample: Sample,
  type: DataType,
  compute: (a: Units, b: Units) => number,
) {
  const bind = (site: CallSite): ScalarBinding => {
    const byCharacters = measureOf(site) === CHARACTERS;
    const evaluate = (a: Buffer, b: Buffer): Value => {
      const result = compute(unitsOf(a, byCharacters), unitsOf(b, byCharacters));
      return type.kind === "Float" ? result : integerValue(type, result);
    };
    return { type, canFail: true, onBytes: true, evaluate };
  };
  return scalar(names, summary, sample, { takes: ["string", "string"], bind });
}

function kernelMeasure(
  names: string,
  summary: string,
  sample: Sample,
  type: DataType,
  compute: (a: kernels.Units, b: kernels.Units, allocate: EmitScope["allocate"]) => F64 | I32,
) {
  const bind = (site: CallSite): ScalarBinding => ({
    type,
    canFail: true,
    costly: true,
    emit: (scope, texts) => {
      const isTooLarge = texts
        .map(({ text }) => text.length.maxU(4).toU64())
        .reduce((a, b) => a.mul(b))
        .gtU(MOST_CELLS);
      scope.failIf(
        isTooLarge,
        "TOO_LARGE_STRING_SIZE",
        "The strings are too large to compare: their lengths' product may be 2^28",
      );
      const [a, b] = texts.map(({ text }) =>
        kernels.unitsOf(
          firstBytes(text, text.length.mul(isTooLarge.not())),
          measureOf(site) === CHARACTERS,
          scope.allocate,
        ),
      );
      const result = compute(a, b, scope.allocate);
      return result instanceof F64 ? result : asLength(result);
    },
  });
  return scalar(names, summary, sample, { takes: ["string", "string"], bind });
}

/** Of 4 bytes or 3 characters, as in ClickHouse. Gives the counts of the first text, of the second and of both. */
function countGrams(texts: readonly Buffer[], byCharacters: boolean): [number, number, number] {
  const size = byCharacters ? 3 : 4;
  const [first, second] = texts.map((bytes) => {
    const units = Array.from(unitsOf(bytes, byCharacters));
    return units.slice(size - 1).map((_, i) => units.slice(i, i + size).join());
  });
  const left = new Map<string, number>();
  for (const gram of first) left.set(gram, (left.get(gram) ?? 0) + 1);
  const shared = second.filter((gram) => left.get(gram) && left.set(gram, (left.get(gram) ?? 0) - 1)).length;
  return [first.length, second.length, shared];
}

const byGrams = (name: string, summary: string, result: string, score: (...counts: number[]) => number) =>
  inVariants(name, summary, ["'teapot', 'teapot'", result], ["string", "string"], (site, { suffix, fold }) =>
    site.compose.apply(
      `${site.name}.step`,
      site.args.map((text) => fold(site, text)),
      {
        type: types.Float32,
        onBytes: true,
        evaluate: (...texts: Buffer[]) => score(...countGrams(texts, suffix.endsWith("UTF8"))),
      },
    ),
  );

type Weights = [number[], number[]];

function arrayMeasure(
  name: string,
  summary: string,
  result: string,
  compute: (a: Units, b: Units, ...weights: Weights) => number,
) {
  const isWeighted = name !== "arrayLevenshteinDistance";
  const takes: Parameter[] = isWeighted ? ["array", "array", "floats", "floats"] : ["array", "array"];
  const evaluate = (a: Value[], b: Value[], ...weights: Weights): number => {
    if (isWeighted && (weights[0].length !== a.length || weights[1].length !== b.length)) {
      fail("SIZES_OF_ARRAYS_DONT_MATCH", `Function ${name} needs a weight for each element`);
    }
    return compute(a.map(keyOf), b.map(keyOf), ...weights);
  };
  return scalar(name, summary, [`[1, 2], [1, 3]${isWeighted ? ", [1, 1], [1, 1]" : ""}`, result], {
    takes,
    bind: (site) => {
      const common = unifiedType(site, site.args.slice(0, 2));
      return {
        type: isWeighted ? types.Float64 : types.UInt32,
        argumentTypes: [common, common],
        canFail: true,
        evaluate,
      };
    },
  });
}

const { UInt64, Float64 } = types;

export const similarityFunctions = (): ScalarFunction[] => [
  ...withUtf8Twin(
    kernelMeasure(
      "editDistance levenshteinDistance levenshtein",
      "The fewest insertions, deletions and replacements that turn one string into another.",
      ["'kitten', 'sitting'", "3"],
      UInt64,
      kernels.editDistance,
    ),
  ),
  measure(
    "damerauLevenshteinDistance",
    "As `editDistance`, where swapping neighbours is one step.",
    ["'ab', 'ba'", "1"],
    UInt64,
    editDistanceWithSwaps,
  ),
  measure(
    "byteHammingDistance mismatches hamming",
    "At how many positions two strings differ.",
    ["'karl', 'kurt'", "2"],
    UInt64,
    mismatches,
  ),
  ...withUtf8Twin(
    measure(
      "stringJaccardIndex jaccard",
      "The share of their characters that two strings both have.",
      ["'ab', 'b'", "0.5"],
      Float64,
      jaccard,
    ),
  ),
  kernelMeasure(
    "jaroSimilarity jaro_similarity",
    "Jaro's similarity, from 0 to 1.",
    ["round(@('martha', 'marhta'), 3)", "0.944"],
    Float64,
    kernels.jaro,
  ),
  kernelMeasure(
    "jaroWinklerSimilarity jaro_winkler_similarity",
    "As `jaroSimilarity`, raised for a common start.",
    ["round(@('martha', 'marhta'), 3)", "0.961"],
    Float64,
    kernels.jaroWinkler,
  ),
  ...byGrams(
    "ngramDistance",
    "The share of their n-grams that only one of two strings has.",
    "0",
    (a, b, both) => (a + b - 2 * both) / Math.max(a + b, 1),
  ),
  ...byGrams("ngramSearch", "The share of the second string's n-grams that the first has.", "1", (_, b, both) =>
    b ? both / b : 1,
  ),
  arrayMeasure("arrayLevenshteinDistance", "`editDistance` of two arrays.", "1", (a, b) => editDistance(a, b)),
  arrayMeasure(
    "arrayLevenshteinDistanceWeighted",
    "`editDistance` of two arrays, with a weight for each element.",
    "2",
    (a, b, ...weights) => editDistance(a, b, weights),
  ),
  arrayMeasure(
    "arraySimilarity",
    "1 less the weighted distance of two arrays over their total weight.",
    "0.5",
    (a, b, ...weights) => {
      const total = weights.flat().reduce((sum, weight) => sum + weight, 0);
      return total ? 1 - editDistance(a, b, weights) / total : 1;
    },
  ),
];
