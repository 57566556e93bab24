import { sameExpression } from "../../expressions/expression.js";
import { isNested } from "../../types/data-type.js";
import { searchingScan } from "../access-paths.js";
import { fillsLeft, outputIds } from "../columns.js";
import { isColumn } from "../conditions.js";
import { OUTPUT_ROW, sortCost } from "../estimates/costs.js";
import { matchedRows } from "../estimates/join-rows.js";
import { costsOf } from "../estimates/step-costs.js";
import { searchedBounds } from "../join-bounds.js";
import { unwidened } from "../lineage.js";
import { mirrored } from "../mirror.js";
import { ascending, costOnOneLane, groupingOrder, inOrder, sorted } from "../ordering.js";
import type { JoinStep, Plan } from "../plan.js";
import { type Alternative, defineStepRule, type RuleContext } from "../rule.js";
import { withoutKeys } from "../steps.js";

/** A nested loop is ruinous if its inner side has more rows than expected, so that side counts as at least this. */
const FEWEST_INNER_ROWS = 16;

/** Likewise, lookups must still pay if there are this many more of them for each one that is expected. */
const LOOKUP_RISK = 4;

/** `ordered` gives an input in an order, if it can without a sort. */
export function mergeJoin(join: JoinStep, context: RuleContext, ordered = inOrder): Alternative<Plan> {
  if (join.keys.some(({ left }) => isNested(left.type))) {
    return { name: "merge join", impossible: "a key is an array, a tuple or a map" };
  }
  const leading = groupingOrder(
    join.keys.map(({ left }) => left),
    join.inputs[0],
  );
  const placeOf = ({ left }: JoinStep["keys"][number]): number =>
    leading.findIndex(({ expression }) => sameExpression(expression, left));
  const keys = join.keys.toSorted((a, b) => placeOf(a) - placeOf(b));
  const orders = [keys.map(({ left }) => ascending(left)), keys.map(({ right }) => ascending(right))];
  const ready = join.inputs.map((input, i) => ordered(input, orders[i], context));
  const [left, right] = join.inputs.map((input, i) => ready[i] ?? sorted(input, orders[i]));
  const plan: Plan = { ...join, keys, algorithm: "merge", inputs: [left, right] };
  const name = ready.includes(undefined) ? "sort, then merge join" : "merge join";
  return { name, key: "merge", plan, cost: costOnOneLane(plan, context) };
}

function nestedLoop(join: JoinStep, { estimator, conventions }: RuleContext): Alternative<Plan> {
  const plan = withoutKeys(join, conventions);
  const [outer, inner] = join.inputs.map((input) => estimator.rows(input));
  const cost = costsOf(plan, estimator).totalCost + outer * Math.max(0, FEWEST_INNER_ROWS - inner) * OUTPUT_ROW;
  return { name: "nested loop", key: "nested_loop", plan, cost };
}

function lookupsOf(join: JoinStep | undefined, context: RuleContext): Plan[] {
  // A search never sees the rows that have no match.
  if (join?.inputs[1].kind !== "scan" || fillsLeft(join.type) || join.type === "rightAnti") return [];
  const [[left], scan] = [join.inputs, join.inputs[1]];
  return join.keys.flatMap((key): Plan[] => {
    const column = unwidened(key.right);
    const inner = isColumn(column) && searchingScan(scan, column, context.estimator.rows(left), context);
    const keys = [key, ...join.keys.filter((other) => other !== key)];
    return inner ? [{ ...join, keys, algorithm: "lookup", inputs: [left, inner] }] : [];
  });
}

function lookupJoin(join: JoinStep, context: RuleContext): Alternative<Plan> {
  const name = "nested loop with key lookup";
  const costOf = (plan: Plan): number =>
    costsOf(plan, context.estimator).totalCost +
    LOOKUP_RISK * costsOf(plan.inputs[1] ?? plan, context.estimator).totalCost;
  const [plan] = [join, mirrored(join)].flatMap((one) => lookupsOf(one, context)).sort((a, b) => costOf(a) - costOf(b));
  if (!plan) return { name, impossible: "no side that could be searched is a table with an index on its key" };
  return { name, key: "lookup", plan, cost: costOf(plan) };
}

/** Making a pair of rows and testing it. */
const TRIED_PAIR = 5;
const SEARCH_STEP = 4;

/**
 * The other ways try every pair with equal keys, which is ruinous for a window of time within each of few keys. Where a
 * search could spare them that, their costs count those pairs.
 */
function withRangeJoin(others: Alternative<Plan>[], join: JoinStep, { estimator }: RuleContext): Alternative<Plan>[] {
  const plan: Plan = { ...join, searchesRange: true };
  const bounds = searchedBounds(plan, outputIds(join.inputs[1]), estimator.rows(join.inputs[1]));
  if (bounds.length === 0) return others;
  const [probe, build] = join.inputs.map((input) => estimator.profile(input));
  const { pairs, left } = matchedRows({ ...join, condition: undefined }, probe, build);
  const searching = left * SEARCH_STEP * bounds.length * Math.log2(1 + pairs / Math.max(left, 1));
  const cost = costsOf(join, estimator).totalCost + sortCost(build.rows, estimator.width(join.inputs[1])) + searching;
  const spared = pairs * TRIED_PAIR * (1 - 0.5 ** bounds.length);
  return [
    ...others.map((other) => ("cost" in other ? { ...other, cost: other.cost + spared } : other)),
    { name: "hash join that searches a range", key: "range", plan, cost },
  ];
}

export const chooseJoinAlgorithm = defineStepRule({
  name: "choose_join_algorithm",
  summary: "A join uses a hash table, merges inputs that are in order, or looks each key up in an index.",
  on: ["join"],
  rewrite(join, context) {
    if (join.keys.length === 0 || join.algorithm) return join;
    if (join.any || join.asof || join.mark?.test || join.mark?.testKeys) {
      if (context.settings.join_algorithm !== "auto") context.decline("only a hash table can run this join", join.span);
      return join;
    }
    const hash = { name: "hash join", key: "hash", plan: join, cost: costsOf(join, context.estimator).totalCost };
    const alternatives = [hash, mergeJoin(join, context), nestedLoop(join, context), lookupJoin(join, context)];
    return context.choose("how to join", join.span, withRangeJoin(alternatives, join, context), "join_algorithm");
  },
});
