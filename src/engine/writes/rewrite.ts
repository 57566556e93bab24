import type { Change } from "../../catalog/changes.js";
import type { ColumnDefinition, TableDefinition } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { byPartition, isRecent, type TablePart } from "../../catalog/table-part.js";
import { fail, present } from "../../common/errors.js";
import { IdAllocator } from "../../planner/columns.js";
import { StoredScan } from "../../planner/stored-scan.js";
import type { StatementContext } from "../context.js";
import { fitToTable, withColumnNamed } from "../insert-columns.js";
import { runWrite } from "./run-write.js";

/** New parts, named after the ones that they take the place of. */
export function successorsOf(sources: readonly TablePart[], parts: readonly TablePart[]): TablePart[] {
  const [{ firstBlock, detached }] = sources;
  const lastBlock = sources.reduce((last, part) => Math.max(last, part.lastBlock), 0);
  const level = sources.reduce((most, part) => Math.max(most, part.level), 0) + 1;
  return parts.map((part, i) => ({ ...part, firstBlock, lastBlock, level: level + i, detached }));
}

/** How a table's definition changes, and what that asks of its rows. */
export type Alteration = Readonly<{
  definition: TableDefinition;
  /** The parts do not fit the new definition, and must be written again. */
  rewrites: boolean;
  /** The ids of columns that then take their defaults again. New columns always do. */
  recomputed: ReadonlySet<number>;
}>;

async function rewriteParts(
  from: StoredTable,
  parts: readonly TablePart[],
  into: StoredTable,
  { recomputed }: Alteration,
  context: StatementContext,
): Promise<TablePart[]> {
  const isKept = ({ id }: ColumnDefinition): boolean =>
    !recomputed.has(id) && from.definition.columns.some((old) => old.id === id);
  const rewritten: TablePart[] = [];
  for (const group of byPartition(parts)) {
    const scan = new StoredScan(from.only(group), new IdAllocator());
    const given = into.definition.columns.filter(isKept).map((target) => ({ target, value: scan.column(target.id) }));
    const plan = fitToTable({ plan: scan.plan, ids: scan.ids, given }, into.definition, context);
    const written = await runWrite({ plan, ids: scan.ids }, { into, isRewrite: true, checks: true }, context);
    rewritten.push(...successorsOf(group, written.parts));
  }
  return rewritten;
}

/** The latest version of a table, whose rows now stay where they are, though others may be added. */
export async function lockForAltering(table: StoredTable, context: StatementContext): Promise<StoredTable> {
  context.beginWrite(table.definition);
  await context.writes.lock([table.id], "rows");
  return context.snapshot.tablesById.get(table.id) ?? fail("UNKNOWN_TABLE", `Table ${table.name} has been dropped`);
}

/**
 * Gives a table a new definition. If its parts must be written again, queries go on meanwhile, and so do inserts: only
 * the rows that those add are rewritten with all writers held back. The caller has locked the table's rows.
 */
export async function alterTable(table: StoredTable, alteration: Alteration, context: StatementContext): Promise<void> {
  const { id, record } = table;
  const { definition, rewrites } = alteration;
  const columns = rewrites ? definition.columns.map((column) => ({ ...column, fill: undefined })) : definition.columns;
  const altered = context.catalog.tableOf({ id, version: record.version + 1, definition: { ...definition, columns } });
  const changes: Change[] = [{ kind: "setTable", value: altered.record, replaces: record }];
  if (!rewrites) return context.commit(changes);
  try {
    // The last recent rows of a partition may still grow.
    const early = byPartition(table.parts).flatMap((group) =>
      isRecent(group[group.length - 1]) ? group.slice(0, -1) : group,
    );
    const added = await rewriteParts(table, early, altered, alteration, context);
    await context.writes.lock([id], "all");
    const latest = present(context.snapshot.tablesById.get(id), "table to alter");
    const late = latest.parts.filter((part) => !early.includes(part));
    added.push(...(await rewriteParts(latest, late, altered, alteration, context)));
    await context.commit([
      ...changes,
      { kind: "replace", table: altered.record, removed: latest.parts, added, whole: true },
    ]);
  } catch (error) {
    throw withColumnNamed(error, definition);
  }
}
