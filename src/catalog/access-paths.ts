/** The ways to read a merge tree besides scanning it, and what each would cost. The planner picks one. */
import { type Expression, isCall } from "../expressions/expression.js";
import { conditionOf, valuesAllowed } from "../storage/indexes/condition.js";
import { allowedFor } from "../storage/indexes/implied.js";
import { type Conjunct, type KeyUse, useOfKey } from "../storage/indexes/key-search.js";
import { compareInKey, searchPrimaryIndex } from "../storage/indexes/primary-index.js";
import { whyKeyStops } from "../storage/indexes/reasons.js";
import { isPoint } from "../storage/indexes/value-set.js";
import type { IndexDefinition, KeyDefinition } from "./definitions.js";
import { planScan, selectGranules } from "./merge-tree-scan.js";
import type { OpenPart } from "./open-part.js";
import type { StoredTable } from "./stored-table.js";
import { type AccessOffer, type AccessPath, type OrderColumn, ROW_ID, type ScanRequest } from "./table.js";

/** In nanoseconds. A scan tests many rows at once; an index visits them one by one, and fetches from all over a part. */
const COST = {
  part: 2000,
  scannedValue: 0.4,
  testedValue: 0.6,
  range: 1500,
  entry: 6,
  entryValue: 2,
  fetchedValue: 25,
  mergedRow: 25,
  pickedRow: 80,
};
/** An ordered read takes this many rows from each part before it gives any. */
export const FIRST_STEP_ROWS = 128;

/** One lane gives this order by scanning, as each part starts no earlier than the one before it ends. */
export function isStoredOrder({ order }: Pick<AccessPath, "order">, { openParts, schema }: StoredTable): boolean {
  const follows = ({ part }: OpenPart, i: number): boolean => {
    const signs = schema.sortKey.map(({ descending }, element) => {
      const earlier = openParts[i].part.primaryIndex[element];
      return compareInKey(earlier[earlier.length - 1], part.primaryIndex[element][0], descending);
    });
    return (signs.find((sign) => sign !== 0) ?? 0) <= 0;
  };
  return order === "forward" && openParts.slice(1).every(follows);
}

const columnOf = ({ expression }: KeyDefinition): string | undefined =>
  expression.kind === "column" ? expression.name : undefined;

/** For each requested column, its position among an index's keys; or undefined if one is not there. */
export function positionsIn({ keys }: IndexDefinition, { columns }: ScanRequest): number[] | undefined {
  const positions = columns.map(({ name }) => keys.findIndex((key) => columnOf(key) === name));
  return positions.includes(-1) ? undefined : positions;
}

/** It must hold for any values of the constants, since a plan is kept while those change. */
function isFixed({ expression }: KeyDefinition, filters: readonly Expression[]): boolean {
  const fixes = (filter: Expression): boolean => {
    const condition = isCall(filter, "equals") ? conditionOf(filter) : undefined;
    return (
      condition?.kind === "in" && condition.subject.kind === "column" && allowedFor(condition, expression) !== undefined
    );
  };
  return expression.kind === "column" && expression.type.kind !== "Float" && filters.some(fixes);
}

function hasNoNull(key: KeyDefinition, table: StoredTable, conjuncts: readonly Conjunct[]): boolean {
  const { expression } = key;
  const excludes = ({ condition }: Conjunct): boolean =>
    valuesAllowed(condition, (leaf) => allowedFor(leaf, expression))?.hasNull === false;
  return (
    !expression.type.nullable || conjuncts.some(excludes) || table.statistics().column(columnOf(key) ?? "")?.nulls === 0
  );
}

type Ordering = Pick<AccessPath, "order" | "orderLength">;

/** How a key gives the wanted order, if it does. */
function orderingBy(
  keys: readonly KeyDefinition[],
  wanted: readonly OrderColumn[],
  table: StoredTable,
  request: ScanRequest,
  conjuncts: readonly Conjunct[],
): Ordering | undefined {
  let isBackward: boolean | undefined;
  let next = 0;
  for (const { column, descending, nullsFirst } of wanted) {
    while (next < keys.length && columnOf(keys[next]) !== column && isFixed(keys[next], request.filters)) next++;
    const key = keys[next++];
    if (!key || columnOf(key) !== column) return undefined;
    isBackward ??= descending !== key.descending;
    if (isBackward !== (descending !== key.descending)) return undefined;
    if (nullsFirst !== isBackward && !hasNoNull(key, table, conjuncts)) return undefined;
    // ClickHouse sorts NaN beside NULL, and the key has it as the largest number.
    if (key.expression.type.kind === "Float" && request.settings.semantics !== "standard") return undefined;
  }
  return wanted.length > 0 ? { order: isBackward ? "backward" : "forward", orderLength: next } : undefined;
}

const isEquality = ({ used, ranges }: KeyUse): boolean => used > 0 && ranges.every(({ next }) => isPoint(next));

