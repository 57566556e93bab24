import { stepsOf } from "../../explain/description.js";
import { type GivenOptions, readFlags } from "../../explain/options.js";
import { probeOf, redesignSql, tableSql } from "../../explain/redesign.js";
import { formatCount, formatShare } from "../../explain/words.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { hypotheticalsOf } from "./hypotheticals.js";
import { describePlanned } from "./subject.js";
import { type Outcome, Trials, tableNamed } from "./trials.js";

type Alternative = Outcome & Readonly<{ name: string; sql: string }>;
type Comparison = Readonly<{
  step: number;
  table: string;
  filter?: string;
  total: number;
  now: Outcome;
  alternatives: Alternative[];
}>;

async function compare(statement: ast.Statement, context: StatementContext): Promise<Comparison[]> {
  const comparisons: Comparison[] = [];
  for (const step of stepsOf(await describePlanned(statement, context))) {
    const [probe, { table: name = "", filter }] = [probeOf(step), step.facts];
    const table = probe && tableNamed(name, context);
    if (!probe || !table) continue;
    const changes = hypotheticalsOf(context.session).flatMap((known) => (known.table === name ? known.change : []));
    const alternatives: Alternative[] = [];
    await Trials.on(context, table, [probe], changes, async (trials) => {
      for (const change of changes) {
        const [outcome] = await trials.outcomes(change);
        const keys = `(${change.keys.join(", ")})`;
        const label =
          change.kind === "order"
            ? `ORDER BY ${keys}`
            : `INDEX ${change.name} ${keys}${change.type ? ` TYPE ${change.type}` : ""}`;
        alternatives.push({ name: label, sql: redesignSql(change, tableSql(name)), ...outcome });
      }
    });
    const now = { granules: probe.granulesNow, map: step.read?.map };
    comparisons.push({ step: step.id, table: name, filter, total: step.read?.granules?.total ?? 0, now, alternatives });
  }
  return comparisons;
}

function effectOf(before: number, after: number): string {
  if (after === before) return "no change";
  if (before === 0) return "more";
  if (after >= 2 * before) return `${formatCount(after / before)} times as many`;
  return `${formatShare(Math.abs(after - before), before)} ${after < before ? "fewer" : "more"}`;
}

function linesOf({ table, filter, total, now, alternatives }: Comparison): string[] {
  return [
    filter ? `${table} WHERE ${filter}` : table,
    `  Now: ${now.granules} of ${total} granules`,
    ...alternatives.map(
      ({ name, granules }) => `  With ${name}: ${granules} granules (${effectOf(now.granules, granules)})`,
    ),
    ...(alternatives.length > 0 ? [] : ["  It has no hypothetical index or sort key: see CREATE HYPOTHETICAL"]),
  ];
}

/** EXPLAIN WHATIF: the granules that each scan reads now, and would read with each hypothetical index or sort key. */
export async function whatif(
  { statement }: ast.Explain,
  options: GivenOptions,
  context: StatementContext,
): Promise<string[]> {
  const { json } = readFlags("WHATIF", { json: false }, options);
  const comparisons = await compare(statement, context);
  if (json) return [JSON.stringify(comparisons)];
  return comparisons.length > 0 ? comparisons.flatMap(linesOf) : ["The query reads no merge tree"];
}
