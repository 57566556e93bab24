import { BlockTable } from "../catalog/block-table.js";
import type { Change } from "../catalog/catalog.js";
import type { ColumnDefinition } from "../catalog/definitions.js";
import type { MergeTreeTable } from "../catalog/merge-tree-table.js";
import type { Table } from "../catalog/table.js";
import type { TableWrite } from "../catalog/table-write.js";
import { rowsOf } from "../columns/values.js";
import type { Block } from "../columns/vector.js";
import type { Column } from "../expressions/expression.js";
import { openPipeline } from "../pipeline/build.js";
import { MOST_LOOSE_VALUES, writeInto } from "../pipeline/steps/write.js";
import { IdAllocator } from "../planner/columns.js";
import { optimize } from "../planner/optimize.js";
import type { Plan } from "../planner/plan.js";
import { types } from "../types/data-type.js";
import type { StatementContext } from "./context.js";
import { fitToTable, insertableColumns, type Supply, withColumnNamed } from "./insert-columns.js";

/** The rows that one statement adds to one table. */
export class Insertion {
  private readonly writes: TableWrite[] = [];
  private rows = 0;

  private constructor(
    readonly table: MergeTreeTable,
    private readonly context: StatementContext,
    private readonly changes: Change[],
  ) {}

  /** Commits `earlier` and all that `fill` writes, or nothing. */
  static async atomically(
    table: MergeTreeTable,
    context: StatementContext,
    earlier: readonly Change[],
    fill: (insertion: Insertion) => Promise<void>,
  ): Promise<void> {
    context.beginWrite();
    const insertion = new Insertion(table, context, [...earlier]);
    try {
      await fill(insertion);
      context.throwIfCancelled();
      await context.catalog.commit(insertion.changes);
      context.rowsWritten += insertion.rows;
    } catch (error) {
      throw withColumnNamed(error, table.definition);
    } finally {
      for (const write of insertion.writes) write.abandon();
    }
  }

  async write(supply: Supply): Promise<void> {
    const { context, table } = this;
    const { settings } = context;
    const { plan } = optimize(fitToTable(supply, table.definition, context), { ids: supply.ids, settings });
    const builder = openPipeline(settings);
    const write = context.catalog.beginWrite(table);
    this.writes.push(write);
    const deferred = writeInto(builder.build(plan), write);
    const written = await context.execution.run(builder.pipeline(), deferred);
    this.changes.push(...written.changes);
    this.rows += written.rows;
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

  /**
   * The blocks hold the insertable columns, in their own types; then, for each that has a DEFAULT, a Bool column that
   * is true where a row asks for it.
   */
  async writeBlocks(blocks: readonly Block[]): Promise<void> {
    const { table } = this;
    const targets = insertableColumns(table.definition);
    if (blocks.length === 0) return;
    if (blocks.length === 1 && blocks[0].rows * targets.length <= MOST_LOOSE_VALUES) {
      const rows = rowsOf(blocks[0]);
      const needsDefaults = rows.some((row) => row.includes(1, targets.length));
      if (!needsDefaults && targets.length === table.columns.length) {
        this.changes.push({ kind: "addRows", table, rows: rows.map((row) => row.slice(0, targets.length)) });
        this.rows += rows.length;
        return;
      }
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
