/** The skip indexes that hold a Bloom filter for each block: of whole values, of tokens, or of n-grams. */
import type { Region } from "../../../columns/region.js";
import { makeVector, skipRows, type Vector } from "../../../columns/vector.js";
import type { Call, Expression } from "../../../expressions/expression.js";
import { gatherChildren, writePlain } from "../../../kernels/vectors.js";
import { type DataType, isNested, sameBareType } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import type { Value } from "../../../types/value.js";
import type { IndexDefinition } from "../../part-schema.js";
import { comparableOf, neighborsOf } from "../comparable.js";
import type { Leaf } from "../condition.js";
import { allowedFor, isSameOverTable, pointsOf } from "../implied.js";
import { blocksOf, type SkipIndexKind } from "./definition.js";
import { hashNeedles, hashTerms, type Terms } from "./terms.js";

/** A row passes only if, for one of these lists, it has all the terms of all the values in it. */
type Needles = readonly (readonly Value[])[];

const MOST_NEEDLES = 10_000;
const ROWS_AT_A_TIME = 4096;

const elementTypeOf = (type: DataType): DataType => (type.kind === "Array" ? type.element : type);

function elementsOf(vector: Vector, rows: number, scratch: Region): { vector: Vector; rows: number } {
  if (vector.type.kind !== "Array") return { vector, rows };
  const lists = scratch.allocateRows(rows, 8);
  writePlain(vector, rows, lists, 0);
  const children = gatherChildren(
    makeVector(vector.type, lists, { children: vector.children }),
    lists,
    rows,
    0,
    scratch,
  );
  return { vector: children.columns[0], rows: children.rows };
}

/** Sets the bits of each term, or with `onlyTests` tells whether they are all set. */
function probe(filter: Uint8Array, terms: Uint32Array, hashCount: number, onlyTests: boolean): boolean {
  const scale = (8 * filter.length) / 2 ** 32;
  for (let term = 0; term < terms.length; term += 2) {
    for (let i = 0, hash = terms[term]; i < hashCount; i++, hash = (hash + terms[term + 1]) >>> 0) {
      const bit = Math.floor(hash * scale);
      if (!onlyTests) filter[bit >>> 3] |= 1 << (bit & 7);
      else if ((filter[bit >>> 3] & (1 << (bit & 7))) === 0) return false;
    }
  }
  return true;
}

type Design = Readonly<{
  terms(index: IndexDefinition): Terms;
  hashCount(index: IndexDefinition): number;
  /** The size of a block's filter, if the most that any block holds is `values`. */
  bytes(index: IndexDefinition, values: number): number;
  /** For a call on the key that is not a comparison. `constant` is its second argument. */
  needlesOf?(name: string, constant: Value, index: IndexDefinition): Needles | undefined;
}>;

/** `has`, `hasAny` and `hasAll` of an array, whose constants must be values of its elements' type. */
function soughtElements({ name, args: [array, wanted] }: Call): Needles | undefined {
  if (wanted.kind !== "constant" || wanted.value === null || !["has", "hasAny", "hasAll"].includes(name))
    return undefined;
  const [type, given] = [elementTypeOf(array.type), name === "has" ? wanted.type : elementTypeOf(wanted.type)];
  const side = comparableOf({ ...array, kind: "parameter", key: 0, type });
  const values = (name === "has" ? [wanted.value] : (wanted.value as readonly Value[])).map((value) => {
    if (value === null || sameBareType(type, given)) return value ?? undefined;
    const near = neighborsOf(side, { type: given, value });
    const point = near && { value: near.below, open: false };
    return point && pointsOf({ intervals: [{ low: point, high: point }], hasNull: false }, type)?.[0];
  });
  if (!values.every((value) => value !== undefined)) return undefined;
  return name === "hasAny" ? values.map((value) => [value]) : [values];
}

function needlesFor(leaf: Leaf, key: Expression, index: IndexDefinition, design: Design): Needles | undefined {
  if (leaf.kind === "in") {
    const set = isNested(key.type) ? undefined : allowedFor(leaf, key);
    return set && !set.hasNull ? pointsOf(set, key.type)?.map((value) => [value]) : undefined;
  }
  const { call } = leaf;
  if (call?.args.length !== 2 || !isSameOverTable(call.args[0], key)) return undefined;
  if (key.type.kind === "Array") return soughtElements(call);
  const [, argument] = call.args;
  return argument.kind === "constant" ? design.needlesOf?.(call.name, argument.value, index) : undefined;
}

