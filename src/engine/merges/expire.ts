/** TTL: rows and values whose time has passed are deleted and updated as by any other statement. */

import {
  type ColumnDefinition,
  foldsByOrder,
  type StoredSql,
  type TableDefinition,
} from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { allOf, anyOf, call, cast, constant, reference } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { filtered, picked } from "../../planner/build-steps.js";
import { IdAllocator, passThrough } from "../../planner/columns.js";
import { foldedRows } from "../../planner/fold-rows.js";
import type { Plan } from "../../planner/plan.js";
import { StoredScan } from "../../planner/stored-scan.js";
import { defaultValue } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { analyzeStored } from "../definitions/stored-sql.js";
import { changeRows } from "../writes/run-write.js";

export const hasTtl = ({ ttl, columns }: TableDefinition): boolean =>
  ttl.length > 0 || columns.some((column) => column.ttl);

function hasPassed(
  { sql, conventions, where = "true" }: StoredSql & { where?: string },
  scan: StoredScan,
  context: StatementContext,
): Expression {
  return analyzeStored({ sql: `(${sql}) <= now() AND (${where})`, conventions }, scan.columns, context);
}

async function resetColumn(
  table: StoredTable,
  column: ColumnDefinition,
  ttl: StoredSql,
  context: StatementContext,
): Promise<void> {
  const { conventions } = ttl;
  const scan = new StoredScan(table, new IdAllocator());
  const { type, default: initial } = column;
  const own = scan.column(column.id);
  const expression = initial
    ? cast(analyzeStored(initial, scan.columns, context), type, conventions)
    : constant(type, defaultValue(type));
  const isDue = allOf(
    [hasPassed(ttl, scan, context), call("isDistinctFrom", [reference(own), expression], conventions)],
    conventions,
  );
  const items = [...scan.columns, scan.rowId].map((each) =>
    each === own ? { column: scan.ids.column(own.name, type), expression } : passThrough(each),
  );
  const { folding } = table.definition;
  const rows =
    folding && foldsByOrder(table.definition)
      ? foldedRows(table, folding, scan.plan.columns, scan.ids, "final")
      : scan.plan;
  const plan: Plan = { kind: "project", inputs: [filtered(rows, isDue)], items };
  await changeRows({ plan, ids: scan.ids }, table, true, context);
}

export function expire({ id, definition }: StoredTable, context: StatementContext): Promise<void> {
  return context.writes.atomically(async () => {
    const latest = (): StoredTable | undefined => {
      const table = context.snapshot.tablesById.get(id);
      return table?.definition === definition ? table : undefined;
    };
    const table = latest();
    if (table && definition.ttl.length > 0) {
      const scan = new StoredScan(table, new IdAllocator());
      const isDue = anyOf(
        definition.ttl.map((rule) => hasPassed(rule, scan, context)),
        context.conventions,
      );
      await changeRows(
        { plan: picked(filtered(scan.plan, isDue), [scan.rowId]), ids: scan.ids },
        table,
        false,
        context,
      );
    }
    for (const column of definition.columns) {
      const current = latest();
      if (current && column.ttl) await resetColumn(current, column, column.ttl, context);
    }
  });
}
