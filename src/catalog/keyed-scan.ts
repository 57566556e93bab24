/** Plans the access paths that go by a key: through a sorted index, or in order. */
import { present } from "../common/errors.js";
import { useOfKey } from "../storage/indexes/key-search.js";
import { whyKeyStops } from "../storage/indexes/reasons.js";
import { conjunctsOver, GranuleSelection, type IndexReport } from "../storage/indexes/select-granules.js";
import { entriesIn, isStoredOrder, positionsIn } from "./access-paths.js";
import type { IndexDefinition } from "./definitions.js";
import type { KeyedScan } from "./keyed-reader.js";
import { PIECE_FIELDS } from "./merge-tree-reader.js";
import { planFetch, planScan } from "./merge-tree-scan.js";
import type { StoredTable } from "./stored-table.js";
import type { AccessPath, ScanPlan, ScanRequest } from "./table.js";

const IN_ORDER = { lanes: 1, reason: "the rows must come in the order of the key" };
/** Under a larger limit, whole blocks are quicker than rows that are picked one by one. */
const MOST_ROWS_BY_KEY = 2048;

const orderOf = ({ order, orderLength = 0 }: AccessPath): KeyedScan["order"] =>
  order && { isBackward: order === "backward", length: orderLength };

function planOrderedScan(table: StoredTable, request: ScanRequest, path: AccessPath): ScanPlan {
  const plan = planScan(table.shape, table.openParts, request);
  const { parts, columnIds, pieces } = plan.descriptor;
  if ((request.limit ?? Infinity) > MOST_ROWS_BY_KEY && isStoredOrder(path, table))
    return { ...plan, processor: "MergeTreeInOrder", laneLimit: IN_ORDER };
  const rowRanges = parts.map((): number[] => []);
  for (let at = 0; at < pieces.length; at += PIECE_FIELDS) rowRanges[pieces[at]].push(pieces[at + 1], pieces[at + 2]);
  const descriptor: KeyedScan = {
    kind: "keyed",
    parts,
    columnIds,
    keys: table.schema.sortKey,
    rowRanges,
    order: orderOf(path),
  };
  return { ...plan, processor: "MergeTreeInOrder", runs: [1], laneLimit: IN_ORDER, descriptor };
}

function planIndexScan(
  table: StoredTable,
  index: IndexDefinition,
  request: ScanRequest,
  path: AccessPath,
): ScanPlan<KeyedScan> {
  const { shape, openParts } = table;
  const { indexed } = shape;
  const conjuncts = conjunctsOver(openParts, request.filters, indexed);
  const use = useOfKey(index.keys, conjuncts);
  const byPartition = new GranuleSelection(
    openParts,
    { ...indexed, sortKey: [], indexes: [], columnIdOf: () => undefined },
    conjuncts,
  );
  const parts = openParts.filter((_, i) => byPartition.selections[i].verdicts.includes(0));
  const rows = entriesIn(table, index, use, parts);
  const { total, selected: left } = byPartition.granules;
  const positions = positionsIn(index, request);
  // Rows that are fetched may each lie in another granule.
  const selected = Math.min(left, positions ? Math.ceil(rows / table.granuleRows) : rows);
  const report: IndexReport = {
    type: "Secondary",
    name: index.name,
    keys: index.keys.slice(0, use.used).map(({ sql }) => sql),
    conditions: use.conditions,
    search: use.used > 0 ? "binary search" : undefined,
    parts: { selected: parts.length, total: parts.length },
    granules: { selected, total: left },
    reason: use.used > 0 ? whyKeyStops(index.keys, use, `the index ${index.name}`) : "read whole, for its order",
  };
  const { parts: read, columnIds } = planFetch(shape, parts, request.columns);
  const through = { id: index.id, keyRanges: use.used > 0 ? use.ranges : undefined, positions };
  return {
    step: "ReadFromMergeTree",
    processor: positions ? "IndexOnlyScan" : "IndexScan",
    rows,
    bytes: rows * request.columns.length * 8,
    parts: byPartition.parts,
    granules: { selected, total },
    indexes: [...byPartition.indexes.filter(({ type }) => type === "Partition"), report],
    runs: path.order ? [1] : parts.map(() => 1),
    laneLimit: path.order && IN_ORDER,
    descriptor: { kind: "keyed", parts: read, columnIds, keys: index.keys, index: through, order: orderOf(path) },
  };
}

export function planKeyedScan(table: StoredTable, request: ScanRequest, path: AccessPath): ScanPlan {
  if (path.index === undefined) return planOrderedScan(table, request, path);
  const index = present(
    table.schema.indexes.find(({ name }) => name === path.index),
    `index ${path.index}`,
  );
  return planIndexScan(table, index, request, path);
}
