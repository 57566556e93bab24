/** For plans that the engine makes itself, over the columns and stored expressions of one table. */
import type { StoredTable } from "../catalog/stored-table.js";
import { ROW_ID } from "../catalog/table.js";
import { present } from "../common/errors.js";
import { type Column, type Expression, rewriteExpression } from "../expressions/expression.js";
import { type NamedType, types } from "../types/data-type.js";
import type { IdAllocator } from "./columns.js";
import type { Computed, ScanStep } from "./plan.js";

export class StoredScan {
  /** In the order of the table's definition. */
  readonly columns: readonly Column[];
  readonly rowId: Column;
  readonly plan: ScanStep;

  constructor(
    readonly table: StoredTable,
    readonly ids: IdAllocator,
    virtual: readonly NamedType[] = [],
  ) {
    this.columns = table.definition.columns.map(({ name, type }) => ids.column(name, type));
    this.rowId = ids.column(ROW_ID, types.UInt64);
    const others = virtual.filter(({ name }) => name !== ROW_ID).map(({ name, type }) => ids.column(name, type));
    this.plan = { kind: "scan", inputs: [], table, columns: [...this.columns, ...others, this.rowId], filters: [] };
  }

  named(name: string): Column {
    return present(
      this.plan.columns.find((column) => column.name === name),
      `column ${name}`,
    );
  }

  /** The plan's column for the one that has this id in the table. */
  column(id: number): Column {
    return present(this.columns[this.table.definition.columns.findIndex((column) => column.id === id)], "column");
  }

  /** An expression from the table's definition, over this scan. */
  bound(expression: Expression): Expression {
    const renamed = new Map(this.table.definition.columns.map(({ id }, i) => [id, this.columns[i].id]));
    const rename = <T extends Readonly<{ id: number }>>(column: T): T => {
      if (!renamed.has(column.id)) renamed.set(column.id, this.ids.id());
      return { ...column, id: renamed.get(column.id) };
    };
    return rewriteExpression(expression, (node) => {
      if (node.kind === "lambda") return { ...node, parameters: node.parameters.map(rename) };
      return node.kind === "column" ? rename(node) : node;
    });
  }

  /** The elements of a key, as new columns. */
  keys(keys: readonly Readonly<{ sql: string; expression: Expression }>[]): Computed[] {
    return keys.map(({ sql, expression }) => {
      return { column: this.ids.column(sql, expression.type), expression: this.bound(expression) };
    });
  }
}
