import { canFail, isDeterministic } from "../../expressions/binding.js";
import type { ColumnId, Expression } from "../../expressions/expression.js";
import { isNested } from "../../types/data-type.js";
import { groupKeysOf, restoreColumns } from "../aggregates.js";
import { fillsLeft, fillsRight, outputColumns, outputIds } from "../columns.js";
import { columnsRead, isNullWithout, readsOnly } from "../conditions.js";
import { costsOf } from "../estimates/step-costs.js";
import { isSplittable, splitCall } from "../partial-aggregates.js";
import type { AggregateStep, JoinStep, Plan } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import { expressionsOf, withInputs } from "../traverse.js";
import { withBetterBuildSide } from "./choose-build-side.js";
import { withoutNeedlessGrouping } from "./remove-groupings.js";

/** Estimates of groups are rough, so a second aggregation must promise to save this share. */
const LEAST_SAVING = 0.2;
const FEWEST_ROWS = 10_000;
const DEEPEST_PLACE = 8;

/** An input of a tree of joins, and the way to it from the top. */
type Place = Readonly<{ rows: Plan; path: readonly Readonly<{ join: JoinStep; side: number }>[]; isFilled: boolean }>;

/** The places whose rows have all that `read` needs. */
function placesBelow({ rows, path, isFilled }: Place, read: readonly Expression[]): Place[] {
  if (path.length >= DEEPEST_PLACE) return [];
  if (rows.kind !== "join" || rows.any || rows.asof || rows.fillsDefaults || rows.type === "single") return [];
  const isOneSided = ["semi", "anti", "mark", "rightSemi", "rightAnti"].includes(rows.type);
  return rows.inputs.flatMap((input, side) => {
    const isGiven = !isOneSided || side === (rows.type.startsWith("right") ? 1 : 0);
    if (!isGiven || !read.every((expression) => readsOnly(expression, outputIds(input)))) return [];
    const fills = (side === 0 ? fillsLeft : fillsRight)(rows.type);
    const place = { rows: input, path: [...path, { join: rows, side }], isFilled: isFilled || fills };
    return [place, ...placesBelow(place, read)];
  });
}

function groupedAt(aggregate: AggregateStep, { rows, path, isFilled }: Place, context: RuleContext): Plan | undefined {
  const later = [
    ...aggregate.keys.map(({ expression }) => expression),
    ...path.flatMap(({ join }) => expressionsOf(join)),
  ];
  const read = new Set(later.flatMap(columnsRead));
  const keys = outputColumns(rows).filter(({ id }) => read.has(id));
  // 0 and -0 are one group, but a later expression may tell them apart.
  if (keys.some(({ type }) => type.kind === "Float" || isNested(type))) return undefined;
  const skipsFilledRows = aggregate.calls.every(
    ({ args, filter }) => !filter && args.every((arg) => isNullWithout(arg, outputIds(rows))),
  );
  if (isFilled && !skipsFilledRows) return undefined;

  const splits = aggregate.calls.map((call) => splitCall(call, isFilled, context.ids));
  const calls = splits.flatMap(({ partials }) => partials);
  const groups: Plan = {
    kind: "aggregate",
    inputs: [rows],
    keys: groupKeysOf(keys, context.ids),
    calls,
    span: aggregate.span,
  };
  const joined = path.reduceRight<Plan>(
    (input, { join, side }) => withBetterBuildSide(withInputs(join, join.inputs.with(side, input)), context.estimator),
    groups,
  );
  const final = { ...aggregate, inputs: [joined] as const, calls: splits.flatMap(({ finals }) => finals) };
  const results = new Map<ColumnId, Expression>(aggregate.calls.map(({ column }, i) => [column.id, splits[i].result]));
  return restoreColumns(aggregate, withoutNeedlessGrouping(final), results);
}

export const aggregateBelowJoins = defineStepRule({
  name: "aggregate_below_joins",
  summary: "Rows are grouped by their join key before the join, where that leaves far fewer to join.",
  on: ["aggregate"],
  rewrite(aggregate, context) {
    const { inputs, calls, grouping, span } = aggregate;
    const { estimator } = context;
    if (inputs[0].kind !== "join" || grouping || !expressionsOf(aggregate).every(isDeterministic)) return aggregate;
    const read = calls.flatMap(({ args, filter }) => (filter ? [...args, filter] : args));
    const top = { rows: inputs[0], path: [], isFilled: false };
    const places = placesBelow(top, read).filter(({ rows }) => estimator.rows(rows) >= FEWEST_ROWS);
    if (places.length === 0) return aggregate;
    const whole = calls.find((call) => !isSplittable(call));
    const risky = read.find(canFail);
    if (whole) context.decline(`${whole.name} cannot be computed in two steps`, whole.span);
    else if (risky) context.decline("it can fail, so it runs only on the rows that the join keeps", risky);
    if (whole || risky) return aggregate;

    const costOf = (plan: Plan): number => costsOf(plan, estimator).totalCost;
    const early = places.flatMap((place) => groupedAt(aggregate, place, context) ?? []);
    const [best] = early.sort((a, b) => costOf(a) - costOf(b));
    if (!best) return aggregate;
    return context.choose("where to group", span, [
      { name: "after the joins", plan: aggregate, cost: costOf(aggregate) },
      { name: "before a join too", plan: best, cost: costOf(best) / (1 - LEAST_SAVING) },
    ]);
  },
});
