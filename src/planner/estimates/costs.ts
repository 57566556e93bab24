/** What work costs, in about nanoseconds of one thread. */
import { bindingOf, expressionOf } from "../../expressions/binding.js";
import type { Expression } from "../../expressions/expression.js";

export const READ_BYTE = 0.1;
const CHEAP_CALL = 0.5;
const STRING_CALL = 4;
export const COSTLY_CALL = 15;
const INTERPRETED_CALL = 100;
export const OUTPUT_ROW = 3;
const COPIED_BYTE = 0.3;
const COMPARISON = 3;
/** Testing a row of a scan against a run-time filter. */
const FILTER_TEST = 1;
const MERGED_ROW = 4;
/** A hash table with more rows than this no longer fits the processor's cache. */
const CACHED_ROWS = 50_000;
/** What a row takes in a hash table or a sort, besides its columns. */
const ENTRY_BYTES = 16;

/** For one row. */
export function expressionCost(expression: Expression): number {
  if (expression.kind !== "call") return 0;
  const { binding } = bindingOf(expression);
  if (binding.equivalent) return expressionCost(expressionOf(binding.equivalent));
  const plain = expression.args.some(({ type }) => type.kind === "String") ? STRING_CALL : CHEAP_CALL;
  const own = binding.evaluate ? INTERPRETED_CALL : binding.costly || binding.execute ? COSTLY_CALL : plain;
  return expression.args.reduce((sum, arg) => sum + expressionCost(arg), own);
}

export const heldBytes = (rows: number, width: number): number => rows * (width + ENTRY_BYTES);
export const copyCost = (rows: number, width: number): number => rows * (1 + COPIED_BYTE * width);
export const lookupCost = (tableRows: number): number => 2 + 2 * Math.log2(1 + tableRows / CACHED_ROWS);
export const buildCost = (rows: number, width: number): number =>
  copyCost(rows, width) + rows * (5 + 2 * lookupCost(rows));
export const sortCost = (rows: number, width: number): number =>
  copyCost(rows, 2 * width) + rows * COMPARISON * Math.log2(1 + rows);
export const mergeCost = (rows: number): number => rows * MERGED_ROW;
/** Writing rows to a temporary file and reading them back. */
export const spillCost = (rows: number, width: number): number => 4 * copyCost(rows, width + ENTRY_BYTES);

/** An input of a join, with what it would cost in either role. */
export type JoinInput = Readonly<{
  rows: number;
  build: number;
  lookup: number;
  /** The work within it that a run-time filter on its key saves in proportion, such as grouping by that key. */
  avoidable: number;
}>;

export function joinInput(rows: number, width: number, avoidable = 0): JoinInput {
  return { rows, build: buildCost(rows, width), lookup: lookupCost(rows), avoidable };
}

/** Without its result. `matched` is how many probe rows get past the run-time filter, if the join can have one. */
export function hashJoinCost(probe: JoinInput, build: JoinInput, matched = probe.rows): number {
  const unfiltered = probe.rows * build.lookup;
  if (matched >= probe.rows) return build.build + unfiltered;
  const saved = probe.avoidable * (1 - matched / probe.rows);
  return build.build + Math.min(unfiltered, probe.rows * FILTER_TEST + matched * build.lookup) - saved;
}

export const nestedLoopCost = (outer: JoinInput, inner: JoinInput, perPair = 0): number =>
  inner.build + outer.rows * inner.rows * (1 + perPair);
