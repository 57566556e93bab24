/** Checks whole new parts against a table's unique keys, by a query. The catalog checks small inserts itself. */
import type { Change } from "../../catalog/changes.js";
import type { IndexDefinition } from "../../catalog/definitions.js";
import type { Row } from "../../catalog/recent-rows.js";
import type { CatalogState } from "../../catalog/state.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { isRecent } from "../../catalog/table-part.js";
import { duplicateKey } from "../../catalog/unique-keys.js";
import { rowsOf } from "../../columns/values.js";
import { allOf, call, constant, reference } from "../../expressions/build.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { aggregateCall, filtered, picked } from "../../planner/build-steps.js";
import { IdAllocator } from "../../planner/columns.js";
import { optimize } from "../../planner/optimize.js";
import type { Computed, JoinKey, Plan } from "../../planner/plan.js";
import { StoredScan } from "../../planner/stored-scan.js";
import { types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { WHOLE_SCANS } from "./run-write.js";

/** The ids of the parts that need this check, by the id of their table. */
export function unverifiedParts(changes: readonly Change[]): Map<number, Set<number>> {
  const found = new Map<number, Set<number>>();
  for (const change of changes) {
    if (change.kind !== "append" && change.kind !== "replace") continue;
    const { id, definition } = change.table;
    if (!definition.indexes.some(({ unique }) => unique)) continue;
    const parts = change.kind === "append" ? change.parts.filter((part) => !isRecent(part)) : change.added;
    for (const part of parts) found.set(id, (found.get(id) ?? new Set<number>()).add(part.id));
  }
  return found;
}

export function keysEqual(left: readonly Computed[], right: readonly Computed[]): JoinKey[] {
  return left.map(({ expression }, i) => ({ left: expression, right: right[i].expression, nullSafe: false }));
}

async function firstRow(input: Plan, ids: IdAllocator, context: StatementContext): Promise<Row | undefined> {
  const settings = { ...context.settings, ...WHOLE_SCANS };
  const { plan } = optimize({ kind: "limit", inputs: [input], count: 1, offset: 0 }, { ids, settings });
  let found: Row | undefined;
  for await (const block of context.execution.blocks(buildQueryPipeline(plan, settings))) found ??= rowsOf(block)[0];
  return found;
}

function repeatedKey(table: StoredTable, index: IndexDefinition, context: StatementContext): Promise<Row | undefined> {
  const { conventions } = context;
  const ids = new IdAllocator();
  const scan = new StoredScan(table, ids);
  const keys = scan.keys(index.keys);
  const count = aggregateCall("count", [], { ids, conventions });
  const conditions = [
    call("greater", [reference(count.column), constant(types.UInt8, 1)], conventions),
    ...keys.map(({ column }) => call("isNotNull", [reference(column)], conventions)),
  ];
  const groups = filtered(
    { kind: "aggregate", inputs: [scan.plan], keys, calls: [count] },
    allOf(conditions, conventions),
  );
  return firstRow(
    picked(
      groups,
      keys.map(({ column }) => column),
    ),
    ids,
    context,
  );
}

function sharedKey(
  tables: readonly StoredTable[],
  index: IndexDefinition,
  context: StatementContext,
): Promise<Row | undefined> {
  const ids = new IdAllocator();
  const [left, right] = tables.map((table) => new StoredScan(table, ids));
  const items = left.keys(index.keys);
  const keys = keysEqual(items, right.keys(index.keys));
  const shared: Plan = { kind: "join", type: "semi", inputs: [left.plan, right.plan], keys };
  return firstRow({ kind: "project", inputs: [shared], items }, ids, context);
}

/** `state` has the parts already. */
export async function verifyUniqueKeys(
  state: CatalogState,
  unverified: ReadonlyMap<number, ReadonlySet<number>>,
  context: StatementContext,
): Promise<void> {
  for (const table of [...unverified.keys()].flatMap((id) => state.tablesById.get(id) ?? [])) {
    // The optimizer would take for granted what is being checked.
    const indexes = table.definition.indexes.map((index) => ({ ...index, unique: undefined }));
    const unproven = context.catalog.tableOf({ ...table.record, definition: { ...table.definition, indexes } });
    const [added, earlier] = [true, false].map((isNew) =>
      unproven.only(table.attachedParts.filter(({ id }) => unverified.get(table.id)?.has(id) === isNew)),
    );
    for (const index of added.parts.length > 0 ? table.shape.uniqueIndexes : []) {
      let key = await repeatedKey(added, index, context);
      if (earlier.parts.length > 0) key ??= await sharedKey([earlier, added], index, context);
      if (key) duplicateKey(table, index, key);
    }
  }
}
