import { analyzeQuery } from "../../analyzer/analyze.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { byPartition, isRecent, type TablePart } from "../../catalog/table-part.js";
import { present } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { findColumn } from "../insert-columns.js";
import { expire } from "../merges/expire.js";
import { type MergeOptions, mergeParts } from "../merges/merge.js";
import { findTableWithRows } from "../names.js";
import type { Handler } from "../result.js";
import { lockForAltering } from "../writes/rewrite.js";
import { partsIn } from "./partitions.js";

async function distinctColumns(
  { deduplicateBy: by, table: name, span }: ast.Optimize,
  table: StoredTable,
  context: StatementContext,
): Promise<number[] | undefined> {
  if (!by) return undefined;
  if (by.length === 0) return table.definition.columns.map(({ id }) => id);
  const { root } = await analyzeQuery(
    { kind: "select", columns: by, from: { kind: "table", table: name, span }, span },
    context,
  );
  return root.columns.map((column) => findColumn({ text: column.name, quoted: true, span }, table.definition).id);
}

const isUnmerged = ([first, ...rest]: readonly TablePart[]): boolean =>
  rest.length > 0 || first.deleted.count > 0 || isRecent(first);

/** Applies the table's TTL, and merges each partition whole. Inserts go on meanwhile. */
export const optimize: Handler<"optimize"> = async (statement, context) => {
  const { partition, final, cleanup } = statement;
  const { merges } = context.session.instance;
  const found = findTableWithRows(statement.table, context);
  await merges.cancel(({ table }) => table.id === found.id);
  const locked = await lockForAltering(found, context);
  context.onClose(merges.take(locked.parts));
  await context.catalog.settle();
  const distinctOn = await distinctColumns(statement, locked, context);
  const passes: MergeOptions[] = [];
  if (!distinctOn || locked.definition.folding) passes.push({ fold: cleanup ? "final" : "merge" });
  if (distinctOn) passes.push({ distinctOn });
  await context.writes.atomically(async () => {
    // Rows that have come since are left as they are, since more may join them.
    const later = new Set(context.snapshot.tablesById.get(found.id)?.parts.map(({ id }) => id));
    for (const { id } of locked.parts) later.delete(id);
    await expire(locked, context);
    for (const options of passes) {
      const table = present(context.snapshot.tablesById.get(found.id), "table to optimize");
      const parts = partsIn(partition, table, false, context).filter(({ id }) => !later.has(id));
      for (const group of byPartition(parts).filter((each) => final || distinctOn || isUnmerged(each))) {
        await context.commit([await mergeParts(table, group, options, context)]);
      }
    }
  });
};
