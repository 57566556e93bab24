/** The costs and the memory of whole steps. */
import { budgetBytes } from "../../columns/allocator.js";
import { weakMemo } from "../../common/memo.js";
import type { Settings } from "../../common/settings.js";
import type { AggregateStep, Estimate, JoinStep, Plan, ScanStep } from "../plan.js";
import { dropsUnmatched } from "../push-filters.js";
import { expressionsOf } from "../traverse.js";
import {
  buildCost,
  copyCost,
  expressionCost,
  hashJoinCost,
  heldBytes,
  type JoinInput,
  joinInput,
  lookupCost,
  mergeCost,
  nestedLoopCost,
  OUTPUT_ROW,
  READ_BYTE,
  sortCost,
  spillCost,
} from "./costs.js";
import type { Estimator } from "./estimator.js";
import { matchedRows } from "./join-rows.js";

/** What a step costs besides its inputs: before its first row, and after. */
type OwnCost = readonly [before: number, after: number];

/** A step spills once it holds this share of the query's limit. */
const SHARE_OF_LIMIT = 0.6;

/** A top-N that keeps more sorts its rows again and again while it collects them. */
const MOST_ROWS_SORTED_ONCE = 65_536;

/** The stages that collect a lookup join's keys and plan its search. */
const LOOKUP_SET_UP = 200_000;

const costOfRow = (step: Plan): number => expressionsOf(step).reduce((sum, one) => sum + expressionCost(one), 0);

function scanCost(scan: ScanStep, estimator: Estimator): OwnCost {
  const { pathEstimate: offered } = scan;
  if (offered) return [offered.startupCost, offered.totalCost - offered.startupCost];
  const read = Math.min(estimator.rowsRead(scan), scan.filters.length > 0 ? Infinity : (scan.limit ?? Infinity));
  return [0, read * (costOfRow(scan) + READ_BYTE * estimator.widthOf(scan, scan.columns))];
}

function aggregateCost(step: AggregateStep, estimator: Estimator): OwnCost {
  const [inputRows, groups] = [estimator.rows(step.inputs[0]), estimator.rows(step)];
  const updates = inputRows * (costOfRow(step) + step.calls.length + step.keys.length);
  if (step.algorithm === "streaming") return [0, updates + groups * OUTPUT_ROW];
  const lookups = step.keys.length > 0 ? inputRows * lookupCost(groups) * (step.grouping?.sets.length ?? 1) : 0;
  return [updates + lookups + buildCost(groups, estimator.width(step)), groups * OUTPUT_ROW];
}

/** The groupings and windows that a run-time filter passes through on its way to a scan. */
function avoidableCost(plan: Plan, estimator: Estimator): number {
  if (plan.kind === "project" || plan.kind === "filter") return avoidableCost(plan.inputs[0], estimator);
  const isByKey =
    (plan.kind === "aggregate" && plan.keys.length > 0 && !plan.grouping) ||
    (plan.kind === "window" && plan.partitionBy.length > 0);
  if (!isByKey) return 0;
  const [before, after] = ownCost(plan, estimator);
  return before + after;
}

export const asJoinInput = (plan: Plan, estimator: Estimator): JoinInput =>
  joinInput(estimator.rows(plan), estimator.width(plan), avoidableCost(plan, estimator));

/** Without its result, and less what its run-time filters save below it. */
export function joinWork(join: JoinStep, estimator: Estimator): number {
  const [left, right] = join.inputs.map((input) => asJoinInput(input, estimator));
  if (join.algorithm === "merge") return mergeCost(left.rows + right.rows);
  if (join.algorithm === "lookup") return LOOKUP_SET_UP + copyCost(left.rows, estimator.width(join.inputs[0]));
  if (join.keys.length === 0 && !join.mark?.testKeys) return nestedLoopCost(left, right, costOfRow(join));
  const [leftProfile, rightProfile] = join.inputs.map((input) => estimator.profile(input));
  const matched = dropsUnmatched(join.type)[0] ? matchedRows(join, leftProfile, rightProfile).left : left.rows;
  return hashJoinCost(left, right, matched) + matched * costOfRow(join);
}

function joinCost(join: JoinStep, estimator: Estimator): OwnCost {
  const before = join.algorithm ? 0 : asJoinInput(join.inputs[1], estimator).build;
  return [before, Math.max(0, joinWork(join, estimator) - before) + estimator.rows(join) * OUTPUT_ROW];
}

function ownCost(step: Plan, estimator: Estimator): OwnCost {
  if (step.kind === "scan") return scanCost(step, estimator);
  if (step.kind === "aggregate") return aggregateCost(step, estimator);
  if (step.kind === "join") return joinCost(step, estimator);
  const rows = estimator.rows(step);
  const input = step.inputs[0] ?? step;
  const inputRows = estimator.rows(input);
  const computing = inputRows * costOfRow(step);
  switch (step.kind) {
    case "sort":
      return [computing + sortCost(inputRows, estimator.width(input)), rows * OUTPUT_ROW];
    case "window": {
      const sorting = step.presorted ? 0 : sortCost(inputRows, estimator.width(input));
      return [computing + sorting, rows * OUTPUT_ROW * step.calls.length];
    }
    case "topN": {
      const sorts = step.count > MOST_ROWS_SORTED_ONCE ? 2 : 1;
      return [computing + inputRows - rows + sorts * sortCost(rows, estimator.width(input)), rows * OUTPUT_ROW];
    }
    case "limitBy":
      return [0, computing + inputRows * lookupCost(rows)];
    case "cte":
      return [copyCost(inputRows, estimator.width(input)), 0];
    case "cteScan":
      return [0, rows * READ_BYTE * estimator.width(step)];
    default:
      return [0, computing];
  }
}

