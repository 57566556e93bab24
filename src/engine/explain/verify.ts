/** EXPLAIN VERIFY: runs a query as it is, then without pruning, without push-down and without each rule that fired. */

import { rowsOf } from "../../columns/values.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import { type Settings, withSettings } from "../../common/settings.js";
import { type GivenOptions, readFlags } from "../../explain/options.js";
import { counted } from "../../explain/words.js";
import { isDeterministic } from "../../expressions/binding.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { Execution } from "../../pipeline/execution.js";
import { optimize } from "../../planner/optimize.js";
import type { Plan } from "../../planner/plan.js";
import { rules } from "../../planner/rules/index.js";
import { expressionsOf, forEachStep, rewriteUp } from "../../planner/traverse.js";
import type * as ast from "../../sql/ast.js";
import { compareValues, type Value, valueKey } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { lower } from "../planning.js";
import { queryOf } from "./subject.js";

const MOST_VALUES = 5_000_000;
/** Sums of floats depend on the order of their terms. */
const FLOAT_TOLERANCE = 1e-9;
/** Without some rules a join is a cross product. A plan that costs this much, and this many times more, is not run. */
const TOO_COSTLY = { nanoseconds: 5e9, factor: 50 };

/** Each of these switches off one way of not reading rows, or of having another server compute. */
const SHORTCUTS: Readonly<Record<string, Readonly<Record<string, number>>>> = {
  pruning: { use_indexes: 0 },
  "push-down": { enable_remote_pushdown: 0 },
};

type Answer = Readonly<{ rows: Value[][] }> | Readonly<{ error: string }>;
type Variant = Readonly<{ name: string; settings: Settings }>;

function isClose(a: Value, b: Value): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => isClose(item, b[i]));
  if (compareValues(a, b) === 0) return true;
  const areFractions =
    typeof a === "number" && typeof b === "number" && !(Number.isSafeInteger(a) && Number.isSafeInteger(b));
  return areFractions && Math.abs(a - b) <= FLOAT_TOLERANCE * Math.max(Math.abs(a), Math.abs(b));
}

function differenceOf(usual: Answer, other: Answer): string | undefined {
  const told = (answer: Answer): string =>
    "error" in answer ? `the error ${answer.error}` : counted(answer.rows.length, "row");
  if (told(usual) !== told(other)) return `${told(other)} in place of ${told(usual)}`;
  if ("error" in usual || "error" in other) return undefined;
  const position = usual.rows.findIndex((row, i) => !isClose(row, other.rows[i]));
  return position < 0
    ? undefined
    : `the row ${valueKey(other.rows[position])} in place of ${valueKey(usual.rows[position])}`;
}

/** The rows are sorted, as only an ORDER BY on every column would fix their order. */
async function answerOf(plan: Plan, settings: Settings, context: StatementContext): Promise<Answer> {
  const execution = new Execution(settings, context.signal);
  const rows: Value[][] = [];
  try {
    for await (const block of execution.blocks(buildQueryPipeline(plan, settings))) {
      for (const row of rowsOf(block)) rows.push(row);
      if (rows.length * block.columns.length > MOST_VALUES) break;
    }
  } catch (error) {
    context.throwIfCancelled();
    return { error: asGlasshouseError(error).codeName };
  } finally {
    await execution.close();
  }
  if (rows.length * (rows[0]?.length ?? 0) <= MOST_VALUES) return { rows: rows.sort(compareValues) };
  return fail("TOO_MANY_ROWS", `EXPLAIN VERIFY compares at most ${counted(MOST_VALUES, "value")}`, {
    hint: "aggregate the result",
  });
}

function variantsOf(settings: Settings, fired: readonly string[]): Variant[] {
  const switchable = [...new Set(fired)].filter((name) => rules.some((rule) => rule.name === name && !rule.required));
  const without = (name: string): Settings =>
    withSettings(settings, { disabled_rules: `${settings.disabled_rules} ${name}` });
  return [
    ...Object.entries(SHORTCUTS).map(([name, changes]) => ({ name, settings: withSettings(settings, changes) })),
    ...switchable.map((name) => ({ name: `the rule ${name}`, settings: without(name) })),
    { name: "any rule", settings: without("all") },
  ];
}

export async function verify(
  { statement }: ast.Explain,
  options: GivenOptions,
  context: StatementContext,
): Promise<string[]> {
  const { verbose } = readFlags("VERIFY", { verbose: false }, options);
  const { plan, ids } = await lower(queryOf(statement, "VERIFY"), context);
  const { settings } = context;
  forEachStep(plan, (step) => {
    const random = expressionsOf(step).find((expression) => !isDeterministic(expression));
    if (random)
      fail("BAD_ARGUMENTS", "EXPLAIN VERIFY cannot compare the runs of a query that has random values", {
        span: random.span,
      });
  });
  const usual = optimize(plan, { ids, settings });
  const mostCost = Math.max(TOO_COSTLY.nanoseconds, TOO_COSTLY.factor * (usual.plan.estimate?.totalCost ?? 0));
  const run = (lowered: Plan, under: Settings): Promise<Answer> =>
    answerOf(optimize(lowered, { ids, settings: under }).plan, under, context);
  const expected = await answerOf(usual.plan, settings, context);
  const unlimited = rewriteUp(plan, (step) =>
    step.kind === "limit" || step.kind === "limitBy" ? step.inputs[0] : step,
  );
  const [changes, notes]: string[][] = [[], []];
  const fired = usual.trace.flatMap(({ rule, outcome }) => (outcome === "fired" ? rule : []));
  for (const { name, settings: other } of variantsOf(settings, fired)) {
    const variant = optimize(plan, { ids, settings: other }).plan;
    if ((variant.estimate?.totalCost ?? 0) > mostCost) {
      notes.push(`not run without ${name}: that plan would take too long`);
      continue;
    }
    const difference = differenceOf(expected, await answerOf(variant, other, context));
    const isTie =
      difference && unlimited !== plan && !differenceOf(await run(unlimited, settings), await run(unlimited, other));
    if (isTie && difference.startsWith("the row"))
      notes.push(`without ${name}, LIMIT keeps other rows that the query leaves tied`);
    else if (difference) changes.push(`different without ${name}: ${difference}`);
    else notes.push(`same without ${name}`);
  }
  return [...(changes.length > 0 ? changes : ["same"]), ...(verbose ? notes : [])];
}
