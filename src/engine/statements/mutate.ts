/** UPDATE and DELETE: a query finds the rows by their ids, which are marked deleted. UPDATE adds their new versions. */

import { foldsByOrder } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { ROW_ID } from "../../catalog/table.js";
import { fail } from "../../common/errors.js";
import { columnsOf } from "../../expressions/expression.js";
import type * as ast from "../../sql/ast.js";
import { operator, stringLiteral } from "../../sql/build.js";
import type { StatementContext } from "../context.js";
import { dependentsOf, findColumn, fitToTable, updatedColumns, withColumnNamed } from "../insert-columns.js";
import { findStoredTable, findTableWithRows } from "../names.js";
import { lower } from "../planning.js";
import type { Handler } from "../result.js";
import { engineOf } from "../table-engines/index.js";
import { changeRows, type PlannedRows } from "../writes/run-write.js";
import { partitionIdOf } from "./partitions.js";

export type Mutation = Pick<ast.Delete, "table" | "alias" | "from" | "partition" | "where" | "span"> &
  Partial<Pick<ast.Update, "assignments">>;

function columnOf(text: string, { table, alias, span }: Mutation): ast.Identifier {
  return { kind: "identifier", parts: [alias ?? table.name, { text, quoted: true, span }], span };
}

function conditionOf(mutation: Mutation, table: StoredTable, context: StatementContext): ast.Expression | undefined {
  const { partition, where, span } = mutation;
  if (!partition || partition.by === "all") return where;
  const id = stringLiteral(partitionIdOf(partition, table, context), span);
  const isInPartition = operator("equals", [columnOf("_partition_id", mutation), id], span);
  return where ? operator("and", [isInPartition, where], span) : isInPartition;
}

/** A row that left its key would uncover the rows that it hides. */
function checkKeepsKey(
  assignments: readonly ast.Assignment[],
  { definition }: StoredTable,
  context: StatementContext,
): void {
  const inKey = definition.sortKey.flatMap(({ expression }) => [...columnsOf(expression)]);
  for (const { column, span } of assignments) {
    const changed = dependentsOf(new Set([findColumn(column, definition).id]), definition, context);
    if (!inKey.some((id) => changed.has(id))) continue;
    fail(
      "CANNOT_UPDATE_COLUMN",
      `${column.text} is in the sort key, by which a ${definition.engine.name} tells its rows apart`,
      { span, hint: "insert the new rows and delete the old ones" },
    );
  }
}

/** Gives the new versions of the rows, if it is an UPDATE, and then their ids. */
export async function planMutation(
  mutation: Mutation,
  table: StoredTable,
  context: StatementContext,
): Promise<PlannedRows> {
  const { alias, assignments, from, span } = mutation;
  const updates = assignments ? updatedColumns(assignments, table.definition, context) : [];
  const final = assignments !== undefined && foldsByOrder(table.definition);
  if (final) checkKeepsKey(assignments, table, context);
  const rowId = columnOf(ROW_ID, mutation);
  const target: ast.FromItem = { kind: "table", table: mutation.table, alias, final, span };
  const { plan, ids, tree } = await lower(
    {
      kind: "select",
      columns: [...updates.map(({ target, syntax }) => syntax ?? columnOf(target.name, mutation)), rowId],
      from: from ? { kind: "join", type: "cross", comma: true, left: target, right: from, span } : target,
      where: conditionOf(mutation, table, context),
      // A row with several partners in FROM is updated from one of them.
      distinctOn: from && [rowId],
      span,
    },
    context,
  );
  if (!assignments) return { plan, ids };
  const { columns } = tree.root;
  const given = updates.map(({ target }, i) => ({ target, value: columns[i] }));
  return { plan: fitToTable({ plan, ids, given }, table.definition, context, columns.slice(-1)), ids };
}

export async function mutate(mutation: Mutation, context: StatementContext): Promise<void> {
  const stored = findStoredTable(mutation.table, context);
  const placement = engineOf(stored.definition).placement?.(stored.definition, context);
  if (placement) return (await import("../remote/mutate.js")).mutateRemotely(mutation, stored, placement, context);
  const table = findTableWithRows(mutation.table, context);
  context.beginWrite(table.definition);
  try {
    await changeRows(await planMutation(mutation, table, context), table, mutation.assignments !== undefined, context);
  } catch (error) {
    throw withColumnNamed(error, table.definition);
  }
}

export const updateOrDelete: Handler<"update" | "delete"> = mutate;
