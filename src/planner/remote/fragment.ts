/** A fragment is a part of a plan that one server runs, as SQL. Each function here adds a step to one, or refuses. */

import { RemoteTable } from "../../catalog/remote-table.js";
import type { RemoteRead } from "../../catalog/table.js";
import type { Conventions } from "../../common/settings.js";
import { reference } from "../../expressions/build.js";
import { type ColumnId, type Expression, isCall } from "../../expressions/expression.js";
import { type Dialect, refuse, type Term } from "../../remote/dialect.js";
import { dialects } from "../../remote/dialects/index.js";
import { printerFor } from "../../remote/own-terms.js";
import { asSubquery, type Select } from "../../remote/select.js";
import { commonServer, type Server } from "../../remote/server.js";
import type { TermPrinter, Terms } from "../../remote/terms.js";
import { type IdAllocator, outputColumns } from "../columns.js";
import { conjuncts, readsAny } from "../conditions.js";
import { unwidened } from "../lineage.js";
import type { AggregateStep, Computed, JoinStep, Plan, ScanStep, SortKey } from "../plan.js";

export type Fragment = Readonly<{
  name: string;
  server: Server;
  select: Select;
  terms: Terms;
  conventions: Conventions;
  refusals: RemoteRead["refusals"];
}>;

const MOST_PAIRS = 1_000_000;
const BARE_NAME = /^(`.*`|\w+)$/s;

export const isRemoteScan = (step: Plan): step is ScanStep & { table: RemoteTable } =>
  step.kind === "scan" && step.table instanceof RemoteTable;

/** Whether nothing of `step` has to run here, but perhaps for projections. */
export const isWhollyRemote = (step: Plan): boolean =>
  step.kind === "project" ? isWhollyRemote(step.inputs[0]) : isRemoteScan(step) && step.filters.length === 0;

const dialectOf = ({ server }: Fragment): Dialect => dialects[server.kind];
const printerOf = ({ server, terms, conventions }: Fragment): TermPrinter => printerFor(server, terms, conventions);

/** Leaves the scan's filters out. */
export function fragmentOfScan({ columns }: ScanStep, table: RemoteTable, conventions: Conventions): Fragment {
  const { name, server, select, refusals } = table;
  return {
    name,
    server,
    select,
    refusals,
    conventions,
    terms: new Map(columns.map(({ id, name }) => [id, table.output(name).term])),
  };
}

/** Of a scan under projections, which are sent only for the sake of a step above them. */
export function fragmentOf(step: Plan, conventions: Conventions): Fragment {
  if (step.kind === "project") return withProjection(fragmentOf(step.inputs[0], conventions), step.items);
  return fragmentOfScan(step as ScanStep, (step as ScanStep).table as RemoteTable, conventions);
}

/** A scan that gives what `step` does, by running the fragment. */
export function receiverOf(
  fragment: Fragment,
  step: Plan,
  rows: number,
  distinct?: (name: string) => number | undefined,
): ScanStep {
  const { name, server, select, terms, refusals, conventions } = fragment;
  const taken = new Set<string>();
  const columns = outputColumns(step).map((column) => {
    let unique = column.name;
    while (taken.has(unique)) unique += "'";
    taken.add(unique);
    return { ...column, name: unique };
  });
  const outputs = columns.map(({ id, name, type }) => ({
    name,
    type,
    term: terms.get(id) as Term,
    distinct: distinct?.(name),
  }));
  const table = new RemoteTable(name, server, { ...select, conventions }, outputs, rows, refusals);
  return { kind: "scan", inputs: [], table, columns, filters: [], span: step.span };
}

function nested(fragment: Fragment, ids: IdAllocator): Fragment {
  return { ...fragment, ...asSubquery(fragment.select, fragment.terms, `_q${ids.id()}`) };
}

/** The fragment in a form that a WHERE or a GROUP BY can be added to. */
function reopened(fragment: Fragment, ids: IdAllocator): Fragment {
  const { groupBy, limit } = fragment.select;
  return groupBy || limit !== undefined ? nested(fragment, ids) : fragment;
}

export function withCondition(input: Fragment, condition: Expression, ids: IdAllocator): Fragment {
  const fragment = reopened(input, ids);
  const where = [...fragment.select.where, printerOf(fragment).condition(condition)];
  return { ...fragment, select: { ...fragment.select, where } };
}

