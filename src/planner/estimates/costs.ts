/** Costs, in about nanoseconds of one thread. */
import { bindingOf } from "../../expressions/binding.js";
import type { Expression } from "../../expressions/expression.js";
import type { Estimate, Plan } from "../plan.js";
import { expressionsOf } from "../traverse.js";
import { type Estimator, tableProfile } from "./estimator.js";

const READ_BYTE = 0.1;
const CHEAP_CALL = 0.5;
const STRING_CALL = 4;
export const COSTLY_CALL = 15;
const INTERPRETED_CALL = 100;
const OUTPUT_ROW = 3;
const COMPARISON = 3;
/** A hash table with more rows than this no longer fits the processor's cache. */
const CACHED_ROWS = 50_000;

/** For one row. */
export function expressionCost(expression: Expression): number {
  if (expression.kind !== "call") return 0;
  const { binding } = bindingOf(expression);
  const plain = expression.args.some(({ type }) => type.kind === "String") ? STRING_CALL : CHEAP_CALL;
  const own = binding.evaluate ? INTERPRETED_CALL : binding.costly ? COSTLY_CALL : plain;
  return expression.args.reduce((sum, arg) => sum + expressionCost(arg), own);
}

const lookupCost = (tableRows: number): number => 2 + 2 * Math.log2(1 + tableRows / CACHED_ROWS);
const buildCost = (rows: number): number => rows * (6 + 2 * lookupCost(rows));

export const hashJoinCost = (probeRows: number, buildRows: number, resultRows: number): number =>
  buildCost(buildRows) + probeRows * lookupCost(buildRows) + resultRows * OUTPUT_ROW;

/** What a step costs besides its inputs: before its first row, and after. */
function ownCost(step: Plan, rows: number, estimator: Estimator): [before: number, after: number] {
  const perRow = expressionsOf(step).reduce((sum, expression) => sum + expressionCost(expression), 0);
  if (step.kind === "scan") {
    const read = Math.min(tableProfile(step).rows, step.filters.length > 0 ? Infinity : (step.limit ?? Infinity));
    return [0, read * (perRow + READ_BYTE * estimator.width(step, step.columns))];
  }
  const [inputRows = rows, buildRows = 0] = step.inputs.map((input) => estimator.rows(input));
  switch (step.kind) {
    case "aggregate": {
      const lookups = step.keys.length > 0 ? lookupCost(rows) + step.keys.length : 0;
      return [inputRows * (perRow + lookups + step.calls.length) + buildCost(rows), rows * OUTPUT_ROW];
    }
    case "join": {
      const before = buildCost(buildRows);
      if (step.keys.length === 0) return [before, inputRows * buildRows * (perRow + 1)];
      return [before, hashJoinCost(inputRows, buildRows, rows) - before + inputRows * perRow];
    }
    case "sort":
    case "window":
      return [inputRows * (perRow + COMPARISON * Math.log2(1 + inputRows)), rows * OUTPUT_ROW];
    case "topN":
      return [inputRows * (perRow + 1) + rows * COMPARISON * Math.log2(1 + rows), rows * OUTPUT_ROW];
    default:
      return [0, inputRows * perRow];
  }
}

const waitsForAllInput = ({ kind }: Plan): boolean =>
  kind === "aggregate" || kind === "sort" || kind === "topN" || kind === "window";

/** The plan with an estimate on every step. */
export function withEstimates(plan: Plan, estimator: Estimator): Plan & { estimate: Estimate } {
  const inputs = plan.inputs.map((input) => withEstimates(input, estimator));
  const rows = estimator.rows(plan);
  const [before, after] = ownCost(plan, rows, estimator);
  let [startupCost, totalCost] = [before, before + after];
  inputs.forEach(({ estimate }, i) => {
    const isAwaited = waitsForAllInput(plan) || (plan.kind === "join" && i === 1) || (plan.kind === "cte" && i === 0);
    startupCost += isAwaited ? estimate.totalCost : estimate.startupCost;
    totalCost += estimate.totalCost;
  });
  const distinct = plan.kind === "aggregate" ? estimator.distinctStrings(plan) : undefined;
  const estimate = {
    rows: Math.round(rows),
    width: Math.round(estimator.width(plan)),
    startupCost,
    totalCost,
    distinct,
    memoryBytes: 0,
    spills: false,
  };
  return Object.assign({}, plan, { inputs, estimate });
}