function bloomIndex(design: Design, traits: Pick<SkipIndexKind, "parameters" | "objection">): SkipIndexKind {
  return {
    ...traits,
    *build(source, index, job) {
      const { scratch } = job;
      const blocks = blocksOf(index, job);
      const countIn = ([start, rows]: [number, number]): number => {
        scratch.reset();
        return elementsOf(skipRows(source, start), rows, scratch).rows;
      };
      const bytes = design.bytes(
        index,
        blocks.reduce((most, block) => Math.max(most, countIn(block)), 1),
      );
      const filters = new Uint8Array(blocks.length * bytes);
      for (const [block, [first, count]] of blocks.entries()) {
        for (let start = first; start < first + count; start += ROWS_AT_A_TIME) {
          scratch.reset();
          const { vector, rows } = elementsOf(
            skipRows(source, start),
            Math.min(ROWS_AT_A_TIME, first + count - start),
            scratch,
          );
          const terms = hashTerms(vector, rows, design.terms(index), scratch);
          yield void probe(filters.subarray(block * bytes, (block + 1) * bytes), terms, design.hashCount(index), false);
        }
      }
      return filters;
    },
    test(leaf, { expression }, index) {
      const needles = needlesFor(leaf, expression, index, design);
      if (!needles || needles.length > MOST_NEEDLES) return undefined;
      const hashed = hashNeedles(elementTypeOf(expression.type), needles, design.terms(index));
      if (hashed.some(({ length }) => length === 0)) return undefined;
      return (stored, blocks) => (block) => {
        const bytes = stored.length / blocks;
        const filter = stored.subarray(block * bytes, (block + 1) * bytes);
        return hashed.some((terms) => probe(filter, terms, design.hashCount(index), true));
      };
    },
  };
}

export const valueBloomIndex = bloomIndex(
  {
    terms: () => "whole",
    hashCount: ({ parameters: [rate] }) => Math.max(1, Math.round(-Math.log2(rate))),
    bytes: ({ parameters: [rate] }, values) => Math.max(8, Math.ceil((-values * Math.log2(rate)) / Math.LN2 / 8)),
  },
  {
    parameters: [{ name: "false_positive_rate", least: 1e-9, most: 1, initial: 0.025 }],
    objection: (type) => (isNested(elementTypeOf(type)) ? "plain values, or an array of them" : undefined),
  },
);

const [LEADING_TOKEN, TRAILING_TOKEN] = [/^[A-Za-z0-9\u0080-\uffff]+/, /[A-Za-z0-9\u0080-\uffff]+$/];

/** Text that a row has, with whether that row may have more text just before it, and just after it. */
type Fragment = readonly [text: string, isOpenBefore: boolean, isOpenAfter: boolean];

function fragmentsOf(name: string, text: string): Fragment[] | undefined {
  if (name === "like") {
    // An escape ends a piece too, together with the character that it protects.
    const pieces = text.split(/[%_]|\\.?/su);
    return pieces.map((piece, i) => [piece, i > 0, i < pieces.length - 1]);
  }
  if (name === "hasToken") return [[text, false, false]];
  return name === "startsWith" || name === "endsWith"
    ? [[text, name === "endsWith", name === "startsWith"]]
    : undefined;
}

function textNeedles(name: string, constant: Value, { type }: IndexDefinition): Needles | undefined {
  const wholeTokens = ([text, isOpenBefore, isOpenAfter]: Fragment): string => {
    const rest = isOpenBefore ? text.replace(LEADING_TOKEN, "") : text;
    return isOpenAfter ? rest.replace(TRAILING_TOKEN, "") : rest;
  };
  const certain = (fragment: Fragment): string => (type === "tokenbf_v1" ? wholeTokens(fragment) : fragment[0]);
  if (name === "multiSearchAny" && Array.isArray(constant) && constant.every((item) => typeof item === "string")) {
    return constant.map((text) => [certain([text, true, true])]);
  }
  const fragments = typeof constant === "string" ? fragmentsOf(name, constant) : undefined;
  return fragments && [fragments.map(certain)];
}

const FILTER_PARAMETERS = [
  { name: "size_in_bytes", least: 1, most: 1 << 24 },
  { name: "hash_functions", least: 1, most: 64 },
  { name: "seed", least: 0, most: 2 ** 64, initial: 0 },
];

/** The filter's size and its number of hashes are the parameters from `first` on. */
function textIndex(terms: Design["terms"], own: SkipIndexKind["parameters"]): SkipIndexKind {
  const first = own.length;
  return bloomIndex(
    {
      terms,
      bytes: ({ parameters }) => Math.ceil(parameters[first]),
      hashCount: ({ parameters }) => parameters[first + 1],
      needlesOf: textNeedles,
    },
    {
      parameters: [...own, ...FILTER_PARAMETERS],
      objection: (type) => (layoutOf(elementTypeOf(type)).kind === "string" ? undefined : "strings"),
    },
  );
}

export const tokenBloomIndex = textIndex(() => "tokens", []);
export const ngramBloomIndex = textIndex(({ parameters: [n] }) => Math.ceil(n), [{ name: "n", least: 1, most: 64 }]);