function kindOf(use: KeyUse, uniqueLength: number, otherwise: AccessPath["kind"]): AccessPath["kind"] {
  if (!isEquality(use)) return use.used > 0 ? "rangeScan" : otherwise;
  const isOneKey = use.ranges.length === 1 && ![...use.ranges[0].prefix, use.ranges[0].next.low?.value].includes(null);
  return isOneKey && use.used >= uniqueLength ? "keyLookup" : "equalityLookup";
}

/** Whole granules of the index count by half at each end of a range. Statistics know better of single values. */
export function entriesIn(table: StoredTable, index: IndexDefinition, use: KeyUse, parts = table.openParts): number {
  const descending = index.keys.map((key) => key.descending);
  let rows = 0;
  for (const { part } of parts) {
    const entries = part.sortedIndex(index.id);
    const selected = new Uint8Array(entries.granules).fill(Number(use.used === 0));
    searchPrimaryIndex(entries.primaryIndex, descending, use.ranges, selected);
    const granules = selected.reduce((sum, one) => sum + one, 0);
    const inner = Math.max(0, granules - 2 * use.ranges.length) * entries.footer.granularity;
    const edges = Math.min(part.rows, granules * entries.footer.granularity) - inner;
    const distinct = index.keys
      .slice(0, use.used)
      .reduce((product, _, i) => product * (entries.column(i).distinct || 1), 1);
    rows +=
      inner +
      (isEquality(use)
        ? Math.min(edges, Math.ceil((use.ranges.length * part.rows) / distinct))
        : use.used > 0
          ? edges / 2
          : edges);
  }
  return Math.ceil(rows);
}

export function accessPathsOf(
  table: StoredTable,
  request: ScanRequest,
  wanted: readonly OrderColumn[] = [],
): AccessOffer[] {
  const { shape, openParts: parts } = table;
  const { sortKey, indexes } = shape.schema;
  const { columns, filters, settings } = request;
  const selection = selectGranules(shape, parts, request);
  const { conjuncts } = selection;
  const { rows } = planScan(shape, parts, request, selection);
  const partsCost = selection.parts.selected * COST.part;
  const width = Math.max(1, columns.filter(({ name }) => name !== ROW_ID).length);
  const mergeCost = parts.length > 1 ? COST.mergedRow : 0;
  const offer = (path: AccessPath, visited: number, setUp: number, toARow: number): AccessOffer => {
    const first = path.order ? Math.min(visited, FIRST_STEP_ROWS * parts.length) * toARow : 0;
    return { path, rows: visited, startupCost: setUp + first, totalCost: setUp + visited * toARow };
  };
  const pathBy = (keys: readonly KeyDefinition[], use: KeyUse, kind: AccessPath["kind"]): AccessPath => {
    return { kind, indexOnly: false, keys: keys.slice(0, use.used).map(({ sql }) => sql), conditions: use.conditions };
  };

  const ownUse = useOfKey(sortKey, conjuncts);
  const uniqueLength = Math.min(
    ...shape.uniqueIndexes.filter((index) => !indexes.includes(index)).map(({ keys }) => keys.length),
  );
  const own = pathBy(sortKey, ownUse, kindOf(ownUse, uniqueLength, "tableScan"));
  const scanCost = width * COST.scannedValue + filters.length * COST.testedValue;
  const offers = [offer(own, rows, partsCost, scanCost)];
  const ownOrder = orderingBy(sortKey, wanted, table, request, conjuncts);
  if (ownOrder) {
    const picking = isStoredOrder(ownOrder, table) ? 0 : COST.pickedRow + mergeCost;
    offers.push(
      offer({ ...own, ...ownOrder }, rows, partsCost, scanCost + COST.entry + width * COST.entryValue + picking),
    );
  }

  for (const index of settings.use_indexes ? indexes.filter(({ type }) => type === "sorted") : []) {
    const use = useOfKey(index.keys, conjuncts);
    const ordering = orderingBy(index.keys, wanted, table, request, conjuncts);
    const indexOnly = positionsIn(index, request) !== undefined;
    const kind = kindOf(use, index.unique ? index.keys.length : Infinity, "fullIndexScan");
    const path = { ...pathBy(index.keys, use, kind), index: index.name, indexOnly };
    if (use.used === 0 && !ordering) {
      offers.push({
        path,
        rows,
        startupCost: Infinity,
        totalCost: Infinity,
        declined: whyKeyStops(index.keys, use, `the index ${index.name}`),
      });
      continue;
    }
    const visited = Math.min(entriesIn(table, index, use), kind === "keyLookup" ? 1 : Infinity);
    const setUp = parts.length * (COST.part + (use.ranges.length - 1) * COST.range);
    const toARow = COST.entry + width * (indexOnly ? COST.entryValue : COST.fetchedValue);
    if (use.used > 0) offers.push(offer(path, visited, setUp, toARow));
    if (ordering) offers.push(offer({ ...path, ...ordering }, visited, Math.max(setUp, partsCost), toARow + mergeCost));
  }
  return offers;
}
