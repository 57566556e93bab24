/** Asks a table for the ways in which it can be read. */
import type { AccessOffer, AccessPath, OrderColumn } from "../catalog/table.js";
import { call, constant } from "../expressions/build.js";
import type { ColumnReference, Expression } from "../expressions/expression.js";
import { bare } from "../types/data-type.js";
import { defaultValue } from "../types/value.js";
import { bindParameters } from "./parameters.js";
import type { ScanStep, SortKey } from "./plan.js";
import type { RuleContext } from "./rule.js";

const PATH_NAMES: Record<AccessPath["kind"], string> = {
  tableScan: "table scan",
  keyLookup: "key lookup",
  equalityLookup: "equality lookup",
  rangeScan: "range scan",
  fullIndexScan: "full scan",
};

export function pathName({ kind, index, indexOnly }: AccessPath): string {
  if (kind === "tableScan") return PATH_NAMES[kind];
  const name = `${PATH_NAMES[kind]} in ${index === undefined ? "the sort key" : `index ${index}`}`;
  return indexOnly ? `index-only ${name}` : name;
}

/** Undefined for a table scan in no order, of which there is nothing to say. */
export function describePath(path: AccessPath): string | undefined {
  if (!path.order) return path.kind === "tableScan" ? undefined : pathName(path);
  return `${pathName(path)}, in ${path.order === "backward" ? "reverse " : ""}key order`;
}

export const readBy = (scan: ScanStep, offer: AccessOffer): ScanStep => ({
  ...scan,
  path: offer.path,
  pathEstimate: offer,
});

/** The first is the plain scan. Their conditions are among `filters`, though those may hold parameters. */
export function offersFor(
  { table, columns, limit }: ScanStep,
  filters: readonly Expression[],
  { estimator, settings }: RuleContext,
  order?: readonly OrderColumn[],
): AccessOffer[] {
  // Where no values are given, any will show what a parameter can be searched for.
  const known = filters.map((filter) =>
    bindParameters(estimator.withKnownValues(filter), ({ type }) => defaultValue(bare(type))),
  );
  const offers = table.accessPaths?.({ columns, filters: known, limit, settings }, order) ?? [];
  return offers.map((offer) => {
    const conditions = offer.path.conditions.map((condition) => filters[known.indexOf(condition)] ?? condition);
    return { ...offer, path: { ...offer.path, conditions } };
  });
}

/** The cheapest offer that `access_path` allows. */
function bestOffer(offers: readonly AccessOffer[], { settings }: RuleContext): AccessOffer | undefined {
  const usable = offers.filter(({ declined }) => declined === undefined);
  const ofIndexes = usable.filter(({ path }) => path.index !== undefined);
  const allowed = {
    auto: usable,
    index: ofIndexes.length > 0 ? ofIndexes : usable,
    table_scan: usable.filter((offer) => !ofIndexes.includes(offer)),
  }[settings.access_path];
  return allowed.sort((a, b) => a.totalCost - b.totalCost)[0];
}

/** The scan as one stream in this order, if its sort key or an index has it. */
export function orderedScan(scan: ScanStep, keys: readonly SortKey[], context: RuleContext): ScanStep | undefined {
  const { table, columns, filters } = scan;
  const order: OrderColumn[] = [];
  for (const { expression, descending, nullsFirst } of keys) {
    const stored = columns.find(({ id }) => expression.kind === "column" && id === expression.id);
    if (!stored) return undefined;
    order.push({ column: stored.name, descending, nullsFirst });
  }
  const mayHaveIt = table.hasIndexes || table.sortOrder?.some(({ column }) => column === order[0]?.column);
  if (!mayHaveIt) return undefined;
  const access = bestOffer(
    offersFor(scan, filters, context, order).filter(({ path }) => path.order),
    context,
  );
  return access && readBy(scan, access);
}

/** The scan as a search for `count` values of a column, if the column leads its sort key or an index. */
export function searchingScan(
  scan: ScanStep,
  key: ColumnReference,
  count: number,
  context: RuleContext,
): ScanStep | undefined {
  const { table, columns, filters } = scan;
  const name = columns.find(({ id }) => id === key.id)?.name ?? "";
  if (!table.hasIndexes && !table.sortOrder?.some(({ column }) => column === name)) return undefined;
  const known = table.statistics().column(name);
  const typical = known?.min ?? known?.sample?.()?.find((value) => value !== null) ?? defaultValue(bare(key.type));
  const search = call("equals", [key, constant(bare(key.type), typical)], context.conventions, key.span);
  const offers = offersFor(scan, [search, ...filters], context);
  const one = bestOffer(
    offers.filter(({ path }) => path.conditions.includes(search)),
    context,
  );
  if (!one) return undefined;
  const path = { ...one.path, conditions: one.path.conditions.filter((condition) => condition !== search) };
  return readBy(scan, { path, rows: count * one.rows, startupCost: 0, totalCost: count * one.totalCost });
}