function withProjection(fragment: Fragment, items: readonly Computed[]): Fragment {
  const printer = printerOf(fragment);
  return {
    ...fragment,
    terms: new Map(items.map(({ column, expression }) => [column.id, printer.output(expression)])),
  };
}

export function withAggregation(input: Fragment, { keys, calls, grouping }: AggregateStep, ids: IdAllocator): Fragment {
  if (grouping) refuse("grouping sets are computed here");
  const fragment = reopened(input, ids);
  const printer = printerOf(fragment);
  const terms = new Map<ColumnId, Term>(keys.map(({ column, expression }) => [column.id, printer.key(expression)]));
  const groupBy = [...terms.values()].map(({ sql }) => sql);
  for (const call of calls) {
    const { id, type } = call.column;
    const isCount = (call.name === "count" || call.name === "uniqExact") && type.kind === "Int" && type.bits === 64;
    terms.set(id, { sql: printer.aggregate(call), type, isCount });
  }
  return { ...fragment, select: { ...fragment.select, groupBy }, terms };
}

/** Without keys, any `limit` rows. Without a limit, all rows in order. */
export function withFirstRows(
  input: Fragment,
  keys: readonly SortKey[],
  limit: number | undefined,
  ids: IdAllocator,
): Fragment {
  const fragment = input.select.limit === undefined ? input : nested(input, ids);
  const printer = printerOf(fragment);
  const orderBy = keys.map((key) =>
    dialectOf(fragment).orderBy(printer.key(key.expression), key.descending, key.nullsFirst),
  );
  return { ...fragment, select: { ...fragment.select, orderBy, limit } };
}

/** Only on an equality: without one, the pairs would be more to send than the two sides. */
export function joinOf(
  sides: readonly Fragment[],
  step: JoinStep,
  equalities: readonly Expression[],
  pairs: number,
  ids: IdAllocator,
): Fragment {
  const { type } = step;
  const dialect = dialectOf(sides[0]);
  const server =
    commonServer(sides[0].server, sides[1].server) ?? refuse("the two sides are not behind one login to one server");
  if (!dialect.hasJoins) refuse(`joins in ${dialect.name} have other rules`);
  const isStandard = !step.any && !step.asof && !step.fillsDefaults && !step.keys.some((key) => key.nullSafe);
  if (!isStandard || !["inner", "left", "semi", "anti"].includes(type)) refuse("this kind of join is computed here");
  const [left, right] = sides.map((side) => nested(side, ids));
  const conditions = [...equalities, ...conjuncts(step.condition)];
  const readsBoth = (condition: Expression): boolean =>
    [left, right].every(({ terms }) => readsAny(condition, new Set(terms.keys())));
  if (!conditions.some((one) => isCall(one, "equals") && readsBoth(one))) refuse("the join has no equality");
  const isBare = (key: Expression): boolean => {
    const column = unwidened(key);
    return column.kind === "column" && sides.some(({ terms }) => BARE_NAME.test(terms.get(column.id)?.sql ?? ""));
  };
  const isHashable = conditions.some((one) => isCall(one, "equals") && readsBoth(one) && one.args.every(isBare));
  if (dialect.hashesOnlyColumns && !isHashable && pairs > MOST_PAIRS)
    refuse(`${dialect.name} may try every pair of rows to join on strings or computed keys`);
  const terms = new Map([...left.terms, ...right.terms]);
  const printer = printerOf({ ...left, terms });
  const on = conditions.map((condition) => printer.condition(condition)).join(" AND ");
  const sources = [...new Set([...left.select.sources, ...right.select.sources])];
  const [a, b] = [left.select.from, right.select.from];
  const select: Select =
    type === "inner" || type === "left"
      ? { from: `${a} ${type.toUpperCase()} JOIN ${b} ON ${on}`, where: [], sources }
      : { from: a, where: [`${type === "anti" ? "NOT " : ""}EXISTS (SELECT 1 FROM ${b} WHERE ${on})`], sources };
  const visible = outputColumns(step).map((column): [ColumnId, Term] => [column.id, printer.output(reference(column))]);
  const refusals = [...left.refusals, ...right.refusals];
  return { ...left, name: `${left.name}, ${right.name}`, server, select, refusals, terms: new Map(visible) };
}
