import { BlockTable } from "../catalog/block-table.js";
import type { Change } from "../catalog/changes.js";
import type { ColumnDefinition } from "../catalog/definitions.js";
import type { Row } from "../catalog/recent-rows.js";
import type { StoredTable } from "../catalog/stored-table.js";
import type { Table } from "../catalog/table.js";
import type { TablePart } from "../catalog/table-part.js";
import { MOST_LOOSE_VALUES, takesAnyRows } from "../catalog/table-writer.js";
import { rowsOf } from "../columns/values.js";
import type { Block } from "../columns/vector.js";
import { fail } from "../common/errors.js";
import type { Column } from "../expressions/expression.js";
import { IdAllocator } from "../planner/columns.js";
import type { Plan } from "../planner/plan.js";
import type * as ast from "../sql/ast.js";
import { types } from "../types/data-type.js";
import type { StatementContext } from "./context.js";
import { loadNamedIn, lookupsOf } from "./dictionaries/use.js";
import { fitToTable, insertableColumns, type Supply, withColumnNamed } from "./insert-columns.js";
import { engineOf } from "./table-engines/index.js";
import { feedViews } from "./writes/materialized-views.js";
import { resolveConflicts, unsortedTwinOf } from "./writes/on-conflict.js";
import { runWrite } from "./writes/run-write.js";

export type InsertOptions = Readonly<{
  /** Committed with the rows, and before them. */
  earlier?: readonly Change[];
  onConflict?: ast.Insert["onConflict"];
  /** The columns that the statement gives values for, if not all. */
  listed?: readonly ColumnDefinition[];
}>;

/** The rows that one statement adds to one table. */
export class Insertion {
  private readonly parts: TablePart[] = [];

  /** The rows are written for `staged`, which has the same columns as `table`. */
  private constructor(
    readonly table: StoredTable,
    private readonly staged: StoredTable,
    private readonly context: StatementContext,
  ) {}

  /** Commits all that `fill` writes and all that materialized views make of it, or nothing. */
  static async atomically(
    table: StoredTable,
    context: StatementContext,
    { earlier = [], onConflict, listed }: InsertOptions,
    fill: (insertion: Insertion) => Promise<void>,
  ): Promise<void> {
    context.beginWrite(table.definition);
    const placement = engineOf(table.definition).placement?.(table.definition, context);
    if (placement && (onConflict || context.transaction || context.snapshot.viewsOn(table.definition).length > 0)) {
      const what = onConflict ? "with ON CONFLICT" : context.transaction ? "in a transaction" : "that feeds a view";
      fail("NOT_IMPLEMENTED", `The rows of ${table.name} are on another server, so it takes no insert ${what}`);
    }
    const fillAndSend = async (insertion: Insertion): Promise<void> => {
      await fill(insertion);
      if (!placement) return;
      context.writes.canRestart = false;
      const { insertRemotely } = await import("./remote/insert.js");
      await insertRemotely(table.only(insertion.parts), listed, placement, context);
    };
    const { changes, rows } = await Insertion.changesOf(table, context, fillAndSend, onConflict);
    await context.commit(earlier.length > 0 ? [...earlier, ...changes] : changes);
    context.rowsWritten += rows;
  }

  /** `fedBy` has the ids of the tables whose views have led here. */
  static async changesOf(
    table: StoredTable,
    context: StatementContext,
    fill: (insertion: Insertion) => Promise<void>,
    onConflict?: InsertOptions["onConflict"],
    fedBy?: readonly number[],
  ): Promise<Readonly<{ changes: Change[]; rows: number }>> {
    if (fedBy && engineOf(table.definition).placement) {
      fail("NOT_IMPLEMENTED", `The rows of ${table.name} are on another server, so no view can write to it`);
    }
    await context.session.instance.merges.slowDown(table);
    await loadNamedIn(lookupsOf(table.definition), context);
    const insertion = new Insertion(table, onConflict ? unsortedTwinOf(table, context) : table, context);
    try {
      await fill(insertion);
      const { parts, changes, rows } = onConflict
        ? await resolveConflicts(table, insertion.staged.only(insertion.parts), onConflict, context)
        : { parts: insertion.parts, changes: [] as Change[], rows: 0 };
      if (parts.length > 0 && table.definition.storage !== "none")
        changes.push({ kind: "append", table: table.record, parts });
      if (parts.length > 0 && context.snapshot.viewsOn(table.definition).length > 0) {
        changes.push(...(await feedViews(table.only(parts), fedBy ?? [], context)));
      }
      return { changes, rows: parts.reduce((sum, part) => sum + part.rows, rows) };
    } catch (error) {
      throw withColumnNamed(error, table.definition);
    }
  }

  async write(supply: Supply): Promise<void> {
    const { context, table, staged } = this;
    const plan = fitToTable(supply, table.definition, context);
    const { parts } = await runWrite({ plan, ids: supply.ids }, { into: staged, checks: true }, context);
    for (const part of parts) this.parts.push(part);
  }

  /** The columns of `source` are those of `targets`, in order, and then the Bool columns that `writeBlocks` describes. */
  writeTable(source: Table, targets: readonly ColumnDefinition[]): Promise<void> {
    const { plan, ids, columns } = scanOf(source);
    const flagged = targets.filter((target) => target.default);
    const given = targets.map((target, i) => {
      const missing = target.default && columns[targets.length + flagged.indexOf(target)];
      return { target, value: columns[i], missing };
    });
    return this.write({ plan, ids, given });
  }

  /** Whether this many rows, with a value for each insertable column, can go to `writeRows`. */
  takesRows(count: number): boolean {
    const { definition, schema } = this.staged;
    const { columns, checks } = definition;
    const needsNoWork =
      checks.length === 0 && takesAnyRows(schema) && insertableColumns(definition).length === columns.length;
    return needsNoWork && count * columns.length <= MOST_LOOSE_VALUES;
  }

  /** The values have exactly the types of the table's columns. */
  writeRows(values: readonly Row[]): void {
    for (const [i, { name, type }] of this.table.definition.columns.entries()) {
      if (type.nullable || values.every((row) => row[i] !== null)) continue;
      fail("CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN", `Column ${name} of ${this.table.name} cannot hold NULL`);
    }
    this.parts.push(...this.context.writes.staging.partsOf([{ partition: [], values, bytes: 0 }]));
  }

  /**
   * The blocks hold the insertable columns, in their own types; then, for each that has a DEFAULT, a Bool column that
   * is true where a row asks for it.
   */
  async writeBlocks(blocks: readonly Block[]): Promise<void> {
    const targets = insertableColumns(this.table.definition);
    if (blocks.length === 0) return;
    if (blocks.length === 1 && this.takesRows(blocks[0].rows)) {
      const rows = rowsOf(blocks[0]);
      const needsDefaults = rows.some((row) => row.includes(1, targets.length));
      if (!needsDefaults) return this.writeRows(rows.map((row) => row.slice(0, targets.length)));
    }
    const flagged = targets.filter((target) => target.default);
    const layout = [
      ...targets.map(({ type }, i) => ({ name: `value${i}`, type })),
      ...flagged.map((_, i) => ({ name: `missing${i}`, type: types.Bool })),
    ];
    await this.writeTable(new BlockTable("Values", layout, blocks), targets);
  }
}

function scanOf(table: Table): Readonly<{ plan: Plan; ids: IdAllocator; columns: readonly Column[] }> {
  const ids = new IdAllocator();
  const columns = table.columns.map(({ name, type }) => ids.column(name, type));
  return { plan: { kind: "scan", inputs: [], table, columns, filters: [] }, ids, columns };
}
