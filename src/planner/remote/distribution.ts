/** Where the rows of a step are, if each shard can compute its share of them from its own tables. */

import { DistributedTable } from "../../catalog/distributed-table.js";
import { type RemoteTable, SHARD_NUMBER } from "../../catalog/remote-table.js";
import { isKeyed, mappingOf } from "../../catalog/sharding.js";
import type { Table } from "../../catalog/table.js";
import { constant } from "../../expressions/build.js";
import { type Column, type ColumnId, type Expression, isCall } from "../../expressions/expression.js";
import { foldConstants } from "../../expressions/fold.js";
import { commonServer } from "../../remote/server.js";
import { conjuncts, isNeverTrue } from "../conditions.js";
import { unwidened } from "../lineage.js";
import type { Computed, JoinStep, Plan, ScanStep } from "../plan.js";
import { substitute } from "../substitute.js";
import { shardsFor } from "./pruning.js";

/** The rows are split as those of `table` are. Each of `keys` decides a row's shard, and only `shards` can have any. */
export type Split = Readonly<{ table: DistributedTable; keys: readonly ColumnId[]; shards: readonly number[] }>;

/** Without `split`, every shard has all the rows. `tables` are all that it reads. */
export type Distribution = Readonly<{ split?: Split; tables: readonly DistributedTable[] }>;

export const isDistributedScan = (step: Plan): step is ScanStep & { table: DistributedTable } =>
  step.kind === "scan" && step.table instanceof DistributedTable;

/** The part of `table` that is on a node of this shard of `leader`, which may be in another cluster. */
export function partBeside(table: DistributedTable, leader: DistributedTable, shard: number): RemoteTable | undefined {
  const parts = table.sharding.kind === "copied" ? table.shards : table.shards.slice(shard, shard + 1);
  return parts.find(({ server }) => commonServer(server, leader.shards[shard].server));
}

export const shardNumberAmong = (columns: readonly Column[], table: Table): Column | undefined =>
  table.columns.some(({ name }) => name === SHARD_NUMBER.name)
    ? undefined
    : columns.find(({ name }) => name === SHARD_NUMBER.name);

/** The expressions with the number of a shard in the place of its `column`. */
export function onShard(expressions: readonly Expression[], column: Column, shard: number): Expression[] {
  const definitions = new Map([[column.id, constant(column.type, shard + 1)]]);
  return expressions.map((expression) => foldConstants(substitute(expression, definitions)));
}

export function ofScan(
  { table, columns, filters }: ScanStep & { table: DistributedTable },
  usesKey: boolean,
): Distribution {
  const { sharding, shards } = table;
  const tables = [table];
  if (sharding.kind === "copied") return { tables };
  const key = usesKey && table.isVerified && isKeyed(sharding) && columns.find(({ name }) => name === sharding.column);
  const number = usesKey ? shardNumberAmong(columns, table) : undefined;
  const holding = key ? shardsFor(filters, key, sharding, shards.length) : [...shards.keys()];
  const wanted = number ? holding.filter((shard) => !onShard(filters, number, shard).some(isNeverTrue)) : holding;
  return { tables, split: { table, keys: key ? [key.id] : [], shards: wanted } };
}

function isAmong(expression: Expression, keys: readonly ColumnId[]): boolean {
  const inner = unwidened(expression);
  return inner.kind === "column" && keys.includes(inner.id);
}

export function through(items: readonly Computed[], { split, tables }: Distribution): Distribution {
  if (!split) return { tables };
  const keys = items.filter(({ expression }) => isAmong(expression, split.keys)).map(({ column }) => column.id);
  return { tables, split: { ...split, keys } };
}

function areColocated(join: JoinStep, left: Split, right: Split): boolean {
  const [a, b] = [left, right].map(
    ({ table: { sharding, shards } }) => isKeyed(sharding) && `${shards.length} ${mappingOf(sharding)}`,
  );
  const pairs = [
    ...join.keys.map((key) => [key.left, key.right]),
    ...conjuncts(join.condition).flatMap((one) => (isCall(one, "equals") ? [one.args, one.args.toReversed()] : [])),
  ];
  return a === b && pairs.some(([x, y]) => isAmong(x, left.keys) && isAmong(y, right.keys));
}

/** A string says why rows must meet here. */
export function ofJoin(join: JoinStep, left: Distribution, right: Distribution): Distribution | string {
  const { type } = join;
  const tables = [...left.tables, ...right.tables];
  if (join.any || join.asof || !["inner", "left", "semi", "anti"].includes(type))
    return "this kind of join is computed here";
  let split = left.split ?? right.split;
  if (!split) return { tables };
  if (!left.split && type !== "inner") return "each shard would give the rows of the copied table";
  if (left.split && right.split) {
    if (!areColocated(join, left.split, right.split))
      return "the two sides are not joined on keys that shard them alike";
    const { keys, shards } = right.split;
    const needsMatch = type === "inner" || type === "semi";
    split = {
      table: split.table,
      keys: type === "inner" ? [...split.keys, ...keys] : split.keys,
      shards: needsMatch ? split.shards.filter((shard) => shards.includes(shard)) : split.shards,
    };
  }
  const { table: leader, shards } = split;
  const isTogether = tables.every((table) => shards.every((shard) => partBeside(table, leader, shard)));
  return isTogether ? { tables, split } : "the two sides are not on the same nodes";
}
