/** advise('t'): tries the sort keys and indexes that the logged filters suggest, against all of those filters. */
import type { Table } from "../../catalog/table.js";
import { fail } from "../../common/errors.js";
import { type ConditionDescription, stepsOf } from "../../explain/description.js";
import {
  indexesFor,
  type Probe,
  probeOf,
  type Redesign,
  redesignSql,
  redesignText,
  sortKeyFor,
  tableSql,
} from "../../explain/redesign.js";
import { formatCount } from "../../explain/words.js";
import { parseTableName } from "../../sql/parser.js";
import { types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { planAside, unlessRefused } from "./aside.js";
import { inquiryOf } from "./diagnosis.js";
import { Trials } from "./trials.js";

const MOST_RUNS = 2000;
const MOST_SHAPES = 30;
const MOST_CANDIDATES = { order: 6, index: 8 };
/** A query gains or loses if its granules change by this factor. */
const LEAST_FACTOR = 1.25;

export const ADVICE_COLUMNS = [
  { name: "rank", type: types.UInt32 },
  { name: "kind", type: types.String },
  { name: "fix", type: types.String },
  { name: "granules_now", type: types.UInt64 },
  { name: "granules_after", type: types.UInt64 },
  { name: "gains", type: types.Array(types.String) },
  { name: "losses", type: types.Array(types.String) },
];

/** The scans whose filters differ only in their constants. The latest stands for all. */
type Shape = { probe: Probe; sql: string; runs: number };

const shapeOf = (conditions: readonly ConditionDescription[]): string =>
  String(conditions.map(({ subject, test, sql }) => (subject ? `${subject} ${test}` : sql)).sort());

function loggedShapes(table: Table, { session, access }: StatementContext): Shape[] {
  const { log } = session.instance;
  const runs = log
    .runs(access)
    .filter(({ tables, kind, error }) => tables.includes(table.name) && kind !== "explain" && !error);
  const descriptions = log.descriptions(new Set(runs.slice(-MOST_RUNS).map(({ queryId }) => queryId)), access);
  const shapes = new Map<string, Shape>();
  for (const description of descriptions.values()) {
    for (const step of stepsOf(description).filter(({ facts }) => facts.table === table.name)) {
      const probe = probeOf(step);
      if (!probe?.conditions.length) continue;
      const key = shapeOf(probe.conditions);
      shapes.set(key, { probe, sql: description.sql, runs: (shapes.get(key)?.runs ?? 0) + 1 });
    }
  }
  return [...shapes.values()].sort((a, b) => b.runs - a.runs).slice(0, MOST_SHAPES);
}

/** The table may have changed since a query ran. One that no longer fits its columns is left out. */
async function asOfNow(shapes: readonly Shape[], table: Table, context: StatementContext): Promise<Shape[]> {
  const current: Shape[] = [];
  for (const { probe, ...shape } of shapes) {
    const sql = `SELECT * FROM ${tableSql(table.name)} WHERE ${probe.conditions.map((one) => `(${one.sql})`).join(" AND ")}`;
    const description = await unlessRefused(context, () => planAside(context, sql));
    const granules = description && stepsOf(description).find(({ read }) => read)?.read?.granules;
    if (granules) current.push({ ...shape, probe: { ...probe, granulesNow: granules.selected } });
  }
  return current.sort((a, b) => b.runs * b.probe.granulesNow - a.runs * a.probe.granulesNow);
}

async function candidatesFor(shapes: readonly Shape[], table: Table, context: StatementContext): Promise<Redesign[]> {
  const inquiry = inquiryOf(context);
  const distinct = (columns: readonly string[]): number | undefined => inquiry.distinct(table.name, columns);
  const present = table.sortOrder?.map(({ text, descending }) => (descending ? `${text} DESC` : text)) ?? [];
  const filters = shapes.map(({ probe }) => probe.conditions);
  const together = [filters.slice(0, 2).flat(), filters.flat()];
  const orders = [...filters.slice(0, 3), ...together, ...filters.slice(3)].flatMap(
    (all) => sortKeyFor(all, present, distinct) ?? [],
  );
  const indexes = filters.flat().flatMap((condition) => indexesFor(condition, distinct));
  const unique = (changes: readonly Redesign[]): Redesign[] => [
    ...new Map(changes.map((one) => [redesignText(one), one])).values(),
  ];
  const canResort = await inquiry.isPlainMergeTree(table.name);
  return [
    ...unique(indexes).slice(0, MOST_CANDIDATES.index),
    ...unique(orders).slice(0, canResort ? MOST_CANDIDATES.order : 0),
  ];
}

/** Best first. A change that saves nothing over the whole workload is left out. */
export async function adviceRows(name: string, context: StatementContext): Promise<Value[][]> {
  const relation = context.table(parseTableName(name), undefined);
  if (relation.kind !== "table" || !relation.table.granuleRows)
    fail("BAD_ARGUMENTS", `${name} is not a merge tree, so it has no keys or indexes`);
  const { table } = relation;
  const shapes = await asOfNow(loggedShapes(table, context), table, context);
  const changes = await candidatesFor(shapes, table, context);
  const total = (granules: readonly number[]): number =>
    shapes.reduce((sum, { runs }, i) => sum + runs * granules[i], 0);
  const now = shapes.map(({ probe }) => probe.granulesNow);
  const tried: { change: Redesign; after: number[] }[] = [];
  await Trials.on(
    context,
    table,
    shapes.map(({ probe }) => probe),
    changes,
    async (trials) => {
      for (const change of changes) {
        const outcomes = await unlessRefused(context, () => trials.outcomes(change));
        if (outcomes) tried.push({ change, after: outcomes.map(({ granules }) => granules) });
      }
    },
  );
  const better = tried.filter(({ after }) => total(after) < total(now)).sort((a, b) => total(a.after) - total(b.after));
  return better.map(({ change, after }, position) => {
    const queries = (less: readonly number[], more: readonly number[]): string[] =>
      shapes.flatMap(({ sql, runs }, i) =>
        more[i] > LEAST_FACTOR * less[i]
          ? `${formatCount(now[i])} → ${formatCount(after[i])} granules, ${runs}×: ${sql}`
          : [],
      );
    const kind = change.kind === "order" ? "sort_key" : "index";
    const fix = redesignSql(change, tableSql(table.name));
    return [
      position + 1,
      kind,
      fix,
      BigInt(total(now)),
      BigInt(total(after)),
      queries(after, now),
      queries(now, after),
    ];
  });
}