/** The step whose rows this one holds all of, and the setting at which it moves them to disk. */
function heldBy(step: Plan, settings: Settings): readonly [rows: Plan, threshold: number] | undefined {
  switch (step.kind) {
    case "join":
      return step.algorithm ? undefined : [step.inputs[1], settings.max_bytes_before_external_join];
    case "aggregate":
      return step.algorithm || step.keys.length === 0 ? undefined : [step, settings.max_bytes_before_external_group_by];
    case "sort":
    case "window":
    case "cte":
      return [step.inputs[0], settings.max_bytes_before_external_sort];
    case "topN":
      return [step, settings.max_bytes_before_external_sort];
    default:
      return undefined;
  }
}

/** The input must have given all its rows before the step gives its first. */
function awaits(step: Plan, input: number): boolean {
  if (step.kind === "join") return step.algorithm === "lookup" ? input === 0 : input === 1 && !step.algorithm;
  if (step.kind === "aggregate") return !step.algorithm;
  return step.kind === "sort" || step.kind === "topN" || step.kind === "window" || (step.kind === "cte" && input === 0);
}

type Costs = Omit<Estimate, "rows" | "width" | "distinct">;

const knownCosts = weakMemo<Plan, Readonly<{ estimator: Estimator; costs: Costs }>>();

function addUp(step: Plan, estimator: Estimator): Costs {
  const { settings } = estimator;
  const [before, after] = ownCost(step, estimator);
  const [held, threshold] = heldBy(step, settings) ?? [];
  const memoryBytes = held ? Math.round(heldBytes(estimator.rows(held), estimator.width(held))) : 0;
  const limit = SHARE_OF_LIMIT * Math.min(settings.max_memory_usage || Infinity, budgetBytes());
  const spills = memoryBytes > Math.min(limit, threshold || Infinity);
  let startupCost = before;
  let rest = after;
  step.inputs.forEach((input, i) => {
    const costs = costsOf(input, estimator);
    const waited = awaits(step, i) ? costs.totalCost : costs.startupCost;
    startupCost += waited + (spills ? spillCost(estimator.rows(input), estimator.width(input)) : 0);
    rest += costs.totalCost - waited;
  });
  // A limit stops its input early.
  if (step.kind === "limit") rest *= Math.min(1, (step.offset + step.count) / estimator.rows(step.inputs[0]));
  return { startupCost, totalCost: startupCost + rest, memoryBytes, spills };
}

/** They include those of the step's inputs. */
export function costsOf(step: Plan, estimator: Estimator): Costs {
  const known = knownCosts.get(step);
  if (known?.estimator === estimator) return known.costs;
  const costs = addUp(step, estimator);
  knownCosts.set(step, { estimator, costs });
  return costs;
}

/** The shares of rows that run-time filters keep, by their ids. Up to its join, a filter thins out every step. */
type Thinning = ReadonlyMap<number, number>;

const NOT_THINNED: Thinning = new Map();

function thinningOf(step: Plan, below: readonly Thinning[]): Thinning {
  if (step.kind === "scan") {
    return step.runtimeFilters ? new Map(step.runtimeFilters.map(({ id, share }) => [id, share])) : NOT_THINNED;
  }
  if (below.every(({ size }) => size === 0)) return NOT_THINNED;
  const all = new Map(below.flatMap((shares) => [...shares]));
  if (step.kind === "join") for (const { id } of step.runtimeFilters ?? []) all.delete(id);
  return all;
}

/** The plan with an estimate on every step. */
export function withEstimates(root: Plan, estimator: Estimator): Plan {
  function visit(step: Plan): readonly [Plan, Thinning] {
    const visited = step.inputs.map(visit);
    const thinning = thinningOf(
      step,
      visited.map((input) => input[1]),
    );
    let rows = estimator.rows(step);
    if (step.kind === "scan" && step.pathEstimate) rows = Math.min(rows, step.pathEstimate.rows);
    for (const share of thinning.values()) rows *= share;
    const { startupCost, totalCost, memoryBytes, spills } = costsOf(step, estimator);
    const estimate: Estimate = {
      rows: Math.max(1, Math.round(rows)),
      width: Math.round(estimator.width(step)),
      startupCost,
      totalCost,
      distinct: step.kind === "aggregate" ? estimator.distinctStrings(step) : undefined,
      partitions: step.kind === "window" ? estimator.partitions(step) : undefined,
      memoryBytes,
      spills,
    };
    return [Object.assign({}, step, { inputs: visited.map((input) => input[0]), estimate }), thinning];
  }
  return visit(root)[0];
}
