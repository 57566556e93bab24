import type { KeyedSharding } from "../../catalog/sharding.js";
import type { Table } from "../../catalog/table.js";
import { rowsOf } from "../../columns/values.js";
import { present } from "../../common/errors.js";
import type { Column } from "../../expressions/expression.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { IdAllocator, passThrough } from "../../planner/columns.js";
import { renameColumns } from "../../planner/copy.js";
import { optimize } from "../../planner/optimize.js";
import type { Plan } from "../../planner/plan.js";
import type { NamedType } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { StatementContext } from "../context.js";

/** A table's rows, some at a time: the values of `wanted`, and then that of the sharding key if there is one. */
export async function* rowsWithKey(
  table: Table,
  wanted: readonly NamedType[],
  sharding: KeyedSharding | undefined,
  context: StatementContext,
): AsyncGenerator<Value[][]> {
  const { settings } = context;
  const ids = new IdAllocator();
  const isRead = ({ name }: NamedType): boolean => name === sharding?.column || wanted.some((one) => one.name === name);
  const read = new Map(table.columns.filter(isRead).map(({ name, type }) => [name, ids.column(name, type)]));
  const columnOf = (name: string): Column => present(read.get(name), name);
  const items = wanted.map(({ name }) => passThrough(columnOf(name)));
  if (sharding) {
    const expression = renameColumns(sharding.key, () => columnOf(sharding.column).id);
    items.push({ column: ids.column("key", expression.type), expression });
  }
  const scan: Plan = { kind: "scan", inputs: [], table, columns: [...read.values()], filters: [] };
  const { plan } = optimize({ kind: "project", inputs: [scan], items }, { ids, settings });
  for await (const block of context.execution.blocks(buildQueryPipeline(plan, settings))) yield rowsOf(block);
}
