/** UPDATE and DELETE of a table of other servers. Each server runs it, so each must compute it exactly as we would. */

import { DistributedTable } from "../../catalog/distributed-table.js";
import { RemoteTable } from "../../catalog/remote-table.js";
import { isKeyed } from "../../catalog/sharding.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import { cast, reference } from "../../expressions/build.js";
import { conjunctsOf, type Expression } from "../../expressions/expression.js";
import { foldConstants } from "../../expressions/fold.js";
import { isNeverTrue } from "../../planner/conditions.js";
import type { Plan, ScanStep } from "../../planner/plan.js";
import { isDistributedScan, ofScan, onShard, shardNumberAmong } from "../../planner/remote/distribution.js";
import { type Definitions, substitute } from "../../planner/substitute.js";
import { Refusal, refuse } from "../../remote/dialect.js";
import { serverKey } from "../../remote/server.js";
import { writeTogether } from "../../remote/writes/commit.js";
import { printChange, type RowChange, sendChange } from "../../remote/writes/mutation.js";
import type * as ast from "../../sql/ast.js";
import { withNullable } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { updatedColumns } from "../insert-columns.js";
import { lower } from "../planning.js";
import type { Mutation } from "../statements/mutate.js";
import { writableShards } from "./insert.js";
import { asItIs, type Placement, targetOf } from "./placement.js";
import { withSubqueriesRun } from "./subqueries.js";

/** A plan of one table, with the conditions as its scan's filters and all that it computes in that scan's columns. */
function flattened(step: Plan): Readonly<{ scan: ScanStep; definitions: Definitions }> {
  if (step.kind === "scan") {
    const isWhole = step.table instanceof RemoteTable || step.table instanceof DistributedTable;
    return isWhole ? { scan: step, definitions: new Map() } : refuse("the table is under a row policy");
  }
  if (step.kind !== "filter" && step.kind !== "project") return refuse("it reads more than the row that it changes");
  const { scan, definitions } = flattened(step.inputs[0]);
  const inScan = (expression: Expression): Expression => foldConstants(substitute(expression, definitions));
  if (step.kind === "project")
    return { scan, definitions: new Map(step.items.map(({ column, expression }) => [column.id, inScan(expression)])) };
  return { scan: { ...scan, filters: [...scan.filters, ...conjunctsOf(inScan(step.condition))] }, definitions };
}

async function analyze(
  { table: name, alias, assignments = [], from, partition, where, span }: Mutation,
  { definition }: StoredTable,
  { sharding }: Placement,
  context: StatementContext,
): Promise<Readonly<{ scan: ScanStep; change: RowChange }>> {
  if (from || partition) refuse(`it has ${from ? "FROM" : "IN PARTITION"}`);
  const updates = updatedColumns(assignments, definition, context).flatMap(({ target, syntax }) =>
    syntax ? { target, syntax } : [],
  );
  if (updates.length < assignments.length) refuse("it sets a column to DEFAULT");
  if (isKeyed(sharding) && updates.some(({ target }) => target.name === sharding.column)) {
    const hint = "insert the new rows and delete the old ones";
    fail("CANNOT_UPDATE_COLUMN", `${sharding.column} is the sharding key`, { span, hint });
  }
  const [condition, ...given] = await withSubqueriesRun([where, ...updates.map(({ syntax }) => syntax)], context);
  const columns = [...(given as ast.Expression[]), { kind: "string", value: "", span } as const];
  const { plan, tree } = await lower(
    { kind: "select", columns, from: { kind: "table", table: name, alias, span }, where: condition, span },
    context,
  );
  const { scan, definitions } = flattened(plan);
  const values = updates.map(({ target }, i) => {
    const value = substitute(reference(tree.root.columns[i]), definitions);
    if (value.type.nullable && !target.type.nullable && value.kind === "constant" && value.value === null)
      fail("CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN", `Column ${target.name} cannot hold NULL`, { span });
    return {
      name: target.name,
      value: cast(value, withNullable(target.type, value.type.nullable), context.conventions),
    };
  });
  return {
    scan,
    change: { columns: scan.columns, conditions: scan.filters, assignments: values, conventions: context.conventions },
  };
}

function forShard(change: RowChange, { table }: ScanStep, shard: number): RowChange {
  const number = shardNumberAmong(change.columns, table);
  if (!number) return change;
  if (table instanceof DistributedTable && table.sharding.kind === "copied") refuse("its copies would differ");
  return {
    ...change,
    columns: change.columns.filter((column) => column !== number),
    conditions: onShard(change.conditions, number, shard),
    assignments: change.assignments.map(({ name, value }) => ({ name, value: onShard([value], number, shard)[0] })),
  };
}

export async function mutateRemotely(
  mutation: Mutation,
  table: StoredTable,
  placement: Placement,
  context: StatementContext,
): Promise<void> {
  context.beginWrite(table.definition);
  try {
    if (context.transaction) refuse("it is inside a transaction");
    const { scan, change } = await analyze(mutation, table, placement, context);
    if (scan.filters.some(isNeverTrue)) return;
    const candidates = isDistributedScan(scan) ? ofScan(scan, true).split?.shards : undefined;
    // In one order for all, so that two statements cannot each wait for rows that the other has locked.
    const targets = writableShards(placement, context)
      .filter((shard) => candidates?.includes(shard) ?? true)
      .map((shard) => {
        const part = placement.parts[shard];
        const { server, source } = targetOf(part, table.definition.columns, context);
        return { server: asItIs(server, part), source, shard };
      })
      .sort((a, b) => (serverKey(a.server) < serverKey(b.server) ? -1 : 1));
    const printed = targets.map((target) => printChange(forShard(change, scan, target.shard), target));
    const counts: number[] = [];
    await writeTogether(targets, context.session.instance.journal, context, async (participants) => {
      for (const [i, to] of participants.entries())
        counts.push(await sendChange(to, printed[i], context.settings.receive_timeout));
    });
    for (const count of placement.sharding.kind === "copied" ? counts.slice(0, 1) : counts)
      context.rowsWritten += count;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const message = `The rows of ${table.name} are on another server, which cannot be sent this change: ${error.reason}`;
    fail("NOT_IMPLEMENTED", message, { span: error.subject?.span ?? mutation.span });
  }
}
